"""Running tasks: in this process, on local cores, on a dask cluster or through submitit."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from gpusim.errors import InputError, SimulationError
from gpusim.extras import import_extra
from gpusim.run.parallel.cores import WORKER_DIED
from gpusim.run.parallel.pool import Pool, has_died
from gpusim.study.tasks import Task

# Each task with its error, or "", as it finishes. Closing the generator stops the tasks that are left.
Outcomes = Generator[tuple[Task, str], None, None]
Runner = Callable[[Sequence[Task]], Outcomes]

DASK_CONNECT_SECONDS = 10
MAX_ARRAY = 1000  # By default, Slurm refuses an array of over 1,001 jobs, and holds 10,000 jobs in all.


@contextmanager
def open_runner(jobs: int, executor: Any) -> Iterator[Runner]:
    """`executor` is None, a dask client, a dask scheduler's address, or a submitit executor."""
    if executor is None and jobs == 1:
        yield _run_here
    elif executor is None:
        with Pool(jobs) as pool:
            yield partial(_run_locally, pool)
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


def _run_here(tasks: Sequence[Task]) -> Outcomes:
    for task in tasks:
        yield task, task()


def _run_locally(pool: Pool, tasks: Sequence[Task]) -> Outcomes:
    for index, future in pool.as_completed(tasks):
        yield tasks[index], WORKER_DIED if has_died(future) else _outcome(future)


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
    """A dask worker's threads share the registered plug-ins, and gain nothing from one interpreter."""
    with _ONE_AT_A_TIME:
        return task()


def _run_on_submitit(executor: Any, tasks: Sequence[Task]) -> Outcomes:
    for first in range(0, len(tasks), MAX_ARRAY):
        yield from _run_array(executor, tasks[first : first + MAX_ARRAY])


def _run_array(executor: Any, tasks: Sequence[Task]) -> Outcomes:
    submitit = import_extra("submitit", "cluster", "Running on Slurm")
    try:
        jobs = dict(zip(executor.submit_array(tasks), tasks, strict=True))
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
