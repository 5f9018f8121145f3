"""The blocks that are resident on an SM: their warp slots and their barriers."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware import op as ops
from gpusim.hardware import stalls
from gpusim.hardware.launch import Launch
from gpusim.hardware.queue import Message, Queue
from gpusim.hardware.requests import Access
from gpusim.hardware.warp import Warp
from gpusim.trace.block import WarpTrace


@final
class Barrier:
    def __init__(self) -> None:
        self.arrived: i64 = 0
        self.expected: i64 = 0  # In warps. 0 stands for all that have not exited.
        self.waiting: list[Access] = []


@final
class ResidentBlock(Message):
    """Sent to an SM to start there, and back to the dispatcher when its last warp has exited."""

    def __init__(self, launch: Launch, number: i64, traces: list[WarpTrace], sm: i64) -> None:
        self.launch = launch
        self.number = number
        self.traces = traces
        self.sm = sm
        self.slots: list[int] = []
        self.running: i64 = 0
        self.start: i64 = 0
        self.end: i64 = 0
        self.barriers: dict[int, Barrier] = {}


@final
class BlockTable:
    def __init__(
        self,
        config: Architecture,
        transit: i64,
        sm: i64,
        subcores: list[Queue],
        dispatcher: Queue,
        logs: bool,
    ) -> None:
        self.sm = sm
        self.subcores = vec[Queue](subcores)
        self.dispatcher = dispatcher
        self.logs = logs
        self.transit = transit
        self.barrier_delay: i64 = config.sm.barrier_latency - transit
        self.warp_interval: i64 = config.launch.warp_interval
        self.warps = vec[Warp | None]([None] * config.sm.max_warps)
        self.free_slots: list[int] = list(range(config.sm.max_warps))
        self.starter_free_at: i64 = 0
        self.started: i64 = 0  # Warps so far.
        self.resident: i64 = 0
        self.active_until: i64 = 0  # The SM's active cycles have been counted up to here.

    def start(self, block: ResidentBlock) -> None:
        cycle = block.start = block.end = block.due
        if self.resident == 0:
            self.active_until = max(self.active_until, cycle)
        self.resident += 1
        count = len(block.traces)
        block.slots = self.free_slots[:count]
        del self.free_slots[:count]
        for position, trace in enumerate(block.traces):
            if not trace.steps:
                continue
            slot = block.slots[position]
            warp = self.warps[slot]
            if warp is None:
                warp = self.warps[slot] = Warp(self.sm, slot, block, self.logs)
            warp.start(block, trace, self.started)
            self.started += 1
            block.running += 1
            start = max(cycle, self.starter_free_at)
            self.starter_free_at = start + self.warp_interval
            self.subcores[slot % len(self.subcores)].put(warp, start, self.transit, 0)
        block.traces = []
        if block.running == 0:
            self._retire(block)

    def arrive(self, access: Access, cycle: i64) -> None:
        block = access.warp.block
        barrier = block.barriers.get(access.step.barrier)
        if barrier is None:
            barrier = block.barriers[access.step.barrier] = Barrier()
        barrier.arrived += 1
        barrier.expected = (access.step.barrier_threads + 31) >> 5
        if access.kind == ops.BARRIER:
            barrier.waiting.append(access)
        elif access.answered:
            self._release(access, cycle)
        self._open_if_complete(block, barrier, cycle)

    def exit(self, warp: Warp, cycle: i64) -> None:
        """The warp's stores have left the LSU, and its loads are back."""
        warp.exits -= 1
        if warp.exits:
            return
        warp.charge(stalls.DRAIN, cycle + self.transit)
        warp.launch.sm.warp_cycles.value += warp.since - warp.started
        block = warp.block
        block.end = max(block.end, warp.since)
        block.running -= 1
        if block.running == 0:
            self._retire(block)
        elif block.barriers:
            for barrier in block.barriers.values():
                self._open_if_complete(block, barrier, cycle)

    def _open_if_complete(self, block: ResidentBlock, barrier: Barrier, cycle: i64) -> None:
        if barrier.arrived >= (barrier.expected or block.running):
            for access in barrier.waiting:
                self._release(access, cycle)
            barrier.waiting.clear()
            barrier.arrived = 0

    def _release(self, access: Access, cycle: i64) -> None:
        self.subcores[access.warp.slot % len(self.subcores)].put(access, cycle, self.barrier_delay, 0)

    def _retire(self, block: ResidentBlock) -> None:
        self.free_slots += block.slots
        self.free_slots.sort()
        self.resident -= 1
        launch = block.launch
        launch.sm.blocks.value += 1
        if block.end > self.active_until:
            launch.sm.active_cycles.value += block.end - self.active_until
            self.active_until = block.end
        if launch.keeps_block_spans:
            launch.block_spans.append((block.number, self.sm, block.start, block.end))
        self.dispatcher.put(block, block.end, 0, self.sm)
        launch.finish_one(block.end)
