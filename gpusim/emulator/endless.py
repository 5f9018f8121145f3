"""Shows early that a loop will pass the instruction limit, which takes minutes to reach by executing it.

Now and then it watches the warps for a while. Only the registers that decide their branches count.
- If those come back to the same values, and no store touches a word that they load, the loop is endless.
- If they are counters, all iterations up to the limit are tried side by side, as the rows of a scratch batch.
Neither can accuse a loop that ends in time. Other loops run on to the limit.

A warp is compared with itself only outside detours. The registers of a detour's own loops and calls do not
count, so two visits to one of its instructions need not be a whole iteration apart.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.control_slice import control_slice, reads
from gpusim.emulator.divergence import State
from gpusim.emulator.faults import Fault
from gpusim.emulator.polls import WRITES
from gpusim.emulator.program import Program, Run
from gpusim.emulator.register_file import RegisterFile
from gpusim.emulator.semantics import find
from gpusim.emulator.warps import Warps
from gpusim.isa.instruction import P0, UR0, UR64
from gpusim.isa.opcode import Space

_TRIAL_WARPS: Final = 2048
# A float's bits go in even steps only within a power of two. A few short stretches lead to the next.
_SHORT_STRETCH: Final = 64
_MOST_STUMBLES: Final = 4
_MOST_TRIALS: Final = 8  # A counter may take several iterations to make an even step.


class Watch:
    """One spell of watching."""

    def __init__(self, program: Program, w: Warps) -> None:
        self._program, self._w = program, w
        self._executed: set[int] = set()
        self._start_again()

    def _start_again(self) -> None:
        w = self._w
        self._slice = control_slice(self._program, self._executed)
        self._before = {each: _read(w, each) for each in set[int]().union(*self._slice.live.values())}
        self._pc, self._active, self._steps = (
            w.paths.pc.copy(),
            w.paths.active.copy(),
            w.recorder.steps.copy(),
        )
        self._others = {warp: w.paths.places(warp) for warp in w.paths.others}
        self._in_detour = np.zeros(len(self._program.ops) + 1, bool)
        self._in_detour[list(self._slice.detours)] = True
        self._adrift = self._in_detour.take(self._pc, mode="clip")  # These have no starting point yet.
        self._repeats = np.zeros(w.total, bool)
        self._loaded: dict[Space, set[int]] = defaultdict(set)
        self._stored: dict[Space, set[int]] = defaultdict(set)
        self._lead: int | None = None  # The warp whose counters are tried.
        self._trail: list[int] = []  # What it has executed, but for detours.
        self._trials = 0

    def listener(self, index: int) -> Callable[[Space, Array, int], None] | None:
        """What notes the bytes that an instruction accesses, if they matter."""
        if index in self._slice.loads:
            return partial(_touch, self._loaded)
        is_store = self._slice.loads and self._program.ops[index].name in WRITES
        return partial(_touch, self._stored) if is_store else None

    def endless_warp(self, run: Run, ids: Array, lanes: Array) -> int | None:
        """To be asked after each run, with the warps and the masks that executed it."""
        indices = range(run.start, run.start + len(run.steps))
        if not self._executed.issuperset(indices):
            self._executed.update(indices)
            return None
        if len(self._executed) > len(self._slice.live):  # The new code has begun to repeat.
            self._start_again()
            return None
        if self._slice.is_opaque:
            return None
        w, paths = self._w, self._w.paths
        if (adrift := self._adrift[ids]).any():
            self._anchor(ids[adrift])
            ids, lanes = ids[~adrift], lanes[~adrift]
            if not len(ids):
                return None
        self._lead = int(ids[0]) if self._lead is None else self._lead
        if self._lead in ids:
            passed = [index for index in indices if index not in self._slice.detours]
            self._trail += passed
            if passed and lanes[ids == self._lead] != self._active[self._lead]:
                self._trials = _MOST_TRIALS  # Its lanes do not go round together.
        back = ids[(paths.pc[ids] == self._pc[ids]) & (paths.active[ids] == self._active[ids])]
        if paths.others or self._others:
            back = back[[w.paths.places(warp) == self._others.get(warp, []) for warp in back.tolist()]]
        if not len(back):
            return None
        live = self._live(back)
        same = back
        for register in live:
            same = same[(_read(w, register, same) == self._before[register][same]).all(axis=1)]
        self._repeats[same] = True
        if self._slice.loads:
            return int(same[0]) if len(same) and self._nothing_can_change() else None
        if len(same):
            return int(same[0])
        return self._lead if self._lead in back and self._counts_past_limit(self._lead, live) else None

    def _anchor(self, ids: Array) -> None:
        """Start from where these warps are now, if they have left their detour."""
        w = self._w
        ids = ids[~self._in_detour.take(w.paths.pc[ids], mode="clip")]
        self._adrift[ids] = False
        self._pc[ids], self._active[ids] = w.paths.pc[ids], w.paths.active[ids]
        self._steps[ids] = w.recorder.steps[ids] - 1  # It has moved, so it is not still.
        self._others |= {warp: w.paths.places(warp) for warp in w.paths.diverged(ids)}
        for warp in set(ids.tolist()).difference(w.paths.others):
            self._others.pop(warp, None)
        for register, values in self._before.items():
            values[ids] = _read(w, register, ids)

    def _live(self, warps: Array) -> set[int]:
        pcs = {*self._pc[warps].tolist(), *(path[0] for paths in self._others.values() for path in paths)}
        return set[int]().union(*(self._slice.live.get(pc, ()) for pc in pcs))

    def _nothing_can_change(self) -> bool:
        w, state = self._w, self._w.paths.state
        still = w.recorder.steps == self._steps
        settled = (state == State.DONE) | (still & (state == State.AT_BARRIER))
        if not self._stored:
            settled |= still & (state == State.PARKED)
        return (
            bool((settled | self._repeats).all())
            and w.grid.live_batches == 1
            and all(words.isdisjoint(self._stored.get(space, ())) for space, words in self._loaded.items())
        )

    def _counts_past_limit(self, warp: int, live: set[int]) -> bool:
        w, self._trials = self._w, self._trials + 1
        if self._trials > _MOST_TRIALS or not self._trail:
            return False
        seen = {each: self._before[each][warp] for each in live}
        state, step = seen, {each: _read(w, each)[warp] - seen[each] for each in live}
        left = (w.grid.instruction_limit - int(self._steps[warp])) // len(self._trail) + 1
        trial, stumbles = self._copies(warp, 2 * _SHORT_STRETCH), 0  # Most loops fail at once.
        while left > 0:
            numbers = np.arange(trial.total, dtype=np.uint32)[:, None] - 1
            # Row 0 repeats the iteration that was seen. The others guess that the steps stay even.
            guesses = {each: state[each] + numbers * step[each] for each in live}
            for each in live:
                guesses[each][0] = seen[each]
                _value(trial, each)[:] = guesses[each]
            strays = self._strays(trial, int(self._active[warp]))
            uneven = np.arange(trial.total) == trial.total - 1
            for each in live:
                uneven |= (_value(trial, each) != guesses[each] + step[each]).any(axis=1)
            last = min(1 + int(uneven[1:].argmax()), left)  # Up to here the guesses were right.
            stumbles = stumbles + 1 if last < min(_SHORT_STRETCH, left) else 0
            if strays[: last + 1].any() or stumbles > _MOST_STUMBLES:
                return False
            state = {each: _value(trial, each)[last].copy() for each in live}
            step, left = {each: state[each] - guesses[each][last] for each in live}, left - last
            if not stumbles and trial.total <= 2 * _SHORT_STRETCH:
                trial = self._copies(warp, _TRIAL_WARPS)
        return True

    def _copies(self, warp: int, count: int) -> Warps:
        w = self._w
        trial = Warps(w.grid, [int(w.numbers[warp])] * (count // w.per_block))
        trial.ranks[:] = w.ranks[warp]
        return trial

    def _strays(self, trial: Warps, active: int) -> Array:
        """Execute the trail, and say which rows would have branched otherwise than the first."""
        ids, strays = np.arange(trial.total), np.zeros(trial.total, bool)
        for index in self._trail:
            op = self._program.ops[index]
            if index in self._slice.roots:
                for values in (_value(trial, each) for each in reads(self._program, index)):
                    strays |= (values != values[0]).any(axis=1)
            elif index in self._slice.members and (semantics := find(op)):
                masks = np.full(trial.total, active, np.uint32)
                trial.select(ids, masks, False)
                masks = masks & trial.predicate(op.guard) if op.guard else masks
                if masks.any():
                    trial.select_some(ids, masks)
                    try:
                        semantics.effect(trial, op)
                    except Fault:  # An iteration past the loop's end may index a constant out of bounds.
                        return np.ones_like(strays)
        return strays


def _touch(touched: dict[Space, set[int]], space: Space, places: Array, width: int) -> None:
    words = np.unique(places >> 2)[:, None] + np.arange(-(-width // 4))
    touched[space].update(words.flat)


def _place(w: Warps, register: int) -> tuple[RegisterFile | None, int]:
    """Its file, or None for a predicate, and its number there."""
    if register >= UR64:
        return w.uniform, 64 + register - UR64
    if register >= P0:
        return None, register - P0
    return (w.uniform, register - UR0) if register >= UR0 else (w.general, register)


def _value(w: Warps, register: int) -> Array:
    """A view by [warp, lane], or with one column."""
    file, number = _place(w, register)
    return np.asarray(w.predicates[number, :, None] if file is None else file.stored(number)[0])


def _read(w: Warps, register: int, ids: Array | None = None) -> Array:
    """A copy of that, for all warps or for some of the group. The register keeps its compact form."""
    file, number = _place(w, register)
    if file is None:
        return np.array(w.predicates[number, slice(None) if ids is None else ids, None])
    return file.snapshot(number) if ids is None else file.of_members(number, ids)
