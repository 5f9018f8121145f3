"""Parks warps that poll unchanged memory, and records which writes each poll has waited for."""

from dataclasses import dataclass

import numpy as np

from gpusim.emulator.addressing import Target, targets
from gpusim.emulator.arrays import LANES, Array, pack_lanes, unpack_lanes
from gpusim.emulator.divergence import State
from gpusim.emulator.operands import Op
from gpusim.emulator.polls import LOADS, PollLoop
from gpusim.emulator.program import Program, Run
from gpusim.emulator.semantics import Semantics
from gpusim.emulator.semantics.access import access_width
from gpusim.emulator.semantics.atomic import atomic_width
from gpusim.emulator.warps import Warps
from gpusim.isa.opcode import Space
from gpusim.trace.block import Sync


@dataclass
class _Watch:
    """What each warp saw when it last executed one poll."""

    loop: PollLoop
    lanes: Array  # Those that have polled and done nothing else since.
    index: Array
    last: Array  # The mask, and the counts of steps and accesses before it. A mask of 0 keeps the iteration.
    cells: Array | None = None
    values: Array | None = None

    def unchanged(self, ids: Array, lanes: Array) -> Array:
        if self.cells is None or self.values is None:
            return np.ones(len(ids), bool)
        now, then = self.cells.take(self.index[ids]), self.values[ids]
        differs = (now[..., None].view(np.uint8) != then[..., None].view(np.uint8)).any(axis=2)
        return np.asarray(pack_lanes(differs) & lanes & self.lanes[ids] == 0)


class Waits:
    def __init__(self, program: Program, w: Warps) -> None:
        self._program, self._w = program, w
        w.is_polled = True
        self._watches = {
            index: _Watch(
                loop,
                np.zeros(w.total, np.uint32),
                np.zeros((w.total, LANES), int),
                np.zeros((w.total, 3), int),
            )
            for loop in program.poll_loops
            for index in loop.polls
        }
        self._rotations = np.zeros(w.total, int)
        self._polled = np.zeros(w.total, np.uint32)

    def passed(self, run: Run, ids: Array) -> None:
        """Warps that did anything but spin must poll afresh."""
        for watch in self._watches.values():
            if run.start not in watch.loop.body or (run.writes and run.start not in watch.loop.polls):
                watch.lanes[ids] = watch.last[ids, 0] = 0
            elif run.is_barrier:  # The block's other warps count this iteration too.
                watch.last[ids, 0] = 0

    def park(self, pc: int, ids: Array, masks: Array) -> bool:
        """Set aside the warps whose poll at `pc` would show them nothing new. True if there were any."""
        watch, paths = self._watches.get(pc), self._w.paths
        if watch is None:
            return False
        idle = (masks != 0) & (masks & ~watch.lanes[ids] == 0)
        for index in watch.loop.polls:
            idle &= self._watches[index].unchanged(ids, masks)
        if not watch.loop.pure:  # They may be counting or working, so they only let the others go first.
            watch.lanes[ids[idle]] = 0
            paths.give_way(ids[idle])
            return bool(idle.any())
        for warp in ids[idle].tolist():
            if self._rotations[warp] < paths.ready_paths(warp):
                self._rotations[warp] += 1
                paths.rotate(warp)
            else:
                paths.state[warp], self._rotations[warp] = State.PARKED, 0
        return bool(idle.any())

    def excuse(self, only_pollers: bool) -> bool:
        """Free lanes that wait to reconverge with a parked one: they may hold the lock that it wants."""
        paths, freed = self._w.paths, False
        for warp in np.flatnonzero(paths.state == State.PARKED).tolist():
            if paths.excuse(warp, int(self._polled[warp]) if only_pollers else -1):
                paths.state[warp], freed = State.READY, True
        return freed

    def execute(self, pc: int, op: Op, semantics: Semantics) -> Array | None:
        """Execute a watched access for the selected warps."""
        w = self._w
        is_atomic = op.name.startswith(("ATOM", "RED"))
        found = list(targets(w, op, atomic_width(op) if is_atomic else access_width(op), record=False))
        seen, numbers = found[0].load(), w.recorder.accesses[w.ids]
        codes = semantics.effect(w, op)
        if len(found) > 1 or op.ins:
            return codes
        writers = np.zeros_like(w.lanes) if op.name in LOADS else w.lanes
        if is_atomic and w.last_atomic:
            seen, writers = w.last_atomic
        if pc in self._watches:
            self._remember(self._watches[pc], found[0], seen, numbers, pack_lanes(writers) != 0)
        if pc in self._program.synchronising and found[0].space is Space.GLOBAL:
            # The compiler peels a loop's first poll, so every access that could be one carries its wait.
            polls = op.name in LOADS or pc in self._watches or bool(op.has & {"CAS"})
            self._record_syncs(found[0].addresses, numbers, polls, writers)
        return codes

    def _remember(self, watch: _Watch, target: Target, seen: Array, numbers: Array, wrote: Array) -> None:
        w, ids = self._w, self._w.ids
        if watch.loop.pure:  # Of a series of iterations, keep the last.
            for warp in ids[watch.last[ids, 0] == w.mask].tolist():
                _, step, access = watch.last[warp].tolist()
                w.recorder.cut(warp, step, access, int(w.recorder.accesses[warp]) - 1)
        if watch.values is None or watch.cells is None or watch.cells.base is not target.cells.base:
            watch.cells, watch.values = target.cells, np.zeros((w.total, LANES), seen.dtype)
            watch.lanes[:] = watch.index[:] = 0
        lanes = unpack_lanes(w.mask)
        watch.index[ids] = np.where(lanes, target.places, watch.index[ids])
        watch.values[ids] = np.where(lanes, seen, watch.values[ids])
        watch.lanes[ids] = (watch.lanes[ids] | w.mask) * ~wrote
        watch.last[ids] = np.stack([w.mask * ~wrote, w.recorder.steps[ids], numbers], axis=1)
        for index in watch.loop.polls:  # An iteration that signalled is never cut.
            self._watches[index].last[ids[wrote], 0] = 0
        self._polled[ids] |= w.mask
        self._rotations[ids] = 0

    def _record_syncs(self, addresses: Array, numbers: Array, polls: bool, writers: Array) -> None:
        """A wait counts only writes that were emulated before it, so waits cannot form a cycle."""
        w, counts = self._w, self._w.grid.flag_writes
        for at, (warp, number) in enumerate(zip(w.ids.tolist(), numbers.tolist(), strict=True)):
            flags = sorted(set(addresses[at].tolist())) if polls else []
            waits = tuple((flag, counts[flag]) for flag in flags if flag in counts)
            signals = tuple(addresses[at][writers[at]].tolist())
            for flag in signals:
                counts[flag] = counts.get(flag, 0) + 1
            if waits or signals:
                w.recorder.syncs.setdefault(warp, {})[number] = Sync(signals, waits)
