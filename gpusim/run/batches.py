"""Runs a trace's batches, one after another or in several processes."""

import gc
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING

from gpusim.config import Config
from gpusim.hardware.gpu import Gpu
from gpusim.plugins.registry import users_plugins
from gpusim.power.model import Model
from gpusim.results.records import KernelRecord
from gpusim.run.detailed import Options, open_gpu, run_detailed
from gpusim.run.energy import add_energy
from gpusim.run.plan import Batch
from gpusim.run.progress import Progress
from gpusim.run.reading import read_in_order
from gpusim.run.twins import Twins, distinct

if TYPE_CHECKING:
    from gpusim.run.fast.prepared import Prepared

Runs = Generator[list[KernelRecord], None, None]

_COLLECTING_SHARE = 0.01


class Runner(ExitStack):
    """Runs batches as they come, and keeps the GPU between them."""

    def __init__(self, config: Config, options: Options, progress: Progress) -> None:
        super().__init__()
        self._set(config, options)
        self._progress = progress
        self._gpu: Gpu | None = None
        self._twins = Twins()
        self._next_collection = time.monotonic() + 1
        self._estimator = None
        if options.fast_budget:
            from gpusim.run.fast.estimate import Estimator  # Here, as it loads NumPy.

            self._estimator = Estimator(config, options, progress.running)

    def change(self, config: Config, options: Options) -> None:
        """Go on with the same caches, at another SM clock or with other probes."""
        self._set(config, options)
        self._twins.forget()
        if self._gpu:
            self._gpu.config = config
        if self._estimator:
            self._estimator.set_clock(config)

    def run(self, batch: Batch, prepared: "Prepared | None" = None) -> list[KernelRecord]:
        """Cycles count from the batch's first launch."""
        if records := self._twins.recall(batch):
            return records
        records = self._simulate(batch, prepared)
        if self._model and self._gpu:
            add_energy(records, self._model, self._gpu.plugins.picojoules)
        return self._twins.remember(batch, records)

    def _set(self, config: Config, options: Options) -> None:
        self._config, self._options = config, options
        self._model = Model(config) if config.power else None

    def _collect(self) -> None:
        """What the last kernels' readers left. It walks the chip too, so it gets a small part of the time."""
        if (start := time.monotonic()) > self._next_collection:
            gc.collect(0)
            self._next_collection = start + (time.monotonic() - start) / _COLLECTING_SHARE

    def _simulate(self, batch: Batch, prepared: "Prepared | None") -> list[KernelRecord]:
        # A cold GPU has nothing left of earlier kernels, in its caches or anywhere else.
        if self._gpu is None or self._config.l2.between_kernels == "cold":
            self._gpu = None
            self.close()
            self._gpu = self.enter_context(open_gpu(self._config))
        else:
            self._collect()
            if self._estimator:
                self._estimator.catch_up(self._gpu.l2)
            self._twins.catch_up(self._gpu.l2)
        gpu = self._gpu
        for copy in batch.copies:
            gpu.copy(copy.address, copy.size)
        if len(batch.kernels) == 1 and (clock := batch.kernels[0][1].clock):
            from gpusim.run.clocked import run_clocked  # Here, as it loads NumPy.

            # A microbenchmark has few blocks. Fast mode goes on estimating the others.
            if not self._estimator or batch.kernels[0][1].header.block_count <= self._config.sm.count:
                return [run_clocked(batch.kernels[0], gpu, self._options, self._progress.running)]
            clock.emulate_with(None)
        if self._estimator and len(batch.kernels) == 1:
            gpu.synchronize()
            return [self._estimator.estimate(*batch.kernels[0], gpu, prepared)]
        return run_detailed(batch.kernels, gpu, self._options, self._progress.running)


def run_in_order(
    batches: Sequence[Batch], config: Config, options: Options, progress: Progress, jobs: int | None = 1
) -> Runs:
    with (
        Runner(config, options, progress) as runner,
        closing(read_in_order(batches, config, options, jobs)) as read,
    ):
        yield from starmap(runner.run, read)


def run_in_parallel(batches: Sequence[Batch], config: Config, options: Options, jobs: int) -> Runs:
    """Only for a cold L2, which makes the batches independent."""
    from gpusim.run.parallel.plugin_code import PluginCode  # Here, as most runs need neither.
    from gpusim.run.parallel.pool import Pool

    install = PluginCode(users_plugins(config)).install
    twins, tasks = (
        Twins(),
        [partial(_run_alone, each, config, options, install) for each in distinct(batches)],
    )
    with Pool(min(jobs, len(tasks))) as pool:
        runs = pool.in_order(tasks)
        for batch in batches:
            yield twins.recall(batch) or twins.remember(batch, next(runs))


def _run_alone(
    batch: Batch, config: Config, options: Options, install_plugins: Callable[[], None]
) -> list[KernelRecord]:
    install_plugins()
    (records,) = run_in_order([batch], config, options, Progress([], shown=False, may_advise=False))
    return records
