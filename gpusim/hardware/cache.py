"""The tags of a sectored cache, and the policies that choose a line to evict."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.errors import InputError
from gpusim.hardware.hashing import AddressHash, checked_index, closed_up, scramble
from gpusim.hardware.requests import Packet

_EMPTY: Final = -1 << 60


@final
@mypyc_attr(acyclic=True)
class Line:
    """Policies may read `number` (the address over 128), `inserted`, `used` and `dirty`."""

    def __init__(self, number: i64, stamp: i64) -> None:
        self.number = number
        self.inserted = stamp  # Stamps count the cache's accesses.
        self.used = stamp
        self.valid: i64 = 0  # Sector masks.
        self.dirty: i64 = 0
        self.pending: i64 = 0
        self.waiters = vec[Packet]()

    def wait(self, packet: Packet) -> None:
        self.waiters = append(self.waiters, packet)

    def fill(self, sectors: i64) -> vec[Packet]:
        """Sectors have arrived. Returns the waiters that now have all they asked for."""
        self.valid |= sectors
        self.pending &= ~sectors
        waiters = self.waiters
        if self.pending == 0:
            self.waiters = vec[Packet]()
            return waiters
        self.waiters = vec[Packet]([packet for packet in waiters if packet.sectors & self.pending])
        return vec[Packet]([packet for packet in waiters if not packet.sectors & self.pending])


_NO_LINE: Final = Line(_EMPTY, 0)


@mypyc_attr(allow_interpreted_subclasses=True)
class Replacement:
    """Chooses the line that a full set gives up. Every cache has its own instance.

    A line has a `number` (its address over 128), the stamps at which it was `inserted` and last `used`, and
    a mask of `dirty` sectors.
    """

    def victim(self, ways: list[Line]) -> int:
        """Return the position of the line to evict. `ways` is in order of insertion."""
        raise NotImplementedError

    def _choose_way(self, cache: "Cache", first: i64) -> i64:
        ways = sorted([(cache.lines[way].inserted, way) for way in range(first, first + cache.ways)])
        for _, way in ways:
            cache.lines[way].used = cache.used[way]
        position = self.victim([cache.lines[way] for _, way in ways])
        if not 0 <= position < len(ways):
            raise InputError(
                f"{type(self).__name__}.victim gave {position}. It must give 0 to {len(ways) - 1}."
            )
        return ways[position][1]


@mypyc_attr(allow_interpreted_subclasses=True)
class Lru(Replacement):
    def _choose_way(self, cache: "Cache", first: i64) -> i64:
        oldest = first
        for way in range(first + 1, first + cache.ways):
            if cache.used[way] < cache.used[oldest]:
                oldest = way
        return oldest


@mypyc_attr(allow_interpreted_subclasses=True)
class Fifo(Replacement):
    def victim(self, ways: list[Line]) -> int:
        return 0


@mypyc_attr(allow_interpreted_subclasses=True)
class Random(Replacement):
    evictions: i64 = 0

    def victim(self, ways: list[Line]) -> int:
        self.evictions += 1
        return scramble(self.evictions) % len(ways)


@final
class Preload:
    """Fast mode: the share of a range of lines that SMs outside the simulated slice fetch first."""

    def __init__(self, first: i64, last: i64, share: float) -> None:
        self.first = first
        self.last = last
        self.threshold: i64 = round(share * 1024)

    def covers(self, number: i64) -> bool:
        return self.first <= number <= self.last and scramble(number >> 2) & 1023 < self.threshold


@final
class Cache:
    """A line whose fill is under way can be evicted: the fill then serves its waiters and is dropped."""

    def __init__(
        self, sets: i64, ways: i64, run: i64, caches: i64, hash: AddressHash, policy: Replacement
    ) -> None:
        self.set_count = sets
        self.ways = ways
        self.run = run  # Runs of this many lines are dealt out to this many caches.
        self.caches = caches
        self.hash = hash
        self.policy = policy
        # A set gets its ways when it is first used, so an empty cache of any size is cheap.
        self.first_ways = vec[i64]([_EMPTY] * sets)
        self.tags = vec[i64]()
        self.used = vec[i64]()
        self.lines = vec[Line]()
        self.stamp: i64 = 0
        self.preloads = vec[Preload]()
        self.evicted: Line | None = None  # The dirty line that the last `touch` pushed out.

    def preload(self, preloads: list[Preload]) -> None:
        self.preloads = vec[Preload](preloads)

    def holds(self, number: i64) -> bool:
        way = self._way_of(number, self._first_way(number))
        return self.tags[way] == number

    def touch(self, number: i64) -> Line:
        """Find the line, or allocate it with no valid sector."""
        self.stamp += 1
        first = self._first_way(number)
        way = self._way_of(number, first)
        if self.tags[way] != number:
            if self.tags[way] != _EMPTY:
                way = self.policy._choose_way(self, first)
                if self.lines[way].dirty:
                    self.evicted = self.lines[way]
            self.tags[way] = number
            self.lines[way] = line = Line(number, self.stamp)
            for preload in self.preloads:
                if preload.covers(number):
                    line.valid = 15
        self.used[way] = self.stamp
        return self.lines[way]

    def invalidate(self) -> None:
        for way in range(i64(len(self.tags))):
            self.tags[way] = _EMPTY

    def _first_way(self, number: i64) -> i64:
        index = checked_index(self.hash, closed_up(number, self.run, self.caches), self.set_count)
        if self.first_ways[index] == _EMPTY:
            self.first_ways[index] = len(self.tags)
            while len(self.tags) < self.first_ways[index] + self.ways:
                self.tags = append(self.tags, _EMPTY)
                self.used = append(self.used, 0)
                self.lines = append(self.lines, _NO_LINE)
        return self.first_ways[index]

    def _way_of(self, number: i64, first: i64) -> i64:
        """The way that holds the line, or else the first empty one, or else the last."""
        last = first + self.ways - 1
        for way in range(first, last):
            if self.tags[way] == number or self.tags[way] == _EMPTY:
                return way
        return last
