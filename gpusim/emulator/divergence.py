"""Where each warp is, and the parts of it that have gone another way.

A warp runs one path at a time. Paths split at branches and merge only where the code says so, at BSYNC and
WARPSYNC, as on the hardware. What a warp executes therefore does not depend on the other warps of its batch.
"""

from typing import Final, final

import numpy as np
from mypy_extensions import i64

from gpusim.emulator.arrays import Array, unpack_lanes
from gpusim.trace.block import FULL_MASK

AT_WARPSYNC: Final = -1
_BEFORE_BAR: Final = -2


class State:
    """No enum, as NumPy takes five times as long to compare an array with one."""

    READY: Final = 0
    AT_BARRIER: Final = 1
    YIELDED: Final = 2  # Runs again when no other warp of the batch can.
    PARKED: Final = 3  # Polls memory that has not changed.
    DONE: Final = 4
    AT_MBARRIER: Final = 5
    AT_CLUSTER_BARRIER: Final = 6
    AT_WARPGROUP_MMA: Final = 7  # Until the other warps of its group are.


Path = tuple[int, int]  # An instruction's index, and a mask.


@final
class _Waiter:
    def __init__(self, pc: i64, mask: i64, place: i64, awaited: i64) -> None:
        self.pc = pc  # Where it goes on.
        self.mask = mask
        self.place = place  # A convergence barrier's number, or one of the two above.
        self.awaited = awaited  # The lanes that it waits for, unless a convergence barrier holds them.

    def meets(self, other: "_Waiter") -> bool:
        return self.place == other.place and self.awaited == other.awaited


@final
class _Others:
    def __init__(self) -> None:
        self.ready: list[Path] = []  # The last one runs next.
        self.waiting: list[_Waiter] = []
        self.offered: Array | None = None  # By lane: what those at a WARPSYNC.COLLECTIVE bring to it.

    def arrived(self, waiter: _Waiter) -> i64:
        """The lanes that wait for the same."""
        lanes: i64 = 0
        for each in self.waiting:
            if each.meets(waiter):
                lanes |= each.mask
        return lanes


@final
class Paths:
    def __init__(self, lanes: Array, convergence: Array) -> None:
        self.pc = np.zeros(len(lanes), np.int64)
        self.active = lanes.copy()
        self.alive = lanes.copy()
        self.state = np.zeros(len(lanes), np.int8)
        self.others: dict[int, _Others] = {}  # Only for diverged warps.
        # Paths that meet in a collective from different places: by warp and path, all their lanes and values.
        self.exchanges: dict[tuple[int, int], tuple[int, Array]] = {}
        # These views are much quicker for one warp at a time.
        self._pc, self._active, self._alive = self.pc.data, self.active.data, self.alive.data
        self._convergence = convergence.data
        self._gathered: set[int] = set()

    def diverged(self, ids: Array) -> list[int]:
        return ids[self.active[ids] != self.alive[ids]].tolist() if self.others else []

    def split(self, warp: int, paths: list[Path]) -> None:
        """Replace the running path. The lowest address runs first, which keeps loops in step across warps."""
        self._others_of(warp).ready.extend(sorted(paths, reverse=True))
        self._switch(warp)

    def branch(self, ids: Array, target: int, taken: Array) -> None:
        """The same for warps at one instruction that split in two."""
        pc, staying = self.pc.item(ids[0]), self.active[ids] ^ taken
        if target == pc:
            taken, staying = np.minimum(taken, staying), np.maximum(taken, staying)
        self.pc[ids], self.active[ids] = min(pc, target), staying if pc < target else taken
        later: int = max(pc, target)
        masks: list[int] = (taken if pc < target else staying).tolist()
        for at, warp in enumerate(ids.tolist()):
            self._others_of(warp).ready.append((later, masks[at]))

    def reconverge(self, ids: Array, barrier: int) -> None:
        for warp in self.diverged(ids):
            self.wait(warp, barrier)

    def wait(self, warp: int, place: int, awaited: int = 0) -> None:
        """Hold the running path until the lanes that it waits for have come."""
        waiter = _Waiter(self._pc[warp], self._active[warp], place, awaited)
        self.others[warp].waiting.append(waiter)
        self._switch(warp)

    def offer(self, warp: int, values: Array) -> None:
        others = self.others[warp]
        own = unpack_lanes(self.active[warp : warp + 1])[0]
        others.offered = np.where(
            own, values.astype(np.uint64), 0 if others.offered is None else others.offered
        )

    def gather(self, ids: Array) -> bool:
        """Bring diverged warps together at a BAR, which counts whole warps. False if all are ready for it."""
        pending = [warp for warp in self.diverged(ids) if warp not in self._gathered]
        for warp in pending:
            self.wait(warp, _BEFORE_BAR, FULL_MASK)
        if not pending and self._gathered:
            self._gathered.difference_update(ids.tolist())
        return bool(pending)

    def exit(self, ids: Array, masks: Array) -> None:
        self.alive[ids] &= ~masks
        self.active[ids] &= ~masks
        self.state[ids[self.alive[ids] == 0]] = State.DONE
        if self.others:
            for warp in ids[self.active[ids] == 0].tolist():
                if warp in self.others:
                    self._switch(warp)

    def ready_paths(self, warp: int) -> int:
        """How many other paths of the warp could run."""
        return len(self.others[warp].ready) if warp in self.others else 0

    def places(self, warp: int) -> list[tuple[int, ...]]:
        """All that there is to know of the warp's other paths. Each begins with its PC."""
        if warp not in self.others:
            return []
        others = self.others[warp]
        return [*others.ready, *((each.pc, each.mask, each.place, each.awaited) for each in others.waiting)]

    def rotate(self, warp: int) -> None:
        """Let the warp's other paths go first."""
        self.others[warp].ready.insert(0, (self._pc[warp], self._active[warp]))
        self._switch(warp)

    def give_way(self, ids: Array) -> None:
        """Let the other warps, and these warps' other paths, go first."""
        self.state[ids] = State.YIELDED
        for warp in self.diverged(ids):
            if self.ready_paths(warp):
                self.rotate(warp)

    def excuse(self, warp: int, lanes: int) -> bool:
        """Let those of `lanes` that wait at a BSYNC go on without the running path, which is spinning."""
        waiting = self.others[warp].waiting if warp in self.others else []
        freed = [each for each in waiting if each.place >= 0 and each.mask & lanes]
        if freed:
            self._release(warp, self.others[warp], freed)
        return bool(freed)

    def _others_of(self, warp: int) -> _Others:
        others = self.others.get(warp)
        if others is None:
            others = self.others[warp] = _Others()
        return others

    def _switch(self, warp: int) -> None:
        others = self.others[warp]
        freed = self._complete(warp, others)
        if freed is None and not others.ready and others.waiting:
            # Nothing else can move, so the missing lanes will never come. A BSYNC is only a hint.
            freed = max(reversed(others.waiting), key=lambda each: min(each.place, 0))
        if freed is not None:
            self._release(warp, others, [each for each in others.waiting if each.meets(freed)])
        if others.ready:
            self._pc[warp], self._active[warp] = others.ready.pop()
        if not others.ready and not others.waiting:
            del self.others[warp]

    def _complete(self, warp: int, others: _Others) -> _Waiter | None:
        """The latest waiter whose lanes have all come."""
        alive: i64 = self._alive[warp]
        missing: i64 = 0
        counted: _Waiter | None = None
        for waiter in reversed(others.waiting):
            if counted is None or not waiter.meets(counted):
                counted, missing = waiter, alive & ~others.arrived(waiter)
            lanes = waiter.awaited
            if missing and waiter.place >= 0:
                lanes = self._convergence[waiter.place, warp, int(waiter.mask).bit_length() - 1]
            if not lanes & missing:
                return waiter
        return None

    def _release(self, warp: int, others: _Others, waiters: list[_Waiter]) -> None:
        is_all = len(waiters) == len(others.waiting)
        others.waiting = [] if is_all else [each for each in others.waiting if each not in waiters]
        merged: dict[int, int] = {}
        for waiter in waiters:
            merged[waiter.pc] = merged.get(waiter.pc, 0) | waiter.mask
        paths = list(merged.items())
        if waiters[0].place == _BEFORE_BAR:  # If they stand at different BARs, one arrives for all.
            paths[:-1] = [(pc + 1, mask) for pc, mask in paths[:-1]]
            self._gathered.add(warp)
        elif len(paths) > 1 and waiters[0].place == AT_WARPSYNC and others.offered is not None:
            self.exchanges |= {(warp, mask): (sum(merged.values()), others.offered) for _, mask in paths}
        others.ready += paths
