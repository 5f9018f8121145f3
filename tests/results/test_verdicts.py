"""Kernels that were each written to have one problem get that verdict, and its line."""

import functools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cli.invoke import invoke

import gpusim

SOURCE = Path(__file__).with_name("problems.cu")
LINES = SOURCE.read_text().splitlines()
# A small part of an A100.
SMALL = {"sm.count": 8, "sm.gpcs": 2, "l2.slices": 8, "l2.size": "4MiB", "dram.channels": 4}

# The kernel, its launch, changes to the GPU, the verdict, and the mark on the line to blame.
PROBLEMS = {
    "strided loads": ("strided", {"grid": 64}, {}, "uncoalesced access", "strided"),
    "strided stores": ("scattered", {"grid": 64}, {}, "uncoalesced access", "scattered"),
    "two lanes of a warp": ("divergent", {"grid": 32}, {}, "divergence", "divergent"),
    "a ninth block": ("chain", {"grid": 9, "shared_bytes": 100_000}, {}, "a tail wave", "churn"),
    "one block": ("chain", {"grid": 1, "block": 1024}, {}, "too few blocks", "churn"),
    "one counter": ("one_counter", {"grid": 32}, {}, "atomics", "one_counter"),
    "a counter and a block to spare": ("one_counter", {"grid": 9}, {}, "atomics", "one_counter"),
    "columns of a tile": ("conflicts", {"grid": 16}, {}, "bank conflicts", "conflicts"),
    "an indexed array": ("local_array", {"grid": 32}, {}, "spills to local memory", "local_array"),
    "large tiles": (
        "chase",
        {"grid": 32, "block": 64, "shared_bytes": 100_000},
        {},
        "low occupancy",
        "chase",
    ),
    "one line": ("one_line", {"grid": 32}, {}, "one hot L2 slice", "one_line"),
    "a narrow fabric": ("stream", {"grid": 128}, {"l2.fabric_bytes": 2}, "the L2's fabric", "stream"),
    "no work": ("stream", {"grid": 8}, {"launch.overhead": 4000}, "launch overhead", "stream"),
    "a stream": ("stream", {"grid": 256}, {"dram.channels": 2}, "DRAM bandwidth", "stream"),
    "one long block": ("uneven", {"grid": 64}, {}, "uneven blocks", "uneven"),
    "sines": ("slow_math", {"grid": 64}, {}, "the sfu pipe", "slow_math"),
    "the second load": ("two_loads", {"grid": 128}, {}, "uncoalesced access", "two_loads"),
    "a double constant": ("doubles", {"grid": 64}, {"pipes.fp64.interval": 64}, "the fp64 pipe", "doubles"),
}


def case(problem):
    kernel, shape, changes, *_ = PROBLEMS[problem]
    arrays = [np.zeros(1 << 18, np.float32) for _ in range(2)]
    workload = gpusim.launch(SOURCE, kernel=kernel, args=arrays, **{"block": 256} | shape)
    return workload, gpusim.load_config("ampere").with_changes(SMALL | {"launch.overhead": 100} | changes)


@functools.cache
def run(problem):
    return gpusim.simulate(*case(problem))


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_known_problem_gets_its_verdict_and_line(problem):
    *_, verdict, mark = PROBLEMS[problem]
    (number,) = (n for n, line in enumerate(LINES, 1) if line.endswith(f"// {mark}"))
    result = run(problem)
    summary = result.summary().partition("  - Also")[0]
    assert list(result.kernels.bottleneck) == [verdict]
    assert f"is limited by {verdict}." in summary and "To try: " in summary
    assert f"problems.cu:{number} `{LINES[number - 1].strip()[:40]}" in summary


def test_the_evidence_has_the_figures_of_the_code():
    assert "loads touch 8.0 times the sectors" in run("strided loads").summary()  # 4 bytes of each 32.
    assert "stores touch 8.0 times the sectors" in run("strided stores").summary()
    assert "a tail wave of 1 after waves of 8" in run("a ninth block").summary()
    assert "limited by shared memory" in run("large tiles").summary()


def test_atomics_that_outlast_the_blocks_are_no_tail_wave():
    summary = run("a counter and a block to spare").summary()
    assert "tail wave" not in summary


def test_a_sound_kernel_has_no_other_findings():
    assert "Also" not in run("a stream").summary()


def test_a_saved_result_gives_the_same_verdict(tmp_path):
    run("one counter").save(tmp_path / "run.json")
    assert gpusim.load_result(tmp_path / "run.json").summary() == run("one counter").summary()


def test_atomics_are_found_without_the_counters_of_single_slices():
    result = run("one counter")
    records = [replace(each, units={}) for each in result.records]
    bare = gpusim.Result(config=result.config, workload="bare", records=records, counters={})
    assert list(bare.kernels.bottleneck) == ["atomics"]


def test_lines_hold_every_warp_cycle():
    result = run("two lanes of a warp")
    assert result.lines[result.stalls.columns].sum().equals(result.stalls.sum())
    (loop,) = result.lines[result.lines.source.str.endswith("// divergent")].itertuples()
    assert loop.warp_instructions == pytest.approx(32 * 8 * 256, rel=0.02)  # Blocks, warps and FMAs.


def test_a_line_has_its_own_sectors_and_conflicts():
    def line(problem, mark):
        lines = run(problem).lines
        return lines[lines.source.str.endswith(f"// {mark}")].iloc[0]

    assert line("strided loads", "strided")["l1.load_sectors"] == 64 * 256  # One for each thread.
    assert line("strided loads", "strided")["l1.store_sectors"] == 0
    assert line("one counter", "one_counter")["l1.atomic_sectors"] == 32 * 8  # One for each warp.
    # Each of a warp's 32 loads takes 32 passes.
    assert line("columns of a tile", "conflicts")["shared.bank_conflicts"] == 16 * 8 * 32 * 31


def test_the_lines_counters_add_up_to_the_kernels():
    result = run("an indexed array")
    names = [name for name in result.lines if name.startswith(("l1.", "shared."))]
    assert "l1.load_misses" in names and result.lines[names].sum().equals(result.counters[names].sum())


def test_a_result_without_counters_by_line_has_no_such_columns():
    result = gpusim.load_result(Path(__file__).with_name("version-1.json"))
    assert "l1.load_sectors" not in result.lines


def test_the_command_prints_the_experiment():
    status, out, _ = invoke("what-if", "vecadd", "--json")
    tried = json.loads(out)
    assert (status, tried["verdict"], tried["settings"]) == (0, "launch overhead", {"launch.overhead": 0})
    assert tried["speedup"] == pytest.approx(tried["before"]["cycles"] / tried["after"]["cycles"])
    assert "With no launch overhead it takes" in invoke("what-if", "vecadd").out
    assert invoke("what-if", "vecadd", "--kernel", "2").status == 2


@pytest.mark.parametrize(
    "problem",
    [
        *("strided loads", "a ninth block", "one counter", "columns of a tile", "an indexed array"),
        *("large tiles", "one line", "a narrow fabric", "no work", "a stream"),
    ],
)
def test_lifting_the_limit_gains(problem):
    tried = gpusim.what_if(*case(problem))
    assert tried.verdict == PROBLEMS[problem][3]
    assert tried.speedup == pytest.approx(tried.before.cycles / tried.after.cycles)
    assert tried.speedup > 1.3
    assert f"a speed-up of {tried.speedup:.2f}" in str(tried)


def test_a_limit_that_no_setting_lifts_is_refused():
    with pytest.raises(gpusim.InputError, match="divergence, for which there is no experiment"):
        gpusim.what_if(*case("two lanes of a warp"))
