"""The block dispatcher, which offers the blocks of the running launches to the block scheduler."""

from collections.abc import Callable
from typing import final

from mypy_extensions import i64

from gpusim.config.derived import cluster_groups
from gpusim.config.schema import Architecture
from gpusim.errors import InputError
from gpusim.hardware.engine.link import Link
from gpusim.hardware.engine.message import NEVER, Message
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit
from gpusim.hardware.frontend.resources import Block, Grid, SmResources
from gpusim.hardware.launch import Launch
from gpusim.hardware.sm.blocks import ResidentBlock
from gpusim.hardware.sm.member import Member
from gpusim.hardware.sm.sm import WriteBack
from gpusim.plugins import blocks
from gpusim.plugins.blocks import BlockScheduler


@final
class Dispatcher(Unit):
    def __init__(
        self, inbox: Store, config: Architecture, scheduler: BlockScheduler, wire_to: Callable[[int], Wire]
    ) -> None:
        super().__init__(inbox)
        self.next_cycle: i64 = NEVER  # When it next has work of its own.
        self.scheduler = scheduler
        self.wire_to = wire_to  # An SM.
        self.rank: i64 = 3 * config.sm.subcores + 1
        self.sms = [SmResources(number, config) for number in range(config.sm.count)]
        self.groups = cluster_groups(config)
        self.port = Link(config.launch.block_interval)
        self.queued_blocks: i64 = config.launch.queued_blocks * config.sm.count
        self.writes_back: bool = config.l1.write_policy == "back"
        self.grids: list[Grid] = []  # Those with blocks left, by priority and then by start.
        self.roomy: list[blocks.Sm] = []  # The SMs with room for a block of any of them.
        self.declined: i64 = 0

    def run(self) -> Process:
        inbox = self.inbox
        while True:
            yield inbox.batch(self.next_cycle)
            while (message := inbox.take()) is not None:
                self._advance(message.due)
                self._receive(message)
            self._advance(inbox.horizon)

    def _receive(self, message: Message) -> None:
        if isinstance(message, Launch):
            self._start(message)
        elif isinstance(message, ResidentBlock):
            self._retire(message)
        self._plan(message.due)

    def _advance(self, until: i64) -> None:
        """Dispatch blocks, from `next_cycle` to just before `until`."""
        while self.next_cycle < until:
            cycle = self.next_cycle
            waiting = self.grids[0].waiting
            for grid in self.grids[1:]:
                waiting = waiting + grid.waiting
            choice = self.scheduler.select(waiting, self.roomy, cycle)
            if choice is None:
                self.declined += 1
                self._plan(cycle + 1 if self.scheduler.retries else NEVER)
            else:
                block, sm = choice
                assert isinstance(block, Block) and isinstance(sm, SmResources)
                self._dispatch(block, sm, cycle)
                self._plan(cycle)

    def _start(self, launch: Launch) -> None:
        grid = Grid(launch, self.scheduler.window)
        if grid.cluster_size > 1:
            self._form_groups(grid)
        launch.hold()  # Until its last block has ended.
        grid.read_ahead()
        if grid.waiting:
            self.grids.append(grid)
            self.grids.sort(key=_precedence)
            self._find_room()
        else:
            launch.release(launch.due)

    def _form_groups(self, grid: Grid) -> None:
        launch, most = grid.launch, 0
        for numbers in self.groups:
            group = [self.sms[number] for number in numbers]
            for sm in group:
                sm.group = group
            most = max(most, len([each for each in numbers if launch.sms is None or each in launch.sms]))
        if most < grid.cluster_size:
            raise InputError(
                f"{launch.program.kernel.origin}: it runs in clusters of {grid.cluster_size} blocks, but at "
                f"most {most} of its stream's SMs can share one."
            )

    def _dispatch(self, block: Block, sm: SmResources, cycle: i64) -> None:
        grid = block.owner
        grid.waiting.remove(block)
        if block.peers:
            hosts = sm.hosts(block)
            cluster = [Member(host.number, rank, len(hosts)) for rank, host in enumerate(hosts)]
            for rank, each in enumerate([block, *block.peers]):
                resident = self._place(each, hosts[rank], cycle)
                resident.rank, resident.cluster = rank, cluster
        else:
            self._place(block, sm, cycle)
        grid.read_ahead()
        if not grid.waiting:
            self.grids.remove(grid)
            self._find_room()
        elif self._has_clusters():
            self._find_room()
        elif not self._has_room(sm):
            self.roomy.remove(sm)

    def _place(self, block: Block, sm: SmResources, cycle: i64) -> ResidentBlock:
        grid = block.owner
        grid.dispatched += 1
        grid.running += 1
        if grid.dispatched > self.queued_blocks:
            self.port.book(cycle, 1)
        resident = ResidentBlock(grid.launch, block.number, block.traces, sm.number)
        if sm.add(block):
            resident.carveout = sm.carveout
        self.wire_to(sm.number).send(resident, cycle, self.rank)
        return resident

    def _retire(self, block: ResidentBlock) -> None:
        sm = self.sms[block.sm]
        had_room = self._has_room(sm)
        grid = sm.remove(block.launch, block.number)
        if self._has_clusters():
            self._find_room()
        elif not had_room and self._has_room(sm):
            self.roomy.insert(len([each for each in self.roomy if each.number < sm.number]), sm)
        grid.running -= 1
        if grid.running == 0 and not grid.waiting:
            if self.writes_back:
                for number in grid.sms_used:
                    block.launch.hold()
                    self.wire_to(number).send(WriteBack(block.launch), block.due, self.rank)
            block.launch.release(block.due)

    def _has_clusters(self) -> bool:
        """If so, a change on one SM changes the room of its whole group."""
        return any(grid.cluster_size > 1 for grid in self.grids)

    def _has_room(self, sm: SmResources) -> bool:
        return any(sm.room(grid.waiting[0]) > 0 for grid in self.grids)

    def _find_room(self) -> None:
        self.roomy = [sm for sm in self.sms if self._has_room(sm)]

    def _plan(self, cycle: i64) -> None:
        self.next_cycle = max(cycle, self.port.free_at) if self.roomy else NEVER


def _precedence(grid: Grid) -> tuple[int, int, int]:
    return grid.launch.priority, grid.launch.start, grid.launch.sequence
