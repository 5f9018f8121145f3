"""The usual load or store: aligned, and within one allocation, the block's own shared memory or the stack.

Its address is a part that differs between lanes, plus a displacement that does not. What follows from that
part is kept, and lanes that lie side by side move their bytes as one element.
Any other access, and any fault, is left to `addressing`.
"""

from functools import cache
from typing import Any, Final

import numpy as np

from gpusim.emulator.addressing import (
    ELEMENTS,
    record_uniform,
    short_address,
    store_lanes,
    without_idle_lanes,
)
from gpusim.emulator.affine import NO_SPREAD, Affine, Spread
from gpusim.emulator.arrays import LANES, Array, all_equal, either, spread, unpack_lanes
from gpusim.emulator.layout import Layout
from gpusim.emulator.operands import Operand
from gpusim.emulator.register_file import bits_of, scalar_of
from gpusim.emulator.warps import STACK_PIECE, Warps
from gpusim.isa.opcode import Space
from gpusim.trace.block import OFFSET_MASK

_MOST_FOOTPRINTS: Final = 64
_SHARED: Final = Space.SHARED
_GLOBAL: Final = Space.GLOBAL


class Footprint:
    """A layout, in elements of one width, counted from its lowest address."""

    def __init__(self, w: Warps, is_shared: bool, layout: Layout, width: int) -> None:
        self.layout = layout
        self.low, self.high, bits = layout.reach()
        self.is_aligned = not bits & width - 1
        self._shift = width.bit_length() - 1
        self.firsts = starts = layout.firsts - self.low  # In bytes, of each warp's first lane.
        if is_shared:
            starts = starts + w.slots[w.rows] * w.shared_stride
        self._starts = starts if len(starts) == w.count else starts.repeat(w.count)
        self.repeats, self.neighbours = layout.runs(width)
        self._places: dict[tuple[int, int], Array] = {}
        self._unit = 0

    def places(self, run: int = 1, unit: int = 1) -> Array:
        """By [warp, run of lanes]: where it starts, in units of so many elements."""
        places = self._places.get((run, unit))
        if places is None:
            shift = self._shift + unit.bit_length() - 1
            places = self._places[run, unit] = self.layout.from_starts(self._starts, shift, run)
        return places

    def unit(self) -> int:
        """How many neighbours make one aligned element."""
        if not self._unit:
            bits = self.neighbours | (either(self.places(self.neighbours)) if self.neighbours > 1 else 0)
            self._unit = bits & -bits
        return self._unit


class PlainAccess:
    def __init__(self, data: Array, width: int, footprint: Footprint) -> None:
        """`data` starts at the footprint's lowest address."""
        self._data, self._width, self._footprint = data, width, footprint
        self.cells: Array = data.view(ELEMENTS[width])

    @property
    def places(self) -> Array:
        return self._footprint.places()

    def load(self) -> Array:
        """A single column if all lanes read one element."""
        footprint, cells = self._footprint, self.cells
        if footprint.neighbours == 1:
            places = footprint.places(footprint.repeats)
            values = cells.take(places, mode="wrap")  # They are in range, and this mode is the quickest.
            return values if footprint.repeats in (1, LANES) else values.repeat(footprint.repeats, axis=1)
        runs, places = self._runs()
        return (runs.take(places, mode="wrap") if runs.flags.c_contiguous else runs[places]).view(cells.dtype)

    def store(self, w: Warps, values: Array) -> None:
        if w.full and self._footprint.neighbours > 1:
            runs, places = self._runs()
            runs[places] = np.ascontiguousarray(spread(values, w.count)).view(runs.dtype)
            w.grid.stores += 1
        else:
            store_lanes(w, self.cells, self.places, values)

    def _runs(self) -> tuple[Array, Array]:
        """The memory with several lanes' bytes as one element, and those of the access."""
        footprint, width = self._footprint, self._width
        unit = footprint.unit()
        if footprint.neighbours * width >= 64 and unit * width < 16:  # Long runs that may start anywhere.
            run = footprint.neighbours
            count = len(self.cells) - run + 1
            return np.ndarray(count, _bytes(run * width), self._data, 0, (width,)), footprint.places(run)
        count = len(self.cells) // unit
        return np.ndarray(count, _bytes(unit * width), self._data), footprint.places(unit, unit)


@cache
def _bytes(size: int) -> Any:
    return np.dtype(ELEMENTS.get(size, f"V{size}"))


def plain_access(
    w: Warps, space: Space, operand: Operand, width: int, record: bool = True
) -> PlainAccess | None:
    """Locate and record the access of the executing lanes, if it is such a one."""
    is_shared = space is _SHARED
    if w.on_access or width > 16 or not (is_shared or space is _GLOBAL):
        return None
    address, arrays = split_address(w, operand, is_shared)
    if arrays:
        key = is_shared, width, *((each.number, each.scale) for each in operand.terms)
        sources = [None if w.full else w.mask, address.spread, *(bits for bits, _ in arrays)]
        footprint = w.remembered(
            key, sources, lambda: _any_footprint(w, is_shared, address.spread, arrays, width)
        )
    else:
        footprint = _affine_footprint(w, is_shared, address.spread, width)
    low = footprint.low + address.base & OFFSET_MASK if is_shared else footprint.low + address.base
    size = footprint.high - footprint.low + width
    if not footprint.is_aligned or low & width - 1:
        return None
    if is_shared:
        data = w.shared[low:] if low + size <= w.grid.shared_end else None
    else:
        data = w.grid.memory.within(low, size)
    if data is None:
        return None
    if record:
        w.recorder.record_layout(w.ids, space, width, footprint.layout, footprint.firsts, low)
    return PlainAccess(data, width, footprint)


def split_address(w: Warps, operand: Operand, is_shared: bool) -> tuple[Affine, list[tuple[Array, int]]]:
    """The sum of the terms that are affine, and the others with their scales."""
    address, arrays = Affine(operand.value), []
    for term in operand.terms:
        scale, value = term.scale, w.value(term)
        is_wide = not is_shared and term.suffix != "U32"
        if not isinstance(value, Affine) and (value.size == 1 or (is_shared and 1 in value.shape)):
            value = w.as_affine(term, value)
        if isinstance(value, Affine) and (is_shared or not value.wraps()):
            high = scalar_of(w.value(term, 1)) if is_wide else 0
            total = address.plus(value.times(scale))
            if high is not None and total.spread.extent < 1 << 31:
                address = total.plus(Affine(high << 32))
                continue
        bits = w.raw64(term) if is_wide else bits_of(value)
        if (scalar := scalar_of(bits)) is None:
            arrays.append((bits, scale))
        else:
            address = address.plus(Affine(scalar * scale))
    return address, arrays


def _affine_footprint(w: Warps, is_shared: bool, amounts: Spread, width: int) -> Footprint:
    warps = w.group if w.ids is w.group.ids else w.ids.tobytes()
    key = amounts, is_shared, width, warps, None if w.full else w.mask.tobytes()
    footprint: Footprint | None = w.footprints.get(key)
    if footprint is not None:
        return footprint
    if len(w.footprints) >= _MOST_FOOTPRINTS:
        w.footprints.clear()
    if w.full or not amounts.lane_extent or all_equal(w.mask):
        row = amounts.by_lane.astype(np.int64)
        if not w.full and amounts.lane_extent:
            lanes = unpack_lanes(w.mask[:1])
            row = np.where(lanes, row, row.item(lanes.argmax()))
        layout = Layout(row, w.mask)
        layout.firsts = layout.firsts + amounts.by_warp[:, 0]
    else:
        layout = Layout(without_idle_lanes(w, Affine(0, amounts).bits.view(np.int32)), w.mask, w.per_block)
    footprint = w.footprints[key] = Footprint(w, is_shared, layout, width)
    return footprint


def _any_footprint(
    w: Warps, is_shared: bool, amounts: Spread, arrays: list[tuple[Array, int]], width: int
) -> Footprint:
    parts = [bits if scale == 1 else bits * np.uint32(scale) for bits, scale in arrays]
    if amounts is not NO_SPREAD:
        parts.append(Affine(0, amounts).bits)
    if is_shared:
        addresses = (sum(parts[1:], parts[0]) << 8).view(np.int32) >> 8  # Without a cluster's ranks.
    else:
        wide = [each.view(np.int64) if each.itemsize == 8 else each.astype(np.int64) for each in parts]
        addresses = sum(wide[1:], wide[0])
    return Footprint(w, is_shared, Layout(without_idle_lanes(w, addresses), w.mask, w.per_block), width)


class Spill:
    """The same bytes of every thread's stack."""

    def __init__(self, w: Warps, address: int, width: int) -> None:
        piece, offset = divmod(address, STACK_PIECE)
        self._cells, self._rows = w.local[piece].view(ELEMENTS[width])[..., offset // width], w.rows

    def load(self) -> Array:
        return np.array(self._cells[self._rows])

    def store(self, w: Warps, values: Array) -> None:
        values = values.view(self._cells.dtype)
        self._cells[self._rows] = values if w.full else np.where(w.lanes, values, self._cells[self._rows])
        w.grid.stores += 1


def spill(w: Warps, operand: Operand, width: int) -> Spill | None:
    """Locate and record an access to the stack, if it is such a one."""
    addresses = short_address(w, operand)
    address = addresses.item(0) & OFFSET_MASK
    if (
        w.on_access
        or address % width
        or address + width > w.grid.stack_bytes
        or not all_equal(addresses.ravel())
    ):
        return None
    record_uniform(w, Space.LOCAL, width, address)
    return Spill(w, address, width)
