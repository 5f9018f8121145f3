"""Where a warp's cycles go. Each is charged once, to one state at one instruction."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.engine.series import series
from gpusim.hardware.launch import Launch
from gpusim.hardware.program import stalls
from gpusim.hardware.program.op import Op

_FIRST_STATE: Final[i64] = min([series(name) for name in stalls.NAMES])  # Each one's warp-cycles over time.


@final
@mypyc_attr(acyclic=True)
class Timeline:
    """Keeps every span of one warp."""

    def __init__(self, launch: Launch, sm: i64, slot: i64, block: i64) -> None:
        self.launch = launch
        self.sm = sm
        self.slot = slot
        self.block = block

    def add(self, since: i64, until: i64, state: i64, index: i64) -> None:
        pc = self.launch.program.ops[index].pc
        self.launch.warp_spans.append((self.sm, self.slot, self.block, since, until, state, pc))


@final
@mypyc_attr(acyclic=True)
class Account:
    def __init__(self, launch: Launch) -> None:
        self.profile = launch.profile
        self.series = launch.series
        self.timeline: Timeline | None = None
        self.opened: i64 = 0
        self.since: i64 = 0  # The first cycle that has not been charged yet.
        self.index: i64 = 0  # Of the instruction that is charged.

    def open(self, launch: Launch, cycle: i64, timeline: Timeline | None) -> None:
        self.profile, self.series, self.timeline = launch.profile, launch.series, timeline
        self.opened = self.since = cycle

    def move_to(self, op: Op) -> None:
        self.index = op.index

    def charge(self, state: i64, until: i64) -> None:
        """Put the cycles from `since` up to `until` down to `state`."""
        if until > self.since:
            self.profile.cycles[self.index * stalls.COUNT + state] += until - self.since
            self.series.cover(_FIRST_STATE + state, self.since, until)
            if self.timeline is not None:
                self.timeline.add(self.since, until, state, self.index)
            self.since = until

    def wait_for(self, producer: Op, until: i64) -> None:
        if until > self.since:
            self.profile.blames[self.index].add(producer.index, until - self.since)
            self.charge(producer.reason, until)

    def issued(self, cycle: i64, threads: i64) -> None:
        self.charge(stalls.SELECTED, cycle + 1)
        self.profile.threads[self.index] += threads
