"""A capture of h100.cu, which a real driver reported."""

from pathlib import Path

import gpusim
from gpusim.runtime.capture.reader import Capture
from gpusim.runtime.capture.replay import check
from gpusim.symbols import plain_name

PATH = Path(__file__).with_name("h100.capture")


def test_the_part_has_its_launches_with_their_ranges_streams_and_clusters():
    opened = Capture(PATH)
    assert [(plain_name(each.name), each.label, each.stream, each.cluster) for each in opened.launches] == [
        ("weigh", "step", 0, None),
        ("follow", "step", 1, None),
        ("add_up", "step/sum", 0, None),
        ("ranks", "", 0, (2, 1, 1)),
        ("tell_time", "", 0, None),
    ]
    assert "launches of graphs" in " ".join(opened.notes)


def test_only_a_sum_in_another_order_and_the_clock_differ_from_the_gpus_output():
    opened = Capture(PATH)
    matches = [check(opened, index).match.value for index in range(5)]
    assert matches == ["exact", "exact", "close", "exact", "different"]


def test_it_runs_on_the_chip():
    hopper = gpusim.load_config("hopper")
    records = gpusim.simulate(PATH, hopper, kernels="weigh,ranks").records
    assert [(each.number, each.counters["sm.blocks"]) for each in records] == [(1, 16), (4, 4)]
