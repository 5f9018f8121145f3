"""Launch files, and `gpusim trace` on them."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from cli.invoke import invoke

from gpusim.config import load_config
from gpusim.errors import InputError
from gpusim.workloads.cubin_controls import with_cubin_controls
from gpusim.workloads.launch import session
from gpusim.workloads.launch.buffers import Buffer, Init
from gpusim.workloads.launch.workload import load_launch_file
from gpusim.workloads.resolve import bundled_examples, load_workload

SILICON = Path(__file__).parents[2] / "silicon"
VERSION_1 = Path(__file__).parent / "version-1"
EXPECTED = [11, 21 * 2 + 1 + 100, 31, 4]
OFFSETS = "uint8, shape: 100, init: {kind: offsets, low: 1, high: 10"


@pytest.fixture
def path(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True) / "launch.yaml"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_file_of_version_1_fills_its_buffers_as_the_manual_says(ampere):
    found, rng = load_launch_file(VERSION_1 / "launch.yaml").outputs(ampere), np.random.default_rng
    assert found["ramp"].tolist() == [[1, 1.5], [2, 2.5]]
    assert found["uniform"].tolist() == rng(1).uniform(-1, 1, 4).tolist()
    assert found["integers"].tolist() == rng(2).integers(-9, 9, 4).tolist()
    assert found["offsets"].tolist() == [0, 2, 4, 6]
    assert found["permutation"].tolist() == rng(3).permutation(4).tolist()
    assert found["cycle"].tolist() == [1, 0]


def test_launches_pass_data_grids_and_structs_on(path, ampere):
    workload = load_launch_file(path)
    assert [kernel.header.grid for kernel in workload.trace(ampere).kernels] == [(3, 1, 1), (1, 1, 1)]
    assert workload.outputs()["values"].tolist() == EXPECTED


def test_kernels_read_in_order_are_emulated_once_and_any_order_works(path, ampere, monkeypatch):
    runs, run_grid = [], session.run_grid
    monkeypatch.setattr(session, "run_grid", lambda *args: runs.append(args) or run_grid(*args))
    workload = load_launch_file(path)
    first, second = workload.trace(ampere).kernels
    in_order = [[list(each.warps[0].bases) for each in kernel.blocks()] for kernel in (first, second)]
    assert workload.outputs()["values"].tolist() == EXPECTED
    assert len(runs) == 3
    assert [
        [list(each.warps[0].bases) for each in kernel.blocks()] for kernel in (second, first)
    ] == in_order[::-1]
    assert workload.outputs()["values"].tolist() == EXPECTED


@pytest.mark.parametrize(
    ("include", "option"),
    [
        ('#include "step.h"', "-DUNUSED"),
        ('#define HEADER "step.h"\n#include HEADER', "-DUNUSED"),
        ("#include HEADER", """'-DHEADER="step.h"'"""),
        ("", "--pre-include=step.h"),
    ],
)
def test_editing_a_header_recompiles(path, ampere, include, option):
    edit(path.with_name("scale.cu"), '#include "step.h"', include)
    edit(path, "--use_fast_math", option)
    assert load_launch_file(path).outputs(ampere)["values"][0] == 11
    edit(path.parent / "headers/step.h", "1", "2")
    assert load_launch_file(path).outputs(ampere)["values"][0] == 12


def test_windows_text_gives_the_same_result(path, ampere):
    for each in (path, path.with_name("scale.cu")):
        each.write_text(each.read_text(), "utf-8-sig", newline="\r\n")
    assert load_launch_file(path).outputs(ampere)["values"].tolist() == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", ":2: version: this gpusim reads format version 1"),
        ("block: 1", "blocks: 1", ":8: blocks: unknown key. Did you mean 'block'"),
        ("block: 1", "", r"launches\[0\].block: is missing"),
        ("[1, 1]", f"[{2**64}]", ":30: .*grid.*less than"),
        ("scale.cu", "gone.cu", ":3: source: cannot read"),
        ("scale.cu", "~no-such-user/scale.cu", ":3: source: cannot read"),
        ("scale.cu", '"scale\\0.cu"', ":3: source: .*zero byte"),
        ("[headers]", "h" * 300, "include folder .* does not exist"),
        ("sm_80", "80", "Write `arch` like sm_80"),
        ("uint8", "unit8", ":14: buffers.plan.dtype: .*Did you mean 'uint8'"),
        ("float64", "float", ":17: .*Did you mean 'float32'"),
        ("values.npy}", "values.npy, dtype: float32}", ":13: .*Make dtype and shape agree"),
        ("shape: [2]", "shape: [99999, 999999]", ":15: buffers.grid: .*64 GiB"),
        ("step: 0.5", "step: .nan", ":16: .*start and step must be numbers"),
        ("bfloat16, shape: [2, 2]", "float16, shape: 140001", ":16: .*70001.0 does not fit in float16"),
        # Row starts rise by 5 on average, and so pass 255 long before the end.
        ("int64, shape: 4, init: {kind: offsets, low: 2, high: 3", OFFSETS, ":19: .*not fit in uint8"),
        ("{buffer: plan}", "{buffer: plna}", r":23: launches\[0\].args\[0\]: .*Did you mean 'plan'"),
        ("{int32: 2}", "{int32: 2.5}", ":32: .*2.5 does not fit in int32"),
        ("{int32: 2}", "{int: 2}", ":32: .*Did you mean 'int32'"),
        ("{int32: 2}", "2", ":32: .*should be like"),
        ("value: 100", "low: 1", ":31: .*needs value"),
        ("{bias:", "{bais:", ":31: .*no __constant__ or __device__ variable 'bais'"),
        ("shape: 16", "shape: 8", "reaches byte 16 of 'plan', which has 8"),
    ],
)
def test_a_mistake_is_named_with_its_line(path, ampere, old, new, message):
    edit(path, old, new)
    with pytest.raises(InputError, match=message):
        load_launch_file(path).trace(ampere)


def test_a_saved_array_with_a_damaged_header_is_refused(path):
    saved = path.with_name("values.npy")
    saved.write_bytes(saved.read_bytes().replace(b"(4,)", b"(4, "))
    with pytest.raises(InputError, match=r":13: .*Give a file from numpy\.save"):
        load_launch_file(path)


def test_the_hint_for_a_cuda_file_is_a_launch_file_that_runs(tmp_path, ampere):
    source = tmp_path / "add.cu"
    source.write_text("__global__ void add(float* x, float a, int n) { x[threadIdx.x] = a + n; }")
    with pytest.raises(InputError, match=r"add\.yaml") as caught:
        load_workload(source)
    source.with_suffix(".yaml").write_text(str(caught.value).partition("\n\n")[2])
    assert load_launch_file(source.with_suffix(".yaml")).outputs(ampere)["x"][0] == 1025


def gpusim_trace(*arguments):
    outcome = invoke("trace", *arguments)
    assert outcome.status == 0, outcome.err


def test_the_command_saves_a_trace_buffers_and_counts(path, ampere):
    out, buffers, counts = (path.with_suffix(each) for each in (".gpusim", ".npz", ".csv"))
    gpusim_trace(path, "--out", out, "--buffers", buffers, "--pc-counts", counts)
    assert np.load(buffers)["values"].tolist() == EXPECTED
    rows = csv.DictReader(counts.read_text().splitlines())
    assert [row["warp_instructions"] for row in rows if row["offset"] == "0x0000"] == ["3", "1"]
    assert [len(list(kernel.blocks())) for kernel in load_workload(out).trace(ampere).kernels] == [3, 1]


def test_an_accelsim_trace_regains_its_control_bits_from_the_cubin(tmp_path, ampere):
    case, hopper = SILICON / "cases" / "saxpy_tiny.yaml", load_config("hopper")
    gpusim_trace(case, "--format", "accelsim", "--out", tmp_path)
    exported = load_workload(tmp_path)
    (joined,) = with_cubin_controls(exported, SILICON / "kernels" / "saxpy.sm_90.cubin").trace(hopper).kernels
    (emulated,) = load_launch_file(case).trace(hopper).kernels
    streams = [
        [each.instructions[step.index] for step in next(each.blocks()).warps[0].steps]
        for each in (joined, emulated)
    ]
    assert streams[0] == streams[1]
    with pytest.raises(InputError, match="holds none of the kernels"):
        with_cubin_controls(exported, SILICON / "kernels" / "gather.sm_90.cubin").trace(hopper)


@pytest.mark.parametrize(
    ("gpu", "opcode"),
    [
        ("volta", "HMMA.884"),
        ("turing", "HMMA.1688"),
        ("ampere", "HMMA.16816"),
        ("ada", "HMMA.16816"),
        ("hopper", "HMMA.16816"),
    ],
)
def test_the_bundled_recordings_hold_each_generations_tensor_instructions(gpu, opcode):
    assert bundled_examples()[f"{gpu}/gemm"].suffix == ".gpusim"
    (kernel,) = load_workload(f"{gpu}/gemm").trace(load_config(gpu)).kernels
    names = {kernel.instructions[step.index].opcode.name for step in next(kernel.blocks()).warps[0].steps}
    assert any(name.startswith(opcode) for name in names)
    assert kernel.header.binary_version == load_config(gpu).compute_capability


@pytest.mark.parametrize(
    ("name", "expect"),
    [
        ("gemm", lambda b: (b["c"], b["a"].astype(float) @ b["b"].T)),
        ("transpose", lambda b: (b["out"], b["in"].T)),
        ("softmax", lambda b: (b["out"], np.exp(b["in"]) / np.exp(b["in"]).sum(axis=1, keepdims=True))),
    ],
)
def test_the_bundled_launch_files_agree_with_numpy(ampere, name, expect):
    np.testing.assert_allclose(*expect(load_workload(name).outputs(ampere)), rtol=1e-5)


@pytest.mark.parametrize("count", [1000, 1 << 20, (1 << 21) + 77])
def test_a_permutation_is_numpys_whatever_its_size(count):
    order = np.random.default_rng(5).permutation(count)
    found, cycle = (
        Buffer(np.dtype(np.uint32), (count,), Init(kind=kind, seed=5)).contents()
        for kind in ("permutation", "cycle")
    )
    assert np.array_equal(found, order)
    assert np.array_equal(cycle[order], np.roll(order, -1))
