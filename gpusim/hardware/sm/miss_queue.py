"""The way from an L1 or a TMA into the crossbar."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.engine.link import TICK_BITS, Credits, Link
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.memory.cache import Line
from gpusim.hardware.memory.packet import REDUCTION, WRITE, Packet


@final
@mypyc_attr(acyclic=True)
class Miss(Packet):
    """An L1's request, with what waits for its reply."""

    issued: Issued | None = None
    line: Line | None = None  # The one that the reply fills.


@final
class MissQueue:
    def __init__(self, config: Architecture, rank: i64, inbox: Store, crossbar: Wire, credits: i64) -> None:
        self.rank = rank
        self.crossbar: Final = crossbar
        self.port: Final = Link(32 / config.crossbar.sm_request_bytes)
        self.read_bytes: i64 = config.crossbar.read_bytes
        self.backlog: i64 = config.l1.miss_queue * self.port.ticks_per_unit >> TICK_BITS  # In cycles.
        self.slots = Credits(config.crossbar.request_slots, inbox)
        self.waiting = vec[Packet]()  # For a slot in the crossbar.
        self.accepts_at: i64 = 0  # When it has room for another instruction's requests.
        self.credits = credits
        self.write_credits: i64 = config.l1.outstanding_writes

    def is_blocked(self) -> bool:
        """Until a reply or a slot comes back."""
        return self.credits <= 0 or self.write_credits <= 0 or len(self.waiting) > 0

    def send(self, miss: Packet, flits: i64, cycle: i64) -> None:
        self._take_credit(miss, 1)
        miss.ledger.hold()
        miss.flits = flits
        miss.due = cycle
        if len(self.waiting) or not self._enter_crossbar(miss):
            self.waiting = append(self.waiting, miss)

    def send_waiting(self) -> None:
        while len(self.waiting) and self._enter_crossbar(self.waiting[0]):
            self.waiting, _ = pop(self.waiting, 0)

    def answered(self, miss: Packet) -> None:
        self._take_credit(miss, -1)
        miss.ledger.release(miss.due)

    def _take_credit(self, miss: Packet, count: i64) -> None:
        if miss.sync is None:  # A waiting poll stands for many short ones, so it holds nothing.
            self.credits -= count
            if WRITE <= miss.kind <= REDUCTION:  # Lanes at one address are a request each.
                self.write_credits -= count * miss.repeats

    def _enter_crossbar(self, miss: Packet) -> bool:
        slot_free_at = self.slots.take()
        if slot_free_at == NEVER:
            return False
        miss.slot = self.slots
        start = self.port.carry(max(miss.due, slot_free_at), miss.request_bytes(self.read_bytes))
        miss.ledger.lasts_until(self.port.idle_from())
        self.accepts_at = max(slot_free_at, self.port.free_at - self.backlog)
        self.crossbar.send(miss, start, self.rank)
        return True
