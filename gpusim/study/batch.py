"""Running many points: each once, in parallel, and resumably."""

import functools
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from gpusim.config import Config
from gpusim.config.validation import check_choice
from gpusim.config.yaml_reader import StrPath
from gpusim.errors import GpusimError, InputError, Stopped
from gpusim.notebook import in_notebook, with_cell_names
from gpusim.plugins.registry import Plugins, users_plugins
from gpusim.results.result import Result, load_result
from gpusim.results.text import caveats
from gpusim.run.parallel.cores import all_cores
from gpusim.run.parallel.plugin_code import PluginCode
from gpusim.run.progress import progress_bar
from gpusim.run.selection import Selection, select_kernels
from gpusim.run.simulate import checked_probes
from gpusim.run.sustained import check_sustained
from gpusim.study.executors import Runner, open_runner
from gpusim.study.store import Store, has_point, has_trace
from gpusim.study.tasks import Parse, Simulate, Task
from gpusim.trace.kernel import Kernel, Trace
from gpusim.trace.native.reader import NativeKernel
from gpusim.workloads.base import Workload
from gpusim.workloads.resolve import WorkloadSource, load_workload

Workloads = WorkloadSource | Iterable[WorkloadSource]


class BatchOptions(TypedDict, total=False):
    """The keywords of `compare`, `sweep` and `sensitivity`. The first five are those of `simulate`."""

    kernels: Selection
    mode: str
    unknown_opcodes: str
    record: Iterable[str]
    sustained: bool
    out: StrPath | None  # The folder for finished points. The default is in the user's cache.
    jobs: int | None  # Local processes. The default is one for each core.
    executor: Any  # A dask client or scheduler address, or a submitit executor.
    progress: bool | None  # The default is a bar on a terminal and in a notebook.


@dataclass
class Point:
    """One workload on one config. After the batch it has a result in the store, or an error."""

    workload: Workload
    config: Config
    workload_name: str
    config_name: str
    settings: Mapping[str, Any] = field(default_factory=dict)  # Its place in a sweep.
    path: Path | None = None
    error: str = ""
    remark: str = ""  # A note on how it was run.
    stalls: Mapping[str, int] = field(default_factory=dict)  # Summed over its kernels, as are the counters.
    counters: Mapping[str, int] = field(default_factory=dict)
    energy: Mapping[str, float] = field(default_factory=dict)

    def result(self) -> Result:
        if self.error or self.path is None:
            raise InputError(f"{self.workload_name} on {self.config_name} has no result. {self.error}")
        return load_result(self.path)

    def notes(self, result: Result) -> str:
        """The result's caveats, a line each. Variants go unnamed, so that a sweep can say each one once."""
        text = "\n".join(filter(None, [*caveats(result), self.remark]))
        return text.replace(self.config.name, "the GPU") if self.settings else text


class Batch:
    def __init__(
        self,
        *,
        kernels: Selection = None,
        mode: str = "detailed",
        unknown_opcodes: str = "error",
        record: Iterable[str] = (),
        sustained: bool = False,
        out: StrPath | None = None,
        jobs: int | None = None,
        executor: Any = None,
        progress: bool | None = None,
    ) -> None:
        check_choice("mode", mode, ("detailed", "fast"))
        check_choice("unknown_opcodes", unknown_opcodes, ("error", "run"))
        if jobs is not None and (type(jobs) is not int or jobs < 1):
            raise InputError(f"jobs is {jobs!r}. Give 1 or more, or leave it out to use every core.")
        self.kernels = list(kernels) if isinstance(kernels, Iterator) else kernels
        self.mode, self.unknown_opcodes, self.sustained = mode, unknown_opcodes, sustained
        self.probes = checked_probes(record, mode)
        self.out, self.jobs, self.executor = out, jobs or all_cores(), executor
        self.progress = (sys.stderr.isatty() or in_notebook()) if progress is None else progress
        self._kept: Runner | None = None

    @contextmanager
    def in_rounds(self, most_points: int) -> Iterator[None]:
        """Keep the workers from one `run` to the next. Progress is then the caller's to show."""
        self.jobs = min(self.jobs, most_points)
        try:
            with open_runner(self.jobs, self.executor) as self._kept:
                yield
        finally:
            self._kept = None

    def run(self, points: Sequence[Point]) -> None:
        """Give each point its result or its error. Only points that the store lacks are simulated."""
        try:
            self._run(points)
        except KeyboardInterrupt:
            raise Stopped("The finished points are kept, and the same call goes on from them.") from None

    def _run(self, points: Sequence[Point]) -> None:
        for point in points:
            Plugins(point.config)
            check_sustained(self.sustained, point.config)
        plan = _Plan(self, Store(self.out))
        for point in points:
            try:
                trace = point.workload.trace(point.config)
            except GpusimError as error:  # A kernel that cannot be built for this GPU, say.
                point.error = str(error)
            else:
                point.path = plan.add(point, trace, sorted(select_kernels(trace.kernels, self.kernels)))
        if not plan.simulations:
            return

        jobs = self.jobs if self._kept else min(self.jobs, len(plan.simulations))
        if jobs == 1 and self.executor is None:
            for task in plan.simulations.values():
                task.plugins = None
        with nullcontext(self._kept) if self._kept else open_runner(jobs, self.executor) as runner:
            self._run_tasks(runner, plan.shared_parses(), "reading", "kernel")
            errors = self._run_tasks(runner, list(plan.simulations.values()), "simulating", "point")
        for point in points:
            if point.path in errors:
                point.error = errors[point.path]

    def _run_tasks(
        self, runner: Runner, tasks: Sequence[Task], doing: str, unit: str
    ) -> dict[Path | None, str]:
        errors: dict[Path | None, str] = {}
        is_shown = self.progress and bool(tasks) and not self._kept
        with (
            closing(runner(tasks)) as outcomes,
            progress_bar(
                len(tasks), unit, desc=doing, mininterval=0, miniters=1, disable=not is_shown
            ) as bar,
        ):
            for task, error in outcomes:
                errors[task.target] = with_cell_names(error)
                bar.update()
        return errors


class _Plan:
    """The simulations that are still to do, and the kernels that they read."""

    def __init__(self, batch: Batch, store: Store) -> None:
        self.batch, self.store = batch, store
        self.simulations: dict[Path, Simulate] = {}
        self.parses: dict[Path, Parse] = {}
        self.readers: Counter[Path] = Counter()
        self.fingerprint = functools.cache(lambda kernel: kernel.fingerprint())
        self.plugin_code = functools.cache(PluginCode)

    def add(self, point: Point, trace: Trace, numbers: list[int]) -> Path:
        """Plan the point unless it is done, and return where its result is or will be."""
        batch, config = self.batch, point.config
        launches = [(place, each) for place, each in enumerate(trace.commands) if isinstance(each, Kernel)]
        chosen = dict(launches[number - 1] for number in numbers)
        content = [
            self._content(chosen[place]) if place in chosen else repr(each)
            for place, each in enumerate(trace.commands)
            if place in chosen or not isinstance(each, Kernel)
        ]
        plugins = self.plugin_code(tuple(users_plugins(config)))
        if plugins.unknown:
            point.remark = (
                f"A plug-in uses {plugins.unknown}, which may change while its code does not. "
                "Its points are therefore simulated again in every study."
            )
        options = {
            "kernels": numbers,
            "mode": batch.mode,
            "unknown_opcodes": batch.unknown_opcodes,
            "record": batch.probes,
            "sustained": batch.sustained,
        }
        path = self.store.point_path(
            point.workload.name, content, trace.concurrent, config.settings(), plugins.digest, options
        )
        if path not in self.simulations and not has_point(path):
            self.simulations[path] = Simulate(
                target=path,
                workload=point.workload.recorded(config),
                config=config,
                plugins=plugins,
                options=options,
                # Fast mode reads only a part of each kernel, so parsing all of it would be a loss.
                parsed=self._plan_parses(chosen) if batch.mode == "detailed" else {},
            )
        return path

    def shared_parses(self) -> list[Parse]:
        return [task for path, task in self.parses.items() if not has_trace(path) and self.readers[path] > 1]

    def _content(self, kernel: Kernel) -> list[object]:
        return [self.fingerprint(kernel), repr(kernel.header), [*kernel.source_lines.values()]]

    def _plan_parses(self, kernels: Mapping[int, Kernel]) -> dict[int, Path]:
        paths = {}
        for place, kernel in kernels.items():
            if not isinstance(kernel, NativeKernel):
                paths[place] = path = self.store.trace_path(self.fingerprint(kernel))
                self.parses.setdefault(path, Parse(target=path, kernel=kernel))
                self.readers[path] += 1
        return paths


def load_workloads(sources: Workloads) -> dict[str, Workload]:
    """One workload or several, each under a name of its own."""
    if isinstance(sources, str | os.PathLike) or not isinstance(sources, Iterable):
        sources = [sources]
    workloads = [load_workload(source) for source in sources]
    if not workloads:
        raise InputError("There are no workloads. Give at least one.")
    return dict(zip(distinct([each.name for each in workloads]), workloads, strict=True))


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat."""
    taken: dict[str, None] = {}
    for name in names:
        candidates = (name if count == 1 else f"{name} #{count}" for count in range(1, len(names) + 2))
        taken[next(each for each in candidates if each not in taken)] = None
    return list(taken)
