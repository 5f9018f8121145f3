"""All that fast mode can do for a kernel before it knows what earlier ones have left in the L2."""

import statistics
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from gpusim.config import Config
from gpusim.hardware.program.occupancy import occupancy, usable_sms
from gpusim.run.detailed import Options
from gpusim.run.fast.costs import Costs
from gpusim.run.fast.doubts import ROUGH, Doubt, NeedsDetailError, combined, config_doubts
from gpusim.run.fast.sample import AFFORDABLE_BUDGETS, Sample, Sampler, instruction_count
from gpusim.run.fast.sliced import SlicedKernel, SliceRun
from gpusim.run.snapshot import Findings, Snapshot
from gpusim.trace.kernel import Kernel


class Prepared(NamedTuple):
    sliced: SlicedKernel | None = None
    work: int | None = None  # The same for launches that do the same.
    is_small: bool = False  # Enough to be simulated whole.
    refusal: str = ""  # Why no slice can stand for it.
    is_too_large: bool = False  # For the detailed mode, however rough its estimate.
    guess: list[float] | None = None  # At `SlicedKernel.resident`, with which its slice has been started.
    early: Callable[[], SliceRun | None] | None = None  # Waits for that.
    cores: int = 1  # For its slice's runs.

    @property
    def needs_all_blocks(self) -> bool:
        return bool(self.refusal) and not (self.sliced and self.sliced.sample.whole)


def prepare(kernel: Kernel, config: Config, options: Options) -> Prepared:
    if kernel.header.sms is not None:
        return Prepared(refusal="its stream has only some of the SMs")
    per_sm, budget = occupancy(kernel, config).blocks, options.fast_budget
    costs = Costs(kernel, config, per_sm)
    sampler = Sampler(kernel, costs, usable_sms(kernel, config, per_sm), per_sm, budget)
    try:
        sample = sampler.sample()
        neighbours = sampler.neighbours(sample)
    except NeedsDetailError as error:
        return Prepared(refusal=str(error))
    sliced = SlicedKernel(
        Snapshot(kernel, Findings.of(kernel)), sample, neighbours, costs, per_sm, config, options
    )
    counts, work = [*map(instruction_count, sample.blocks)], _work(kernel, sample, sliced.footprint.layout)
    if sample.whole and sum(counts) <= 2 * budget:
        return Prepared(sliced, work, is_small=True)
    size = kernel.header.block_count * statistics.fmean(counts)
    reason = refusal([*sample.doubts, *config_doubts(config)], size, budget)
    return Prepared(sliced, work, refusal=reason, is_too_large=size > AFFORDABLE_BUDGETS * budget)


def refusal(doubts: Sequence[Doubt], instructions: float, budget: int) -> str:
    """Why to simulate it in full, if an estimate would be rough and the detailed mode is affordable."""
    error, reason = combined(doubts)
    return reason if error > ROUGH and instructions <= AFFORDABLE_BUDGETS * budget else ""


def _work(kernel: Kernel, sample: Sample, layout: int) -> int:
    """A digest of what the blocks do and in which order, whichever buffers they do it to."""
    warps = [warp for block in sample.blocks for warp in block.warps]
    paths = _digests([warp.steps for warp in warps], attrgetter("index", "mask"))
    patterns = _digests([warp.lanes for warp in warps], attrgetter("offsets", "skewed", "cuts", "rows"))
    code = tuple(each.text or each.opcode.name for each in kernel.instructions)
    return hash(
        (replace(kernel.header, stream=0, label="", after=()), code, paths, patterns, layout, sample.survey)
    )


def _digests(lists: Sequence[Sequence[Hashable]], fields: Callable[[Any], Hashable]) -> tuple[int, ...]:
    """One for each. The lists and their items are mostly shared, and each is looked at once."""
    distinct = {id(each): each for each in lists}
    items = {item: hash(fields(item)) for item in set[Hashable]().union(*distinct.values())}
    digests = {key: hash(tuple(map(items.__getitem__, each))) for key, each in distinct.items()}
    return tuple(digests[id(each)] for each in lists)
