"""Decides how much of each kernel to simulate, and puts the estimate together."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

from gpusim.config import Config
from gpusim.hardware.cache import Preload
from gpusim.hardware.l2_contents import L2Contents
from gpusim.hardware.occupancy import occupancy
from gpusim.hardware.policies import Policies
from gpusim.results.records import KernelRecord
from gpusim.run.detailed import Options, Report, run_detailed
from gpusim.run.fast import loops
from gpusim.run.fast.footprint import PIECE_BYTES, Footprint
from gpusim.run.fast.reuse import Reuse, estimate_reuse
from gpusim.run.fast.sample import (
    NeedsDetailError,
    Sample,
    Sampled,
    choose_blocks,
    instruction_count,
    take_sample,
)
from gpusim.run.fast.scaling import extrapolated, moved_once, widened
from gpusim.run.fast.slice import slice_of
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel

_SLICE_ERROR = 0.03  # What a slice costs even when all blocks are alike: see docs/performance.md.
_REPEAT_ERROR = 0.01
_THRASHING_ERROR = 0.1
_SHARING_ERROR = 0.3
_DRAM_BOUND = 0.4  # Scattered accesses saturate DRAM at about this share of its peak.
_AFFORDABLE_BUDGETS = 10
_AT_CAPACITY = "its time depends on how much of its data stays in the L2"


class Estimator:
    """Estimates one kernel after another, and remembers them so that a repeated launch runs once."""

    def __init__(self, config: Config, policies: Policies, options: Options, report: Report) -> None:
        self.config = config
        self.policies = policies
        self.options = options
        self.budget = options.fast_budget
        self.report = report
        self.known: dict[Hashable, KernelRecord] = {}
        self.simulated = 0  # Warp instructions, for the kernel at hand.

    def estimate(self, number: int, kernel: Kernel, l2: L2Contents) -> KernelRecord:
        try:
            return self._estimate(number, kernel, l2)
        except NeedsDetailError as reason:
            record = run_detailed(
                [(number, kernel)], self.config, self.policies, l2, self.options, self.report
            )[0]
            return replace(record, notes=[*record.notes, f"Simulated in full, because {reason}."])

    def _estimate(self, number: int, kernel: Kernel, l2: L2Contents) -> KernelRecord:
        header = kernel.header
        per_sm = occupancy(kernel, self.config).blocks
        sample = take_sample(kernel, self.config.sm.count, per_sm, self.budget)
        footprint = Footprint(kernel, sample.blocks)
        resident = [0.0 if each.is_written else each.resident_share(l2) for each in footprint.regions]
        code = tuple(each.text or each.opcode.name for each in kernel.instructions)
        warmth = tuple(sorted(round(share, 1) for share in resident))
        key = (replace(header, stream=0, label=""), code, _shape(sample, footprint), warmth)
        identity = {"number": number, "label": header.label, "stream": header.stream, "grid": header.grid}

        if key in self.known:
            earlier = self.known[key]
            error = math.hypot(earlier.estimated_error, _REPEAT_ERROR)
            record = replace(earlier, simulated_fraction=0.0, estimated_error=error)
        else:
            self.simulated = 0
            if sample.whole and sum(map(instruction_count, sample.blocks)) <= 2 * self.budget:
                record = self.known[key] = self._run(kernel, sample.blocks, self.config, l2)
                return replace(record, **identity)  # type: ignore[arg-type]
            record = self._on_a_slice(kernel, sample, footprint, per_sm, resident, l2)
            fraction = min(1.0, self.simulated / max(1, record.warp_instructions))
            error = math.hypot(sample.error, record.estimated_error, _SLICE_ERROR)
            record = self.known[key] = replace(
                record, simulated_fraction=min(fraction, 0.999), estimated_error=error
            )
        if self.config.l2.between_kernels == "warm":
            for region in footprint.regions:
                region.leave_in(l2, sampled=not sample.whole)
        return replace(record, **identity)  # type: ignore[arg-type]

    def _on_a_slice(
        self,
        kernel: Kernel,
        sample: Sample,
        footprint: Footprint,
        per_sm: int,
        resident: list[float],
        l2: L2Contents,
    ) -> KernelRecord:
        config, blocks, total = self.config, sample.blocks, kernel.header.block_count
        share, wave = sample.count / total, sample.sms * per_sm
        capacity = 2 * l2.lines // config.l2.partitions
        sampled = min(share, len(blocks) / total)
        reuse = estimate_reuse(footprint.regions, sampled, wave, capacity)
        lasting = min(1.0, capacity / max(1.0, reuse.pieces))  # A long kernel pushes old lines out.
        preloaded = [
            region.preload(1 - (1 - earlier) * (1 - warm * lasting))
            for region, earlier, warm in zip(footprint.regions, reuse.fetched_earlier, resident, strict=True)
            if earlier or warm
        ]
        l2_share = reuse.hot_share + (1 - reuse.hot_share) * min(1.0, reuse.l2_share * share / sampled)
        part = slice_of(config, sample.sms, share, l2_share, reuse)

        def run(some: Sequence[Block]) -> KernelRecord:
            return self._with_short_loops(kernel, some, part, preloaded)

        record = run(blocks)
        missing_waves = (sample.count - len(blocks)) / wave
        if missing_waves >= 1:
            fewer = len(blocks) // wave // 2
            kept = choose_blocks(len(blocks), len(blocks) - fewer * wave, wave)
            record = extrapolated(run([blocks[each] for each in kept]), record, missing_waves / fewer)

        # One slice serves all atomics on a line, and that does not shrink with the chip.
        clocks = footprint.contended_atomics(l2) / sampled * 4 * config.l2.atomic_interval
        if clocks * config.sm.clock / config.l2.clock > record.cycles / 4:
            raise NeedsDetailError("its blocks contend for atomics on the same lines")
        record = moved_once(record, reuse.readers, reuse.writers)
        record = widened(record, 1 / share, sample.sms / config.sm.count)
        return self._with_capacity_error(record, reuse)

    def _with_capacity_error(self, record: KernelRecord, reuse: Reuse) -> KernelRecord:
        """A slice's L2 is only about the right size, which matters where DRAM is busy with what it lost."""
        if record.utilisation["dram"] < _DRAM_BOUND:
            return record
        if reuse.at_capacity:
            if record.warp_instructions <= _AFFORDABLE_BUDGETS * self.budget:
                raise NeedsDetailError(_AT_CAPACITY)
            error = _SHARING_ERROR
        elif record.counters["dram.read_bytes"] > 1.5 * reuse.pieces * PIECE_BYTES:
            error = _THRASHING_ERROR  # Blocks lose their own data, and fetch it again.
        else:
            return record
        note = f"This estimate is rough, because {_AT_CAPACITY}."
        return replace(record, estimated_error=error, notes=[*record.notes, note])

    def _with_short_loops(
        self, kernel: Kernel, blocks: Sequence[Block], config: Config, preloaded: list[Preload]
    ) -> KernelRecord:
        def run(some: Sequence[Block]) -> KernelRecord:
            return self._run(kernel, some, config, L2Contents(config, self.policies, preloaded))

        size = sum(map(instruction_count, blocks))
        loop = loops.main_loop(kernel, blocks) if size > 4 * self.budget else None
        if loop is not None:
            few = loops.shortest_run(loop, 2 * self.budget / size)
            short, long = (loops.shortened(kernel, blocks, loop, count) for count in (few, 2 * few))
            if short is not None and long is not None:
                return extrapolated(run(short), run(long), loop.iterations / few - 2)
        return run(blocks)

    def _run(self, kernel: Kernel, blocks: Sequence[Block], config: Config, l2: L2Contents) -> KernelRecord:
        sampled = [(0, Sampled(kernel, blocks))]
        record = run_detailed(sampled, config, self.policies, l2, self.options, lambda _: None)[0]
        self.simulated += record.warp_instructions
        return record


def _shape(sample: Sample, footprint: Footprint) -> int:
    """A digest of what the blocks do, whichever buffers they do it to."""
    paths: dict[int, int] = {}
    warps = []
    for block in sample.blocks:
        for warp in block.warps:
            if id(warp.steps) not in paths:
                paths[id(warp.steps)] = hash(tuple((step.index, step.mask) for step in warp.steps))
            warps.append(
                (paths[id(warp.steps)], hash(tuple((lanes.offsets, lanes.skewed) for lanes in warp.lanes)))
            )
    return hash((tuple(warps), *sorted(len(region.pieces) for region in footprint.regions)))
