"""Hopper's mbarrier objects, and the warps that wait for them.

From bit 1 up, an object holds minus the arrivals of a phase, the bytes still to come, and minus the arrivals
still to come. Bit 63 is the phase's parity.
"""

from collections.abc import Iterable
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.divergence import Paths, State
from gpusim.emulator.faults import Fault
from gpusim.trace.block import OFFSET_MASK, RANK_SHIFT, Signal
from gpusim.trace.signals import MAX_COUNT, PHASE_BIT, expected_arrivals

_BYTES: Final = (1 << 21) - 1
_EXPECTED_BIT, _BYTES_BIT, _PENDING_BIT = 1, 21, 43
_MOST_FAILURES: Final = 1 << 10  # A warp that has failed this often, while nothing changed, only waits.


class Mbarriers:
    def __init__(self, paths: Paths, shared: Array, stride: int) -> None:
        warps = len(paths.pc)
        self._paths, self._stride = paths, stride
        self.cells = shared.view(np.uint64)
        self._words = self.cells.data.cast("B").cast("Q")  # Much quicker for one at a time.
        self._awaited = np.zeros(warps, np.int64)  # The cell, and the parity of the phase that must end.
        self._parity = np.zeros(warps, np.uint64)
        self._restless = np.zeros(warps, bool)  # Its lanes wait for several, so any change may concern it.
        self._spins = np.zeros(warps, bool)
        self._rotations = np.zeros(warps, np.int64)
        self._timed_out = np.zeros(warps, bool)
        self._failures = np.zeros(warps, np.int64)
        self._stores_seen = 0
        self._has_turned = False

    def signal(self, first_slot: int, signals: Iterable[Signal]) -> int:
        """Change barriers of the cluster that starts at this block. Returns the last one's former state."""
        state = 0
        for barrier, arrivals, more_bytes, more_expected, _ in signals:
            cell = (first_slot + (barrier >> RANK_SHIFT)) * self._stride + (barrier & OFFSET_MASK) >> 3
            state = self._words[cell]
            if not state:
                raise Fault(f"signals {_name(barrier)}, which has not been initialised")
            phase, expected = state >> PHASE_BIT, expected_arrivals(state) + more_expected
            pending = (-(state >> _PENDING_BIT) & MAX_COUNT) - arrivals
            due = (state >> _BYTES_BIT) + more_bytes & _BYTES
            while pending <= 0 and not due and (expected > 0 or not pending):
                phase, pending, self._has_turned = phase ^ 1, pending + expected, True
                if not expected:
                    break
            if pending < 0:
                raise Fault(f"arrives at {_name(barrier)}, whose phase has had all its {expected} arrivals")
            counts = (-pending & MAX_COUNT) << _PENDING_BIT | (-expected & MAX_COUNT) << _EXPECTED_BIT
            self._words[cell] = phase << PHASE_BIT | due << _BYTES_BIT | counts
        return state

    def wake(self, after_init: bool = False) -> None:
        """Let go of the warps whose phase has ended."""
        if self._has_turned or after_init:
            self._has_turned, state = False, self._paths.state
            held = np.flatnonzero(state == State.AT_MBARRIER)
            has_ended = self.cells[self._awaited[held]] >> PHASE_BIT != self._parity[held]
            state[held[has_ended | self._restless[held]]] = State.READY
            self._rotations[:] = 0

    def hold(self, ids: Array, cells: Array, parities: Array, waits: bool, spins: bool, stores: int) -> bool:
        """Set aside those of these warps whose check would fail in every lane. True if there were any.

        A check that `waits` may time out later, unless it `spins`: all that follows a failure is another try.
        """
        self._notice(stores)
        fails = (self.cells.take(cells, mode="clip") >> PHASE_BIT == parities).all(axis=1)
        fails &= ~self._timed_out[ids] & (waits or spins or self._failures[ids] >= _MOST_FAILURES)
        if not fails.any():
            return False
        ids, cells, paths = ids[fails], cells[fails], self._paths
        self._awaited[ids], self._parity[ids], self._spins[ids] = cells[:, 0], parities[fails, 0], spins
        self._restless[ids] = (cells != cells[:, :1]).any(axis=1) | (parities != parities[:, :1]).any(axis=1)[
            fails
        ]
        paths.state[ids] = State.AT_MBARRIER
        for warp in paths.diverged(ids):
            self._restless[warp] |= paths.ready_paths(warp) > 0
            if self._rotations[warp] < paths.ready_paths(warp):  # One of those may be the one to arrive.
                self._rotations[warp] += 1
                paths.rotate(warp)
                paths.state[warp] = State.READY
        return True

    def checked(self, ids: Array, failed: Array) -> None:
        self._timed_out[ids], self._rotations[ids] = False, 0
        if failed.any():
            self._failures[ids[failed]] += 1
            self._paths.give_way(ids[failed])

    def time_out(self, stores: int) -> bool:
        """Nothing else can run: let checks fail, or lanes leave a waiting one. False if none can."""
        self._notice(stores)
        paths = self._paths
        held = np.flatnonzero(paths.state == State.AT_MBARRIER)
        freed = held[~self._spins[held] & (self._failures[held] < _MOST_FAILURES)]
        self._timed_out[freed] = True
        if not len(freed):
            freed = held[np.array([paths.excuse(warp, -1) for warp in held.tolist()], bool)]
        paths.state[freed], self._rotations[freed] = State.READY, 0
        return bool(len(freed))

    def describe(self, warp: int) -> str:
        """What a warp that is held waits for."""
        cell = int(self._awaited[warp])
        state, name = self._words[cell], f"the mbarrier at shared address {cell * 8 % self._stride:#x}"
        if not state:
            return f"{name}, which has not been initialised"
        pending, due = (
            -(state >> _PENDING_BIT) & MAX_COUNT,
            ((state >> _BYTES_BIT) + MAX_COUNT & _BYTES) - MAX_COUNT,
        )
        return (
            f"the end of a phase with parity {state >> PHASE_BIT} of {name}, which lacks "
            f"{pending} of {expected_arrivals(state)} arrivals and {due} bytes"
        )

    def _notice(self, stores: int) -> None:
        if stores != self._stores_seen:
            self._stores_seen, self._failures[:] = stores, 0


def _name(barrier: int) -> str:
    return f"the mbarrier at shared address {barrier & OFFSET_MASK:#x} of rank {barrier >> RANK_SHIFT}"
