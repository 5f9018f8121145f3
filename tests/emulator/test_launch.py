"""The Python API, and what the recorded blocks hold."""

import pickle

import numpy as np
import pytest

from gpusim.emulator.cubin import is_named
from gpusim.errors import InputError, SimulationError
from gpusim.isa.opcode import Space
from gpusim.workloads.launch.workload import launch

SOURCE = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
struct Span { char step; int* data; short size; };
template <int SCALE> __global__ void fill(Span s) { s.data[threadIdx.x % s.size] = SCALE * s.step; }
__global__ void misaligned(char* bytes) { *(int*)(bytes + threadIdx.x) = 1; }
__global__ void endless(int* total) { for (int i = 0; i >= 0; i = (i + 1) % 7) total[i] += 1; }
__global__ void reverse(int* values) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}
__global__ void check(int* values) { printf("%d", *values); assert(threadIdx.x != *values); }
"""
X = np.arange(100, dtype=np.float32)


def saxpy(**changes):
    args = {"a": 2, "x": X, "y": np.ones(100, np.float32), "n": 100}
    return launch(SOURCE, **{"kernel": "saxpy", "grid": 2, "block": 64, "args": args} | changes)


def test_outputs_are_named_after_the_arguments(ampere):
    assert saxpy().outputs(ampere)["y"].tolist() == (2 * X + 1).tolist()


def test_a_block_holds_masks_addresses_and_source_lines(ampere):
    (kernel,) = saxpy().trace(ampere).kernels
    first, last = kernel.blocks()
    assert first.warps[0].steps is first.warps[1].steps is last.warps[0].steps
    tail = last.warps[1]  # Elements 96 to 99.
    accesses = [step for step in tail.steps if step.accesses]
    assert [(kernel.instructions[each.index].line, each.mask) for each in accesses] == [(4, 0b1111)] * 3
    assert [(each.space, each.width, each.offsets) for each in tail.lanes] == [
        (Space.GLOBAL, 4, (0, 4, 8, 12))
    ] * 3
    assert [base % 512 for base in tail.bases] == [96 * 4] * 3
    assert all(each.control is not None for each in kernel.instructions)


def test_scattered_accesses_of_many_warps_are_each_recorded(ampere):
    source = """__global__ void scatter(const int* places, char* marks) {
      int place = places[blockIdx.x * blockDim.x + threadIdx.x];
      if (place % 3) for (int i = 0; i < 2; i++) ((volatile char*)marks)[place + i] = 1;
    }"""
    places = np.random.default_rng(0).integers(0, 9999, (600, 32), np.int32)
    workload = launch(source, grid=150, block=128, args=[places, np.zeros(10_000, np.int8)])
    (kernel,) = workload.trace(ampere).kernels
    start = workload.session(ampere).addresses()["arg1"]
    warps = [warp for block in kernel.blocks() for warp in block.warps]
    for warp, own in zip(warps, places, strict=True):
        for i in (0, 1):
            found = np.array(warp.lanes[1 + i].offsets) + warp.bases[1 + i] - start
            assert found.tolist() == (own[own % 3 != 0] + i).tolist()
        assert warp.lanes[1].mask == sum(1 << lane for lane in range(32) if own[lane] % 3)


def test_sizes_and_block_numbers_may_be_numpys(ampere):
    (kernel,) = saxpy(shared_bytes=np.int64(16), instruction_limit=np.int64(99)).trace(ampere).kernels
    assert [each.number for each in kernel.blocks([np.int64(1)])] == [1]


def test_only_the_chosen_blocks_of_a_huge_grid_are_emulated(ampere):
    (kernel,) = saxpy(grid=2**24).trace(ampere).kernels
    blocks = list(pickle.loads(pickle.dumps(kernel)).blocks([1, 2**24 - 1]))
    assert [(each.number, len(each.warps[0].bases)) for each in blocks] == [(1, 3), (2**24 - 1, 0)]


def test_a_tuple_is_a_struct_and_a_template_is_instantiated(ampere):
    span = (np.int8(3), np.zeros(4, np.int32), np.int16(3))
    workload = launch(SOURCE, kernel="fill<5>", grid=1, block=8, args={"span": span})
    assert workload.outputs(ampere)["span.1"].tolist() == [15, 15, 15, 0]


@pytest.mark.parametrize(
    ("symbol", "names", "others"),
    [
        ("_Z5scalePf", ["scale"], ["scal", "ops::scale"]),
        ("_ZL5scale4Plan", ["scale"], ["Plan"]),
        ("_ZN3ops5scaleILi2EEEvNS_4PlanE", ["scale", "ops::scale"], ["ops", "Plan"]),
        ("_ZN3ops15scale_and_shiftEPf", ["scale_and_shift"], ["scale"]),
    ],
)
def test_a_symbol_answers_only_to_its_own_name(symbol, names, others):
    assert [name for name in names + others if is_named(symbol, name)] == names


def test_one_option_needs_no_list(ampere):
    code = "__global__ void k(int* x) { *x = SEVEN; }"
    assert (
        launch(code, grid=1, block=1, args=[np.zeros(1, np.int32)], options="-DSEVEN=7").outputs(ampere)[
            "arg0"
        ]
        == 7
    )


def test_ptx_is_assembled(ampere):
    ptx = """.version 7.0
    .target sm_70
    .address_size 64
    .entry seven(.param .u64 out) { .reg .u64 a; ld.param.u64 a, [out]; st.u32 [a], 7; ret; }"""
    assert launch(ptx, grid=1, block=1, args=[np.zeros(1, np.int32)]).outputs(ampere)["arg0"] == 7


def test_printf_is_skipped_with_a_note(ampere):
    (kernel,) = (
        launch(SOURCE, kernel="check", grid=1, block=4, args=[np.array([9], np.int32)]).trace(ampere).kernels
    )
    assert len(list(kernel.blocks())) == 1
    assert "printf" in kernel.notes[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"args": [2, X, np.ones(128, np.float32), 101]},
            r"\(36, 0, 0\) of block \(1, 0, 0\).*400 of 'arg1'.*cu:4",
        ),
        ({"args": [2, None, X, 1]}, "address 0x0, which is near no buffer"),
        ({"args": [2, X, X]}, r"takes 4 arguments, with sizes \[4, 8, 8, 4\]"),
        ({"args": [np.float64(2), X, X, 1]}, r"args\[0\]: has 8 bytes, and the kernel takes 4"),
        ({"args": [np.int32(2), X, X, 1]}, r"args\[0\]: the kernel takes a float32"),
        ({"args": [2, [1.0], X, 1]}, "a list cannot be passed"),
        ({"block": (64, 32)}, "1 to 1024 threads"),
        ({"kernel": "daxpy"}, "no kernel named 'daxpy'.*saxpy"),
        ({"kernel": "misaligned", "args": [X]}, r"thread \(1, 0, 0\).*misaligned.*byte 1 of 'arg0'"),
        ({"kernel": "reverse", "args": [X], "shared_bytes": 128}, r"thread \(32, 0, 0\).*shared_bytes"),
        ({"kernel": "check", "args": [np.array([5], np.int32)]}, r"thread \(5, 0, 0\).*fails an assertion"),
    ],
)
def test_a_wrong_launch_is_explained(ampere, changes, message):
    with pytest.raises(InputError, match=message):
        saxpy(**changes).outputs(ampere)


def test_an_endless_loop_stops_at_the_limit(ampere):
    with pytest.raises(SimulationError, match=r"over 2,000 instructions.*cu:9.*instruction_limit"):
        saxpy(kernel="endless", args=[X], instruction_limit=2000).outputs(ampere)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("__global__ void k() { nothing(); }", 'kernel.cu.1.: error: identifier "nothing" is undefined'),
        (b"\x7fELF and no more", "not a whole cubin"),
    ],
)
def test_wrong_code_is_explained(ampere, code, message):
    with pytest.raises(InputError, match=message):
        launch(code, grid=1, block=1).trace(ampere)
