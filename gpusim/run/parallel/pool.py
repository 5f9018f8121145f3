"""Worker processes on this machine."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from multiprocessing import resource_tracker
from typing import Any, Self, TypeVar

import loky  # type: ignore[import-untyped, unused-ignore]

from gpusim.errors import SimulationError
from gpusim.run.parallel.cores import WORKER_DIED

Answer = TypeVar("Answer")


def has_died(future: Future[Answer]) -> bool:
    return isinstance(future.exception(), BrokenExecutor)


class Pool:
    """Processes that are ended with the `with` block, busy or not. Ctrl-C is left to the parent.

    Each is an executor of its own, since an executor fails all its tasks when one process is killed.
    loky's processes need no `if __name__ == "__main__"` in the user's script, and do not fork a notebook.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._workers: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.shutdown(kill_workers=True)

    def as_completed(self, tasks: Sequence[Callable[[], Answer]]) -> Iterator[tuple[int, Future[Answer]]]:
        """Each task's index and its future, as it finishes."""
        while len(self._workers) < self._size:
            self._workers.append(start_worker())
        waiting, idle = deque(range(len(tasks))), list(range(self._size))
        running: dict[Future[Answer], tuple[int, int]] = {}
        while waiting or running:
            while waiting and idle:
                index, worker = waiting.popleft(), idle.pop()
                running[self._workers[worker].submit(tasks[index])] = index, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, worker = running.pop(future)
                idle.append(worker)
                if has_died(future):
                    self._workers[worker] = start_worker()
                yield index, future

    def in_order(self, tasks: Sequence[Callable[[], Answer]]) -> Iterator[Answer]:
        """Each task's answer. A task's error is raised in its turn."""
        arrivals = self.as_completed(tasks)
        finished: dict[int, Future[Answer]] = {}
        for index in range(len(tasks)):
            while index not in finished:
                finished.update([next(arrivals)])
            if has_died(finished[index]):
                raise SimulationError(WORKER_DIED)
            yield finished.pop(index).result()


def start_worker() -> Any:
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    worker = loky.ProcessPoolExecutor(1, initializer=_follow_parent, initargs=(os.getpid(),), env=threads)
    # A worker inherits the mask, so Ctrl-C cannot reach it even while it imports. Starting the tracker
    # clears the mask, so that comes first.
    resource_tracker.ensure_running()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        worker.submit(int)  # A first task starts the process, so that all workers import gpusim side by side.
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return worker


def _follow_parent(parent: int) -> None:
    """Do not outlive the parent, even if it is killed."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()
