"""FP32 and FP64 arithmetic, and the special-function unit."""

from collections.abc import Callable
from dataclasses import replace
from typing import Final

import ml_dtypes
import numpy as np

from gpusim.emulator.arrays import Array, canonical, unpack_lanes
from gpusim.emulator.operands import Op, Operand
from gpusim.emulator.semantics.compare import COMPARISONS, combined, compare, extreme, set_predicates
from gpusim.emulator.semantics.half import scalar_half
from gpusim.emulator.semantics.rounding import (
    MODES,
    flushed,
    flushed_result,
    fma32,
    fma64,
    narrow,
    narrow_sum,
    saturated,
    scaled,
    with_first_nan,
)
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.warps import Warps

_ROUNDING: Final = " ".join(MODES)
_SCALES: Final = {"D8": 0.125, "D4": 0.25, "D2": 0.5, "M2": 2.0, "M4": 4.0, "M8": 8.0}
# The hardware's tables are within an ulp or two of these. SIN and COS take turns, not radians.
_FUNCTIONS: Final[dict[str, Callable[[Array], Array]]] = {
    "RCP": np.reciprocal,
    "RSQ": lambda x: 1 / np.sqrt(x),
    "SQRT": np.sqrt,
    "EX2": np.exp2,
    "LG2": np.log2,
    "SIN": lambda x: np.sin(2 * np.pi * np.fmod(x, 1)),
    "COS": lambda x: np.cos(2 * np.pi * np.fmod(x, 1)),
    "TANH": np.tanh,
}


def _sources(w: Warps, op: Op, first: int = 1) -> list[Array]:
    values = list(map(w.number, op.values[first:]))
    return [flushed(each) for each in values] if "FTZ" in op.has else values


def _finish(w: Warps, op: Op, calculate: Callable[[int], Array]) -> None:
    _write(w, op, flushed_result(calculate) if "FTZ" in op.has else calculate(1))


def _write(w: Warps, op: Op, result: Array) -> None:
    w.write_numbers(op.values[0], saturated(result) if "SAT" in op.has else result)


@instruction("FADD UFADD", f"{_ROUNDING} FTZ SAT")
def add(w: Warps, op: Op) -> None:
    a, b = _sources(w, op)
    mode = op.choice(MODES, "RN")
    total = a + b if mode == "RN" else narrow_sum(a.astype(float), b.astype(float), np.float32, mode)
    _finish(w, op, lambda times: scaled(total, times))  # Sums near zero are exact.


@instruction("FMUL UFMUL", f"{_ROUNDING} FTZ SAT {' '.join(_SCALES)}")
def multiply(w: Warps, op: Op) -> None:
    a, b = _sources(w, op)
    mode, scale = op.choice(MODES, "RN"), _SCALES.get(op.choice(_SCALES), 1)
    if mode == "RN" and scale == 1:
        _finish(w, op, lambda times: scaled(a, times) * b)
    else:
        _finish(w, op, lambda times: narrow(a.astype(float) * (scale * times) * b, np.float32, mode))


@instruction("FFMA UFFMA", f"{_ROUNDING} FTZ SAT")
def multiply_add(w: Warps, op: Op) -> None:
    a, b, c = _sources(w, op)
    mode = op.choice(MODES, "RN")
    _write(w, op, _fused(a, b, c, mode, True) if "FTZ" in op.has else fma32(a, b, c, mode))


@instruction("FADD2 FMUL2 FFMA2", f"{_ROUNDING} FTZ")
def paired_arithmetic(w: Warps, op: Op) -> None:
    dest, mode, results = op.values[0], op.choice(MODES, "RN"), []
    for half in (0, 1):
        sources = [w.f32(_of_pair(each, half)) for each in op.values[1:]]
        a, b, *rest = map(flushed, sources) if "FTZ" in op.has else sources
        if op.name == "FADD2":
            b, rest = np.ones((1, 1), np.float32), [b]
        results.append(_fused(a, b, rest[0] if rest else np.copysign(0, a * b), mode, "FTZ" in op.has))
    for half, result in enumerate(results):
        w.write(dest, canonical(result), half)


def _of_pair(operand: Operand, half: int) -> Operand:
    """A scalar serves both halves, and LO_HI swaps those of a pair."""
    if "x2" not in operand.suffix:
        return operand
    return replace(operand, number=operand.number + (half ^ operand.suffix.endswith("LO_HI")))


def _fused(a: Array, b: Array, c: Array, mode: str, flush: bool) -> Array:
    def calculate(times: int) -> Array:
        return fma32(scaled(a, times), b, scaled(c, times), mode)

    return flushed_result(calculate) if flush else calculate(1)


@instruction("FHADD UFHADD FHFMA UFHFMA", f"{_ROUNDING} F16 BF16 SAT")
def mixed_precision(w: Warps, op: Op) -> None:
    """Halves, or their product, added to a float."""
    _, *factors, addend = op.values
    dtype = ml_dtypes.bfloat16 if "BF16" in op.has else np.float16
    a, b, *_ = *(scalar_half(w, each, dtype) for each in factors), np.ones((1, 1), np.float32)
    _write(w, op, fma32(a, b, w.f32(addend), op.choice(MODES, "RN")))


@instruction("FMNMX UFMNMX FMNMX3", "FTZ NAN XORSIGN")
def min_max(w: Warps, op: Op) -> None:
    result, *others = _sources(w, op)
    for other in others:
        result = extreme(result, other, w.flags(op.ins[0]), "NAN" in op.has)
    if "XORSIGN" in op.has:
        result = np.copysign(result, (w.raw(op.values[1]) ^ w.raw(op.values[2])).view(np.float32))
    w.write_numbers(op.values[0], result)


@instruction("FSEL UFSEL", "FTZ")
def select(w: Warps, op: Op) -> None:
    a, b = (flushed(w.f32(each)) if "FTZ" in op.has else w.f32(each) for each in op.sources)
    w.write_value(op.values[0], w.choose(op.ins[0], a.view(np.uint32), b.view(np.uint32)))


@instruction("FSETP UFSETP", f"{COMPARISONS} FTZ")
def set_predicate(w: Warps, op: Op) -> None:
    set_predicates(w, op, compare(op, *_sources(w, op, 0)))


@instruction("FSET UFSET", f"{COMPARISONS} FTZ BF")
def set_register(w: Warps, op: Op) -> None:
    flags = unpack_lanes(combined(w, op, compare(op, *_sources(w, op))))
    w.write(op.values[0], flags.astype(np.float32) if "BF" in op.has else -flags.astype(np.int32))


@instruction("FCHK", "DIVIDE")
def check_division(w: Warps, op: Op) -> None:
    """Whether a division needs its slow path, because a step of the fast one could leave the normal range."""
    a, b = ((w.raw(each) >> 23 & 0xFF).view(np.int32) - 127 for each in op.values)
    w.set_flags(
        op.outs[0], (a <= -103) | (a >= 128) | (b <= -126) | (b >= 125) | (a - b <= -125) | (a - b >= 127)
    )


@instruction("MUFU", f"{' '.join(_FUNCTIONS)} RCP64H RSQ64H F16 BF16 F16_V2 BF16_V2 PACKED")
def special_function(w: Warps, op: Op) -> None:
    (dest, source), name = op.values, op.modifiers[0]
    if name.endswith("64H"):  # From the upper word of a double to the upper word of the result.
        value = (w.f32(source).view(np.uint32).astype(np.uint64) << 32).view(np.float64)
        result = flushed(_FUNCTIONS[name[:3]](flushed(value)))
        w.write(dest, (result.view(np.uint64) >> 32).astype(np.uint32))
    elif len(op.modifiers) > 1:
        dtype = ml_dtypes.bfloat16 if op.modifiers[1].startswith("BF16") else np.float16
        result = narrow(_FUNCTIONS[name](scalar_half(w, source, dtype).astype(float)), dtype)
        w.write(dest, canonical(result).astype(np.uint32))
    elif name == "TANH":
        w.write(dest, canonical(np.tanh(w.f32(source).astype(float)).astype(np.float32)))
    else:
        value = flushed(w.number(source))
        rounds_well = name in ("RCP", "SQRT")
        result = _FUNCTIONS[name](value if rounds_well else value.astype(float))
        w.write_numbers(dest, flushed(result.astype(np.float32, copy=False)))


@instruction("DADD DMUL DFMA", _ROUNDING)
def double_arithmetic(w: Warps, op: Op) -> None:
    a, b, *rest = (w.f64(each) for each in op.values[1:])
    mode = op.choice(MODES, "RN")
    if op.name == "DFMA":
        result = fma64(a, b, rest[0], mode, w.lanes)
    elif op.name == "DADD":
        result = a + b if mode == "RN" else fma64(a, np.ones((1, 1)), b, mode, w.lanes)
    else:
        result = a * b if mode == "RN" else fma64(a, b, np.copysign(0, a * b), mode, w.lanes)
    w.write_words(op.values[0], with_first_nan(result, b, *rest, a))


@instruction("DSETP", f"{COMPARISONS} MIN MAX")
def double_set_predicate(w: Warps, op: Op) -> None:
    a, b = (w.f64(each) for each in op.values)
    if op.has & {"MIN", "MAX"}:  # Whether to select a, and whether both are NaN.
        below = (a < b) | ((a == b) & np.signbit(a))
        a_wins = (below if "MIN" in op.has else ~below) | np.isnan(b)
        set_predicates(w, op, a_wins & ~np.isnan(a), np.isnan(a) & np.isnan(b))
    else:
        set_predicates(w, op, compare(op, a, b))
