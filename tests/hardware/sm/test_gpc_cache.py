"""The GPCs' caches, asked by a stand-in for the SMs."""

from rig import Rig

from gpusim.hardware.core.small_cache import CONSTANT, Fill
from gpusim.hardware.sm.gpc_cache import GpcCaches

TABLE = CONSTANT | 3 << 10  # The first line of the bank that holds __constant__ data.
LEAD = 60 * 3 // 8  # By which the way back is longer than half the round trip.
BACK, L2, DRAM = 80 // 2 + LEAD, 60 + 50 + 60, 100 + 15


def replies(requests, changes=None):
    """`requests` are (cycle, SM, line)."""
    rig = Rig({"sm.count": 4, "sm.gpcs": 2} | (changes or {}))
    sms, launch = rig.neighbour(), rig.launch([[["NOP"]]])
    for cycle, sm, key in requests:
        rig.put(Fill(key, launch, sm, sms.wire), cycle)
    rig.run(GpcCaches(rig.inbox, rig.config))
    return sms.cycles


def test_a_line_comes_from_dram_once_and_another_gpc_finds_it_in_the_l2():
    requests = [(0, 0, TABLE), (1000, 1, TABLE), (2000, 2, TABLE + 3)]
    assert replies(requests) == [DRAM + L2 + BACK, 1000 + L2 + BACK, 2000 + BACK]


def test_the_sms_of_one_gpc_take_turns():
    requests = [(0, 0, TABLE), (1000, 0, TABLE), (1000, 2, TABLE)]
    assert replies(requests)[1:] == [1000 + BACK, 1002 + BACK]


def test_the_launch_brings_the_arguments_and_the_first_code():
    assert replies([(0, 0, CONSTANT), (0, 0, 0), (1000, 0, 511)]) == [400, 400, 1000 + 60 // 2 + LEAD]


def test_a_small_cache_asks_the_l2_again():
    requests = [(0, 0, TABLE), (1000, 0, TABLE + 4), (2000, 0, TABLE)]
    assert replies(requests, {"fetch.gpc_size": "512B"})[-1] == 2000 + L2 + BACK
