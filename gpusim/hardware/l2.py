"""An L2 slice: sectored and write-back. It performs atomics, and keeps copies of far lines."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.address_map import AddressMap
from gpusim.hardware.cache import Cache, Line
from gpusim.hardware.coalescer import Coalescer
from gpusim.hardware.component import Component
from gpusim.hardware.flags import Flags
from gpusim.hardware.queue import Link, Message, Queue, ticks
from gpusim.hardware.requests import ATOMIC, FLUSH, READ, WRITE, Packet, count_sectors

_FROM_SLICE: Final = -1


@final
class L2Wiring:
    """The stores that every slice sends to, and the cycles that each hop takes."""

    def __init__(
        self,
        addresses: AddressMap,
        slices: list[Queue],
        channels: list[Queue],
        crossbar: Queue,
        latency: i64,
        fabric_latency: i64,
    ) -> None:
        self.addresses = addresses
        self.slices = vec[Queue](slices)
        self.channels = vec[Queue](channels)
        self.crossbar = crossbar
        self.latency = latency
        self.fabric_latency = fabric_latency


def _fill_masks(fill_size: int) -> list[int]:
    """For each sector mask, the mask widened to whole aligned pieces."""
    sectors = fill_size // 32
    pieces = [((1 << sectors) - 1) << first for first in range(0, 4, sectors)]
    return [sum([piece for piece in pieces if piece & mask]) for mask in range(16)]


_FILL_MASKS: Final = {size: _fill_masks(size) for size in (32, 64, 128)}


@final
class L2Slice(Component):
    def __init__(
        self, inbox: Queue, index: i64, config: Architecture, cache: Cache, wiring: L2Wiring
    ) -> None:
        super().__init__(inbox, 1 + index)
        self.index = index
        self.cache = cache
        self.wiring = wiring
        l2 = config.l2
        clock: float = config.sm.clock / l2.clock
        self.array = Link(clock)  # Booked in clocks.
        self.sector_time = ticks(32 / l2.bytes_per_clock * clock)
        self.atomic_interval = ticks(l2.atomic_interval * clock)
        self.atomic_latency = ticks(l2.atomic_latency * clock)
        self.fabric = Link(32 / l2.fabric_bytes * clock)
        self.fill_masks = vec[i64](_FILL_MASKS[l2.fill_size])
        self.dram_credits: i64 = config.dram.requests_per_slice
        self.stalled = vec[Packet]()  # Requests behind a miss that has no credit.
        self.coalescer = Coalescer(l2.coalescing, config.sm.gpcs)
        self.flags = Flags()

    def receive(self, message: Message) -> None:
        assert isinstance(message, Packet)
        if message.is_reply:
            self._filled(message)
        elif message.home != self.index and message.kind != FLUSH:
            self._as_copy(message, message.due)
        elif len(self.stalled) or self.dram_credits <= 0:
            self.stalled = append(self.stalled, message)
        else:
            self._as_home(message, message.due)

    def _as_home(self, packet: Packet, cycle: i64) -> None:
        if packet.kind == FLUSH:
            packet.forwarded = self.wiring.addresses.partitions > 1  # It waits for the farthest slice.
            self._reply(packet, 0, cycle + (self.wiring.fabric_latency if packet.forwarded else 0))
            return
        if packet.sync is not None and not self.flags.admits(packet):
            return
        if packet.kind == READ:
            self._read(packet, cycle)
        elif packet.kind == WRITE:
            line, cycle = self._write(packet, cycle)
            line.dirty |= packet.sectors
            packet.launch.finish_one(cycle)
            self._reply(packet, 0, cycle)
        else:
            packet.launch.l2.atomic_sectors.value += count_sectors(packet.sectors)
            line = self._touch(packet, cycle)
            line.dirty |= packet.sectors
            if self._has_or_fetches(line, packet, cycle):
                self._serve(packet, cycle)
        if packet.sync is not None:
            for released in self.flags.signal(packet):
                self._as_home(released, cycle)

    def _as_copy(self, packet: Packet, cycle: i64) -> None:
        """The line's home is in another partition. Reads are cached here, and the rest is passed on."""
        if packet.kind == READ and packet.sync is None:
            self._read(packet, cycle)
            return
        cycle = self._write(packet, cycle)[1] if packet.kind == WRITE else self.array.book(cycle, 1)
        packet.forwarded = True
        self._cross_fabric(packet, packet.flits, cycle)

    def _read(self, packet: Packet, cycle: i64) -> None:
        line = self._touch(packet, cycle)
        absent = packet.sectors & ~line.valid
        if packet.sm != _FROM_SLICE:
            counters = packet.launch.l2
            counters.read_sectors.value += count_sectors(packet.sectors)
            counters.read_hits.value += count_sectors(packet.sectors ^ absent)
            counters.read_merged.value += count_sectors(absent & line.pending)
            counters.read_misses.value += count_sectors(absent & ~line.pending)
        if absent:
            joins = self.coalescer.most_readers > 1 and not absent & ~line.pending
            self._has_or_fetches(line, packet, cycle if joins else self.array.book(cycle, 1))
        else:
            self._serve(packet, cycle)

    def _write(self, packet: Packet, cycle: i64) -> tuple[Line, i64]:
        sectors = count_sectors(packet.sectors)
        cycle = self._move(sectors, cycle)
        line = self._touch(packet, cycle)
        if not packet.forwarded:
            counters = packet.launch.l2
            counters.write_sectors.value += sectors
            counters.write_hits.value += count_sectors(packet.sectors & line.valid)
            counters.write_misses.value += count_sectors(packet.sectors & ~line.valid)
        line.valid |= packet.sectors
        return line, cycle

    def _touch(self, packet: Packet, cycle: i64) -> Line:
        line = self.cache.touch(packet.line)
        victim = self.cache.evicted
        if victim is not None:
            self.cache.evicted = None
            packet.launch.l2.writeback_sectors.value += count_sectors(victim.dirty)
            self._to_dram(
                Packet(WRITE, victim.number, victim.dirty, packet.launch, self.inbox, _FROM_SLICE), cycle
            )
        return line

    def _has_or_fetches(self, line: Line, packet: Packet, cycle: i64) -> bool:
        """Whether the packet's sectors are here. If not, it waits for them."""
        absent = packet.sectors & ~line.valid
        if absent == 0:
            return True
        line.wait(packet)
        wanted = self.fill_masks[absent & ~line.pending] & ~(line.valid | line.pending)
        if wanted:
            line.pending |= wanted
            fill = Packet(READ, packet.line, wanted, packet.launch, self.inbox, _FROM_SLICE)
            fill.entry = line
            fill.home = packet.home
            if packet.home == self.index:
                packet.launch.l2.fill_sectors.value += count_sectors(wanted)
                self._to_dram(fill, cycle)
            else:
                self._cross_fabric(fill, 1, cycle)
        return False

    def _filled(self, fill: Packet) -> None:
        cycle = fill.due
        line = fill.entry
        if line is not None:
            for packet in line.fill(fill.sectors):
                self._serve(packet, cycle)
        if line is None or fill.home == self.index:
            self.dram_credits += 1
            while len(self.stalled) and self.dram_credits > 0:
                self.stalled, packet = pop(self.stalled, 0)
                self._as_home(packet, cycle)

    def _serve(self, packet: Packet, cycle: i64) -> None:
        """The data is here: read it out, or perform the atomic on it."""
        sectors = count_sectors(packet.sectors)
        if packet.kind == READ:
            self._reply(packet, sectors, self._read_out(packet, sectors, cycle))
        else:
            duration = sectors * self.atomic_interval + (packet.repeats - 1) * self.atomic_latency
            cycle = self.array.occupy(cycle, duration)
            packet.launch.finish_one(cycle)
            self._reply(packet, sectors if packet.kind == ATOMIC else 0, cycle)

    def _read_out(self, packet: Packet, sectors: i64, cycle: i64) -> i64:
        if self.coalescer.most_readers == 1 or packet.sm == _FROM_SLICE:
            return self._move(sectors, cycle)
        start = self.coalescer.join(packet, cycle)
        if start >= 0:
            packet.coalesced = True
            packet.launch.l2.coalesced_sectors.value += sectors
        else:
            start = self._move(sectors, cycle)
            self.coalescer.offer(packet, start)
        return start

    def _move(self, sectors: i64, cycle: i64) -> i64:
        """Take the data array. Even a small request takes a clock for its tag."""
        return self.array.occupy(cycle, max(self.array.ticks_per_unit, sectors * self.sector_time))

    def _reply(self, packet: Packet, flits: i64, cycle: i64) -> None:
        wiring = self.wiring
        packet.is_reply = True
        packet.flits = flits
        if packet.sm == _FROM_SLICE:
            cycle = self.fabric.book(cycle, flits)
            packet.source.put(packet, cycle, wiring.latency + wiring.fabric_latency, self.number)
            return
        if packet.forwarded:  # It returns through the slice that passed it on.
            cycle = self.fabric.book(cycle, flits) + wiring.fabric_latency + wiring.latency
        wiring.crossbar.put(packet, cycle, wiring.latency + wiring.crossbar.latency, self.number)

    def _cross_fabric(self, packet: Packet, flits: i64, cycle: i64) -> None:
        packet.launch.l2.fabric_sectors.value += count_sectors(packet.sectors)
        cycle = self.fabric.book(cycle, flits)
        self.wiring.slices[packet.home].put(packet, cycle, self.wiring.fabric_latency, self.number)

    def _to_dram(self, packet: Packet, cycle: i64) -> None:
        self.dram_credits -= 1
        self.wiring.channels[self.wiring.addresses.channel(packet.line)].put(packet, cycle, 0, self.number)
