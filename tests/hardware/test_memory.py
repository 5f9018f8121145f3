"""Shared memory, the caches, the crossbar and DRAM, to the cycle."""

import pytest
from bench import DRAM, HEAP, L1_HIT, L2_HIT, Line, chase, gaps, issues, run, run_blocks, stalls_at

from gpusim.plugins.hashing import Mix

SKIP_L1 = "LDG.E.STRONG.GPU"
MODULO = {"l2.hash": "modulo"}


def counters(record, prefix, *names):
    return [record.counters[f"{prefix}.{name}"] for name in names]


@pytest.mark.parametrize(("stride", "wavefronts"), [(0, 1), (4, 1), (8, 2), (128, 32), (132, 1)])
def test_bank_conflicts_add_two_cycles_a_wavefront(stride, wavefronts):
    record = run([Line("LDS R0, [R1]", stride=stride), "MOV R2, R0"])
    assert gaps(record) == [20 + 2 * (wavefronts - 1)]
    assert counters(record, "shared", "wavefronts", "bank_conflicts") == [wavefronts, wavefronts - 1]


def test_shared_atomics_on_one_address_go_one_lane_at_a_time():
    assert run([Line("ATOMS.ADD R0, [R1], R2", stride=0)]).counters["shared.wavefronts"] == 32


def test_a_full_mio_queue_throttles_the_warp():
    stores = [Line("STS [R1], R2", stride=128)] * 4  # 32 cycles each in the LSU
    record = run(stores, changes={"mio.queue": 1, "mio.lsu_slots": 1})
    # The first leaves at once. The second leaves when the first's slot comes back, after two hops of 10.
    # The third needs the second's slot: it starts at 10 + 32, and the credit takes 10 more.
    assert issues(record) == [0, 1, 21, 53]
    assert stalls_at(record, 3) == {"mio_throttle": 31}


def test_a_full_lg_queue_has_a_state_of_its_own():
    record = run([Line("STG.E [R2], R0", at=HEAP)] * 3, changes={"mio.lg_queue": 1, "mio.lg_slots": 1})
    assert stalls_at(record, 2) == {"lg_throttle": 19}


def test_each_level_has_its_latency():
    record = run(chase([HEAP, HEAP, HEAP + 32]))
    # The miss fetches 64 bytes into the L2, but only its own sector into the L1.
    assert gaps(record) == [DRAM + 4, L1_HIT, L2_HIT]
    assert counters(record, "l1", "load_hits", "load_misses") == [1, 2]
    assert counters(record, "l2", "read_hits", "read_misses", "fill_sectors") == [1, 1, 2]
    assert record.counters["dram.read_bytes"] == 64


def test_a_strong_load_skips_the_l1():
    assert gaps(run(chase([HEAP, HEAP], SKIP_L1))) == [DRAM + 4, L2_HIT]


def test_misses_to_a_sector_on_its_way_are_merged():
    record = run(*[[Line("LDG.E R0, [R2]", at=HEAP)]] * 3)
    assert counters(record, "l1", "load_sectors", "load_merged", "load_misses") == [12, 8, 4]
    assert record.counters["l2.read_sectors"] == 4


def test_the_l2_merges_the_misses_of_two_sms():
    record = run_blocks([[[Line("LDG.E R0, [R2]", at=HEAP)]]] * 2)
    assert counters(record, "l2", "read_merged", "read_misses") == [4, 4]
    assert record.counters["dram.read_bytes"] == 128


def test_shared_memory_takes_its_space_from_the_l1():
    def hits(shared_bytes):
        lines = [Line("LDG.E R0, [R2]", at=HEAP + 128 * i, mask=1) for i in range(64)]
        small = {"l1.size": "16KiB", "shared.carveouts": [0, "12KiB"], "shared.reserved": 0}
        record = run(lines * 2, changes=small, shared_bytes=shared_bytes)
        return record.counters["l1.load_hits"]

    assert (hits(0), hits(12 * 1024)) == (64, 0)  # 8 KiB are read twice.


@pytest.mark.parametrize(("policy", "hits"), [("lru", 2), ("fifo", 1)])
def test_replacement_policies_keep_different_lines(policy, hits):
    two_lines = {"l1.size": 256, "shared.carveouts": [0], "shared.reserved": 0, "l1.replacement": policy}
    record = run(chase(HEAP + 128 * line for line in (0, 1, 0, 2, 0)), changes=two_lines)
    assert record.counters["l1.load_hits"] == hits


def test_the_tag_stage_takes_four_lines_a_cycle():
    warm = [Line("STG.E [R2], R0", at=HEAP, stride=132), "MEMBAR.SC.GPU"]
    loads = [Line(f"LDG.E R{8 + i}, [R2]", at=HEAP, stride=132) for i in range(2)]
    assert sum(gaps(run([*warm, *loads, "MOV R0, R9"]))[2:]) == 32 // 4 + L1_HIT


def test_an_sm_out_of_credits_waits_for_a_reply():
    loads = [Line(f"LDG.E R{8 + i}, [R2]", at=HEAP + 32 * i, mask=1) for i in range(2)]
    record = run([*loads, "MOV R0, R9"], changes={"l1.outstanding": 1})
    # The second starts when the first's reply reaches the L1, 20 cycles before it is usable.
    assert issues(record)[2] == (DRAM + 4 - 20) + (L2_HIT - 10)


def test_local_memory_interleaves_the_threads_of_a_warp():
    record = run(*[[Line("LDL.64 R0, [R1]", at=0xFFFC00, stride=0)]] * 2)
    # Two words a thread make two full lines, and each warp has its own.
    assert counters(record, "l1", "local_load_sectors", "load_misses") == [16, 16]


def test_stores_stay_in_the_l2_and_fetch_nothing():
    record = run([Line("STG.E [R2], R0", at=HEAP, mask=0xFF)] * 2)
    assert counters(record, "l2", "write_misses", "write_hits") == [1, 1]
    assert counters(record, "dram", "read_bytes", "write_bytes") == [0, 0]


@pytest.mark.parametrize(("between", "l2_sectors"), [([], 16), (["MUFU.EX2 R8, R8"] * 5, 4 * 16)])
def test_a_struct_written_field_by_field_reaches_the_l2_once_if_quickly(between, l2_sectors):
    fields = [Line("STG.E [R2], R0", at=HEAP + 4 * field, stride=16) for field in range(4)]
    record = run([line for field in fields for line in (field, *between)])
    assert (record.counters["l1.store_sectors"], record.counters["l2.write_sectors"]) == (4 * 16, l2_sectors)


@pytest.mark.parametrize("stride", [132, 516, 1028])
def test_the_tag_banks_spread_power_of_two_strides(stride):
    loads = [Line(f"LDG.E R{i}, [R60]", at=HEAP, stride=stride) for i in range(2)]
    record = run([*loads, "IADD3 R2, R0, R1, RZ", *loads, "IADD3 R2, R0, R1, RZ"])
    assert issues(record)[5] - issues(record)[3] == 32 // 4 + L1_HIT


def test_lines_in_one_tag_bank_are_looked_up_in_turn():
    offsets = tuple(128 * line + 4 * lane for lane, line in enumerate((0, 5, 10, 15, 17, 20, 27, 30)))
    loads = [Line(f"LDG.E R{i}, [R60]", at=HEAP, mask=0xFF, offsets=offsets) for i in range(2)]
    record = run([*loads, "IADD3 R2, R0, R1, RZ", *loads, "IADD3 R2, R0, R1, RZ"])
    assert issues(record)[5] - issues(record)[3] == 8 + L1_HIT  # Their digits in base four all cancel.


def test_a_store_with_no_active_lane_still_takes_a_wavefront():
    assert run([Line("STS [R1], R2", mask=0)] * 3).counters["l1.wavefronts"] == 3


def test_dirty_lines_are_written_back_when_evicted():
    two_lines = {"l2.slices": 1, "l2.ways": 2, "l2.size": 256}
    record = run([Line("STG.E [R2], R0", at=HEAP + 128 * i) for i in range(5)], changes=two_lines)
    assert record.counters["dram.write_bytes"] == 3 * 128


def test_a_fence_waits_for_the_stores_and_then_goes_to_the_l2():
    record = run([Line("STG.E [R2], R0", at=HEAP, mask=1), "MEMBAR.SC.GPU", "NOP"])
    assert issues(record)[2] == 3 * 2 + (60 + 50 + 60) + L2_HIT  # It follows three operands.
    assert set(stalls_at(record, 2)) == {"membar"}


def test_a_block_fence_stays_in_the_sm():
    assert gaps(run(["MEMBAR.SC.CTA", "NOP"])) == [L1_HIT]


def test_atomics_on_one_address_hold_the_slice():
    def time(stride, kind="F32"):
        atomics = [
            Line(f"ATOMG.E.ADD.{kind}.STRONG.GPU PT, R{8 + i}, [R2], R0", HEAP, stride, 0xFF)
            for i in range(2)
        ]
        return sum(gaps(run([*chase([HEAP]), *atomics, "MOV R0, R9"]))[2:])

    # Eight lanes on one word take 8 x 3 clocks. Otherwise the operand bus, 3 x 2 cycles, parts the two.
    assert (time(0), time(4)) == (L2_HIT + 24, L2_HIT + 6)
    assert time(0, "S32") == L2_HIT + 1 + 8  # The port takes 1 + 8 flits.


def test_depbar_waits_for_all_but_the_latest_groups():
    def wait(allowed):
        hit, miss = (Line("LDGSTS.E [R0], [R2.64]", at=at, mask=1) for at in (HEAP, HEAP + 4096))
        program = [*chase([HEAP]), hit, "LDGDEPBAR", miss, "LDGDEPBAR", f"DEPBAR.LE SB0, {allowed:#x}", "NOP"]
        return sum(gaps(run(program))[2:])

    # Each copy sends three operands, and each commit counts as one.
    assert wait(2) == 5
    assert wait(1) == 6 + L1_HIT
    assert wait(0) == 8 + DRAM + 4 + 1  # The copy lands a cycle after its data arrives.


def test_a_copy_to_a_misaligned_row_fetches_its_sectors_twice():
    # Two rows of 64 bytes, the second of which lands 16 bytes into a sector of shared memory.
    offsets = (0, 16, 32, 48, 1024, 1040, 1056, 1072)
    copy = Line("LDGSTS.E.BYPASS.128 [R0], [R2.64]", at=HEAP, mask=0xFF, offsets=offsets, skewed=0xF0)
    assert counters(run([copy]), "l1", "load_sectors", "wavefronts") == [2 + 2 * 2, 0]


def test_up_to_four_reads_of_a_line_share_a_reply():
    blocks = [[[Line("LDG.E R0, [R2]", at=HEAP)]]] * 6
    record = run_blocks(blocks, {"fetch.gpc_interval": 0.01, "sm.count": 6, "l2.coalescing": 4})
    assert counters(record, "l2", "read_sectors", "coalesced_sectors") == [6 * 4, (3 + 1) * 4]


def test_a_shared_reply_takes_its_gpcs_port_once():
    blocks = [[[Line("LDG.E R0, [R2]", at=HEAP)]]] * 4
    changes = {"fetch.gpc_interval": 0.01, "sm.count": 4, "l2.coalescing": 4, "crossbar.gpc_reply_bytes": 1}
    record = run_blocks(blocks, changes)
    assert record.utilisation["crossbar"] == pytest.approx(128 / record.cycles)


def test_only_the_sms_of_one_gpc_share_a_reply():
    blocks = [[[Line("LDG.E R0, [R2]", at=HEAP)]]] * 4
    changes = {"fetch.gpc_interval": 0.01, "sm.count": 4, "sm.gpcs": 3, "l2.coalescing": 4}
    assert run_blocks(blocks, changes).counters["l2.coalesced_sectors"] == 4  # SMs 0 and 3.


def test_the_far_partition_costs_the_fabric_and_a_second_slice_once():
    halves = MODULO | {"l2.partitions": 2, "sm.gpcs": 2}
    near, far = HEAP, HEAP + 512
    record = run(chase([near, far, far], SKIP_L1), changes=halves)
    assert gaps(record) == [DRAM + 4, DRAM + 4 + 70 + 50 + 70, L2_HIT]
    assert counters(record, "l2", "read_sectors", "fabric_sectors") == [3, 2]


def test_an_open_row_saves_its_activation():
    record = run(chase([HEAP, HEAP + 128]))
    assert gaps(record) == [DRAM + 4, DRAM + 4 - 15]
    assert counters(record, "dram", "row_hits", "row_misses") == [1, 1]


@pytest.mark.parametrize(("model", "row_hits"), [("fr-fcfs", 2), ("fcfs", 0)])
def test_fr_fcfs_serves_the_open_row_first(model, row_hits):
    one_bank = MODULO | {"dram.model": model, "dram.channels": 1, "dram.banks": 1}
    alternating = Line("LDG.E R0, [R2]", at=HEAP, mask=15, offsets=(0, 1024, 128, 1152))
    assert run([alternating], changes=one_bank).counters["dram.row_hits"] == row_hits


def test_a_write_between_reads_turns_the_bus_round():
    def time(turnaround):
        one_line = {"l2.slices": 1, "l2.ways": 1, "l2.size": 128, "dram.channels": 1, "dram.queue": 1}
        program = [Line("STG.E [R6], R0", at=HEAP), *chase([HEAP + 128])]
        return gaps(run(program, changes=one_line | {"dram.turnaround": f"{turnaround}ns"}))[1]

    assert time(25) - time(0) == 25


def test_dram_runs_on_its_own_clock():
    assert gaps(run(chase([HEAP]), changes={"dram.clock": "250MHz"})) == [DRAM + 4 * 4]


@pytest.mark.parametrize(
    ("port", "cycles_a_line"),
    [("crossbar.sm_reply_bytes", 16), ("crossbar.gpc_reply_bytes", 16), ("l2.bytes_per_clock", 16)],
)
def test_the_narrowest_port_spaces_the_replies(port, cycles_a_line):
    loads = [Line(f"{SKIP_L1} R{8 + i}, [R2]", at=HEAP) for i in range(3)]
    program = [Line("STG.E [R2], R0", at=HEAP), "MEMBAR.SC.GPU", *loads, "MOV R0, R10"]
    assert sum(gaps(run(program, changes={port: 8}))[2:]) == L2_HIT + 2 * cycles_a_line


def test_two_sms_contend_for_their_gpcs_request_port():
    def cycles(gpcs):
        stores = [Line("STG.E [R2], R0", at=HEAP + 512 * i) for i in range(40)]
        return run_blocks([[stores]] * 2, {"crossbar.gpc_request_bytes": 4, "sm.gpcs": gpcs}).cycles

    assert cycles(1) - cycles(2) == pytest.approx(40 * 128 / 4, abs=4)


@pytest.mark.parametrize("count", [7, 24, 80])
def test_any_count_of_slices_is_evenly_loaded(count):
    policy = Mix()
    contiguous = [policy.index(number, count) for number in range(1000 * count, 1100 * count)]
    strided = [policy.index(number * count * 64, count) for number in range(400 * count)]
    assert {contiguous.count(index) for index in range(count)} == {100}
    assert all(320 < strided.count(index) < 480 for index in range(count))  # Four standard deviations.
