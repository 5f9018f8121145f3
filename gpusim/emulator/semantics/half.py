"""Arithmetic on pairs of FP16 or BF16 values."""

from dataclasses import replace
from functools import cache
from typing import Any, Final

import ml_dtypes
import numpy as np

from gpusim.emulator.arrays import Array, canonical, float_range, unpack_lanes
from gpusim.emulator.operands import Kind, Op, Operand
from gpusim.emulator.semantics.compare import COMPARISONS, combined, compare, extreme, set_predicates
from gpusim.emulator.semantics.rounding import (
    flushed_result,
    narrow,
    narrow_sum,
    saturated,
    scaled,
)
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.tensor_map import OUT_OF_BOUNDS
from gpusim.emulator.warps import Warps

_COMMON: Final = "BF16_V2 FTZ"
_BIAS: Final = np.float32(2.0**112)  # From a half's exponent to a float's.


@cache
def float_values(dtype: Any) -> Array:
    """Every value of a narrow type as float32, by its bits. Looking up is faster than converting."""
    describe: Any = ml_dtypes.finfo
    size = np.dtype(dtype).itemsize
    bits = np.arange(1 << 8 * size, dtype=f"u{size}") & (1 << describe(dtype).bits) - 1
    with np.errstate(invalid="ignore"):
        return np.asarray(bits.view(dtype), np.float32)


def widened(words: Array, dtype: Any) -> Array:
    """Words with an FP16 or BF16 value in their upper half and nothing below, as float32."""
    if dtype is not np.float16:
        return words.view(np.float32)
    if words.size < 1024 or (words & 0x7C000000).max() == 0x7C000000:  # An infinity or a NaN.
        return float_values(dtype).take(words >> 16)
    return _rebiased((words.view(np.int32) >> 3).view(np.uint32))


def widened_pairs(words: Array, dtype: Any) -> Array:
    """Both FP16 or BF16 values of each word as float32, which doubles the last axis."""
    halves, signed = words.view(np.uint16), words.view(np.int16)
    if dtype is np.float16 and (
        halves.item(halves.argmax()) >= 0xFC00 or signed.item(signed.argmax()) >= 0x7C00
    ):
        return float_values(dtype).take(halves)  # There is an infinity or a NaN.
    moved = signed.astype(np.uint32)
    moved <<= 13 if dtype is np.float16 else 16
    return _rebiased(moved) if dtype is np.float16 else moved.view(np.float32)


def _rebiased(moved: Array) -> Array:
    """Finite halves whose digits and signs lie where a float's do, as floats. It reuses the array."""
    moved &= 0x8FFFFFFF
    values = moved.view(np.float32)
    values *= _BIAS
    return values


def _half(w: Warps, operand: Operand, dtype: Any, selector: str) -> Array:
    bits = w.raw(operand)
    value = widened(bits & 0xFFFF0000 if selector.endswith("H1") else bits << 16, dtype)
    if operand.absolute:
        value = np.abs(value)
    return -value if operand.negated != selector.startswith("N") else value


def scalar_half(w: Warps, operand: Operand, dtype: Any) -> Array:
    return _half(w, operand, dtype, operand.suffix[:2])


def _dtype(op: Op) -> Any:
    return ml_dtypes.bfloat16 if "BF16_V2" in op.has else np.float16


def _selector(operand: Operand, half: int) -> str:
    """A suffix such as H1_H1 names the source of the lower result first."""
    return (operand.suffix or "H0_H1").split("_")[half]


def _sources(w: Warps, op: Op, half: int, first: int = 1) -> list[Array]:
    """What feeds the lower (0) or upper (1) result."""
    dtype, values = _dtype(op), []
    for operand in op.values[first:]:
        if operand.suffix == "F32" and operand.kind is not Kind.IMMEDIATE:
            value = narrow(w.f32(operand), dtype, "RZ").astype(np.float32)
        else:
            value = _half(w, operand, dtype, _selector(operand, half))
        values.append(_flushed(value, dtype) if "FTZ" in op.has else value)
    return values


def _flushed(values: Array, dtype: Any) -> Array:
    return np.asarray(values * (np.abs(values) >= float_range(dtype)[0]))


def pack_halves(low: Array, high: Array) -> Array:
    return np.asarray(canonical(high).astype(np.uint32) << 16 | canonical(low))


@instruction("HADD2 HMUL2 HFMA2", f"{_COMMON} MMA F32 SAT RELU OOB")
def arithmetic(w: Warps, op: Op) -> None:
    if "F32" in op.has:  # The compiler's conversion from FP16 to FP32.
        result = _calculate(op, _sources(w, op, 0), np.float32)
        w.write(op.values[0], canonical(result))
    else:
        halves = (_in_bounds(w, op, i, _calculate(op, _sources(w, op, i), _dtype(op))) for i in (0, 1))
        w.write(op.values[0], pack_halves(*halves))


def _in_bounds(w: Warps, op: Op, half: int, result: Array) -> Array:
    """With OOB, the result is 0 where a factor is the NaN that a tensor copy fills with."""
    if "OOB" not in op.has:
        return result
    a, b = (w.raw(each) >> 16 * _selector(each, half).endswith("H1") & 0x7FFF for each in op.values[1:3])
    return np.where((a == OUT_OF_BOUNDS) | (b == OUT_OF_BOUNDS), np.zeros(1, result.dtype), result)


def _calculate(op: Op, sources: list[Array], dtype: Any) -> Array:
    a, b, *rest = sources

    def rounded(times: int) -> Array:
        if op.name == "HADD2":  # Float32 has enough bits that rounding twice is harmless here.
            return narrow(scaled(a + b, times), dtype)
        wide = np.float32 if dtype is np.float16 else np.float64  # Holds any product.
        product = scaled(a.astype(wide, copy=False), times) * b
        return (
            narrow_sum(product, scaled(rest[0].astype(wide, copy=False), times), dtype, "RN")
            if rest
            else narrow(product, dtype)
        )

    result = flushed_result(rounded) if "FTZ" in op.has else rounded(1)
    if op.has & {"SAT", "RELU"}:
        wide = result.astype(np.float32)
        result = (saturated(wide) if "SAT" in op.has else np.maximum(wide, 0) + 0).astype(dtype)
    return result


@instruction("HMNMX2", f"{_COMMON} NAN XORSIGN")
def min_max(w: Warps, op: Op) -> None:
    pairs = [_sources(w, op, half) for half in (0, 1)]
    results = [extreme(a, b, w.flags(op.ins[0]), "NAN" in op.has) for a, b in pairs]
    if "XORSIGN" in op.has:  # Of the sources before their absolute values are taken.
        a, b = (replace(each, absolute=False) for each in op.values[1:])
        for half in (0, 1):
            signs = [np.signbit(_half(w, each, _dtype(op), _selector(each, half))) for each in (a, b)]
            results[half] = np.where(signs[0] ^ signs[1], -results[half], results[half])
    w.write(op.values[0], pack_halves(*(each.astype(_dtype(op)) for each in results)))


@instruction("HSETP2", f"{_COMMON} {COMPARISONS} H_AND")
def set_predicate(w: Warps, op: Op) -> None:
    low, high = (compare(op, *_sources(w, op, half, 0)) for half in (0, 1))
    if "H_AND" in op.has:
        set_predicates(w, op, low & high)
    else:
        set_predicates(w, op, low, high)


@instruction("HSET2", f"{_COMMON} {COMPARISONS} BF BM")
def set_register(w: Warps, op: Op) -> None:
    true = np.ones(1, _dtype(op)).view(np.uint16).astype(np.uint32) if "BF" in op.has else np.uint32(0xFFFF)
    low, high = (unpack_lanes(combined(w, op, compare(op, *_sources(w, op, half)))) * true for half in (0, 1))
    w.write(op.values[0], high << 16 | low)
