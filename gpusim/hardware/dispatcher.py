"""The block dispatcher, which also starts each launch when its stream allows."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.blocks import ResidentBlock
from gpusim.hardware.component import Component
from gpusim.hardware.launch import Launch
from gpusim.hardware.queue import NEVER, Link, Message, Queue


@final
class _Resources:
    """What an SM has left."""

    def __init__(self, config: Architecture, carveout: i64) -> None:
        self.blocks: i64 = config.sm.max_blocks
        self.warps: i64 = config.sm.max_warps
        self.registers: i64 = config.sm.registers
        self.shared_bytes = carveout
        self.resident: dict[int, int] = {}  # Blocks, by launch.
        self.room: i64 = 0  # For blocks of the launch that is being dispatched.

    def add(self, launch: Launch, blocks: i64) -> None:
        need = launch.occupancy
        self.blocks -= blocks
        self.warps -= blocks * need.warps
        self.registers -= blocks * need.registers
        self.shared_bytes -= blocks * need.shared_bytes
        self.resident[launch.number] = self.resident.get(launch.number, 0) + blocks

    def measure(self, launch: Launch) -> None:
        need = launch.occupancy
        room = min(need.blocks - self.resident.get(launch.number, 0), self.blocks)
        room = min(room, min(self.warps // need.warps, self.registers // need.registers))
        self.room = min(room, self.shared_bytes // need.shared_bytes) if need.shared_bytes else room


@final
class Dispatcher(Component):
    """Drains the oldest launch first. Each block goes to the SM with room for the most such blocks."""

    def __init__(
        self, inbox: Queue, number: i64, config: Architecture, sms: list[Queue], carveout: i64, overhead: i64
    ) -> None:
        super().__init__(inbox, number)
        self.sms = sms
        self.resources = vec[_Resources]([_Resources(config, carveout) for _ in sms])
        self.port = Link(config.launch.block_interval)
        self.delay: i64 = config.launch.block_latency - inbox.latency
        self.overhead = overhead
        self.queued_blocks: i64 = config.launch.queued_blocks * len(sms)
        self.streams: dict[int, list[Launch]] = {}  # The launches of each that have not finished.
        self.started: list[Launch] = []  # Those with blocks left, by starting cycle.
        self.measured: Launch | None = None

    def submit(self, launch: Launch) -> None:
        launch.dispatcher = self.inbox
        stream = self.streams.setdefault(launch.stream, [])
        stream.append(launch)
        if len(stream) == 1:
            self._start(launch, 0)

    def receive(self, message: Message) -> None:
        if isinstance(message, ResidentBlock):
            resources = self.resources[message.sm]
            resources.add(message.launch, -1)
            if self.measured is not None:
                resources.measure(self.measured)
        elif isinstance(message, Launch):
            stream = self.streams[message.stream]
            stream.remove(message)
            if stream:
                self._start(stream[0], max(message.due, message.end + self.overhead))
        self._plan(message.due)

    def advance(self, until: i64) -> None:
        while self.next_cycle < until:
            cycle = self.next_cycle
            launch = self.started[0]
            block = launch.upcoming
            if block is None:
                self.started.pop(0)
                launch.finish_one(cycle)
            else:
                sm = self._roomiest(launch)
                if sm < 0:
                    self.next_cycle = NEVER
                    return
                self.resources[sm].add(launch, 1)
                self.resources[sm].measure(launch)
                launch.unfinished += 1
                if launch.blocks_read > self.queued_blocks:
                    self.port.book(cycle, 1)
                self.sms[sm].put(
                    ResidentBlock(launch, block.number, block.warps, sm), cycle, self.delay, self.number
                )
                launch.read_block()
            self._plan(cycle)

    def _start(self, launch: Launch, cycle: i64) -> None:
        launch.start = cycle
        launch.read_block()
        self.started.append(launch)
        self.started.sort(key=_start_of)
        self._plan(cycle)

    def _plan(self, cycle: i64) -> None:
        if self.started:
            self.next_cycle = max(max(cycle, self.started[0].start), self.port.free_at)
        else:
            self.next_cycle = NEVER

    def _roomiest(self, launch: Launch) -> i64:
        if launch is not self.measured:
            self.measured = launch
            for resources in self.resources:
                resources.measure(launch)
        best: i64 = -1
        most: i64 = 0
        for sm in range(i64(len(self.resources))):
            if self.resources[sm].room > most:
                best, most = sm, self.resources[sm].room
        return best


def _start_of(launch: Launch) -> i64:
    return launch.start
