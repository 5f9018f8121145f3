"""Fast mode against detailed mode, on a budget small enough that these kernels count as large."""

import importlib
import random
from dataclasses import replace

import pytest
from bench import HEAP, Handmade, Line, arrive, bulk_load, gpu, init, wait, workload

import gpusim
from gpusim.run.fast.scaling import extrapolated
from gpusim.trace.block import RANK_SHIFT, Sync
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


def assert_honest(detailed, fast):
    for exact, estimate in zip(detailed, fast, strict=True):
        assert abs(estimate.cycles / exact.cycles - 1) <= estimate.estimated_error
        assert max(estimate.utilisation.values()) <= 1
        assert estimate.achieved_occupancy <= estimate.theoretical_occupancy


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


@pytest.mark.parametrize(("budget", "tolerance"), [(200, 0.3), (900, 0.1)])
def test_a_sample_with_few_blocks_in_each_wave_still_shows_what_neighbours_share(
    monkeypatch, budget, tolerance
):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", budget)

    def block(tile):
        return [
            [Line("LDG.E.128 R0, [R8]", at=HEAP + 4096 * tile + 512 * k, stride=16) for k in range(8)]
            + MATH * 8
        ]

    kernel = Handmade([block(number // 8) for number in range(1600)])
    config = gpu(CHIP | {"sm.max_blocks": 1, "l2.size": "128KiB"})
    (fast,) = gpusim.simulate(workload(kernel), config, mode="fast").records
    assert fast.counters["dram.read_bytes"] == pytest.approx(1600 // 8 * 4096, rel=tolerance)


def test_a_line_that_neighbours_ask_for_together_crosses_the_fabric_once(monkeypatch):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", 2500)
    (fast,) = both(streaming(1500, lambda warp: warp // 32 * 4 + warp % 4), changes={"l2.partitions": 2})[1]
    assert 0 < fast.simulated_fraction < 1
    assert fast.counters["l2.fabric_sectors"] < 1.5 * 188 * 4 * 16  # Groups of eight blocks, warps, sectors.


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


def test_blocks_that_lose_their_own_data_from_the_l2_keep_their_stated_error():
    def warp(number):
        return [
            Line("LDG.E.128.STRONG.GPU R0, [R8]", at=HEAP + 2048 * number + 512 * (turn % 4), stride=16)
            for turn in range(16)
        ]

    kernel = Handmade([[warp(4 * block + each) for each in range(4)] for block in range(400)])
    assert_honest(*both(kernel, changes={"l2.size": "256KiB", "dram.channels": 2}))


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


def test_the_runs_with_more_and_with_fewer_waves_share_one_budget():
    body = [Line(text, pc=16 * position) for position, text in enumerate([*MATH, "@P0 BRA 0x0"])]
    kernel = Handmade([[body * 96]])
    kernel.header = replace(kernel.header, grid=(640, 1, 1))
    kernel.made = [kernel.made[0]._replace(number=number) for number in range(640)]
    (detailed,), (fast,) = both(kernel)
    assert fast.cycles == pytest.approx(detailed.cycles, rel=0.02)
    # Four waves and two would be 48 blocks of 385 instructions, against twice the budget of 4,000.
    assert fast.simulated_fraction * fast.warp_instructions <= 2 * 4000


@pytest.mark.parametrize(("long_blocks", "is_enough"), [(24, True), (6, False)])
def test_blocks_with_an_sm_each_need_no_larger_slice_if_most_are_the_longest(long_blocks, is_enough):
    lengths = [400] * long_blocks + [360] * (32 - long_blocks)
    (detailed,), (fast,) = both(Handmade([[MATH * length] for length in lengths]))
    assert (fast.simulated_fraction == pytest.approx(4 / 32, rel=0.01)) == is_enough
    assert fast.cycles == pytest.approx(detailed.cycles, rel=0.01)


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
        (lambda _: [Line("LDG.E.STRONG.GPU R0, [R2]", at=HEAP)] * 30, "contend for the same"),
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


def test_the_same_lines_in_another_order_are_no_repeat():
    def launch(line):
        return Handmade([[[Line("LDG.E R2, [R2]", at=HEAP + 128 * line(turn)) for turn in range(512)]]])

    changes = {"l1.size": "24KiB", "shared.carveouts": ["8KiB"], "l2.between_kernels": "cold"}
    detailed, fast = both(launch(lambda turn: turn % 256), launch(lambda turn: turn // 2), changes=changes)
    assert detailed[1].cycles < 0.9 * detailed[0].cycles  # Only the second hits in the L1.
    assert fast == detailed


def copying(blocks):
    def warp(number):
        load = Line("LDG.E.128 R0, [R8]", at=HEAP + 512 * number, stride=16)
        return [load, Line("STG.E.128 [R8], R0", at=2 * HEAP + 512 * number, stride=16)]

    return Handmade([[warp(4 * block + each) for each in range(4)] for block in range(blocks)])


def test_runs_that_end_before_the_l2_is_full_do_not_hide_the_write_backs(monkeypatch):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", 300)
    detailed, fast = both(copying(3000), changes={"l2.size": "2MiB", "dram.channels": 8})
    assert_honest(detailed, fast)
    # Of 6 MB that it writes, the L2 can keep at most 2.
    assert fast[0].counters["dram.write_bytes"] > 3000 * 4 * 512 - 2**21


def test_a_small_kernel_writes_back_what_a_sampled_one_left():
    later = streaming(380, lambda warp: 10_000 + warp)
    detailed, fast = both(copying(1500), later, changes={"l2.size": "512KiB", "dram.channels": 8})
    assert_honest(detailed, fast)
    assert fast[1].simulated_fraction == 1 and fast[1].estimated_error < 0.1
    written = [records[1].counters["dram.write_bytes"] for records in (detailed, fast)]
    assert written[1] == pytest.approx(written[0], rel=0.25) and written[0] > 2**16


@pytest.mark.parametrize(("offset", "is_rough"), [(0, False), (64, True)])
def test_updates_of_lines_that_neighbours_share_are_called_rough(monkeypatch, offset, is_rough):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", 1000)

    def warp(at):
        return [Line("LDG.E R0, [R8]", at=at), *MATH, Line("STG.E [R8], R0", at=at)]

    blocks = [[warp(HEAP + offset + 128 * (1500 * row + block)) for row in range(4)] for block in range(1500)]
    (fast,) = gpusim.simulate(workload(Handmade(blocks)), gpu(CHIP), mode="fast").records
    assert any(note.endswith("that their neighbours read.") for note in fast.notes) == is_rough


def test_a_stream_that_waits_for_latency_is_not_called_rough():
    detailed, fast = both(streaming(1500), changes={"sm.max_blocks": 1, "dram.channels": 64})
    assert detailed[0].utilisation["dram"] < 0.4
    assert_honest(detailed, fast)
    assert fast[0].simulated_fraction < 0.2 and not fast[0].notes


def test_a_launch_pays_for_the_writes_that_the_last_one_left():
    kernel = copying(1000)
    detailed, fast = both(kernel, kernel, changes={"l2.size": "2MiB", "dram.channels": 8})
    assert detailed[1].cycles > 1.1 * detailed[0].cycles
    assert all(0 < each.simulated_fraction < 0.5 and not each.notes for each in fast)
    assert fast[1].cycles == pytest.approx(detailed[1].cycles, rel=0.05)


def test_sweeps_over_somewhat_more_than_the_l2_holds_depend_on_their_direction():
    forwards, backwards = streaming(700), streaming(700, lambda warp: 2799 - warp)
    detailed, fast = both(forwards, forwards, backwards)
    assert detailed[2].cycles < 0.9 * detailed[1].cycles
    assert_honest(detailed, fast)


def test_a_small_kernel_after_a_sampled_one_is_an_estimate_too():
    _, small = gpusim.simulate(workload(streaming(1500), streaming(40)), gpu(CHIP), mode="fast").records
    assert small.simulated_fraction == 1 and small.is_estimate


def test_a_rare_long_block_in_a_kernel_too_large_for_the_detailed_mode(monkeypatch):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", 1500)
    detailed, fast = both(Handmade([[MATH * (900 if number == 1400 else 4)] for number in range(1500)]))
    assert_honest(detailed, fast)
    assert fast[0].notes[-1].startswith("This estimate is rough")
    assert fast[0].estimated_error < 0.2
    assert fast[0].warp_instructions == pytest.approx(1499 * 13 + 2701, rel=0.01)


def test_blocks_of_random_lengths_are_sampled_by_their_work():
    lengths = random.Random(2).choices(range(2, 9), k=3000)
    detailed, fast = both(Handmade([[MATH * length] for length in lengths]))
    assert_honest(detailed, fast)
    assert fast[0].simulated_fraction < 0.5 and not fast[0].notes


def test_patches_of_slow_blocks_end_later_on_a_chip_than_on_a_slice():
    slow = random.Random(3).choices([False, True], [11, 1], k=100)
    kernel = Handmade([[MATH * (48 if slow[number // 8] else 3)] for number in range(800)])
    assert_honest(*both(kernel))


def test_a_loop_that_warms_the_l1_is_not_extended_from_its_cold_start(monkeypatch):
    monkeypatch.setattr(SIMULATE, "FAST_BUDGET", 400)

    def warp(number):
        return [
            line
            for turn in range(128)
            for line in (
                Line("LDG.E R2, [R2]", at=HEAP + 128 * (32 * number + turn % 32), pc=0),
                Line("@P0 BRA 0x0", pc=16),
            )
        ]

    detailed, fast = both(Handmade([[warp(block)] for block in range(64)]))
    assert_honest(detailed, fast)
    assert fast[0].counters["l1.load_misses"] == 64 * 32 * 4
    assert fast[0].simulated_fraction < 0.125  # The slice's loops were cut, once they had settled.


def test_a_stride_that_defeats_the_address_hash_is_noticed():
    detailed, fast = both(streaming(1200, lambda warp: 16 * warp), changes={"l2.hash": "modulo"})
    assert fast[0].cycles == detailed[0].cycles
    assert fast[0].notes[-1].startswith("Simulated in full")


def test_an_extension_in_a_straight_line_never_passes_a_peak():
    (run,) = gpusim.simulate(workload(streaming(40)), gpu(CHIP)).records
    short = replace(run, cycles=1000, utilisation={"dram": 0.5})
    long = replace(run, cycles=1500, utilisation={"dram": 0.8})
    # The time would grow to 6,500 cycles, and DRAM's busy cycles to 1,200 + 10 x 700.
    whole = extrapolated(short, long, 10, gpu(CHIP))
    assert whole.cycles == pytest.approx(8200, abs=1) and whole.utilisation["dram"] == pytest.approx(
        1, abs=1e-3
    )


def test_contended_lines_are_found_however_their_touches_are_parted(monkeypatch):
    atomics = [Line("RED.E.ADD.STRONG.GPU [R2], R4", at=HEAP + 128 * line) for line in range(3)]
    run = workload(Handmade([[atomics * 4] * 4] * 1500))
    (whole,) = gpusim.simulate(run, gpu(CHIP), mode="fast").records
    monkeypatch.setattr("gpusim.run.fast.hot_spots._SORTED_AT_ONCE", 50)
    assert gpusim.simulate(run, gpu(CHIP), mode="fast").records == [whole]
    assert any("contend for atomics" in note for note in whole.notes)


def test_extended_write_backs_stop_at_what_was_written():
    (run,) = both(streaming(4))[0]
    short, long = (
        replace(run, counters=run.counters | {"l2.write_misses": 100, "l2.writeback_sectors": sectors})
        for sectors in (0, 40)
    )
    assert extrapolated(short, long, 1, gpu(CHIP)).counters["dram.write_bytes"] == 80 * 32
    assert extrapolated(short, long, 10, gpu(CHIP)).counters["dram.write_bytes"] == 100 * 32


def test_whole_clusters_are_sampled_and_only_the_sms_that_they_reach_count():
    def block(number):
        own, tiles = number % 4 << RANK_SHIFT, range(8 * number, 8 * number + 8)
        rounds = (
            [arrive(own, 1024), bulk_load(HEAP + 1024 * i, 1024, own), *wait(own, i % 2)] for i in tiles
        )
        return [[init(own, 1), *(line for each in rounds for line in each), "UCGABAR_ARV", "UCGABAR_WAIT"]]

    kernel = Handmade([block(number) for number in range(768)], cluster=4)
    detailed, fast = both(kernel, changes={"cluster.groups": [8, 4, 2, 2]})
    assert fast[0].simulated_fraction < 1 / 2
    assert fast[0].counters["tma.load_bytes"] == 768 * 8 * 1024
    assert fast[0].cycles == pytest.approx(detailed[0].cycles, rel=0.1)
