"""The interconnect between the SMs and the L2 slices: one process for each direction.

A packet crosses a chain of ports, each of which moves one thing at a time. The port at the sender's end
is booked by the sender, and a slice's input by the slice.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.derived import crossbar_clock
from gpusim.config.schema import Architecture
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import Link
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit
from gpusim.hardware.memory.address_map import AddressMap
from gpusim.hardware.memory.packet import Packet

_REQUESTS: Final = counter("crossbar.requests", "sm", "packets", "From the SMs to the L2, one for each line.")
_REPLIES: Final = counter(
    "crossbar.replies", "sm", "packets", "Data and acknowledgements, one for each request."
)
_REQUEST_BYTES: Final = counter(
    "crossbar.request_bytes", "sm", "bytes", "Sent to the L2, the requests of reads included."
)
_REPLY_BYTES: Final = counter("crossbar.reply_bytes", "sm", "bytes", "Data returned to the SMs.")


def _gpc_ports(config: Architecture, bytes_per_clock: float) -> vec[Link]:
    cycles_per_flit: float = 32 / bytes_per_clock * config.sm.clock / crossbar_clock(config)
    return vec[Link]([Link(cycles_per_flit) for _ in range(config.sm.gpcs)])


@final
class RequestCrossbar(Unit):
    def __init__(
        self, inbox: Store, config: Architecture, addresses: AddressMap, slices: list[Wire], replies: Wire
    ) -> None:
        super().__init__(inbox)
        self.addresses: Final = addresses
        self.slices: Final = vec[Wire](slices)
        self.replies: Final = replies
        self.read_bytes: i64 = config.crossbar.read_bytes
        self.gpc_ports = _gpc_ports(config, config.crossbar.gpc_request_bytes)

    def retime(self, config: Architecture) -> None:
        self.gpc_ports = _gpc_ports(config, config.crossbar.gpc_request_bytes)

    def run(self) -> Process:
        while True:
            yield self.inbox.batch()
            while (packet := self.inbox.take()) is not None:
                assert isinstance(packet, Packet)
                self._carry(packet)

    def _carry(self, packet: Packet) -> None:
        packet.ledger.count(_REQUESTS, packet.sm, 1)
        size = packet.request_bytes(self.read_bytes)
        packet.ledger.count(_REQUEST_BYTES, packet.sm, size)
        port = self.gpc_ports[packet.sm % len(self.gpc_ports)]
        cycle = port.carry(packet.due, size)
        packet.ledger.lasts_until(port.idle_from())
        packet.home = self.addresses.home(packet.segment)
        # The slice answers into the reply crossbar, which then needs the way to the SM.
        packet.beyond, packet.back = packet.back, self.replies
        wire = self.slices[self.addresses.nearest(packet.home, packet.sm)]
        if packet.slot is not None:
            packet.slot.give_back(cycle + wire.latency)
            packet.slot = None
        wire.send(packet, cycle, 0)


@final
class ReplyCrossbar(Unit):
    def __init__(self, inbox: Store, config: Architecture, rank: i64) -> None:
        super().__init__(inbox)
        self.rank = rank
        self.gpc_ports = _gpc_ports(config, config.crossbar.gpc_reply_bytes)
        self.sm_ports: Final = vec[Link](
            [Link(32 / config.crossbar.sm_reply_bytes) for _ in range(config.sm.count)]
        )

    def retime(self, config: Architecture) -> None:
        self.gpc_ports = _gpc_ports(config, config.crossbar.gpc_reply_bytes)

    def run(self) -> Process:
        while True:
            yield self.inbox.batch()
            while (packet := self.inbox.take()) is not None:
                assert isinstance(packet, Packet)
                self._carry(packet)

    def _carry(self, packet: Packet) -> None:
        packet.ledger.count(_REPLIES, packet.sm, 1)
        packet.ledger.count(_REPLY_BYTES, packet.sm, 32 * packet.flits)
        gpc_port, sm_port = self.gpc_ports[packet.sm % len(self.gpc_ports)], self.sm_ports[packet.sm]
        cycle = gpc_port.book(packet.due, i64(0) if packet.coalesced else packet.flits)
        cycle = sm_port.book(cycle, packet.flits)
        if packet.flits:  # A kernel does not wait for its acknowledgements.
            packet.ledger.lasts_until(max(gpc_port.idle_from(), sm_port.idle_from()))
        packet.beyond.send(packet, cycle, self.rank)
