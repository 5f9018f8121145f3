"""The work that goes to workers. A task leaves its product in the store, and returns only its error."""

import copy
import traceback
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpusim.config import Config
from gpusim.errors import GpusimError, SimulationError
from gpusim.run.parallel.plugin_code import PluginCode
from gpusim.run.simulate import simulate
from gpusim.study.store import simulator_version
from gpusim.trace.kernel import Kernel, Trace
from gpusim.trace.native import read_native, write_native
from gpusim.workloads.base import Workload
from gpusim.workloads.recorded import RecordedWorkload


@dataclass(kw_only=True)
class Task(ABC):
    target: Path
    version: str = field(default_factory=simulator_version)

    def __call__(self) -> str:
        """Do the work. The answer is what went wrong, or nothing."""
        try:
            if simulator_version() != self.version:
                raise SimulationError(
                    f"A worker has gpusim {simulator_version()}, and the study has {self.version}. "
                    "Install the same one everywhere, and restart Python after changing it."
                )
            if not self.target.parent.is_dir():
                raise SimulationError(
                    f"A worker cannot see {self.target.parent}. Put the study in a folder that all can reach."
                )
            self.work()
        except Exception as error:  # A fault in a user's plug-in is one point's error too.
            return describe_failure(error)
        return ""

    @abstractmethod
    def work(self) -> None: ...


@dataclass(kw_only=True)
class Parse(Task):
    """Read or emulate one kernel, and keep it in the native format, which is quick to read."""

    kernel: Kernel

    def work(self) -> None:
        kernel = copy.copy(self.kernel)
        kernel.header = replace(kernel.header, after=())  # It is alone in its file.
        write_native(Trace(kernel.header.name, [kernel]), self.target)


@dataclass(kw_only=True)
class Simulate(Task):
    workload: Workload
    config: Config
    plugins: PluginCode | None  # None in the process that defined them.
    options: Mapping[str, Any]
    parsed: Mapping[int, Path]  # By the kernel's place among the trace's commands.

    def work(self) -> None:
        if self.plugins:
            self.plugins.install()
        workload = self._with_parsed_kernels()
        simulate(workload, self.config, jobs=1, progress=False, **self.options).save(self.target)

    def _with_parsed_kernels(self) -> Workload:
        # A kernel that failed to parse has no file. It is read again here, and gives this point its error.
        parsed = {place: path for place, path in self.parsed.items() if path.exists()}
        if not parsed:
            return self.workload
        trace = self.workload.trace(self.config)
        commands = list(trace.commands)
        for place, path in parsed.items():
            original, (kernel,) = commands[place], read_native(path).kernels
            assert isinstance(original, Kernel)
            # Launches of one content share a file, whatever their labels and streams.
            kernel.header, kernel.origin = original.header, original.origin
            kernel.source_lines = original.source_lines
            commands[place] = kernel
        workload = RecordedWorkload(replace(trace, commands=commands))
        workload.name = self.workload.name
        return workload


def describe_failure(error: BaseException) -> str:
    if isinstance(error, GpusimError):
        return str(error)
    places = [
        f", in {each.name} at {each.filename}:{each.lineno}"
        for each in traceback.extract_tb(error.__traceback__)
    ]
    return f"{type(error).__name__}: {error}{''.join(places[-1:])}"
