"""A warp slot: where a resident warp is in its stream, what it waits for, and where its cycles went."""

from array import array
from typing import TYPE_CHECKING, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.hardware import stalls
from gpusim.hardware.hazards import Hazards
from gpusim.hardware.op import NONE, Op
from gpusim.hardware.queue import NEVER, Message
from gpusim.isa.opcode import Action
from gpusim.trace.block import Step, Sync, WarpTrace

if TYPE_CHECKING:
    from gpusim.hardware.blocks import ResidentBlock
    from gpusim.hardware.fetch import Fill
    from gpusim.hardware.launch import Launch
    from gpusim.hardware.requests import Access

_NO_OP: Final = Op(NONE, 0, Action.COMPUTE)
_NO_TRACE: Final = WarpTrace([Step(0, 0)], array("q"), [])


@final
class Warp(Message):
    """Schedulers may read `slot`, `age`, `last_issue` and `pc`. The rest is internal."""

    def __init__(self, sm: i64, slot: i64, block: "ResidentBlock", logs: bool) -> None:
        self.ready_at: i64 = NEVER  # When it can next be considered for issue.
        self.port: i64 = 0
        self.throttled: i64 = 0  # Cycles since `since` in which its port was busy.
        self.undispatched: i64 = 0  # And those in which the sub-core's dispatch was.
        self.since: i64 = 0  # The first cycle that has not been charged yet.
        self.age: i64 = 0  # Grows in the order in which warps started on the SM.
        self.last_issue: i64 = -1
        self.op = _NO_OP  # The next instruction.
        self.step = _NO_TRACE.steps[0]
        self.position: i64 = 0
        self.length: i64 = 0
        self.steps = _NO_TRACE.steps
        self.ops = vec[Op]()
        self.hazards = Hazards()
        self.unread: i64 = 0  # Instructions that wait to send their operands to the LSU.
        self.read_at: i64 = 0  # When the last of those that have been sent frees its registers.
        self.gate: Op | None = None  # A barrier, fence or sleep, which holds the whole warp.
        self.gate_opens_at: i64 = 0
        self.depbar: Op | None = None  # One that has issued, and holds the instruction after it.
        self.fill: Fill | None = None  # The instruction or constant line that it waits for.
        self.has_constant = False
        self.line: i64 = NONE
        self.blocked = False  # Waiting for a message.
        self.parked_at: i64 = NEVER  # Since when it has waited for a full queue.
        self.state: i64 = stalls.NO_INSTRUCTION  # What it was last seen to wait for.
        self.in_flight: i64 = 0  # Instructions whose completion the sub-core still expects.
        self.completed_at: i64 = 0
        self.wrote_shared = False
        self.exits: i64 = 0  # The queues that its exit has still to come through.
        self.started: i64 = 0

        self.access: i64 = 0
        self.bases = vec[i64]()
        self.lanes = _NO_TRACE.lanes
        self.syncs: dict[int, Sync] | None = None

        self.sm = sm
        self.slot = slot
        self.block = block
        self.launch: Launch = block.launch
        self.logs = logs

        # Kept by the LSU.
        self.unacknowledged: i64 = 0
        self.fence: Access | None = None
        self.copies: list[Access] = []
        self.copied_at: i64 = 0

    @property
    def pc(self) -> int:
        return self.op.pc

    def start(self, block: "ResidentBlock", trace: WarpTrace, age: i64) -> None:
        program = block.launch.program
        if block.launch is not self.launch:
            self.hazards = Hazards()
        self.hazards.reserve(len(program.dependences.hazards))
        self.block = block
        self.launch = block.launch
        self.age = age
        self.last_issue = -1
        self.ops = program.ops
        self.steps = trace.steps
        self.length = len(trace.steps)
        self.bases = vec[i64](trace.bases)
        self.lanes = trace.lanes
        self.syncs = trace.syncs
        self.position = self.access = 0
        self.step = trace.steps[0]
        self.op = self.ops[self.step.index]
        self.port = self.op.port
        self.line = NONE
        self.depbar = None

    def has_work(self) -> bool:
        return self.position < self.length

    def charge(self, state: i64, until: i64) -> None:
        """Put the cycles from `since` up to `until` down to `state`, at the current instruction."""
        if until > self.since:
            self.op.stalls[state] += until - self.since
            if self.logs:
                self._log(state, until)
            self.since = until
            self.state = state

    def wait_for(self, hazard: i64, until: i64) -> None:
        if until > self.since:
            producer = self.ops[self.hazards.producer(hazard)]
            self.op.blame(producer, until - self.since)
            self.charge(producer.reason, until)

    def _log(self, state: i64, until: i64) -> None:
        span = (self.sm, self.slot, self.block.number, self.since, until, state, self.op.pc)
        self.launch.warp_spans.append(span)
