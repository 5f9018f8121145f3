"""The tags of a sectored cache."""

from typing import Final, NamedTuple, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.memory.address_map import closed_up
from gpusim.hardware.memory.packet import ALL_SECTORS, Packet
from gpusim.isa.opcode import EVICT_FIRST, EVICT_UNCHANGED, NO_ALLOCATE
from gpusim.plugins import replacement
from gpusim.plugins.access import Access
from gpusim.plugins.hashing import AddressHash, scramble
from gpusim.plugins.replacement import Replacement

_EMPTY: Final = -1 << 60


@final
@mypyc_attr(acyclic=True)
class Line(replacement.Line):
    """The sectors that a line has of one segment. A line longer than that has a part for each segment."""

    def __init__(self, address: i64, stamp: i64) -> None:
        super().__init__(address, stamp)
        self.way: i64 = 0  # Among all those of its cache.
        self.valid: i64 = 0  # Masks of the segment's sectors.
        self.pending: i64 = 0
        self.gaps: i64 = 0  # Bytes of its dirty sectors that it does not have.
        self.is_partial = False  # It has been counted among the lines with gaps.
        self.waiters = vec[Packet]()
        self.parts: list[Line] | None = None
        self.is_kept = True  # Not if it bypasses the cache, or has left it.
        self.is_prefetched = False  # And not asked for since.

    def lacks(self, sectors: i64) -> i64:
        """Those that are neither here nor on their way."""
        return sectors & ~(self.valid | self.pending)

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

    def segments(self) -> list["Line"]:
        return [self] if self.parts is None else self.parts


_NO_LINE: Final = Line(0, 0)


@final
class Preload:
    """Fast mode: the share of a range of segments that SMs outside the simulated slice fetch first."""

    def __init__(self, first: i64, last: i64, share: float) -> None:
        self.first = first
        self.last = last
        self.threshold: i64 = round(share * 1024)

    def covers(self, segment: i64) -> bool:
        return self.first <= segment <= self.last and scramble(segment >> 2) & 1023 < self.threshold


class Geometry(NamedTuple):
    sets: int
    ways: int
    line_size: int
    run: int = 1  # Runs of this many lines are dealt out to this many caches.
    caches: int = 1


@final
class Cache:
    """A line whose fill is under way can be evicted: the fill then serves its waiters and is dropped."""

    def __init__(
        self, geometry: Geometry, hash: AddressHash, policy: Replacement, bypass: bool, perfect: bool
    ) -> None:
        self.set_count: i64 = geometry.sets
        self.ways: i64 = geometry.ways
        self.line_bits: i64 = geometry.line_size.bit_length() - 1
        self.run: i64 = geometry.run
        self.caches: i64 = geometry.caches
        self.hash: Final = hash
        self.policy: Final = policy
        policy._knows_no_priority = True
        self.hears_accesses = policy._hears_accesses()
        self.bypass = bypass
        self.perfect = perfect
        # A set gets its ways when it is first used, so an empty cache of any size is cheap.
        self.first_ways: Final = vec[i64]([_EMPTY] * geometry.sets)
        self.tags = vec[i64]()
        self.held = vec[Line]()
        self.full_sets: list[list[replacement.Line] | None] = []  # As the policy sees them.
        self.no_tags, self.no_lines = vec[i64]([_EMPTY] * self.ways), vec[Line]([_NO_LINE] * self.ways)
        self.stamp: i64 = 0
        self.preloads = vec[Preload]()
        self.evicted: Line | None = None

    def preload(self, preloads: list[Preload]) -> None:
        self.preloads = vec[Preload](preloads)

    def find(self, segment: i64, sectors: i64) -> Line | None:
        """The line, if it is there. This counts as no access."""
        tag = self._tag(segment, sectors)
        first = self._first_way(tag)
        way = self._way(tag, first)
        return None if way < 0 else self._part(self.held[way], segment)

    def touch(self, segment: i64, sectors: i64, hint: i64, access: Access | None) -> Line:
        """Find the line that holds these sectors, or allocate it with none valid. `access` learns which."""
        self.stamp += 1
        tag = self._tag(segment, sectors)
        first = self._first_way(tag)
        way = self._way(tag, first)
        if hint:
            self.policy._knows_no_priority = False
        told = access if self.hears_accesses else None
        if way >= 0:
            line = self.held[way]
            if hint < EVICT_UNCHANGED:
                line.used, line.priority = self.stamp, hint
        else:
            line = Line(tag << self.line_bits, self.stamp)
            if self.bypass or hint == NO_ALLOCATE or (told is not None and self.policy.bypass(told)):
                line.is_kept = False
            else:
                line.priority = EVICT_FIRST if hint == EVICT_UNCHANGED else hint
                self._insert(line, tag, first)
            self._begin(line)
        part = self._part(line, segment)
        if access is not None:
            access.hit = sectors & ~part.valid == 0
        if told is not None and line.is_kept:
            if way >= 0:
                self.policy.on_hit(line, told)
            else:
                self.policy.on_insert(line, told)
        return part

    def set_of(self, segment: i64, sectors: i64) -> i64:
        """A number that only the lines of one set share."""
        return self._first_way(self._tag(segment, sectors)) // self.ways

    def take_evicted(self) -> Line | None:
        """The line that the last `touch` pushed out."""
        evicted = self.evicted
        self.evicted = None
        return evicted

    def lines(self) -> list[Line]:
        ways = [way for way in range(len(self.tags)) if self.tags[way] != _EMPTY]
        return [part for way in ways for part in self.held[way].segments()]

    def invalidate(self) -> None:
        self.full_sets = [None for _ in self.full_sets]
        for way in range(i64(len(self.tags))):
            self.tags[way] = _EMPTY

    def _insert(self, line: Line, tag: i64, first: i64) -> None:
        is_full = self.tags[first + self.ways - 1] != _EMPTY
        way = self._replace(line, first) if is_full else self._way(_EMPTY, first)
        self.tags[way] = tag
        self.held[way] = line
        line.way = way

    def _replace(self, line: Line, first: i64) -> i64:
        """Returns the way of the policy's victim."""
        ways = self.full_sets[first // self.ways]
        if ways is None:  # Until now its ways were filled in order.
            ways = self.full_sets[first // self.ways] = [
                self.held[way] for way in range(first, first + self.ways)
            ]
        if self.line_bits > 7:
            _gather_dirty(ways)
        victim = ways.pop(self.policy.victim(ways))
        assert isinstance(victim, Line)
        ways.append(line)
        self.evicted = victim
        return victim.way

    def _begin(self, line: Line) -> None:
        if self.line_bits > 7:
            line.parts = [Line(line.address + (each << 7), 0) for each in range(i64(1) << self.line_bits - 7)]
            for part in line.parts:
                part.is_kept = line.is_kept
                self._preload(part)
        else:
            self._preload(line)

    def _preload(self, part: Line) -> None:
        if self.perfect:
            part.valid = ALL_SECTORS
        for preload in self.preloads:
            if part.is_kept and preload.covers(part.address >> 7):
                part.valid = ALL_SECTORS

    def _tag(self, segment: i64, sectors: i64) -> i64:
        if self.line_bits >= 7:
            return segment >> self.line_bits - 7
        first: i64 = 0 if sectors & 1 else 1 if sectors & 2 else 2 if sectors & 4 else 3
        return (segment << 2 | first) >> self.line_bits - 5

    def _first_way(self, tag: i64) -> i64:
        index = self.hash.index(closed_up(tag, self.run, self.caches), self.set_count)
        if self.first_ways[index] == _EMPTY:
            self.first_ways[index] = len(self.tags)
            self.full_sets.append(None)
            self.tags, self.held = extend(self.tags, self.no_tags), extend(self.held, self.no_lines)
        return self.first_ways[index]

    def _way(self, tag: i64, first: i64) -> i64:
        """Or -1."""
        for way in range(first, first + self.ways):
            found = self.tags[way]
            if found in (tag, _EMPTY):
                return way if found == tag else i64(-1)
        return -1

    def _part(self, line: Line, segment: i64) -> Line:
        return line if line.parts is None else line.parts[segment - (line.address >> 7)]


def _gather_dirty(ways: list[replacement.Line]) -> None:
    """A policy sees the dirty sectors of a long line as one mask."""
    for line in ways:
        assert isinstance(line, Line)
        line.dirty = sum([int(part.dirty) << 4 * position for position, part in enumerate(line.segments())])
