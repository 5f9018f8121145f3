import importlib
import os
import subprocess
import sys

import pytest

from gpusim import InputError, simulate, sweep
from gpusim.study.policy_code import PolicyCode

CELL = """
import dataclasses, functools, math, random
import gpusim

PLACE = 0

@dataclasses.dataclass
class Bias:
    amount: int = 1

def choose(ready, words=frozenset(["x", "y", "z"])):
    return ready[PLACE]

@gpusim.register("mine")
class Mine(gpusim.Scheduler):
    bias = Bias(2)

    def __init__(self):
        super().__init__()
        self.random = random.Random(math.floor(1.5))

    @staticmethod
    def unused():
        return 5

    def select(self, ready, cycle):
        return choose([warp for warp in ready if warp.slot >= 0])
"""


def run_cell(text):
    namespace = {"__name__": "__main__"}
    exec(text, namespace)
    return PolicyCode({"mine": namespace["Mine"]}).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("PLACE = 0", "PLACE = -1"),
        (">= 0", "> -1"),
        ("ready[PLACE]", "ready[0]"),
        ("Bias(2)", "Bias(3)"),
        ("return 5", "return 6"),
    ],
)
def test_an_edit_anywhere_in_the_policys_reach_changes_its_digest(old, new):
    assert run_cell(CELL.replace(old, new)) != run_cell(CELL)


def test_the_digest_ignores_comments_and_is_the_same_in_another_process():
    script = f"# A comment.\nfrom gpusim.study.policy_code import PolicyCode\n{CELL}"
    script += "print(PolicyCode({'mine': Mine}).digest)"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    assert subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    ).strip() == run_cell(CELL)


def test_a_cells_policy_travels_to_workers_and_an_edit_runs_its_points_again(trace, gpu, tmp_path):
    for text in (CELL, CELL.replace("PLACE = 0", "PLACE = -1")):
        run_cell(text)
        table = sweep(trace, gpu, {"sm.scheduler": ["mine"], "l2.latency": [20, 30]}, jobs=2, out=tmp_path)
        assert table.result(1).records == simulate(trace, table.result(1).config).records
    assert len(list((tmp_path / "points").iterdir())) == 4


def test_a_policy_from_a_file_travels_as_it_was_imported(trace, gpu, tmp_path, monkeypatch):
    (tmp_path / "my_policy.py").write_text(CELL)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("my_policy")
    (tmp_path / "my_policy.py").unlink()
    table = sweep(trace, gpu, {"sm.scheduler": ["mine", "gto"]}, jobs=2, out=tmp_path)
    assert list(table.error) == ["", ""]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("1 / 0", "ZeroDivisionError"), ("__import__('os')._exit(1)", "worker process died")],
)
def test_a_faulty_policy_fails_only_its_own_point(trace, gpu, tmp_path, fault, message):
    run_cell(CELL.replace("ready[PLACE]", fault))
    table = sweep(trace, gpu, {"sm.scheduler": ["mine", "gto", "lrr", "gty"]}, jobs=2, out=tmp_path)
    assert message in table.error[0]
    assert list(table.error[1:]) == ["", "", ""]


def test_a_policy_that_cannot_travel_is_explained():
    with pytest.raises(InputError, match="cannot be sent to workers"):
        run_cell(CELL.replace("PLACE = 0", "import threading; PLACE = threading.Lock()"))
