"""Endless loops are reported long before the limit, and loops that end are left alone."""

import numpy as np
import pytest

from gpusim.emulator import dispatch
from gpusim.emulator.batch import Batch
from gpusim.errors import SimulationError
from gpusim.workloads.launch.workload import launch

ENDLESS = {
    "no_exit": "for (;;) x[t] += 1;",
    "unset_flag": "for (int i = 0; !*flag;) flag[1 + threadIdx.x] = i++;",
    "zero_stride": "for (int i = 0; i < 5; i += one - 1) { x[t] += x[t ^ 32]; __syncthreads(); }",
    "missed_bound": "for (unsigned long long i = 0; i != one; i += 2) x[i * t % 128] += 1;",
    "missed_float": "for (float f = 0; f != one; f += 0.3f) x[t] += 1;",
    "cyclic_list": "int i = t; while (i >= 0) i = x[i]; x[t] = i;",
    "busy_body": "for (int i = 0; i != one; i += 2) if (x[t] % 3 != t % 3) x[t] += sinf(x[t]) / (t + 1) + 2;",
    "one_thread": "if (t == 70) for (int i = 0; i < 9; i = (i + one) % 7) x[i] += 1;",
}
# Each is watched at least once, and leaves this in x[0].
ENDING = {
    "counter": ("for (int i = 0; i != 999 * one; ++i) x[t] += x[128] + 1;", 999),
    "counter_in_a_branch": (
        "for (int i = 0; i < 2 * one;) if (++flag[t] % 250 == 0) { x[t] += sinf(i) + 1; ++i; }",
        2,
    ),
    "float_counter": ("for (float f = 0; f != 250 * one; f += 0.25f) x[t] += x[128] + 1;", 1000),
    "own_flag": ("for (int i = 0; !flag[t];) flag[t * one] = (x[t] = ++i) == 400;", 400),
    "other_warp": (
        "if (t < 32) for (int i = 0; !*flag; __nanosleep(9)) x[32 + t] = ++i;"
        "else if (t == 64) { for (int i = 0; i < 500 * one; ++i) { x[0] += x[128] + 1; __nanosleep(9); }"
        "*flag = 1; }",
        500,
    ),
}
BODIES = ENDLESS | {name: body for name, (body, _) in ENDING.items()}
SOURCE = "".join(
    f"__global__ void {name}(volatile int* flag, int* x, int one) {{\n"
    f"int t = blockIdx.x * blockDim.x + threadIdx.x; {body} }}\n"
    for name, body in BODIES.items()
)


def run(kernel, config, **keywords):
    args = {"flag": np.zeros(128, np.int32), "x": np.zeros(129, np.int32), "one": 1}
    return launch(SOURCE, kernel=kernel, args=args, **keywords).outputs(config)["x"]


@pytest.mark.parametrize("kernel", ENDLESS)
def test_an_endless_loop_is_reported_after_a_few_thousand_instructions(ampere, monkeypatch, kernel):
    batches = []
    monkeypatch.setattr(dispatch, "Batch", lambda *args: batches.append(Batch(*args)) or batches[-1])
    with pytest.raises(SimulationError, match=r"endless loop.*1,000,000 instructions.*instruction_limit"):
        run(kernel, ampere, grid=2, block=64)
    assert max(each.w.recorder.steps.max() for each in batches) < 10_000


@pytest.mark.parametrize("kernel", ENDING)
def test_a_long_loop_that_ends_is_not_accused(ampere, kernel):
    assert run(kernel, ampere, grid=1, block=96, instruction_limit=9000)[0] == ENDING[kernel][1]


# The outer loop's branch depends on nothing that the inner loop or the function does.
NESTED = """
__noinline__ __device__ int twice(int value, int count) {
  _Pragma("unroll 1") for (int i = 0; i < count; ++i) value = value * count / count + 2;
  return value;
}
__global__ void loop(int* x, int rounds, int count) {
  int sum = 0;
  _Pragma("unroll 1") for (int round = 0; round < rounds; ++round)
    _Pragma("unroll 8") for (int i = 0; i < count; ++i) sum = (sum ^ x[1]) + 4;
  x[0] = sum;
}
__global__ void calls(int* x, int rounds, int count) {
  int sum = 0;
  _Pragma("unroll 1") for (int round = 0; round < rounds; ++round) {
    if (x[1] == 0) sum = twice(sum, count);
    if (x[2 + round % 2] == 0) sum = twice(sum, count);
  }
  x[0] = sum;
}"""


@pytest.mark.parametrize(
    ("kernel", "rounds", "count"),
    [*(("loop", 8000 // each, each) for each in (24, 64, 200, 1024)), ("calls", 99, 1), ("calls", 40, 3)],
)
def test_an_inner_loop_or_a_second_call_is_not_taken_for_an_iteration(ampere, kernel, rounds, count):
    workload = launch(NESTED, kernel=kernel, grid=1, block=32, args=[np.zeros(4, np.int32), rounds, count])
    assert workload.outputs(ampere)["arg0"][0] == 4 * rounds * count
