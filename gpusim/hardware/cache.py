"""The tags of a sectored cache, and the policies that choose a line to evict."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.hashing import AddressHash, closed_up, scramble
from gpusim.hardware.requests import Packet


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
        self.waiters: list[Packet] | None = None

    def wait(self, packet: Packet) -> None:
        if self.waiters is None:
            self.waiters = [packet]
        else:
            self.waiters.append(packet)

    def fill(self, sectors: i64) -> list[Packet] | None:
        """Sectors have arrived. Returns the waiters that now have all they asked for."""
        self.valid |= sectors
        self.pending &= ~sectors
        waiters = self.waiters
        if waiters is None or self.pending == 0:
            self.waiters = None
            return waiters
        self.waiters = [packet for packet in waiters if packet.sectors & self.pending]
        return [packet for packet in waiters if not packet.sectors & self.pending]


@mypyc_attr(allow_interpreted_subclasses=True)
class Replacement:
    """Chooses the line that a full set gives up. Every cache has its own instance.

    A line has a `number` (its address over 128), the stamps at which it was `inserted` and last `used`, and
    a mask of `dirty` sectors.
    """

    def victim(self, ways: list[Line]) -> int:
        """Return the position of the line to evict. `ways` is in order of insertion."""
        raise NotImplementedError


@mypyc_attr(allow_interpreted_subclasses=True)
class Lru(Replacement):
    def victim(self, ways: list[Line]) -> int:
        oldest, stamp = 0, ways[0].used
        for position, line in enumerate(ways):
            if line.inserted >= stamp:  # It and the rest were all used later.
                break
            if line.used < stamp:
                oldest, stamp = position, line.used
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
        self.lines: dict[int, Line] = {}
        self.sets: list[list[Line] | None] = [None] * sets
        self.stamp: i64 = 0
        self.preloaded: i64 = 0  # Of 1024 lines, those that fast mode finds fetched by other SMs.
        self.evicted: Line | None = None  # The dirty line that the last `touch` pushed out.

    def preload(self, share: float) -> None:
        self.preloaded = round(share * 1024)

    def touch(self, number: i64) -> Line:
        """Find the line, or allocate it with no valid sector."""
        self.stamp += 1
        line = self.lines.get(number)
        if line is not None:
            line.used = self.stamp
            return line
        line = self.lines[number] = Line(number, self.stamp)
        index = self.hash.index(closed_up(number, self.run, self.caches), self.set_count)
        if self.preloaded and scramble(number >> 2) & 1023 < self.preloaded:
            line.valid = 15
        ways = self.sets[index]
        if ways is None:
            self.sets[index] = [line]
            return line
        if len(ways) == self.ways:
            victim = ways.pop(self.policy.victim(ways))
            del self.lines[victim.number]
            if victim.dirty:
                self.evicted = victim
        ways.append(line)
        return line

    def invalidate(self) -> None:
        self.lines.clear()
        self.sets = [None] * self.set_count
