"""How many processes to use."""

import sys
from typing import Final

WORKER_DIED: Final = "A worker process died. If memory ran out, use fewer jobs."


def all_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    import loky  # type: ignore[import-untyped, unused-ignore]

    return int(loky.cpu_count())


def cores_for_forks(jobs: int | None) -> int:
    """By default a worker, of a study or of the user's own pool, takes just one."""
    import multiprocessing

    if sys.platform != "linux" or multiprocessing.current_process().daemon:  # A daemon may have no children.
        return 1
    return jobs or (1 if multiprocessing.parent_process() else all_cores())
