"""One of a sub-core's two queues towards the SM's LSU: LG for global and local memory, MIO for the rest."""

from typing import final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from gpusim.config.schema import Mio
from gpusim.hardware.hazards import UNREAD
from gpusim.hardware.op import EXIT
from gpusim.hardware.pipes import Port
from gpusim.hardware.queue import NEVER, Credits, Queue
from gpusim.hardware.requests import Access
from gpusim.hardware.stalls import LG_THROTTLE


@final
class MioQueue:
    """Instructions leave in issue order, as the operand bus and the LSU's slots allow.

    A warp's exit follows its last instruction through the queue, but takes no room in it.
    """

    def __init__(
        self, config: Mio, depth: i64, port: Port, credits: Credits, lsu: Queue, number: i64
    ) -> None:
        self.port = port
        self.operand_interval: i64 = config.operand_interval
        self.read_latency: i64 = config.read_latency
        self.credits = credits
        self.lsu = lsu
        self.number = number
        self.waiting = vec[Access]()  # Those for which no credit has come back yet.
        self.bus_free_at: i64 = 0
        self.depth = depth
        self.vacant_from = vec[i64]([0] * depth)  # A ring: when each of the last instructions made room.
        self.entered: i64 = 0
        self.left: i64 = 0

    def push(self, access: Access) -> None:
        access.credits = self.credits
        access.is_lg = self.port.state == LG_THROTTLE
        if access.kind != EXIT:
            self.entered += 1
            access.warp.unread += 1
            for hazard in access.op.holds:
                access.warp.hazards.add_pending(hazard, UNREAD)
        if len(self.waiting) or not self._send(access):
            self.waiting = append(self.waiting, access)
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
        self.port.free_at = NEVER if full else self.vacant_from[self.entered % self.depth]

    def _send(self, access: Access) -> bool:
        slot_free_at = self.credits.take()
        if slot_free_at == NEVER:
            return False
        cycle = max(max(access.issued, self.bus_free_at), slot_free_at)
        self.bus_free_at = cycle
        if access.kind != EXIT:
            op, warp = access.op, access.warp
            self.bus_free_at += op.operands * self.operand_interval
            self.vacant_from[self.left % self.depth] = cycle + 1
            self.left += 1
            read_at = self.bus_free_at + self.read_latency
            warp.unread -= 1
            warp.read_at = max(warp.read_at, read_at)
            for hazard in op.holds:
                warp.hazards.add_pending(hazard, -UNREAD)
                warp.hazards.clear_at(hazard, read_at, op)
        self.lsu.put(access, cycle, 0, self.number)
        return True
