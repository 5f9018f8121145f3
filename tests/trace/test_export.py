"""Writing traces for Accel-Sim."""

from array import array

import pytest

from gpusim.errors import InputError
from gpusim.isa.listing import decode
from gpusim.isa.opcode import Space
from gpusim.trace.block import Block, Step, WarpTrace
from gpusim.trace.export import write_accelsim
from gpusim.trace.kernel import HostCopy, Trace
from gpusim.trace.lanes import Lanes
from gpusim.workloads.resolve import load_workload


def test_a_trace_that_was_read_is_written_back_the_same(samples, tmp_path):
    kernel = samples.kernel(samples.mixed_text())
    commands = write_accelsim(Trace("a", [HostCopy(0x7F00, 12), kernel]), tmp_path / "new" / "folder")
    assert commands.read_text() == "MemcpyHtoD,0x0000000000007f00,12\nkernel-1.traceg\n"
    assert samples.contents(load_workload(commands).recording.kernels[0]) == samples.contents(kernel)


@pytest.mark.parametrize(
    ("text", "mask", "access", "line"),
    [
        ("@P0 FFMA R7, -|R4|.reuse, c[0x0][0x8], RZ", 1, None, "1 R7 FFMA 2 R4 R255 0 0"),
        ("SHFL.BFLY PT, R13, R16, 0x10, 0x1f", 1, None, "0 SHFL.BFLY 2 R13 R16 0 31"),
        ("ULDC.64 UR4, c[0x0][0x118]", 1, None, "0 ULDC.64 0 0 0"),
        ("RET.REL.NODEC R8 0x0", 1, None, "1 R8 RET.REL.NODEC 0 0 0"),
        ("LDC R1, c[0x3][R2]", 1, (Space.CONSTANT, (0,)), "1 R1 LDC 0 0 0"),
        ("LDS R1, [UR4+0x8]", 0, None, "1 R1 LDS 1 R255 4 1 0x0 0 0"),
        ("STG.E desc[UR4][R2.64], R7", 0b1110, (Space.GLOBAL, (0, 4, 8)), "0 STG.E 2 R2 R7 4 1 0x100 4 0"),
        ("STG.E [R2.64], R7", 0b1011, (Space.GLOBAL, (0, 4, 8)), "0 STG.E 2 R2 R7 4 2 0x100 4 4 0"),
        ("LD.E R0, [R2.64]", 1, (Space.SHARED, (0,)), "1 R0 LD.E 1 R2 4 2 0xfe0000000100 0"),
    ],
)
def test_a_listing_is_reduced_to_what_the_tracer_sees(samples, tmp_path, text, mask, access, line):
    kernel = samples.kernel(samples.header() + "#BEGIN_TB")
    kernel.instructions = [decode(0x20, text, 0)]
    lanes = [Lanes(access[0], 4, mask, access[1])] if access else []
    warp = WarpTrace([Step(0, mask, bool(access))], array("q", [0x100] * len(lanes)), lanes)
    kernel.blocks = lambda: [Block(0, [warp])]
    write_accelsim(Trace("a", [kernel]), tmp_path)
    assert f"insts = 1\n0020 {mask:08x} {line} \n" in (tmp_path / "kernel-1.traceg").read_text()


def test_a_file_in_the_way_is_reported(samples):
    with pytest.raises(InputError, match="cannot be made a folder"):
        write_accelsim(Trace("a"), samples.write("", "taken"))


def test_an_export_that_fails_midway_leaves_the_earlier_one_whole(samples, tmp_path):
    whole, cut = (
        samples.kernel(samples.mixed_text()),
        samples.kernel(samples.mixed_text()[:-30], "cut.traceg"),
    )
    for name in (names := ("kernel-1.traceg", "kernelslist.g")):
        (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=r"cut\.traceg"):
        write_accelsim(Trace("new", [whole, cut]), tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, "old")
