"""A PyTorch module as a workload."""

import json
import pickle
import sys
from types import SimpleNamespace

import pytest
from cli.invoke import invoke

import gpusim

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from workloads.against_torch import Calling  # noqa: E402

WIDTH, BLOCKS = 64, 14


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.mix = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        return x + self.mix(self.norm(x)).relu_()


@pytest.fixture(scope="module")
def workload():
    with torch.device("meta"):
        model = nn.Sequential(*(Block() for _ in range(BLOCKS)))
    return gpusim.from_torch(model, torch.zeros(2, WIDTH), name="stack")


@pytest.fixture(scope="module")
def result(workload):
    return gpusim.simulate(workload, "turing")


def test_identical_layers_are_simulated_once_and_all_are_counted(workload, result):
    assert len(result.records) == 3 * BLOCKS
    # The first norm finds its input in DRAM, and the others in the L2.
    assert [each.label for each in result.records if each.simulated_fraction] == [
        "_0_norm",
        "_0_mix",
        "_0",
        "_1_norm",
    ]
    assert result.cycles == sum(each.cycles for each in result.records)
    assert workload.flops == BLOCKS * 2 * 2 * WIDTH * WIDTH


def test_a_result_says_whose_kernels_ran(result):
    assert result.workload == "stack" and "gpusim's own kernels" in result.notes[0]


def test_figures_roll_up_by_kind_and_by_module(workload, result):
    kinds = workload.rollup(result)
    assert kinds.layers.to_dict() == dict.fromkeys(["normalisation", "linear", "elementwise"], BLOCKS)
    assert kinds.flops.tolist() == [0, workload.flops, 0]
    assert kinds.time_us.sum() == pytest.approx(result.time_us)
    assert kinds.long_scoreboard.sum() == result.stalls.long_scoreboard.sum()
    assert workload.rollup(result, "module").index[:4].tolist() == ["0.norm", "0.mix", "0", "1.norm"]
    blocks = workload.rollup(result, "module", depth=1)
    assert blocks.time_us["2"] == pytest.approx(sum(each.time_us for each in result.records[6:9]))
    labels = [each.get_text() for each in workload.plot_stalls(result).get_yticklabels()]
    assert labels[1] == f"linear ({kinds.share['linear']:.0%})"
    with pytest.raises(gpusim.InputError, match="goes with"):
        workload.rollup(result, depth=1)


def test_a_saved_network_gives_the_same_result(workload, result, tmp_path):
    pickle.loads(pickle.dumps(workload)).save(tmp_path / "stack.yaml")
    report = json.loads(invoke("run", tmp_path / "stack.yaml", "--config", "turing", "--json").out)
    expected = json.loads(json.dumps(result.to_dict() | workload.figures(result)))
    assert {key: report[key] for key in expected} == expected
    last_line = invoke("run", tmp_path / "stack.yaml", "--config", "turing").out.splitlines()[-1]
    assert last_line.split()[:2] == ["elementwise", str(BLOCKS)]


def test_every_operator_that_cannot_be_lowered_is_named():
    class Router(nn.Module):
        def forward(self, x):
            return x.exp().cummax(1).values.lgamma() * 2

    model, x = nn.Sequential(Router(), Router()), torch.zeros(4, 8)
    with pytest.raises(gpusim.InputError, match="cummax, in 0 and 1 more\n  lgamma, in 0 and 1 more\n"):
        gpusim.from_torch(model, x)
    partial = gpusim.from_torch(model, x, skip=["cummax", "aten.lgamma"])._file
    assert partial.notes[1] == "These figures leave out the operator cummax, in 0 and 1 more."
    assert len(partial.layers) == 3


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[x > 0].exp(), "depends on the data"),
        (lambda x: torch.fft.fft(x).abs(), "_fft_r2c"),
        (lambda x: x.long() & 3, "bits of whole numbers"),
        (lambda x: x.round(decimals=2), "decimals=2"),
        (lambda x: nn.functional.max_pool1d(x, 2, return_indices=True), "output number 2 is used"),
        (lambda x: x if x.sum() > 0 else -x, r"cannot trace Calling at test_from_torch.py:\d+ "),
        (lambda x: x.repeat(1, 2000).sort()[0], "so large a tensor"),
        (lambda x: x.t(), "no kernel to simulate"),
    ],
)
def test_the_reason_is_given(function, message, capfd):
    with pytest.raises(gpusim.InputError, match=message):
        gpusim.from_torch(Calling(function), (torch.zeros(4, 8),))
    assert not capfd.readouterr().err


def test_a_cache_may_be_an_argument_and_nothing_is_left_changed():
    class Step(nn.Module):
        def forward(self, x, *, cache):
            cache.rows = torch.cat([cache.rows, x])
            return SimpleNamespace(total=x.exp())

    model, cache = Step(), SimpleNamespace(rows=torch.zeros(5, 8))
    layers = gpusim.from_torch(model, {"x": torch.zeros(1, 8), "cache": cache})._file.layers
    assert sorted(each.shape for each in layers) == [[1, 8], [6, 8]]
    assert model.training and cache.rows.shape == (5, 8)


def test_bad_arguments_are_refused(monkeypatch):
    x = torch.zeros(8)
    for arguments, options, message in [
        ((torch.relu, x), {}, "Give a torch.nn.Module"),
        ((nn.ReLU(), (8,)), {}, "holds no tensor"),
        ((nn.ReLU(), x), {"skip": "relu"}, "no such operator of ReLU was refused"),
    ]:
        with pytest.raises(gpusim.InputError, match=message):
            gpusim.from_torch(*arguments, **options)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(gpusim.InputError, match="pip install torch"):
        gpusim.from_torch(None, None)
