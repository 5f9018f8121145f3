"""Traces that were recorded on real GPUs."""

import csv

import pytest

from gpusim.workloads.resolve import load_workload


@pytest.mark.parametrize("long", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_instruction_counts_equal_the_index(shared_traces, long):
    with (shared_traces / "index.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (int(row["warp_instructions"]) > 500_000) == long]
    assert rows
    for row in rows:
        kernels = load_workload(shared_traces / row["app"]).recording.kernels
        warps = threads = 0
        for kernel in kernels:
            for block in kernel.blocks():
                warps += sum(len(warp.steps) for warp in block.warps)
                threads += sum(step.threads for warp in block.warps for step in warp.steps)
            assert all(instruction.opcode.known for instruction in kernel.instructions), row["app"]
        counts = [int(row[key]) for key in ("kernels", "warp_instructions", "thread_instructions")]
        assert [len(kernels), warps, threads] == counts, row["app"]


def test_grouping_a_raw_file_gives_what_the_post_processor_gave(shared_traces, samples):
    folder = shared_traces / "decoder-block-f16-sm89"
    (raw,) = load_workload(next(folder.glob("kernelslist_ctx*"))).recording.kernels
    (grouped,) = load_workload(folder).recording.kernels
    assert raw.path != grouped.path
    assert samples.contents(raw) == samples.contents(grouped)


def test_the_compiled_reader_agrees_with_its_source(run_both_builds, samples):
    script = f"""
from gpusim.workloads.resolve import load_workload

(kernel,) = load_workload({str(samples.write(samples.mixed_text()))!r}).recording.kernels
for warp in (warp for block in kernel.blocks() for warp in block.warps):
    steps = [step for step in warp.steps if step.accesses]
    for step, base, lanes in zip(steps, warp.bases, warp.lanes):
        action = kernel.instructions[step.index].opcode.action
        print(step.mask, base, *lanes.lines(base), *lanes.repeats(base), lanes.wavefronts(base, action))
print(kernel.instructions)
"""
    compiled, interpreted = run_both_builds(script)
    assert compiled == interpreted
    assert compiled.count("\n") == 4 * 5 + 1
