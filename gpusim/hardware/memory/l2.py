"""An L2 slice: sectored and write-back. It performs atomics, and keeps copies of far lines."""

from typing import Final, NamedTuple, final

from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import Link, ticks
from gpusim.hardware.engine.series import series
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit
from gpusim.hardware.memory.address_map import AddressMap
from gpusim.hardware.memory.atomics import AtomicUnit
from gpusim.hardware.memory.backlog import Backlog
from gpusim.hardware.memory.cache import Cache, Line
from gpusim.hardware.memory.cleaning import Cleaner
from gpusim.hardware.memory.coalescer import Coalescer
from gpusim.hardware.memory.evictions import Evictions
from gpusim.hardware.memory.flags import Flags
from gpusim.hardware.memory.intake import Intake
from gpusim.hardware.memory.packet import ATOMIC, FLUSH, PREFETCH, READ, WRITE, Packet, count_sectors, widened
from gpusim.hardware.memory.prefetching import Prefetching
from gpusim.hardware.memory.probes import memory_probe, record
from gpusim.plugins.prefetcher import Prefetcher


def _sectors(name: str, meaning: str) -> i64:
    return counter(f"l2.{name}", "l2", "sectors", meaning)


_READ: Final = _sectors("read_sectors", "Read by the SMs: hits + merged + misses.")
_READ_HITS: Final = _sectors("read_hits", "Found in the SM's own partition.")
_READ_MERGED: Final = _sectors("read_merged", "Already on their way to the SM's own partition.")
_READ_MISSES: Final = _sectors("read_misses", "Asked of DRAM or of the other partition.")
_COALESCED: Final = _sectors("coalesced_sectors", "Reads that shared another's reply.")
_WRITTEN: Final = _sectors("write_sectors", "Written by the SMs: hits + misses.")
_WRITE_HITS: Final = _sectors("write_hits", "Written over data in the SM's own partition.")
_WRITE_MISSES: Final = _sectors("write_misses", "The other writes, which are allocated without a fetch.")
_ATOMIC: Final = _sectors("atomic_sectors", "Updated by atomics and reductions.")
_ATOMIC_MISSES: Final = _sectors("atomic_misses", "The part of atomic_sectors that had to be fetched first.")
_FABRIC_MISSES: Final = _sectors("fabric_misses", "Read by another partition, and asked of DRAM.")
_PREFETCHED: Final = _sectors("prefetch_sectors", "Named by prefetch instructions, hints and prefetchers.")
_FABRIC: Final = _sectors("fabric_sectors", "Passed on to another partition.")
_FILLED: Final = _sectors("fill_sectors", "Fetched from DRAM.")
_WRITTEN_BACK: Final = _sectors("writeback_sectors", "Dirty, and written to DRAM.")
_READS_OVER_TIME: Final = series("l2.read_sectors")
_WRITES_OVER_TIME: Final = series("l2.write_sectors")
_PROBE: Final = memory_probe("l2")


class L2Wires(NamedTuple):
    slices: list[Wire]  # Over the fabric.
    channels: list[Wire]
    from_dram: Wire
    evictions: list[Evictions]  # Of each channel's lines.


@final
@mypyc_attr(acyclic=True)
class Fetch(Packet):
    """A slice's own request, to DRAM or to the home slice."""

    line: Line | None = None  # The one that the reply fills.
    completed: Line | None = None  # One whose gaps it fills, and which can then be written back.


@final
class L2Slice(Unit):
    def __init__(
        self,
        inbox: Store,
        index: i64,
        config: Architecture,
        cache: Cache,
        addresses: AddressMap,
        prefetcher: Prefetcher | None,
        wires: L2Wires,
    ) -> None:
        super().__init__(inbox)
        self.index = index
        self.rank = 1 + index
        self.cache: Final = cache
        self.addresses: Final = addresses
        self.prefetching = None if prefetcher is None else Prefetching(prefetcher)
        self.is_watched = cache.hears_accesses or prefetcher is not None
        self.slices: Final = wires.slices
        self.channels: Final = wires.channels
        self.from_dram: Final = wires.from_dram
        self.evictions: Final = wires.evictions
        self.line_size: i64 = config.l2.line_size
        self.fill_size: i64 = config.l2.fill_size
        self.prefetch_copies: bool = config.l2.prefetch_copies
        self.dram_credits: i64 = config.dram.requests_per_slice
        self.idle_credits = self.dram_credits * 3 // 4  # With fewer, DRAM counts as busy.
        self.from_sms: Final = Intake(cache, index)
        self.from_fabric: Final = Intake(cache, index)
        self.stalled: Final = Backlog()  # Requests behind a miss that has no credit.
        self.coalescer: Final = Coalescer(config.l2, config.sm.gpcs)
        self.cleaner: Final = Cleaner(config.l2, cache)
        self.flags: Final = Flags()
        self.cycle: i64 = 0  # Of the last packet.
        self.wanted: list[int] = []  # By the prefetcher. They follow the access that it saw.
        self.retime(config)

    def retime(self, config: Architecture) -> None:
        l2 = config.l2
        clock: float = config.sm.clock / l2.clock
        self.latency: i64 = round(l2.latency * clock)
        self.fence_latency: i64 = round(l2.fence_latency * clock)
        self.array = Link(clock)  # Booked in clocks.
        self.sector_time = ticks(32 / (l2.array_bytes or l2.bytes_per_clock) * clock)
        # To the SMs.
        self.port = self.array if l2.array_bytes is None else Link(32 / l2.bytes_per_clock * clock)
        self.flit_time = 0 if l2.request_bytes is None else ticks(32 / l2.request_bytes * clock)
        self.atomics = AtomicUnit(l2, clock)
        self.fabric = Link(32 / l2.fabric_bytes * clock)

    def run(self) -> Process:
        while True:
            yield self.inbox.batch()
            while (packet := self.inbox.take()) is not None:
                assert isinstance(packet, Packet)
                self._receive(packet)

    def _receive(self, packet: Packet) -> None:
        self.cycle = packet.due
        if packet.is_reply:
            assert isinstance(packet, Fetch)
            self._filled(packet)
            self._resume(self.from_fabric)
            self._resume(self.from_sms)
        elif (self.from_fabric if packet.from_slice or packet.forwarded else self.from_sms).admits(packet):
            self._enter(packet, packet.due)

    def _resume(self, intake: Intake) -> None:
        while (packet := intake.release()) is not None:
            self._enter(packet, self.cycle)

    def _enter(self, packet: Packet, cycle: i64) -> None:
        if packet.kind == PREFETCH and (packet.from_slice or self.prefetch_copies):
            self._prefetch(packet, cycle)
        elif packet.home != self.index and packet.kind != FLUSH:
            self._as_copy(packet, cycle)
        elif self.stalled.count or self.dram_credits <= 0:
            self.stalled.add(packet)
        else:
            self._as_home(packet, cycle)

    def _as_home(self, packet: Packet, cycle: i64) -> None:
        if packet.kind == FLUSH:
            packet.forwarded = self.addresses.partitions > 1  # It waits for the farthest slice.
            farther = self.slices[0].latency if packet.forwarded else 0
            self._reply(packet, 0, cycle + farther + self.fence_latency)
            return
        if packet.sync is not None and not self.flags.admits(packet):
            return
        if packet.kind == READ:
            self._read(packet, cycle)
        elif packet.kind == WRITE:
            line, cycle = self._write(packet, cycle)
            self._make_dirty(line, packet, cycle)
            self._reply(packet, 0, cycle)
        elif packet.kind == PREFETCH:
            self._prefetch(packet, cycle)
        else:
            packet.ledger.count(_ATOMIC, self.index, count_sectors(packet.sectors))
            line = self._touch(packet, cycle)
            packet.ledger.count(_ATOMIC_MISSES, self.index, count_sectors(line.lacks(packet.sectors)))
            if self._has_or_fetches(line, packet, cycle):
                self._serve(packet, cycle)
            self._make_dirty(line, packet, cycle)
        self._prefetch_wanted(packet, cycle)
        if packet.sync is not None:
            for released in self.flags.signal(packet):
                self._as_home(released, cycle)

    def _as_copy(self, packet: Packet, cycle: i64) -> None:
        """The line's home is in another partition. Reads are cached here, and the rest is passed on."""
        if packet.kind == READ and packet.sync is None:
            self._read(packet, cycle)
        else:
            cycle = self._write(packet, cycle)[1] if packet.kind == WRITE else self._move(packet, cycle)
            packet.forwarded = True
            self._cross_fabric(packet, packet.flits, cycle)
        self._prefetch_wanted(packet, cycle)

    def _read(self, packet: Packet, cycle: i64) -> None:
        line = self._touch(packet, cycle)
        absent = packet.sectors & ~line.valid
        ledger, index = packet.ledger, self.index
        if packet.from_slice:
            ledger.count(_FABRIC_MISSES, index, count_sectors(line.lacks(packet.sectors)))
        else:
            ledger.count(_READ, index, count_sectors(packet.sectors))
            ledger.count(_READ_HITS, index, count_sectors(packet.sectors ^ absent))
            ledger.count(_READ_MERGED, index, count_sectors(absent & line.pending))
            ledger.count(_READ_MISSES, index, count_sectors(absent & ~line.pending))
        if absent == 0:
            self._serve(packet, cycle)
            return
        joins = self.coalescer.is_on and not absent & ~line.pending
        self._has_or_fetches(line, packet, cycle if joins else self.array.book(cycle, 1))
        if packet.fetch > 128:
            self._send_prefetch(packet, packet.segment ^ 1, False, cycle)

    def _write(self, packet: Packet, cycle: i64) -> tuple[Line, i64]:
        sectors = count_sectors(packet.sectors)
        cycle = self._move(packet, cycle, packet.flits * self.flit_time)
        line = self._touch(packet, cycle)
        if packet.home == self.index:
            self.cleaner.count_gaps(line, packet)
        if not packet.forwarded:
            ledger, index = packet.ledger, self.index
            ledger.count(_WRITTEN, index, sectors)
            ledger.count(_WRITE_HITS, index, count_sectors(packet.sectors & line.valid))
            ledger.count(_WRITE_MISSES, index, count_sectors(packet.sectors & ~line.valid))
            ledger.series.spread(_WRITES_OVER_TIME, self.array.began, self.array.busy_until, sectors)
        line.valid |= packet.sectors
        return line, cycle

    def _prefetch(self, packet: Packet, cycle: i64) -> None:
        """Nothing waits for it, so it is dropped where DRAM is too busy."""
        packet.ledger.count(_PREFETCHED, self.index, count_sectors(packet.sectors))
        cycle = self.array.book(cycle, 1)
        line = self.cache.find(packet.segment, packet.sectors)
        if self.dram_credits > 0 and (line is None or line.lacks(packet.sectors)):
            line = self._touch(packet, cycle)
            fetches = line.is_kept and self._fetch(line, packet, cycle)
            if fetches and self.prefetching is not None and packet.is_scored:
                self.prefetching.issued(line, packet.ledger.number)
        if packet.from_slice:
            packet.ledger.release(cycle)
        else:
            self._reply(packet, 0, cycle)

    def _prefetch_wanted(self, cause: Packet, cycle: i64) -> None:
        if self.wanted:
            wanted, self.wanted = self.wanted, []
            for address in wanted:
                self._send_prefetch(cause, address >> 7, True, cycle)

    def _send_prefetch(self, cause: Packet, segment: i64, is_scored: bool, cycle: i64) -> None:
        """To the slice that the SM will ask for it."""
        home = self.addresses.home(segment)
        nearest = self.addresses.nearest(home, cause.sm)
        for first in range(0, 4, int(self.line_size) // 32):
            sectors = widened(1 << first, self.line_size)
            packet = Packet(PREFETCH, segment, sectors, cause.ledger, self.from_dram, cause.sm)
            packet.caused_by(cause)
            packet.home, packet.from_slice, packet.is_scored = home, True, is_scored
            cause.ledger.hold()
            if nearest == self.index:
                self._prefetch(packet, cycle)
            else:
                self.slices[nearest].send(packet, cycle, self.rank)

    def _touch(self, packet: Packet, cycle: i64) -> Line:
        access = packet.describe(self.cycle) if self.is_watched or packet.ledger.is_recorded else None
        line = self.cache.touch(packet.segment, packet.sectors, packet.hint, access)
        victim = self.cache.take_evicted()
        if victim is not None:
            self._evict(victim, packet, cycle)
        if access is not None and not packet.from_slice and not (packet.forwarded and packet.kind == WRITE):
            record(_PROBE, packet.ledger, self.index, access)
            if self.prefetching is not None and packet.kind != PREFETCH:
                self.wanted = self.prefetching.wanted_after(access, line)
        return line

    def _make_dirty(self, line: Line, packet: Packet, cycle: i64) -> None:
        if not self.cache.perfect:
            for due in self.cleaner.make_dirty(line, packet):
                self._write_back(due, packet, cycle)

    def _evict(self, victim: Line, cause: Packet, cycle: i64) -> None:
        if victim.parts is not None:
            for part in victim.parts:
                self._evict(part, cause, cycle)
            return
        victim.is_kept = False
        if victim.dirty:
            self._write_back(victim, cause, cycle)
        if self.evictions and victim.valid and self.addresses.home(victim.address >> 7) == self.index:
            self.evictions[self.addresses.channel(victim.address >> 7)].report(
                victim, cause.ledger, cycle, self.rank
            )

    def _write_back(self, line: Line, cause: Packet, cycle: i64) -> None:
        fetch = Fetch(WRITE, line.address >> 7, line.dirty, cause.ledger, self.from_dram, -1)
        if line.gaps:  # Check bits cover whole sectors, so these are read first.
            cause.ledger.count(_FILLED, self.index, count_sectors(line.dirty))
            fetch.kind, fetch.completed, line.gaps = READ, line, 0
        else:
            cause.ledger.count(_WRITTEN_BACK, self.index, count_sectors(line.dirty))
            line.dirty = 0
        self._to_dram(fetch, cycle)

    def _has_or_fetches(self, line: Line, packet: Packet, cycle: i64) -> bool:
        """Whether the packet's sectors are here. If not, it waits for them."""
        if packet.sectors & ~line.valid == 0:
            return True
        line.wait(packet)
        self._fetch(line, packet, cycle)
        return False

    def _fetch(self, line: Line, cause: Packet, cycle: i64) -> bool:
        """Ask for the sectors that are neither here nor on their way. Returns whether there were any."""
        size = min(max(self.fill_size, cause.fetch), self.line_size)
        wanted = line.lacks(widened(line.lacks(cause.sectors), size))
        if wanted == 0:
            return False
        line.pending |= wanted
        fetch = Fetch(READ, cause.segment, wanted, cause.ledger, self.from_dram, cause.sm)
        fetch.caused_by(cause)
        fetch.line = line
        fetch.from_slice = True
        if cause.home == self.index:
            cause.ledger.count(_FILLED, self.index, count_sectors(wanted))
            self._to_dram(fetch, cycle)
        else:
            cause.ledger.hold()
            fetch.back = self.slices[self.index]
            self._cross_fabric(fetch, 1, cycle)
        return True

    def _filled(self, fetch: Fetch) -> None:
        cycle = fetch.due
        line = fetch.line
        if line is not None:
            for packet in line.fill(fetch.sectors):
                self._serve(packet, cycle)
        elif fetch.completed is not None:
            due = self.cleaner.completed(fetch.completed, self.dram_credits < self.idle_credits)
            if due is not None and due.dirty:
                self._write_back(due, fetch, cycle)
        if line is None or fetch.home == self.index:
            self.dram_credits += 1
            while self.stalled.count and self.dram_credits > 0:
                self._as_home(self.stalled.take(), cycle)
        fetch.ledger.release(cycle)

    def _serve(self, packet: Packet, cycle: i64) -> None:
        """The data is here: read it out, or perform the atomic on it."""
        sectors = count_sectors(packet.sectors)
        if packet.kind == READ:
            self._reply(packet, sectors, self._read_out(packet, sectors, cycle))
        else:
            self._move(packet, cycle, max(self.atomics.duration(packet), packet.flits * self.flit_time))
            cycle = self.atomics.perform(packet, self.array.began)
            packet.ledger.lasts_until(cycle)
            self._reply(packet, sectors if packet.kind == ATOMIC else i64(0), cycle)

    def _read_out(self, packet: Packet, sectors: i64, cycle: i64) -> i64:
        if packet.from_slice:
            return self._move(packet, cycle)
        coalesces = self.coalescer.is_on and packet.gaps == 0
        start = self.coalescer.join(packet, cycle - self.latency) if coalesces else i64(-1)
        if start >= 0:
            # It still takes a clock for its tag.
            start = max(start, self.array.book(cycle, 1) - self.latency)
            packet.ledger.lasts_until(self.array.idle_from())
            packet.ledger.count(_COALESCED, self.index, sectors)
            packet.ledger.series.add(_READS_OVER_TIME, start, sectors)
            return start
        start = self._move(packet, cycle)
        if self.port is not self.array:
            start = self.port.book(start, sectors)
            packet.ledger.lasts_until(self.port.idle_from())
        packet.ledger.series.spread(_READS_OVER_TIME, self.port.began, self.port.busy_until, sectors)
        if coalesces:
            self.coalescer.offer(packet, start)
        return start

    def _move(self, packet: Packet, cycle: i64, least: i64 = 0) -> i64:
        """Take the data array, for `least` ticks or more. Even a small request takes a clock for its tag."""
        duration = max(self.array.ticks_per_unit, count_sectors(packet.sectors) * self.sector_time)
        start = self.array.occupy(cycle, max(least, duration))
        packet.ledger.lasts_until(self.array.idle_from())
        return start

    def _reply(self, packet: Packet, flits: i64, cycle: i64) -> None:
        packet.is_reply = True
        packet.flits = flits
        if packet.from_slice:
            cycle = self.fabric.book(cycle, flits)
        elif packet.forwarded:  # It returns through the slice that passed it on.
            cycle = self.fabric.book(cycle, flits) + self.slices[0].latency + self.latency
        packet.back.send(packet, cycle + self.latency, self.rank)

    def _cross_fabric(self, packet: Packet, flits: i64, cycle: i64) -> None:
        packet.ledger.count(_FABRIC, self.index, count_sectors(packet.sectors))
        self.slices[packet.home].send(packet, self.fabric.book(cycle, flits), self.rank)

    def _to_dram(self, fetch: Fetch, cycle: i64) -> None:
        self.dram_credits -= 1
        fetch.ledger.hold()
        self.channels[self.addresses.channel(fetch.segment)].send(fetch, cycle, self.rank)
