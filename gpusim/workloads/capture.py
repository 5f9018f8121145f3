"""A capture from a real GPU, as a workload."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final

from gpusim.config import Config
from gpusim.config.derived import usable_carveouts
from gpusim.emulator.batch import Batch
from gpusim.emulator.instructions import Instructions
from gpusim.emulator.kernel import LazyKernel
from gpusim.emulator.toolchain import digest
from gpusim.errors import InputError, SimulationError
from gpusim.runtime.capture.events import Copy
from gpusim.runtime.capture.reader import Capture
from gpusim.runtime.capture.replay import Replay, header_of, program_of
from gpusim.runtime.capture.verdict import Match
from gpusim.trace.kernel import HostCopy, Kernel, Trace
from gpusim.workloads.base import Workload

_AGREES: Final = "The replayed output equals the GPU's, to within rounding."
_UNCHECKED: Final = (
    "Only some blocks were replayed, so the output was not checked. `gpusim replay` checks it."
)


class CapturedKernel(LazyKernel):
    """Its code is only disassembled once it is needed, as few of a capture's launches may be chosen."""

    def __init__(self, capture: Capture, index: int, config: Config) -> None:
        launch = capture.launches[index]
        carveout = None if launch.carveout is None else usable_carveouts(config)[-1] * launch.carveout // 100
        super().__init__(replace(header_of(launch), carveout=carveout), capture.origin)
        self.notes += [
            f"These are the kernels that really ran, captured on {capture.start.device}.",
            *capture.notes,
        ]
        self._capture, self._index, self._sm_count = capture, index, config.sm.count
        del self.instructions

    def __getattr__(self, name: str) -> Instructions:
        if name != "instructions":
            raise AttributeError(name)
        self.instructions = Instructions(program_of(self._capture, self._index).instructions)
        return self.instructions

    @property
    def blocks_wait(self) -> bool:
        return program_of(self._capture, self._index).blocks_wait

    def fingerprint(self) -> str:
        return digest(self._capture.digests[self._index], self._sm_count)

    def batches(self, numbers: Sequence[int] | None) -> Iterator[Batch]:
        assert isinstance(self.instructions, Instructions)
        try:
            replay = Replay(self._capture, self._index)
            yield from replay.run(self._sm_count, self.instructions, self.notes, numbers)
        except (InputError, SimulationError) as error:
            advice = "Leave it out with --kernels. `gpusim replay` lists all such launches."
            raise type(error)(f"{error}\nLaunch {self._index + 1} cannot be replayed. {advice}") from None
        note = _UNCHECKED
        if numbers is None:
            match, detail = replay.verdict()
            note = f"The replayed output differs, {detail}." if match is Match.DIFFERENT else _AGREES
        if _AGREES not in self.notes:
            self.notes[:] = [*(each for each in self.notes if each not in (note, _UNCHECKED)), note]


class CaptureWorkload(Workload):
    def __init__(self, path: Path) -> None:
        self.name, self._capture = path.stem, Capture(path)

    @property
    def binary_version(self) -> int:
        return max(each.target for each in self._capture.launches)

    def trace(self, config: Config) -> Trace:
        indices = iter(range(len(self._capture.launches)))
        commands: list[Kernel | HostCopy] = [
            HostCopy(each.address, each.size)
            if isinstance(each, Copy)
            else CapturedKernel(self._capture, next(indices), config)
            for each in self._capture.commands
        ]
        return Trace(self.name, commands)
