"""Bad traces get one message with the place, the cause and the remedy."""

import contextlib
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpusim.errors import InputError
from gpusim.workloads.resolve import load_workload


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("(2,1,1)", "(2,0,1)", 2, "three positive numbers"),
        ("(64,1,1)", "(64,64,1)", 3, "over CUDA's 1024 threads"),
        ("shmem = 0", "shmem = lots", 4, "not a number"),
        ("-shmem = 0", "-nregs = 200", 5, "gives nregs twice"),
        ("(2,1,1)", "(1,1,1)", 36, "more blocks than its header says"),
        ("(64,1,1)", "(32,1,1)", 23, "no warp 1"),
        ("block = 1,0,0", "block = 0,0,0", 36, "repeated or out of order"),
        ("warp = 1", "warp = 0", 23, "already has this warp"),
        ("insts = 9", "insts = 10", 23, "fewer instructions than its 'insts'"),
        ("insts = 9", "insts = 8", 22, "'insts' may be too low"),
        ("insts = 9", "insts = 99999999999", 13, "limit of 30,000,000"),
        ("0x7f1000000200", "0x7f10000zz200", 26, "address '7f10000zz200' is not a number"),
        ("0x7f1000000200", "0xdeadbeefdeadbeef", 26, "out of range"),
        ("0x7f1000000200", "garbage", 26, "no address starting with 0x"),
        ("0x7f1000000200 8", "0x7f1000000200 eight", 26, "not a decimal number"),
        ("00000005", "000000ff", 16, "an address to each lane"),
        ("00000005", "0005", 16, "mask of eight digits"),
        ("0000000a", "0000000g", 27, "mask '0000000g'"),
        ("8 1 0x7f1000000000", "8 3 0x7f1000000000", 15, "address encoding is '3'"),
        ("R9 R8", "R9 R256", 21, "'R256' is not a register"),
        ("BAR.SYNC 0 0 1", "BAR.SYNC 0 0 20", 19, "no barrier 20"),
        ("SHFL.BFLY", "HGMMA.64x8x16.F32", 21, "Hopper's warpgroup or bulk-copy"),
        ("SHFL.BFLY", "X" * (2 << 20), 21, "longer than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_line_is_named(samples, old, new, line, cause):
    with pytest.raises(InputError, match=rf"kernel-1\.traceg, line {line}: .*{cause}"):
        samples.contents(samples.kernel(samples.mixed_text().replace(old, new, 1)))


def test_a_wrong_line_of_a_raw_file_is_found_again_after_grouping(samples):
    endings = ("0 NOP 0 0", "1 Q1 MOV 0 0", "0 EXIT 0 0")
    lines = "".join(f"0 0 0 0 00{n}0 ffffffff {ending}\n" for n, ending in enumerate(endings))
    with pytest.raises(InputError, match=r"line 11: .*'Q1' is not a register"):
        samples.contents(samples.kernel(samples.header() + lines, "kernel-1.trace"))


def test_no_cut_of_a_file_goes_unnoticed(samples):
    text = samples.mixed_text().rstrip()
    for length in range(0, len(text), 3):
        with contextlib.suppress(InputError):
            kernel = samples.kernel(text[:length])
            samples.contents(kernel)
            assert text[:length].rstrip().endswith("#END_TB")
            assert "1 of the grid's 2 blocks" in kernel.notes[0]


def test_a_raw_file_that_is_cut_between_two_lines(samples):
    lines = [
        f"0 0 0 {warp} {line}\n"
        for line in ("0000 ffffffff 0 NOP 0 0", "0010 ffffffff 0 EXIT 0 0")
        for warp in (0, 1)
    ]
    text = samples.header({"block dim": "(64,1,1)"}) + "".join(lines[:-1])
    with pytest.raises(InputError, match=r"warp 1 of block 0 does not end in EXIT.*cut short"):
        samples.contents(samples.kernel(text, "kernel-1.trace"))


def test_a_cut_xz_file(samples):
    with pytest.raises(InputError, match=r"cannot be unpacked as xz.*cut short"):
        samples.contents(samples.kernel(lzma.compress(samples.mixed_text().encode())[:-20], "k.traceg.xz"))


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ("kernel-1.traceg\nkernel-404.traceg", r"line 2: .*kernel-404\.traceg does not exist"),
        ("MemcpyHtoD,0x10\nkernel-1.traceg", "line 1: .*Write a copy as"),
        ("MemcpyHtoD,0x10,4\n", "names no kernel"),
        (b"\x7fELF\x00\xff\xfe", "line 1: this is not UTF-8 text"),
        ("kernel-1.traceg".encode("utf-16"), "line 1: this is not UTF-8 text"),
        ("kernel id, kernel mangled name", "line 1: .*neither a kernel file nor a Memcpy"),
        ("MemcpyHtoD,0x10,1,024\nkernel-1.traceg", "line 1: .*Write a copy as"),
        ("MemcpyH2D,0x10,4\nkernel-1.traceg", "line 1: .*Write a copy as"),
        ("kernel" + "s" * 5000, "File name too long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_list_is_refused_before_any_block_is_read(samples, commands, message):
    samples.write(samples.mixed_text())
    with pytest.raises(InputError, match=message):
        load_workload(samples.write(commands, "kernelslist.g"))


def test_what_is_not_a_workload(samples, tmp_path):
    for source, message in [
        ("vecad", "Did you mean vecadd"),
        ("", "no such file"),
        (tmp_path, "has no kernelslist"),
        (42, "not a workload"),
        (samples.write("hello", "a.traceg"), "no '-kernel name"),
        (samples.write(lzma.compress(b"hello"), "packed.traceg"), r"must end in \.xz"),
        (samples.write("hello", "traces.tgz"), "Unpack it"),
        (samples.write("hello", "a.gpusim"), "not a gpusim trace"),
    ]:
        with pytest.raises(InputError, match=message):
            load_workload(source)


PIECES = [b"", b" ", b"\n", b"0x", b"-1", b"9" * 30, b"\xff", b"#END_TB\n", b"R255", b"\0", "²".encode()]


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), min_size=1, max_size=3)
)
def test_damage_gives_an_input_error_or_a_consistent_trace(samples, edits):
    data = samples.mixed_text().encode()
    for where, length, piece in edits:
        start = int(where * len(data))
        data = data[:start] + piece + data[start + length :]
    with contextlib.suppress(InputError):
        for block in samples.kernel(data).blocks():
            for warp in block.warps:
                assert sum(step.accesses for step in warp.steps) == len(warp.bases) == len(warp.lanes)
                assert all(0 < lanes.mask.bit_count() == len(lanes.offsets) for lanes in warp.lanes)
