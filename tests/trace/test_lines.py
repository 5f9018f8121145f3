"""What one instruction line of an Accel-Sim trace means."""

import pytest

from gpusim.isa.instruction import P0, UR0
from gpusim.isa.opcode import Space

LOAD = "0090 ffffffff 1 R4 LDG.E.64.SYS 1 R4 8 1 0x00007f2d93400000 8"


@pytest.mark.parametrize(
    ("line", "line_number"),
    [
        (f"0 0 0 0 {LOAD}", 0),
        (LOAD, 0),
        (f"{LOAD} 0", 0),
        (f"17 {LOAD} 0", 17),
        (f"5 12 {LOAD} 0", 0),
        (f"{LOAD} 0 0 NoVal", 0),
        (f"{LOAD} 0 STORE_DATA I32 1 REG0:T0:0x00000000", 0),
        ("  " + LOAD.replace(" ", "\t"), 0),
    ],
)
def test_every_tracer_version_gives_the_same_load(samples, line, line_number):
    (load, again), warp = samples.warp(line, line, changes={"enable lineinfo": int(line_number > 0)})
    assert (load.pc, load.dests, load.sources, load.line) == (0x90, (4, 5), (4, 5), line_number)
    assert again is load
    assert list(warp.bases) == [0x7F2D93400000] * 2
    assert [(lanes.width, lanes.offsets) for lanes in warp.lanes] == [(8, tuple(range(0, 256, 8)))] * 2


def test_a_line_that_comes_again_has_its_own_address_and_stride(samples):
    accesses = ["1000 4 0", "aB00 4 0", "2000 48 0", "1234567890abc00 48 0", "3000 48", "4000 4 0"]
    _, warp = samples.warp(*(f"0000 00000003 1 R0 LDG.E 1 R2 4 1 0x{each}" for each in accesses))
    assert list(warp.bases) == [0x1000, 0xAB00, 0x2000, 0x1234567890ABC00, 0x3000, 0x4000]
    assert [lanes.offsets[1] for lanes in warp.lanes] == [4, 4, 48, 48, 48, 4]


@pytest.mark.parametrize(
    ("mask", "addresses", "offsets"),
    [
        ("000c0000", "1 0x1000 -1583", (0, -1583)),
        ("00010011", "2 0x1000 -16 48 7", (0, -16, 32)),
        ("00000100", "2 0x1000 7", (0,)),
        ("00000007", "0 0x1000 0x1010 0xff0 7", (0, 16, -16)),
    ],
)
def test_address_encodings(samples, mask, addresses, offsets):
    _, warp = samples.warp(f"0000 {mask} 1 R0 LDG.E.U8 1 R2 1 {addresses}")
    assert (warp.bases[0], warp.lanes[0].mask, warp.lanes[0].offsets) == (0x1000, int(mask, 16), offsets)


def test_one_instruction_may_change_mask_encoding_and_pattern(samples):
    endings = [
        ("00000003", "1 0x100 4"),
        ("00000003", "1 0x200 8"),
        ("00000007", "1 0x300 8"),
        ("00000000", "1 0x0 0"),
        ("00000005", "2 0x400 8"),
        ("00000003", "0 0x500 0x510"),
        ("00000003", "0 0x508 0x510"),
    ]
    instructions, warp = samples.warp(*[f"0010 {mask} 1 R0 LDG.E 1 R2 4 {end}" for mask, end in endings])
    assert len(set(instructions)) == 1
    assert [step.threads for step in warp.steps] == [2, 2, 3, 0, 2, 2, 2]
    assert list(warp.bases) == [0x100, 0x200, 0x300, 0x400, 0x500, 0x508]
    assert [lanes.offsets for lanes in warp.lanes] == [(0, 4), (0, 8), (0, 8, 16), (0, 8), (0, 16), (0, 8)]


def test_generic_addresses_resolve_by_window(samples):
    addresses = ("0x7f0002000040", "0x7f0000fffbc8", "0x7f0003000000")
    _, warp = samples.warp(*[f"0000 00000001 1 R0 LD.E 1 R2 4 2 {address}" for address in addresses])
    assert [lanes.space for lanes in warp.lanes] == [Space.SHARED, Space.LOCAL, Space.GLOBAL]
    assert list(warp.bases) == [0x40, 0xFFFBC8, 0x7F0003000000]


def test_ldsm_uses_eight_rows_of_sixteen_bytes_for_each_matrix(samples):
    _, warp = samples.warp("0000 ffffffff 1 R4 LDSM.16.M88.2 1 R2 2 1 0x0 16")
    assert (warp.lanes[0].width, warp.lanes[0].mask, len(warp.lanes[0].offsets)) == (16, 0xFFFF, 16)


def test_ldc_reads_the_parameters(samples):
    (ldc,), warp = samples.warp("0000 0000000f 1 R4 LDC.64 0 0")
    assert (ldc.constant, warp.bases[0]) == (0x160, 0x160)
    assert (warp.lanes[0].space, warp.lanes[0].distinct()) == (Space.CONSTANT, 1)


@pytest.mark.parametrize(
    ("operands", "dests", "sources"),
    [
        ("1 R32 HMMA.16816.F16 3 R108 R26 R255 0", {32, 33}, {108, 109, 110, 111, 26, 27}),
        ("0 SHFL.BFLY 2 R97 R96 0", {97}, {96}),
        ("0 LOP3.LUT 3 R255 R4 R255 0", {P0}, {4}),
        ("0 ATOMG.E.ADD 3 R7 R2 R5 4 1 0x100 4", {7}, {2, 3, 5}),
        ("1 R8 RET.REL.NODEC 0 0", set(), {8, 9}),
        ("0 R2UR 1 R3 0", set(), {3}),
        ("1 UR4 UIMAD.WIDE 3 UR6 UR7 UR63 0", {UR0 + 4, UR0 + 5}, {UR0 + 6, UR0 + 7}),
        ("1 R2 IMAD.WIDE 2 R9 R6 0 4", {2, 3}, {9, 6, 7}),
        ("1 R2 IMAD.WIDE 2 R9 R6 0 0", {2, 3}, {9, 6}),
        ("0 DSETP.GT.AND 1 R6 0", {P0}, {6, 7}),
        ("1 R0 SEL 2 R1 R2 0", {0}, {1, 2, P0}),
    ],
)
def test_operands_that_the_tracer_misreports_or_omits(samples, operands, dests, sources):
    (instruction,), _ = samples.warp(f"0000 ffffffff {operands}")
    assert (set(instruction.dests), set(instruction.sources)) == (dests, sources)


def test_a_branch_waits_for_the_latest_comparison(samples):
    (compare, branch), _ = samples.warp("0000 ffffffff 0 ISETP.NE.AND 1 R0 0 0", "0010 0000ffff 0 BRA 0 0 96")
    assert ((branch.guard,), branch.immediate) == (compare.dests, 96)


def test_the_shared_half_of_an_asynchronous_copy_is_dropped(samples):
    copy = "{} ffffffff 0 LDGSTS.E.128 2 R1 R2 16 1 {} 16"
    pairs = [("0000", "0x0"), ("0000", "0x7000"), ("0010", "0x200"), ("0010", "0x8000"), ("0020", "0x9000")]
    instructions, warp = samples.warp(*[copy.format(*pair) for pair in pairs])
    assert [instruction.pc for instruction in instructions] == [0, 0x10, 0x20]
    assert list(warp.bases) == [0x7000, 0x8000, 0x9000]


@pytest.mark.parametrize(
    ("operands", "comment", "barrier"),
    [
        ("0 BAR.SYNC 0 0", "", (0, 0)),
        ("0 BAR.SYNC 0 0 3", "", (3, 0)),
        ("0 BAR.ARV 0 0 64", "", (2, 64)),
        ("0 BAR.SYNC 0 0 5 64 Val", "immediate2", (5, 64)),
        ("1 R2 BAR.SYNC 0 0 128 0 Val 1 0x7", "immediate2", (7, 128)),
        ("1 R2 BAR.SYNC 1 R3 0 0 0 Val 1 a 1 60", "immediate2", (10, 96)),
    ],
)
def test_barrier_numbers_and_counts(samples, operands, comment, barrier):
    _, warp = samples.warp(f"0000 ffffffff {operands}", comment=comment)
    assert (warp.steps[0].barrier, warp.steps[0].barrier_threads) == barrier


def test_replay_markers_are_skipped_and_unknown_opcodes_kept(samples):
    instructions, _ = samples.warp(
        "0000 ffffffff 0 REPLAY_START 0 0 0 0", "0000 ffffffff 1 R1 FROB 0 0", "0000 ffffffff 0 NOP 0 0"
    )
    assert [(each.opcode.name, each.opcode.known) for each in instructions] == [
        ("FROB", False),
        ("NOP", True),
    ]


def test_a_comment_between_blocks_is_skipped(samples):
    body = samples.body({"0,0,0": [["0000 ffffffff 0 EXIT 0 0"]], "1,0,0": [["0000 ffffffff 0 EXIT 0 0"]]})
    text = samples.header({"grid dim": "(2,1,1)"}) + body.replace("#END_TB\n", "#END_TB\n# checked\n")
    assert [block.number for block in samples.kernel(text).blocks()] == [0, 1]
