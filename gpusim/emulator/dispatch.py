"""Starts a grid's blocks batch by batch, and keeps several going while they wait for each other."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby, islice
from typing import Final

import numpy as np

from gpusim.emulator.batch import Batch
from gpusim.emulator.grid import Grid
from gpusim.emulator.program import Program
from gpusim.errors import SimulationError
from gpusim.symbols import plain_name

_BATCH_WARPS: Final = 1024
_LIGHT_BATCH_WARPS: Final = 4096  # Once a batch has left a small record.
_LIGHT_ACCESSES: Final = 1 << 18
_BATCH_BYTES: Final = 128 << 20  # Of shared memory and stacks.
_BATCH_ACCESSES: Final = 8 << 20
_LEAST_PATIENCE: Final = 1 << 14
_MAX_WARPS_PER_SM: Final = 64


def run_grid(program: Program, grid: Grid, numbers: Iterable[int]) -> Iterator[Batch]:
    """Yield finished batches in order. They hold the whole cluster of each block that is asked for.

    Where blocks wait for each other, a batch has at most one block an SM, and another starts only when all
    that have started are stuck. So a block never waits for one that could not be resident beside it. Signals
    go last, one instruction at a time, so that a poll sees the write that releases it and no later one.
    """
    _keep_freed_memory()
    per_block, cluster = grid.header.warps_per_block, grid.header.cluster_size
    pending = _whole_clusters(map(int, numbers), cluster)
    block_bytes = grid.shared_end + 32 * per_block * grid.stack_bytes + 1
    size, light_size = (
        max(1, min(warps // per_block, _BATCH_BYTES // block_bytes))
        for warps in (_BATCH_WARPS, _LIGHT_BATCH_WARPS)
    )
    if program.blocks_wait:
        size = min(size, grid.sm_count)
    live: deque[Batch] = deque()
    # A block that goes on alone would draw all the tickets of a work queue, so there it is a last resort.
    # So it is in a pipeline with mbarriers, whose blocks are few and long, so that one costs as much as all.
    is_costly = program.draws_tickets or program.has_mbarriers
    grid.patience = max(_LEAST_PATIENCE, grid.instruction_limit // (8 if is_costly else 64))
    while True:
        grid.live_batches = sum(not batch.done for batch in live)
        while any([batch.advance() for batch in live]):  # noqa: C419 (all of them get a turn)
            pass
        while live and live[0].done:
            accesses = live[0].w.recorder.accesses.sum()
            if accesses > _BATCH_ACCESSES:
                size = max(1, size // 2)
            elif accesses < _LIGHT_ACCESSES and not (program.has_atomics or program.blocks_wait):
                size = light_size
            yield live.popleft()
        if (
            any(batch.signal() for batch in live)
            or sum(batch.resume() for batch in live)
            or _excuse(live, True)
        ):
            continue
        resident = sum(batch.w.total for batch in live if not batch.done)
        has_room = not live or (program.blocks_wait and resident < _MAX_WARPS_PER_SM * grid.sm_count)
        if has_room and (chosen := list(islice(pending, max(1, size // cluster) * cluster))):
            live.append(Batch(program, grid, chosen))
        elif not live:
            return
        elif not any(batch.time_out() for batch in live) and not _excuse(live, False):
            raise _deadlock(program, live, crowded=program.blocks_wait and not has_room)


def _whole_clusters(numbers: Iterable[int], size: int) -> Iterator[int]:
    if size == 1:
        return iter(numbers)
    return (
        first * size + rank for first, _ in groupby(each // size for each in numbers) for rank in range(size)
    )


@cache
def _keep_freed_memory() -> None:
    """glibc gives large arrays back to the system, and faults them in again, until it frees a larger one."""
    np.empty(31 << 20, np.uint8)


def _excuse(live: Iterable[Batch], only_pollers: bool) -> bool:
    return any(batch.waits and batch.waits.excuse(only_pollers) for batch in live)


def _deadlock(program: Program, live: Iterable[Batch], crowded: bool) -> SimulationError:
    stuck = islice((line for batch in live for line in batch.stuck_warps()), 6)
    remedy = (
        "The waiting blocks fill the GPU, so no other can start. Use a grid that is resident all at once."
        if crowded
        else "Check that every barrier gets its threads and bytes, and that each polled word is written."
    )
    return SimulationError(
        "\n  ".join([f"{program.origin}: '{plain_name(program.kernel)}' deadlocks:", *stuck]) + f"\n{remedy}"
    )
