"""Runs kernels on the GPU, cycle by cycle."""

import gc
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import simpy

from gpusim.config.schema import Architecture
from gpusim.hardware.engine.log import PROBES, Allowance, Log
from gpusim.hardware.gpu import Gpu
from gpusim.hardware.launch import Launch
from gpusim.hardware.program.occupancy import occupancy
from gpusim.hardware.program.program import Program
from gpusim.results.records import KernelRecord
from gpusim.run.dependences import choose_dependences
from gpusim.run.record import kernel_records
from gpusim.run.unknown import refuse_unknown
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel

FAST_BUDGET = 1_000_000

Numbered = tuple[int, Kernel]
Report = Callable[[list[Launch]], None]


@dataclass(frozen=True)
class Options:
    # The SMs whose warps are recorded. None records no blocks either.
    timeline: tuple[int, ...] | None = None
    run_unknown: bool = False
    fast_budget: int = 0  # Warp instructions that fast mode aims to simulate of a kernel, or 0.
    probes: tuple[str, ...] = ()
    allowance: Allowance = field(default_factory=Allowance)
    partitions: dict[int, frozenset[int]] = field(
        default_factory=dict
    )  # The SMs of streams that have their own.


@contextmanager
def open_gpu(config: Architecture) -> Iterator[Gpu]:
    """With the garbage collector off: reference counts free the messages, so it would only walk the chip."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with Gpu(config) as gpu:
            yield gpu
    finally:
        if was_enabled:
            gc.enable()


def run_detailed(
    kernels: Sequence[Numbered], gpu: Gpu, options: Options, report: Report
) -> list[KernelRecord]:
    """Run one kernel, or several whose streams may overlap. Cycles count from the first one's launch."""
    opened = [_open(kernel, keep_open=len(kernels) == 1) for _, kernel in kernels]
    config = gpu.config
    if config.sm.tensor_clock_ratio != 1 and any(uses_tensor_cores for _, uses_tensor_cores in opened):
        config = at_tensor_clock(config)
    gpu.set_clock(config)
    launches: list[Launch] = []
    ends: dict[int, simpy.Event] = {}
    for (number, kernel), (blocks, _) in zip(kernels, opened, strict=True):
        launches.append(_launch(number, kernel, blocks, config, options))
        for earlier in ends.keys() & kernel.header.after:
            gpu.wait(kernel.header.stream, ends[earlier])
        gpu.launch(launches[-1])
        ends[number] = gpu.record(kernel.header.stream)
    gpu.synchronize(lambda: report(launches))
    return kernel_records(launches, gpu.plugins.take_counts())


def at_tensor_clock(config: Architecture) -> Architecture:
    slower = config.sm.model_copy(update={"clock": config.sm.clock * config.sm.tensor_clock_ratio})
    return config.model_copy(update={"sm": slower})


def _open(kernel: Kernel, keep_open: bool) -> tuple[Iterator[Block], bool]:
    """Read up to the first block that does anything, to learn the kernel's code before its chip is built."""
    blocks = kernel.blocks()
    read: list[Block] = []
    for block in blocks:
        read.append(block)
        if any(warp.steps for warp in block.warps):
            break
    return itertools.chain(_handed_over(read), blocks) if keep_open else kernel.blocks(), _lowers_clock(
        kernel, read
    )


def _handed_over(blocks: list[Block]) -> Iterator[Block]:
    while blocks:
        yield blocks.pop(0)


def _lowers_clock(kernel: Kernel, first_blocks: list[Block]) -> bool:
    """Whether it uses the tensor cores. On an H100, every MMA but DMMA lowers the clock."""
    shapes = [each.opcode.mma for each in kernel.instructions]
    mmas = {index for index, mma in enumerate(shapes) if mma is not None and mma.inputs != "f64"}
    if not mmas or kernel.instructions[0].control is not None:
        return bool(mmas)
    # A text trace's table grows as it is read, so only its first blocks give the same answer every time.
    return any(step.index in mmas for block in first_blocks for warp in block.warps for step in warp.steps)


def _launch(
    number: int, kernel: Kernel, blocks: Iterator[Block], config: Architecture, options: Options
) -> Launch:
    dependences, note = choose_dependences(kernel, config)
    program = Program(kernel, config, dependences)
    if note:
        program.notes.append(note)
    if not options.run_unknown:
        blocks = refuse_unknown(kernel, blocks)
    launch = Launch(number, program, occupancy(kernel, config), blocks)
    launch.sms = options.partitions.get(kernel.header.stream)
    launch.timeline = None if options.timeline is None else frozenset(options.timeline)
    launch.record({name: Log(PROBES[name], options.allowance) for name in options.probes})
    return launch
