"""The blocks that are resident on an SM: their warp slots and their barriers."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.core.warp import WarpExit, WarpStart
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.log import Probe
from gpusim.hardware.engine.message import Message
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.launch import Launch
from gpusim.hardware.memory.cluster_network import Outlet
from gpusim.hardware.program import stalls, timing
from gpusim.hardware.sm.member import Arrival, Member
from gpusim.trace.block import WarpTrace

_BLOCKS: Final = counter("sm.blocks", "sm", "blocks", "Blocks that ran.")
_ACTIVE: Final = counter("sm.active_cycles", "sm", "cycles", "Cycles with a resident block, summed over SMs.")
_WARP_CYCLES: Final = counter(
    "sm.warp_cycles", "sm", "cycles", "Cycles from start to exit, summed over warps."
)
_PROBE: Final = Probe("blocks", ("kind", "block"), ("start", "end"))


@final
class Barrier:
    def __init__(self) -> None:
        self.arrived: i64 = 0
        self.expected: i64 = 0  # In warps. 0 stands for all that have not exited.
        self.last_arrival: i64 = 0  # The ADU tells of one ahead of its time.
        self.waiting: list[Issued] = []


@final
class ResidentBlock(Message):
    """Sent to an SM to start there, and back to the dispatcher when its last warp has exited."""

    def __init__(self, launch: Launch, number: i64, traces: list[WarpTrace], sm: i64) -> None:
        self.launch = launch
        self.number = number
        self.traces = traces
        self.sm = sm
        self.carveout: i64 = -1  # Unless negative, the SM empties its L1 and takes this for shared memory.
        self.slots: list[int] = []
        self.running: i64 = 0
        self.start: i64 = 0
        self.end: i64 = 0
        self.barriers: dict[int, Barrier] = {}
        self.rank: i64 = 0
        self.cluster: list[Member] = []  # By rank. A block outside any has none until it needs one.

    def members(self) -> list[Member]:
        if not self.cluster:
            self.cluster = [Member(self.sm, 0, 1)]
        return self.cluster

    def member(self) -> Member:
        return self.members()[self.rank]


@final
class BlockTable:
    def __init__(
        self,
        config: Architecture,
        sm: i64,
        subcores: list[Wire],
        dispatcher: Wire,
        outlet: Outlet | None = None,
    ) -> None:
        assert config.mio.transit is not None
        self.sm = sm
        self.subcores: Final = vec[Wire](subcores)
        self.dispatcher: Final = dispatcher
        self.outlet: Final = outlet
        self.transit: i64 = config.mio.transit
        self.barrier_latency: i64 = config.sm.barrier_latency
        self.warp_interval: i64 = config.launch.warp_interval
        self.blocks: Final = vec[ResidentBlock | None]([None] * config.sm.max_warps)  # By warp slot.
        self.unanswered = vec[i64]([0] * config.sm.max_warps)  # Taken from each warp so far.
        self.draining: Final = vec[WarpExit | None]([None] * config.sm.max_warps)
        self.free_slots: list[int] = list(range(config.sm.max_warps))
        self.starter_free_at: i64 = 0
        self.started: i64 = 0  # Warps so far.
        self.resident: i64 = 0
        self.active_until: i64 = 0  # The SM's active cycles have been counted up to here.

    def block_in(self, slot: i64) -> ResidentBlock:
        block = self.blocks[slot]
        assert block is not None
        return block

    def start(self, block: ResidentBlock) -> None:
        cycle = block.start = block.end = block.due
        if self.resident == 0:
            self.active_until = max(self.active_until, cycle)
        self.resident += 1
        count: i64 = len(block.traces)
        block.slots = self.free_slots[:count]
        del self.free_slots[:count]
        for position, trace in enumerate(block.traces):
            if not trace.steps:
                continue
            slot = block.slots[position]
            self.blocks[slot] = block
            warp = WarpStart(
                block.launch, trace, slot, self.started, block.number, block.number * count + position
            )
            self.started += 1
            block.running += 1
            start = max(cycle, self.starter_free_at)
            self.starter_free_at = start + self.warp_interval
            self.subcores[slot % len(self.subcores)].deliver_at(warp, start + self.transit, 0)
        block.traces = []
        if block.running == 0:
            self._tell_cluster(block, cycle)
            self._retire(block)

    def arrive(self, issued: Issued, cycle: i64) -> None:
        block = self.block_in(issued.warp.slot)
        if issued.kind >= timing.CLUSTER_ARRIVE:
            self._arrive_in_cluster(block, issued, cycle)
            return
        barrier = block.barriers.get(issued.step.barrier)
        if barrier is None:
            barrier = block.barriers[issued.step.barrier] = Barrier()
        barrier.arrived += 1
        barrier.last_arrival = cycle
        barrier.expected = (issued.step.barrier_threads + 31) >> 5
        if issued.kind == timing.BARRIER:
            barrier.waiting.append(issued)
        elif issued.answered:
            self._release(issued, cycle)
        self._open_if_complete(block, barrier, cycle)

    def hear(self, arrival: Arrival) -> None:
        barrier = arrival.member.barrier
        barrier.heard[arrival.rank] = max(barrier.heard[arrival.rank], arrival.times)
        for issued in barrier.passed():
            self._release(issued, arrival.due)

    def taken(self, issued: Issued, cycle: i64) -> None:
        """The LSU or the ADU has started it, which frees its slot there."""
        assert issued.credits is not None
        issued.credits.give_back(cycle + issued.transit)
        if not issued.answered:
            self.unanswered[issued.warp.slot] += 1
            exit = self.draining[issued.warp.slot]
            if exit is not None:
                self.exit(exit, cycle)

    def exit(self, exit: WarpExit, cycle: i64) -> None:
        """The warp's loads are back. It drains until its stores have been taken."""
        slot, account = exit.slot, exit.account
        if self.unanswered[slot] < exit.unanswered:
            self.draining[slot] = exit
            return
        self.unanswered[slot], self.draining[slot] = 0, None
        account.charge(stalls.DRAIN, cycle + self.transit)
        block = self.block_in(slot)
        block.launch.count(_WARP_CYCLES, self.sm, account.since - account.opened)
        block.end = max(block.end, account.since)
        block.running -= 1
        if block.cluster:
            block.member().barrier.arrivals.pop(slot, 0)
            self._tell_cluster(block, cycle)
        if block.running == 0:
            self._retire(block)
        elif block.barriers:
            for barrier in block.barriers.values():
                self._open_if_complete(block, barrier, cycle)

    def _arrive_in_cluster(self, block: ResidentBlock, issued: Issued, cycle: i64) -> None:
        barrier = block.member().barrier
        if issued.kind == timing.CLUSTER_WAIT:
            barrier.waiting.append(issued)
        else:
            barrier.arrivals[issued.warp.slot] = barrier.arrivals.get(issued.warp.slot, 0) + 1
            if issued.answered:
                self._release(issued, cycle)
        self._tell_cluster(block, cycle)

    def _tell_cluster(self, block: ResidentBlock, cycle: i64) -> None:
        own = block.member()
        times = own.barrier.news(block.running)
        if times:
            own.barrier.heard[block.rank] = times
            for member in block.cluster:
                if member is not own and self.outlet is not None:
                    self.outlet.send(Arrival(block.launch, member, block.rank, times), cycle)
        for issued in own.barrier.passed():
            self._release(issued, cycle)

    def _open_if_complete(self, block: ResidentBlock, barrier: Barrier, cycle: i64) -> None:
        if barrier.arrived >= (barrier.expected or block.running):
            for issued in barrier.waiting:
                self._release(issued, max(cycle, barrier.last_arrival))
            barrier.waiting.clear()
            barrier.arrived = 0

    def _release(self, issued: Issued, cycle: i64) -> None:
        due = cycle + self.barrier_latency - issued.transit
        self.subcores[issued.warp.slot % len(self.subcores)].deliver_at(issued, due, 0)

    def _retire(self, block: ResidentBlock) -> None:
        self.free_slots += block.slots
        self.free_slots.sort()
        self.resident -= 1
        launch = block.launch
        launch.count(_BLOCKS, self.sm, 1)
        if block.end > self.active_until:
            launch.count(_ACTIVE, self.sm, block.end - self.active_until)
            self.active_until = block.end
        if launch.timeline is not None:
            launch.block_spans.append((block.number, self.sm, block.start, block.end))
        if _PROBE.name in launch.logs:
            launch.logs[_PROBE.name].add(block.start, self.sm, (0, block.number))
            launch.logs[_PROBE.name].add(block.end, self.sm, (1, block.number))
        launch.lasts_until(block.end)
        self.dispatcher.send(block, block.end, self.sm)
