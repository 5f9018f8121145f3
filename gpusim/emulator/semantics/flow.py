"""Branches, calls, reconvergence and barriers. By the time they run, a warp's PC is the next instruction."""

from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array, count_bits, pack_lanes, spread, word
from gpusim.emulator.disassembly import INSTRUCTION_BYTES
from gpusim.emulator.divergence import AT_WARPSYNC
from gpusim.emulator.faults import Fault
from gpusim.emulator.operands import Kind, Op, Operand
from gpusim.emulator.semantics.driver_calls import call_driver
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.vocabulary import BARRIER_SHIFT, BARRIER_THREADS_SHIFT, SLEEP_SHIFT
from gpusim.emulator.warps import Warps
from gpusim.trace.block import FULL_MASK
from gpusim.trace.limits import MAX_BARRIERS

_FENCES: Final = "SC ALL CTA SM GPU SYS VC MMIO VIEW ASYNC S G"
_CACHE_CONTROLS: Final = "E IV IVALL IVALLP WB WBALL PF1 PF2 RS RML2 DML2 PML2 C U I D LDCU DEEP"
_RECONVERGENCE: Final = "RECONVERGENT RELIABLE"  # What the compiler knows of a region.
_YIELD_PERIOD: Final = 64
_LONGEST_SLEEP: Final = 1 << 20  # Nanoseconds, as on an H100.


@instruction("NOP ERRBAR CGAERRBAR LDGDEPBAR PMTRIG PREEXIT ACQBULK ACQSHMINIT")
@instruction("DEPBAR", "LE")
@instruction("MEMBAR FENCE", _FENCES)
@instruction("CCTL CCTLL", _CACHE_CONTROLS)
def only_timing(w: Warps, op: Op) -> None:
    """Memory is coherent at once here, so fences, waits and cache controls change no value."""


def _chosen(w: Warps, op: Op) -> Array:
    """The executing lanes for which the instruction's own predicate, if it has one, is true."""
    masks = w.mask
    for predicate in op.outs + op.ins:
        masks = masks & w.predicate(predicate)
    return masks


def _jump(w: Warps, target: int, taken: Array) -> None:
    paths, ids, pc = w.paths, w.ids, target // INSTRUCTION_BYTES
    staying = paths.active[w.rows] ^ taken
    if not np.count_nonzero(staying):
        paths.pc[w.rows] = pc
        return
    paths.pc[ids[staying == 0]] = pc
    if (torn := (staying != 0) & (taken != 0)).any():
        paths.branch(ids[torn], pc, taken[torn])


def _jump_indirect(w: Warps, op: Op, targets: Array) -> None:
    paths, taken = w.paths, _chosen(w, op)
    pcs = spread(targets.astype(np.int64) // INSTRUCTION_BYTES, w.count)
    first, active = w.leader(pcs), paths.active[w.ids]
    whole = pack_lanes(pcs == first[:, None]) & taken == active
    paths.pc[w.ids[whole]] = first[whole]
    for at in np.flatnonzero(~whole).tolist():
        warp, going, present = int(w.ids[at]), int(taken[at]), int(active[at])
        masks: dict[int, int] = {}
        for lane, pc in enumerate(pcs[at].tolist()):
            if present >> lane & 1:
                place = pc if going >> lane & 1 else int(paths.pc[warp])
                masks[place] = masks.get(place, 0) | 1 << lane
        paths.split(warp, list(masks.items()))


@instruction("BRA", "U DIV CONV ANY", ends_run=True)
def branch(w: Warps, op: Op) -> None:
    taken = _chosen(w, op)
    if op.has & {"DIV", "CONV"}:
        members = w.leader(w.u32(op.values[0])) if len(op.values) > 1 else np.uint32(FULL_MASK)
        together = members & w.paths.alive[w.rows] & ~taken == 0
        taken = w.mask * (together == ("CONV" in op.has))
    elif "ANY" in op.has:
        taken = w.paths.active[w.rows] * (taken != 0)
    _jump(w, op.values[-1].value, taken)


@instruction("BRX BRXU", ends_run=True)
def branch_indirect(w: Warps, op: Op) -> None:
    offset = op.values[1].value if len(op.values) > 1 else 0
    _jump_indirect(w, op, w.raw(op.values[0]) + word(op.line.pc + INSTRUCTION_BYTES + offset))


@instruction("CALL RET", "REL ABS NOINC NODEC", ends_run=True)
def call_or_return(w: Warps, op: Op) -> None:
    """The compiler keeps return addresses in registers, so both are jumps."""
    target = op.values[0]
    if target.kind is Kind.NAME:
        call_driver(w, target.suffix.strip("`()"), w.lanes)
    elif target.kind is Kind.IMMEDIATE:
        _jump(w, target.value, _chosen(w, op))
    elif op.name == "CALL" and "ABS" in op.has:
        _call_by_pointer(w, op, spread(w.raw(target), w.count))
    else:
        _jump_indirect(w, op, w.raw(target) + word(op.values[1].value if len(op.values) > 1 else 0))


def _call_by_pointer(w: Warps, op: Op, pointers: Array) -> None:
    targets = np.zeros_like(pointers)
    for pointer in np.unique(pointers[w.lanes]).tolist():
        callee = w.grid.callees.get(pointer)
        if callee is None:
            raise Fault("calls a pointer that leads to no function", int((pointers == pointer).argmax()))
        if isinstance(callee, str):
            call_driver(w, callee, w.lanes & (pointers == pointer))
            callee = op.line.pc + INSTRUCTION_BYTES
        targets[pointers == pointer] = callee
    _jump_indirect(w, op, targets)


@instruction("LEPC")
def load_pc(w: Warps, op: Op) -> None:
    w.write_words(op.values[0], np.array([[op.values[1].value if op.values[1:] else op.line.pc]], np.uint64))


@instruction("EXIT", "KEEPREFCOUNT NO_ATEXIT", ends_run=True)
def exit_threads(w: Warps, op: Op) -> None:
    w.paths.exit(w.ids, _chosen(w, op))
    w.barriers.release()
    w.cluster_barrier.release()


@instruction("BPT", "TRAP INT")
def trap(w: Warps, op: Op) -> None:
    raise Fault("traps", 0)


@instruction("BSSY", _RECONVERGENCE)
def set_convergence(w: Warps, op: Op) -> None:
    w.write(op.values[0], w.mask[:, None])


@instruction("BMOV", "32 CLEAR")
def move_convergence(w: Warps, op: Op) -> None:
    dest, source = op.values
    w.write(dest, w.raw(source))
    if "CLEAR" in op.has:
        w.write(source, word(0))


@instruction("RPCMOV", "32")
def move_return_pc(w: Warps, op: Op) -> None:
    """The compiler borrows the two halves of Rpc when it needs registers that it has not allocated."""
    dest, source = (
        Operand(Kind.REGISTER, w.general.count - 1 - each.suffix.endswith("HI"))
        if each.kind is Kind.NAME
        else each
        for each in op.values
    )
    w.write(dest, w.raw(source))


@instruction("BREAK", _RECONVERGENCE)
def leave_convergence(w: Warps, op: Op) -> None:
    w.convergence[op.values[0].number][w.rows] &= ~_chosen(w, op)[:, None]


@instruction("BSYNC", _RECONVERGENCE, ends_run=True)
def reconverge(w: Warps, op: Op) -> None:
    w.paths.reconverge(w.ids, op.values[0].number)


@instruction("WARPSYNC", "ALL COLLECTIVE EXCLUSIVE", ends_run=True)
def synchronise_warp(w: Warps, op: Op) -> None:
    paths = w.paths
    if not paths.others and op.has <= {"ALL"}:
        return
    masks = spread(word(FULL_MASK) if "ALL" in op.has else w.u32(op.values[0]), w.count)
    members = np.bitwise_or.reduce(masks * w.lanes, axis=1)
    mixed = (members != w.leader(masks)) & bool(op.has & {"COLLECTIVE", "EXCLUSIVE"})
    missing = members & paths.alive[w.ids] & ~paths.active[w.ids] != 0
    for at in np.flatnonzero(mixed | missing).tolist():
        warp = int(w.ids[at])
        if mixed[at]:
            _separate(w, warp, masks[at])
        else:
            if op.has & {"COLLECTIVE"}:
                paths.offer(warp, _offered(w, op, at))
            paths.wait(warp, AT_WARPSYNC, int(members[at]))


def _offered(w: Warps, op: Op, at: int) -> Array:
    """What a warp's lanes bring to the shuffle, vote, match or reduction that follows."""
    following = op.following
    if following and following.name in ("SHFL", "REDUX", "CREDUX", "MATCH"):
        source = following.values[1]
        values = w.raw64(source) if "U64" in following.has else w.raw(source)
    else:
        values = w.flags(following.ins[-1]) if following and following.name == "VOTE" else word(0)
    return np.asarray(spread(values, w.count)[at])


def _separate(w: Warps, warp: int, masks: Array) -> None:
    """Lanes that name different members go on apart. A group that is not complete tries again."""
    pc, active, alive = (int(each[warp]) for each in (w.paths.pc, w.paths.active, w.paths.alive))
    groups: dict[int, int] = {}
    for lane, members in enumerate(masks.tolist()):
        if active >> lane & 1:
            groups[members] = groups.get(members, 0) | 1 << lane
    w.paths.split(warp, [(pc - bool(members & alive & ~lanes), lanes) for members, lanes in groups.items()])


@instruction("YIELD", ends_run=True)
def give_way(w: Warps, op: Op) -> None:
    """The compiler marks loops that may spin. Now and then let the others run, whom they may wait for."""
    w.yields[w.rows] += 1
    w.paths.give_way(w.ids[w.yields[w.rows] % _YIELD_PERIOD == 0])


@instruction("NANOSLEEP", "WARP SYNCS", ends_run=True)
def sleep(w: Warps, op: Op) -> Array:
    """The warp wakes with the first of its lanes."""
    give_way(w, op)
    times = np.minimum(w.raw(op.values[0]), _LONGEST_SLEEP)
    return np.asarray(np.where(w.lanes, times, _LONGEST_SLEEP).min(axis=1).astype(np.int64) << SLEEP_SHIFT)


@instruction("BAR", "SYNC ARV RED POPC AND OR DEFER_BLOCKING", ends_run=True)
def barrier(w: Warps, op: Op) -> Array:
    names, *rest = (w.leader(w.raw(each)).astype(np.int64) for each in op.values)
    threads = rest[0] if rest else np.zeros_like(names)
    if len(op.values) == 2 and op.values[0] == op.values[1] and op.values[0].kind is Kind.REGISTER:
        threads = names >> 16  # One register holds both.
    names, threads, votes = names % MAX_BARRIERS, threads & 0xFFF, None
    if "RED" in op.has:
        ayes = _chosen(w, op)
        votes = count_bits(np.stack([ayes, w.mask & ~ayes], axis=1))
        w.barriers.unanimous[w.rows] = "AND" in op.has
    w.barriers.arrive(w.ids, names, threads, "ARV" not in op.has, votes)
    return np.asarray(names << BARRIER_SHIFT | threads << BARRIER_THREADS_SHIFT)


@instruction("B2R", "RESULT")
def barrier_result(w: Warps, op: Op) -> None:
    ayes, noes = w.barriers.votes[w.rows].T
    w.write(op.values[0], ayes.astype(np.uint32)[:, None])
    for out in op.ins:
        w.set_flags(out, np.where(w.barriers.unanimous[w.rows], noes == 0, ayes > 0)[:, None])
