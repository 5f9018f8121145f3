"""One kernel while it runs: its program, its blocks and its counters."""

from collections.abc import Iterator
from typing import final

from mypy_extensions import i64

from gpusim.hardware.counters import (
    Counters,
    CrossbarCounters,
    DramCounters,
    L1Counters,
    L2Counters,
    SharedCounters,
    SmCounters,
    TensorCounters,
)
from gpusim.hardware.occupancy import Occupancy
from gpusim.hardware.program import Program
from gpusim.hardware.queue import NEVER, Message, Queue
from gpusim.trace.block import Block


@final
class Launch(Message):
    """It is sent to the dispatcher, as a message, once its last block and its last write are done."""

    def __init__(self, number: i64, program: Program, occupancy: Occupancy, blocks: Iterator[Block]) -> None:
        self.number = number  # Among the launches that share the chip.
        self.program = program
        self.occupancy = occupancy
        self.blocks = blocks
        self.upcoming: Block | None = None
        self.blocks_read: i64 = 0
        self.steps_read: i64 = 0
        self.stream: i64 = program.kernel.header.stream

        self.start: i64 = NEVER  # The cycle from which its blocks can be dispatched.
        self.end: i64 = 0
        self.unfinished: i64 = 1  # Blocks and writes under way, and one for the blocks still to dispatch.
        self.dispatcher: Queue | None = None

        self.sm = SmCounters()
        self.tensor = TensorCounters()
        self.shared = SharedCounters()
        self.l1 = L1Counters()
        self.crossbar = CrossbarCounters()
        self.l2 = L2Counters()
        self.dram = DramCounters()
        self.block_spans: list[tuple[int, int, int, int]] = []  # Block, SM, start, end.
        self.warp_spans: list[tuple[int, int, int, int, int, int, int]] = []  # As results.WarpSpan.
        self.keeps_block_spans = False

    def counters(self) -> list[Counters]:
        return [self.sm, self.tensor, self.shared, self.l1, self.crossbar, self.l2, self.dram]

    def read_block(self) -> None:
        self.upcoming = next(self.blocks, None)
        self.program.catch_up()
        if self.upcoming is not None:
            self.blocks_read += 1
            for warp in self.upcoming.warps:
                self.steps_read += len(warp.steps)

    def blocks_done(self) -> float:
        """The instructions issued so far, as a number of blocks."""
        return int(self.sm.warp_instructions.value * self.blocks_read) / max(1, int(self.steps_read))

    def finish_one(self, cycle: i64) -> None:
        if cycle > self.end:
            self.end = cycle
        self.unfinished -= 1
        if self.unfinished == 0:
            assert self.dispatcher is not None
            self.dispatcher.put(self, self.end, 0, self.number)
