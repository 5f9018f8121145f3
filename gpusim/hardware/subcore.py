"""A sub-core: one warp scheduler with its pipes, register file and small caches."""

from typing import final

from librt.vecs import append, remove, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware import op as ops
from gpusim.hardware import stalls
from gpusim.hardware.component import Component
from gpusim.hardware.fetch import Fill, SmallCache
from gpusim.hardware.mio import MioQueue
from gpusim.hardware.op import NONE, Op
from gpusim.hardware.pipes import Port, RegisterFile, build_ports
from gpusim.hardware.program import CONSTANT_LINE_BITS
from gpusim.hardware.queue import NEVER, TICK_BITS, Credits, Message, Queue
from gpusim.hardware.readiness import is_held, settle
from gpusim.hardware.requests import Access
from gpusim.hardware.scheduler import Scheduler
from gpusim.hardware.warp import Warp


@final
class SubCore(Component):
    """Issues at most one instruction a cycle. It visits only the cycles in which some warp could."""

    def __init__(
        self,
        inbox: Queue,
        number: i64,
        config: Architecture,
        scheduler: Scheduler,
        sm: Queue,
        tensor_core: Queue,
    ) -> None:
        super().__init__(inbox, number)
        self.scheduler = scheduler
        self.tensor_core = tensor_core
        self.ports = vec[Port](build_ports(config))
        self.registers = RegisterFile(config.sm.register_banks)
        mio = config.mio
        self.mio = MioQueue(
            mio, mio.queue, self.ports[ops.MIO_PORT], Credits(mio.lsu_slots, inbox), sm, 2 * number
        )
        self.lg = MioQueue(
            mio, mio.lg_queue, self.ports[ops.LG_PORT], Credits(mio.lg_slots, inbox), sm, 2 * number + 1
        )
        fetcher: i64 = 2 * config.sm.subcores + number
        self.l0 = SmallCache(config.fetch.l0_size // 128, inbox, sm, fetcher)
        self.immediate_constants = SmallCache(config.constant.size // 64, inbox, sm, fetcher)
        self.indexed_constants = SmallCache(config.constant.size // 64, inbox, sm, fetcher)
        self.prefetch: i64 = config.fetch.prefetch
        self.jump_latency: i64 = config.sm.jump_latency
        self.predicate_latency: i64 = config.sm.predicate_latency

        self.warps = vec[Warp]()  # Oldest first.
        self.ready = vec[i64]([0] * config.sm.max_warps)  # Scratch space for positions in `warps`.
        self.dispatch_free_at: i64 = 0

    def work(self) -> None:
        sent = len(self.mio.waiting) > 0 and self.mio.send_waiting()
        if (len(self.lg.waiting) > 0 and self.lg.send_waiting()) or sent:
            for warp in self.warps:
                self._unpark(warp)
                if warp.has_work():
                    self._retry(warp)
        super().work()

    def receive(self, message: Message) -> None:
        if isinstance(message, Access):
            self._complete(message, message.due)
        elif isinstance(message, Fill):
            message.ready_at = message.due
            for load in message.loads:
                self._complete(load, message.due + load.op.latency)
            for warp in self.warps:
                if warp.fill is message:
                    self._retry(warp)
        elif isinstance(message, Warp):
            message.since = message.started = message.due
            self.warps = append(self.warps, message)
            self._fetch(message, message.due)
            message.blocked = True
            self._retry(message)

    def advance(self, until: i64) -> None:
        cycle = self.next_cycle
        ready = self.ready
        while cycle < until:
            following: i64 = NEVER
            count: i64 = 0
            warps = self.warps
            for position in range(i64(len(warps))):
                if warps[position].ready_at <= cycle and self._can_issue(warps[position], cycle):
                    ready[count] = position
                    count += 1
                elif warps[position].ready_at < following:
                    following = warps[position].ready_at
            if count:
                warp = self.scheduler._choose(warps, ready, count, cycle)
                self._issue(warp, cycle)
                following = cycle + 1 if count > 1 else min(following, warp.ready_at)
            cycle = following
        self.next_cycle = cycle

    def _can_issue(self, warp: Warp, cycle: i64) -> bool:
        """Whether its port and the dispatch are free. If not, it is put off until they are."""
        free_at = self.ports[warp.port].free_at
        if free_at <= cycle:
            if self.dispatch_free_at <= cycle:
                return True
            warp.undispatched += self.dispatch_free_at - cycle
            warp.ready_at = self.dispatch_free_at
        elif free_at == NEVER:
            warp.parked_at = cycle
            warp.ready_at = NEVER
        else:
            warp.throttled += free_at - cycle
            warp.ready_at = free_at
        return False

    def _issue(self, warp: Warp, cycle: i64) -> None:
        op = warp.op
        if cycle > warp.since:
            self._charge_contention(warp, cycle)
        if op.constant != NONE and not self._has_constant(warp, cycle):
            return
        warp.charge(stalls.SELECTED, cycle + 1)
        warp.last_issue = cycle
        warp.launch.sm.warp_instructions.value += 1
        op.threads += warp.step.threads
        mask = warp.step.mask

        if op.kind == ops.FIXED:
            self._compute(warp, op, cycle)
            if op.watch != NONE:
                warp.depbar = op
        else:
            self._hand_over(warp, op, cycle)

        warp.position += 1
        taken = False
        if warp.has_work():
            warp.step = step = warp.steps[warp.position]
            warp.op = following = warp.ops[step.index]
            warp.port = following.port
            taken = op.jumps and (following.pc <= op.pc or following.pc > op.pc + 16)
            if following.line != warp.line:
                self._fetch(warp, cycle)
        if taken:
            warp.charge(stalls.BRANCH_RESOLVING, cycle + op.latency)
            warp.charge(stalls.NO_INSTRUCTION, cycle + self.jump_latency)
        warp.charge(stalls.WAIT, cycle + op.stall)
        if op.reconverges and mask:
            warp.charge(stalls.BRANCH_RESOLVING, warp.since + self.jump_latency)
        self._resolve(warp)

    def _charge_contention(self, warp: Warp, cycle: i64) -> None:
        """Account for the cycles between the warp becoming ready and its issue."""
        warp.charge(self.ports[warp.port].state, warp.since + warp.throttled)
        warp.charge(stalls.DISPATCH_STALL, warp.since + warp.undispatched)
        warp.charge(stalls.NOT_SELECTED, cycle)
        warp.throttled = warp.undispatched = 0

    def _has_constant(self, warp: Warp, cycle: i64) -> bool:
        if warp.has_constant:  # It has waited for the line, which may have been replaced since.
            warp.has_constant = False
            return True
        fill = self.immediate_constants.constant(warp.launch, warp.op.constant, cycle)
        if fill.ready_at <= cycle:
            return True
        warp.fill = fill
        warp.has_constant = True
        self._resolve(warp)
        return False

    def _compute(self, warp: Warp, op: Op, cycle: i64) -> None:
        start = self.ports[op.port].book(cycle, op.interval)
        if len(op.reads):
            overrun = self.registers.read(op, warp.age, cycle)
            if overrun:
                self.dispatch_free_at = cycle + 1 + overrun
                warp.launch.sm.bank_conflicts.value += overrun
        self._finish_at(warp, op, start, start + op.latency)

    def _finish_at(self, warp: Warp, op: Op, read_at: i64, written_at: i64) -> None:
        for hazard in op.writes:
            warp.hazards.clear_at(hazard, written_at, op)
        for hazard in op.holds:
            warp.hazards.clear_at(hazard, min(read_at + self.mio.read_latency, written_at), op)

    def _hand_over(self, warp: Warp, op: Op, cycle: i64) -> None:
        """Issue an instruction whose completion another unit decides."""
        step = warp.step
        if step.mask == 0 and not (op.kind == ops.MEMORY and len(op.writes)):  # A load answers even so.
            return
        if op.kind == ops.SLEEP:
            warp.gate = op
            warp.gate_opens_at = cycle + op.latency
            return
        access = Access(warp, op, step, op.kind, cycle)
        if step.accesses:
            access.base = warp.bases[warp.access]
            access.lanes = warp.lanes[warp.access]
            if warp.syncs is not None:
                access.sync = warp.syncs.get(warp.access)
            warp.access += 1
        if op.kind == ops.CONSTANT_LOAD:
            self._load_constant(access, cycle)
            return
        if op.kind == ops.BARRIER or op.kind == ops.FENCE:
            warp.gate = op
            warp.gate_opens_at = NEVER
            self._expect(access)
        elif len(op.writes):
            self._expect(access)
        if op.kind == ops.MMA:
            self.ports[op.port].book(cycle, op.interval)
            for hazard in op.holds:
                warp.hazards.clear_at(hazard, cycle + self.mio.read_latency, op)
            self.tensor_core.put(access, cycle, op.latency - self.inbox.latency, self.number)
        elif op.port == ops.LG_PORT:
            self.lg.push(access)
        else:
            warp.wrote_shared = warp.wrote_shared or not access.answered
            self.mio.push(access)

    def _load_constant(self, access: Access, cycle: i64) -> None:
        warp, op, lanes = access.warp, access.op, access.lanes
        passes = 1 if lanes is None else lanes.distinct()
        start = self.ports[op.port].book(cycle, op.interval * passes)
        written_at = start + (op.interval * (passes - 1) >> TICK_BITS) + op.latency
        self._finish_at(warp, op, start, written_at)
        fill = self.indexed_constants.constant(warp.launch, access.base >> CONSTANT_LINE_BITS, cycle)
        if fill.ready_at == NEVER:
            self._expect(access)
            fill.loads = append(fill.loads, access)

    def _expect(self, access: Access) -> None:
        access.answered = True
        warp = access.warp
        warp.in_flight += 1
        for hazard in access.op.writes:
            warp.hazards.expect(hazard, access.op.reason)

    def _complete(self, access: Access, cycle: i64) -> None:
        warp, op = access.warp, access.op
        warp.in_flight -= 1
        warp.completed_at = max(warp.completed_at, cycle)
        for hazard in op.writes:
            warp.hazards.add_pending(hazard, -1)
            warp.hazards.clear_at(hazard, cycle, op)
        if op.kind == ops.BARRIER or op.kind == ops.FENCE:
            warp.gate_opens_at = cycle
        self._retry(warp)

    def _fetch(self, warp: Warp, cycle: i64) -> None:
        warp.line = warp.op.line
        fill = self.l0.instruction(warp.launch, warp.line, self.prefetch, cycle)
        if fill.ready_at > cycle:
            warp.fill = fill

    def _resolve(self, warp: Warp) -> None:
        """Work out when the warp's next instruction can issue, unless that still depends on a message."""
        warp.ready_at = NEVER
        if warp.has_work():
            warp.blocked = not settle(warp, self.predicate_latency)
            if not warp.blocked:
                warp.ready_at = warp.since
            return
        warp.state = stalls.DRAIN
        warp.blocked = warp.in_flight > 0 or is_held(warp)
        if not warp.blocked:
            self._exit(warp)

    def _exit(self, warp: Warp) -> None:
        """The warp is gone once the LSU has taken its last instruction from each queue."""
        self.warps = remove(self.warps, warp)
        cycle = max(warp.last_issue, warp.completed_at)
        warp.exits = 2 if warp.wrote_shared else 1
        self.lg.push(Access(warp, warp.op, warp.step, ops.EXIT, cycle))
        if warp.wrote_shared:
            warp.wrote_shared = False
            self.mio.push(Access(warp, warp.op, warp.step, ops.EXIT, cycle))

    def _retry(self, warp: Warp) -> None:
        if warp.blocked:
            self._resolve(warp)
            self.next_cycle = min(self.next_cycle, warp.ready_at)

    def _unpark(self, warp: Warp) -> None:
        free_at = self.ports[warp.port].free_at
        if warp.parked_at != NEVER and free_at != NEVER:
            warp.throttled += free_at - warp.parked_at
            warp.parked_at = NEVER
            warp.ready_at = free_at
            self.next_cycle = min(self.next_cycle, free_at)
