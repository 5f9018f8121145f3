"""A sub-core's queues towards the SM's LSU."""

from typing import final

from mypy_extensions import i64

from gpusim.config.schema import Mio
from gpusim.hardware.op import EXIT, LG_PORT
from gpusim.hardware.pipes import Port
from gpusim.hardware.queue import NEVER, Credits, Queue
from gpusim.hardware.requests import Access
from gpusim.hardware.warp import UNREAD


@final
class _Occupancy:
    """Keeps a port closed while its queue is full."""

    def __init__(self, port: Port, depth: i64) -> None:
        self.port = port
        self.left_at = [0] * depth  # A ring: when each of the last instructions left.
        self.entered: i64 = 0
        self.left: i64 = 0

    def enter(self) -> None:
        self.entered += 1
        self._update()

    def leave(self, cycle: i64) -> None:
        self.left_at[self.left % len(self.left_at)] = cycle + 1
        self.left += 1
        self._update()

    def _update(self) -> None:
        depth = len(self.left_at)
        self.port.free_at = NEVER if self.entered - self.left == depth else self.left_at[self.entered % depth]


@final
class MioQueue:
    """Instructions leave in issue order, as the operand bus and the LSU's slots allow."""

    def __init__(self, config: Mio, mio: Port, lg: Port, credits: Credits, lsu: Queue, number: i64) -> None:
        self.mio = _Occupancy(mio, config.queue)
        self.lg = _Occupancy(lg, config.lg_queue)
        self.operand_interval: i64 = config.operand_interval
        self.read_latency: i64 = config.read_latency
        self.credits = credits
        self.lsu = lsu
        self.number = number
        self.waiting: list[Access] = []  # Those for which no credit has come back yet.
        self.bus_free_at: i64 = 0

    def push(self, access: Access) -> None:
        if access.kind != EXIT:
            (self.lg if access.op.port == LG_PORT else self.mio).enter()
            access.warp.unread += 1
            for hazard in access.op.holds:
                access.warp.hazards[hazard].pending += UNREAD
        if self.waiting or not self._send(access):
            self.waiting.append(access)

    def send_waiting(self) -> bool:
        """Send what the returned credits allow. Returns whether anything left."""
        sent: i64 = 0
        while sent < len(self.waiting) and self._send(self.waiting[sent]):
            sent += 1
        if sent:
            del self.waiting[:sent]
        return sent > 0

    def _send(self, access: Access) -> bool:
        slot_free_at = self.credits.take()
        if slot_free_at == NEVER:
            return False
        cycle = max(max(access.issued, self.bus_free_at), slot_free_at)
        self.bus_free_at = cycle
        if access.kind != EXIT:
            op, warp = access.op, access.warp
            self.bus_free_at += op.operands * self.operand_interval
            (self.lg if op.port == LG_PORT else self.mio).leave(cycle)
            warp.unread -= 1
            warp.read_at = self.bus_free_at + self.read_latency
            for index in op.holds:
                hazard = warp.hazards[index]
                hazard.pending -= UNREAD
                hazard.clear_at(warp.read_at, op)
        self.lsu.put(access, cycle, 0, self.number)
        return True
