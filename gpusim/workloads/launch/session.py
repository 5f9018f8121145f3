"""Launches compiled for one GPU, and the device memory that they pass to each other."""

import copy
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Final, NamedTuple

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.batch import Batch
from gpusim.emulator.compiler import Source, compile_source
from gpusim.emulator.control_slice import clock_reader
from gpusim.emulator.cubin import Cubin, Entry
from gpusim.emulator.dispatch import run_grid
from gpusim.emulator.instructions import Instructions
from gpusim.emulator.kernel import LazyKernel
from gpusim.emulator.memory import Allocation, GlobalMemory
from gpusim.emulator.module import Dispatch, Module, find_variable
from gpusim.emulator.program import load_program
from gpusim.emulator.toolchain import digest
from gpusim.errors import InputError
from gpusim.trace.clock import Readings
from gpusim.trace.kernel import Kernel, KernelHeader
from gpusim.trace.source_lines import source_lines
from gpusim.workloads.launch.buffers import Buffer
from gpusim.workloads.launch.code import text_of
from gpusim.workloads.launch.plan import Launch, Packer, Stored, check_block, check_grid, cluster_of
from gpusim.workloads.launch.sparse import SparseMemory, for_sample

_CHECKED_IN_PART: Final = "Only the output of sampled blocks was checked against NumPy."


class _Built(NamedTuple):
    cubin: Cubin
    entry: Entry
    floats: Sequence[bool | None]
    notes: Sequence[str]


@dataclass
class _Device:
    memory: GlobalMemory
    buffers: dict[str, Allocation]
    modules: dict[str, Module]
    first: Mapping[str, Buffer]  # What the buffers started as.
    position: int = 0  # How many launches have run on it.

    def read(self, buffer: str, offset: int, size: int) -> bytes:
        return self.memory.contents(self.buffers[buffer])[offset : offset + size].tobytes()


class Session:
    """Keeps the memory that the last complete launch left, so launches read in order are emulated once."""

    def __init__(
        self,
        buffers: Mapping[str, Buffer],
        launches: Sequence[Launch],
        target: int,
        sm_count: int,
        limit: int,
    ) -> None:
        self.buffers, self.launches, self.sm_count, self.limit = buffers, launches, sm_count, limit
        self._cubins: dict[str, Cubin] = {}
        self.built = [self._build(launch, target) for launch in launches]
        self._device: _Device | None = None
        self._instructions: dict[int, Instructions] = {}
        self._readings: dict[int, Readings | None] = {}
        self.checked: dict[str, int] = {}  # By buffer: the most elements that a check has found right.

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_device": None}

    def _build(self, launch: Launch, target: int) -> _Built:
        code, kernel = launch.code, launch.kernel
        floats: dict[str, list[bool | None]] = {}
        notes: list[str] = []
        if isinstance(code, Source):
            image, kernel, floats, notes = compile_source(code, code.target or target, kernel)
            code = Cubin(image, code.name)
        cubin = self._cubins.setdefault(code.digest, code)
        entry = cubin.entry(kernel)
        check_block(launch, entry)
        if not isinstance(launch.grid, Stored):
            check_grid(launch, launch.grid)
        cluster_of(launch, cubin, entry, None if isinstance(launch.grid, Stored) else launch.grid)
        dry_run = Packer(launch, self.buffers, lambda _: 0, lambda _, __, size: bytes(size))
        dry_run.arguments(entry, floats.get(entry.name, ()))
        for name, buffer in launch.constants.items():
            try:
                find_variable(cubin, name, buffer.size)
            except InputError as error:
                raise launch.error("constants", str(error)) from None
        return _Built(cubin, entry, floats.get(entry.name, ()), notes)

    def header(self, index: int) -> KernelHeader:
        launch = self.launches[index]
        if not isinstance(launch.grid, Stored):
            return self._header(index, None)
        if launch.standalone:
            return self._header(index, self._set_up_only(index))
        self._device = self._take(index)
        return self._header(index, self._device)

    def instructions(self, index: int) -> Instructions:
        """What the steps of a launch refer to. The list may grow as it is emulated."""
        if index not in self._instructions:
            cubin, entry, *_ = self.built[index]
            self._instructions[index] = Instructions(load_program(cubin, entry.name).instructions)
        return self._instructions[index]

    def set_clock(self, index: int, readings: Readings | None) -> None:
        self._readings[index] = readings
        if self._device and self._device.position > index:
            self._device = None

    def outputs(self) -> dict[str, Array]:
        device = self._device = self._take(len(self.launches))
        return {name: self._array(device, name).copy() for name in self.buffers}

    def emulate(
        self, index: int, numbers: Sequence[int] | None, notes: list[str], in_turn: bool
    ) -> Iterator[Batch]:
        """Run a launch, or some of its blocks. Memory is kept only if it is as a whole run leaves it."""
        position = self._device.position if self._device and self._device.position <= index else 0
        behind = any(each.timed for each in self.launches[position:index])
        skips = self.launches[index].standalone and (numbers is not None or behind or not in_turn)
        device = self._set_up_only(index, numbers is not None) if skips else self._take(index)
        yield from self._run(device, index, numbers, notes)
        if numbers is None and not skips:
            device.position, self._device = index + 1, device

    def fingerprint(self, index: int) -> str:
        parts: list[object] = [self.sm_count, *((name, each.digest) for name, each in self.buffers.items())]
        for launch, built in zip(self.launches[: index + 1], self.built, strict=False):
            constants = [(name, each.digest) for name, each in launch.constants.items()]
            parts += built.cubin.digest, built.entry.name, constants, launch.args, launch.label
            parts += launch.grid, launch.block, launch.shared_bytes, launch.timed, launch.standalone
            parts += [launch.cluster] if launch.cluster else []
        return digest(*parts)

    def addresses(self) -> dict[str, int]:
        return {name: each.address for name, each in self._fresh().buffers.items()}

    def _fresh(self, sparse: Mapping[str, Buffer] | None = None) -> _Device:
        memory, first = SparseMemory() if sparse else GlobalMemory(), {**self.buffers, **(sparse or {})}
        buffers = {name: memory.allocate(name, each.size, each.fill) for name, each in first.items()}
        modules = {key: Module(cubin, memory) for key, cubin in self._cubins.items()}
        if any(each.needs_heap for each in modules.values()):
            _ = memory.heap  # It is allocated on first use, which must come before any access.
        return _Device(memory, buffers, modules, first)

    def _set_up_only(self, index: int, is_sample: bool = False) -> _Device:
        check = self.launches[index].check
        device = self._fresh(for_sample(self.buffers, check.output) if is_sample and check else None)
        needed = (None, self.launches[index].label)
        earlier = enumerate(self.launches[:index])
        self._catch_up(
            device, (number for number, each in earlier if not each.timed and each.serves in needed)
        )
        return device

    def _array(self, device: _Device, name: str) -> Array:
        buffer = self.buffers[name]
        return device.memory.contents(device.buffers[name]).view(buffer.dtype).reshape(buffer.shape)

    def _take(self, index: int) -> _Device:
        """Memory before launch `index`. The session lets go of it, in case it is left half-changed."""
        device, self._device = self._device, None
        if device is None or device.position > index:
            device = self._fresh()
        self._catch_up(device, range(device.position, index))
        device.position = index
        return device

    def _catch_up(self, device: _Device, indices: Iterable[int]) -> None:
        for index in indices:
            for _ in self._run(device, index, None, []):
                pass

    def _packer(self, index: int, device: _Device) -> Packer:
        return Packer(
            self.launches[index], self.buffers, lambda name: device.buffers[name].address, device.read
        )

    def _header(self, index: int, device: _Device | None) -> KernelHeader:
        launch, (cubin, entry, *_) = self.launches[index], self.built[index]
        grid = launch.grid
        if isinstance(grid, Stored):
            assert device is not None
            words = self._packer(index, device).stored("grid", grid, 12)
            grid = struct.unpack("<3I", (words + struct.pack("<2I", 1, 1))[:12])
            check_grid(launch, grid)
        shared = entry.shared_bytes + launch.shared_bytes
        name = launch.kernel or entry.name
        header = KernelHeader(
            name, grid, launch.block, entry.registers, shared, cubin.target, label=launch.label
        )
        return launch.placement.apply(replace(header, cluster=cluster_of(launch, cubin, entry, grid)))

    def _run(
        self, device: _Device, index: int, numbers: Sequence[int] | None, notes: list[str]
    ) -> Iterator[Batch]:
        cubin, entry, floats, _ = self.built[index]
        module, header = device.modules[cubin.digest], self._header(index, device)
        for name, buffer in self.launches[index].constants.items():
            data = np.zeros(buffer.size, np.uint8)
            buffer.fill(data)
            module.set_variable(name, data)
        program, arguments = (
            load_program(cubin, entry.name),
            self._packer(index, device).arguments(entry, floats),
        )
        dispatch = Dispatch(
            header,
            index + 1,
            self.sm_count,
            self.limit,
            self.instructions(index),
            notes,
            self._readings.get(index),
            clustered=bool(self.launches[index].cluster),
        )
        grid = module.prepare(program, dispatch, arguments)
        yield from run_grid(program, grid, range(header.block_count) if numbers is None else numbers)
        if check := self.launches[index].check:
            count = check.run(partial(self._array, device), device.first[check.output], numbers is None)
            self.checked[check.output] = max(count, self.checked.get(check.output, 0))
            if numbers is not None and _CHECKED_IN_PART not in notes:
                notes.append(_CHECKED_IN_PART)


class EmulatedKernel(LazyKernel):
    def __init__(self, session: Session, index: int, origin: str) -> None:
        super().__init__(session.header(index), origin)
        self._session, self._index, self._in_turn = session, index, True
        self.checked = session.checked
        cubin, entry, _, notes = session.built[index]
        self.notes += [*notes, *session.launches[index].notes]
        program = load_program(cubin, entry.name)
        self.instructions = session.instructions(index)
        if isinstance(code := session.launches[index].code, Source):
            self.source_lines = source_lines(self.instructions, partial(text_of, code))
        if session.launches[index].tells_time:
            self.clock = clock_reader(program, partial(session.set_clock, index))
        self._blocks_wait = program.blocks_wait and session.launches[index].may_wait

    @property
    def blocks_wait(self) -> bool:
        return self._blocks_wait

    @property
    def must_finish(self) -> bool:
        return self._session.launches[self._index].check is not None

    def batches(self, numbers: Sequence[int] | None) -> Iterator[Batch]:
        return self._session.emulate(self._index, numbers, self.notes, self._in_turn)

    def out_of_turn(self) -> Kernel:
        kernel = copy.copy(self)
        kernel._in_turn = False
        return kernel

    def fingerprint(self) -> str:
        return self._session.fingerprint(self._index)
