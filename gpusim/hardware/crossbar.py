"""The interconnect between the SMs and the L2 slices: one process for each direction.

A packet crosses a chain of ports, each of which moves one thing at a time. The port at the sender's end
is booked by the sender, and a slice's input by the slice.
"""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.address_map import AddressMap
from gpusim.hardware.component import Component
from gpusim.hardware.queue import Credits, Link, Message, Queue
from gpusim.hardware.requests import Packet


def _gpc_ports(config: Architecture, bytes_per_clock: float) -> vec[Link]:
    cycles_per_flit: float = 32 / bytes_per_clock * config.sm.clock / config.l2.clock
    return vec[Link]([Link(cycles_per_flit) for _ in range(config.sm.gpcs)])


@final
class RequestCrossbar(Component):
    def __init__(
        self,
        inbox: Queue,
        config: Architecture,
        addresses: AddressMap,
        slices: list[Queue],
        slots: list[Credits],
        delay: i64,
    ) -> None:
        super().__init__(inbox, 0)
        self.addresses = addresses
        self.slices = vec[Queue](slices)
        self.slots = slots  # Each SM's credits.
        self.delay = delay
        self.gpc_ports = _gpc_ports(config, config.crossbar.gpc_request_bytes)

    def receive(self, message: Message) -> None:
        assert isinstance(message, Packet)
        counters = message.launch.crossbar
        counters.requests.value += 1
        counters.request_bytes.value += 32 * message.flits
        cycle = self.gpc_ports[message.sm % len(self.gpc_ports)].book(message.due, message.flits)
        self.slots[message.sm].give_back(cycle + self.delay)
        message.home = self.addresses.home(message.line)
        self.slices[self.addresses.nearest(message.home, message.sm)].put(message, cycle, self.delay, 0)


@final
class ReplyCrossbar(Component):
    def __init__(self, inbox: Queue, number: i64, config: Architecture, delay: i64) -> None:
        super().__init__(inbox, number)
        self.delay = delay
        self.gpc_ports = _gpc_ports(config, config.crossbar.gpc_reply_bytes)
        self.sm_ports = vec[Link]([Link(32 / config.crossbar.sm_reply_bytes) for _ in range(config.sm.count)])

    def receive(self, message: Message) -> None:
        assert isinstance(message, Packet)
        counters = message.launch.crossbar
        counters.replies.value += 1
        counters.reply_bytes.value += 32 * message.flits
        gpc_flits = 0 if message.coalesced else message.flits
        cycle = self.gpc_ports[message.sm % len(self.gpc_ports)].book(message.due, gpc_flits)
        cycle = self.sm_ports[message.sm].book(cycle, message.flits)
        message.source.put(message, cycle, self.delay, self.number)
