"""A DRAM channel that moves 16 bytes a cycle, and opens or closes a row in 15."""

import pytest
from rig import SEGMENT, Rig

from gpusim.hardware.memory.address_map import AddressMap
from gpusim.hardware.memory.dram import DramChannel
from gpusim.hardware.memory.packet import READ, WRITE
from gpusim.plugins.dram import DramModel, FrFcfs
from gpusim.plugins.hashing import Modulo

ROW = 8  # Segments.


def run(requests, model=FrFcfs, changes=None):
    rig = Rig({"dram.channels": 1, "dram.banks": 1} | (changes or {}))
    l2 = rig.neighbour()
    for kind, segment, *cycle in requests:
        rig.put(rig.packet(kind, segment, l2), *cycle)
    rig.run(DramChannel(rig.inbox, 0, rig.config, model(rig.config), AddressMap(rig.config, Modulo())))
    return rig, [
        (cycle - 1, each.segment - SEGMENT) for cycle, each in zip(l2.cycles, l2.messages, strict=True)
    ]


def test_only_a_change_of_row_pays_for_activation():
    rig, replies = run([(READ, 0), (READ, 1), (READ, ROW)])
    assert replies == [(15 + 8, 0), (23 + 8, 1), (31 + 15 + 15 + 8, ROW)]
    assert rig.counts("dram.row_hits", "dram.row_misses", "dram.read_bytes") == [1, 2, 3 * 128]


@pytest.mark.parametrize(("timeout", "last"), [(None, 100 + 8), ("20ns", 100 + 15 + 8)])
def test_a_row_that_is_left_alone_closes(timeout, last):
    _, replies = run([(READ, 0), (READ, 1, 40), (READ, 2, 100)], changes={"dram.row_timeout": timeout})
    assert replies == [(15 + 8, 0), (40 + 8, 1), (last, 2)]


@pytest.mark.parametrize(("model", "order"), [(FrFcfs, [0, 1, ROW]), (DramModel, [0, ROW, 1])])
def test_fr_fcfs_lets_the_open_row_go_first(model, order):
    assert [segment for _, segment in run([(READ, 0), (READ, ROW), (READ, 1)], model)[1]] == order


def test_a_write_waits_for_the_reads_and_the_launch_for_the_write():
    rig, replies = run([(WRITE, 1), (READ, 0)])
    assert replies == [(23, 0), (23 + 10 + 8, 1)]  # The bus turns round in 10.
    assert rig.ledger.end == 41
