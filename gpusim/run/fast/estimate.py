"""Decides whether a kernel is simulated whole, estimated on a slice, or taken for a repeat."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from gpusim.config import Config
from gpusim.hardware.gpu import Gpu
from gpusim.hardware.memory.l2_contents import L2Contents
from gpusim.results.records import KernelRecord
from gpusim.run.detailed import Options, Report, run_detailed
from gpusim.run.fast.doubts import ROUGH, Doubt, NeedsDetailError, combined, config_doubts, leftover_doubt
from gpusim.run.fast.leftovers import Dirt, warmth
from gpusim.run.fast.prepared import Prepared, prepare, refusal
from gpusim.trace.kernel import Kernel

_REPEAT_ERROR = 0.01


class Estimator:
    """Estimates one kernel after another, and remembers them so that a repeated launch runs once."""

    def __init__(self, config: Config, options: Options, report: Report) -> None:
        self.config = config
        self.doubts = config_doubts(config)
        self.options = options
        self.report = report
        self.is_warm = config.l2.between_kernels == "warm"
        self.known: dict[Hashable, KernelRecord] = {}
        self.previous: Hashable = None  # What the last kernel did.
        self.dirt = Dirt(config.l2.size / config.l2.partitions)
        self.l2_is_exact = True  # No kernel has been sampled yet.
        self._leftovers: Callable[[L2Contents], None] | None = None

    def set_clock(self, config: Config) -> None:
        if config.sm.clock != self.config.sm.clock:
            self.config, self.known = config, {}

    def catch_up(self, l2: L2Contents) -> None:
        """Leave in the L2 what the last kernel would have. That waits until another one needs it."""
        if self._leftovers:
            self._leftovers(l2)
        self._leftovers = None

    def estimate(self, number: int, kernel: Kernel, gpu: Gpu, prepared: Prepared | None) -> KernelRecord:
        prepared = prepared or prepare(kernel, self.config, self.options)
        previous, self.previous = self.previous, number if prepared.work is None else prepared.work
        try:
            record = self._estimate(prepared, gpu, previous)
        except NeedsDetailError as reason:
            record = self._whole(_in_full(kernel, prepared), gpu)
            record = replace(record, notes=[*record.notes, f"Simulated in full, because {reason}."])
        if self.is_warm:
            self.dirt = self.dirt.after(record)
        header = kernel.header
        return replace(record, number=number, label=header.label, stream=header.stream, grid=header.grid)

    def _estimate(self, prepared: Prepared, gpu: Gpu, previous: Hashable) -> KernelRecord:
        if (sliced := prepared.sliced) is None or prepared.refusal:
            raise NeedsDetailError(prepared.refusal)
        resident, is_whole = sliced.resident(gpu.l2.holds), sliced.sample.whole
        dirt = round(self.dirt.dirty / self.dirt.capacity, 1)
        # The order of the L2's lines, and which half has a copy, are the last kernel's doing.
        key = (prepared.work, warmth(resident), dirt, previous if self.is_warm and is_whole else None)

        if key in self.known:
            earlier = self.known[key]
            error = math.hypot(earlier.estimated_error, _REPEAT_ERROR)
            record = replace(earlier, simulated_fraction=0.0, estimated_error=error)
        elif prepared.is_small:
            record = self.known[key] = self._whole(sliced.sampled(), gpu)
            return record
        else:
            run = prepared.early() if prepared.early and prepared.guess == resident else None
            run = run or sliced.run(resident, prepared.cores)
            record, doubts = sliced.estimate(run, resident, self.dirt, gpu.l2)
            if reason := refusal(doubts, record.warp_instructions, self.options.fast_budget):
                raise NeedsDetailError(reason)
            record = self.known[key] = _with_error(record, [*doubts, *self.doubts])
        if self.is_warm:
            self._leftovers = sliced.leftovers()
            self.l2_is_exact &= is_whole
        return record

    def _whole(self, kernel: Kernel, gpu: Gpu) -> KernelRecord:
        """After a sampled kernel even this is an estimate, as the L2 is only about as that one left it."""
        (record,) = run_detailed([(0, kernel)], gpu, self.options, self.report)
        return record if self.l2_is_exact else _with_error(record, [leftover_doubt(record)])


def _in_full(kernel: Kernel, prepared: Prepared) -> Kernel:
    if prepared.sliced and prepared.sliced.sample.whole:
        return prepared.sliced.sampled()
    return kernel if prepared.refusal else kernel.out_of_turn()


def _with_error(record: KernelRecord, doubts: Sequence[Doubt]) -> KernelRecord:
    error, reason = combined(doubts)
    notes = [f"This estimate is rough, because {reason}."] * (error > ROUGH)
    return replace(record, estimated_error=float(error), notes=[*record.notes, *notes])
