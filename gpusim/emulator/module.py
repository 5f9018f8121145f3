"""Does the driver's job: loads a cubin's variables and constants, and sets up a launch."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.cubin import Cubin, Entry, Symbol, is_named
from gpusim.emulator.driver_constants import Addresses, driver_constants, uses_reserve
from gpusim.emulator.grid import Grid
from gpusim.emulator.instructions import Instructions
from gpusim.emulator.linking import ADDRESS_BANK
from gpusim.emulator.memory import Allocation, GlobalMemory
from gpusim.emulator.program import Program
from gpusim.emulator.registers import CONSTANT_BANK_BYTES
from gpusim.emulator.vocabulary import Vocabulary
from gpusim.errors import InputError
from gpusim.trace.clock import Readings
from gpusim.trace.kernel import KernelHeader

CALL_STACK_BYTES: Final = 1024  # What the driver gives to recursion by default.
_FIRST_FUNCTION: Final = 0x7000_0000
_SCRATCH_BYTES: Final = 1024
_CONSTANTS: Final = ".nv.constant3"


class Dispatch(NamedTuple):
    """One launch, as the host asks for it."""

    header: KernelHeader
    number: int  # From 1.
    sm_count: int
    instruction_limit: int
    instructions: Instructions
    notes: list[str]
    clock: Readings | None = None
    call_stack_bytes: int = CALL_STACK_BYTES
    clustered: bool = False  # Whether the launch asks for clusters, if only of one block.


class Module:
    """Create every module before the first access to `memory`."""

    def __init__(self, cubin: Cubin, memory: GlobalMemory, places: Mapping[str, int] | None = None) -> None:
        """`places` are the addresses of variables that `memory` has already."""
        self.cubin = cubin
        self.memory = memory
        self._places = places or {}
        # Pointers to the driver's functions, and to those with their own section, are numbers to look up.
        names = (each.name for each in cubin.symbols if each.section in ("", f".text.{each.name}"))
        self._pointers = {name: _FIRST_FUNCTION + 16 * index for index, name in enumerate(names)}
        self._images = {
            name: np.frombuffer(section.data, np.uint8).copy()
            for name, section in cubin.sections.items()
            if name.startswith(".nv.constant")
        }
        self._globals: dict[str, Allocation] = {}
        for name, section in cubin.sections.items():
            if name.startswith(".nv.global"):
                self._images[name] = np.frombuffer(section.data, np.uint8).copy()
                fill = partial(_copy, self._images[name])
                self._globals[name] = memory.allocate("__device__ variables", section.size, fill)
        for section_name, offset, size, symbol, addend in cubin.relocations:
            place = self._images[section_name][offset : offset + size].view(f"u{size}")
            place[0] = (int(place[0]) + self._address(symbol) + addend) % (1 << 8 * size)
        # Cooperative groups keep the grid's barrier in a workspace that the driver provides.
        self._workspace = memory.allocate("the grid's barrier", 256)
        # These two banks lie in global memory too, for generic pointers and for the host.
        self._parameters = memory.allocate("constant bank 0", CONSTANT_BANK_BYTES)
        fill = partial(_copy, self._images.pop(_CONSTANTS, np.zeros(0, np.uint8)))
        self._constants = memory.allocate("__constant__ variables", CONSTANT_BANK_BYTES, fill)
        self._banks: dict[str | None, dict[int, Array]] = defaultdict(dict)  # By kernel, or for all.
        for name, image in self._images.items():
            if bank := re.fullmatch(r"\.nv\.constant(\d+)(?:\.(.+))?", name):
                self._banks[bank[2]][int(bank[1])] = image

    def load_constants(self) -> None:
        """Copy the __constant__ variables that have a place of their own into their bank."""
        for symbol in variables_of(self.cubin):
            if symbol.section == _CONSTANTS and symbol.name in self._places:
                self.set_variable(symbol.name, self.memory.span(self._places[symbol.name], symbol.size))

    def _address(self, symbol: Symbol) -> int:
        if symbol.section in self._globals and symbol.name in self._places:
            return self._places[symbol.name]
        if symbol.section in self._globals:
            return self._globals[symbol.section].address + symbol.offset
        return self._pointers.get(symbol.name, symbol.offset)

    @property
    def needs_heap(self) -> bool:
        return "malloc" in self._pointers

    def home(self, symbol: Symbol) -> Allocation:
        """What holds a __constant__ or __device__ variable, at its offset."""
        return self._globals.get(symbol.section, self._constants)

    def set_variable(self, name: str, data: Array) -> None:
        """Copy bytes to the start of a __constant__ or __device__ variable."""
        symbol = find_variable(self.cubin, name, len(data))
        self.memory.contents(self.home(symbol))[symbol.offset : symbol.offset + len(data)] = data

    def prepare(self, program: Program, launch: Dispatch, arguments: Sequence[bytes]) -> Grid:
        entry = self.cubin.entries[program.kernel]
        banks = {0: np.zeros(CONSTANT_BANK_BYTES, np.uint8), 3: self.memory.contents(self._constants)}
        for number, image in (self._banks[None] | self._banks[entry.name]).items():
            banks[number] = np.zeros(max(CONSTANT_BANK_BYTES, len(image)), np.uint8)
            _copy(image, banks[number])
        stack = -(-entry.stack_bytes // 16) * 16 + -(-launch.call_stack_bytes // 16) * 16 * program.calls
        for parameter, value in zip(entry.parameters, arguments, strict=True):
            banks[0][parameter.offset : parameter.offset + len(value)] = np.frombuffer(value, np.uint8)
        addresses = [self._open_address(*each) for each in program.addresses]
        banks[ADDRESS_BANK] = np.array(addresses, np.uint64).view(np.uint8)
        reserved = self.cubin.shared_start
        shared_end = reserved + launch.header.shared_bytes
        if 80 <= self.cubin.target < 90 and uses_reserve(program):
            reserved, shared_end = _SCRATCH_BYTES, -(-shared_end // 16) * 16 + _SCRATCH_BYTES
        grid = Grid(
            header=launch.header,
            memory=self.memory,
            banks=banks,
            shared_end=shared_end,
            stack_bytes=stack,
            registers=program.registers,
            convergence_barriers=program.convergence_barriers,
            sm_count=launch.sm_count,
            instruction_limit=launch.instruction_limit,
            callees={pointer: program.functions.get(name, name) for name, pointer in self._pointers.items()},
            vocabulary=Vocabulary(launch.instructions),
            notes=launch.notes,
            clock=launch.clock,
        )
        self._describe_launch(grid, entry, launch, reserved)
        return grid

    def _open_address(self, symbol: Symbol, offset: int) -> int:
        if not (symbol.section in self._globals or symbol.name in self._pointers):
            raise InputError(
                f"{self.cubin.origin}: '{symbol.name}' has no address yet. Compile without -rdc."
            )
        return (self._address(symbol) + offset) % (1 << 64)

    def _describe_launch(self, grid: Grid, entry: Entry, launch: Dispatch, reserved: int) -> None:
        addresses = Addresses(self._workspace.address, self._parameters.address, self._constants.address)
        grid.unset.update(range(0, entry.parameter_span[0], 4))
        clustered = launch.clustered or bool(entry.cluster)
        bank = grid.banks[0].data
        for offset, value in driver_constants(
            grid, entry, addresses, launch.number, reserved, clustered
        ).items():
            bank[offset : offset + len(value)] = value
            grid.unset.difference_update(range(offset, offset + len(value), 4))
        self.memory.contents(self._parameters)[:] = grid.banks[0]


def variables_of(cubin: Cubin) -> list[Symbol]:
    """Its __constant__ and __device__ ones."""
    return [
        each for each in cubin.symbols if each.size and re.match(r"\.nv\.(constant3|global)", each.section)
    ]


def find_variable(cubin: Cubin, name: str, size: int) -> Symbol:
    variables = variables_of(cubin)
    for symbol in variables:
        if is_named(symbol.name, name):
            if size > symbol.size:
                raise InputError(
                    f"'{name}' has {symbol.size} bytes in the cubin, not {size}. Check its shape and dtype."
                )
            return symbol
    known = ", ".join(each.name for each in variables) or "none"
    raise InputError(f"{cubin.origin} has no __constant__ or __device__ variable '{name}'. It has: {known}.")


def _copy(source: Array, target: Array) -> None:
    target[: len(source)] = source
