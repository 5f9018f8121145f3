"""The quick ways to round many values, against NumPy's conversions and exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from gpusim.emulator.semantics import rounding
from gpusim.emulator.semantics.half import widened

HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
FINITE = HALVES[np.isfinite(HALVES)]


@pytest.mark.parametrize("halves", [HALVES[~np.isnan(HALVES)], FINITE])
def test_every_half_is_widened(halves):
    words = halves.view(np.uint16).astype(np.uint32) << 16
    assert widened(words, np.float16).tobytes() == halves.astype(np.float32).tobytes()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_at_and_beside_every_tie_become_the_nearest_half(dtype):
    ladder = np.append(np.sort(FINITE).astype(dtype), dtype(65536))
    ties = (ladder[1:] + ladder[:-1]) / 2
    values = np.concatenate([ladder[:-1], ties, *(np.nextafter(ties, dtype(end)) for end in (-1e9, 1e9))])
    with np.errstate(over="ignore"):
        assert rounding.narrow(values, np.float16).tobytes() == values.astype(np.float16).tobytes()


@pytest.mark.parametrize("may_fuse", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (3, 32)])
def test_a_product_is_not_rounded_before_its_sum_on_any_host(monkeypatch, may_fuse, shape):
    """With the rounded product taken away, its error is left, which the type holds exactly."""
    if not may_fuse:
        monkeypatch.setattr(rounding, "_host_fuses", lambda _: False)
    for dtype in (np.float32, np.float64):
        a, b = np.random.default_rng(0).uniform(1, 2, (2, *shape)).astype(dtype)
        c = -(a * b)
        found = rounding.fma32(a, b, c, "RN") if dtype is np.float32 else rounding.fma64(a, b, c, "RN", a > 0)
        columns = (map(Fraction, each.ravel().tolist()) for each in (a, b, c, found))
        assert all(x * y + z == result for x, y, z, result in zip(*columns, strict=True))
