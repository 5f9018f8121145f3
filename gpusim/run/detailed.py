"""Runs kernels on the chip, cycle by cycle."""

import gc
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from gpusim.config import Config
from gpusim.hardware.chip import Chip
from gpusim.hardware.deadlock import deadlock_error
from gpusim.hardware.l2_contents import L2Contents
from gpusim.hardware.launch import Launch
from gpusim.hardware.occupancy import occupancy
from gpusim.hardware.policies import Policies
from gpusim.hardware.program import Program
from gpusim.hardware.queue import NEVER
from gpusim.hardware.sampler import Sampler
from gpusim.results.records import KernelRecord
from gpusim.run.dependences import choose_dependences
from gpusim.run.record import kernel_record
from gpusim.run.unknown import refuse_unknown
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel

Numbered = tuple[int, Kernel]
Report = Callable[[list[Launch]], None]


@dataclass(frozen=True)
class Options:
    timeline: tuple[int, ...] | None = (
        None  # The SMs whose warps are recorded. None records no blocks either.
    )
    run_unknown: bool = False
    fast_budget: int = 0  # Warp instructions that fast mode aims to simulate of a kernel, or 0.
    look_ahead: int = NEVER


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Messages are freed by their reference counts, so collections would only walk the caches' lines."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_no_garbage_collection()
def run_detailed(
    kernels: Sequence[Numbered],
    config: Config,
    policies: Policies,
    l2: L2Contents,
    options: Options,
    report: Report,
) -> list[KernelRecord]:
    """Run one kernel, or several whose streams may overlap. Cycles count from the first one's launch."""
    opened = [_open(kernel, keep_open=len(kernels) == 1) for _, kernel in kernels]
    if config.sm.tensor_clock_ratio != 1 and any(uses_tensor_cores for _, uses_tensor_cores in opened):
        config = at_tensor_clock(config)
    launches = [
        _launch(position, kernel, blocks, config, options)
        for position, ((_, kernel), (blocks, _)) in enumerate(zip(kernels, opened, strict=True))
    ]
    chip = Chip(config, policies, l2, launches, list(options.timeline or ()), options.look_ahead)
    sampler = Sampler(chip, lambda: report(launches))
    chip.env.process(sampler.run())
    try:
        chip.env.run()
        if any(launch.unfinished for launch in launches):
            raise deadlock_error(chip)
    finally:
        chip.dismantle()
    return [
        kernel_record(number, launch, config, chip.hops.launch, samples)
        for (number, _), launch, samples in zip(kernels, launches, sampler.samples, strict=True)
    ]


def at_tensor_clock(config: Config) -> Config:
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
    position: int, kernel: Kernel, blocks: Iterator[Block], config: Config, options: Options
) -> Launch:
    dependences, note = choose_dependences(kernel, config)
    program = Program(kernel, config, dependences)
    if note:
        program.notes.append(note)
    if not options.run_unknown:
        blocks = refuse_unknown(kernel, blocks)
    launch = Launch(position, program, occupancy(kernel, config), blocks)
    launch.keeps_block_spans = options.timeline is not None
    return launch
