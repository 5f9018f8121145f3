"""A sub-core: one warp scheduler with its pipes, register file and small caches."""

from typing import Final, NamedTuple, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.arbiter import BLOCKED, PARKED, Arbiter
from gpusim.hardware.core.constants import Constants
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.core.mio import MioQueue
from gpusim.hardware.core.pipes import Port, Ports, RegisterFile
from gpusim.hardware.core.readiness import settle
from gpusim.hardware.core.small_cache import Fill, SmallCache, rank_at_gpc
from gpusim.hardware.core.warp import Warp, WarpExit, WarpStart
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import Link
from gpusim.hardware.engine.log import Probe
from gpusim.hardware.engine.message import NEVER, Message
from gpusim.hardware.engine.series import series
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit
from gpusim.hardware.program import stalls, timing
from gpusim.hardware.program.op import Op
from gpusim.hardware.program.timing import NONE
from gpusim.plugins.scheduler import Scheduler

_INSTRUCTIONS: Final = counter("sm.warp_instructions", "sm", "instructions", "Instructions issued.")
_UNKNOWN: Final = counter(
    "sm.unknown_instructions", "sm", "instructions", "Unknown opcodes, run as integer ones."
)
_CONFLICTS: Final = counter(
    "sm.register_conflicts", "sm", "cycles", "Issue slots lost to register banks and to MMAs' use of them."
)
ISSUES: Final = series("sm.warp_instructions")
_PROBE: Final = Probe("issue", ("pc", "warp", "block", "slot", "threads"))


class SubCoreWires(NamedTuple):
    sm: Wire
    tensor_core: Wire
    code: Wire  # To the SM's instruction cache,
    constants: Wire  # and to the GPC's cache.
    back: Wire  # By which their lines return.


@final
class SubCore(Unit):
    """Issues an instruction a cycle, or `sm.issue_width`. It skips the cycles in which no warp can."""

    def __init__(
        self,
        inbox: Store,
        sm: i64,
        number: i64,
        config: Architecture,
        ports: list[Port],
        scheduler: Scheduler,
        wires: SubCoreWires,
    ) -> None:
        super().__init__(inbox)
        self.next_cycle: i64 = NEVER  # When it next has work of its own.
        self.sm = sm
        self.scheduler: Final = scheduler
        self.hears_accesses = scheduler._hears_accesses()
        self.declined: i64 = 0  # Cycles in which the scheduler chose none of the ready warps.
        self.subcores: i64 = config.sm.subcores
        self.width: i64 = config.sm.issue_width
        self.prefetch: i64 = config.fetch.prefetch
        self.jump_latency: i64 = config.sm.jump_latency
        self.predicate_latency: i64 = config.sm.predicate_latency
        self.read_latency: i64 = config.mio.read_latency
        self.transit: i64 = config.mio.transit or 0

        self.accumulator_stall: i64 = config.sm.accumulator_stall
        # When warpgroup MMAs use the register file, if their operands come in time.
        self.accumulators: Final = Link(1)
        self.tensor_core: Final = wires.tensor_core
        self.ports: Final = Ports(ports)
        self.mio: Final = MioQueue(config.mio, timing.MIO_PORT, self.ports, inbox, wires.sm, 2 * number)
        self.lg: Final = MioQueue(config.mio, timing.LG_PORT, self.ports, inbox, wires.sm, 2 * number + 1)
        self.mmas: Final = MioQueue(config.mio, timing.MMA_PORT, self.ports, inbox, wires.sm, 2 * number)
        self.registers: Final = RegisterFile(config.sm.register_banks)
        self.to_sm: Final = wires.sm
        self.rank = 2 * self.subcores + number
        self.l0: Final = SmallCache(config.fetch.l0_size // 128, sm, wires.code, wires.back, self.rank)
        self.constants: Final = Constants(
            config, sm, wires.constants, wires.back, rank_at_gpc(config, sm, number)
        )
        seats: i64 = -(-config.sm.max_warps // config.sm.subcores)
        self.arbiter: Final = Arbiter(seats, self.ports)
        self.unanswered = vec[i64]([0] * seats)  # Instructions that each warp has sent for good.

    def run(self) -> Process:
        inbox = self.inbox
        while True:
            yield inbox.batch(self.next_cycle)
            if inbox.take_credit():
                self._send_waiting()
            while (message := inbox.take()) is not None:
                self._advance(message.due)
                self._receive(message)
            self._advance(inbox.horizon)

    def _send_waiting(self) -> None:
        sent = len(self.mio.waiting) > 0 and self.mio.send_waiting()
        sent = (len(self.mmas.waiting) > 0 and self.mmas.send_waiting()) or sent
        if (len(self.lg.waiting) > 0 and self.lg.send_waiting()) or sent:
            arbiter = self.arbiter
            for seat in arbiter.order:
                if arbiter.ready_at(seat) == PARKED:
                    self.next_cycle = min(self.next_cycle, arbiter.unpark(seat))
                elif arbiter.ready_at(seat) == BLOCKED and arbiter.warp(seat).has_work():
                    self._retry(arbiter.warp(seat))

    def _receive(self, message: Message) -> None:
        if isinstance(message, Issued):
            self._complete(message, message.due)
        elif isinstance(message, Fill):
            self._filled(message)
        elif isinstance(message, WarpStart):
            self._start(message)

    def _advance(self, until: i64) -> None:
        """Issue, from `next_cycle` to just before `until`."""
        arbiter = self.arbiter
        cycle = self.next_cycle
        slots = self.width
        while cycle < until:
            count = arbiter.search(cycle)
            following = arbiter.following
            if count:
                warp = self.scheduler.select(arbiter.ready(count), cycle)
                if isinstance(warp, Warp):
                    self._issue(warp, cycle)
                    slots -= 1
                    if slots and count > 1:
                        continue
                    following = cycle + 1 if count > 1 else min(following, arbiter.ready_at(warp.seat))
                else:
                    self.declined += 1
                    following = cycle + 1
            cycle = following
            slots = self.width
        self.next_cycle = cycle

    def _start(self, start: WarpStart) -> None:
        seat = start.slot // self.subcores
        warp = self.arbiter.warps[seat]
        if warp is None:
            warp = Warp(self.sm, seat, start)
        warp.begin(start)
        self.arbiter.add(warp)
        self._fetch(warp, start.due)
        self.arbiter.set_ready(warp, BLOCKED)
        self._retry(warp)

    def _issue(self, warp: Warp, cycle: i64) -> None:
        op, account, step = warp.op, warp.account, warp.cursor.step
        if cycle > account.since:
            self.arbiter.charge_contention(warp, cycle)
        if op.constant != NONE and not self.constants.has_operand(warp, cycle):
            self._resolve(warp)
            return
        account.issued(cycle, step.threads)
        self._count(warp, cycle)
        self.arbiter.count_stall(warp, cycle + op.needs.stall)
        if op.timing.kind == timing.FIXED:
            if step.accesses:  # A constant operand with an index.
                warp.cursor.take_access()
            self._compute(warp, op, cycle)
        else:
            self._hand_over(warp, op, cycle)

        has_jumped = False
        if warp.advance(cycle):
            pc = warp.op.pc
            if pc >> 7 != warp.holds.code_line:
                self._fetch(warp, cycle)
            has_jumped = op.timing.jumps and (pc <= op.pc or pc > op.pc + 16)
        account.charge(stalls.WAIT, cycle + op.needs.stall)
        if has_jumped:
            account.charge(stalls.BRANCH_RESOLVING, cycle + (op.timing.latency + self.jump_latency >> 1))
            account.charge(stalls.NO_INSTRUCTION, cycle + self.jump_latency)
        if op.timing.reconverges and step.mask:
            account.charge(stalls.BRANCH_RESOLVING, account.since + self.jump_latency)
        self._resolve(warp)

    def _count(self, warp: Warp, cycle: i64) -> None:
        launch, threads = warp.launch, warp.cursor.step.threads
        launch.series.add(ISSUES, cycle, 1)
        if warp.op.timing.flops:
            launch.count(warp.op.timing.flop_counter, self.sm, threads * warp.op.timing.flops)
        elif not warp.op.timing.is_known:
            launch.count(_UNKNOWN, self.sm, 1)
        if launch.is_recorded and _PROBE.name in launch.logs:
            values = (warp.op.pc, warp.number, warp.block, warp.slot, threads)
            launch.logs[_PROBE.name].add(cycle, self.sm, values)

    def _compute(self, warp: Warp, op: Op, cycle: i64) -> None:
        overrun: i64 = 0
        if len(op.reads):
            overrun = self.registers.read(op, warp.age, cycle)
            if cycle < self.accumulators.free_at:
                overrun += self.accumulator_stall
        if overrun or op.timing.replay:
            self.arbiter.stall_dispatch(cycle, overrun + op.timing.replay)
            warp.launch.count(_CONFLICTS, self.sm, overrun)
        start = self.ports.book(op.timing.port, cycle + overrun, op.timing.interval)
        self._finish_at(warp, op, start, start + op.timing.latency)
        if op.needs.watch != NONE and not op.needs.watches_first:
            warp.holds.set_depbar(op)

    def _finish_at(self, warp: Warp, op: Op, start: i64, written_at: i64) -> None:
        warp.hazards.written_at(op, written_at)
        if len(op.needs.holds):
            warp.hazards.freed_at(op, min(start + self.read_latency, written_at))

    def _hand_over(self, warp: Warp, op: Op, cycle: i64) -> None:
        """Issue an instruction whose completion another unit decides."""
        step, kind = warp.cursor.step, op.timing.kind
        if step.mask == 0 and kind != timing.MEMORY:  # Only the LSU finds out that no lane is active.
            warp.launch.profile.skipped[op.index] += 1
            return
        if kind == timing.SLEEP:
            warp.holds.close_gate(op, cycle + op.timing.latency)
            return
        issued = Issued(warp, kind, cycle)
        if step.accesses:
            issued.asynchronous = warp.cursor.next_async()
            issued.base, issued.lanes, issued.sync = warp.cursor.take_access()
        if kind == timing.CONSTANT_LOAD:
            self._load_constant(issued, cycle)
            return
        if op.timing.closes_gate:
            warp.holds.close_gate(op, NEVER)
            self._expect(issued)
        elif len(op.needs.writes) or kind == timing.WARPGROUP_MMA:
            self._expect(issued)
        if kind == timing.MMA:
            start = self.ports.book(op.timing.port, cycle, op.timing.interval)
            warp.hazards.freed_at(op, start + self.read_latency)
            self.tensor_core.send(issued, cycle, 0)
            return
        if not issued.answered:
            self.unanswered[warp.seat] += 1
        if op.timing.port == timing.LG_PORT:
            if self.hears_accesses and issued.answered:
                issued.lookups = []
            self.lg.push(issued, self.arbiter.frozen)
        elif kind == timing.WARPGROUP_MMA:
            self.accumulators.occupy(cycle, op.timing.interval)
            self.mmas.push(issued, 0)  # It reads no registers on its way.
        else:
            self.mio.push(issued, self.arbiter.frozen)

    def _load_constant(self, load: Issued, cycle: i64) -> None:
        op = load.op
        start = self.ports.book(op.timing.port, cycle, op.timing.interval)
        self._finish_at(load.warp, op, start, start + op.timing.latency)
        if self.constants.misses(load):
            self._expect(load)

    def _expect(self, issued: Issued) -> None:
        issued.answered = True
        issued.warp.holds.expect()
        issued.warp.hazards.expect(issued.op)

    def _complete(self, issued: Issued, cycle: i64) -> None:
        warp = issued.warp
        warp.holds.completed(cycle)
        warp.hazards.returned(issued.op, cycle)
        if issued.op.timing.closes_gate:
            warp.holds.open_gate(cycle)
        if issued.lookups is not None:
            for access in issued.lookups:
                self.scheduler.on_access(access)
        self._retry(warp)

    def _fetch(self, warp: Warp, cycle: i64) -> None:
        line = warp.op.pc >> 7
        warp.holds.await_code(line, self.l0.instruction(warp.launch, line, self.prefetch, cycle))

    def _filled(self, fill: Fill) -> None:
        fill.ready_at = fill.due
        if self.constants.waiting:
            for load in self.constants.arrived(fill):
                self._complete(load, fill.due + load.op.timing.latency)
        for seat in self.arbiter.order[:]:
            if self.arbiter.ready_at(seat) == BLOCKED and self.arbiter.warp(seat).holds.fill is fill:
                self._retry(self.arbiter.warp(seat))

    def _resolve(self, warp: Warp) -> None:
        """Work out when the warp's next instruction can issue, unless that still depends on a message."""
        if warp.has_work():
            self.arbiter.set_ready(
                warp, warp.account.since if settle(warp, self.predicate_latency) else BLOCKED
            )
        elif warp.holds.in_flight or warp.holds.still_hold(warp.account, False):
            self.arbiter.set_ready(warp, BLOCKED)
        else:
            self._exit(warp)

    def _retry(self, warp: Warp) -> None:
        if self.arbiter.ready_at(warp.seat) == BLOCKED:
            self._resolve(warp)
            self.next_cycle = min(self.next_cycle, self.arbiter.ready_at(warp.seat))

    def _exit(self, warp: Warp) -> None:
        self.arbiter.remove(warp)
        warp.launch.count(_INSTRUCTIONS, self.sm, len(warp.cursor.steps))
        if len(self.arbiter.order) == 0 or self.arbiter.warp(self.arbiter.order[0]).launch is not warp.launch:
            warp.launch.lasts_until(self.ports.idle_from())  # It is the launch's last warp here, for now.
        exit = WarpExit(warp.slot, warp.account, self.unanswered[warp.seat])
        self.unanswered[warp.seat] = 0
        self.to_sm.deliver_at(exit, max(warp.last_issue, warp.holds.completed_at) + self.transit, self.rank)
