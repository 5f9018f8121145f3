"""The message that an instruction becomes when it leaves its sub-core."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.core.warp import Warp
from gpusim.hardware.engine.counters import PC_COLUMNS, PcCounter
from gpusim.hardware.engine.link import Credits
from gpusim.hardware.engine.message import Message
from gpusim.plugins.access import Access
from gpusim.trace.block import Async, Sync
from gpusim.trace.lanes import Lanes


@final
@mypyc_attr(acyclic=True)
class Issued(Message):
    """An instruction on its way to the LSU, ADU or tensor core. It returns as its own completion."""

    def __init__(self, warp: Warp, kind: i64, cycle: i64) -> None:
        # Written by the sub-core.
        self.warp = warp
        self.launch: Final = warp.launch
        self.op: Final = warp.op
        self.step: Final = warp.cursor.step
        self.kind = kind
        self.cycle = cycle
        self.base: i64 = 0
        self.lanes: Lanes | None = None
        self.sync: Sync | None = None
        self.asynchronous: Async | None = None
        self.answered = False  # Whether the sub-core expects it back.
        # By the queue that it leaves through.
        self.credits: Credits | None = None
        self.transit: i64 = 0
        self.frozen: i64 = 0  # Cycles for which the dispatch has stalled since the one before it.
        # By the LSU and the L1.
        self.remaining: i64 = 0  # Lines that have not arrived yet.
        self.lines: i64 = 0  # Of the L1, which it holds until all its data has come.
        self.has_missed = False
        self.wavefronts: i64 = 0
        self.done_at: i64 = 0
        self.lookups: list[Access] | None = None  # For a scheduler that listens.

    def count(self, counter: PcCounter, sm: i64, n: i64) -> None:
        if n:
            self.launch.count(counter.number, sm, n)
            self.launch.profile.counts[self.op.index * PC_COLUMNS + counter.column] += n
