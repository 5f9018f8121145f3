"""Which blocks stand for a kernel."""

import math
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from gpusim.errors import SimulationError
from gpusim.isa.opcode import Action
from gpusim.run.fast.costs import Costs, Cycles, Demand, bulk_lines
from gpusim.run.fast.doubts import (
    BLOCKS_DIFFER,
    ROUGH,
    SERIOUS,
    UNBOUNDED,
    UNEVEN,
    Doubt,
    NeedsDetailError,
    spread,
    tail_doubt,
)
from gpusim.run.fast.reuse import NEAR_WAVES
from gpusim.run.fast.surprises import possible_surprises
from gpusim.run.fast.survey import OUTLIER, Outliers, Survey
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel
from gpusim.trace.lanes import Lanes

AFFORDABLE_BUDGETS = 10  # For the detailed mode.
_SURVEYED_BUDGETS = 50  # Reading a block takes about a quarter of the time that simulating it does.
_FEW_BLOCKS = 8
_LEAST_SMS = 4
_LEAST_TILED = 12  # Blocks. Fewer that are persistent may by chance share no row or column of tiles.
_LEAST_WAVES = 4
_SAMPLING_ERROR = 0.03  # Above this, more blocks are taken.
_MOST_GROWTH = 9  # Of the budget.
_CANDIDATES = 32
_LEAST_PAIRS = 64  # Of sampled blocks in the same wave.
_NEIGHBOURS = 48  # Blocks. Over a thousand pairs show even what few of them share.
_UNREAD = "a block that was not read may run far longer than those that were"


@dataclass(frozen=True)
class Sample:
    sms: int
    count: int  # The blocks that the slice stands for, of which `blocks` were read.
    blocks: list[Block]
    whole: bool = False
    durations: Cycles = field(default_factory=lambda: np.empty(0))  # Of `blocks`.
    mean_duration: float = 0.0  # Of the grid's blocks.
    doubts: tuple[Doubt, ...] = ()
    straggler: tuple[Block, Outliers] | None = None  # The last of them to end, where that matters.
    survey: bytes = b""  # The durations of all blocks, if they were read.
    demands: list[Demand] = field(default_factory=list)  # Of `blocks`, unless they are the whole grid.


class Sampled(Kernel):
    """Some blocks of a kernel, as a launch of their own."""

    def __init__(self, kernel: Kernel, blocks: Sequence[Block]) -> None:
        size = kernel.header.cluster_size
        header = replace(kernel.header, grid=(max(size, len(blocks)), 1, 1), cluster=(size, 1, 1))
        super().__init__(header, kernel.origin)
        self.instructions = kernel.instructions
        self.notes = kernel.notes
        self.kept = blocks

    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        return (block for block in self.kept if numbers is None or block.number in numbers)

    def fingerprint(self) -> str:
        raise NotImplementedError("A sample is never stored.")


def instruction_count(block: Block) -> int:
    return sum(len(warp.steps) for warp in block.warps) + bulk_lines(block)


def choose_blocks(total: int, count: int, stratum: int, cluster: int = 1, attempt: int = 0) -> list[int]:
    """`count` block numbers, spread evenly over the grid in groups of `stratum` and random within each.

    Randomness is what lets the blocks' shared lines predict the whole grid's. The seed is fixed.
    """
    if cluster > 1:
        firsts = choose_blocks(total // cluster, count // cluster, max(1, stratum // cluster), 1, attempt)
        return [first * cluster + rank for first in firsts for rank in range(cluster)]
    generator = random.Random(total + attempt)
    chosen: list[int] = []
    for first in range(0, count, stratum):
        last = min(count, first + stratum)
        start, end = first * total // count, last * total // count
        chosen += [
            start + each for each in generator.sample(range(min(end - start, sys.maxsize)), last - first)
        ]
    return sorted(chosen)


class _Plan(NamedTuple):
    sms: int
    stands_for: int  # Blocks.
    taken: int  # A slice that is too long loses whole waves.


class _Taken(NamedTuple):
    blocks: list[Block]
    demands: list[Demand]
    durations: Cycles
    longest_end: float  # The duration of the grid's first or last block, which are often special.


class Sampler:
    def __init__(self, kernel: Kernel, costs: Costs, sm_count: int, per_sm: int, budget: int) -> None:
        self.kernel = kernel
        self.costs = costs
        self.per_sm = per_sm
        self.budget = budget
        self.total = kernel.header.block_count
        self.cluster = kernel.header.cluster_size
        self.active = min(self.total, sm_count)
        self.unit = math.lcm(2, self.cluster)  # A slice has a multiple of this many SMs.
        has_tiles = any(each.opcode.action is Action.BULK_LOAD for each in kernel.instructions)
        least = max(_LEAST_SMS, _LEAST_TILED * has_tiles * self.active / self.total)
        self.fewest = min(self.active, math.ceil(least / self.unit) * self.unit)

    def sample(self) -> Sample:
        """Take as many SMs as the budget allows, and more while the blocks differ too much for so few."""
        if self.total <= _FEW_BLOCKS:
            return self._whole()
        # The smallest sample tells how long blocks are. Where they are long, it is also the last.
        plan = self._plan(self.fewest, 0)
        taken = self._take(plan)
        size = max(1.0, sum(map(instruction_count, taken.blocks)) / len(taken.blocks))
        plans = list(self._plans(size))
        if not plans:
            return self._whole()
        if plans[0] != plan:
            taken = self._take(plans[0])

        budgets = self.total * size / self.budget
        needs_survey, may_be_far_off = self._suspicions(taken)
        # A trace that lacks its code has to be read through for any sample.
        if needs_survey and (budgets <= _SURVEYED_BUDGETS or not self._has_code()):
            return self._from_survey(plans)
        sample = self._from_statistics(plans, taken)
        return replace(sample, doubts=(*sample.doubts, Doubt(UNBOUNDED * may_be_far_off, _UNREAD)))

    def neighbours(self, sample: Sample) -> list[Block]:
        """Blocks of two waves in the middle, if the sample is too thin to show what a wave's blocks share."""
        wave = self.active * self.per_sm
        waves, span = self.total // wave, NEAR_WAVES * wave // self.cluster * self.cluster
        if waves <= NEAR_WAVES or len(sample.blocks) ** 2 / 2 / waves >= _LEAST_PAIRS:
            return []
        first = waves // 2 // NEAR_WAVES * NEAR_WAVES * wave // self.cluster * self.cluster
        count = min(span, math.ceil(_NEIGHBOURS / self.cluster) * self.cluster)
        return self._read([first + each for each in choose_blocks(span, count, count, self.cluster)])

    def _whole(self) -> Sample:
        return Sample(self.active, self.total, self._read(None), whole=True)

    def _plan(self, sms: int, affordable: int) -> _Plan:
        count = math.ceil(self.total * sms / self.active / self.cluster) * self.cluster
        wave = sms * self.per_sm
        affordable = max(affordable, _LEAST_WAVES * wave)
        return _Plan(
            sms, count, count - (count - affordable) // wave * wave if count > 2 * affordable else count
        )

    def _plans(self, size: float) -> Iterator[_Plan]:
        """Slices of growing size, for blocks of `size` instructions."""
        fewest, budget = self.fewest, self.budget
        sms = max(fewest, int(self.active * budget / (self.total * size)) // self.unit * self.unit)
        while (sms == fewest or 2 * sms <= self.active) and budget <= _MOST_GROWTH * self.budget:
            plan = self._plan(sms, int(2 * budget / size))
            if plan.taken == self.total or (
                budget > self.budget and plan.taken * size > 2 * AFFORDABLE_BUDGETS * self.budget
            ):
                return
            yield plan
            budget *= 3
            sms = sms if plan.taken < plan.stands_for else 3 * sms

    def _take(self, plan: _Plan) -> _Taken:
        chosen = set(choose_blocks(self.total, plan.taken, plan.sms * self.per_sm, self.cluster))
        read = self._read(sorted(chosen | {0, self.total - 1}))
        demands = self.costs.demands(read)
        durations = self.costs.durations(demands)
        is_chosen = [block.number in chosen for block in read]
        blocks, demands = [*compress(read, is_chosen)], [*compress(demands, is_chosen)]
        return _Taken(blocks, demands, durations[is_chosen], max(durations[0], durations[-1]))

    def _read(self, numbers: list[int] | None) -> list[Block]:
        """Warps with the same lane patterns share one list, so it is kept, analysed and sent only once."""
        known: dict[int, list[Lanes]] = {}
        blocks = []
        for block in self._stream(numbers):
            for warp in block.warps:
                if (alike := known.setdefault(hash(tuple(warp.lanes)), warp.lanes)) == warp.lanes:
                    warp.lanes = alike
            blocks.append(block)
        return blocks

    def _stream(self, numbers: Sequence[int] | None) -> Iterator[Block]:
        waiting, count = NeedsDetailError("its blocks wait for each other"), 0
        try:
            for block in self.kernel.blocks(numbers):
                if any(sync.waits for warp in block.warps if warp.syncs for sync in warp.syncs.values()):
                    raise waiting
                count += 1
                yield block
        except SimulationError:  # Emulated without the blocks that would release them.
            raise waiting from None
        if numbers is not None and count < len(numbers):
            raise NeedsDetailError("its trace lacks some of its blocks")

    def _has_code(self) -> bool:
        return bool(self.kernel.instructions) and self.kernel.instructions[0].control is not None

    def _suspicions(self, taken: _Taken) -> tuple[bool, bool]:
        """Whether every block should be read, and whether an estimate is rough if they are not."""
        longest = max(float(taken.durations.max()), taken.longest_end)
        has_outliers = longest > OUTLIER**2 * taken.durations.mean()
        if self.kernel.longest_skipped:
            has_outliers |= self.kernel.longest_skipped > OUTLIER * max(map(instruction_count, taken.blocks))
        if not self._has_code():
            return has_outliers or not self.kernel.longest_skipped, True
        paths = {id(warp.steps): warp.steps for block in taken.blocks for warp in block.warps}
        surprises = possible_surprises(self.kernel, {step.index for path in paths.values() for step in path})
        return has_outliers or any(surprises), has_outliers or surprises.lengths

    def _from_statistics(self, plans: list[_Plan], taken: _Taken) -> Sample:
        for plan in plans:
            if plan is not plans[0]:
                taken = self._take(plan)
            # Twice the standard error, which holds 19 times in 20.
            error = 2 * self._standard_error(plan, taken.durations)
            if error <= _SAMPLING_ERROR or (error <= SERIOUS and self._is_enough(taken)):
                break
        durations, doubts = taken.durations, (Doubt(error, BLOCKS_DIFFER), self._tail_doubt(taken.durations))
        return Sample(
            plan.sms,
            plan.stands_for,
            taken.blocks,
            False,
            durations,
            durations.mean(),
            doubts,
            demands=taken.demands,
        )

    def _is_enough(self, taken: _Taken) -> bool:
        """Blocks with an SM each end when the longest does. If most are that long, more add little."""
        longest = max(float(taken.durations.max()), taken.longest_end)
        return (
            self.total == self.active
            and float(np.median(taken.durations)) >= (1 - _SAMPLING_ERROR) * longest
            and sum(map(instruction_count, taken.blocks)) > self.budget
        )

    def _tail_doubt(self, durations: Cycles) -> Doubt:
        return tail_doubt(durations, self.per_sm, max(1.0, self.total / (self.active * self.per_sm)))

    def _standard_error(self, plan: _Plan, durations: Cycles) -> float:
        """How far the work of a sample may be from its share, and its last block from the chip's last."""
        scatter, waves = spread(durations), plan.stands_for / (plan.sms * self.per_sm)
        of_work = scatter * math.sqrt((1 - plan.taken / self.total) / plan.taken)
        return math.hypot(of_work, scatter / 4 / max(1.0, waves))

    def _from_survey(self, plans: list[_Plan]) -> Sample:
        survey = Survey(self.costs, self._stream(range(self.total)), self.active * self.per_sm)
        for plan in plans:
            wave = plan.sms * self.per_sm
            outliers = survey.outliers(plan.taken)
            candidates = [
                choose_blocks(self.total, plan.taken, wave, self.cluster, each) for each in range(_CANDIDATES)
            ]
            chosen, mismatch = survey.most_alike(candidates, outliers.usual, wave, plan.stands_for)
            error = math.hypot(mismatch, self._standard_error(plan, outliers.usual))
            if error <= _SAMPLING_ERROR or outliers.delay > SERIOUS:
                break
        straggles = outliers.delay > SERIOUS
        if straggles and self.cluster > 1:
            raise NeedsDetailError("a few of its clusters run far longer than the others")
        uneven = UNEVEN * bool(np.ptp(survey.durations))
        error = math.hypot(error, uneven, ROUGH if straggles else outliers.delay)
        chosen = [number for number in chosen if number != outliers.last or not straggles]
        read = {block.number: block for block in self._read(sorted({*chosen, *[outliers.last] * straggles}))}
        demands = dict(zip(read, self.costs.demands(read.values()), strict=True))
        again = self.costs.durations([*demands.values()])
        if not np.allclose(again, survey.durations[list(read)], rtol=1 / 2):
            raise NeedsDetailError("its blocks depend on what others write")
        return Sample(
            plan.sms,
            plan.stands_for,
            [read[number] for number in chosen],
            durations=survey.durations[chosen],
            mean_duration=outliers.usual.mean(),
            doubts=(Doubt(error, BLOCKS_DIFFER), self._tail_doubt(outliers.usual)),
            straggler=(read[outliers.last], outliers) if straggles else None,
            survey=survey.durations.tobytes(),
            demands=[demands[number] for number in chosen],
        )
