"""Hopper's instructions that signal an mbarrier or wait for one, and the barrier of a cluster."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from gpusim.emulator.addressing import (
    Target,
    address_of,
    cluster_address_of,
    locate,
    memory_operand,
    without_idle_lanes,
)
from gpusim.emulator.arrays import LANES, Array, pack_lanes, spread, word
from gpusim.emulator.faults import Fault
from gpusim.emulator.operands import Kind, Op
from gpusim.emulator.semantics.access import access_width, read_words
from gpusim.emulator.semantics.atomic import atomic_width, reduce_into
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.vocabulary import ACCESSES
from gpusim.emulator.warps import Warps
from gpusim.isa.opcode import Space
from gpusim.trace.block import RANK_SHIFT, Async
from gpusim.trace.signals import PHASE_BIT, Tally, arrival, effect_of, initialisation, tally_of


def _object(w: Warps, op: Op) -> tuple[Target, Array]:
    """Locate and record the barrier, and name it with its rank. Only a reduction can reach another block."""
    operand = memory_operand(op)
    if "RED" in op.has:
        target = locate(w, Space.CLUSTER, cluster_address_of(w, operand), 8, w.mask)
        return target, target.addresses
    target = locate(w, Space.SHARED, address_of(w, operand, Space.SHARED), 8, w.mask)
    return target, target.addresses | w.block_ranks[w.rows, None] << RANK_SHIFT


def _tallies(w: Warps, barriers: Array, operands: Array) -> list[Tally]:
    operands = spread(operands, w.count).astype(np.int64) * w.lanes
    columns = barriers[:, 0].tolist(), w.lanes.sum(axis=1).tolist(), operands.sum(axis=1).tolist()
    tallies: list[Tally] = [(each,) for each in zip(*columns, strict=True)]
    for at in np.flatnonzero((barriers != barriers[:, :1]).any(axis=1)).tolist():
        tallies[at] = tally_of(barriers[at, w.lanes[at]].tolist(), operands[at, w.lanes[at]].tolist())
    return tallies


def _signal(w: Warps, barriers: Array, operands: Array, make: Callable[[Tally], Async]) -> Array:
    """Give and record each warp's signals, after its access. Returns the state that each lane found."""
    asyncs = list(map(make, _tallies(w, barriers, operands)))
    states: list[int] = []
    mixed: list[tuple[int, int, int]] = []
    try:
        for first_slot, (signals, *_) in zip(w.first_slots[w.rows].tolist(), asyncs, strict=True):
            if len(signals) > 1:
                mixed += [
                    (len(states), each.barrier, w.mbarriers.signal(first_slot, (each,)))
                    for each in signals[1:]
                ]
            states.append(w.mbarriers.signal(first_slot, signals[:1]))
    except Fault as fault:
        fault.position = len(states) * LANES
        raise
    w.recorder.record_asyncs(w.ids, asyncs)
    w.grid.stores += 1
    w.mbarriers.wake()
    found = np.array(states, np.uint64)[:, None].repeat(LANES, axis=1)
    for at, barrier, state in mixed:
        found[at, barriers[at] == barrier] = state
    return found


@instruction("SYNCS.ARRIVE", "TRANS64 RED OPTOUT TMASK A1T0 ART0 A0T1 A0TR A0TX", accesses=True)
def arrive(w: Warps, op: Op) -> None:
    _, barriers = _object(w, op)
    make = partial(arrival, effect_of(op.modifiers), "OPTOUT" in op.has)
    found = _signal(w, barriers, w.raw(op.values[2]), make)
    if op.values[0].kind is Kind.REGISTER:
        w.write_words(op.values[0], found)
    if "TMASK" in op.has:  # In place of the lower word: the lanes that arrived together.
        together = (barriers[:, :, None] == barriers[:, None, :]).reshape(-1, LANES)
        w.write(op.values[0], pack_lanes(together).reshape(-1, LANES) & w.mask[:, None])


def arrive_after_copies(w: Warps, op: Op) -> None:
    _signal(w, _object(w, op)[1], word(0), partial(arrival, effect_of(op.modifiers), False))


@instruction("SYNCS.EXCH", "64", accesses=True)
def initialise(w: Warps, op: Op) -> None:
    (target, barriers), states = _object(w, op), w.raw64(op.values[2])
    former = target.load()
    target.store(w, states)
    w.write_words(op.values[0], former)
    w.recorder.record_asyncs(
        w.ids, list(map(initialisation, barriers[:, 0].tolist(), w.leader(states).tolist()))
    )
    w.mbarriers.wake(after_init=True)


@instruction("SYNCS.CCTL", "IV IVALL", accesses=True)
def invalidate(w: Warps, op: Op) -> Array | None:
    """The object's bytes may be used for something else."""
    if "IVALL" in op.has:
        return np.full(w.count, ACCESSES)
    _object(w, op)
    return None


def hold_at_check(w: Warps, op: Op, spins: bool) -> bool:
    """Before a check of a phase: set aside the selected warps that it makes wait. True if there are any."""
    offsets = without_idle_lanes(w, address_of(w, memory_operand(op), Space.SHARED))
    if offsets.max() + 8 > w.grid.shared_end:  # The check itself will say so.
        return False
    cells = offsets + w.slots[w.rows, None] * w.shared_stride >> 3
    return w.mbarriers.hold(w.ids, cells, _parities(w, op), "TRYWAIT" in op.has, spins, w.grid.stores)


def _parities(w: Warps, op: Op) -> Array:
    return without_idle_lanes(w, spread(w.raw(op.values[1]) >> 31, w.count))


@instruction("SYNCS.PHASECHK", "TRANS64 TRYWAIT", accesses=True, ends_run=True)
def check_phase(w: Warps, op: Op) -> None:
    (target, barriers), parities = _object(w, op), _parities(w, op)
    passes = target.load() >> PHASE_BIT != parities
    waits = np.where(passes, barriers.astype(np.int64) << 1 | parities, -1)
    keys: list[tuple[int, ...]] = [(each,) for each in waits[:, 0].tolist()]
    for at in np.flatnonzero((waits != waits[:, :1]).any(axis=1)).tolist():
        keys[at] = tuple(np.unique(waits[at]).tolist())
    w.recorder.record_asyncs(w.ids, list(map(_waits, keys)))
    w.set_flags(op.outs[0], passes)
    w.mbarriers.checked(w.ids, ~passes.any(axis=1))


@lru_cache(maxsize=1 << 12)
def _waits(keys: tuple[int, ...]) -> Async:
    return Async(waits=tuple(divmod(each, 2) for each in keys if each >= 0))


@instruction("STAS", "64 128", accesses=True)
@instruction("REDAS", "ADD MIN MAX INC DEC AND OR XOR S32 64", accesses=True)
def store_and_signal(w: Warps, op: Op) -> None:
    """The operand's lower word is the address, and its upper word the mbarrier that counts the bytes."""
    width, pairs = (
        (access_width if op.name == "STAS" else atomic_width)(op),
        address_of(w, op.values[0], Space.GLOBAL),
    )
    barriers = locate(w, Space.CLUSTER, pairs >> 32 & 0xFFFFFFFF, 8, None).addresses
    target, values = (
        locate(w, Space.CLUSTER, pairs & 0xFFFFFFFF, width, w.mask),
        read_words(w, op.values[1], width),
    )
    if op.name == "STAS":
        target.store(w, values)
    else:
        reduce_into(w, op, target, [values], w.lanes)
    _signal(w, barriers, word(0), partial(arrival, (0, 0, -width, 0), False))


@instruction("UCGABAR_ARV")
def arrive_in_cluster(w: Warps, op: Op) -> None:
    w.cluster_barrier.arrive(w.ids)


@instruction("UCGABAR_WAIT", ends_run=True)
def wait_in_cluster(w: Warps, op: Op) -> None:
    w.cluster_barrier.wait(w.ids)
