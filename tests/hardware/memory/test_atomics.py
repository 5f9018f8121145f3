"""The L2's unit for atomics, which takes a sector a cycle and adds floats in three."""

import pytest
from rig import Rig

from gpusim.hardware.engine.link import TICK_BITS
from gpusim.hardware.memory.atomics import AtomicUnit
from gpusim.hardware.memory.packet import REDUCTION


@pytest.mark.parametrize(
    ("float_bits", "lines", "cycles"),
    [(0, [0, 0, 0, 0], [0, 1, 2, 3]), (32, [0, 0, 0, 0], [0, 3, 6, 9]), (32, [0, 0, 1, 0], [0, 3, 2, 6])],
)
def test_only_floats_on_one_line_wait_for_each_other(float_bits, lines, cycles):
    rig = Rig({})
    unit, sm = AtomicUnit(rig.config.l2, 1.0), rig.neighbour()
    atomics = [rig.packet(REDUCTION, line, sm, sectors=1) for line in lines]
    for atomic in atomics:
        atomic.float_bits = float_bits
    assert [unit.perform(atomic, cycle << TICK_BITS) for cycle, atomic in enumerate(atomics)] == cycles
