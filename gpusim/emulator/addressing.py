"""From a memory operand to checked positions in the bytes of a memory space."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final

import numpy as np

from gpusim.emulator.arrays import LANE_IDS, LANES, Array, either, pack_lanes, spread
from gpusim.emulator.faults import Fault
from gpusim.emulator.layout import Layout
from gpusim.emulator.memory import LOCAL_WINDOW, SHARED_WINDOW
from gpusim.emulator.operands import Kind, Op, Operand
from gpusim.emulator.register_file import ZERO
from gpusim.emulator.warps import STACK_PIECE, Warps
from gpusim.isa.opcode import Space
from gpusim.trace.block import OFFSET_MASK, RANK_SHIFT

SPACES: Final = {
    name: space
    for space, names in {
        Space.GLOBAL: "LDG STG ATOMG REDG",
        Space.SHARED: "LDS STS ATOMS LDSM STSM",
        Space.LOCAL: "LDL STL",
        Space.GENERIC: "LD ST ATOM RED",
    }.items()
    for name in names.split()
}
WINDOWS: Final = {Space.SHARED: SHARED_WINDOW, Space.LOCAL: LOCAL_WINDOW}
ELEMENTS: Final[dict[int, Any]] = {
    1: np.uint8,
    2: np.uint16,
    4: np.uint32,
    8: np.uint64,
    16: np.complex128,
    32: "V32",
}
_SHARED: Final = "the block's shared memory (see `shared_bytes`)"


class Target:
    """What the executing lanes point at. Idle lanes point where their warp's first executing lane does."""

    def __init__(self, space: Space, addresses: Array, cells: Array, places: Array) -> None:
        self.space = space
        self.addresses = addresses
        self.cells = cells  # The whole space, in elements of the access's width.
        self.places = places  # Into cells, by [warp, lane].

    def load(self) -> Array:
        return self.cells.take(self.places, mode="wrap")  # They are in range, and this mode is the quickest.

    def store(self, w: Warps, values: Array) -> None:
        store_lanes(w, self.cells, self.places, values)


def store_lanes(w: Warps, cells: Array, places: Array, values: Array) -> None:
    values = spread(values.view(cells.dtype), w.count)
    if w.full:
        cells[places] = values
    else:
        lanes = np.flatnonzero(w.lanes)
        cells[places.take(lanes)] = values.take(lanes)
    w.grid.stores += 1


def address_of(w: Warps, operand: Operand, space: Space) -> Array:
    if space in WINDOWS:  # Their addresses have 24 bits.
        return spread((short_address(w, operand) & OFFSET_MASK).view(np.int32), w.count)
    parts = [w.raw(term) if term.suffix == "U32" else w.raw64(term).view(np.int64) for term in operand.terms]
    if operand.value or not parts or parts[0].itemsize < 8:
        parts.append(np.array([[operand.value]]))
    return spread(sum(parts[1:], parts[0]), w.count)


def cluster_address_of(w: Warps, operand: Operand) -> Array:
    return spread(short_address(w, operand).astype(np.int64), w.count)


def short_address(w: Warps, operand: Operand) -> Array:
    total = operand.bits
    for term in operand.terms:
        bits = w.raw(term)
        total = total + (bits if term.scale == 1 else bits * term.scale)
    return total


@lru_cache(maxsize=1 << 12)
def memory_operand(op: Op) -> Operand:
    return next(each for each in op.values if each.kind is Kind.ADDRESS)


def targets(w: Warps, op: Op, width: int, record: bool = True) -> Iterator[Target]:
    """Locate and record an access. A generic one selects the lanes of each space in turn."""
    space = SPACES[op.name]
    addresses = address_of(w, memory_operand(op), space)
    if space is not Space.GENERIC:
        yield locate(w, space, addresses, width, w.mask if record else None)
        return
    ids, mask, full = w.ids, w.mask, w.full
    inside = {each: pack_lanes(addresses >> 32 == base >> 32) & mask for each, base in WINDOWS.items()}
    inside = {Space.GLOBAL: mask & ~inside[Space.SHARED] & ~inside[Space.LOCAL]} | inside
    unrecorded = np.full(len(ids), record)  # A step has one access: that of its first space.
    for each, lanes in inside.items():
        some = lanes != 0
        if some.any():
            w.select_some(ids, lanes)
            if record and not unrecorded[some].all():
                w.grid.note("Some generic accesses span two memory spaces. Only the first of those is timed.")
            space = Space.CLUSTER if each is Space.SHARED and w.cluster_size > 1 else each
            yield locate(w, space, addresses[some] - WINDOWS.get(each, 0), width, (lanes * unrecorded)[some])
            unrecorded &= ~some
    w.select(ids, mask, full)


def locate(w: Warps, space: Space, addresses: Array, width: int, recorded: Array | None) -> Target:
    """Check the executing lanes' addresses, and record an access by the `recorded` lanes."""
    addresses = without_idle_lanes(w, addresses)
    if space is Space.GLOBAL:
        w.grid.memory.check(addresses, width)
        data, index = w.grid.memory.data, w.grid.memory.offsets(addresses)
    elif space is Space.SHARED:
        check_range(addresses, width, w.grid.shared_end, _SHARED)
        data, index = w.shared, addresses + (w.slots[w.rows] * w.shared_stride)[:, None]
    elif space is Space.CLUSTER:
        ranks, offsets = addresses >> RANK_SHIFT, addresses & OFFSET_MASK
        if ranks.max() >= w.cluster_size:
            problem = f"reaches the block of rank {ranks.max()} in a cluster of {w.cluster_size}"
            raise Fault(problem, int(ranks.argmax()))
        check_range(offsets, width, w.grid.shared_end, _SHARED)
        data, index = w.shared, offsets + (w.first_slots[w.rows, None] + ranks) * w.shared_stride
    else:
        check_range(addresses, width, w.grid.stack_bytes, "the thread's stack")
        pieces, offsets = addresses.astype(np.int64) // STACK_PIECE, addresses & STACK_PIECE - 1
        threads = (pieces * w.total + w.ids[:, None]) * LANES + LANE_IDS
        data, index = w.local.ravel(), threads * STACK_PIECE + offsets
    if either(addresses) & width - 1:
        position = int((addresses & width - 1 != 0).argmax())
        address = int(addresses.flat[position])
        place = (
            w.grid.memory.describe(address) if space is Space.GLOBAL else f"{space.value} address {address}"
        )
        raise Fault(f"is misaligned: it needs a multiple of {width} bytes, and is at {place}", position)
    if recorded is not None and space is Space.CLUSTER:
        is_own = (addresses >> RANK_SHIFT == w.block_ranks[w.rows, None]).all(axis=1)
        record_access(w, Space.SHARED, width, recorded * is_own, addresses & OFFSET_MASK)
        record_access(w, space, width, recorded * ~is_own, addresses)
    elif recorded is not None:
        record_access(w, space, width, recorded, addresses)
    if w.on_access:
        w.on_access(Space.SHARED if space is Space.CLUSTER else space, index, width)
    index >>= width.bit_length() - 1
    return Target(space, addresses, data.view(ELEMENTS[width]), index)


def record_access(w: Warps, space: Space, width: int, masks: Array, addresses: Array) -> None:
    """Warps whose mask is 0 record nothing."""
    if masks is w.mask or masks.all():
        w.recorder.record_access(w.ids, space, width, masks, addresses)
    elif masks.any():
        some = masks != 0
        w.recorder.record_access(w.ids[some], space, width, masks[some], addresses[some])


def constant_offsets(w: Warps, operand: Operand) -> Array:
    """Into the operand's bank: one column if all lanes agree."""
    if not operand.terms:
        return operand.bits.view(np.int32)
    offsets: Array = sum((w.raw(term) for term in operand.terms), operand.bits).view(np.int32)
    return without_idle_lanes(w, offsets)


def record_uniform(w: Warps, space: Space, width: int, address: int) -> None:
    """An access by every executing lane to one address."""
    layout = w.remembered("uniform", [None if w.full else w.mask], lambda: Layout(ZERO, w.mask))
    w.recorder.record_layout(w.ids, space, width, layout, 0, address)


def record_constant(w: Warps, operand: Operand, offsets: Array, width: int) -> None:
    if offsets.size == 1:
        record_uniform(w, Space.CONSTANT, width, offsets.item() + (operand.number << 16))
    else:
        w.recorder.record_access(w.ids, Space.CONSTANT, width, w.mask, offsets + (operand.number << 16))


def without_idle_lanes(w: Warps, addresses: Array) -> Array:
    if w.full or addresses.shape[1] == 1:
        return addresses
    if w.count == 1:
        return np.where(w.lanes, addresses, addresses.item(w.lanes.argmax()))
    firsts = w.leader(addresses)[:, None]
    return np.asarray(firsts + (addresses - firsts) * w.lanes)


def check_range(addresses: Array, width: int, size: int, what: str) -> None:
    unsigned = addresses.view(f"u{addresses.itemsize}")
    if (unsigned.item() if unsigned.size == 1 else unsigned.max()) > size - width:
        position = int(((addresses < 0) | (addresses > size - width)).argmax())
        raise Fault(
            f"is out of bounds at byte {addresses.flat[position]} of {what}, which has {size}", position
        )
