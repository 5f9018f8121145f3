import pytest
from bench import Handmade, Line, gaps, run, workload

import gpusim

HMMA = "HMMA.16816.F32 R{0}, R100, R104, R{0}"


def on(preset, program):
    return gpusim.simulate(workload(Handmade([[program]])), preset, timeline=[0]).records[0]


def test_chained_mmas_run_at_the_shapes_latency():
    assert gaps(run([HMMA.format(0)] * 3)) == [25, 25]


def test_independent_mmas_run_at_its_interval_and_are_counted():
    record = run([HMMA.format(4 * i) for i in range(3)])
    assert gaps(record) == [8, 8]
    assert record.counters["tensor.instructions"] == 3
    assert record.counters["tensor.fma"] == 3 * 16 * 8 * 16
    assert record.counters["tensor.busy_cycles"] == 3 * 8


def test_a_fractional_interval_carries_over():
    record = run([HMMA.format(4 * i) for i in range(5)], changes={"tensor.f16_f32.m16n8k16.interval": 2.5})
    assert gaps(record) == [2, 3, 2, 3]


def test_voltas_four_steps_take_two_cycles_each():
    steps = [f"HMMA.884.F32.F32.STEP{i} R{2 * i}, R20.ROW, R22.COL, R{2 * i}" for i in range(4)]
    assert gaps(on("volta", steps * 2)) == [2] * 7


def test_a_shape_that_the_gpu_lacks_runs_as_equal_work():
    record = on("turing", [HMMA.format(0), HMMA.format(4), HMMA.format(4)])
    assert gaps(record) == [2 * 16, 17 + 16]  # Two m16n8k8 each.
    assert "2 x m16n8k8" in record.notes[0]


def test_a_type_that_the_gpu_lacks_is_refused_with_those_it_has():
    with pytest.raises(gpusim.InputError, match=r"bf16 into f32.*f16_f16, f16_f32 only"):
        on("volta", ["HMMA.16816.F32.BF16 R0, R100, R104, R0"])


def test_a_gpu_without_tensor_cores_says_so():
    none = gpusim.load_config("volta").with_changes({"tensor.f16_f16": None, "tensor.f16_f32": None})
    with pytest.raises(gpusim.InputError, match="no tensor cores"):
        on(none, [HMMA.format(0)])


@pytest.mark.parametrize(("suffix", "matrices"), [("", 1), (".2", 2), (".4", 4)])
def test_ldsm_takes_a_wavefront_for_each_matrix(suffix, matrices):
    record = run([Line(f"LDSM.16.M88{suffix} R4, [R0]", stride=16), "MOV R0, R4"])
    assert record.counters["shared.wavefronts"] == matrices
    assert gaps(record) == [20 + 2 * (matrices - 1)]
