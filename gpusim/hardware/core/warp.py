"""A warp slot, and where its warp is in its stream of instructions."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.core.account import Account, Timeline
from gpusim.hardware.core.hazards import Hazards
from gpusim.hardware.core.holds import Holds
from gpusim.hardware.engine.message import Message
from gpusim.hardware.launch import Launch
from gpusim.plugins import scheduler
from gpusim.trace.block import Async, Sync, WarpTrace
from gpusim.trace.lanes import Lanes


@final
@mypyc_attr(acyclic=True)
class WarpStart(Message):
    """From the SM to the sub-core that has the slot."""

    def __init__(
        self, launch: Launch, trace: WarpTrace, slot: i64, age: i64, block: i64, number: i64
    ) -> None:
        self.launch = launch
        self.trace = trace
        self.slot = slot
        self.age = age
        self.block = block
        self.number = number


@final
@mypyc_attr(acyclic=True)
class WarpExit(Message):
    """Back to the SM, which lets the warp go once it has taken its `unanswered` instructions: its stores."""

    def __init__(self, slot: i64, account: Account, unanswered: i64) -> None:
        self.slot = slot
        self.account = account
        self.unanswered = unanswered


@final
@mypyc_attr(acyclic=True)
class Cursor:
    """A place in a warp's trace."""

    def __init__(self, trace: WarpTrace) -> None:
        self.steps = trace.steps
        self.left: i64 = 0  # Steps that have not issued.
        self.step = trace.steps[0]  # The next one, or the last.
        self.bases = vec[i64]()
        self.lanes = trace.lanes
        self.syncs = trace.syncs
        self.asyncs = trace.asyncs
        self.access: i64 = 0

    def begin(self, trace: WarpTrace) -> None:
        self.steps, self.left, self.step = trace.steps, len(trace.steps), trace.steps[0]
        self.bases, self.lanes, self.syncs, self.access = vec[i64](trace.bases), trace.lanes, trace.syncs, 0
        self.asyncs = trace.asyncs

    def advance(self) -> bool:
        """Returns whether there is another step."""
        self.left -= 1
        if self.left:
            self.step = self.steps[len(self.steps) - self.left]
        return self.left > 0

    def next_async(self) -> Async | None:
        return None if self.asyncs is None else self.asyncs.get(self.access)

    def take_access(self) -> tuple[i64, Lanes, Sync | None]:
        access = self.access
        self.access += 1
        return self.bases[access], self.lanes[access], None if self.syncs is None else self.syncs.get(access)


@final
@mypyc_attr(acyclic=True)
class Warp(scheduler.Warp):
    """Each of its parts changes only through its own methods."""

    def __init__(self, sm: i64, seat: i64, start: WarpStart) -> None:
        super().__init__(sm, start.slot)
        self.seat = seat  # Among the slots of its sub-core.
        self.launch = start.launch
        self.ops = start.launch.program.ops
        self.cursor: Final = Cursor(start.trace)
        self.op = self.ops[self.cursor.step.index]  # The next instruction, or the last.
        self.account: Final = Account(start.launch)
        self.hazards = Hazards()
        self.holds: Final = Holds()

    @property
    def pc(self) -> int:
        return self.op.pc

    @property
    def instruction(self) -> scheduler.NextInstruction:
        return self.launch.program.describe(self.op.index)

    def begin(self, start: WarpStart) -> None:
        launch = start.launch
        if launch is not self.launch:
            self.hazards = Hazards()
        self.hazards.reserve(launch.program.dependences.count)
        self.holds.reset()
        self.launch = launch
        self.age, self.number, self.block = start.age, start.number, start.block
        self.stream, self.kernel = launch.stream, launch.number
        self.last_issue = -1
        self.ops = launch.program.ops
        self.cursor.begin(start.trace)
        self.op = self.ops[self.cursor.step.index]
        logs = launch.timeline is not None and int(self.sm) in launch.timeline
        timeline = Timeline(launch, self.sm, self.slot, self.block) if logs else None
        self.account.open(launch, start.due, timeline)
        self.account.move_to(self.op)

    def has_work(self) -> bool:
        return self.cursor.left > 0

    def advance(self, cycle: i64) -> bool:
        """Its instruction has issued. Returns whether there is another."""
        self.last_issue = cycle
        if not self.cursor.advance():
            return False
        self.op = self.ops[self.cursor.step.index]
        self.account.move_to(self.op)
        return True
