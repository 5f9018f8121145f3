"""The L1 data cache: sectored, and merging misses to sectors that are on their way."""

from typing import Final, NamedTuple, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.engine.counters import PcCounter, counter
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.series import series
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.ledger import Ledger
from gpusim.hardware.memory.cache import Cache, Geometry, Line
from gpusim.hardware.memory.evictions import Evictions
from gpusim.hardware.memory.packet import (
    ALL_SECTORS,
    ATOMIC,
    FLUSH,
    KIND_NAMES,
    PREFETCH,
    READ,
    REDUCTION,
    WRITE,
    count_sectors,
    widened,
)
from gpusim.hardware.memory.prefetching import Prefetching
from gpusim.hardware.memory.probes import memory_probe, record
from gpusim.hardware.program import timing
from gpusim.hardware.sm.miss_queue import Miss, MissQueue
from gpusim.hardware.sm.tag_stage import TagStage
from gpusim.hardware.sm.write_buffer import WriteBuffer
from gpusim.isa.opcode import NO_ALLOCATE
from gpusim.plugins.access import Access
from gpusim.plugins.hashing import AddressHash
from gpusim.plugins.prefetcher import Prefetcher
from gpusim.plugins.replacement import Replacement
from gpusim.trace.block import Sync
from gpusim.trace.lanes import Lanes


def _sectors(name: str, meaning: str) -> i64:
    return counter(f"l1.{name}", "sm", "sectors", meaning)


_LOADS: Final = counter("l1.load_requests", "sm", "instructions", "Global and local loads, LDGSTS included.")
_LOADED: Final = PcCounter("l1.load_sectors", "sectors", "What the loads asked for: hits + merged + misses.")
_HITS: Final = PcCounter("l1.load_hits", "sectors", "Found in the L1.")
_MERGED: Final = PcCounter("l1.load_merged", "sectors", "Already on their way from the L2.")
_MISSES: Final = PcCounter("l1.load_misses", "sectors", "Asked of the L2, loads that skip the L1 included.")
_LOCAL: Final = _sectors("local_load_sectors", "The local part of load_sectors.")
_STORES: Final = counter("l1.store_requests", "sm", "instructions", "Global and local stores.")
_STORED: Final = PcCounter("l1.store_sectors", "sectors", "What the stores wrote.")
_STORE_HITS: Final = _sectors("store_hits", "Stored in a line that was in the L1.")
_OVERWRITES: Final = _sectors("store_overwrites", "Stored over a sector that was in the L1.")
_STORES_MERGED: Final = _sectors("store_merged", "Joined an earlier store on its way to the L2.")
_WRITTEN_BACK: Final = _sectors("writeback_sectors", "Dirty, and sent to the L2 by a write-back L1.")
_ATOMIC: Final = PcCounter("l1.atomic_sectors", "sectors", "Global atomics, passed on to the L2.")
_LOADED_OVER_TIME: Final = series("l1.load_sectors")
_PROBE: Final = memory_probe("l1")


class L1Plugins(NamedTuple):
    hash: AddressHash
    replacement: Replacement
    prefetcher: Prefetcher | None


@final
class L1:
    """What an instruction still waits for is counted in its `remaining`."""

    def __init__(
        self,
        config: Architecture,
        sm: i64,
        plugins: L1Plugins,
        misses: MissQueue,
        back: Wire,
        evictions: Evictions | None,
    ) -> None:
        self.config = config.l1
        self.sm = sm
        self.plugins = plugins
        self.misses: Final = misses
        self.back = back
        self.evictions: Final = evictions
        self.tags: Final = TagStage(config, sm)
        self.writes = WriteBuffer(config, misses)
        self.prefetching = None if plugins.prefetcher is None else Prefetching(plugins.prefetcher)
        self.wanted: list[int] = []  # By the prefetcher. They follow the instruction that it saw.
        self.fill_size: i64 = min(config.l1.fill_size, int(self.tags.request_size))
        self.is_perfect: bool = config.l1.perfect
        self.writes_back: bool = config.l1.write_policy == "back"
        self.writes_around: bool = config.l1.write_policy == "around"
        self.filling: i64 = 0  # Lines that loads hold for their misses.
        self.cache = self._empty_cache(0)
        self.is_watched = self.cache.hears_accesses or self.prefetching is not None

    def repartition(self, carveout: i64, ledger: Ledger, cycle: i64) -> None:
        """Empty the cache, and leave it what shared memory does not take."""
        self.write_back_all(ledger, None, cycle)
        self.cache = self._empty_cache(carveout)

    def accepts_at(self, issued: Issued) -> i64:
        """A load needs a line to fill, in case it misses. NEVER until a reply or a slot comes back."""
        is_full = (
            self.filling >= self.cache.set_count * self.cache.ways and issued.op.timing.action is timing.LOAD
        )
        return NEVER if is_full or self.misses.is_blocked() else self.misses.accepts_at

    def invalidate(self, issued: Issued, cycle: i64) -> None:
        self.write_back_all(issued.launch, issued, cycle)
        self.cache.invalidate()

    def load(self, issued: Issued, lanes: Lanes, cycle: i64) -> None:
        launch, sm = issued.launch, self.sm
        first = self.tags.first_segment(issued, lanes)
        skips = issued.op.timing.device_scope and not (self.is_perfect and issued.sync is None)
        total: i64 = 0
        gaps = lanes.width if lanes.skewed else 0  # Each half of a split sector is a request.
        for entry in self.tags.requests(_landing_apart(issued, lanes) if skips else lanes.lines(issued.base)):
            total += count_sectors(entry & 15)
            if skips:
                self._load_directly(issued, first + (entry >> 4), entry & 15, gaps, cycle)
            else:
                self._load_line(issued, first + (entry >> 4), entry & 15, cycle)
        launch.count(_LOADS, sm, 1)
        issued.count(_LOADED, sm, total)
        launch.series.add(_LOADED_OVER_TIME, cycle, total)
        if lanes.is_local:
            launch.count(_LOCAL, sm, total)
        if self.wanted:
            self._prefetch_wanted(issued, cycle)

    def store(self, issued: Issued, lanes: Lanes, cycle: i64) -> None:
        launch, sm = issued.launch, self.sm
        first = self.tags.first_segment(issued, lanes)
        entries = self.tags.requests(lanes.lines(issued.base))
        total: i64 = 0
        for entry in entries:
            total += count_sectors(entry & 15)
        launch.count(_STORES, sm, 1)
        issued.count(_STORED, sm, total)
        gaps = self.tags.gaps(issued, lanes)
        hint = NO_ALLOCATE if self.writes_around else issued.op.timing.l1_hint
        for position, entry in enumerate(entries):
            segment, sectors = first + (entry >> 4), entry & 15
            line = self._look_up(WRITE, issued, segment, sectors, hint, cycle)
            if line.valid | line.pending:
                launch.count(_STORE_HITS, sm, count_sectors(sectors))
                launch.count(_OVERWRITES, sm, count_sectors(sectors & line.valid))
            line.valid |= sectors
            if issued.sync is None and (self.is_perfect or (self.writes_back and line.is_kept)):
                line.dirty |= 0 if self.is_perfect else sectors
                continue
            write = self._miss(WRITE, issued, segment, sectors)
            write.gaps = gaps[position] if len(gaps) else i64(0)
            if self.writes.store(write, cycle):
                launch.count(_STORES_MERGED, sm, count_sectors(sectors))
        if self.wanted:
            self._prefetch_wanted(issued, cycle)

    def atomic(self, issued: Issued, lanes: Lanes, cycle: i64) -> None:
        kind = ATOMIC if issued.op.timing.action is timing.ATOMIC else REDUCTION
        first = self.tags.first_segment(issued, lanes)
        repeats = lanes.repeats(issued.base)
        for position, whole in enumerate(lanes.lines(issued.base)):
            for entry in self.tags.requests(vec[i64]([whole])):
                segment, sectors = first + (entry >> 4), count_sectors(entry & 15)
                issued.count(_ATOMIC, self.sm, sectors)
                self._pass_by(kind, issued, segment, entry & 15, cycle)
                if self.is_perfect and issued.sync is None:
                    continue
                miss = self._miss(kind, issued, segment, entry & 15)
                miss.repeats, miss.float_bits = repeats[position], issued.op.timing.float_bits
                miss.coherent = True
                # A lone operand fits in the request's header.
                has_data = sectors > 1 or len(lanes.packed) >= 2 * len(repeats)
                self.writes.send(miss, max(sectors, miss.repeats) + (1 if has_data else 0), cycle)

    def prefetch(self, issued: Issued, lanes: Lanes, cycle: i64) -> None:
        """A prefetch instruction. On an H100 it fills the L2 alone, even if it names the L1."""
        first = self.tags.first_segment(issued, lanes)
        for entry in self.tags.requests(lanes.lines(issued.base)):
            self._pass_by(PREFETCH, issued, first + (entry >> 4), entry & 15, cycle)
            if not self.is_perfect:
                self.misses.send(self._miss(PREFETCH, issued, first + (entry >> 4), entry & 15), 1, cycle)

    def flush(self, fence: Issued, cycle: i64) -> None:
        """A fence's round trip to the L2."""
        miss = self._miss(FLUSH, fence, self.sm, 0)
        miss.coherent = True
        self.misses.send(miss, 1, cycle)

    def write_back_all(self, ledger: Ledger, cause: Issued | None, cycle: i64) -> None:
        self.writes.empty(cycle)
        if self.writes_back:
            for line in self.cache.lines():
                self._write_back(line, ledger, cause, cycle)

    def read_out(self, load: Issued) -> None:
        self.filling -= load.lines

    def answered(self, miss: Miss) -> None:
        self.misses.answered(miss)
        if WRITE <= miss.kind <= REDUCTION:
            self.writes.acknowledged(miss)

    def _empty_cache(self, carveout: i64) -> Cache:
        l1 = self.config
        lines = max(1, (l1.size - int(carveout) - l1.reserved) // l1.line_size)
        geometry = Geometry(-(-lines // l1.ways), min(lines, l1.ways), l1.line_size)
        return Cache(geometry, self.plugins.hash, self.plugins.replacement, l1.bypass, l1.perfect)

    def _load_line(self, issued: Issued, segment: i64, sectors: i64, cycle: i64) -> None:
        line = self._look_up(READ, issued, segment, sectors, issued.op.timing.l1_hint, cycle)
        absent = sectors & ~line.valid
        issued.count(_HITS, self.sm, count_sectors(sectors ^ absent))
        merged = absent & line.pending
        if merged:
            issued.count(_MERGED, self.sm, count_sectors(merged))
            line.wait(self._miss(READ, issued, segment, merged))
        if merged != absent:
            issued.count(_MISSES, self.sm, count_sectors(absent ^ merged))
            wanted = line.lacks(widened(absent ^ merged, self.fill_size))
            self._fetch(line, self._miss(READ, issued, segment, wanted), cycle)

    def _load_directly(self, issued: Issued, segment: i64, sectors: i64, gaps: i64, cycle: i64) -> None:
        issued.count(_MISSES, self.sm, count_sectors(sectors))
        self._pass_by(READ, issued, segment, sectors, cycle)
        miss = self._miss(READ, issued, segment, sectors)
        miss.coherent, miss.gaps = True, gaps
        if issued.op.timing.action is timing.LOAD and issued.sync is None:
            self._take_line(issued)
        self.misses.send(miss, 1, cycle)

    def _take_line(self, load: Issued) -> None:
        self.filling += 1
        load.lines += 1

    def _fetch(self, line: Line, miss: Miss, cycle: i64) -> None:
        if line.pending == 0 and miss.issued is not None:
            self._take_line(miss.issued)
        line.pending |= miss.sectors
        miss.line = line
        self.misses.send(miss, 1, cycle)

    def _prefetch_wanted(self, cause: Issued, cycle: i64) -> None:
        """Lines that are there already are left out, and so are all while the SM has no credit."""
        assert self.prefetching is not None
        wanted, self.wanted = self.wanted, []
        for entry in self.tags.requests(vec[i64]([address >> 7 << 4 | ALL_SECTORS for address in wanted])):
            segment, sectors = entry >> 4, entry & 15
            found = self.cache.find(segment, sectors)
            if self.misses.credits <= 0 or (found is not None and not found.lacks(sectors)):
                continue
            line = self._look_up(PREFETCH, cause, segment, sectors, 0, cycle)
            sectors = line.lacks(sectors)
            if sectors and line.is_kept:
                self.prefetching.issued(line, cause.launch.number)
                miss = Miss(READ, segment, sectors, cause.launch, self.back, self.sm)
                miss.pc, miss.warp = cause.op.pc, cause.warp.number
                self._fetch(line, miss, cycle)

    def _look_up(self, kind: i64, issued: Issued, segment: i64, sectors: i64, hint: i64, cycle: i64) -> Line:
        is_watched = self.is_watched or issued.launch.is_recorded or issued.lookups is not None
        access = self._describe(kind, issued, segment, sectors, cycle) if is_watched else None
        line = self.cache.touch(segment, sectors, hint, access)
        victim = self.cache.take_evicted()
        if victim is not None and (self.writes_back or self.evictions is not None):
            self._evict(victim, issued, cycle)
        if access is not None:
            record(_PROBE, issued.launch, self.sm, access)
            if kind == READ and issued.lookups is not None:
                issued.lookups.append(access)
            if self.prefetching is not None and kind != PREFETCH:
                self.wanted += self.prefetching.wanted_after(access, line)
        return line

    def _pass_by(self, kind: i64, issued: Issued, segment: i64, sectors: i64, cycle: i64) -> None:
        """An access that looks nothing up is recorded as a miss."""
        if issued.launch.is_recorded:
            record(_PROBE, issued.launch, self.sm, self._describe(kind, issued, segment, sectors, cycle))

    def _describe(self, kind: i64, issued: Issued, segment: i64, sectors: i64, cycle: i64) -> Access:
        access = Access(KIND_NAMES[kind], segment << 7, sectors, cycle)
        access.pc, access.warp, access.sm = issued.op.pc, issued.warp.number, self.sm
        access.stream, access.kernel = issued.launch.stream, issued.launch.number
        return access

    def _evict(self, victim: Line, cause: Issued, cycle: i64) -> None:
        for line in victim.segments():
            self._write_back(line, cause.launch, cause, cycle)
            if self.evictions is not None and line.valid:
                self.evictions.report(line, cause.launch, cycle, self.sm)

    def _write_back(self, line: Line, ledger: Ledger, cause: Issued | None, cycle: i64) -> None:
        for sectors in self.tags.requests(vec[i64]([line.dirty]) if line.dirty else vec[i64]()):
            ledger.count(_WRITTEN_BACK, self.sm, count_sectors(sectors))
            miss = Miss(WRITE, line.address >> 7, sectors, ledger, self.back, self.sm)
            miss.issued = cause
            self.writes.send(miss, count_sectors(sectors), cycle)
        line.dirty = 0

    def _miss(self, kind: i64, issued: Issued, segment: i64, sectors: i64) -> Miss:
        miss = Miss(kind, segment, sectors, issued.launch, self.back, self.sm)
        miss.issued = issued
        miss.pc, miss.warp = issued.op.pc, issued.warp.number
        miss.hint, miss.fetch = issued.op.timing.l2_hint, issued.op.timing.l2_fetch
        issued.remaining += 1
        sync = issued.sync
        if sync is not None:
            size = self.tags.request_size
            miss.sync = Sync(
                tuple([flag for flag in sync.signals if _carries(miss, flag, size)]),
                tuple([wait for wait in sync.waits if _carries(miss, wait[0], size)]),
            )
            miss.coherent = True
        return miss


def _landing_apart(issued: Issued, lanes: Lanes) -> vec[i64]:
    """A reply that goes straight to shared memory fills one row there, and cannot be shifted in a sector."""
    if not lanes.skewed and not lanes.cuts:
        return lanes.lines(issued.base)
    return vec[i64]([entry for part in lanes.parts() for entry in part.lines(issued.base)])


def _carries(miss: Miss, address: int, request_size: i64) -> bool:
    return address >> 7 == miss.segment and widened(miss.sectors, request_size) >> (address >> 5 & 3) & 1 == 1
