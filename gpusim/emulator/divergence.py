"""Where each warp is, and the parts of it that have gone another way.

A warp runs one path at a time. Paths split at branches and merge only where the code says so, at BSYNC and
WARPSYNC, as on the hardware. What a warp executes therefore does not depend on the other warps of its batch.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import repeat
from typing import Final, NamedTuple

import numpy as np

from gpusim.emulator.arrays import Array, unpack_lanes
from gpusim.trace.block import FULL_MASK

AT_WARPSYNC: Final = -1
_BEFORE_BAR: Final = -2


class State(IntEnum):
    READY = 0
    AT_BARRIER = 1
    YIELDED = 2  # Runs again when no other warp of the batch can.
    PARKED = 3  # Polls memory that has not changed.
    DONE = 4
    AT_MBARRIER = 5
    AT_CLUSTER_BARRIER = 6
    AT_WARPGROUP_MMA = 7  # Until the other warps of its group are.


class Path(NamedTuple):
    pc: int  # An instruction's index.
    mask: int


class _Waiter(NamedTuple):
    pc: int  # Where it goes on.
    mask: int
    place: int  # A convergence barrier's number, or one of the two above.
    awaited: int  # The lanes that it waits for, unless a convergence barrier holds them.


@dataclass(slots=True)
class _Others:
    ready: list[Path]  # The last one runs next.
    waiting: list[_Waiter]
    offered: Array | None = None  # By lane: what those at a WARPSYNC.COLLECTIVE bring to it.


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
        self.others.setdefault(warp, _Others([], [])).ready.extend(sorted(paths, reverse=True))
        self._switch(warp)

    def branch(self, ids: Array, target: int, taken: Array) -> None:
        """The same for warps at one instruction that split in two."""
        pc, staying = self.pc.item(ids[0]), self.active[ids] ^ taken
        if target == pc:
            taken, staying = np.minimum(taken, staying), np.maximum(taken, staying)
        self.pc[ids], self.active[ids] = min(pc, target), staying if pc < target else taken
        later = map(Path, repeat(max(pc, target)), (taken if pc < target else staying).tolist())
        for warp, path in zip(ids.tolist(), later, strict=True):
            if warp not in self.others:
                self.others[warp] = _Others([], [])
            self.others[warp].ready.append(path)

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

    def rotate(self, warp: int) -> None:
        """Let the warp's other paths go first."""
        self.others[warp].ready.insert(0, Path(int(self.pc[warp]), int(self.active[warp])))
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
            self._release(warp, freed)
        return bool(freed)

    def _switch(self, warp: int) -> None:
        others = self.others[warp]
        alive = self._alive[warp]
        arrived: dict[tuple[int, int], int] = {}
        for _, mask, place, awaited in others.waiting:
            arrived[place, awaited] = arrived.get((place, awaited), 0) | mask
        for _, mask, place, awaited in reversed(others.waiting):
            lanes = awaited if place < 0 else self._convergence[place, warp, mask.bit_length() - 1]
            if not lanes & alive & ~arrived[place, awaited]:
                self._release(warp, [each for each in others.waiting if each[2:] == (place, awaited)])
                break
        if not others.ready and others.waiting:
            # Nothing else can move, so the missing lanes will never come. A BSYNC is only a hint.
            last = max(others.waiting[::-1], key=lambda each: min(each.place, 0))
            self._release(warp, [each for each in others.waiting if each[2:] == last[2:]])
        if others.ready:
            self._pc[warp], self._active[warp] = others.ready.pop()
        if not others.ready and not others.waiting:
            del self.others[warp]

    def _release(self, warp: int, waiters: list[_Waiter]) -> None:
        others = self.others[warp]
        merged: dict[int, int] = {}
        for waiter in waiters:
            others.waiting.remove(waiter)
            merged[waiter.pc] = merged.get(waiter.pc, 0) | waiter.mask
        paths = [Path(*each) for each in merged.items()]
        if waiters[0].place == _BEFORE_BAR:  # If they stand at different BARs, one arrives for all.
            paths[:-1] = [Path(pc + 1, mask) for pc, mask in paths[:-1]]
            self._gathered.add(warp)
        elif len(paths) > 1 and waiters[0].place == AT_WARPSYNC and others.offered is not None:
            self.exchanges |= {(warp, path.mask): (sum(merged.values()), others.offered) for path in paths}
        others.ready.extend(paths)
