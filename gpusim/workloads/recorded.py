"""A workload that was recorded earlier, and is the same on every GPU."""

from typing import TYPE_CHECKING

from gpusim.trace.kernel import Trace
from gpusim.workloads.base import Workload

if TYPE_CHECKING:
    from gpusim.config import Config


class RecordedWorkload(Workload):
    def __init__(self, trace: Trace) -> None:
        self.name = trace.name
        self.recording = trace

    @property
    def binary_version(self) -> int:
        # Libraries mix in code for older GPUs, so the newest says most about the GPU that ran it.
        return max((kernel.header.binary_version for kernel in self.recording.kernels), default=0)

    def trace(self, config: "Config") -> Trace:
        return self.recording
