"""Counters over time. Work is filed under the cycles in which it happens, however early its unit books it."""

from itertools import accumulate, pairwise
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.engine.link import TICK_BITS

_FIRST_BITS: Final = 8  # Intervals begin 256 cycles long,
_INTERVALS: Final = 128  # and double whenever there would be more than this many.
_FRACTION_BITS: Final = 8  # Work that straddles two is split between them.

_NAMES: Final[list[str]] = []


def series(name: str) -> i64:
    """Declare that a counter is also kept over time. Returns the number that `Series.add` takes."""
    _NAMES.append(name)
    return len(_NAMES) - 1


@final
@mypyc_attr(acyclic=True)
class Series:
    """Those of one launch."""

    def __init__(self) -> None:
        self.start: i64 = 0
        self.bits: i64 = _FIRST_BITS
        self.values: Final = vec[i64]([0] * (len(_NAMES) * _INTERVALS))

    def interval(self) -> i64:
        return 1 << self.bits

    def add(self, series: i64, cycle: i64, n: i64) -> None:
        self.values[series * _INTERVALS + self.reach(cycle)] += n << _FRACTION_BITS

    def spread(self, series: i64, begin: i64, end: i64, n: i64) -> None:
        """Add `n` evenly from one tick to just before another."""
        last = self.reach(max(begin, end - 1) >> TICK_BITS)
        left = n << _FRACTION_BITS
        for position in range(self.reach(begin >> TICK_BITS), last):
            boundary = (self.start + ((position + 1) << self.bits)) << TICK_BITS
            share = left * (boundary - begin) // (end - begin)
            self.values[series * _INTERVALS + position] += share
            left -= share
            begin = boundary
        self.values[series * _INTERVALS + last] += left

    def cover(self, series: i64, since: i64, until: i64) -> None:
        """Add one for each cycle from `since` to just before `until`."""
        last = (until - 1 - self.start) >> self.bits
        if last < _INTERVALS and (since - self.start) >> self.bits == last:
            self.values[series * _INTERVALS + last] += (until - since) << _FRACTION_BITS
        else:
            self._cover_several(series, since, until)

    def reach(self, cycle: i64) -> i64:
        """The position of a cycle's interval."""
        while (cycle - self.start) >> self.bits >= _INTERVALS:
            self._double()
        return max(0, cycle - self.start) >> self.bits

    def total(self, series: i64) -> int:
        return sum(self._row(series, _INTERVALS)) >> _FRACTION_BITS

    def until(self, end: i64) -> dict[str, list[int]]:
        """Each counter's increase in each interval up to a cycle, in whole numbers that keep its total."""
        count = self.reach(max(self.start, end - 1)) + 1
        increases: dict[str, list[int]] = {}
        for series, name in enumerate(_NAMES):
            so_far = [each >> _FRACTION_BITS for each in accumulate(self._row(series, count), initial=0)]
            increases[name] = [after - before for before, after in pairwise(so_far)]
        return dict(sorted(increases.items()))

    def _cover_several(self, series: i64, since: i64, until: i64) -> None:
        self.reach(until - 1)
        while since < until:
            end = min(until, self.start + ((self.reach(since) + 1) << self.bits))
            self.add(series, since, end - since)
            since = end

    def _row(self, series: i64, count: i64) -> list[int]:
        return [int(each) for each in self.values[series * _INTERVALS : series * _INTERVALS + count]]

    def _double(self) -> None:
        self.bits += 1
        for first in range(0, len(self.values), _INTERVALS):
            for position in range(_INTERVALS):
                value = self.values[first + position]
                self.values[first + position] = 0
                self.values[first + position // 2] += value
