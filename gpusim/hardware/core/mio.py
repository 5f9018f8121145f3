"""A sub-core's queues towards the SM: for global and local memory (LG), warpgroup MMAs, and the rest."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from gpusim.config.schema import Mio
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.core.pipes import Ports
from gpusim.hardware.engine.link import Credits
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.program.timing import BARRIER, LG_PORT, MIO_PORT, MMA_PORT


@final
class MioQueue:
    """Instructions leave in issue order, as the operand bus and the slots of their units allow."""

    def __init__(self, config: Mio, port: i64, ports: Ports, inbox: Store, sm: Wire, rank: i64) -> None:
        slots = {LG_PORT: config.lg_slots, MIO_PORT: config.lsu_slots, MMA_PORT: config.mma_slots}
        self.port = port
        self.ports: Final = ports
        self.slots = Credits(slots[port], inbox)
        self.adu_slots: Final = Credits(config.adu_slots, inbox)
        self.operand_interval: i64 = config.operand_interval
        self.read_latency: i64 = config.read_latency
        self.sm = sm
        self.rank = rank
        self.waiting = vec[Issued]()  # Those for which no credit has come back yet.
        self.bus_free_at: i64 = 0
        self.frozen: i64 = 0
        self.last_arrival: i64 = 0
        self.depth: i64 = config.lg_queue if port == LG_PORT else config.queue
        self.vacant_from: Final = vec[i64](
            [0] * self.depth
        )  # A ring: when each of the last instructions made room.
        self.entered: i64 = 0
        self.left: i64 = 0

    def push(self, issued: Issued, frozen: i64) -> None:
        """`frozen` counts the cycles in which the dispatch has stalled, and no operand was read."""
        issued.frozen, self.frozen = frozen - self.frozen, frozen
        issued.transit = issued.op.timing.transit
        self.entered += 1
        issued.warp.hazards.queued(issued.op)
        if len(self.waiting) or not self._send(issued):
            self.waiting = append(self.waiting, issued)
        self._update_port()

    def send_waiting(self) -> bool:
        """Send what the returned credits allow. Returns whether anything left."""
        sent = False
        while len(self.waiting) and self._send(self.waiting[0]):
            self.waiting, _ = pop(self.waiting, 0)
            sent = True
        if sent:
            self._update_port()
        return sent

    def _update_port(self) -> None:
        full = self.entered - self.left == self.depth
        self.ports.open_at(self.port, NEVER if full else self.vacant_from[self.entered % self.depth])

    def _send(self, issued: Issued) -> bool:
        issued.credits = self.adu_slots if issued.kind >= BARRIER else self.slots
        slot_free_at = issued.credits.take()
        if slot_free_at == NEVER:
            return False
        cycle = max(max(issued.cycle, self.bus_free_at + issued.frozen), slot_free_at)
        self.bus_free_at = cycle + issued.op.operands * self.operand_interval
        self.vacant_from[self.left % self.depth] = cycle + 1
        self.left += 1
        issued.warp.hazards.sent(issued.op, self.bus_free_at + self.read_latency)
        self.last_arrival = max(self.last_arrival, cycle + issued.transit)
        self.sm.deliver_at(issued, self.last_arrival, self.rank)
        return True
