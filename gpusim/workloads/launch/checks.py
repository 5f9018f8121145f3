"""Compares what a launch wrote with NumPy's answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import numpy as np
from threadpoolctl import threadpool_limits

from gpusim.emulator.arrays import Array
from gpusim.errors import SimulationError
from gpusim.workloads.launch.buffers import Buffer

Read = Callable[[str], Array]  # A buffer by name, as the launch left it.
# Some rows and columns of the right answer. Rows run over all dimensions of the output but the last.
Reference = Callable[[Read, Array, Array], Array]

_SAMPLED_ROWS: Final = 64
_SAMPLED_COLUMNS: Final = 256
_COMPARED_AT_ONCE: Final = 1 << 22


@dataclass(frozen=True)
class Check:
    """The reference works from the launch's own inputs, so it holds whatever ran before."""

    output: str
    reference: Reference
    rounding: float  # The error allowed, as a share of the element...
    drift: float = 0.0  # ...plus this share of the largest one, for sums that are rounded on the way.
    slack: float = 0.0  # ...plus this much.
    unpack: Callable[[Array], Array] = np.asarray  # For elements that share a byte.
    only_finite: bool = False  # Whether to pass over answers that are NaN, or too large for the type.

    def run(self, read: Read, buffer: Buffer, whole: bool) -> int:
        """Return how many elements agree, or raise. After a sample of blocks, look at some that changed."""
        found = self.unpack(read(self.output).reshape(-1, buffer.shape[-1]))
        if whole:
            rows, columns = np.arange(found.shape[0]), np.arange(found.shape[1])
            compared = np.ones(found.shape, bool)
        else:
            bits = f"u{found.itemsize}"
            now, first = found.view(bits), self.unpack(buffer.contents()).view(bits).reshape(found.shape)
            rows = _spread(_changed_rows(now, first), _SAMPLED_ROWS)
            changed = now[rows] != first[rows]
            columns = _spread(np.flatnonzero(changed.any(axis=0)), _SAMPLED_COLUMNS)
            compared = changed[:, columns]
        if not compared.any():
            return 0
        # BLAS's threads spin as they wait, on the cores that the run's other processes need.
        with np.errstate(all="ignore"), threadpool_limits(1):
            actual, expected = found[np.ix_(rows, columns)].astype(float), self.reference(read, rows, columns)
        if self.only_finite:
            limits = np.finfo(found.dtype) if found.dtype.kind == "f" else np.iinfo(found.dtype)
            compared &= np.abs(expected) < float(limits.max) * (1 - self.rounding - self.drift)
            expected = np.where(compared, expected, 0)
        allowed = self.rounding * np.abs(expected) + self.drift * np.abs(expected).max() + self.slack
        if found.dtype.kind not in "iu":
            allowed += float(np.spacing(found.dtype.type(0)))  # Near zero, rounding is no longer relative.
        wrong = compared & ~(np.abs(actual - expected) <= allowed)
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            overflow = (
                " Its type overflows: use a wider one, or smaller values." * np.isinf(actual).any().item()
            )
            raise SimulationError(
                f"'{self.output}' differs from NumPy in {wrong.sum():,} of {compared.sum():,} elements. Row "
                f"{rows[row]}, column {columns[column]} is {actual[row, column]:g}, and should be "
                f"{expected[row, column]:g}.{overflow}"
            )
        return int(compared.sum())


def _changed_rows(now: Array, first: Array) -> Array:
    step = max(1, _COMPARED_AT_ONCE // now.shape[1])
    parts = (slice(start, start + step) for start in range(0, len(now), step))
    return np.flatnonzero(np.concatenate([(now[part] != first[part]).any(axis=1) for part in parts]))


def _spread(indices: Array, most: int) -> Array:
    if len(indices) <= most:
        return indices
    return np.asarray(indices[np.linspace(0, len(indices) - 1, most).astype(int)])
