"""Blocks that wait for each other: their results, and the waits that the chip gets."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from gpusim.errors import SimulationError
from gpusim.workloads.launch.workload import launch

SOURCE = Path(__file__).with_name("waits.cu")
BLOCKS = 10
VALUES = np.arange(1, BLOCKS + 1, dtype=np.int32) ** 2


def emulate(kernel, config, sms, blocks=BLOCKS):
    arrays = [np.resize(VALUES, blocks), *(np.zeros(2 * blocks, np.int32) for _ in range(3))]
    workload = launch(SOURCE, kernel=kernel, grid=blocks, block=64, args=arrays)
    recorded = list(workload.trace(config.with_changes({"sm.count": sms})).kernels[0].blocks())
    syncs = [[sync for _, sync in sorted((block.warps[0].syncs or {}).items())] for block in recorded]
    return workload.outputs()["arg3"][:BLOCKS], syncs


def counts_awaited(syncs):
    return [count for sync in syncs for _, count in sync.waits]


def finishes(syncs, slots):
    """Replay the waits on a GPU that holds this many blocks and starts them in order."""
    signalled, pending, resident = Counter(), [list(each) for each in syncs], []
    while pending or resident:
        while pending and len(resident) < slots:
            resident.append(pending.pop(0))
        ready = [each for each in resident if not each or all(signalled[f] >= n for f, n in each[0].waits)]
        if not ready:
            return False
        signalled.update(ready[-1].pop(0).signals if ready[-1] else ())
        resident = [each for each in resident if each]
    return True


def test_a_last_block_reduction_needs_no_waits(ampere):
    out, syncs = emulate("last_block", ampere, sms=4)
    assert out[0] == VALUES.sum()
    assert not any(syncs)


@pytest.mark.parametrize("sms", [1, 4, 16])
def test_a_look_back_scan_waits_even_for_blocks_that_were_emulated_earlier(ampere, sms):
    out, syncs = emulate("look_back", ampere, sms)
    assert out.tolist() == VALUES.cumsum().tolist()
    assert all(counts_awaited(each) for each in syncs[1:])
    assert finishes(syncs, slots=1)


@pytest.mark.parametrize("sms", [3, 16])
def test_a_grid_barrier_records_one_poll_that_waits_for_every_arrival(ampere, sms):
    out, syncs = emulate("grid_barrier", ampere, sms)
    assert out.tolist() == np.roll(VALUES, -2).tolist()
    for counts in map(counts_awaited, syncs):  # The compiler peels a first poll, which may come too early.
        assert len(counts) <= 4
        assert [count for count in counts if count % BLOCKS == 0] == [BLOCKS, 2 * BLOCKS]
    assert finishes(syncs, slots=BLOCKS)
    assert not finishes(syncs, slots=BLOCKS - 1)


def test_a_semaphore_waits_for_the_block_before(ampere):
    out, syncs = emulate("semaphore", ampere, sms=4)
    assert out.tolist() == VALUES.cumsum().tolist()
    assert [max(counts_awaited(each), default=0) for each in syncs] == list(range(BLOCKS))
    assert finishes(syncs, slots=1)


def test_a_lock_is_taken_after_each_earlier_holder_took_and_freed_it(ampere):
    out, syncs = emulate("mutex", ampere, sms=4)
    assert out[0] == VALUES.sum()
    assert [max(counts_awaited(each), default=0) for each in syncs] == list(range(0, 2 * BLOCKS, 2))
    assert finishes(syncs, slots=1)


def test_a_flag_that_nobody_sets_is_a_deadlock(ampere):
    with pytest.raises(
        SimulationError, match=r"(?s)deadlocks.*block \(0, 0, 0\) polls at `LDG.*waits.cu:\d+"
    ):
        emulate("never_released", ampere, sms=4)


def test_a_grid_barrier_over_more_blocks_than_fit_is_a_deadlock(ampere):
    with pytest.raises(SimulationError, match="fill the GPU"):
        emulate("grid_barrier", ampere, sms=1, blocks=40)
