"""Ampere's barrier objects in shared memory: PTX's mbarrier, under cuda::barrier and cuda::pipeline.

Bit 63 of an object is its phase. Below it a count of arrivals starts at minus the expected number and carries
into the phase. The lower word keeps that starting value. Copies land at once, so none is ever pending.
"""

from typing import Final

import numpy as np

from gpusim.emulator.addressing import Target, address_of, locate, memory_operand
from gpusim.emulator.arrays import Array
from gpusim.emulator.operands import Op
from gpusim.emulator.semantics import syncs
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.vocabulary import ACCESSES
from gpusim.emulator.warps import Warps
from gpusim.isa.opcode import Space

_COUNT: Final = (1 << 31) - 1


def _object(w: Warps, op: Op, record: bool = False) -> Target:
    return locate(
        w, Space.SHARED, address_of(w, memory_operand(op), Space.SHARED), 8, w.mask if record else None
    )


def _arrive(w: Warps, target: Target) -> Array:
    """Returns the state that each lane found."""
    found = np.zeros(w.lanes.shape, np.uint64)
    states = []
    for cell in target.places[w.lanes].tolist():
        state = int(target.cells[cell])
        states.append(state)
        state += 1 << 32
        if not state >> 32 & _COUNT:
            state |= (state & _COUNT | 1 << 30) << 32
        target.cells[cell] = state % (1 << 64)
    found[w.lanes] = np.array(states, np.uint64)
    w.grid.stores += 1
    return found


@instruction("ATOMS.ARRIVE", "64", accesses=True)
def arrive(w: Warps, op: Op) -> None:
    w.write_words(op.values[0], _arrive(w, _object(w, op, record=True)))


@instruction("ARRIVES", "LDGSTSBAR 64 TRANSCNT ARVCNT", accesses=True)
def arrive_after_copies(w: Warps, op: Op) -> Array | None:
    if w.grid.header.binary_version >= 90:
        syncs.arrive_after_copies(w, op)
        return None
    target = _object(w, op)
    if "TRANSCNT" not in op.has:
        _arrive(w, target)
    return np.full(w.count, ACCESSES)  # The chip does not follow these objects, so it takes no access.
