"""Traces that others recorded on real GPUs."""

import csv

import pytest

import gpusim

QUICK = ("atax-v6-excerpt-sm90", "decoder-block-f16-sm89", "flashinfer-prefill-sm80", "matrixmul-32-sm61")
GENERATIONS = ("volta", "turing", "ampere", "ada")


def table(folder, name):
    with (folder / name).open() as file:
        return list(csv.DictReader(file))


def check_counts(folder, apps, preset):
    for row in table(folder, "index.csv"):
        if apps is None or row["app"] in apps:
            records = gpusim.simulate(folder / row["app"], preset).records
            assert len(records) == int(row["kernels"]), row["app"]
            assert sum(each.warp_instructions for each in records) == int(row["warp_instructions"]), row[
                "app"
            ]
            assert sum(each.thread_instructions for each in records) == int(row["thread_instructions"]), row[
                "app"
            ]
            assert all(sum(each.stalls.values()) == each.warp_cycles for each in records), row["app"]


@pytest.mark.parametrize("preset", GENERATIONS)
def test_small_apps_run_on_every_generation(shared_traces, preset):
    check_counts(shared_traces, QUICK, preset)


@pytest.mark.slow
@pytest.mark.parametrize("preset", GENERATIONS)
def test_all_apps_run_on_every_generation(shared_traces, preset):
    check_counts(shared_traces, None, preset)


def test_a_dependent_ffma_costs_what_it_does_on_silicon(shared_traces):
    measured = {
        row["app"]: float(row["cycles_whole_app"])
        for row in table(shared_traces, "hardware.csv")
        if row["profiler"] == "ncu"
    }
    short, long = "ffma-chain-10-sm90", "ffma-chain-40-sm90"
    cycles = {app: gpusim.simulate(shared_traces / app, "h100-pcie").cycles for app in (short, long)}
    ffmas = 30 * 128
    assert (cycles[long] - cycles[short]) / ffmas == pytest.approx(4, rel=0.04)  # The loop adds a little.
    assert cycles[long] - cycles[short] == pytest.approx(measured[long] - measured[short], rel=0.02)


@pytest.mark.parametrize("app", ["decoder-block-f16-sm89", "vectoradd-50k-sm80", "rodinia2-bfs-sm80"])
def test_l1_sectors_agree_with_accelsim(shared_traces, app):
    rows = [row for row in table(shared_traces, "accelsim-results.csv") if row["app"] == app]
    records = gpusim.simulate(shared_traces / app, "rtx3070").records
    for row in rows:
        counters = records[int(row["kernel_id"]) - 1].counters
        assert counters["l1.load_sectors"] == int(row["l1d_read_accesses"])
        assert counters["l1.store_sectors"] == int(row["l1d_write_accesses"])
    assert rows
