"""The usual load or store: aligned, and within one allocation, the block's own shared memory or the stack.

Its address is one register that differs between lanes, plus a displacement that does not. What follows from
that register is kept while it lasts, and a warp whose lanes lie side by side moves its bytes as one element.
Any other access, and any fault, is left to `addressing`.
"""

from functools import cache
from typing import Any

import numpy as np

from gpusim.emulator.addressing import (
    ELEMENTS,
    record_uniform,
    short_address,
    store_lanes,
    without_idle_lanes,
)
from gpusim.emulator.arrays import LANES, Array, all_equal, spread
from gpusim.emulator.layout import Layout
from gpusim.emulator.operands import Operand
from gpusim.emulator.register_file import ZERO
from gpusim.emulator.warps import STACK_PIECE, Warps
from gpusim.isa.opcode import Space
from gpusim.trace.block import OFFSET_MASK


class Footprint:
    """A layout, in elements of one width, counted from its lowest address."""

    def __init__(self, w: Warps, space: Space, addresses: Array, width: int) -> None:
        self.layout = layout = Layout(without_idle_lanes(w, addresses), w.mask, w.per_block)
        self.low, self.high, bits = layout.reach()
        self.stride = layout.stride()
        self.is_aligned = not bits & width - 1
        self.shift = width.bit_length() - 1
        self.firsts = starts = layout.firsts - self.low  # In bytes, of each warp's first lane.
        if space is Space.SHARED:
            starts = starts + w.slots[w.rows] * w.shared_stride
        self.starts = (starts if len(starts) == w.count else starts.repeat(w.count)) >> self.shift
        self._places: Array | None = None

    @property
    def places(self) -> Array:
        if self._places is None:
            self._places = self.layout.from_starts(self.starts, self.shift)
        return self._places


class PlainAccess:
    def __init__(self, data: Array, width: int, footprint: Footprint) -> None:
        """`data` starts at the footprint's lowest address."""
        self.cells: Array = data.view(ELEMENTS[width])
        self.footprint = footprint

    @property
    def places(self) -> Array:
        return self.footprint.places

    def load(self) -> Array:
        """A single column if all lanes read one element."""
        footprint, cells = self.footprint, self.cells
        if footprint.stride == 0:
            return cells.take(footprint.starts)[:, None]
        if footprint.stride == cells.itemsize:
            return np.asarray(self._rows()[footprint.starts].view(cells.dtype).reshape(-1, LANES))
        return cells.take(footprint.places, mode="wrap")  # They are in range, and this mode is the quickest.

    def store(self, w: Warps, values: Array) -> None:
        if w.full and self.footprint.stride == self.cells.itemsize:
            rows = self._rows()
            rows[self.footprint.starts] = np.ascontiguousarray(spread(values, w.count)).view(rows.dtype)[:, 0]
            w.grid.stores += 1
        else:
            store_lanes(w, self.cells, self.footprint.places, values)

    def _rows(self) -> Array:
        """A warp's worth of elements from each one on."""
        cells = self.cells
        return np.ndarray(len(cells) - LANES + 1, _row(cells.itemsize), cells, strides=cells.strides)


@cache
def _row(width: int) -> "np.dtype[Any]":
    return np.dtype(f"V{LANES * width}")


def plain_access(
    w: Warps, space: Space, operand: Operand, width: int, record: bool = True
) -> PlainAccess | None:
    """Locate and record the access of the executing lanes, if it is such a one."""
    is_shared = space is Space.SHARED
    if w.on_access or width > 16 or not (is_shared or space is Space.GLOBAL):
        return None
    displacement, sources, terms = operand.value, [w.ids, None if w.full else w.mask], []
    for term in operand.terms:
        bits = w.raw(term) if is_shared or term.suffix == "U32" else w.raw64(term)
        scale = int(term.suffix[1:]) if term.suffix.startswith("X") else 1
        if bits.size == 1 or (bits.shape[1] == 1 and all_equal(bits)):
            displacement += bits.item(0) * scale
        else:
            sources.append(bits)
            terms.append((bits, scale))

    key = is_shared, width, len(terms), *(each.number for each in operand.terms), *(each[1] for each in terms)
    footprint = w.remembered(key, sources, lambda: Footprint(w, space, _sum(terms, is_shared), width))
    low = footprint.low + displacement & OFFSET_MASK if is_shared else footprint.low + displacement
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
        w.recorder.record_layout(w.ids, space, width, footprint.layout, footprint.firsts + low)
    return PlainAccess(data, width, footprint)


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


def _sum(terms: list[tuple[Array, int]], is_shared: bool) -> Array:
    parts = [bits if scale == 1 else bits * np.uint32(scale) for bits, scale in terms] or [ZERO]
    if is_shared:
        return np.asarray((sum(parts[1:], parts[0]) << 8).view(np.int32) >> 8)  # Without a cluster's ranks.
    wide = [each.view(np.int64) if each.itemsize == 8 else each.astype(np.int64) for each in parts]
    return sum(wide[1:], wide[0])
