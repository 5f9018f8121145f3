"""Correctly rounded arithmetic in every rounding mode, from NumPy's round-to-nearest."""

import math
import threading
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any, Final

import numpy as np

from gpusim.emulator.arrays import LANES, UNSIGNED, Array, float_range, has_nan

MODES: Final = ("RN", "RZ", "RM", "RP")
_TINY: Final = np.finfo(np.float32).tiny
_SPLITTER: Final = 2.0**27 + 1


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """A rounded sum and its exact error (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _two_product(a: Array, b: Array) -> tuple[Array, Array]:
    """A rounded product and its exact error (Dekker), far from overflow and underflow."""
    product, big_a, big_b = a * b, a * _SPLITTER, b * _SPLITTER
    a_high, b_high = big_a - (big_a - a), big_b - (big_b - b)
    a_low, b_low = a - a_high, b - b_high
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _step(values: Array, error: Array, where: Array) -> Array:
    """Move the chosen values to their neighbours on the side of the error."""
    bits = values.view(f"i{values.itemsize}")
    away = where & ((bits < 0) == (error < 0))
    stepped: Array = bits + away - (where & ~away)
    return stepped.view(values.dtype)


def _to_odd(values: Array, error: Array) -> Array:
    """Round to odd, after which rounding to fewer bits is as good as rounding once."""
    if not (is_inexact := np.abs(error) > 0).any():
        return values
    return _step(values, error, is_inexact & (values.view(f"i{values.itemsize}") & 1 == 0))


def directed(nearest: Array, error: Array, mode: str) -> Array:
    """Correct a nearest value for `mode`. The sign of `error` says on which side the exact one lies."""
    if mode == "RZ":
        return _step(nearest, error, np.where(np.signbit(nearest), error > 0, error < 0))
    return nearest if mode == "RN" else _step(nearest, error, error < 0 if mode == "RM" else error > 0)


def narrow(values: Array, dtype: Any, mode: str = "RN") -> Array:
    """Round exact values to a narrower floating-point type."""
    if values.dtype == np.float64 and np.dtype(dtype).kind != "f":  # ml_dtypes goes through float32.
        single = values.astype(np.float32)
        values = _to_odd(single, values - single)
    is_halved = dtype is np.float16 and values.size >= 1024 and values.dtype in (np.float32, np.float64)
    nearest = _nearest_halves(values) if is_halved else values.astype(dtype, copy=False)
    return nearest if mode == "RN" else directed(nearest, values - nearest.astype(values.dtype), mode)


def _nearest_halves(values: Array) -> Array:
    """NumPy's own conversion goes one element at a time, and takes four times as long."""
    singles = values.astype(np.float32, copy=False)
    sizes = singles.view(np.uint32) & 0x7FFFFFFF
    if sizes.item(sizes.argmax()) >= 0x47800000:  # 2^16 and up, or a NaN.
        return values.astype(np.float16)
    ties = np.flatnonzero(sizes << 20 == 0) if singles is not values else None  # Rounding may have made them.
    # A sum with 2^13 times its power of two has the half's digits as its last ones, rounded.
    powers = np.full_like(sizes, 113 << 23)  # 2^-14. With a scalar, `maximum` is not vectorised.
    np.maximum(powers, sizes, out=powers)
    powers &= 0x7F800000
    powers += 13 << 23
    sums = sizes.view(np.float32)
    sums += powers.view(np.float32)
    powers >>= 13
    sizes += powers
    bits = sizes.astype(np.uint16)
    bits -= (126 << 10) & 0xFFFF
    bits |= np.signbit(singles) * np.uint16(0x8000)
    halves = bits.view(np.float16)
    if ties is not None:
        halves.flat[ties] = values.flat[ties]
    return halves


def narrow_sum(a: Array, b: Array, dtype: Any, mode: str) -> Array:
    """The sum of two exact values of a type with over twice the digits, rounded once."""
    total = a + b
    # What the sum has lost matters only if it ends in zeros, as the narrow values and their ties do.
    at = np.flatnonzero(total.view(UNSIGNED[total.itemsize]).astype(np.uint16) << 4 == 0)
    if 8 * len(at) > total.size:
        total = _odd_sum(a, b, mode)
    elif len(at):
        a, b = (np.broadcast_to(each, total.shape).flat[at] for each in (a, b))
        total.flat[at] = _odd_sum(a, b, mode)
    return narrow(total, dtype, mode)


def _odd_sum(a: Array, b: Array, mode: str) -> Array:
    total = _to_odd(*two_sum(a, b))
    return np.where(total == 0, -(-a - b), total) if mode == "RM" else total


class _Factors(threading.local):
    """Room for two complex arrays of each shape. The second's imaginary parts are -1."""

    def __init__(self) -> None:
        self._room: dict[int, tuple[Array, Array]] = {}

    def __call__(self, shape: tuple[int, ...], itemsize: int) -> tuple[Array, Array]:
        size = math.prod(shape)
        if itemsize not in self._room or len(self._room[itemsize][0]) < size:
            self._room[itemsize] = np.empty(size, f"c{2 * itemsize}"), np.full(size, -1j, f"c{2 * itemsize}")
        left, right = self._room[itemsize]
        return left[:size].reshape(shape), right[:size].reshape(shape)


_factors: Final = _Factors()


def _complex_fma(a: Array, b: Array, c: Array) -> Array:
    """The real part of (a + ci)(b - i). NumPy has no FMA, but on most hosts its complex product uses one."""
    if b.size > a.size:
        a, b = b, a
    left, right = _factors(np.broadcast(a, b, c).shape, a.itemsize)
    left[:] = a
    left.imag = c
    if b.size == 1:
        right = right[:1, :1]
    right.real = b
    product = np.multiply(
        left, right, out=left if left.size > 1 else None
    )  # In place, one alone is not fused.
    if a.itemsize == 4:  # A cast is quicker than a copy with strides.
        return np.asarray(product.view(np.uint64).astype(np.uint32).view(np.float32))
    return np.asarray(product.real.copy())


@cache
def _host_fuses(dtype: Any) -> bool:
    """(1 + e)(1 - e) - 1 is 0 if the product is rounded first. Short and long arrays may take other code."""
    e = np.finfo(dtype).eps
    ones = (np.ones(shape, dtype) for shape in ((1, 1), (3, 1), (1, LANES), (67, 1), (67, LANES)))
    return all((_complex_fma(a + e, b - e, -a) == -e * e).all() for a in ones for b in (a, a[:1, :1]))


def fma32(a: Array, b: Array, c: Array, mode: str) -> Array:
    if mode == "RN" and _host_fuses(np.float32):
        return _complex_fma(a, b, c)
    product = a.astype(np.float64) * b
    if mode != "RN":
        return narrow_sum(product, c.astype(np.float64), np.float32, mode)
    total = product + c
    result: Array = total.astype(np.float32)
    ties = total.view(np.uint64).astype(np.uint32) << 3 == 1 << 31
    ties |= (np.abs(result) <= _TINY) & (result != total)  # Subnormal results have their ties elsewhere.
    if ties.any():  # Only there can rounding twice differ from rounding once.
        at = np.flatnonzero(ties)
        exact = [np.broadcast_to(each, total.shape).flat[at].astype(np.float64) for each in (product, c)]
        result.flat[at] = _to_odd(*two_sum(*exact))
    return result


def fma64(a: Array, b: Array, c: Array, mode: str, lanes: Array) -> Array:
    """a * b + c, rounded once in `lanes` (after Boldo and Melquiond)."""
    if mode == "RN" and _host_fuses(np.float64):
        return _complex_fma(a, b, c)
    product, product_error = _two_product(a, b)
    high, low = two_sum(c, product)
    tail, tail_error = two_sum(low, product_error)
    result: Array = high + (_to_odd(tail, tail_error) if tail_error.any() else tail)
    if mode != "RN":
        result = directed(result, (high - result) + tail + tail_error, mode)
    usual = (np.abs(product) > 1e-290) & np.isfinite(result) & (result != 0)
    if usual.all():
        return result
    a, b, c, result, usual, lanes = np.broadcast_arrays(a, b, c, result, usual, lanes)
    finite = np.isfinite(a) & np.isfinite(b)
    simple = ~(finite & np.isfinite(c)) | (a == 0) | (b == 0) | ((result == 0) & (np.abs(product) > 1e-290))
    plain = -(-product - c) if mode == "RM" else product + c
    result = np.where(usual | ~simple, result, np.where(finite & np.isinf(c), c, plain))
    for at in np.flatnonzero(~usual & ~simple & lanes).tolist():
        result.flat[at] = _round_exactly(
            Fraction(a.flat[at]) * Fraction(b.flat[at]) + Fraction(c.flat[at]), mode
        )
    return result


def _round_exactly(exact: Fraction, mode: str) -> float:
    if not exact:
        return -0.0 if mode == "RM" else 0.0
    try:
        nearest = float(exact)
    except OverflowError:
        nearest = math.inf if exact > 0 else -math.inf
    error = (exact > nearest) - (exact < nearest)
    return float(directed(np.array([nearest]), np.array([error]), mode)[0])


def _has_tiny(singles: Array) -> bool:
    """Whether any but a zero is subnormal, or the least normal number."""
    sizes = singles.view(np.uint32) << 1
    sizes -= 1
    return bool(sizes.size and sizes.item(sizes.argmin()) < 1 << 24)


def flushed(values: Array) -> Array:
    """With subnormal numbers replaced by zeros of the same sign."""
    if values.dtype == np.float32 and not _has_tiny(values):
        return values
    kept: Array = values * (np.abs(values) >= np.finfo(values.dtype).tiny)
    return kept


def scaled(values: Array, times: int) -> Array:
    return values if times == 1 else values * times


def flushed_result(calculate: Callable[[int], Array]) -> Array:
    """A result is flushed if it would be subnormal with all its digits, even if it rounds up as a subnormal.

    `calculate` gives the rounded result times its argument, scaled before rounding.
    """
    result = calculate(1)
    if result.dtype == np.float32 and not _has_tiny(result):
        return result
    size, tiny = np.abs(result), float_range(result.dtype)[0]
    kept = size >= tiny
    if (size == tiny).any():
        kept &= ~(np.abs(calculate(2)) < 2 * tiny)
    return np.asarray(result * kept)


def with_first_nan(result: Array, *sources: Array) -> Array:
    """FP64 instructions pass on a NaN with its sign and payload, made quiet."""
    if has_nan(result):
        for source in reversed(sources):
            result = np.where(np.isnan(source), (source.view(np.uint64) | 1 << 51).view(np.float64), result)
    return result


def saturated(values: Array) -> Array:
    """Clamped to [0, 1], with 0 for NaN."""
    return np.asarray(np.fmin(np.fmax(values, 0), 1) + 0)


def nearest_tf32(bits: Array) -> Array:
    """The bits of floats that are no NaNs, rounded to 10 bits of mantissa with ties to even."""
    return np.asarray(bits + 0xFFF + (bits >> 13 & 1) & np.uint32(0xFFFFE000))
