"""Everything that instructions can read or change in a batch of thread blocks."""

import math
from collections.abc import Callable, Hashable
from typing import Any, Final

import numpy as np

from gpusim.emulator.accumulators import Accumulators
from gpusim.emulator.arrays import LANES, Array
from gpusim.emulator.barriers import Barriers, ClusterBarrier
from gpusim.emulator.divergence import Paths
from gpusim.emulator.grid import Grid
from gpusim.emulator.mbarriers import Mbarriers
from gpusim.emulator.recorder import Recorder
from gpusim.emulator.registers import Registers
from gpusim.isa.mma import WARPGROUP_WARPS
from gpusim.isa.opcode import Space
from gpusim.trace.kernel import coordinates

STACK_PIECE: Final = 16  # The widest access.


class Warps(Registers):
    def __init__(self, grid: Grid, numbers: list[int]) -> None:
        """The blocks make up whole clusters."""
        header = grid.header
        self.grid = grid
        self.per_block = header.warps_per_block
        warps = len(numbers) * self.per_block
        super().__init__(warps, grid.registers, grid.convergence_barriers, grid.banks, grid.unset)
        self.slots = np.arange(len(numbers)).repeat(self.per_block)  # Each warp's block in the batch.
        self.ranks = self.group.ids - self.slots * self.per_block  # And its place in that.
        self.numbers = np.array(numbers).repeat(self.per_block)
        self.cluster_size = header.cluster_size
        self.block_ranks = (self.numbers[:: self.per_block] % self.cluster_size).repeat(self.per_block)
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
        self._local: Array | None = None
        self._mbarriers: Mbarriers | None = None

    @property
    def local(self) -> Array:
        """By [piece of the stack, warp, lane, byte], so that all threads' words at one address lie close."""
        if self._local is None:
            pieces = self.grid.stack_bytes // STACK_PIECE
            self._local = np.zeros((pieces, self.total, LANES, STACK_PIECE), np.uint8)
        return self._local

    @property
    def mbarriers(self) -> Mbarriers:
        if self._mbarriers is None:
            self._mbarriers = Mbarriers(self.paths, self.shared, self.shared_stride)
        return self._mbarriers

    def describe_thread(self, warp: int, lane: int) -> str:
        header = self.grid.header
        thread = coordinates(int(self.ranks[warp]) * LANES + lane, header.block)
        return f"thread {thread} of block {header.block_index(int(self.numbers[warp]))}"
