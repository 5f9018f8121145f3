"""Users' components, placed in a link of the memory system.

The link is cut, and its two ends become plain SimPy processes that turn packets into requests and back. Each
hands its messages over in the very cycle in which they would have passed, so the cut itself takes no time.
"""

from typing import Final, NamedTuple, final

from mypy_extensions import i64

from gpusim.hardware.engine.environment import Environment
from gpusim.hardware.engine.message import sender_of
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process
from gpusim.hardware.ledger import Ledger
from gpusim.hardware.memory.address_map import AddressMap
from gpusim.hardware.memory.chain import Chain, misuse
from gpusim.hardware.memory.evictions import Evictions
from gpusim.hardware.memory.packet import (
    ATOMIC,
    EVICT,
    FLUSH,
    KIND_NAMES,
    PREFETCH,
    READ,
    REDUCTION,
    WRITE,
    Packet,
    count_sectors,
    widened,
)
from gpusim.plugins.component import Component
from gpusim.plugins.request import Request

_OWN_KINDS: Final = {"read": READ, "write": WRITE, "atomic": ATOMIC, "prefetch": PREFETCH, "fence": FLUSH}
_LAST_RANK: Final = (1 << 16) - 1


def _request_flits(kind: i64, sectors: i64) -> i64:
    return count_sectors(sectors) if WRITE <= kind <= REDUCTION else 1


class Place(NamedTuple):
    key: str
    sm: int  # That which its components' own requests come from.
    line_size: int  # The most that one request can ask for.
    addresses: AddressMap
    idle: Ledger  # For what they send while no kernel runs.


@final
class Insertion:
    """`requests` and `replies` are its own stores. The wire `down` leads on, and replies return by `back`."""

    def __init__(
        self,
        env: Environment,
        components: list[Component],
        place: Place,
        requests: Store,
        evictions: Evictions | None,
        down: Wire,
        back: Wire,
    ) -> None:
        self.place = place
        self.requests = requests
        self.replies = back.store
        self.down = down
        self.back = back
        self.chain = Chain(env, components, evictions, self._send_down, self._answer)
        self.sent: dict[Packet, Request] = {}
        self.ledger = place.idle  # That of the last request from above.

    def take_requests(self) -> Process:
        while True:
            packet: Packet = yield self.requests.get()
            ledger = self.ledger = packet.ledger
            kind, address = KIND_NAMES[packet.kind], packet.segment << 7
            request = Request(kind, address, packet.sectors, packet.pc, packet.sm, ledger.stream)
            request.warp, request.kernel, request.coherent = packet.warp, ledger.number, packet.coherent
            if packet.kind == EVICT:
                self.chain.evicted(request)
            else:
                request._packet = request._like = packet
                self.chain.ask(request)

    def take_replies(self) -> Process:
        while True:
            packet: Packet = yield self.replies.get()
            request = self.sent.pop(packet)
            request._returned = packet
            packet.ledger.release(packet.due)
            self.chain.reply(request)

    def _send_down(self, request: Request) -> None:
        """What goes on is a new packet, since a component may answer the original before that is back."""
        original, like = request._packet, request._like
        if isinstance(original, Packet):
            if request.kind != KIND_NAMES[original.kind]:
                raise misuse(self.chain.maker(request), "changed the kind of", request, "Make a new one.")
            packet = self._like(original, original.ledger)
            packet.serial, packet.slot, original.slot = original.serial, original.slot, None
        elif isinstance(like, Packet) and request.kind == KIND_NAMES[like.kind] and not like.ledger.is_over:
            # A launch's polls and the writes that release them are counted together, copies too.
            packet = self._like(like, like.ledger.aside() if like.sync is None else like.ledger)
        else:
            packet = self._own(request)
        if packet.kind != FLUSH and (
            request.address != packet.segment << 7 or request.sectors != packet.sectors
        ):
            self._aim(packet, request)
        packet.pc, packet.warp, request.kernel = request.pc, request.warp, packet.ledger.number
        self.sent[packet] = request
        packet.ledger.hold()
        sender = sender_of(original) if isinstance(original, Packet) else 0
        self._relay(self.down, packet, self.requests.agenda.now(), sender)

    def _like(self, model: Packet, ledger: Ledger) -> Packet:
        packet = Packet(model.kind, model.segment, model.sectors, ledger, self.back, model.sm)
        packet.caused_by(model)
        packet.beyond, packet.serial = model.beyond, self.requests.agenda.sent
        packet.flits = _request_flits(model.kind, model.sectors) if model.is_reply else model.flits
        packet.repeats, packet.fetch, packet.sync = model.repeats, model.fetch, model.sync
        packet.gaps, packet.float_bits = model.gaps, model.float_bits
        return packet

    def _own(self, request: Request) -> Packet:
        kinds = list(_OWN_KINDS) if self.place.sm >= 0 else ["read", "write"]
        if request.kind not in kinds:
            remedy = f"The kinds that {self.place.key} can send are {', '.join(kinds)}."
            raise misuse(self.chain.maker(request), "sent", request, remedy)
        ledger = (self.place.idle if self.ledger.is_over else self.ledger).aside()
        packet = Packet(_OWN_KINDS[request.kind], 0, 0, ledger, self.back, self.place.sm)
        packet.flits = _request_flits(packet.kind, int(request.sectors))
        packet.serial = self.requests.agenda.sent
        return packet

    def _aim(self, packet: Packet, request: Request) -> None:
        segment = int(request.address) >> 7
        if segment != packet.segment:
            packet.sync = None
        if int(request.sectors) != packet.sectors:
            packet.gaps = 0
        packet.segment, packet.sectors = segment, int(request.sectors)
        if packet.sectors & ~widened(packet.sectors & -packet.sectors, self.place.line_size):
            raise misuse(
                self.chain.maker(request), "sent", request, "Its sectors must lie in one line of the L2."
            )
        packet.home = self.place.addresses.home(segment)

    def _answer(self, request: Request) -> None:
        packet, returned = request._packet, request._returned
        assert isinstance(packet, Packet)
        request._packet = request._returned = None
        cycle = self.requests.agenda.now()
        packet.is_reply = True
        if isinstance(returned, Packet):
            packet.flits, packet.coalesced = returned.flits, returned.coalesced
            packet.serial = returned.serial
            self._relay(packet.back, packet, cycle, sender_of(returned))
            return
        cycle += 1  # An answer of the component's own leaves in the next cycle.
        packet.flits = count_sectors(packet.sectors) if packet.kind in (READ, ATOMIC) else 0
        if packet.slot is not None:
            packet.slot.give_back(cycle)
            packet.slot = None
        packet.ledger.lasts_until(cycle)
        self._relay(packet.back, packet, cycle, _LAST_RANK)

    def _relay(self, wire: Wire, packet: Packet, cycle: i64, sender: i64) -> None:
        wire.store.relay(packet, max(cycle + wire.latency, wire.store.horizon), sender)
