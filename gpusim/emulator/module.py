"""Does the driver's job: loads a cubin's variables and constants, and sets up a launch."""

import re
import struct
from collections.abc import Sequence
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.cubin import Cubin, Entry, Symbol, is_named
from gpusim.emulator.memory import LOCAL_WINDOW, SHARED_WINDOW, Allocation, GlobalMemory
from gpusim.emulator.program import Program
from gpusim.emulator.recorder import Vocabulary
from gpusim.emulator.registers import CONSTANT_BANK_BYTES
from gpusim.emulator.warps import Grid
from gpusim.errors import InputError
from gpusim.trace.kernel import KernelHeader

_CALL_STACK_BYTES: Final = 1024  # What the driver gives to recursion by default.
_FIRST_EXTERNAL: Final = 0x7000_0000
# Offsets in constant bank 0, found by compiling code that reads them.
_SM_COUNT: Final = 0x10C
_SCRATCH: Final = 0x124  # Before Hopper: the driver's shared memory, which cooperative groups use.
_SCRATCH_BYTES: Final = 1024


class _Layout(NamedTuple):
    workspace: int  # The upper word comes first.
    bank3_address: int
    bank0_address: int
    bank0_origin: int  # The byte of bank 0 that its address names.


_VOLTA_LAYOUT: Final = _Layout(0x8C, 0x50, 0x40, 0)
_HOPPER_LAYOUT: Final = _Layout(0x44, 0xD0, 0x198, 0x210)


class Module:
    """Create every module before the first access to `memory`."""

    def __init__(self, cubin: Cubin, memory: GlobalMemory) -> None:
        self.cubin = cubin
        self.memory = memory
        self._externals: dict[int, str] = {}
        self._images = {
            name: np.frombuffer(section.data.ljust(CONSTANT_BANK_BYTES, b"\0"), np.uint8).copy()
            for name, section in cubin.sections.items()
            if name.startswith(".nv.constant")
        }
        self._globals: dict[str, Allocation] = {}
        for name, section in cubin.sections.items():
            if name.startswith(".nv.global"):
                self._images[name] = np.frombuffer(section.data, np.uint8).copy()
                fill = partial(_copy, self._images[name])
                self._globals[name] = memory.allocate("__device__ variables", section.size, fill)
        for section_name, offset, symbol, addend in cubin.relocations:
            self._images[section_name][offset : offset + 8].view(np.int64)[0] += (
                self._address(symbol) + addend
            )
        # Cooperative groups keep the grid's barrier in a workspace that the driver provides.
        self._workspace = memory.allocate("the grid's barrier", 256)
        # Generic pointers to parameters and __constant__ variables point into these copies.
        self._generic = {
            bank: memory.allocate(f"constant bank {bank}", CONSTANT_BANK_BYTES) for bank in (0, 3)
        }

    def _address(self, symbol: Symbol) -> int:
        if symbol.section in self._globals:
            return self._globals[symbol.section].address + symbol.offset
        if symbol.section:
            return symbol.offset
        address = _FIRST_EXTERNAL + 16 * len(self._externals)
        self._externals[address] = symbol.name
        return address

    def set_variable(self, name: str, data: Array) -> None:
        """Copy bytes to the start of a __constant__ or __device__ variable."""
        symbol = find_variable(self.cubin, name, len(data))
        home = self._globals.get(symbol.section)
        image = self.memory.contents(home) if home else self._images[symbol.section]
        image[symbol.offset : symbol.offset + len(data)] = data

    def prepare(
        self, program: Program, header: KernelHeader, arguments: Sequence[bytes], sm_count: int, limit: int
    ) -> Grid:
        entry = self.cubin.entries[program.kernel]
        banks = {0: np.zeros(CONSTANT_BANK_BYTES, np.uint8)}
        for name, image in self._images.items():
            bank = re.fullmatch(r"\.nv\.constant(\d+)(?:\.(.+))?", name)
            if bank and bank[2] in (None, entry.name):
                banks[int(bank[1])] = image
        calls = any(op.name == "CALL" for op in program.ops)
        stack = -(-entry.stack_bytes // 16) * 16 + _CALL_STACK_BYTES * calls
        for parameter, value in zip(entry.parameters, arguments, strict=True):
            banks[0][parameter.offset : parameter.offset + len(value)] = np.frombuffer(value, np.uint8)
        shared_end = self.cubin.shared_start + header.shared_bytes
        vocabulary = Vocabulary(len(program.ops))
        grid = Grid(
            header, self.memory, banks, shared_end, stack, sm_count, limit, self._externals, vocabulary
        )
        self._describe_launch(grid, program, entry)
        return grid

    def _describe_launch(self, grid: Grid, program: Program, entry: Entry) -> None:
        """Fill the words of constant bank 0 below the parameters, at the offsets that compiled code reads."""
        header, bank = grid.header, grid.banks[0].data
        layout = _HOPPER_LAYOUT if self.cubin.target >= 90 else _VOLTA_LAYOUT
        sizes = grid.stack_bytes, header.shared_bytes - entry.shared_bytes
        struct.pack_into("<6I2Q2I", bank, 0, *header.block, *header.grid, SHARED_WINDOW, LOCAL_WINDOW, *sizes)
        struct.pack_into("<I", bank, _SM_COUNT, grid.sm_count)
        struct.pack_into("<2I", bank, layout.workspace, *divmod(self._workspace.address, 1 << 32))
        struct.pack_into("<Q", bank, layout.bank3_address, self._generic[3].address)
        struct.pack_into("<Q", bank, layout.bank0_address, self._generic[0].address + layout.bank0_origin)
        if not self.cubin.shared_start and any(each.constant == _SCRATCH for each in program.instructions):
            scratch = -(-grid.shared_end // 16) * 16
            struct.pack_into("<I", bank, _SCRATCH, scratch)
            grid.shared_end = scratch + _SCRATCH_BYTES
        for number, copy in self._generic.items():
            self.memory.contents(copy)[:] = grid.banks.get(number, 0)


def find_variable(cubin: Cubin, name: str, size: int) -> Symbol:
    variables = [
        each for each in cubin.symbols if each.size and re.match(r"\.nv\.(constant3|global)", each.section)
    ]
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
