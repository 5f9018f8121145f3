"""The sixteen named barriers of each block."""

import numpy as np

from gpusim.emulator.arrays import LANES, Array
from gpusim.emulator.divergence import Paths, State
from gpusim.trace.limits import MAX_BARRIERS


class Barriers:
    """Counts warps. A barrier for the whole block does not wait for those that ended."""

    def __init__(self, paths: Paths, per_block: int) -> None:
        warps = len(paths.pc)
        self._paths = paths
        self._per_block = per_block
        self._arrived = np.zeros((warps // per_block, MAX_BARRIERS), np.int64)
        self._expected = np.zeros_like(self._arrived)  # 0 for every live warp.
        self._tallies = np.zeros((*self._arrived.shape, 2), np.int64)
        self.awaited = np.zeros(warps, np.int64)  # The barrier that each waiting warp is at.
        self.votes = np.zeros((warps, 2), np.int64)  # Of each warp's last BAR.RED: threads for and against.
        self.unanimous = np.zeros(warps, bool)  # Whether that was an AND.
        self._voting = np.zeros(warps, bool)

    def arrive(self, ids: Array, names: Array, threads: Array, wait: bool, votes: Array | None) -> None:
        if threads.any() and len(ids) > 1:
            # A barrier for part of a block can fill more than once, so each block's warps come one by one.
            ranks = ids % self._per_block
            for rank in np.unique(ranks):
                some = ranks == rank
                self._count(
                    ids[some], names[some], threads[some], wait, votes if votes is None else votes[some]
                )
        else:
            self._count(ids, names, threads, wait, votes)

    def _count(self, ids: Array, names: Array, threads: Array, wait: bool, votes: Array | None) -> None:
        places = ids // self._per_block, names
        np.add.at(self._arrived, places, 1)
        self._expected[places] = threads // LANES
        if votes is not None:
            np.add.at(self._tallies, places, votes)
            self._voting[ids] = True
        if wait:
            self._paths.state[ids] = State.AT_BARRIER
            self.awaited[ids] = names
        self.release()

    def release(self) -> None:
        """Let go of the warps at every barrier that is complete."""
        if not self._arrived.any():
            return
        state = self._paths.state
        live = (state != State.DONE).reshape(-1, self._per_block).sum(axis=1, keepdims=True)
        complete = (self._arrived > 0) & (self._arrived >= np.where(self._expected, self._expected, live))
        waiting = np.flatnonzero(state == State.AT_BARRIER)
        freed = waiting[complete[waiting // self._per_block, self.awaited[waiting]]]
        state[freed] = State.READY
        voters = freed[self._voting[freed]]
        self.votes[voters] = self._tallies[voters // self._per_block, self.awaited[voters]]
        self._voting[voters] = False
        self._arrived[complete] = self._tallies[complete] = 0
