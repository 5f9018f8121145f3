"""A rough price for each block, to tell how much blocks differ. Only ratios of these cycles are used."""

from collections.abc import Iterable
from itertools import compress
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpusim.config import Config
from gpusim.config.derived import l2_bandwidth
from gpusim.isa.instruction import Instruction
from gpusim.isa.opcode import Action, Space
from gpusim.trace.block import Block, Step, WarpTrace
from gpusim.trace.kernel import Kernel
from gpusim.trace.lanes import Lanes

Cycles = NDArray[np.float64]

_FMA_A_CYCLE = 128  # Of a tensor core.
_WARPGROUP_SPEED = 4  # How much faster it is for a warpgroup.
_DEPENDENT_ISSUE = 3  # A warp on its own issues this many times slower than its pipes would allow.
_LOAD_LATENCY = 200
_MOST_REMEMBERED = 1 << 14
_MOST_ACCESSES = 1 << 19  # In the sequences that are remembered.


class Demand(NamedTuple):
    """What a block asks of its SM."""

    instructions: int
    pipe_cycles: float
    passes: int  # Through the L1's tags or the shared memory's banks.
    sectors: int  # Distinct ones, which have to come from the L2.
    slowest_warp: float  # In cycles, on an SM of its own.


class _Accesses(NamedTuple):
    """What follows from a warp's lane patterns, whatever its addresses."""

    passes: int
    has_sectors: list[int]  # For each access.
    sectors: list[int]  # Of those that have any.


def bulk_lines(block: Block) -> int:
    """Those that its TMA copies. Each takes about as long to simulate as an instruction."""
    return sum(each.size >> 7 for warp in block.warps if warp.asyncs for each in warp.asyncs.values())


class Costs:
    def __init__(self, kernel: Kernel, config: Config, per_sm: int) -> None:
        self._code = kernel.instructions
        self._config = config
        self._per_sm = per_sm
        self._prices: list[tuple[float, float]] = []
        self._paths: dict[int, tuple[list[Step], float, float]] = {}  # The list keeps its id taken.
        self._patterns: dict[Lanes, tuple[int, int]] = {}
        self._sequences: dict[tuple[Lanes, ...], _Accesses] = {}
        self._held = 0

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_sequences": {}, "_held": 0}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"_paths": {id(path[0]): path for path in state["_paths"].values()}}

    def demands(self, blocks: Iterable[Block]) -> list[Demand]:
        return [self._demand(block) for block in blocks]

    def durations(self, demands: list[Demand]) -> Cycles:
        """How long each block stays on an SM that is full of such blocks."""
        config = self._config
        _, pipe_cycles, passes, sectors, slowest_warp = np.array(demands, float).reshape(-1, 5).T
        sector_cycles = 32 * config.sm.count * config.sm.clock / l2_bandwidth(config)
        pass_cycles = 128 / config.l1.bytes_per_cycle
        busy = np.max([pipe_cycles / config.sm.subcores, passes * pass_cycles, sectors * sector_cycles], 0)
        return np.asarray(np.maximum(self._per_sm * busy, slowest_warp) + 1)

    def _demand(self, block: Block) -> Demand:
        if len(self._paths) + len(self._patterns) > _MOST_REMEMBERED:
            self._paths, self._patterns, self._sequences, self._held = {}, {}, {}, 0
        elif self._held > _MOST_ACCESSES:
            self._sequences, self._held = {}, 0
        instructions = passes = 0
        pipe_cycles = slowest_warp = 0.0
        sectors: dict[int, int] = {}  # By the line that an access starts in.
        for warp in block.warps:
            _, pipes, alone = self._paths.get(id(warp.steps)) or self._path(warp.steps)
            instructions += len(warp.steps)
            pipe_cycles += pipes
            slowest_warp = max(slowest_warp, alone)
            taken, has_sectors, counts = self._sequences.get(tuple(warp.lanes)) or self._sequence(warp)
            passes += taken
            for base, count in zip(compress(warp.bases, has_sectors), counts, strict=True):
                sectors[base >> 7] = count
        return Demand(instructions, pipe_cycles, passes, sum(sectors.values()), slowest_warp)

    def _sequence(self, warp: WarpTrace) -> _Accesses:
        known = self._patterns
        patterns = [
            known.get(lanes) or self._pattern(lanes, base)
            for base, lanes in zip(warp.bases, warp.lanes, strict=True)
        ]
        sectors = [each[1] for each in patterns]
        accesses = _Accesses(sum(map(itemgetter(0), patterns)), sectors, [*filter(None, sectors)])
        self._sequences[tuple(warp.lanes)] = accesses
        self._held += len(patterns)
        return accesses

    def _path(self, steps: list[Step]) -> tuple[list[Step], float, float]:
        self._prices += map(self._price, self._code[len(self._prices) :])
        pipes = alone = 0.0
        for step in steps:
            own, held = self._prices[step.index]
            pipes += own
            alone += held
        path = self._paths[id(steps)] = steps, pipes, alone
        return path

    def _price(self, instruction: Instruction) -> tuple[float, float]:
        """The cycles for which it holds its pipe, and for which it holds its warp."""
        opcode = instruction.opcode
        pipe = getattr(self._config.pipes, opcode.unit.value, None)
        cycles = opcode.mma.fma / _FMA_A_CYCLE if opcode.mma else pipe.interval if pipe else 1
        if opcode.action is Action.WARPGROUP_MMA:  # Its warp goes on.
            return cycles / _WARPGROUP_SPEED, cycles / _WARPGROUP_SPEED
        waits = opcode.action in (Action.LOAD, Action.ATOMIC) and opcode.space in (
            Space.GLOBAL,
            Space.GENERIC,
        )
        return cycles, _DEPENDENT_ISSUE * cycles + _LOAD_LATENCY * waits

    def _pattern(self, lanes: Lanes, base: int) -> tuple[int, int]:
        if lanes.is_shared:
            pattern = lanes.wavefronts(base, Action.LOAD), 0
        elif lanes.space in (Space.CONSTANT, Space.CLUSTER):
            pattern = lanes.distinct(), 0
        else:
            lines = list(lanes.lines(base))
            pattern = len(lines), sum(int(entry & 15).bit_count() for entry in lines)
        self._patterns[lanes] = pattern
        return pattern
