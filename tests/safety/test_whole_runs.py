"""What people bring to `gpusim run`: it gives the right figures, or one message and no figures."""

import json
import lzma

import pytest
from cli.invoke import invoke
from study.tiny import HEADER

LOAD = "0000 ffffffff 1 R2 LDG.E 1 R4 4 1 0x7f0000000000 4"
ADD = "0010 ffffffff 1 R4 FADD 2 R2 R2 0"
EXIT = "0ff0 ffffffff 0 EXIT 0 0"


def trace(*blocks, grid=None, threads=64, registers=16, shared=0, version=80):
    """Each block is a list of warps, and each warp a list of lines."""
    text = HEADER.format(name="k").partition("#BEGIN_TB")[0]
    for old, new in {
        "(1,1,1)": f"({grid or len(blocks)},1,1)",
        "(256,1,1)": f"({threads},1,1)",
        "nregs = 16": f"nregs = {registers}",
        "shmem = 0\n": f"shmem = {shared}\n",
        "binary version = 70": f"binary version = {version}",
    }.items():
        text = text.replace(old, new)
    for number, warps in enumerate(blocks):
        text += f"#BEGIN_TB\nthread block = {number},0,0\n"
        for warp, lines in enumerate(warps):
            text += "\n".join([f"warp = {warp}", f"insts = {len(lines)}", *lines, ""])
        text += "#END_TB\n"
    return text


CLEAN = {
    "kernelslist.g": "MemcpyHtoD,0x7f0000000000,128\nkernel-1.traceg\n",
    "kernel-1.traceg": trace([[LOAD, ADD, EXIT]]),
    "gpu.yaml": "extends: ampere\nname: gpu\n",
}


@pytest.fixture
def run(tmp_path):
    """Runs the clean files, but for those that are given."""

    def run(files, *options, folder="app"):
        home = tmp_path / folder
        home.mkdir(exist_ok=True)
        for name, content in (CLEAN | files).items():
            (home / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return invoke("run", home / "kernelslist.g", "--config", home / "gpu.yaml", "--json", *options)

    return run


def kernel_of(outcome):
    assert outcome.status == 0, outcome.err
    (kernel,) = json.loads(outcome.out)["kernels"]
    assert sum(kernel["stalls"].values()) == kernel["warp_cycles"]
    return kernel


def setting(text):
    return {"gpu.yaml": CLEAN["gpu.yaml"] + text}


def code(*blocks, **header):
    return {"kernel-1.traceg": trace(*blocks, **header)}


def test_ordinary_files_give_the_same_result_as_clean_ones(run):
    clean = kernel_of(run({}))
    assert clean["counters"]["dram.read_bytes"] == 0  # The copy was seen.
    files = CLEAN | {"kernelslist.g": "MemcpyHtoD,0x7f0000000000,128,dump.bin\n./kernel-1.traceg\n"}
    untidy = {name: "\ufeff\r\n" + text.replace("\n", "\r\n\r\n").rstrip() for name, text in files.items()}
    assert kernel_of(run(untidy, folder="mes données (2)")) == clean


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("l2.size: 6MiB", "size: 6MiB"),
        ("l2.size: 6 MiB", "size: 6MiB"),
        ("l2.size: 6MB", "size: 6MiB"),
        ("l2.size: 6291456", "size: 6MiB"),
        ("sm.clock: 1.41GHz", "clock: 1410MHz"),
        ("sm.clock: 1.41e9", "clock: 1410MHz"),
        ("launch.overhead: 1e6", "overhead: 1000000"),
    ],
)
def test_spellings_of_a_value(tmp_path, text, expected):
    (tmp_path / "gpu.yaml").write_text(f"extends: rtx-4090\n{text}")
    assert f"  {expected}" in invoke("config", "show", tmp_path / "gpu.yaml").out.splitlines()


@pytest.mark.parametrize(
    ("blocks", "warp_instructions", "thread_instructions", "sectors"),
    [
        pytest.param([[[EXIT]]], 1, 32, 0, id="only EXIT"),
        pytest.param([[[LOAD, EXIT]]], 2, 64, 4, id="a load and EXIT"),
        pytest.param([[[EXIT, LOAD, ADD, EXIT]]], 4, 128, 4, id="EXIT in mid-stream"),
        pytest.param([[[], [LOAD, EXIT]]], 2, 64, 4, id="an empty warp"),
        pytest.param([[], [[LOAD, EXIT]], [[], []]], 2, 64, 4, id="empty blocks"),
        pytest.param([[]], 0, 0, 0, id="nothing but an empty block"),
        pytest.param([[[LOAD.replace("ffffffff", "00000000"), ADD, EXIT]]], 3, 64, 0, id="a zero mask"),
    ],
)
def test_odd_streams_are_counted_exactly(run, blocks, warp_instructions, thread_instructions, sectors):
    kernel = kernel_of(run(code(*blocks)))
    assert kernel["warp_instructions"] == kernel["stalls"]["selected"] == warp_instructions
    assert kernel["thread_instructions"] == thread_instructions
    assert kernel["counters"]["l1.load_sectors"] == sectors


@pytest.mark.parametrize("mode", ["detailed", "fast"])
def test_a_kernel_that_does_nothing_can_be_printed_and_saved(run, tmp_path, mode):
    saved = tmp_path / "empty.json"
    assert kernel_of(run(code([]), "--save", saved, "--mode", mode))["warp_cycles"] == 0
    assert invoke("show", saved).status == 0
    assert "gpu_sim_insn = 0" in invoke("show", saved, "--format", "accelsim").out


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("dram.channels: 24", ""),
        ("dram.channels: 80", ""),
        ("l2: {size: 72MiB, slices: 48}", ""),
        # 40 MiB over 24 slices of 16 ways of 128 bytes is 853.3 sets, and 853 sets make 40,944 KiB.
        ("l2: {size: 40MiB, slices: 24}", "rounded to 40944KiB"),
    ],
)
def test_counts_that_are_no_power_of_two_move_every_byte_once(run, text, note):
    # Each lane is in a line of its own, and the second sweep finds all 256 lines in the L2.
    sweep = [
        f"0000 ffffffff 1 R4 LDG.E.STRONG.GPU 1 R4 4 1 {0x7E0000000000 + step * 32 * 640:#x} 640"
        for step in range(8)
    ]
    outcome = run(code([[*sweep, *sweep, EXIT]]) | setting(f"{text}\nl2.partitions: 1\nl2.fill_size: 32B"))
    counters = kernel_of(outcome)["counters"]
    assert (counters["l2.read_misses"], counters["l2.read_hits"]) == (256, 256)
    assert counters["dram.read_bytes"] == 256 * 32
    assert note in outcome.err
    assert ("rounded" in outcome.err) == bool(note)


def test_an_fp64_interval_of_64_outweighs_a_latency_of_54(run):
    def cycles(length):
        chain = ["0000 ffffffff 1 R2 DFMA 3 R2 R4 R6 0"] * length
        return kernel_of(run(code([[*chain, EXIT]]) | setting("pipes.fp64: {latency: 54, interval: 64}")))

    assert cycles(30)["cycles"] - cycles(20)["cycles"] == 10 * 64


WHOLE = CLEAN["kernel-1.traceg"]
PACKED = {"kernelslist.g": "kernel-1.traceg.xz", "kernel-1.traceg.xz": lzma.compress(WHOLE.encode())[:-30]}
HMMA = "0000 ffffffff 1 R4 HMMA.16816.F32.BF16 3 R8 R12 R4 0"
UNKNOWN = code([["0000 ffffffff 1 R2 FROB 0 0", "0010 ffffffff 1 R2 TWEAK.X 0 0", EXIT]])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"kernel-1.traceg": WHOLE[:-20]}, ["kernel-1.traceg, line"]),
        (PACKED, ["kernel-1.traceg.xz", "cut short"]),
        ({"kernelslist.g": "kernel-1.traceg\nkernel-2.traceg"}, ["line 2", "kernel-2.traceg does not exist"]),
        (code([[LOAD.replace("0x7f0", "0xzz0"), EXIT]]), ["line 19", "address"]),
        (code([[EXIT]], [[EXIT]], grid=1), ["more blocks than its header says"]),
        ({"gpu.yaml": b"\x7fELF\x02\x01\x00\xff"}, ["gpu.yaml:1", "not UTF-8"]),
        ({"gpu.yaml": bytes(64)}, ["gpu.yaml", "binary"]),
        (setting("l2:\n  sise: 1MiB"), ["gpu.yaml:4", "Did you mean 'l2.size'"]),
        (setting("sm:\n  count: 1\n  count: 2"), ["gpu.yaml:5", "already set on line 4"]),
        (setting("pipes.fp32.interval: 0"), ["gpu.yaml:3", "pipes.fp32.interval"]),
        (setting("sm.clock: 3MHz"), ["gpu.yaml:3", "slip of units"]),
        (setting("dram.clock: 10 MHz"), ["gpu.yaml:3", "slip of units"]),
        ({"gpu.yaml": "extends: gpu.yaml"}, ["gpu.yaml -> gpu.yaml"]),
        (code([[EXIT]], threads=1024, registers=128), ["128 registers", "sm.registers"]),
        (code([[EXIT]], shared=200_000), ["shared memory", "shared.carveouts"]),
        (code([[HMMA, EXIT]]) | setting("tensor: {}"), ["HMMA", "no tensor cores"]),
        (code([[HMMA, EXIT]]) | {"gpu.yaml": "extends: turing"}, ["HMMA", "bf16"]),
        (UNKNOWN, ["FROB", "TWEAK", "--unknown-opcodes run"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_mistake_gets_one_message_and_leaves_no_file(run, tmp_path, files, words):
    status, out, err = run(files, "--save", tmp_path / "result.json")
    assert (status, out, err.count("error: ")) == (2, "", 1)
    assert [word for word in words if word not in err] == [], err
    assert [path.name for path in tmp_path.iterdir()] == ["app"]


def test_unknown_opcodes_run_if_asked_and_are_counted(run):
    outcome = run(UNKNOWN, "--unknown-opcodes", "run")
    assert kernel_of(outcome)["warp_instructions"] == 3
    assert "2 instructions with unknown opcodes" in outcome.err


def test_warps_at_different_barriers_are_a_deadlock(run):
    text = trace([[f"00{number}0 ffffffff 0 BAR.SYNC 0 0 {number}", f"{EXIT} 0"] for number in (1, 2)])
    status, out, err = run({"kernel-1.traceg": text.replace("tracer version = 3", "tracer version = 5")})
    assert (status, out, err.count("error: ")) == (1, "", 1)
    assert "barrier 1" in err
    assert "barrier 2" in err


def test_a_saved_trace_opens_under_any_name(tmp_path):
    assert invoke("trace", "vecadd", "--out", str(tmp_path / "saved"))[0] == 0
    original, saved = (
        json.loads(invoke("run", each, "--json")[1]) for each in ("vecadd", str(tmp_path / "saved"))
    )
    assert saved["cycles"] == original["cycles"]
