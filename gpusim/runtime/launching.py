"""Checks a launch as CUDA does, emulates it, and hands its trace to the timeline."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Final, cast

import numpy as np

from gpusim.config import Config
from gpusim.config.derived import largest_group, usable_carveouts
from gpusim.emulator.clusters import cluster_shape
from gpusim.emulator.control_slice import clock_reader
from gpusim.emulator.dispatch import run_grid
from gpusim.emulator.faults import KernelAssertionError
from gpusim.emulator.module import Dispatch
from gpusim.errors import InputError
from gpusim.hardware.program.occupancy import occupancy
from gpusim.runtime.code import Function
from gpusim.runtime.device import Caller, Device
from gpusim.runtime.status import CudaError, Status, require
from gpusim.runtime.timeline import Stream
from gpusim.trace.clock import Readings
from gpusim.trace.kernel import Dim3, Kernel, KernelHeader
from gpusim.trace.limits import MAX_BLOCK_INSTRUCTIONS, MAX_BLOCK_THREADS, MAX_CLUSTER_BLOCKS, MAX_GRID

MAX_BLOCK: Final = (1024, 1024, 64)
_UNASKED_SHARED_BYTES: Final = 48 << 10
_PORTABLE_CLUSTER: Final = 8
_MOST_PRINTED: Final = 64 << 20
_CUT_NOTE: Final = f"What the launch printed after {_MOST_PRINTED >> 20} MiB is left out."


def most_shared_bytes(config: Config, asked: bool) -> int:
    """Of a block: by default, or if its function has asked for more."""
    most = max(0, usable_carveouts(config)[-1] - config.shared.reserved)
    return most if asked else min(most, _UNASKED_SHARED_BYTES)


def dynamic_limit(config: Config, function: Function) -> int:
    if function.dynamic_limit is not None:
        return function.dynamic_limit
    return most_shared_bytes(config, asked=False) - function.entry.shared_bytes


def header_of(
    device: Device, function: Function, grid: Dim3, block: Dim3, dynamic_bytes: int
) -> KernelHeader:
    entry, share = function.entry, device.carveout if function.carveout is None else function.carveout
    return KernelHeader(
        *(
            entry.name,
            grid,
            block,
            entry.registers,
            entry.shared_bytes + dynamic_bytes,
            function.code.cubin.target,
        ),
        carveout=None if share is None else usable_carveouts(device.config)[-1] * share // 100,
    )


def resident_blocks(header: KernelHeader, config: Config) -> int:
    """On one SM."""
    try:
        return occupancy(cast(Kernel, SimpleNamespace(header=header, origin="")), config).blocks
    except InputError:
        return 0


def largest_cluster(config: Config, function: Function) -> int:
    room = largest_group(config) or 1
    return min(room, MAX_CLUSTER_BLOCKS if function.has_large_clusters else _PORTABLE_CLUSTER)


def checked_cluster(device: Device, function: Function, asked: Dim3 | None, grid: Dim3 | None) -> Dim3:
    required = function.cluster if all(function.cluster) else None
    try:
        shape = cluster_shape(asked or required, function.code.cubin, function.entry, grid)
        if shape != (required or shape):
            raise ValueError(f"its function has been set to require clusters of {list(function.cluster)}")
        if shape != (1, 1, 1) and math.prod(shape) > (most := largest_cluster(device.config, function)):
            raise ValueError(
                f"{device.config.name} allows it clusters of at most {most}, and not {list(shape)}"
            )
    except ValueError as error:
        raise CudaError(Status.InvalidClusterSize, str(error)) from None
    return shape


@dataclass
class Launch:
    """It has its own copy of the arguments, so a graph can run it later."""

    function: Function
    header: KernelHeader
    arguments: Sequence[bytes]
    clustered: bool

    def __call__(self, caller: Caller, stream: Stream) -> None:
        device, function, timeline = caller.device, self.function, caller.device.timeline
        header = replace(
            self.header,
            stream=stream.number,
            priority=self.header.priority or stream.priority,
            after=timeline.awaited(stream),
            label="/".join(filter(None, caller.ranges)),
        )
        known = (each.name for each in device.functions.values())
        is_timed = timeline.chip.wants(timeline.launches + 1, header, known)
        device.sizes_itself |= function.program.blocks_wait  # Such a trace holds for as many SMs or more.
        if timeline.is_spent:
            device.spool.clear()
        printed = bytearray()
        try:
            with _registered_memory(caller):
                if is_timed and function.program.clock_reads:
                    self._run_clocked(device, stream, header, printed)
                else:
                    timeline.launch(stream, self._emulate(device, header, printed, is_timed))
        except KernelAssertionError as error:
            caller.link.print(error.lines.encode(), file=2)
            device.failure = Status.Assert
            device.note(f"A launch failed, and is left out. {error}")
        finally:
            if printed:
                caller.link.print(bytes(printed))

    def _run_clocked(self, device: Device, stream: Stream, header: KernelHeader, printed: bytearray) -> None:
        """It runs alone, and is timed at once: what it leaves in memory depends on that."""
        timeline, number = device.timeline, device.timeline.launches + 1
        timeline.flush()

        def emulate_with(readings: Readings | None) -> None:
            undo()
            printed.clear()
            vars(kernel).update(vars(self._emulate(device, header, printed, True, readings, number)))

        with device.memory.undoable(self.function.code.module.needs_heap) as undo:
            kernel = device.spool.add(header, device.name, self.function.instructions, "", ())
            kernel.clock = clock_reader(self.function.program, emulate_with)
            try:
                timeline.launch(stream, kernel)
                timeline.flush()
            finally:
                del kernel.clock

    def _emulate(
        self,
        device: Device,
        header: KernelHeader,
        printed: bytearray,
        is_timed: bool,
        clock: Readings | None = None,
        number: int = 0,
    ) -> Kernel:
        function, notes = self.function, list[str]()
        dispatch = Dispatch(
            *(header, number or device.timeline.launches + 1, device.config.sm.count, MAX_BLOCK_INSTRUCTIONS),
            *(function.instructions, notes, clock, device.call_stack_bytes),
            clustered=self.clustered,
        )
        grid = function.code.module.prepare(function.program, dispatch, self.arguments)
        grid.output = partial(_keep, printed, notes)
        batches = run_grid(function.program, grid, range(header.block_count))
        blocks = (block for batch in batches if is_timed for block in batch.blocks())
        is_brief = not (
            device.timeline.chip.is_recording or number
        )  # It is forgotten once it has been timed.
        kernel = device.spool.add(
            header, device.name, function.instructions, function.digest, blocks, is_brief
        )
        kernel.notes, kernel.source_lines = notes, function.source_lines
        for note in notes * (not is_timed):
            device.note(f"{function.name}: {note}")
        return kernel


def _keep(printed: bytearray, notes: list[str], text: bytes) -> None:
    if len(printed) < _MOST_PRINTED:
        printed += text
    elif _CUT_NOTE not in notes:
        notes.append(_CUT_NOTE)


@contextmanager
def _registered_memory(caller: Caller) -> Iterator[None]:
    """Keeps the twins of the host's registered memory equal to it, across a launch."""
    device, link = caller.device, caller.link
    twins = {at: device.memory.contents(each.twin) for at, each in device.registered.items() if each.twin}
    link.read_into(list(twins), [each.data for each in twins.values()])
    before = {at: each.copy() for at, each in twins.items()}
    yield
    for address, twin in twins.items():
        if len(changed := np.flatnonzero(twin != before[address])):
            link.write(address + int(changed[0]), twin[changed[0] : changed[-1] + 1].data)


def prepare(
    caller: Caller,
    address: int,
    grid: Dim3,
    block: Dim3,
    dynamic_bytes: int,
    arguments: int,
    cooperative: bool = False,
    cluster: Dim3 | None = None,
) -> Launch:
    device, function = caller.device, caller.device.function(address)
    entry, threads = function.entry, math.prod(block)
    fits = all(0 < size <= limit for size, limit in zip(grid + block, MAX_GRID + MAX_BLOCK, strict=True))
    misshapen = Status.InvalidConfiguration if caller.version == 12 else Status.InvalidValue
    require(fits and threads <= MAX_BLOCK_THREADS, misshapen)
    require(threads <= math.prod(entry.max_threads or block) and (entry.required_threads or block) == block)
    require(dynamic_bytes <= dynamic_limit(device.config, function))
    header = header_of(device, function, grid, block, dynamic_bytes)
    header = replace(header, cluster=checked_cluster(device, function, cluster, grid))
    per_sm = resident_blocks(header, device.config)
    require(per_sm, Status.LaunchOutOfResources)
    require(
        not cooperative or header.block_count <= per_sm * device.config.sm.count,
        Status.CooperativeLaunchTooLarge,
    )
    require(arguments or not entry.parameters)
    places = caller.link.pointers(arguments, len(entry.parameters))
    values = caller.link.gather(places, [each.size for each in entry.parameters])
    return Launch(function, header, values, bool(cluster) or all(function.cluster))
