"""Integers of the form: a base, plus an amount for each warp, plus one for each lane.

Indices and addresses mostly are such. Kept apart, their arithmetic is that of the base, their range is known,
and a pointer that moves on keeps the pattern of its accesses.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final, final

import numpy as np
from mypy_extensions import mypyc_attr

from gpusim.emulator.arrays import Array, either, word

WORD_MASK: Final = 0xFFFFFFFF
_SIGN: Final = 1 << 31
_KEPT: Final = 1 << 10

Logic = Callable[[Any, Any, Any], Any]


@final
class Spread:
    """The amounts: a column and a row of words. Equal spreads are mostly one object."""

    def __init__(self, by_warp: Array, by_lane: Array, warp_extent: int, lane_extent: int) -> None:
        """The extents bound the amounts. Past 32 bits, those have wrapped."""
        self.by_warp, self.by_lane = by_warp, by_lane
        self.warp_extent, self.lane_extent = warp_extent, lane_extent
        self.extent = warp_extent + lane_extent


NO_SPREAD: Final = Spread(word(0), word(0), 0, 0)


@final
@mypyc_attr(acyclic=True)
class Affine:
    """Every value lies from `base` to `top`, and a register holds their lower 32 bits."""

    def __init__(self, base: int, spread: Spread = NO_SPREAD, bits: Array | None = None) -> None:
        self.base, self.spread = base, spread
        self.top = base + spread.extent
        self.is_scalar = spread is NO_SPREAD
        self._bits = bits

    @property
    def bits(self) -> Array:
        if self._bits is None:
            bits, spread = word(self.base), self.spread
            bits = bits + spread.by_warp if spread.warp_extent else bits
            self._bits = bits + spread.by_lane if spread.lane_extent else bits
        return self._bits

    def plus(self, other: "Affine") -> "Affine":
        base, a, b = self.base + other.base, self.spread, other.spread
        if a is NO_SPREAD or b is NO_SPREAD:
            return Affine(base, b if a is NO_SPREAD else a)
        total = _sum(a, b)
        return Affine(base + total.base, total.spread)

    def times(self, factor: int) -> "Affine":
        least = (self.base if factor >= 0 else self.top) * factor
        return Affine(least, self.spread if self.is_scalar or factor == 1 else _scaled(self.spread, factor))

    def lower_word(self, signed: bool = False) -> "Affine":
        """Exact unless it `wraps`."""
        base = (self.base + _SIGN & WORD_MASK) - _SIGN if signed else self.base & WORD_MASK
        return self if base == self.base else Affine(base, self.spread)

    def wraps(self, signed: bool = False) -> bool:
        return (self.base + signed * _SIGN & WORD_MASK) + self.spread.extent > WORD_MASK

    def shifted_right(self, count: int) -> "Affine | None":
        """None if that does not keep the form."""
        if self.base >> count == self.top >> count:
            return Affine(self.base >> count)
        is_word = self.base >= 0 and self.top <= WORD_MASK
        return _copy(_shifted(self.base, self.spread, count)) if is_word else None

    def of_warps(self, positions: Array) -> "Affine":
        spread = self.spread
        if not spread.warp_extent:
            return self
        return (
            _apart(spread.by_warp.take(positions, axis=0), spread.by_lane)
            .plus(Affine(self.base))
            .lower_word()
        )


def as_affine(bits: Array) -> Affine:
    """For a single word, a column or a row."""
    if bits.size == 1:
        return Affine(bits.item(), NO_SPREAD, bits)
    zero = NO_SPREAD.by_warp
    value = _apart(zero, bits) if len(bits) == 1 else _apart(bits, zero)
    return value if value.is_scalar else Affine(value.base, value.spread, bits)


def separated(bits: Array) -> Affine | None:
    """For any words, if they have the form."""
    by_warp, by_lane = bits[:, :1] - bits[:1, :1], bits[:1]
    return _apart(by_warp, by_lane) if (by_warp + by_lane == bits).all() else None


def bitwise(logic: Logic, a: Affine, b: Affine, c: Affine) -> Affine | None:
    """None if some bit differs both between warps and between lanes."""
    if a.is_scalar and b.is_scalar and c.is_scalar:
        return Affine(logic(a.base, b.base, c.base) & WORD_MASK)
    return _copy(_bitwise(logic, (a.base, b.base, c.base), (a.spread, b.spread, c.spread)))


def _copy(cached: Affine | None) -> Affine | None:
    """So that the cache does not come to hold its bits."""
    return cached and Affine(cached.base, cached.spread)


def _apart(by_warp: Array, by_lane: Array) -> Affine:
    warp_base: int = by_warp.item(by_warp.argmin())
    lane_base: int = by_lane.item(by_lane.argmin())
    warp_extent: int = by_warp.item(by_warp.argmax()) - warp_base
    lane_extent: int = by_lane.item(by_lane.argmax()) - lane_base
    spread = _spread(by_warp - warp_base, by_lane - lane_base, warp_extent, lane_extent)
    return Affine(warp_base + lane_base, spread)


def _spread(by_warp: Array, by_lane: Array, warp_extent: int, lane_extent: int) -> Spread:
    if not warp_extent and not lane_extent:
        return NO_SPREAD
    column = (by_warp if warp_extent else NO_SPREAD.by_warp).tobytes()
    row = (by_lane if lane_extent else NO_SPREAD.by_lane).tobytes()
    return _shared(column, row, warp_extent, lane_extent)


@lru_cache(maxsize=_KEPT)
def _shared(column: bytes, row: bytes, warp_extent: int, lane_extent: int) -> Spread:
    by_warp, by_lane = np.frombuffer(column, np.uint32)[:, None], np.frombuffer(row, np.uint32)[None]
    return Spread(by_warp, by_lane, warp_extent, lane_extent)


@lru_cache(maxsize=_KEPT)
def _sum(a: Spread, b: Spread) -> Affine:
    by_warp, by_lane = a.by_warp + b.by_warp, a.by_lane + b.by_lane
    if a.extent + b.extent <= WORD_MASK:  # They may cancel, as in `i - i / 4 * 4`.
        return _apart(by_warp, by_lane)
    return Affine(0, _spread(by_warp, by_lane, a.warp_extent + b.warp_extent, a.lane_extent + b.lane_extent))


@lru_cache(maxsize=_KEPT)
def _scaled(spread: Spread, factor: int) -> Spread:
    by_warp, by_lane, size = spread.by_warp, spread.by_lane, abs(factor)
    if factor < 0:
        by_warp, by_lane = word(spread.warp_extent) - by_warp, word(spread.lane_extent) - by_lane
    scale = word(size)
    return _spread(by_warp * scale, by_lane * scale, spread.warp_extent * size, spread.lane_extent * size)


def _halves(base: int, spread: Spread) -> tuple[Array, Array]:
    """As a column plus a row. The row takes the base's bits below those in which warps differ."""
    differing = either(spread.by_warp)
    below = (differing & -differing) - 1
    return spread.by_warp + word(base & ~below), spread.by_lane + word(base & below)


@lru_cache(maxsize=_KEPT)
def _shifted(base: int, spread: Spread, count: int) -> Affine | None:
    column, row = _halves(base, spread)
    lost = (1 << count) - 1
    if (either(column) & lost) + (either(row) & lost) > lost:  # They might carry.
        return None
    return _apart(column >> count, row >> count)


@lru_cache(maxsize=_KEPT)
def _bitwise(logic: Logic, bases: tuple[int, ...], spreads: tuple[Spread, ...]) -> Affine | None:
    columns, rows, warp_bits, lane_bits = [], [], 0, 0
    for base, spread in zip(bases, spreads, strict=True):
        column = row = word(base)
        if spread is not NO_SPREAD:
            column, row = _halves(base, spread)
            warp_bits, lane_bits = warp_bits | either(column), lane_bits | either(row)
        columns.append(column)
        rows.append(row)
    if warp_bits & lane_bits:
        return None
    return _apart(logic(*columns) & word(~lane_bits), logic(*rows) & word(lane_bits))
