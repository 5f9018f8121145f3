from rig import Rig

from gpusim.hardware.core.subcore import ISSUES
from gpusim.hardware.engine.link import Credits, Link, ticks
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.series import Series


def test_a_link_carries_the_fraction_of_a_cycle_over():
    link = Link(2.5)
    assert [link.book(0, 1) for _ in range(4)] == [0, 2, 5, 7]
    assert (link.book(100, 1), link.idle_from()) == (100, 103)


def test_a_credit_is_free_from_the_cycle_of_its_return():
    credits = Credits(2, Rig().inbox)
    assert [credits.take() for _ in range(3)] == [0, 0, NEVER]
    credits.give_back(40)
    assert credits.take() == 40


def test_work_that_straddles_two_intervals_is_split_by_its_time():
    series = Series()
    series.spread(ISSUES, ticks(246), ticks(286), 100)
    assert series.until(512)["sm.warp_instructions"] == [25, 75]


def test_intervals_double_and_keep_their_sums():
    series = Series()
    for cycle in (0, 256, 512, 128 * 256):
        series.add(ISSUES, cycle, 1)
    assert series.interval() == 512
    assert series.until(128 * 256 + 1)["sm.warp_instructions"] == [2, 1, *[0] * 62, 1]
