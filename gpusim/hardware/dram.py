"""A DRAM channel: read and write queues in front of a controller."""

from typing import final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.address_map import AddressMap
from gpusim.hardware.component import Component
from gpusim.hardware.dram_model import Bank, DramModel, DramRequest
from gpusim.hardware.queue import NEVER, Message, Queue
from gpusim.hardware.requests import WRITE, Packet, count_sectors


@final
class _RequestQueue:
    """The requests that the controller can see, and those still waiting to get in."""

    def __init__(self, depth: i64) -> None:
        self.depth = depth
        self.visible: list[DramRequest] = []
        self.outside = vec[DramRequest]()

    def add(self, request: DramRequest) -> None:
        if len(self.visible) < self.depth:
            self.visible.append(request)
        else:
            self.outside = append(self.outside, request)

    def take(self, position: i64) -> DramRequest:
        request = self.visible.pop(position)
        if len(self.outside):
            self.outside, following = pop(self.outside, 0)
            self.visible.append(following)
        return request


@final
class DramChannel(Component):
    """Reads go first. Writes go when there are none, or in one batch once their queue is half full."""

    def __init__(
        self,
        inbox: Queue,
        number: i64,
        config: Architecture,
        model: DramModel,
        addresses: AddressMap,
        delay: i64,
    ) -> None:
        super().__init__(inbox, number)
        self.model = model
        self.addresses = addresses
        self.delay = delay
        self.banks = vec[Bank | None]([None] * config.dram.banks)
        self.reads = _RequestQueue(config.dram.queue)
        self.writes = _RequestQueue(config.dram.queue)
        self.batch: i64 = 0  # Writes that must go before the next read.
        self.free_at = 0.0

    def receive(self, message: Message) -> None:
        assert isinstance(message, Packet)
        row = self.addresses.row(message.line)
        number = self.addresses.bank(row)
        bank = self.banks[number]
        if bank is None:
            bank = self.banks[number] = Bank()
        request = DramRequest(message, message.kind == WRITE, 32 * count_sectors(message.sectors), row, bank)
        (self.writes if request.is_write else self.reads).add(request)
        self.free_at = max(self.free_at, request.arrival)
        self.next_cycle = int(self.free_at)

    def advance(self, until: i64) -> None:
        while self.next_cycle < until:
            writes = len(self.writes.visible)
            if self.batch == 0 and (not self.reads.visible or 2 * writes >= self.writes.depth):
                self.batch = writes if self.reads.visible else 1
            queue = self.writes if self.batch else self.reads
            self.batch = max(0, self.batch - 1)
            self._serve(queue.take(self.model.choose(queue.visible, self.free_at)))
            self.next_cycle = int(self.free_at) if self.reads.visible or self.writes.visible else NEVER

    def _serve(self, request: DramRequest) -> None:
        packet = request.packet
        counters = packet.launch.dram
        (counters.row_hits if request.bank.row == request.row else counters.row_misses).value += 1
        (counters.write_bytes if request.is_write else counters.read_bytes).value += request.size
        self.free_at = max(self.free_at, self.model.serve(request, self.free_at))
        packet.is_reply = True  # For a write, this returns the slice's credit.
        packet.source.put(packet, int(self.free_at), self.delay, self.number)
