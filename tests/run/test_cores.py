"""A run that uses several processes gives what one gives, and leaves none behind."""

import importlib
import multiprocessing
import os
import random
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from bench import HEAP, Handmade, Line, gpu, workload

import gpusim
from gpusim.run.detailed import Options
from gpusim.run.fast.prepared import prepare
from gpusim.run.fast.scout import Scout
from gpusim.run.fast.sliced import SlicedKernel
from gpusim.run.parallel import ahead, cores
from gpusim.run.parallel.beside import side_by_side
from gpusim.run.plan import Batch
from gpusim.trace.export import write_accelsim
from gpusim.trace.kernel import HostCopy, Trace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

CHIP = {"sm.count": 32, "sm.gpcs": 4, "sm.max_blocks": 2, "l2.size": "256KiB", "dram.channels": 2}


@pytest.fixture(autouse=True)
def fork_at_once(monkeypatch):
    monkeypatch.setattr(ahead, "PATIENCE_SECONDS", -1)
    monkeypatch.setattr(importlib.import_module("gpusim.run.simulate"), "FAST_BUDGET", 1500)
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


def reading(places, kind=Handmade, steps=1):
    warps = [
        [Line("LDG.E.128 R0, [R8]", at=HEAP + 512 * each, stride=16), *["FADD R0, R0, R1"] * steps]
        for each in places
    ]
    return kind([warps[first : first + 2] for first in range(0, len(warps), 2)])


class Whose(Handmade):
    """Notes which process reads it, and does `then` there."""

    def then(self):
        self.notes.append(f"process {os.getpid()}")

    def blocks(self, numbers=None):
        yield from super().blocks(numbers)
        self.then()


def reader_of(**options):
    (record,) = gpusim.simulate(workload(reading(range(4), Whose)), gpu(), **options).records
    return int(record.notes[0].removeprefix("process "))


def test_a_run_forks_only_if_it_is_slow_and_has_cores_to_itself(monkeypatch):
    monkeypatch.setattr(cores, "all_cores", lambda: 2)
    assert reader_of() != os.getpid() == reader_of(jobs=1)
    with monkeypatch.context() as patch:
        patch.setattr(multiprocessing, "parent_process", object)
        assert reader_of() == os.getpid() != reader_of(jobs=2)
    monkeypatch.setattr(ahead, "PATIENCE_SECONDS", 60)
    assert reader_of() == os.getpid()


@pytest.mark.parametrize(("waits", "forks"), [([5, 0, 0], False), ([5, 0, 5], True), ([0.6, 0.6], True)])
def test_one_slow_batch_of_blocks_is_no_reason_to_fork(waits, forks, monkeypatch):
    clock = [0]
    monkeypatch.setattr(ahead, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(ahead, "time", SimpleNamespace(thread_time=lambda: clock[0]))

    def items():
        for wait in waits:
            clock[0] += wait
            yield wait

    with ahead.Ahead(2) as reader:
        assert [*reader.follow(items(), are_blocks=True)] == waits
        assert reader.is_forked == forks


@pytest.mark.parametrize(("receiving", "forks"), [(0.1, True), (0.3, False)])
def test_blocks_that_cost_as_much_to_send_as_to_make_are_no_reason_to_fork(receiving, forks, monkeypatch):
    clock = [0]
    monkeypatch.setattr(ahead, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(ahead, "time", SimpleNamespace(thread_time=lambda: clock[0]))

    def load(recent):
        clock[0] += receiving * len(recent)

    monkeypatch.setattr(
        ahead, "pickle", SimpleNamespace(dumps=lambda items, _: items, loads=load, HIGHEST_PROTOCOL=5)
    )

    def items():
        for number in range(40):
            clock[0] += 0.3
            yield number

    with ahead.Ahead(2) as reader:
        assert [*reader.follow(items(), are_blocks=True)] == [*range(40)]
        assert reader.is_forked == forks


@pytest.mark.parametrize("mode", ["detailed", "fast"])
def test_a_text_trace_gives_the_same_records(mode, tmp_path):
    """In the fast mode: a small kernel, sampled ones, a repeat, and one whose slice proves too rough."""
    count = 1400 if mode == "fast" else 100
    stream, table = range(2000, 2000 + count), random.Random(1).choices(range(1024), k=count)
    kernels = [reading(range(8)), *[reading(stream, steps=9)] * 3, reading(table), reading(stream, steps=10)]
    path = write_accelsim(Trace("all", [HostCopy(HEAP, 4096), *kernels]), tmp_path)
    one, two = (gpusim.simulate(path, gpu(CHIP), mode=mode, jobs=jobs).records for jobs in (1, 2))
    assert two == one
    if mode == "fast":
        assert 0 in [each.simulated_fraction for each in two]
        assert two[4].notes[-1].startswith("Simulated in full")


def test_slices_run_in_other_processes_unless_a_plug_in_is_the_users(monkeypatch):
    @gpusim.register("first_ready")
    class FirstReady(gpusim.Scheduler):
        def select(self, ready, cycle):
            return ready[0]

    here, run = [], SlicedKernel.run
    monkeypatch.setattr(SlicedKernel, "run", lambda *given: here.append(1) or run(*given))
    kernels = workload(*(reading(range(4000 * each, 4000 * each + 1500 + 2 * each)) for each in range(3)))
    gpusim.simulate(kernels, gpu(CHIP), mode="fast", jobs=2)
    assert len(here) == 1  # The first was ready before the fork.
    gpusim.simulate(kernels, gpu(CHIP | {"sm.scheduler": "first_ready"}), mode="fast", jobs=2)
    assert len(here) == 1 + 3


def test_the_last_kernels_two_short_runs_go_side_by_side(monkeypatch):
    here, run = [], SlicedKernel._run
    monkeypatch.setattr(SlicedKernel, "_run", lambda *given: here.append(1) or run(*given))
    kernel = workload(reading(range(8000), steps=9))
    one = gpusim.simulate(kernel, gpu(CHIP), mode="fast", jobs=1).records
    assert len(here) == 2
    assert gpusim.simulate(kernel, gpu(CHIP), mode="fast", jobs=2).records == one
    assert len(here) == 2 + 1


@pytest.mark.parametrize("was_in_full", [False, True])
def test_no_slice_starts_on_a_guess_at_what_a_kernel_in_full_detail_leaves(was_in_full):
    config, options = gpu(CHIP | {"l2.size": "4MiB"}), Options(fast_budget=1500)
    first, second = reading(range(2000)), reading(range(300, 1700), steps=2)
    scout = Scout(config)
    scout.follow(1, prepare(first, config, options))
    if was_in_full:
        scout.hear_of_detail(1)
    guess = scout.guess(Batch(kernels=[(2, second)]), prepare(second, config, options), jobs=2)
    assert guess == (None if was_in_full else [1.0])


def test_a_task_whose_fork_dies_is_done_here():
    me = os.getpid()
    tasks = [os.getpid, lambda: os.getpid() == me or os.kill(os.getpid(), signal.SIGKILL), os.getpid]
    largest, died, forked = side_by_side(tasks, [3, 2, 1], cores=3)
    assert (largest, died) == (me, True)
    assert forked != me


@pytest.mark.slow
def test_outputs_are_there_afterwards():
    code = 'extern "C" __global__ void twice(int* x) { x[blockIdx.x * 32 + threadIdx.x] *= 2; }'
    twice = gpusim.launch(code, grid=4, block=32, args={"x": np.arange(128, dtype=np.int32)})
    assert gpusim.simulate(twice, gpu(), jobs=2).records == gpusim.simulate(twice, gpu(), jobs=1).records
    assert gpusim.simulate(twice, gpu(), jobs=2).records
    assert twice.outputs()["x"].tolist() == list(range(0, 256, 2))


def raising(error):
    raise error


@pytest.mark.parametrize(
    ("then", "kind", "message"),
    [
        (
            lambda: raising(gpusim.InputError("line 7 is cut short")),
            gpusim.InputError,
            "^line 7 is cut short$",
        ),
        (lambda: 1 / 0, ZeroDivisionError, "(?s)process that read ahead.*1 / 0"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), gpusim.SimulationError, "use fewer jobs"),
    ],
)
def test_what_goes_wrong_in_the_fork_is_raised_here(then, kind, message):
    kernel = reading(range(4), Whose)
    kernel.then = then
    with pytest.raises(kind, match=message):
        gpusim.simulate(workload(kernel), gpu(), jobs=2)


ENDLESS = """
import time, gpusim, gpusim.run.progress
from bench import Handmade, gpu, workload
from gpusim.run.parallel import ahead, relay
class Endless(Handmade):
    def blocks(self, numbers=None):
        yield from super().blocks(numbers)
        time.sleep(600)
def tell(self, batch):
    print("finished", flush=True)
ahead.PATIENCE_SECONDS = relay._BUNDLE_SECONDS = -1
gpusim.run.progress.Progress.finished = tell
try:
    gpusim.simulate(workload(Handmade([[["NOP"]]]), Endless([[["NOP"]]])), gpu(), jobs=2)
except gpusim.Interrupted as stopped:
    print(len(stopped.result.records))
"""


@pytest.mark.parametrize("is_killed", [False, True])
def test_no_fork_outlives_ctrl_c_or_a_kill(is_killed):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS], env=environment, stdout=subprocess.PIPE, start_new_session=True
    ) as run:
        assert run.stdout.readline() == b"finished\n"
        (fork,) = psutil.Process(run.pid).children()
        run.kill() if is_killed else os.killpg(run.pid, signal.SIGINT)
        # The fork has the pipe too, so this waits for both to end.
        assert run.communicate(timeout=30)[0] == (b"" if is_killed else b"1\n")
    assert is_killed or not fork.is_running()
