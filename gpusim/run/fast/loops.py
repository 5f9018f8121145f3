"""Shortens blocks by cutting iterations out of their main loop."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpusim.isa.opcode import Action
from gpusim.trace.block import Block, Step, WarpTrace
from gpusim.trace.kernel import Kernel
from gpusim.trace.lanes import Lanes

Work = NDArray[np.float64]

_LEAST_ITERATIONS = 8
_STRAIGHT = 0.05


class ShortRuns(NamedTuple):
    short: list[Block]
    long: list[Block]
    steps: float  # From the long one to the whole, in units of their difference.


@dataclass(frozen=True)
class Loop:
    marker: int  # An instruction that every warp runs once in each iteration.
    iterations: int


def _main_loop(kernel: Kernel, blocks: Sequence[Block]) -> Loop | None:
    """The backward branch that all warps run equally often, and that spans the most instructions."""
    paths = list(
        {id(warp.steps): warp.steps for block in blocks for warp in block.warps if warp.steps}.values()
    )
    if not paths:
        return None
    counts = [Counter(step.index for step in steps) for steps in paths]
    best, widest = None, len(paths[0]) / 2
    for index, times in counts[0].items():
        is_branch = kernel.instructions[index].opcode.action is Action.JUMP
        if is_branch and times >= 4 * _LEAST_ITERATIONS and all(each[index] == times for each in counts):
            positions = _positions(paths[0], index)
            if positions[-1] - positions[0] > widest:
                best, widest = Loop(index, times), positions[-1] - positions[0]
    return best


def short_runs(
    kernel: Kernel, blocks: Sequence[Block], share: float, measure: Callable[[Sequence[Block]], Work]
) -> ShortRuns | None:
    """Two runs that take about `share` of the work, or more if the loop needs longer to settle.

    A loop that warms a cache, or changes its ways, does work that does not grow in a straight line.
    """
    # Cutting a pipeline of mbarriers would put its phases out of step.
    is_pipelined = kernel.header.cluster_size > 1 or any(
        warp.asyncs for block in blocks for warp in block.warps
    )
    loop = None if is_pipelined else _main_loop(kernel, blocks)
    if loop is None:
        return None
    whole = measure(blocks)
    # A multiple of eight keeps unrolled pipelines and their buffers in phase.
    few = max(1, int(loop.iterations * share / 3 / _LEAST_ITERATIONS)) * _LEAST_ITERATIONS
    while 4 * few <= loop.iterations:
        short, long = (_shortened(kernel, blocks, loop, count) for count in (few, 2 * few))
        if short is None or long is None:
            return None
        steps = loop.iterations / few - 2
        if np.allclose((1 + steps) * measure(long) - steps * measure(short), whole, rtol=_STRAIGHT):
            return ShortRuns(short, long, steps)
        few *= 2
    return None


def _shortened(kernel: Kernel, blocks: Sequence[Block], loop: Loop, iterations: int) -> list[Block] | None:
    """The blocks with their first and last iterations only. None if their barriers would fall out of step."""
    is_barrier = [
        each.opcode.action in (Action.BARRIER, Action.BARRIER_ARRIVE) for each in kernel.instructions
    ]
    cuts: dict[int, tuple[list[Step], int, int, int]] = {}
    patterns: dict[tuple[int, int], list[Lanes]] = {}
    result = []
    for block in blocks:
        warps, barriers = [], set()
        for warp in block.warps:
            if not warp.steps:
                warps.append(warp)
                continue
            if id(warp.steps) not in cuts:
                positions = _positions(warp.steps, loop.marker)
                # The last few iterations differ, as a pipeline drains, so the cut ends before them.
                start, end = positions[iterations - 5], positions[-5]
                first = sum(step.accesses for step in warp.steps[:start])
                last = first + sum(step.accesses for step in warp.steps[start:end])
                cut_barriers = sum(is_barrier[step.index] for step in warp.steps[start:end] if step.mask)
                cuts[id(warp.steps)] = (warp.steps[:start] + warp.steps[end:], first, last, cut_barriers)
            steps, first, last, cut_barriers = cuts[id(warp.steps)]
            barriers.add(cut_barriers)
            if (key := (id(warp.steps), id(warp.lanes))) not in patterns:
                patterns[key] = warp.lanes[:first] + warp.lanes[last:]
            warps.append(WarpTrace(steps, warp.bases[:first] + warp.bases[last:], patterns[key]))
        if len(barriers) > 1:
            return None
        result.append(Block(block.number, warps))
    return result


def _positions(steps: list[Step], index: int) -> list[int]:
    return [position for position, step in enumerate(steps) if step.index == index]
