"""Conversions between number formats."""

from typing import Any, Final

import ml_dtypes
import numpy as np

from gpusim.emulator.arrays import Array, canonical, float_range
from gpusim.emulator.operands import Op, Operand
from gpusim.emulator.semantics.half import float_values, pack_halves, scalar_half
from gpusim.emulator.semantics.rounding import (
    MODES,
    directed,
    flushed,
    flushed_result,
    narrow,
    narrow_sum,
    nearest_tf32,
    two_sum,
)
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.warps import Warps

FLOATS: Final[dict[str, Any]] = {
    "F16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "F32": np.float32,
    "F64": np.float64,
    "E4M3": ml_dtypes.float8_e4m3fn,
    "E5M2": ml_dtypes.float8_e5m2,
    "E2M3": ml_dtypes.float6_e2m3fn,
    "E3M2": ml_dtypes.float6_e3m2fn,
    "E2M1": ml_dtypes.float4_e2m1fn,
    "E8": ml_dtypes.float8_e8m0fnu,
}
_INTEGERS: Final = {
    f"{sign}{8 * size}": np.dtype(f"{kind}{size}") for sign, kind in ("Si", "Uu") for size in (1, 2, 4, 8)
}
_TO_WHOLE: Final = {"TRUNC": np.trunc, "FLOOR": np.floor, "CEIL": np.ceil, "": np.rint}
_NUMBERS: Final = " ".join(["F16 BF16 F32 F64", *_INTEGERS, *MODES, *_TO_WHOLE])


def _read_float(w: Warps, op: Op, operand: Operand, name: str) -> Array:
    if name == "F64":
        return w.f64(operand)
    if name != "F32":
        return scalar_half(w, operand, FLOATS[name])
    return flushed(w.f32(operand)) if "FTZ" in op.has else w.f32(operand)


def _write_float(w: Warps, op: Op, result: Array) -> None:
    if result.itemsize == 8:
        w.write_words(op.values[0], result)
    else:
        result = flushed(result) if "FTZ" in op.has and result.itemsize == 4 else result
        w.write(op.values[0], canonical(result).astype(np.uint32, copy=False))


@instruction("F2F UF2F", f"{_NUMBERS} FTZ")
def float_to_float(w: Warps, op: Op) -> None:
    target, source = (each for each in op.modifiers if each in FLOATS)
    value = _read_float(w, op, op.values[1], source)
    dtype, mode = FLOATS[target], op.choice(MODES, "RN")
    if source != "F64":
        _write_float(w, op, narrow(value, dtype, mode))
    elif "FTZ" in op.has and target == "F32":
        result = flushed_result(lambda times: narrow(value * times, dtype, mode))
        w.write(op.values[0], _with_payloads(result, value))
    else:
        w.write(op.values[0], _with_payloads(narrow(value, dtype, mode), value))


def _with_payloads(result: Array, doubles: Array) -> Array:
    """The bits of narrowed doubles, in which a NaN keeps its sign and the top of its payload."""
    bits, invalid = result.view(f"u{result.itemsize}").astype(np.uint32), np.isnan(doubles)
    if not invalid.any():
        return bits
    describe: Any = ml_dtypes.finfo
    width, digits, wide = 8 * result.itemsize, describe(result.dtype).nmant, doubles.view(np.uint64)
    quiet = (1 << width - 1) - (1 << digits - 1)
    nans = wide >> 63 << width - 1 | quiet | (wide & (1 << 52) - 1) >> 52 - digits
    return np.where(invalid, nans.astype(np.uint32), bits)


@instruction("FRND UFRND", f"{_NUMBERS} FTZ")
def round_to_whole(w: Warps, op: Op) -> None:
    name = op.choice(FLOATS, "F32")
    whole = _TO_WHOLE[op.choice(_TO_WHOLE)](_read_float(w, op, op.values[1], name))
    _write_float(w, op, whole.astype(FLOATS[name], copy=False))


@instruction("F2I UF2I", f"{_NUMBERS} FTZ NTZ")
def float_to_integer(w: Warps, op: Op) -> None:
    source, dtype = op.choice(FLOATS, "F32"), _INTEGERS[op.choice(_INTEGERS, "S32")]
    whole = _TO_WHOLE[op.choice(_TO_WHOLE)](_read_float(w, op, op.values[1], source).astype(float))
    limits = np.iinfo(dtype)
    result = np.where(whole >= limits.max, limits.max, np.maximum(whole, limits.min).astype(dtype))
    invalid = 0 if "NTZ" in op.has and dtype.itemsize < 8 else 1 << limits.bits - 1
    result[np.isnan(whole)] = np.array(invalid, np.uint64).astype(dtype)
    w.write_words(op.values[0], result if dtype.itemsize == 8 else result.astype(np.uint32))


def _read_integer(w: Warps, operand: Operand, dtype: "np.dtype[Any]") -> Array:
    if dtype.itemsize == 8:
        return w.raw64(operand).view(dtype)
    return _selected(w, operand).astype(dtype)


def _selected(w: Warps, operand: Operand) -> Array:
    """Its bits from the byte or half that a suffix names: B1 to B3, or H1."""
    bits, suffix = w.raw(operand), operand.suffix
    return bits >> int(suffix[1]) * (8 if suffix[0] == "B" else 16) if suffix else bits


@instruction("I2F I2FP UI2F UI2FP", _NUMBERS)
def integer_to_float(w: Warps, op: Op) -> None:
    value = _read_integer(w, op.values[1], _INTEGERS[op.choice(_INTEGERS, "S32")])
    dtype, mode = FLOATS[op.choice(FLOATS, "F32")], op.choice(MODES, "RN")
    if value.itemsize < 8:
        result = narrow(value.astype(float), dtype, mode)
    else:
        high, low = (value >> 32).astype(float) * 2.0**32, (value & 0xFFFFFFFF).astype(float)
        result = (
            directed(*two_sum(high, low), mode)
            if dtype is np.float64
            else _narrow_pair(high, low, dtype, mode)
        )
    _write_float(w, op, result)


def _narrow_pair(high: Array, low: Array, dtype: Any, mode: str) -> Array:
    return np.where((high == 0) & (low == 0), np.zeros(1, dtype), narrow_sum(high, low, dtype, mode))


def _clamped(value: Array, name: str) -> Array:
    bits = int(name[1:])
    low, high = (-(1 << bits - 1), (1 << bits - 1) - 1) if name[0] == "S" else (0, (1 << bits) - 1)
    return np.asarray(np.clip(value, low, high).view(np.uint32))


@instruction("I2I UI2I", "S8 U8 S16 U16 S32 SAT")
def saturate_integer(w: Warps, op: Op) -> None:
    w.write(op.values[0], _clamped(w.s32(op.values[1]), op.modifiers[0]))


@instruction("I2IP UI2IP", "S2 U2 S4 U4 S8 U8 S16 U16 S32 SAT")
def pack_integers(w: Warps, op: Op) -> None:
    dest, a, b, c = op.values
    bits = int(op.modifiers[0][1:])
    high, low = (_clamped(w.s32(each), op.modifiers[0]) & (1 << bits) - 1 for each in (a, b))
    w.write(dest, w.raw(c) << 2 * bits | high << bits | low)


@instruction("F2IP UF2IP", "S8 U8 F32 NTZ TRUNC RELU")
def pack_floats_as_integers(w: Warps, op: Op) -> None:
    dest, a, b, c = op.values
    wholes = (np.nan_to_num(_TO_WHOLE[op.choice(_TO_WHOLE)](w.f32(each))) for each in (a, b))
    low_limit = 0 if "RELU" in op.has else -256
    high, low = (
        _clamped(np.clip(each, low_limit, 256).astype(np.int32), op.modifiers[0]) & 0xFF for each in wholes
    )
    w.write(dest, w.raw(c) << 16 | high << 8 | low)


_PACKINGS: Final = "PACK_AB PACK_B PACK_AB_MERGE_C UNPACK_B UNPACK_B_MERGE_C MERGE_C"


@instruction(
    "F2FP UF2FP", f"F16 BF16 F32 TF32 E4M3 E5M2 E2M3 E3M2 E2M1 E8 RN RZ RP RELU SATFINITE {_PACKINGS}"
)
def pack_floats(w: Warps, op: Op) -> None:
    target, source, *_ = [*(each for each in op.modifiers if each in FLOATS or each == "TF32"), "", ""]
    dest, *sources = op.values
    merged = w.raw(sources.pop()) if op.choice(_PACKINGS.split()).endswith("MERGE_C") else None
    if source in ("", "F32"):
        values = [w.f32(each) for each in reversed(sources)]
    else:
        width, bits = _packed_width(source), _selected(w, sources[0])
        values = [float_values(FLOATS[source]).take(bits >> shift & (1 << width) - 1) for shift in (0, width)]
    results = [_narrow_for_packing(op, each, target or "F16") for each in values]
    if target == "TF32":
        w.write(dest, results[0])
    elif merged is None:
        w.write(dest, pack_halves(*results))
    elif len(results) == 1:
        w.write(dest, merged << 16 | canonical(results[0]))
    else:
        low, high = (canonical(each).astype(np.uint32) for each in results)
        width = _packed_width(target)
        w.write(dest, (merged << width | high) << width | low)


def _packed_width(name: str) -> int:
    return 4 if name == "E2M1" else 8 * np.dtype(FLOATS[name]).itemsize


def _narrow_for_packing(op: Op, value: Array, target: str) -> Array:
    if "RELU" in op.has:
        value = np.maximum(value, 0) + 0
    if target == "TF32":
        bits = canonical(value)
        rounded = bits if "RZ" in op.has else np.where(np.isnan(value), bits, nearest_tf32(bits))
        overflows = np.isinf((rounded & 0xFFFFE000).view(np.float32)) & ("SATFINITE" in op.has)
        return np.asarray(rounded - overflows * np.uint32(0x2000) & 0xFFFFE000)
    if target == "E8":
        return _exponents(op, value)
    if target in ("E2M1", "E2M3", "E3M2"):  # These have no NaN, and take their largest value for one.
        value = np.where(np.isnan(value), np.float32(np.inf), value)
    if "SATFINITE" in op.has:
        largest = float_range(FLOATS[target])[1]
        value = np.clip(value, -largest, largest)
    return narrow(value, FLOATS[target], op.choice(MODES, "RN"))


def _exponents(op: Op, value: Array) -> Array:
    """The bits of UE8M0 scales, in which 0 is 2^-127 and 255 is NaN."""
    size = value.view(np.uint32) & 0x7FFFFFFF
    exponents = (size + 0x7FFFFF) >> 23 if "RP" in op.has else size >> 23
    exponents = np.minimum(exponents * (size > 1 << 22), 254 if "SATFINITE" in op.has else 255)
    return np.where(np.isnan(value), 255, exponents).astype(np.uint8)
