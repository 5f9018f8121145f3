"""Which bytes a bulk copy moves. That depends little on where it starts, so it is worked out once."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.faults import Fault, Unsupported
from gpusim.emulator.tensor_map import CHUNK, TensorMap
from gpusim.isa.opcode import Space
from gpusim.trace.rows import copy_pattern

_SWIZZLE_PERIOD: Final = 1024


def swizzled(addresses: Array, width: int, first_row: int = 0) -> Array:
    """Each 128 bytes of shared memory have their chunks in another order, within spans of `width` bytes."""
    return addresses ^ ((addresses >> 7) - first_row << 4 & width - CHUNK) if width else addresses


class Box:
    """Rows of one length, side by side in the block's shared memory and anywhere on the far side."""

    def __init__(
        self, starts: Array, inside: Array, row: int, span: range, swizzle: int, space: Space
    ) -> None:
        """Of the rows that are `inside`, the bytes in `span` are in bounds, and lie at `starts`."""
        starts = starts[inside] if span else starts[:0]
        self.size = len(inside) * row
        pitch = max(row, swizzle)  # A narrow row takes the swizzle's whole width.
        self.room = len(inside) * pitch
        self.unit = int(np.gcd(CHUNK, len(span)))  # What is moved at once: less where a row is cut short.
        self.origin = int(starts.min()) if len(starts) else 0
        self.extent = int(starts.max()) + len(span) - self.origin if len(starts) else 0
        self.first = int(starts[0]) if len(starts) else 0
        self.lanes = copy_pattern(space, starts - self.first, len(span))
        self.far = ((starts - self.origin)[:, None] + np.arange(0, len(span), self.unit)).ravel() // self.unit
        columns = np.arange(0, row, self.unit)
        self._in_bounds = (inside[:, None] & (columns >= span.start) & (columns < span.stop)).ravel()
        self._plain = (np.arange(len(inside))[:, None] * pitch + columns).ravel()
        self._swizzle = swizzle
        self._near: dict[int, tuple[Array, Array]] = {}

    def near(self, address: int) -> tuple[Array, Array]:
        """In units from this shared address: where `far` goes, and where the fill does."""
        phase = address % _SWIZZLE_PERIOD if self._swizzle else 0
        if phase not in self._near:
            places = swizzled(self._plain + phase, self._swizzle) - phase
            self._near[phase] = places[self._in_bounds] // self.unit, places[~self._in_bounds] // self.unit
        return self._near[phase]


@lru_cache(maxsize=1 << 8)
def linear_box(size: int, space: Space) -> Box:
    return Box(np.zeros(1, np.int64), np.ones(1, bool), size, range(size), 0, space)


def tensor_box(tensor: TensorMap, start: Sequence[int], offsets: Sequence[int]) -> tuple[int, Box]:
    """The box at these coordinates, and the address that its places count from."""
    item = tensor.dtype.itemsize
    if start[0] * item % CHUNK:
        raise Fault(f"starts a box at element {start[0]} of a row, which is not at a multiple of 16 bytes")
    low, high = _in_bounds(start[0], tensor.box[0], 1, tensor.sizes[0])
    address, span = tensor.address + (start[0] + low) * item, range(low * item, high * item)
    if tensor.corners:
        return address, _pixels(tensor, span, tuple(start[1:]), tuple(offsets))
    sides = tuple(map(_in_bounds, start[1:], tensor.counts[1:], tensor.steps[1:], tensor.sizes[1:]))
    address += sum(at * stride for at, stride in zip(start[1:], tensor.strides, strict=True))
    return address, _tile(tensor, span, sides)


def _in_bounds(start: int, count: int, step: int, size: int) -> tuple[int, int]:
    """Which of `count` steps from `start` lie between 0 and `size`."""
    low, high = max(0, -(start // step)), min(count, -((start - size) // step))
    return (low, high) if low < high else (0, 0)


@lru_cache(maxsize=1 << 8)
def _tile(tensor: TensorMap, span: range, sides: tuple[tuple[int, int], ...]) -> Box:
    starts, inside = np.zeros(1, np.int64), np.ones(1, bool)
    outer = zip(tensor.counts[1:], tensor.steps[1:], tensor.strides, sides, strict=True)
    for count, step, stride, (low, high) in outer:
        index = np.arange(count)[:, None]
        starts, inside = (
            (index * step * stride + starts).ravel(),
            ((index >= low) & (index < high) & inside).ravel(),
        )
    return _rows_of(tensor, starts, inside, span)


@lru_cache(maxsize=1 << 10)
def _pixels(tensor: TensorMap, span: range, start: tuple[int, ...], offsets: tuple[int, ...]) -> Box:
    """A filter's base walks between the corners, W first, and goes on in the next image."""
    assert tensor.corners
    moves, places = np.arange(tensor.box[1]), []
    for at, offset, size, step, low, high in zip(
        start, offsets, tensor.sizes[1:], tensor.steps[1:], *tensor.corners, strict=False
    ):
        last = size - 1 + high
        if not low <= at <= last:
            raise Fault(f"starts an im2col copy at {at}, outside its map's corners at {low} and {last}")
        laps, position = np.divmod(moves - (last - at) // step - 1, (last - low) // step + 1)
        places.append(np.where(laps < 0, at + moves * step, low + position * step) + offset)
        moves = np.maximum(laps + 1, 0)
    pixels = np.stack([*places, start[-1] + moves * tensor.steps[-1]], axis=1)
    inside = np.asarray(((pixels >= 0) & (pixels < tensor.sizes[1:])).all(axis=1))
    return _rows_of(tensor, pixels @ tensor.strides, inside, span)


def _rows_of(tensor: TensorMap, starts: Array, inside: Array, span: range) -> Box:
    row = tensor.box[0] * tensor.dtype.itemsize
    if tensor.interleave:
        raise Unsupported("has a tensor map with an interleaved layout, which the emulator lacks")
    return Box(starts, inside, row, span, tensor.swizzle, Space.GLOBAL)
