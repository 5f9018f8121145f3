"""Runs a batch of thread blocks, with all the warps that stand at one instruction in lock step."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final

import numpy as np

from gpusim.emulator.arrays import Array, all_equal, first_lanes
from gpusim.emulator.barriers import gather_warpgroups
from gpusim.emulator.divergence import State
from gpusim.emulator.endless import Watch
from gpusim.emulator.faults import Fault, KernelAssertionError
from gpusim.emulator.grid import Grid
from gpusim.emulator.memory import OutOfBounds
from gpusim.emulator.operands import Op
from gpusim.emulator.program import Program, Run
from gpusim.emulator.semantics import Semantics
from gpusim.emulator.semantics.driver_calls import AssertionFailure
from gpusim.emulator.semantics.syncs import hold_at_check
from gpusim.emulator.vocabulary import ACCESSES, Shape
from gpusim.emulator.waits import Waits
from gpusim.emulator.warps import Warps
from gpusim.errors import InputError, SimulationError
from gpusim.symbols import plain_name
from gpusim.trace.block import FULL_MASK, Block
from gpusim.trace.limits import MAX_BLOCK_INSTRUCTIONS

_CROWDED_ACCESSES: Final = 24 << 20
_SCOUT_TURNS: Final = 64
_FUTILE_SWAPS: Final = 2
_GLOBAL_LOADS: Final = ("LDG", "LD")
_NOWHERE: Final = 1 << 40
_STUCK: Final = {  # How to say so, and how far the warp's PC has gone past the instruction.
    State.AT_MBARRIER: ("waits at", 0),
    State.PARKED: ("polls at", 0),
    State.AT_BARRIER: ("waits at", 1),
    State.AT_CLUSTER_BARRIER: ("waits for its cluster at", 1),
    State.AT_WARPGROUP_MMA: ("waits for the rest of its four warps at", 0),
}
# In instructions. A watch lasts an eighth as long again, and the next starts at twice as many.
_FIRST_WATCH: Final = 1 << 11


class Batch:
    def __init__(self, program: Program, grid: Grid, numbers: list[int]) -> None:
        self.program = program
        self.numbers = numbers
        self.w = Warps(grid, numbers)
        self.waits = Waits(program, self.w) if program.watched else None
        self._stores_seen = grid.stores
        self._watch: Watch | None = None
        self._watch_from = _FIRST_WATCH
        self._scout: Array | None = None
        self._scout_turns = _SCOUT_TURNS  # Until the others have theirs.

    @property
    def done(self) -> bool:
        return not np.count_nonzero(self.w.paths.alive)

    def advance(self) -> bool:
        """Run until every warp has ended, waits, or is about to signal. False if none could move."""
        paths, moved = self.w.paths, False
        if self._stores_seen != self.w.grid.stores:
            self._stores_seen = self.w.grid.stores
            paths.state[paths.state == State.PARKED] = State.READY
        with _unattended():
            while True:
                ready = paths.state == State.READY
                if self.program.blocks_wait:
                    ready &= ~self.program.is_signal.take(paths.pc, mode="clip")
                if not self._turn(ready):
                    return moved
                moved = True

    def signal(self) -> bool:
        """Execute one instruction that may release other blocks. False if no warp stands at one."""
        with _unattended():
            return self._turn(self.w.paths.state == State.READY)

    def resume(self) -> bool:
        """Take up the warps that had given way. False if there are none."""
        self._scout_turns = _SCOUT_TURNS
        yielded = self.w.paths.state == State.YIELDED
        self.w.paths.state[yielded] = State.READY
        return bool(yielded.any())

    def time_out(self) -> bool:
        """End the waits for mbarriers that may end without their phase. False if there are none."""
        return self.program.has_mbarriers and self.w.mbarriers.time_out(self.w.grid.stores)

    def blocks(self) -> Iterator[Block]:
        return self.w.recorder.blocks(self.numbers)

    def stuck_warps(self) -> list[str]:
        paths, lines = self.w.paths, []
        for state, (verb, back) in _STUCK.items():
            warps = np.flatnonzero(paths.state == state)
            for pc, first, count in zip(*np.unique(paths.pc[warps], True, False, True), strict=True):
                others = f", like {count - 1} other warps" if count > 1 else ""
                warp, place = int(warps[first]), self.program.place(pc - back)
                cause = f" for {self.w.mbarriers.describe(warp)}" if state == State.AT_MBARRIER else ""
                lines.append(f"{self._thread(warp)} {verb} {place}{cause}{others}")
        return lines

    def _thread(self, warp: int) -> str:
        return self.w.describe_thread(warp, int(first_lanes(self.w.paths.active)[warp]))

    def _turn(self, ready: Array) -> bool:
        """Let the ready warps that are furthest behind execute a run, so that they catch up with the rest."""
        paths = self.w.paths
        if self._scout is not None:
            ready = self._follow_scout(self._scout, ready)
        places = np.where(ready, paths.pc, _NOWHERE)
        pc = places.item(places.argmin())
        if pc == _NOWHERE:
            return False
        ids = (places == pc).nonzero()[0]
        self.w.enter(ids)
        ids, run = self.w.group.ids, self.program.run_from(pc)
        if run.is_barrier and paths.gather(ids):
            return True
        if run.multiplies and gather_warpgroups(paths, ids, self.w.groups):
            return True
        active = paths.active[ids]
        if run.checks_phase and self._hold(run, ids, active):
            return True
        if self.waits:
            guard = run.steps[0][0].guard
            self.w.select(ids, active, False)
            if self.waits.park(pc, ids, active & self.w.predicate(guard) if guard else active):
                return True
            self.waits.passed(run, ids)
        self._execute(run, ids, active)
        self._check_progress(run, ids, active)
        if self.program.hides_polls:
            self._relieve_spinners(ids)
        return True

    def _hold(self, run: Run, ids: Array, active: Array) -> bool:
        w, op = self.w, run.steps[0][0]
        w.select(ids, active, False)
        masks = active & w.predicate(op.guard) if op.guard else active
        if not masks.any():
            return False
        w.select_some(ids, masks)
        return hold_at_check(w, op, run.start in self.program.spinning_checks)

    def _execute(self, run: Run, ids: Array, active: Array) -> None:
        w = self.w
        w.paths.pc[w.group.rows] = run.start + len(run.steps)
        plain = _code(active)
        full = isinstance(plain, int) and plain == FULL_MASK
        alone = not full and self._have_no_other_lanes(active)
        w.select(ids, active, full, alone)
        exceptions: dict[int, Any] = {}  # The codes of the steps that are not simply the warps' mask.
        for at, (op, semantics) in enumerate(run.steps):
            if op.guard is None:
                changes = self._step(run.start + at, op, semantics)
                if changes is not None:
                    exceptions[at] = _finished(plain, run.accesses[at], changes, None)
                continue
            masks = active & w.predicate(op.guard)
            code, some = _code(masks), None
            if isinstance(code, int):
                if not code:
                    exceptions[at] = 0
                    continue
                w.select(ids, masks, code == FULL_MASK, alone and isinstance(plain, int) and code == plain)
            else:
                w.select_some(ids, masks)
                some = masks != 0 if w.count < len(ids) else None
            changes = self._step(run.start + at, op, semantics)
            exceptions[at] = _finished(code, run.accesses[at], changes, some)
            w.select(ids, active, full, alone)
        w.on_access = None
        shape = Shape(run.start, run.accesses, tuple(exceptions))
        w.recorder.record_run(ids, shape, [plain, *exceptions.values()])

    def _have_no_other_lanes(self, active: Array) -> bool:
        """Whether the group's idle lanes have all ended, and no one looks at what those hold."""
        if self.program.reads_other_lanes or self._watch:
            return False
        return active.tobytes() == self.w.paths.alive[self.w.group.rows].tobytes()

    def _step(self, index: int, op: Op, semantics: Semantics | None) -> Array | None:
        """Execute an instruction for the selected warps."""
        if semantics is None:
            raise self.program.refusal()
        if self._watch:
            self.w.on_access = self._watch.listener(index)
        try:
            if self.waits and index in self.program.watched:
                return self.waits.execute(index, op, semantics)
            if op.name in _GLOBAL_LOADS and self.w.grid.memory.stray_reach:
                return self._load_leniently(index, op, semantics)
            return semantics.effect(self.w, op)
        except Fault as fault:
            raise self._report(index, fault) from None
        except IndexError as error:
            raise InputError(
                f"{self.program.origin}: the emulator cannot execute {self.program.place(index)} ({error}). "
                "If the cubin is damaged, compile it again."
            ) from error

    def _load_leniently(self, index: int, op: Op, semantics: Semantics) -> Array | None:
        """A GPU maps whole pages, and many programs read a little past an array and drop the value."""
        w, memory = self.w, self.w.grid.memory
        selection = w.ids, w.mask, w.full
        try:
            return semantics.effect(w, op)
        except OutOfBounds as fault:
            if fault.distance > memory.stray_reach:
                raise
            if index not in w.grid.stray_loads:
                w.grid.stray_loads.add(index)
                w.grid.note(f"A load by {self._describe(index, fault)}. As on a GPU, the kernel went on.")
        w.select(*selection)
        memory.is_checked = False
        try:
            return semantics.effect(w, op)
        finally:
            memory.is_checked = True

    @property
    def _place(self) -> str:
        return f"{self.program.origin}: in '{plain_name(self.program.kernel)}'"

    def _report(self, index: int, fault: Fault) -> InputError:
        message = f"{self._place}, {self._describe(index, fault)}. "
        if isinstance(fault, AssertionFailure):
            return KernelAssertionError(message + fault.remedy, fault.lines)
        return InputError(message + fault.remedy)

    def _describe(self, index: int, fault: Fault) -> str:
        w = self.w
        at, lane = divmod(fault.position or 0, 32)
        if not int(w.mask[at]) >> lane & 1:
            lane = int(first_lanes(w.mask)[at])
        return f"{w.describe_thread(int(w.ids[at]), lane)} {fault}, at {self.program.place(index)}"

    def _check_progress(self, run: Run, ids: Array, active: Array) -> None:
        w, limit = self.w, self.w.grid.instruction_limit
        steps = w.recorder.steps[w.group.rows]
        most = steps.item(steps.argmax())
        if most > limit:
            raise self._endless(int(ids[steps.argmax()]))
        if self._watch and (warp := self._watch.endless_warp(run, ids, active)) is not None:
            raise self._endless(warp)
        if most > self._watch_from + self._watch_from // 8:
            self._watch, self._watch_from = None, 2 * self._watch_from
        elif most > self._watch_from and not self._watch:
            self._watch = Watch(self.program, w)
        if most > w.grid.patience and self._scout is None:
            # One block goes on alone: if the loop is endless, that shows long before the record fills memory.
            self._scout = w.first_slots == w.first_slots[ids[steps.argmax()]]

    def _relieve_spinners(self, ids: Array) -> None:
        """The lock that they want may be another warp's, or that of lanes which wait to reconverge."""
        w = self.w
        spinning = ids[(w.futile_swaps[ids] >= _FUTILE_SWAPS) & (w.paths.state[ids] == State.READY)]
        w.futile_swaps[spinning] = 0
        for warp in spinning.tolist():
            w.paths.excuse(warp, -1)
        w.paths.give_way(spinning)

    def _endless(self, warp: int) -> SimulationError:
        is_fixed = self.w.grid.instruction_limit == MAX_BLOCK_INSTRUCTIONS  # As for a whole program.
        remedy = "shorten it" if is_fixed else "raise `instruction_limit`"
        return SimulationError(
            f"{self._place}, the warp of {self._thread(warp)} seems to "
            f"be in an endless loop. It needs over {self.w.grid.instruction_limit:,} instructions, and is at "
            f"{self.program.place(int(self.w.paths.pc[warp]))}. If the loop does end, {remedy}."
        )

    def _follow_scout(self, scout: Array, ready: Array) -> Array:
        if (ready & scout).any():
            return np.asarray(ready & scout)
        state = self.w.paths.state
        if (yielded := scout & (state == State.YIELDED)).any():
            # It may be waiting for the others, so they go on too. But not as fast, once memory runs short.
            if self._scout_turns and self.w.recorder.accesses.sum() > _CROWDED_ACCESSES:
                self._scout_turns -= 1
                state[yielded] = State.READY
                return np.asarray(yielded)
        else:
            self._scout, self.w.grid.patience = None, 2 * int(self.w.recorder.steps.max())
        return ready


@contextmanager
def _unattended() -> Iterator[None]:
    """Idle lanes compute garbage, which must not warn. The record has no cycles for the collector to find."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        if collecting:
            gc.enable()


def _finished(code: Any, accesses: bool, changes: Array | None, some: Array | None) -> Any:
    """The code of a step that `some` of the group's warps executed, with the changes that it asked for."""
    if accesses:
        code = code | (ACCESSES if some is None else some * ACCESSES)
    if changes is not None and np.count_nonzero(changes):
        code = np.full(len(changes if some is None else some), code, np.int64)
        code[slice(None) if some is None else some] ^= changes
        return _code(code)
    return code


def _code(values: Array) -> Any:
    """One int if all warps agree."""
    return values.item(0) if all_equal(values) else values.astype(np.int64)
