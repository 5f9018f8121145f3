"""Runs a kernel's sample on a slice of the chip, and scales what it finds to the whole."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gpusim.config import Config
from gpusim.config.derived import l2_sets
from gpusim.hardware.memory.cache import Preload
from gpusim.hardware.memory.l2_contents import L2Contents
from gpusim.hardware.program.occupancy import usable_sms
from gpusim.results.figures import running_cycles
from gpusim.results.records import KernelRecord
from gpusim.run.detailed import Options, open_gpu, run_detailed
from gpusim.run.fast import hot_spots, loops
from gpusim.run.fast.costs import Costs, Demand
from gpusim.run.fast.doubts import (
    MISS_CYCLES,
    UNBOUNDED,
    Doubt,
    capacity_doubt,
    constant_doubt,
    eviction_doubt,
    in_place_doubt,
    queueing,
    scatter_doubt,
    sharing_doubt,
    slice_doubt,
    straggler_doubt,
    traffic_doubt,
)
from gpusim.run.fast.footprint import PIECE_BYTES, Footprint, Region
from gpusim.run.fast.leftovers import Dirt, leave_in, resident_share
from gpusim.run.fast.reuse import NEAR_WAVES, Coverage, WorkingSets
from gpusim.run.fast.sample import Sample, Sampled, choose_blocks, instruction_count
from gpusim.run.fast.scaling import added, extrapolated, slowed, widened, with_chip_traffic
from gpusim.run.fast.slice import coalesced_share, slice_of
from gpusim.run.parallel.beside import side_by_side
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel

_NEARLY_ALL = 0.999  # A fraction of 1 means an exact result.
_LONGEST_MISS = 1 / 4  # Of a block's time.
_CROWDED = 3.0  # Times an even part of the data, on one L2 slice.


class SliceRun(NamedTuple):
    record: KernelRecord
    straggler: KernelRecord | None  # Alone on the whole chip. Beside the other blocks it would be slower.
    simulated: int  # Warp instructions.
    is_extended: bool  # From shorter runs.


class _Runs(NamedTuple):
    """One run, or a short and a long one that are extended by `steps` times their difference."""

    config: Config
    blocks: list[Sequence[Block]]
    steps: float = 0.0

    def joined(self, records: Iterator[KernelRecord]) -> KernelRecord:
        first = next(records)
        return extrapolated(first, next(records), self.steps, self.config) if self.blocks[1:] else first


class SlicedKernel:
    def __init__(
        self,
        kernel: Kernel,
        sample: Sample,
        neighbours: Sequence[Block],
        costs: Costs,
        per_sm: int,
        config: Config,
        options: Options,
    ) -> None:
        self._kernel, self.sample, self._costs = kernel, sample, costs
        self._config, self._options = config, options
        self._wave, self._chip_wave = sample.sms * per_sm, usable_sms(kernel, config, per_sm) * per_sm
        total, count = kernel.header.block_count, len(sample.blocks)
        share = sample.count / total
        self._coverage = Coverage(min(share, count / total), share, count, math.ceil(total / self._chip_wave))
        self.footprint = Footprint(kernel, sample.blocks, self._chip_wave, every_line=sample.whole)
        working_sets = WorkingSets(self.footprint.regions, self._coverage, self._nearby(neighbours))
        lines = l2_sets(config) * config.l2.ways * config.l2.slices * config.l2.line_size // 128
        self.reuse = working_sets.reuse(2 * lines / config.l2.partitions, self._shares_in_step())
        self._coalesced = 0.0
        if config.l2.coalescing > 1 and kernel.header.cluster_size == 1:  # Clusters go to the GPCs in turn.
            self._coalesced = coalesced_share(config, sample.blocks, self.footprint, self._coverage.waves)

    def sampled(self) -> Kernel:
        return Sampled(self._kernel, self.sample.blocks)

    def resident(self, holds: Callable[[int], bool]) -> list[float]:
        """The share of each region that earlier kernels have left in an L2 that holds these segments."""
        return [resident_share(each, holds, self.reuse.lifetime) for each in self.footprint.regions]

    def leftovers(self) -> Callable[[L2Contents], None]:
        """Warms an L2 as the kernel would have. It does not keep the blocks alive."""
        regions, lifetime = self.footprint.regions, self.reuse.lifetime
        return partial(leave_in, regions=regions, sampled=not self.sample.whole, lifetime=lifetime)

    def run(self, resident: list[float], cores: int = 1) -> SliceRun:
        """Most of the work. It needs nothing else of earlier kernels, so any process can do it."""
        sample, count = self.sample, len(self.sample.blocks)
        part = slice_of(self._config, sample.sms, self._coverage.slice_share, self.reuse, self._coalesced)
        kept = self._fewer_waves() if sample.count - count >= self._wave else []
        lengths = [sample.blocks, [sample.blocks[each] for each in kept]] if kept else [sample.blocks]
        plans = self._briefly(lengths, part)
        is_extended = sum(len(plan.blocks) for plan in plans) > 1
        if sample.straggler:
            plans += self._briefly([[sample.straggler[0]]], self._config)

        records = self._run_all(plans, resident, cores)
        remaining = iter(records)
        record, *others = (plan.joined(remaining) for plan in plans)
        if kept:
            work, less = sample.durations.sum(), sample.durations[kept].sum()
            steps = float((sample.count * sample.mean_duration - work) / (work - less))
            record = extrapolated(others[0], record, steps, part)
        simulated = sum(each.warp_instructions for each in records)
        return SliceRun(record, others[-1] if sample.straggler else None, simulated, is_extended)

    def estimate(
        self, run: SliceRun, resident: list[float], dirt: Dirt, l2: L2Contents
    ) -> tuple[KernelRecord, list[Doubt]]:
        config, reuse, sample = self._config, self.reuse, self.sample
        record = widened(run.record, 1 / self._coverage.slice_share, sample.sms / config.sm.count)
        record = with_chip_traffic(record, reuse.readers, reuse.writers, 0, config)
        crossed = round(record.counters["l2.fabric_sectors"] / reuse.fabric_boost())
        reads, joined = record.counters["l2.read_sectors"], record.counters["l2.coalesced_sectors"]
        joined += round(self._coalesced * (reads - joined))
        record = replace(
            record, counters=record.counters | {"l2.fabric_sectors": crossed, "l2.coalesced_sectors": joined}
        )
        doubts = [
            slice_doubt(record),
            *sample.doubts,
            capacity_doubt(record, reuse, self._warm_share(resident), reuse.lifetime < self._coverage.waves),
            traffic_doubt(record, self.footprint.regions, self._coverage),
            sharing_doubt(record, reuse),
            constant_doubt(record),
            in_place_doubt(self.footprint.regions),
        ]
        doubts.append(scatter_doubt(record, np.array([each.sectors for each in self._demands], float)))
        evicted = dirt.evicted_by(record) + (self._late_write_backs(record) if run.is_extended else 0.0)
        doubts.append(eviction_doubt(record, evicted, config))
        record = with_chip_traffic(record, 1, 1, evicted, config)
        with_outliers = partial(self._with_outliers, run.straggler)
        for correction in (self._with_queues, partial(self._with_hot_spots, l2), with_outliers):
            record, doubt = correction(record)
            doubts.append(doubt)
        fraction = min(_NEARLY_ALL, run.simulated / max(1, record.warp_instructions))
        return replace(record, simulated_fraction=fraction), doubts

    def _nearby(self, blocks: Sequence[Block]) -> WorkingSets | None:
        if not blocks:
            return None
        share = len(blocks) / (NEAR_WAVES * self._chip_wave)
        regions = Footprint(self._kernel, blocks, self._chip_wave, every_line=False).regions
        return WorkingSets(regions, Coverage(share, share, len(blocks), NEAR_WAVES)) if regions else None

    def _shares_in_step(self) -> list[float]:
        """The first wave starts at once. After it, blocks start one by one as others end."""
        starts = np.array([block.number / self._chip_wave for block in self.sample.blocks])
        latency = min(_LONGEST_MISS, MISS_CYCLES / max(1.0, self.sample.mean_duration))
        return [each.share_in_step(starts * (starts >= 1), latency) for each in self.footprint.regions]

    def _late_write_backs(self, record: KernelRecord) -> float:
        """In bytes. Runs that were cut short can end before the L2 is full."""
        return max(0.0, PIECE_BYTES * self.reuse.written_back - record.counters["dram.write_bytes"])

    def _warm_share(self, resident: list[float]) -> float:
        """The part of what the grid reads that earlier kernels have left in the L2."""
        read = [
            (len(region.touches), warm)
            for region, warm in zip(self.footprint.regions, resident, strict=True)
            if not region.is_written
        ]
        return sum(size * warm for size, warm in read) / max(1, sum(size for size, _ in read))

    def _fewer_waves(self) -> list[int]:
        """The places in the sample of the blocks for about half as many."""
        count, cluster = len(self.sample.blocks), self._kernel.header.cluster_size
        return choose_blocks(count, count - count // self._wave // 2 * self._wave, self._wave, cluster)

    def _with_queues(self, record: KernelRecord) -> tuple[KernelRecord, Doubt]:
        delay, doubt = queueing(record, self.reuse, self._coverage.waves)
        return slowed(record, running_cycles(record) * (1 + delay), self._config), doubt

    def _with_hot_spots(self, l2: L2Contents, record: KernelRecord) -> tuple[KernelRecord, Doubt]:
        config, use = self._config, max(record.utilisation["l2"], record.utilisation["dram"])
        contended = hot_spots.contended_cycles(self.footprint, self._coverage, self._wave, l2, config)
        if contended > running_cycles(record) / 4:
            what = "for atomics on" if self.footprint.uncached["is_atomic"].any() else "for"
            record = slowed(record, contended / 2, config)  # A piece has one sector in use, or two.
            error = max(UNBOUNDED, 1 - running_cycles(record) / contended)
            return record, Doubt(error, f"its blocks contend {what} the same lines")
        crowding = hot_spots.imbalance(self.footprint, l2, config)
        is_crowded = crowding > _CROWDED and crowding * use > 1 / 2
        return record, Doubt(UNBOUNDED * is_crowded, "its addresses crowd into a few slices of the L2")

    def _with_outliers(self, alone: KernelRecord | None, record: KernelRecord) -> tuple[KernelRecord, Doubt]:
        if alone is None or self.sample.straggler is None:
            return record, Doubt(0, "")
        _, outliers = self.sample.straggler
        others = running_cycles(record) * (1 + outliers.work)
        hindrance = min((1 - outliers.start) * others, running_cycles(alone)) / 2
        end = max(others, outliers.start * others + running_cycles(alone) + hindrance)
        doubt = straggler_doubt(alone, hindrance + others - running_cycles(record), end)
        return added(record, alone, outliers.times, end, self._config), doubt

    def _briefly(self, groups: Sequence[Sequence[Block]], config: Config) -> list[_Runs]:
        """They share one budget, so their loops are cut alike."""
        size = sum(instruction_count(block) for blocks in groups for block in blocks)
        return [self._cut(blocks, 2 * self._options.fast_budget / max(1, size), config) for blocks in groups]

    def _cut(self, blocks: Sequence[Block], share: float, config: Config) -> _Runs:
        runs = loops.short_runs(self._kernel, blocks, share, self._work) if share < 1 / 2 else None
        return _Runs(config, [runs.short, runs.long], runs.steps) if runs else _Runs(config, [blocks])

    def _run_all(self, plans: list[_Runs], resident: list[float], cores: int) -> list[KernelRecord]:
        found = [
            Preload(region.first >> 1, region.last >> 1, 1 - (1 - earlier) * (1 - warm))
            for region, earlier, warm in zip(
                self.footprint.regions, self.reuse.fetched_earlier, resident, strict=True
            )
            if not region.is_written and (earlier or warm)
        ]
        runs = [(blocks, plan.config) for plan in plans for blocks in plan.blocks]
        tasks = [partial(self._run, blocks, config, found) for blocks, config in runs]
        return side_by_side(tasks, [sum(map(instruction_count, blocks)) for blocks, _ in runs], cores)

    def _run(self, blocks: Sequence[Block], config: Config, found: list[Preload]) -> KernelRecord:
        with open_gpu(config) as gpu:
            gpu.l2.preload(found)
            (record,) = run_detailed([(0, Sampled(self._kernel, blocks))], gpu, self._options, lambda _: None)
        return record

    @cached_property
    def _demands(self) -> list[Demand]:
        return self._costs.demands(self.sample.blocks) if self.sample.whole else self.sample.demands

    def _work(self, blocks: Sequence[Block]) -> loops.Work:
        if blocks is self.sample.blocks and not self.sample.whole:
            return _work_of(self._demands, self.footprint.regions)
        footprint = Footprint(self._kernel, blocks, self._chip_wave, every_line=False)
        return _work_of(self._costs.demands(blocks), footprint.regions)


def _work_of(demands: list[Demand], regions: list[Region]) -> loops.Work:
    pieces = sum(len(region.pieces()) * region.stride for region in regions)
    return np.append(np.array(demands, float).sum(axis=0), pieces)
