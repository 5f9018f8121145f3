"""A DRAM channel: read and write queues in front of a controller."""

import math
from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import TICK_BITS
from gpusim.hardware.engine.message import NEVER, Message
from gpusim.hardware.engine.series import series
from gpusim.hardware.engine.store import Store
from gpusim.hardware.engine.unit import Process, Unit
from gpusim.hardware.memory.address_map import AddressMap
from gpusim.hardware.memory.packet import WRITE, Packet, count_sectors
from gpusim.hardware.memory.probes import memory_probe, record
from gpusim.plugins.dram import Bank, DramModel, DramRequest

_READ_BYTES: Final = counter("dram.read_bytes", "dram", "bytes", "32 for each of l2.fill_sectors.")
_WRITE_BYTES: Final = counter("dram.write_bytes", "dram", "bytes", "32 for each of l2.writeback_sectors.")
_ROW_HITS: Final = counter("dram.row_hits", "dram", "requests", "Served from an open row.")
_ROW_MISSES: Final = counter("dram.row_misses", "dram", "requests", "Had to open their row.")
_READS_OVER_TIME: Final = series("dram.read_bytes")
_WRITES_OVER_TIME: Final = series("dram.write_bytes")
_PROBE: Final = memory_probe("dram")


@final
@mypyc_attr(acyclic=True)
class _Waiting(DramRequest):
    def __init__(self, packet: Packet, row: int, bank: Bank) -> None:
        super().__init__(
            float(packet.due), packet.kind == WRITE, 32 * count_sectors(packet.sectors), row, bank
        )
        self.packet = packet
        self.address, self.sm = packet.segment << 7, packet.sm
        self.stream, self.kernel = packet.ledger.stream, packet.ledger.number


@final
class _RequestQueue:
    """The requests that the controller can see, and those still waiting to get in."""

    def __init__(self, depth: i64) -> None:
        self.depth = depth
        self.visible: list[DramRequest] = []
        self.outside = vec[_Waiting]()

    def add(self, request: _Waiting) -> None:
        if len(self.visible) < self.depth:
            self.visible.append(request)
        else:
            self.outside = append(self.outside, request)

    def take(self, position: i64) -> _Waiting:
        request = self.visible.pop(position)
        if len(self.outside):
            self.outside, following = pop(self.outside, 0)
            self.visible.append(following)
        assert isinstance(request, _Waiting)
        return request


@final
class DramChannel(Unit):
    """Reads go first. Writes go when there are none, or in one batch once their queue is half full."""

    def __init__(
        self, inbox: Store, index: i64, config: Architecture, model: DramModel, addresses: AddressMap
    ) -> None:
        super().__init__(inbox)
        self.next_cycle: i64 = NEVER  # When it next has work of its own.
        self.index = index
        self.rank: i64 = 1 + config.l2.slices + index
        self.model = model
        self.addresses: Final = addresses
        self.banks: Final = vec[Bank | None]([None] * config.dram.banks)
        self.reads: Final = _RequestQueue(config.dram.queue)
        self.writes = _RequestQueue(config.dram.queue)
        self.batch: i64 = 0  # Writes that must go before the next read.
        self.free_at = 0.0

    def run(self) -> Process:
        inbox = self.inbox
        while True:
            yield inbox.batch(self.next_cycle)
            while (message := inbox.take()) is not None:
                self._advance(message.due)
                self._receive(message)
            self._advance(inbox.horizon)

    def _receive(self, message: Message) -> None:
        assert isinstance(message, Packet)
        row = self.addresses.row(message.segment)
        number = self.addresses.bank(row)
        bank = self.banks[number]
        if bank is None:
            bank = self.banks[number] = Bank(number)
        request = _Waiting(message, row, bank)
        (self.writes if request.is_write else self.reads).add(request)
        self.free_at = max(self.free_at, request.arrival)
        self.next_cycle = int(self.free_at)

    def _advance(self, until: i64) -> None:
        """Serve requests, from `next_cycle` to just before `until`."""
        while self.next_cycle < until:
            writes = len(self.writes.visible)
            if self.batch == 0 and (not self.reads.visible or 2 * writes >= self.writes.depth):
                self.batch = writes if self.reads.visible else 1
            queue = self.writes if self.batch else self.reads
            self.batch = max(0, self.batch - 1)
            self._serve(queue.take(self.model.choose(queue.visible, self.free_at)))
            self.next_cycle = int(self.free_at) if self.reads.visible or self.writes.visible else NEVER

    def _serve(self, request: _Waiting) -> None:
        packet, ledger = request.packet, request.packet.ledger
        began, row_is_open = self.free_at, request.row_is_open
        self.free_at = self.model.serve(request, began)
        ledger.lasts_until(math.ceil(self.free_at))
        ledger.count(_ROW_HITS if row_is_open else _ROW_MISSES, self.index, 1)
        ledger.count(_WRITE_BYTES if request.is_write else _READ_BYTES, self.index, request.size)
        over_time = _WRITES_OVER_TIME if request.is_write else _READS_OVER_TIME
        ledger.series.spread(
            over_time, int(began * (1 << TICK_BITS)), int(self.free_at * (1 << TICK_BITS)), request.size
        )
        if ledger.is_recorded:
            access = packet.describe(int(self.free_at))
            access.hit = row_is_open
            record(_PROBE, ledger, self.index, access)
        packet.is_reply = True  # For a write, this returns the slice's credit.
        packet.back.send(packet, int(self.free_at), self.rank)
