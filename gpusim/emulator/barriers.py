"""The sixteen named barriers of each block, the barrier of each cluster, and the meeting of a warpgroup."""

import numpy as np

from gpusim.emulator.arrays import LANES, Array, all_equal
from gpusim.emulator.divergence import Paths, State
from gpusim.isa.mma import WARPGROUP_WARPS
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
        self._is_counting = False  # Whether any barrier has some of its arrivals.

    def arrive(self, ids: Array, names: Array, threads: Array, wait: bool, votes: Array | None) -> None:
        is_partial = np.count_nonzero(threads)
        if wait and votes is None and not is_partial and self._are_all_here(ids, names):
            return
        if is_partial and len(ids) > 1 and self._may_overflow(ids, names, threads):
            # A barrier for part of a block can fill more than once, so each block's warps come one by one.
            ranks = ids % self._per_block
            for rank in np.unique(ranks):
                some = ranks == rank
                self._count(
                    ids[some], names[some], threads[some], wait, votes if votes is None else votes[some]
                )
        else:
            self._count(ids, names, threads, wait, votes)

    def _may_overflow(self, ids: Array, names: Array, threads: Array) -> bool:
        coming = np.bincount(ids // self._per_block * MAX_BARRIERS + names, minlength=self._arrived.size)
        return (
            not all_equal(threads) or (self._arrived.ravel() + coming)[coming > 0].max() > threads[0] // LANES
        )

    def _are_all_here(self, ids: Array, names: Array) -> bool:
        live = np.count_nonzero(self._paths.state != State.DONE)
        return len(ids) == live and all_equal(names) and not self._is_counting

    def _count(self, ids: Array, names: Array, threads: Array, wait: bool, votes: Array | None) -> None:
        places = ids // self._per_block, names
        np.add.at(self._arrived, places, 1)
        self._is_counting = True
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
        if not self._is_counting:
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
        self._is_counting = bool(self._arrived.any())


class ClusterBarrier:
    """A warp's n-th wait ends when every warp of its cluster has arrived n times, or has ended."""

    def __init__(self, paths: Paths, per_cluster: int) -> None:
        self._state = paths.state
        self._per_cluster = per_cluster
        self._arrivals = np.zeros(len(paths.pc), np.int64)
        self._waits = np.zeros(len(paths.pc), np.int64)
        self._is_used = False

    def arrive(self, ids: Array) -> None:
        self._arrivals[ids] += 1
        self.release()

    def wait(self, ids: Array) -> None:
        self._is_used = True
        self._waits[ids] += 1
        self._state[ids] = State.AT_CLUSTER_BARRIER
        self.release()

    def release(self) -> None:
        if self._is_used and (waiting := self._state == State.AT_CLUSTER_BARRIER).any():
            arrivals = np.where(self._state == State.DONE, self._waits.max(), self._arrivals)
            complete = arrivals.reshape(-1, self._per_cluster).min(axis=1).repeat(self._per_cluster)
            self._state[waiting & (self._waits <= complete)] = State.READY


def gather_warpgroups(paths: Paths, ids: Array, groups: Array) -> bool:
    """Hold the warps at an MMA whose group is not all there. False if these warps can execute it as they are.

    One thread may free a buffer for its whole group, so none of them may still have to read it.
    """
    there = (paths.state == State.AT_WARPGROUP_MMA) & (paths.pc == paths.pc[ids[0]])
    there[ids] = True
    whole = there & (np.bincount(groups, there)[groups] == WARPGROUP_WARPS)
    paths.state[there] = State.AT_WARPGROUP_MMA
    paths.state[whole] = State.READY
    return not (whole[ids].all() and whole.sum() == len(ids))
