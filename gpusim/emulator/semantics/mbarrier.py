"""Barrier objects in shared memory: PTX's mbarrier, which is under cuda::barrier and cuda::pipeline.

Bit 63 of an object is its phase. Below it a count of arrivals starts at minus the expected number and carries
into the phase. The lower word keeps that starting value. Copies land at once, so none is ever pending.
"""

import numpy as np

from gpusim.emulator.addressing import Target, address_of, locate, memory_operand
from gpusim.emulator.arrays import Array, pack_lanes, spread, word
from gpusim.emulator.operands import Op
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.warps import Warps
from gpusim.isa.opcode import Space


def _object(w: Warps, op: Op, record: bool = False) -> Target:
    return locate(
        w, Space.SHARED, address_of(w, memory_operand(op), Space.SHARED), 8, w.mask if record else None
    )


def _arrive(w: Warps, target: Target, counts: Array) -> Array:
    """Returns the state that each lane found."""
    # The count's width, and where its starting value is.
    bits, expected_bit = (20, 1) if w.grid.header.binary_version >= 90 else (31, 0)
    shift, field = 63 - bits, (1 << bits) - 1
    found = np.zeros(w.lanes.shape, np.uint64)
    states = []
    for cell, count in zip(
        target.places[w.lanes].tolist(), spread(counts, w.count)[w.lanes].tolist(), strict=True
    ):
        state = int(target.cells[cell])
        states.append(state)
        state += count << shift
        if count and not state >> shift & field:
            state |= (state >> expected_bit & field | 1 << bits - 1) << shift
        target.cells[cell] = state % (1 << 64)
    found[w.lanes] = np.array(states, np.uint64)
    w.grid.stores += 1
    return found


@instruction("ATOMS.ARRIVE", "64", accesses=True)
def arrive(w: Warps, op: Op) -> None:
    w.write_words(op.values[0], _arrive(w, _object(w, op, record=True), word(1)))


@instruction("SYNCS.ARRIVE", "TRANS64 RED A1T0 ART0 A0T1 A0TR")
def arrive_on_hopper(w: Warps, op: Op) -> None:
    counts = w.raw(op.values[2]) if "ART0" in op.has else word(op.has.isdisjoint({"A0T1", "A0TR"}))
    w.write_words(op.values[0], _arrive(w, _object(w, op), counts))


@instruction("ARRIVES", "LDGSTSBAR 64 TRANSCNT ARVCNT")
def arrive_after_copies(w: Warps, op: Op) -> None:
    _arrive(w, _object(w, op), word("TRANSCNT" not in op.has))


@instruction("SYNCS.EXCH", "64")
def initialise(w: Warps, op: Op) -> None:
    _object(w, op).store(w, w.raw64(op.values[2]))


@instruction("SYNCS.CCTL", "IV")
def invalidate(w: Warps, op: Op) -> None:
    """The object's bytes may be used for something else."""


@instruction("SYNCS.PHASECHK", "TRANS64 TRYWAIT", ends_run=True)
def check_phase(w: Warps, op: Op) -> None:
    passed = pack_lanes(_object(w, op).load() >> 63 != w.raw(op.values[1]) >> 31)
    w.set_predicate(op.outs[0], passed)
    w.paths.give_way(w.ids[~passed & w.mask != 0])
