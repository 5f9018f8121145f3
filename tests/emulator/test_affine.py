"""Values that are kept in a compact form must act as their bits do."""

import numpy as np
import pytest

from gpusim.emulator.affine import Affine, as_affine
from gpusim.emulator.disassembly import Line
from gpusim.emulator.operands import Kind, Op, Operand
from gpusim.emulator.register_file import Group, RegisterFile, bits_of
from gpusim.emulator.registers import Registers
from gpusim.emulator.semantics import find

WARPS = 4
R2 = Operand(Kind.REGISTER, 2)
LINES = """
IADD3 R0, R2, -R3, R4
IADD3 R0, P0, P1, R2, R3, R4
IADD3 R0, P0, -R2, R3, RZ
IADD3.X R0, R2, ~R3, RZ, P2, !PT
VIADD R0, R2, 0xfffffff0
IMAD R0, R2, R3, -R4
IMAD.X R0, R2, 0x1, ~R4, P2
IMAD.WIDE R0, R2, R3, R4
IMAD.WIDE R0, R2, -0x8, R4
IMAD.WIDE.U32 R0, R2, R3, R4
LEA R0, P0, R2, R3, 0x4
LEA R0, -R2, R3, 0x2
LEA.HI R0, R2, R3, R4, 0x1d
LEA.HI.X R0, R2, R3, R4, 0x2, P2
LEA.HI.X.SX32 R0, R2, R3, 0x1, P2
SHF.L.U32 R0, R2, R3, RZ
SHF.L.U64.HI R0, R2, 0x3, R4
SHF.R.U32.HI R0, RZ, 0x5, R2
SHF.R.S32.HI R0, RZ, R3, R2
SHF.R.S64 R0, R2, 0x2, R4
LOP3.LUT R0, R2, R3, R4, 0x78, !PT
LOP3.LUT P0, R0, R2, 0x1c, RZ, 0xc0, !PT
LOP3.LUT R0, RZ, R2, RZ, 0x33, !PT
ISETP.GE.AND P0, PT, R2, R3, PT
ISETP.LT.U32.OR P0, PT, R2, R3, P2
ISETP.NE.AND P0, PT, R2, R3, !P2
SEL R0, R2, R3, P2
""".strip().splitlines()
BASES = 0, 0, 1, 5, 31, 64, 1000, 0x7FFFFFF0, 0x80000000, 0xFFFFFF00, 0xFFFFFFFF


def some_value(rng):
    """In the form, and as all its bits."""
    base = BASES[rng.integers(len(BASES))]
    if rng.integers(2):
        return Affine(base), np.full((WARPS, 32), base, np.uint32)
    by_warp = np.arange(WARPS, dtype=np.uint32)[:, None] * np.uint32(rng.choice([0, 3, 32, 1 << 29]))
    by_lane = (np.arange(32, dtype=np.uint32)[None] >> rng.integers(3)) * rng.choice([0, 1, 4, 1 << 26])
    by_lane = by_lane.astype(np.uint32)
    return as_affine(by_warp).plus(as_affine(by_lane)).plus(Affine(base)), by_warp + by_lane + np.uint32(base)


@pytest.mark.parametrize("text", LINES)
def test_an_instruction_does_to_affine_values_what_it_does_to_their_bits(text):
    op, rng, kept = Op(Line(0, text, 0, 0, "", 0)), np.random.default_rng(0), 0
    effect = find(op).effect
    for _ in range(60):
        values, carry, results = [some_value(rng) for _ in range(4)], rng.choice([0, 0xFFFFFFFF, 0xF0]), []
        for form in (0, 1):
            w = Registers(WARPS, 8, 0, {}, set())
            w.predicates[2] = carry
            for index, value in enumerate(values):
                w.write_value(R2, value[form], index)
            effect(w, op)
            kept += isinstance(w.general[0], Affine) or "SETP" in text
            results.append((w.general.stored(0, 2).tobytes(), w.predicates.tobytes()))
        assert results[0] == results[1]
    assert kept >= 5


def test_groups_of_warps_see_what_other_groups_left_in_a_register():
    rng, warps = np.random.default_rng(0), 6
    groups = [
        np.arange(warps),
        *(np.flatnonzero(bits >> np.arange(warps) & 1) for bits in (1, 3, 7, 12, 42, 56)),
    ]
    file, expected = RegisterFile(3, 32, Group(groups[0], warps)), np.zeros((3, warps, 32), np.uint32)
    for _ in range(500):
        ids, (read, written) = groups[rng.integers(len(groups))], rng.integers(3, size=2).tolist()
        file.enter(Group(ids, warps))
        assert (bits_of(file[read]) == expected[read, ids]).all()
        shape = [(1, 1), (len(ids), 1), (1, 32), (len(ids), 32)][rng.integers(4)]
        expected[written, ids] = bits = rng.integers(2, size=shape, dtype=np.uint32) + 7
        file.put(written, as_affine(bits) if 1 in shape and rng.integers(2) else bits)
    assert (file.stored(0, 3) == expected).all()
