"""Everything that instructions can read or change in a batch of thread blocks."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Final

import numpy as np

from gpusim.emulator.accumulators import Accumulators
from gpusim.emulator.arrays import LANES, Array
from gpusim.emulator.barriers import Barriers, ClusterBarrier
from gpusim.emulator.divergence import Paths
from gpusim.emulator.mbarriers import Mbarriers
from gpusim.emulator.memory import GlobalMemory
from gpusim.emulator.recorder import Recorder
from gpusim.emulator.registers import Registers
from gpusim.emulator.vocabulary import Vocabulary
from gpusim.isa.mma import WARPGROUP_WARPS
from gpusim.isa.opcode import Space
from gpusim.trace.clock import Readings
from gpusim.trace.kernel import KernelHeader, coordinates

STACK_PIECE: Final = 16  # The widest access.


@dataclass
class Grid:
    """What the blocks of a launch have in common."""

    header: KernelHeader
    memory: GlobalMemory
    banks: dict[int, Array]
    shared_end: int  # Shared addresses run up to here.
    stack_bytes: int
    registers: int
    convergence_barriers: int
    sm_count: int
    instruction_limit: int  # For each warp.
    callees: dict[int, int | str]  # By pointer: a function's offset, or its name if the program lacks it.
    vocabulary: Vocabulary
    notes: list[str] = field(default_factory=list)
    unset: set[int] = field(default_factory=set)  # The driver's words in constant bank 0 that are not known.
    flag_writes: dict[int, int] = field(default_factory=dict)  # By address, in kernels that poll.
    live_batches: int = 0
    patience: int = 0  # The instructions after which one block of a batch goes on alone.
    clock: Readings | None = None
    output: Callable[[bytes], None] | None = None  # Takes what printf prints.
    stray_loads: set[int] = field(default_factory=set)  # The instructions that have a note for it.
    stores: int = 0  # Store instructions so far: while it stands still, polling is pointless.

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class Warps(Registers):
    def __init__(self, grid: Grid, numbers: list[int]) -> None:
        """The blocks make up whole clusters."""
        header = grid.header
        self.grid = grid
        self.per_block = header.warps_per_block
        warps = len(numbers) * self.per_block
        super().__init__(warps, grid.registers, grid.convergence_barriers, grid.banks, grid.unset)
        self.slots, self.ranks = np.divmod(np.arange(self.total), self.per_block)  # Block and warp within it.
        self.numbers = np.array(numbers)[self.slots]
        self.cluster_size = header.cluster_size
        self.block_ranks = self.numbers % self.cluster_size
        self.first_slots = self.slots - self.block_ranks  # Of each warp's cluster.
        self.groups = self.slots * self.per_block + self.ranks // WARPGROUP_WARPS
        threads = np.minimum(math.prod(header.block) - self.ranks * LANES, LANES)
        self.paths = Paths(((1 << threads) - 1).astype(np.uint32), self.convergence)
        self.barriers = Barriers(self.paths, self.per_block)
        self.cluster_barrier = ClusterBarrier(self.paths, self.per_block * self.cluster_size)
        self.accumulators = Accumulators(self.total)
        self.recorder = Recorder(self.total, grid.vocabulary)
        self.shared_stride = -(-grid.shared_end // 128) * 128
        self.shared = np.zeros(len(numbers) * self.shared_stride, np.uint8)
        self.footprints: dict[Hashable, Any] = {}  # Those that `plain_access` has worked out.
        self.clock_reads = np.zeros(self.total, np.int64)
        self.is_polled = False  # Whether any warp may wait for what another writes.
        self.last_atomic: tuple[Array, Array] | None = None  # What each lane found, and who changed it.
        self.on_access: Callable[[Space, Array, int], None] | None = (
            None  # Given bytes of a space, and a width.
        )
        self.futile_swaps = np.zeros(self.total, np.int64)  # In a row: CAS or EXCH that changed nothing.
        self.yields = np.zeros(self.total, np.int64)

    @cached_property
    def local(self) -> Array:
        """By [piece of the stack, warp, lane, byte], so that all threads' words at one address lie close."""
        return np.zeros((self.grid.stack_bytes // STACK_PIECE, self.total, LANES, STACK_PIECE), np.uint8)

    @cached_property
    def mbarriers(self) -> Mbarriers:
        return Mbarriers(self.paths, self.shared, self.shared_stride)

    def describe_thread(self, warp: int, lane: int) -> str:
        header = self.grid.header
        thread = coordinates(int(self.ranks[warp]) * LANES + lane, header.block)
        return f"thread {thread} of block {header.block_index(int(self.numbers[warp]))}"
