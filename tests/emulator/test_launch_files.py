"""Launch files, and `gpusim trace` on them."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gpusim.config import load_config
from gpusim.errors import InputError
from gpusim.workloads import launch_session
from gpusim.workloads.cubin_controls import with_cubin_controls
from gpusim.workloads.launch import load_launch_file
from gpusim.workloads.resolve import bundled_examples, load_workload

SILICON = Path(__file__).parents[2] / "silicon"
SOURCE = """#include "step.h"
struct Plan { int* values; int factor; };
__constant__ int bias;
__global__ void set_up(Plan* plan, unsigned* grid, int* values) { *plan = {values, FACTOR}; *grid = 3; }
__global__ void scale(Plan p) { p.values[blockIdx.x] = p.values[blockIdx.x] * p.factor + STEP + bias; }
"""
FILE = """version: 1
source: scale.cu
defines: {FACTOR: 10}
block: 1
buffers:
  values: {file: values.npy}
  plan: {dtype: uint8, shape: 16}
  grid: {dtype: uint32, shape: [1]}
launches:
  - {kernel: set_up, grid: 1, timed: false, args: [{buffer: plan}, {buffer: grid}, {buffer: values}]}
  - {kernel: scale, grid: {bytes_of: grid, size: 4}, args: [{bytes_of: plan}]}
  - kernel: scale
    grid: [1, 1]
    constants: {bias: {dtype: int32, shape: 1, init: {kind: full, value: 100}}}
    args: [{struct: [{buffer: values, offset: 4}, {int32: 2}]}]
"""
EXPECTED = [11, 21 * 2 + 1 + 100, 31, 4]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "scale.cu").write_text(SOURCE)
    (tmp_path / "step.h").write_text("#define STEP 1")
    np.save(tmp_path / "values.npy", np.array([1, 2, 3, 4], ">i4"))
    (tmp_path / "scale.yaml").write_text(FILE)
    return tmp_path / "scale.yaml"


def test_launches_pass_data_grids_and_structs_on(path, ampere):
    workload = load_launch_file(path)
    assert [kernel.header.grid for kernel in workload.trace(ampere).kernels] == [(3, 1, 1), (1, 1, 1)]
    assert workload.outputs()["values"].tolist() == EXPECTED


def test_kernels_read_in_order_are_emulated_once_and_any_order_works(path, ampere, monkeypatch):
    runs, run_grid = [], launch_session.run_grid
    monkeypatch.setattr(launch_session, "run_grid", lambda *args: runs.append(args) or run_grid(*args))
    workload = load_launch_file(path)
    first, second = workload.trace(ampere).kernels
    in_order = [[list(each.warps[0].bases) for each in kernel.blocks()] for kernel in (first, second)]
    assert workload.outputs()["values"].tolist() == EXPECTED
    assert len(runs) == 3
    assert [
        [list(each.warps[0].bases) for each in kernel.blocks()] for kernel in (second, first)
    ] == in_order[::-1]
    assert workload.outputs()["values"].tolist() == EXPECTED


def test_editing_a_header_recompiles(path, ampere):
    assert load_launch_file(path).outputs(ampere)["values"][0] == 11
    path.with_name("step.h").write_text("#define STEP 2")
    assert load_launch_file(path).outputs(ampere)["values"][0] == 12


def test_windows_text_gives_the_same_result(path, ampere):
    for each in (path, path.with_suffix(".cu")):
        each.write_text(each.read_text(), "utf-8-sig", newline="\r\n")
    assert load_launch_file(path).outputs(ampere)["values"].tolist() == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", ":1: version: this gpusim reads format version 1"),
        ("block: 1", "blocks: 1", ":4: blocks: unknown key. Did you mean 'block'"),
        ("block: 1", "", r"launches\[0\].block: is missing"),
        ("scale.cu", "gone.cu", ":2: source: cannot read"),
        ("uint8", "unit8", ":7: buffers.plan.dtype: .*Did you mean 'uint8'"),
        ("values.npy}", "values.npy, dtype: float32}", ":6: .*Make dtype and shape agree"),
        ("{buffer: grid}", "{buffer: gird}", r":10: launches\[0\].args\[1\]: .*Did you mean 'grid'"),
        ("{int32: 2}", "{int32: 2.5}", ":15: .*2.5 does not fit in int32"),
        ("{int32: 2}", "{int: 2}", ":15: .*Did you mean 'int8'"),
        ("value: 100", "low: 1", ":14: .*needs value"),
        ("{bias:", "{bais:", ":14: .*no __constant__ or __device__ variable 'bais'"),
        ("shape: 16", "shape: 8", "reaches byte 16 of 'plan', which has 8"),
    ],
)
def test_a_mistake_is_named_with_its_line(path, ampere, old, new, message):
    path.write_text(FILE.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_launch_file(path).trace(ampere)


def test_the_hint_for_a_cuda_file_is_a_launch_file_that_runs(tmp_path, ampere):
    source = tmp_path / "add.cu"
    source.write_text("__global__ void add(float* x, float a, int n) { x[threadIdx.x] = a + n; }")
    with pytest.raises(InputError, match=r"add\.yaml") as caught:
        load_workload(source)
    source.with_suffix(".yaml").write_text(str(caught.value).partition("\n\n")[2])
    assert load_launch_file(source.with_suffix(".yaml")).outputs(ampere)["x"][0] == 1025


def gpusim_trace(*arguments):
    subprocess.run([sys.executable, "-P", "-m", "gpusim.cli", "trace", *map(str, arguments)], check=True)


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
