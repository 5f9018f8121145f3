"""An iterator that moves to another process, once it has proved slow enough to be worth one."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from typing import Any

from gpusim.run.parallel.cores import cores_for_forks

PATIENCE_SECONDS = 0.2  # About ten times what a fork costs.


class Ahead(ExitStack):
    """The fork goes on from the very item that was reached, so the items are the same either way."""

    def __init__(self, jobs: int | None) -> None:
        super().__init__()
        self.cores = 1  # More once it has forked, in both processes.
        self._jobs = jobs

    @property
    def is_forked(self) -> bool:
        return self.cores > 1

    def follow(self, items: Generator[Any, None, None], come_in_batches: bool = False) -> Iterator[Any]:
        """If they do, one long wait proves nothing: it may have made them all."""
        self.enter_context(closing(items))  # Only after the fork has ended, as they share its open files.
        return self._follow(items, come_in_batches)

    def _follow(self, items: Iterator[Any], forgives: bool) -> Iterator[Any]:
        patience, asked = math.inf if self._jobs == 1 else PATIENCE_SECONDS, time.thread_time()
        for item in items:
            waited = time.thread_time() - asked
            if forgives and waited > PATIENCE_SECONDS:
                forgives = False
            else:
                patience -= waited
            if patience < 0:
                patience = math.inf
                if rest := self._hand_over(items):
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
