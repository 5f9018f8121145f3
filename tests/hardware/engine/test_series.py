"""Counters over time, in intervals that begin 256 cycles long and double beyond 128 of them."""

from gpusim.hardware.core.subcore import ISSUES
from gpusim.hardware.engine.series import Series


def covered(spans, end):
    series = Series()
    series.start = 1000
    for since, until in spans:
        series.cover(ISSUES, 1000 + since, 1000 + until)
    return series.until(1000 + end)["sm.warp_instructions"]


def test_a_span_is_split_where_intervals_end():
    assert covered([(0, 256), (250, 520), (767, 768)], 768) == [256 + 6, 256, 8 + 1]


def test_a_span_beyond_the_last_interval_makes_them_longer():
    assert covered([(10, 20), (300, 310), (32768, 32770)], 32770) == [20, *[0] * 63, 2]
    assert covered([(100, 65537)], 65537) == [924, *[1024] * 63, 1]
