"""The kernels and variables that a program has registered. Each is loaded when it is first used."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

from gpusim.emulator.compiler.source import to_text
from gpusim.emulator.cubin import Cubin, Entry
from gpusim.emulator.instructions import Instructions
from gpusim.emulator.memory import GlobalMemory
from gpusim.emulator.module import Module
from gpusim.emulator.program import Program
from gpusim.emulator.toolchain import digest
from gpusim.runtime.status import CudaError, Status, require
from gpusim.trace.kernel import Dim3
from gpusim.trace.source_lines import source_lines


class FatBinary:
    def __init__(self, load: Callable[[], Cubin], memory: GlobalMemory) -> None:
        self._load, self._memory = load, memory
        self.managed: list[tuple[int, Variable]] = []  # With where the host keeps its pointer to each.

    @cached_property
    def cubin(self) -> Cubin:
        return self._load()

    @cached_property
    def module(self) -> Module:
        return Module(self.cubin, self._memory)

    def unload(self) -> None:
        vars(self).pop("module", None)


@dataclass
class Variable:
    code: FatBinary
    name: str

    def place(self) -> tuple[int, int]:
        """Its address and size."""
        symbol = next(
            (each for each in self.code.cubin.symbols if each.name == self.name and each.section), None
        )
        if symbol is None:
            raise CudaError(Status.InvalidSymbol)
        return self.code.module.home(symbol).address + symbol.offset, symbol.size


@dataclass
class Function:
    code: FatBinary
    name: str
    built_at: float  # A source that has changed since is not quoted.
    dynamic_limit: int | None = None  # The shared memory that it has asked to be allowed.
    carveout: int | None = None  # As a percentage.
    cluster: Dim3 = (0, 0, 0)  # That which the host has required of its launches.
    has_large_clusters: bool = False  # Whether it has asked to be allowed more than is portable.

    @cached_property
    def entry(self) -> Entry:
        require(self.name in self.code.cubin.entries, Status.InvalidDeviceFunction)
        return self.code.cubin.entries[self.name]

    @cached_property
    def program(self) -> Program:
        return Program(self.code.cubin, self.entry.name)

    @cached_property
    def instructions(self) -> Instructions:
        return Instructions(self.program.instructions)

    @cached_property
    def digest(self) -> str:
        return digest([(each.text, each.control, each.file, each.line) for each in self.program.instructions])

    @cached_property
    def source_lines(self) -> dict[tuple[str, int], str]:
        paths = {
            PureWindowsPath(file).name: Path(file)
            for file in sorted({op.line.file for op in self.program.ops})
        }

        def text_of(name: str) -> str:
            with suppress(OSError):
                if paths[name].is_file() and paths[name].stat().st_mtime <= self.built_at:
                    return to_text(paths[name].read_bytes())
            return ""

        return source_lines(self.program.instructions, text_of)
