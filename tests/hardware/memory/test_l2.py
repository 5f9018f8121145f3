"""An L2 slice, above a stand-in DRAM that takes 100 cycles."""

from rig import SEGMENT, Rig

from gpusim.hardware.engine.store import Wire
from gpusim.hardware.memory.l2 import L2Slice, L2Wires
from gpusim.hardware.memory.l2_contents import L2Contents
from gpusim.hardware.memory.packet import ATOMIC, PREFETCH, READ, WRITE
from gpusim.plugins.registry import Plugins

HIT = 50 + 1  # With the stand-in crossbar's wire.


def run(requests, changes=None):
    """`requests` are (cycle, kind, segment, sectors[, gaps]). Returns replies' cycles and DRAM's requests."""
    rig = Rig({"l2.slices": 1, "dram.channels": 1} | (changes or {}))
    crossbar, dram = rig.neighbour(), rig.memory(100)
    for cycle, kind, segment, sectors, *gaps in requests:
        packet = rig.packet(kind, segment, crossbar, sectors)
        packet.gaps = sum(gaps)
        rig.put(packet, cycle)
    l2, back = L2Contents(rig.config, Plugins(rig.config)), Wire(rig.inbox, 1)
    rig.run(
        L2Slice(
            rig.inbox, 0, rig.config, l2.caches[0], l2.addresses, None, L2Wires([back], [dram.wire], back, [])
        )
    )
    return crossbar.cycles, [(each.kind, each.segment - SEGMENT, each.sectors) for each in dram.messages]


def test_a_miss_fetches_64_bytes_so_the_next_sector_hits():
    assert run([(0, READ, 0, 0b0001), (500, READ, 0, 0b0010)]) == (
        [100 + HIT, 500 + HIT],
        [(READ, 0, 0b0011)],
    )


def test_hits_leave_at_32_bytes_a_clock():
    assert run([(0, WRITE, 0, 15), (500, READ, 0, 15), (500, READ, 0, 15)]) == (
        [HIT, 500 + HIT, 504 + HIT],
        [],
    )


def test_a_dirty_line_is_written_back_with_its_sectors_when_it_is_evicted():
    assert run([(0, WRITE, 0, 0b0101), (9, WRITE, 1, 1)], {"l2.size": 128, "l2.ways": 1})[1] == [
        (WRITE, 0, 0b0101)
    ]


def test_a_long_line_writes_back_each_of_its_segments():
    writes = [(0, WRITE, 0, 1), (9, WRITE, 1, 2), (20, WRITE, 2, 1)]
    assert run(writes, {"l2.size": 256, "l2.ways": 1, "l2.line_size": 256})[1] == [
        (WRITE, 0, 1),
        (WRITE, 1, 2),
    ]


def test_without_a_credit_for_dram_even_a_hit_waits():
    requests = [(0, WRITE, 1, 1), (10, READ, 0, 1), (20, READ, 1, 1)]
    assert run(requests, {"dram.requests_per_slice": 1})[0] == [HIT, 110 + HIT, 111 + HIT]


def test_a_prefetch_is_answered_at_once_and_its_sectors_come_later():
    assert run([(0, PREFETCH, 0, 1), (500, READ, 0, 1)]) == ([HIT, 500 + HIT], [(READ, 0, 0b0011)])


def test_a_bypassed_slice_sends_everything_on_and_a_perfect_one_nothing():
    requests = [(0, WRITE, 0, 1), (200, READ, 0, 1), (400, ATOMIC, 0, 1)]
    assert [kind for kind, _, _ in run(requests, {"l2.bypass": True})[1]] == [WRITE, READ, READ, WRITE]
    assert run(requests, {"l2.perfect": True}) == ([HIT, 200 + HIT, 400 + HIT], [])


ONE_SET = {"l2.size": 512, "l2.ways": 4}


def test_the_oldest_dirty_line_over_the_share_is_written_back_and_kept():
    writes = [(10 * segment, WRITE, segment, 15) for segment in range(3)]
    cycles, to_dram = run([*writes, (500, READ, 0, 15)], ONE_SET | {"l2.dirty_share": 0.5})
    assert (cycles[-1], to_dram) == (500 + HIT, [(WRITE, 0, 15)])


def test_a_sector_with_gaps_is_read_before_it_is_written_back_unless_they_were_filled():
    ecc = ONE_SET | {"l2.partial_share": 0.25}
    half, other_line = (0, WRITE, 0, 0b0010, 16), (20, WRITE, 1, 1, 16)
    assert run([half, other_line], ecc)[1] == [(READ, 0, 0b0010), (WRITE, 0, 0b0010)]
    assert run([half, (10, WRITE, 0, 0b0010, 16), other_line], ecc)[1] == []
    assert run([half, other_line], ONE_SET)[1] == []


def test_a_line_that_is_written_half_a_sector_at_a_time_is_never_read():
    halves = [(10 * half, WRITE, 0, 1 << half // 2, 16) for half in range(8)]
    assert run(halves, ONE_SET | {"l2.partial_share": 0.25})[1] == []


def test_while_dram_is_busy_the_last_completed_line_stays_dirty():
    busy = ONE_SET | {"l2.partial_share": 0.25, "dram.requests_per_slice": 4}
    writes = [(10 * segment, WRITE, segment, 1, 16) for segment in range(3)]
    assert run(writes, busy)[1] == [(READ, 0, 1), (READ, 1, 1), (WRITE, 1, 1)]


def test_a_write_waits_for_the_reads_of_its_line_and_holds_up_the_slice():
    def replies(written):
        return run([(0, WRITE, 2, 1), (10, READ, 0, 0b0001), (20, WRITE, written, 0b1000), (30, READ, 2, 1)])[
            0
        ]

    assert replies(1) == [HIT, 20 + HIT, 30 + HIT, 110 + HIT]
    assert replies(0) == [HIT, 110 + HIT, 111 + HIT, 112 + HIT]


def test_atomics_wait_for_their_line_without_holding_up_the_slice():
    requests = [(0, WRITE, 2, 1), (10, ATOMIC, 0, 1), (20, ATOMIC, 0, 1), (30, READ, 2, 1)]
    assert run(requests)[0] == [HIT, 30 + HIT, 110 + HIT, 111 + HIT]


def test_with_a_wider_array_a_write_does_not_wait_for_replies():
    requests = [(0, WRITE, 0, 15), (500, READ, 0, 15), (500, READ, 0, 15), (500, WRITE, 1, 15)]
    assert run(requests, {"l2.array_bytes": 128})[0] == [HIT, 500 + HIT, 502 + HIT, 504 + HIT]
