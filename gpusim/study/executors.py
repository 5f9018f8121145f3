"""Running tasks: in this process, on local cores, on a dask cluster or through submitit."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from functools import partial
from multiprocessing import resource_tracker
from typing import Any

import loky  # type: ignore[import-untyped, unused-ignore]

from gpusim.errors import InputError, SimulationError
from gpusim.extras import import_extra
from gpusim.study.tasks import Task

# Each task with its error, or "", as it finishes. Closing the generator stops the tasks that are left.
Outcomes = Generator[tuple[Task, str], None, None]
Runner = Callable[[Sequence[Task]], Outcomes]

DASK_CONNECT_SECONDS = 10


@contextmanager
def open_runner(jobs: int, executor: Any) -> Iterator[Runner]:
    """`executor` is None, a dask client, a dask scheduler's address, or a submitit executor."""
    if executor is None and jobs == 1:
        yield _run_here
    elif executor is None:
        workers = _LocalWorkers()
        try:
            workers.start(jobs)
            yield workers.run
        finally:
            workers.close()
    elif isinstance(executor, str):
        with _connect_to_dask(executor) as client:
            yield partial(_run_on_dask, client)
    elif hasattr(executor, "scheduler_info"):
        yield partial(_run_on_dask, executor)
    elif hasattr(executor, "submit_array"):
        yield partial(_run_on_submitit, executor)
    else:
        raise InputError(
            f"A {type(executor).__name__} is not an executor that gpusim can use. "
            "Give a dask client, a dask scheduler's address or a submitit executor."
        )


def all_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return int(loky.cpu_count())


def _run_here(tasks: Sequence[Task]) -> Outcomes:
    for task in tasks:
        yield task, task()


class _LocalWorkers:
    """Each worker is a pool of its own, since a pool fails all its tasks when one process is killed.

    loky's processes need no `if __name__ == "__main__"` in the user's script, and do not fork a notebook.
    """

    def __init__(self) -> None:
        self.pools: list[Any] = []

    def start(self, count: int) -> None:
        for _ in range(count):
            self.pools.append(_start_worker())

    def run(self, tasks: Sequence[Task]) -> Outcomes:
        waiting, idle = deque(tasks), list(range(len(self.pools)))
        running: dict[Future[str], tuple[Task, int]] = {}
        while waiting or running:
            while waiting and idle:
                task, worker = waiting.popleft(), idle.pop()
                running[self.pools[worker].submit(task)] = task, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, worker = running.pop(future)
                idle.append(worker)
                if isinstance(future.exception(), BrokenExecutor):
                    self.pools[worker] = _start_worker()
                    yield task, "Its worker process died. If memory ran out, use fewer jobs."
                else:
                    yield task, _outcome(future)

    def close(self) -> None:
        for pool in self.pools:
            pool.shutdown(kill_workers=True)


def _start_worker() -> Any:
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    pool = loky.ProcessPoolExecutor(1, initializer=_follow_parent, initargs=(os.getpid(),), env=threads)
    # A worker inherits the mask, so Ctrl-C cannot reach it even while it imports. Starting the tracker
    # clears the mask, so that comes first.
    resource_tracker.ensure_running()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        pool.submit(int)  # A first task starts the process, so that all workers import gpusim side by side.
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return pool


def _follow_parent(parent: int) -> None:
    """Do not outlive the parent, even if it is killed."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()


def _connect_to_dask(address: str) -> Any:
    distributed = import_extra("distributed", "cluster", "Running on dask")
    try:
        distributed.comm.get_address_host_port(address)
    except ValueError:
        raise InputError(f"{address}: is not a dask address. Write it as tcp://HOST:8786.") from None
    try:
        return distributed.Client(address, timeout=DASK_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise SimulationError(
            f"{address}: no dask scheduler answers ({error}). Check the address, and that it is running."
        ) from None


def _run_on_dask(client: Any, tasks: Sequence[Task]) -> Outcomes:
    distributed = import_extra("distributed", "cluster", "Running on dask")
    futures = {client.submit(_run_alone, task, pure=False): task for task in tasks}
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield futures[future], _outcome(future)
    finally:
        client.cancel(list(futures))


_ONE_AT_A_TIME = threading.Lock()


def _run_alone(task: Task) -> str:
    """A dask worker's threads share one policy registry, and gain nothing from sharing one interpreter."""
    with _ONE_AT_A_TIME:
        return task()


def _run_on_submitit(executor: Any, tasks: Sequence[Task]) -> Outcomes:
    submitit = import_extra("submitit", "cluster", "Running on Slurm")
    try:
        jobs = dict(zip(executor.submit_array(tasks) if tasks else [], tasks, strict=True))
    except submitit.core.utils.FailedJobError as error:
        raise SimulationError(f"The jobs were not accepted: {error}") from None
    try:
        for job in submitit.helpers.as_completed(list(jobs), poll_frequency=0.5):
            yield jobs.pop(job), _outcome(job)
    finally:
        for job in jobs:
            job.cancel(check=False)


def _outcome(future: Any) -> str:
    try:
        return str(future.result())
    except Exception as error:  # The task itself never raises: this is a lost worker or a time limit.
        return f"It did not finish on its worker ({type(error).__name__}: {error})"
