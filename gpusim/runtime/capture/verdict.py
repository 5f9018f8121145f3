"""Whether a replayed launch left the bytes that the GPU did.

A capture does not know its bytes' types, so a page that differs is read as each type of float that the kernel
can make. That tells sums in another order, and the SFU's approximations, from faults.
"""

import re
from collections.abc import Iterable
from enum import Enum
from typing import Any, Final, NamedTuple

import ml_dtypes
import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.runtime.capture.events import PAGE


class Match(Enum):
    EXACT = "exact"
    CLOSE = "close"
    DIFFERENT = "different"
    FAILED = "failed"


class Verdict(NamedTuple):
    match: Match
    detail: str = ""


class Float(NamedTuple):
    type: Any
    made_by: str  # A pattern of mnemonics.
    least: float  # Of its normal numbers.
    tolerance: float  # As a share of the largest value that the launch wrote to the page.
    strays: float = 0  # A wider one, for a quarter of the page's values at most.


_FLOATS: Final = (
    Float(np.float64, r"D(ADD|MUL|FMA|MMA)|.*\.F64", 2**-1022, 2**-40),
    Float(np.float32, r"F(ADD|MUL|FMA)|MUFU|.*\.F32", 2**-126, 2**-13),
    Float(np.float16, r"(H(ADD2|MUL2|FMA2|G?MMA)|F2FP)(?!.*(BF16|TF32|\.MMA))|.*\.F16", 2**-14, 2**-9),
    Float(ml_dtypes.bfloat16, r".*BF16", 2**-126, 2**-6),
)
# Attention narrows an approximate exponential, and multiplies that. Now and then it rounds the other way.
_ATTENTION: Final = (r"MUFU\.EX2", r"F2FP", r"HG?MMA")
_NARROW_ROUNDING: Final = 2**-8
_ALIGNMENT: Final = 256  # Of allocations, so these bytes belong to one.


def floats_of(mnemonics: Iterable[str]) -> list[Float]:
    names = set(mnemonics)

    def has(pattern: str) -> bool:
        return any(re.match(pattern, name) for name in names)

    strays = _NARROW_ROUNDING * all(map(has, _ATTENTION))
    made = (each for each in _FLOATS if has(each.made_by))
    return [each._replace(strays=strays) if each.type is np.float32 else each for each in made]


def compare(address: int, before: Array, real: Array, emulated: Array, floats: list[Float]) -> Verdict:
    """Of one region, as it was before the launch, and as the GPU and the emulator left it."""
    differs = real != emulated
    if not differs.any():
        return Verdict(Match.EXACT)
    for page in np.flatnonzero(np.logical_or.reduceat(differs, np.arange(0, len(real), PAGE))).tolist():
        old, theirs, ours = (_padded(each[page * PAGE :][:PAGE]) for each in (before, real, emulated))
        wrong = [_wrong_bytes(old, theirs, ours, kind) for kind in floats] or [theirs != ours]
        if (fewest := min(wrong, key=np.count_nonzero)).any():
            at = int(fewest.argmax()) // 4
            there, here = (int(each.view(np.uint32)[at]) for each in (theirs, ours))
            return Verdict(
                Match.DIFFERENT,
                f"first at {address + page * PAGE + 4 * at:#x}, where the GPU left {there:#010x} and the "
                f"emulator {here:#010x}",
            )
    return Verdict(Match.CLOSE)


def _padded(page: Array) -> Array:
    return page if len(page) == PAGE else np.pad(page, (0, PAGE - len(page)))


def _wrong_bytes(before: Array, real: Array, emulated: Array, kind: Float) -> Array:
    width = np.dtype(kind.type).itemsize
    old, there, here = (each.view(f"u{width}") for each in (before, real, emulated))
    with np.errstate(all="ignore"):
        expected, found = (each.view(kind.type).astype(np.float64) for each in (real, emulated))
        changed, differs = ((there != each).reshape(-1, _ALIGNMENT // width) for each in (old, here))
        # A warm-up may have left the very values that the GPU wrote again.
        rewritten = differs.any(axis=1, keepdims=True) & ~changed.any(axis=1, keepdims=True)
        is_written = (changed | differs | rewritten).ravel() & np.isfinite(expected)
        scale = np.abs(expected[is_written]).max(initial=0)
        is_number = scale >= kind.least or not scale  # Small integers look subnormal.
        errors = np.abs(expected - found)
        are_few = 4 * np.count_nonzero(errors > kind.tolerance * scale) <= np.count_nonzero(is_written)
        is_close = (errors <= max(kind.tolerance, kind.strays * are_few) * scale) & is_number
    return np.repeat(~(is_close | (there == here) | (np.isnan(expected) & np.isnan(found))), width)
