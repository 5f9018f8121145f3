"""Fast mode against detailed mode, on a budget small enough that these kernels count as large."""

import importlib
import random

import pytest
from bench import HEAP, Handmade, Line, gpu, workload

import gpusim
from gpusim.trace.block import Sync
from gpusim.trace.export import write_accelsim
from gpusim.trace.kernel import Trace

SIMULATE = importlib.import_module("gpusim.run.simulate")
CHIP = {"sm.count": 32, "sm.gpcs": 4, "sm.max_blocks": 2, "l2.slices": 16, "dram.channels": 16}
MATH = ["FFMA R0, R0, R3, R5", "MUFU.EX2 R1, R0", "FADD R0, R1, R1"]


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", 4000)


def both(*kernels, changes=None):
    config = gpu(CHIP | (changes or {}))
    return [gpusim.simulate(workload(*kernels), config, mode=mode).records for mode in ("detailed", "fast")]


def streaming(blocks, address=lambda warp: warp):
    def warp(number):
        return [Line("LDG.E.128 R0, [R8]", at=HEAP + 512 * address(number), stride=16), *MATH]

    return Handmade([[warp(4 * block + each) for each in range(4)] for block in range(blocks)])


def test_a_slice_with_its_share_of_dram_gives_the_whole_chips_time():
    (detailed,), (fast,) = both(streaming(1500))
    assert fast.cycles == pytest.approx(detailed.cycles, rel=0.05)
    assert fast.warp_instructions == 1500 * 4 * 5
    assert fast.counters["dram.read_bytes"] == pytest.approx(1500 * 4 * 512, rel=0.01)
    assert sum(fast.stalls.values()) == fast.warp_cycles
    assert fast.simulated_fraction == pytest.approx(4 / 32, abs=0.01)
    assert fast.estimated_error > 0


def test_steady_waves_are_extrapolated(monkeypatch):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", 1500)
    (detailed,), (fast,) = both(streaming(3000))
    assert fast.cycles == pytest.approx(detailed.cycles, rel=0.05)
    assert fast.warp_instructions == 3000 * 4 * 5
    assert fast.simulated_fraction < 4 / 32


def test_a_gpu_with_too_few_sms_to_slice_still_skips_waves():
    (detailed,), (fast,) = both(streaming(3000), changes={"sm.count": 4})
    assert fast.cycles == pytest.approx(detailed.cycles, rel=0.05)
    assert fast.warp_instructions == 3000 * 4 * 5
    assert fast.simulated_fraction < 0.25


def test_data_that_other_sms_fetch_is_not_fetched_again():
    (detailed,), (fast,) = both(streaming(1500, lambda warp: warp % 601), changes={"l2.size": "4MiB"})
    assert detailed.counters["dram.read_bytes"] == 601 * 512
    assert fast.counters["dram.read_bytes"] == pytest.approx(601 * 512, rel=0.4)  # Not 6000 x 512.
    assert fast.cycles == pytest.approx(detailed.cycles, rel=0.1)


def test_a_shared_table_does_not_hide_the_traffic_of_a_stream_beside_it():
    def warp(number):
        table = Line("LDG.E.128 R12, [R8]", at=2 * HEAP + 512 * (number % 601), stride=16)
        return [table, Line("LDG.E.128 R0, [R8]", at=HEAP + 512 * number, stride=16), *MATH]

    kernel = Handmade([[warp(4 * block + each) for each in range(4)] for block in range(1500)])
    (detailed,), (fast,) = both(kernel, changes={"l2.size": "4MiB"})
    assert fast.counters["dram.read_bytes"] == pytest.approx((6000 + 601) * 512, rel=0.1)
    assert fast.cycles == pytest.approx(detailed.cycles, rel=0.1)


@pytest.mark.parametrize(("budget", "note"), [(4000, "Simulated in full"), (1500, "This estimate is rough")])
def test_a_table_that_the_l2_half_holds_is_run_in_full_or_flagged(monkeypatch, budget, note):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", budget)
    places = random.Random(1).choices(range(1024), k=6000)
    kernel = streaming(1500, places.__getitem__)
    config = gpu(CHIP | {"l2.size": "256KiB", "dram.channels": 2})
    (fast,) = gpusim.simulate(workload(kernel), config, mode="fast").records
    assert fast.notes[-1].startswith(note) and fast.notes[-1].endswith("stays in the L2.")
    assert fast.simulated_fraction == 1 or fast.estimated_error >= 0.3


def test_blocks_that_lose_their_own_data_from_the_l2_are_flagged():
    def warp(number):
        return [
            Line("LDG.E.128.STRONG.GPU R0, [R8]", at=HEAP + 2048 * number + 512 * (turn % 4), stride=16)
            for turn in range(16)
        ]

    kernel = Handmade([[warp(4 * block + each) for each in range(4)] for block in range(400)])
    (detailed,), (fast,) = both(kernel, changes={"l2.size": "256KiB", "dram.channels": 2})
    assert fast.notes[-1].startswith("This estimate is rough")
    assert fast.cycles == pytest.approx(detailed.cycles, rel=2 * fast.estimated_error)
    assert 0.1 <= fast.estimated_error < 0.11


@pytest.mark.parametrize("blocks", [64, 65])
def test_long_loops_are_extrapolated_and_a_tail_block_costs_a_wave(blocks):
    body = [
        Line(text, pc=16 * position) for position, text in enumerate([*MATH, "BAR.SYNC 0x0", "@P0 BRA 0x0"])
    ]
    kernel = Handmade([[body * 400] * 2])
    kernel.header = type(kernel.header)(**vars(kernel.header) | {"grid": (blocks, 1, 1)})
    kernel.made = [kernel.made[0]._replace(number=number) for number in range(blocks)]
    (detailed,), (fast,) = both(kernel)
    assert fast.cycles == pytest.approx(detailed.cycles, rel=0.02)
    assert fast.warp_instructions == blocks * 2 * (5 * 400 + 1)
    assert fast.simulated_fraction < 0.04


def test_a_small_kernel_is_simulated_whole():
    (detailed,), (fast,) = both(streaming(40))
    assert fast == detailed


def test_a_repeated_launch_is_simulated_once():
    detailed, fast = both(*[streaming(40) for _ in range(3)], changes={"l2.between_kernels": "cold"})
    assert [record.simulated_fraction for record in fast] == [1, 0, 0]
    assert [(each.number, each.cycles) for each in fast] == [(each.number, each.cycles) for each in detailed]


def test_a_launch_that_finds_its_data_in_the_l2_is_not_a_repeat():
    detailed, fast = both(*[streaming(40) for _ in range(3)])
    assert [record.simulated_fraction for record in fast] == [1, 1, 0]
    assert [record.cycles for record in fast] == [record.cycles for record in detailed]


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        (lambda number: MATH * (60 if number % 5 == 0 else 1), "differ too much"),
        (lambda number: MATH * (900 if number == 0 else 8), "differ too much"),
        (lambda number: MATH * (900 if number == 699 else 8), "differ too much"),
        (
            lambda _: [Line("LDG.E.STRONG.GPU R0, [R2]", at=HEAP, sync=Sync(waits=((HEAP, 0),)))],
            "wait for each",
        ),
        (lambda _: [Line("RED.E.ADD.STRONG.GPU [R2], R0", at=HEAP)] * 30, "contend for atomics"),
    ],
)
def test_kernels_that_no_slice_can_stand_for_run_in_full(block, reason):
    (detailed,), (fast,) = both(Handmade([[block(number)] for number in range(700)]))
    assert (fast.cycles, fast.simulated_fraction) == (detailed.cycles, 1)
    assert reason in fast.notes[-1]


@pytest.mark.parametrize(("length", "reason"), [(900, "differ too much"), (8, "lacks some of its blocks")])
def test_a_text_trace_shows_blocks_that_the_sample_misses(tmp_path, length, reason):
    kernel = Handmade([[MATH * (length if number == 333 else 8)] for number in range(700)])
    listing = write_accelsim(Trace("odd", [kernel]), tmp_path / "odd")
    if length == 8:
        (file,) = listing.parent.glob("*.traceg")
        file.write_text(file.read_text().rpartition("#BEGIN_TB")[0])
    (fast,) = gpusim.simulate(listing, gpu(CHIP), mode="fast").records
    assert fast.simulated_fraction == 1
    assert reason in fast.notes[-1]
