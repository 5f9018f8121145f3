"""The tests and predicate logic that the SETP instructions share."""

from collections.abc import Callable
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array, pack_lanes
from gpusim.emulator.operands import PT, Op
from gpusim.emulator.warps import Warps

Binary = Callable[[Array, Array], Array]

# A trailing U makes a test true when either operand is a NaN.
TESTS: Final[dict[str, Binary]] = {
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
    "EQ": np.equal,
    "NE": lambda a, b: (a < b) | (a > b) if a.dtype.kind == "f" else a != b,
    "LTU": lambda a, b: ~(a >= b),
    "LEU": lambda a, b: ~(a > b),
    "GTU": lambda a, b: ~(a <= b),
    "GEU": lambda a, b: ~(a < b),
    "EQU": lambda a, b: ~((a < b) | (a > b)),
    "NEU": np.not_equal,
    "NAN": lambda a, b: np.isnan(a) | np.isnan(b),
    "NUM": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "F": lambda a, b: np.array([[False]]),
    "T": lambda a, b: np.array([[True]]),
}
LOGIC: Final[dict[str, Binary]] = {"AND": np.bitwise_and, "OR": np.bitwise_or, "XOR": np.bitwise_xor}
COMPARISONS: Final = " ".join([*TESTS, *LOGIC])


def compare(op: Op, a: Array, b: Array) -> Array:
    return TESTS[op.choice(TESTS)](a, b)


def combined(w: Warps, op: Op, flags: Array) -> Array:
    """A test's result joined with the instruction's input predicate, as masks."""
    return LOGIC[op.choice(LOGIC)](pack_lanes(flags), w.predicate(op.ins[0]))


def set_predicates(w: Warps, op: Op, first: Array, second: Array | None = None) -> None:
    """The second result is the opposite of the first, unless it is given."""
    result = combined(w, op, first)
    if op.outs[1].number != PT:
        w.set_predicate(op.outs[1], combined(w, op, ~first if second is None else second))
    w.set_predicate(op.outs[0], result)


def extreme(a: Array, b: Array, smaller: Array, keep_nan: bool) -> Array:
    """The minimum or maximum of floats, with -0 below +0. A lone NaN loses, unless `keep_nan`."""
    pick = {
        (True, False): np.fmin,
        (False, False): np.fmax,
        (True, True): np.minimum,
        (False, True): np.maximum,
    }
    if smaller.size > 1:
        return np.where(smaller, *(extreme(a, b, np.array([[side]]), keep_nan) for side in (True, False)))
    result: Array = pick[bool(smaller.item()), keep_nan](a, b)
    if not result.all():
        result = np.where((a == 0) & (b == 0), -(-a - b) if smaller.item() else a + b, result)
    return result
