"""An iterator that moves to another process, once it has proved slow enough to be worth one."""

import pickle
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from typing import Any

from gpusim.run.parallel.cores import cores_for_forks

PATIENCE_SECONDS = 0.2  # About ten times what a fork costs.
_TRIED = 16  # Blocks. Those that travel together share their steps and lane patterns.


class _Waits:
    """The time that the items have taken."""

    def __init__(self) -> None:
        self.total = 0.0

    def are_too_long(self, latest: float, item: object) -> bool:
        self.total += latest
        return self.total > PATIENCE_SECONDS


class _BlockWaits(_Waits):
    """One long wait proves nothing, as it may have made them all. Irregular ones cost as much to send."""

    def __init__(self) -> None:
        super().__init__()
        self._forgiven, self._count, self._next_trial = 0.0, 0, PATIENCE_SECONDS
        self._recent = deque[object](maxlen=_TRIED)

    def are_too_long(self, latest: float, item: object) -> bool:
        self._recent.append(item)
        self._count += 1
        earlier = self._forgiven + self.total  # The latest wait may be for blocks that are yet to be counted.
        if not self._forgiven and latest > PATIENCE_SECONDS:
            self._forgiven = latest
        else:
            self.total += latest
        if self.total <= self._next_trial:
            return False
        self._next_trial = 2 * self.total
        return earlier - self._count * self._cost_of_sending() > PATIENCE_SECONDS / 2

    def _cost_of_sending(self) -> float:
        start = time.thread_time()
        pickle.loads(pickle.dumps(self._recent, pickle.HIGHEST_PROTOCOL))
        return (time.thread_time() - start) / len(self._recent)


class Ahead(ExitStack):
    """The fork goes on from the very item that was reached, so the items are the same either way."""

    def __init__(self, jobs: int | None) -> None:
        super().__init__()
        self.cores = 1  # More once it has forked, in both processes.
        self._jobs = jobs

    @property
    def is_forked(self) -> bool:
        return self.cores > 1

    def follow(self, items: Generator[Any, None, None], are_blocks: bool = False) -> Iterator[Any]:
        self.enter_context(closing(items))  # Only after the fork has ended, as they share its open files.
        return items if self._jobs == 1 else self._follow(items, _BlockWaits() if are_blocks else _Waits())

    def _follow(self, items: Iterator[Any], waits: _Waits) -> Iterator[Any]:
        asked = time.thread_time()
        for item in items:
            if waits.are_too_long(time.thread_time() - asked, item):
                rest = self._hand_over(items) or items
                yield item
                yield from rest
                return
            yield item
            asked = time.thread_time()

    def _hand_over(self, items: Iterator[Any]) -> Iterator[Any] | None:
        from gpusim.run.parallel.relay import fork_for, relayed  # Here, as a short run never gets so far.

        self.cores = cores_for_forks(self._jobs)
        if self.is_forked:
            with suppress(OSError):  # With no room for a process, this one does it all.
                fork = fork_for(items, self.cores)
                self.callback(fork.stop)
                fork.start()
                return relayed(fork)
        self.cores = 1
        return None
