"""The tensor memory accelerator, which makes an SM's bulk copies."""

from typing import Final, NamedTuple, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import Link, ticks
from gpusim.hardware.engine.message import NEVER, Message
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit
from gpusim.hardware.memory.cluster_network import Outlet
from gpusim.hardware.memory.packet import ALL_SECTORS, PREFETCH, READ, REDUCTION, WRITE, Packet, count_sectors
from gpusim.hardware.program.timing import BULK_COMMIT
from gpusim.hardware.sm.member import Delivery, Member
from gpusim.hardware.sm.miss_queue import MissQueue
from gpusim.hardware.sm.tag_stage import TagStage
from gpusim.isa.opcode import Action
from gpusim.trace.block import RANK_SHIFT, Async

_COPIES: Final = counter("tma.copies", "sm", "instructions", "Bulk and tensor copies, and their prefetches.")
_LOADED: Final = counter(
    "tma.load_bytes", "sm", "bytes", "Put into shared memory, with fill, and for each block of a multicast."
)
_STORED: Final = counter("tma.store_bytes", "sm", "bytes", "Taken from shared memory, reductions included.")
_BUSY: Final = counter("tma.busy_cycles", "sm", "cycles", "Spent making a copy's addresses.", scale=ticks(1))

_KINDS: Final = {
    Action.BULK_LOAD: READ,
    Action.BULK_STORE: WRITE,
    Action.BULK_REDUCTION: REDUCTION,
    Action.BULK_PREFETCH: PREFETCH,
}
_PLAIN: Final = Async()
_HALF: Final = 16  # Of a sector. Rows start and end at multiples of it.


@final
@mypyc_attr(acyclic=True)
class Command(Message):
    """A copy, or the commit that closes a warp's group of them."""

    def __init__(self, issued: Issued, cluster: list[Member], rank: i64) -> None:
        self.issued = issued
        self.cluster = cluster
        self.rank = rank
        self.effect = issued.asynchronous or _PLAIN
        self.kind: i64 = _KINDS.get(issued.op.timing.action, READ)
        self.requests = vec[i64]()  # As `Lanes.lines` gives them.
        self.gaps = vec[i64]()
        self.sent: i64 = 0
        self.unanswered: i64 = 0
        self.is_sent = False
        self.tensor_map: _TensorMap | None = None

    def split_half_sectors(self) -> None:
        """A load asks for half a sector on its own. Which of a line's sectors that is matters little."""
        requests, gaps = vec[i64](), vec[i64]()
        for position, entry in enumerate(self.requests):
            missing = self.gaps[position]
            while missing and count_sectors(entry & 15) > 1:
                lowest = entry & -entry
                requests, gaps = append(requests, entry & ~15 | lowest), append(gaps, _HALF)
                entry, missing = entry ^ lowest, max(0, missing - _HALF)
            requests, gaps = append(requests, entry), append(gaps, missing)
        self.requests, self.gaps = requests, gaps


@final
@mypyc_attr(acyclic=True)
class _TensorMap:
    def __init__(self) -> None:
        self.missing: i64 = 0  # Requests for it that have not come back.


@final
@mypyc_attr(acyclic=True)
class _Request(Packet):
    command: Command | None = None
    tensor_map: _TensorMap | None = None


class TmaWires(NamedTuple):
    subcores: list[Wire]
    sm: Wire
    back: Wire  # By which replies come.


@final
class Tma(Unit):
    """Takes commands in order, and sends each one's lines past the L1."""

    def __init__(
        self,
        inbox: Store,
        sm: i64,
        config: Architecture,
        misses: MissQueue,
        wires: TmaWires,
        outlet: Outlet | None,
    ) -> None:
        assert config.tma is not None
        super().__init__(inbox)
        self.next_cycle: i64 = NEVER  # When it next has work of its own.
        self.sm = sm
        self.misses = misses
        self.wires = wires
        self.outlet = outlet
        self.rank: i64 = 3 * config.sm.subcores + 2
        self.lines = TagStage(config, sm)
        self.is_perfect: bool = config.l1.perfect
        self.depth: i64 = config.tma.queue
        self.copy_time = ticks(config.tma.copy_interval)
        self.generator = Link(config.tma.line_interval)
        self.queue: list[Command] = []
        self.tensor_maps: dict[tuple[int, int], _TensorMap] = {}  # By launch and address.
        self.cycle: i64 = 0  # Of the last message.

    def run(self) -> Process:
        inbox = self.inbox
        while True:
            yield inbox.batch(self.next_cycle)
            if inbox.take_credit():
                self.misses.send_waiting()
                self._plan(self.cycle)
            while (message := inbox.take()) is not None:
                self._advance(message.due)
                self._receive(message)
            self._advance(inbox.horizon)

    def _receive(self, message: Message) -> None:
        self.cycle = cycle = message.due
        if isinstance(message, Command):
            self._enqueue(message, cycle)
        elif isinstance(message, _Request):
            self.misses.answered(message)
            if message.tensor_map is not None:
                message.tensor_map.missing -= 1
            if message.command is not None:
                message.command.unanswered -= 1
                self._finish_if_done(message.command, cycle)
        self._plan(cycle)

    def _enqueue(self, command: Command, cycle: i64) -> None:
        issued, lanes = command.issued, command.issued.lanes
        if lanes is not None and not lanes.is_remote and not self.is_perfect:
            command.requests = self.lines.requests(lanes.lines(issued.base))
            command.gaps = self.lines.gaps(issued, lanes)
            if command.kind == READ and any(command.gaps):
                command.split_half_sectors()
            if command.effect.descriptor:
                command.tensor_map = self._tensor_map(command, cycle)
        self.queue.append(command)
        if len(self.queue) <= self.depth:
            self._accept(command, cycle)

    def _tensor_map(self, command: Command, cycle: i64) -> _TensorMap:
        """A launch's first use of a map reads it through the L2."""
        launch, address = command.issued.launch, command.effect.descriptor
        found = self.tensor_maps.get((launch.sequence, address))
        if found is None:
            if not self.queue or len(self.tensor_maps) > 1 << 10:
                self.tensor_maps = {
                    key: each for key, each in self.tensor_maps.items() if key[0] == launch.sequence
                }
            found = self.tensor_maps[launch.sequence, address] = _TensorMap()
            for sectors in self.lines.requests(vec[i64]([ALL_SECTORS])):
                request = self._request(READ, command.issued, address >> 7, sectors)
                request.tensor_map = found
                found.missing += 1
                self.misses.send(request, 1, cycle)
        return found

    def _accept(self, command: Command, cycle: i64) -> None:
        """A copy's registers are free once it is in the queue."""
        if command.issued.kind != BULK_COMMIT:
            self._answer(command.issued, cycle)

    def _plan(self, cycle: i64) -> None:
        self.next_cycle = NEVER
        if self.queue and not self.misses.is_blocked():
            tensor_map = self.queue[0].tensor_map
            if tensor_map is None or tensor_map.missing == 0 or self.queue[0].kind == PREFETCH:
                self.next_cycle = max(cycle, max(self.generator.free_at, self.misses.accepts_at))

    def _advance(self, until: i64) -> None:
        """Send lines, from `next_cycle` to just before `until`."""
        while self.next_cycle < until:
            cycle, command = self.next_cycle, self.queue[0]
            if command.sent < len(command.requests):
                self._send_line(command, cycle)
            else:
                self._close(command, cycle)
            self._plan(cycle)

    def _send_line(self, command: Command, cycle: i64) -> None:
        issued, entry = command.issued, command.requests[command.sent]
        request = self._request(command.kind, issued, (issued.base >> 7) + (entry >> 4), entry & 15)
        request.command, request.float_bits = command, issued.op.timing.float_bits
        request.gaps = command.gaps[command.sent]
        flits: i64 = 1
        if command.kind == WRITE:
            flits = count_sectors(entry & 15) + (1 if request.gaps else 0)
        elif command.kind == REDUCTION:
            flits = count_sectors(entry & 15) + 1
        command.sent += 1
        command.unanswered += 1
        self.generator.book(cycle, 1)
        self.misses.send(request, flits, cycle)

    def _close(self, command: Command, cycle: i64) -> None:
        """Its last line has left. A copy takes its time also where it has few lines, or only fill."""
        self.queue.pop(0)
        command.is_sent = True
        if command.issued.kind == BULK_COMMIT:  # It waits for the stores to leave the SM, and not for the L2.
            self._answer(command.issued, max(cycle, self.misses.port.idle_from()))
        else:
            line_time, size = self.generator.ticks_per_unit, i64(command.effect.size)
            duration = max(self.copy_time, max(command.sent, size + 127 >> 7) * line_time)
            self.generator.occupy(cycle, duration - command.sent * line_time)
            self._count(command, duration)
        if len(self.queue) >= self.depth:
            self._accept(self.queue[self.depth - 1], cycle)
        self._finish_if_done(command, cycle)

    def _count(self, command: Command, duration: i64) -> None:
        launch, effect = command.issued.launch, command.effect
        launch.count(_COPIES, self.sm, 1)
        launch.count(_BUSY, self.sm, duration)
        launch.lasts_until(self.generator.idle_from())
        if command.kind == READ:
            launch.count(_LOADED, self.sm, effect.size * max(1, len(effect.signals)))
        elif command.kind != PREFETCH:
            launch.count(_STORED, self.sm, effect.size)

    def _finish_if_done(self, command: Command, cycle: i64) -> None:
        if not command.is_sent or command.unanswered:
            return
        issued = command.issued
        if issued.lanes is not None and issued.lanes.is_remote:
            self._deliver(command, issued.base >> RANK_SHIFT, command.effect.size + 31 >> 5, cycle)
        else:
            for signal in command.effect.signals:
                self._deliver(command, signal.barrier >> RANK_SHIFT, 0, cycle)
        issued.launch.release(cycle)

    def _deliver(self, command: Command, rank: i64, flits: i64, cycle: i64) -> None:
        delivery = Delivery(command.issued.launch, command.cluster[rank], flits, command.effect.signals)
        if rank == command.rank:
            delivery.ledger.hold()
            self.wires.sm.send(delivery, cycle, self.rank)
        else:
            assert self.outlet is not None
            self.outlet.send(delivery, cycle)

    def _request(self, kind: i64, issued: Issued, segment: i64, sectors: i64) -> _Request:
        request = _Request(kind, segment, sectors, issued.launch, self.wires.back, self.sm)
        request.pc, request.warp, request.coherent = issued.op.pc, issued.warp.number, True
        return request

    def _answer(self, issued: Issued, cycle: i64) -> None:
        if issued.answered:
            subcores = self.wires.subcores
            subcores[issued.warp.slot % len(subcores)].deliver_at(issued, cycle + issued.transit, self.rank)
