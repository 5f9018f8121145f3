"""One kernel while it runs."""

from collections.abc import Iterator
from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.engine.counters import PC_COLUMNS
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.series import Series
from gpusim.hardware.engine.store import Store
from gpusim.hardware.ledger import Ledger, tallies_for
from gpusim.hardware.program import stalls
from gpusim.hardware.program.occupancy import Occupancy
from gpusim.hardware.program.program import Program
from gpusim.trace.block import Block


@final
@mypyc_attr(acyclic=True)
class Blame:
    """The instructions that warps have waited for at one instruction, and for how many cycles."""

    def __init__(self) -> None:
        self.producers = vec[i64]()
        self.cycles = vec[i64]()

    def add(self, producer: i64, cycles: i64) -> None:
        for position in range(i64(len(self.producers))):
            if self.producers[position] == producer:
                self.cycles[position] += cycles
                return
        self.producers = append(self.producers, producer)
        self.cycles = append(self.cycles, cycles)


@final
@mypyc_attr(acyclic=True)
class Profile:
    """Where the launch's warp-cycles went, by the index of the instruction."""

    def __init__(self) -> None:
        self.cycles = vec[i64]()  # By instruction, then by state.
        self.counts = vec[i64]()  # By instruction, then by counter.
        self.threads = vec[i64]()
        self.skipped = vec[i64]()  # Issues that took no pipe, as no lane was active.
        self.blames = vec[Blame]()

    def grow(self, instructions: i64) -> None:
        missing = instructions - len(self.threads)
        if missing > 0:
            self.cycles = extend(self.cycles, vec[i64]([0] * (missing * stalls.COUNT)))
            self.counts = extend(self.counts, vec[i64]([0] * (missing * PC_COLUMNS)))
            self.threads = extend(self.threads, vec[i64]([0] * missing))
            self.skipped = extend(self.skipped, vec[i64]([0] * missing))
            self.blames = extend(self.blames, vec[Blame]([Blame() for _ in range(missing)]))


@final
class Launch(Ledger):
    def __init__(self, number: i64, program: Program, occupancy: Occupancy, blocks: Iterator[Block]) -> None:
        header = program.kernel.header
        super().__init__(number, header.stream, tallies_for(program.config), Series())
        self.program: Final = program
        self.occupancy: Final = occupancy
        self.blocks: Final = blocks
        self.priority: int = header.priority
        self.sms: frozenset[int] | None = None  # Those that its stream was given, if not all.
        self.start: i64 = NEVER  # The cycle from which its blocks can be dispatched.
        self.sequence: i64 = 0  # Among all that the GPU has run.
        self.blocks_read: i64 = 0
        self.steps_read: i64 = 0
        self.profile: Final = Profile()

        self.timeline: frozenset[int] | None = None  # The SMs whose warps are recorded, if blocks are.
        self.block_spans: list[tuple[int, int, int, int]] = []  # Block, SM, start, end.
        self.warp_spans: list[tuple[int, int, int, int, int, int, int]] = []  # As results.WarpSpan.

    def begin(self, cycle: i64, finished: Store) -> None:
        self.finished = finished
        self.start = self.end = self.settled = self.series.start = cycle

    def read_block(self) -> Block | None:
        """The next block of the trace. Its instructions are decoded as they are met."""
        block = next(self.blocks, None)
        self.program.catch_up()
        self.profile.grow(len(self.program.ops))
        if block is not None:
            self.blocks_read += 1
            for warp in block.warps:
                self.steps_read += len(warp.steps)
        return block
