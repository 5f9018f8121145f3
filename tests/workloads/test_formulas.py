"""Formula layers, and the other keys that version 2 of the network file brings."""

import importlib
import math
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpusim
from gpusim.errors import InputError
from gpusim.workloads.formulas.expression import Load, affine, coordinates, reshape
from gpusim.workloads.formulas.formula import Formula
from gpusim.workloads.formulas.text import parse, spell

INPUTS = "{x: [rows, 64], gain: [64], ids: {shape: [rows], type: int32, range: [0, 8]}}"


@pytest.fixture
def network(tmp_path):
    def load(*layers, top="", rows=32):
        lines = [f"parameters: {{rows: {rows}}}", f"inputs: {INPUTS}", top, "layers:"]
        (tmp_path / "net.yaml").write_text("\n".join([*lines, *(f"  - {{{each}}}" for each in layers)]))
        return gpusim.load_workload(tmp_path / "net.yaml")

    return load


def formula(text, shape="[rows, 64]", more=""):
    return f"name: y, op: formula, formula: '{text}', shape: {shape}, {more}"


def test_a_file_of_version_2_stays_readable():
    network = gpusim.load_workload(Path(__file__).parent / "data/network-version-2.yaml")
    shapes = [network._file.shapes[name] for name in ("scores", "attention", "convolution")]
    assert shapes == [(1, 16, 16), (1, 16, 64), (1, 2, 4, 8)]
    assert network.flops == 2 * 16 * 64 * 64 + 2 * 16 * 16 * 64 + 1000 + 2 * (2 * 4 * 8) * (2 * 3 * 64)


def test_a_formula_broadcasts_gathers_and_reads_whole_vectors(network):
    workload = network(formula("max(x * gain, 0) + x[ids[i0], i1] / rows"))
    t = {name: each.astype(float) for name, each in workload.outputs("ada").items()}
    expected = np.maximum(t["x"] * t["gain"], 0) + t["x"][t["ids"].astype(int)] / 32
    np.testing.assert_allclose(t["y"], expected, atol=0.001)
    assert {*t["ids"]} <= {*range(8)}
    (kernel,) = workload.trace(gpusim.load_config("ada")).kernels
    accesses = [each.text for each in kernel.instructions if "LDG" in each.text or "STG" in each.text]
    assert [".128" in each for each in accesses].count(True) == 4 == len(accesses) - 1  # All but the id's.


@pytest.mark.parametrize(
    "text",
    [
        "a - (b - 1.5) * -(a + b) / (a * b)",
        "(a < b) == (not a or b and 2 * i0 - 3 >= 4)",
        "where(i0 % 2, (i0 - 7) // 2 * -3, -inf) - (5 - i0)",
    ],
)
def test_a_formula_is_written_as_it_is_read_and_means_what_python_does(text):
    names, tensors = {"i0": coordinates(1)[0]}, {"a": (6,), "b": (6,)}
    expression = parse(text, names, tensors, (6,))
    assert parse(spell(expression), names, tensors) == expression
    arrays = {"a": np.array([1.0, 2, 3, -4, 5, 6]), "b": np.array([3.0, 1, 4, 1, -5, 9])}
    python = {"inf": math.inf, "where": lambda test, a, b: a if test else b}
    expected = [eval(text, python | {"i0": i, "a": arrays["a"][i], "b": arrays["b"][i]}) for i in range(6)]
    found = Formula(expression, (6,)).values(arrays.get, np.arange(6))
    np.testing.assert_allclose(found, np.array(expected, float), rtol=1e-6)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.data())
def test_a_view_is_reshaped_just_when_numpy_needs_no_copy(sizes, data):
    whole = np.arange(math.prod(sizes))
    view = whole.reshape(sizes).transpose(data.draw(st.permutations(range(len(sizes)))))
    factors = [part for size in sizes for part in ([2, 2] if size == 4 else [size])]
    factors, cut = data.draw(st.permutations(factors)), data.draw(st.integers(0, len(factors)))
    shape = (math.prod(factors[:cut]), *factors[cut:])
    found = reshape(
        Load("x", affine(0, [step // whole.itemsize for step in view.strides])), view.shape, shape
    )
    assert (found is not None) == np.shares_memory(view.reshape(shape), whole)
    if found:
        assert Formula(found, shape).values({"x": whole}.get, whole).tolist() == view.ravel().tolist()


def test_what_a_rounding_error_decides_is_not_checked():
    expression = parse("floor(log(x) / log(2.0))", {}, {"x": (2,)}, (2,))
    values = Formula(expression, (2,)).certain_values({"x": np.array([8.0, 12.0])}.get, np.arange(2))
    np.testing.assert_equal(values, [math.nan, 3])


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (formula("x + gian"), "Did you mean 'gain'"),
        (formula("tan(x)"), "there is no function 'tan'"),
        (formula("max(x)"), "max takes 2 arguments, not 1"),
        (formula("x ** 2"), "cannot have 'x ** 2'"),
        (formula("0 < x < 1"), "cannot have '0 < x < 1'"),
        (formula("x.sum()"), "cannot have 'x.sum()'"),
        (formula("x +"), "is not a formula"),
        (formula("x + i2"), "named 'i2'"),
        (formula("x", "[rows, 8]"), "does not broadcast to [32, 8]"),
        (formula("x[i0, i1, 0]"), "an index for each dimension"),
        (formula("x[i0 + 1, i1]"), "reads outside 'x'"),
        (formula("x[i0, i1 + 1]", "[4, 64]"), "reads outside 'x'"),
        (formula("x[i0 / 2, i1]"), "must be a whole number"),
        (formula("x", more="reduce: max"), "reduce needs `over`"),
        (formula("x", more="input: x"), "unknown key"),
        (formula("-" * 5000 + "x"), "nests too deeply"),
        ("name: y, op: relu", "'ids' is int32"),
        ("name: y, op: relu, input: x, reshape: [3, 8]", "cannot reshape [32, 64] to [3, 8]"),
        ("name: y, op: linear, input: x, features: 8, weights: x", "Make it [8, 64]"),
        ("name: y, op: rms_norm, input: x, gain: x", "Make it [64]"),
        ("name: y, op: matmul, input: x, by: x", "cannot multiply [32, 64] by [32, 64]"),
        (
            "name: y, op: convolution, input: x, reshape: [1, 4, 8, 64], features: 8, size: 2",
            "give the padding",
        ),
        (
            "name: y, op: dot_product_attention, "
            "query: &all {of: x, shape: [1, 1, 33, 64], strides: [0, 0, 64]}, key: *all, value: *all",
            "reads 2112 elements of 'x'",
        ),
    ],
)
def test_a_bad_layer_is_refused_with_its_line(network, layer, message):
    with pytest.raises(InputError, match=r"net\.yaml:5: ") as caught:
        network(layer)
    assert message in str(caught.value)


CHAIN = [f"name: {name}, op: softmax" for name in ("a, input: x", "b", "c", "d")] + ["name: e, op: sum"]


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_with_a_cold_l2_one_layer_stands_exactly_for_its_twins(network, jobs):
    gpu = gpusim.load_config("turing").with_changes({"l2.between_kernels": "cold"})
    once = gpusim.simulate(network(*CHAIN, top="simulate_once: true"), gpu, jobs=jobs)
    assert [each.simulated_fraction for each in once.records] == [1, 0, 0, 0, 1]
    assert [each.label for each in once.records] == [*"abcde"]
    assert once.cycles == once.records[0].cycles * 4 + once.records[4].cycles and once.is_estimate


def test_a_layer_finds_in_the_l2_what_a_twin_that_was_not_simulated_wrote(network):
    result = gpusim.simulate(network(*CHAIN, top="simulate_once: true"), "turing")
    # The first reads from DRAM, so it cannot stand for the second.
    assert [each.simulated_fraction for each in result.records] == [1, 1, 0, 0, 1]
    assert [each.counters["dram.read_bytes"] for each in result.records] == [32 * 64 * 2, 0, 0, 0, 0]


def test_a_twin_is_simulated_if_the_first_is_not_chosen(network):
    result = gpusim.simulate(network(*CHAIN, top="simulate_once: true"), "turing", kernels="3-4")
    assert [(each.label, each.simulated_fraction) for each in result.records] == [("c", 1), ("d", 0)]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_sample_of_a_large_layer_takes_little_memory_and_is_checked_in_a_fork_too(network, monkeypatch):
    monkeypatch.setattr("gpusim.run.parallel.ahead.PATIENCE_SECONDS", -1)
    monkeypatch.setattr(importlib.import_module("gpusim.run.simulate"), "FAST_BUDGET", 5000)
    gpu = gpusim.load_config("turing")
    workload = network(*CHAIN[:2], rows=1 << 21)  # Three tensors of 256 MiB.
    session = workload._launches(gpu).session(gpu)
    before = psutil.Process().memory_info().rss
    for _ in session.emulate(0, [0, 70_000], [], in_turn=True):
        assert psutil.Process().memory_info().rss - before < 64 << 20
    assert session.checked == {"a": 2 * 64}
    gpusim.simulate(workload, gpu, mode="fast", jobs=2)
    assert session.checked["b"] > 0
