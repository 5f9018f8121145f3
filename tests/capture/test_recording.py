"""The recorder, in a program whose driver is a mock."""

import sys

import numpy as np
import pytest
from cli.invoke import invoke

from gpusim.runtime.capture.reader import Capture


def launches(path):
    return [(each.name, each.label) for each in Capture(path).launches]


def test_each_launch_replays_to_the_bytes_that_it_left(plain):
    """They need variables that the host set, packed arguments, and pointers in device memory."""
    assert launches(plain) == [("scale", ""), ("scale", "step"), ("follow", "step"), ("scale", "")]
    status, out, _ = invoke("replay", plain)
    assert (status, out.splitlines()[-1]) == (0, "4 exact, 0 close, 0 different, 0 failed (against Mock GPU)")


def test_mapped_pieces_and_pinned_memory_are_followed(capture):
    assert "5 exact" in invoke("replay", capture(case="quiet")[0]).out


def test_memory_is_stored_once_and_only_if_a_launch_can_reach_it(plain, capture):
    """Each of two allocations has a MiB of noise. All four launches reach the first, and none the second."""
    assert 1 << 20 < plain.stat().st_size < 1.05 * (1 << 20)
    assert 2 << 20 < capture("--all-memory")[0].stat().st_size < 1.05 * (2 << 20)


def test_of_an_allocation_that_pytorch_cuts_up_only_the_tensor_is_stored(capture):
    """The tensor has 300 KiB, and all but its first page is noise."""
    path, _ = capture(case="tensors")
    assert 296 << 10 < path.stat().st_size < 320 << 10
    assert invoke("replay", path).status == 0


def test_only_the_code_of_launched_kernels_is_stored(plain, cubin):
    opened = Capture(plain)
    image = opened.contents(opened.launches[0].cubin, 2 * len(opened.launches)).tobytes()
    kept = {name: cubin.sections[f".text.{name}"].data in image for name in cubin.entries}
    assert kept == {"scale": True, "follow": True, "never_launched": False}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--nvtx", "step"], [("scale", "step"), ("follow", "step")]),
        (["--profiled"], [("follow", "step"), ("scale", "")]),
        (["--kernels", "foll,4"], [("follow", "step"), ("scale", "")]),
        (["--nvtx", "step", "--kernels", "1"], [("scale", "step")]),
    ],
)
def test_a_part_is_chosen_and_replays_by_itself(capture, options, expected):
    path, _ = capture(*options)
    assert launches(path) == expected
    assert invoke("replay", path).status == 0


def test_replay_says_where_an_output_first_differs_and_goes_on(capture):
    path, _ = capture(case="wrong")
    opened = Capture(path)
    x = int(np.frombuffer(bytes.fromhex(opened.launches[0].arguments[0]), np.uint64)[0])
    status, out, _ = invoke("replay", path)
    # Element 5 is 5 * 2 * 3 + 100 = 0x82, and the mock has added one.
    assert f"first at {x + 20:#x}, where the GPU left 0x00000083 and the emulator 0x00000082" in out
    assert (status, out.splitlines()[-1][:31]) == (1, "3 exact, 0 close, 1 different, ")
    assert "Kernel 2: The replayed output differs" in invoke("run", path).err


@pytest.mark.parametrize(
    ("case", "status", "count", "notes"),
    [
        ("crash", 1, 3, ["ended by signal 6"]),
        ("fault", 0, 3, ["1 launches that failed on the GPU (cuCtxSynchronize returned 700)"]),
        ("graph", 0, 4, ["graph was being built", "1 launches of graphs", "refused with error 1"]),
    ],
)
def test_what_is_missing_is_named_and_the_rest_is_kept(capture, case, status, count, notes):
    path, outcome = capture(case=case)
    opened = Capture(path)
    assert (outcome.status, len(opened.launches)) == (status, count)
    for note in notes:
        assert note in outcome.err
        assert note in " ".join(opened.notes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--nvtx", "stpe"], "The first ranges were: step"), (["--kernels", "gemm"], "None of the 4 launches")],
)
def test_an_empty_part_is_an_error_and_writes_no_file(capture, options, cause):
    path, outcome = capture(*options)
    assert (outcome.status, path.exists()) == (2, False)
    assert cause in outcome.err


def test_a_missing_cupti_or_gpu_is_named(capture, tmp_path, monkeypatch):
    assert "CUPTI does not start (/no/libcupti.so" in capture(cupti="/no/libcupti.so")[1].err
    monkeypatch.setenv("GPUSIM_CUPTI", "unused")
    outcome = invoke("capture", "--out", tmp_path / "a.capture", "--", sys.executable, "-S", "-c", "")
    assert "needs a real GPU" in outcome.err
