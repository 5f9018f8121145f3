"""Which blocks stand for a kernel."""

import functools
import math
import random
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from gpusim.errors import SimulationError
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel

_FEW_BLOCKS = 8
_LEAST_SMS = 4
_LEAST_WAVES = 4
_SAMPLING_ERROR = 0.015  # Above this, more blocks are taken.


class NeedsDetailError(Exception):
    """No slice can stand for this kernel. The message says why."""


@dataclass(frozen=True)
class Sample:
    sms: int
    count: int  # The blocks that the slice stands for, of which `blocks` were read.
    blocks: list[Block]
    error: float
    whole: bool


class Sampled(Kernel):
    """Some blocks of a kernel, as a launch of their own."""

    def __init__(self, kernel: Kernel, blocks: Sequence[Block]) -> None:
        super().__init__(replace(kernel.header, grid=(max(1, len(blocks)), 1, 1)), kernel.origin)
        self.instructions = kernel.instructions
        self.notes = kernel.notes
        self.kept = blocks

    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        return (block for block in self.kept if numbers is None or block.number in numbers)

    def fingerprint(self) -> str:
        raise NotImplementedError("A sample is never stored.")


def instruction_count(block: Block) -> int:
    return sum(len(warp.steps) for warp in block.warps)


def choose_blocks(total: int, count: int, stratum: int) -> list[int]:
    """`count` block numbers, spread evenly over the grid in groups of `stratum` and random within each.

    Randomness is what lets the blocks' shared lines predict the whole grid's. The seed is fixed.
    """
    generator = random.Random(total)
    chosen: list[int] = []
    for first in range(0, count, stratum):
        last = min(count, first + stratum)
        start, end = first * total // count, last * total // count
        chosen += [
            start + each for each in generator.sample(range(min(end - start, sys.maxsize)), last - first)
        ]
    return sorted(chosen)


def take_sample(kernel: Kernel, sm_count: int, per_sm: int, usual_budget: int) -> Sample:
    """Take as many SMs as the budget allows, and more while the blocks differ too much for so few."""
    total = kernel.header.block_count
    active = min(total, sm_count)
    if total <= _FEW_BLOCKS:
        return Sample(active, total, _read(kernel, None), 0.0, whole=True)

    longest_seen: list[int] = []

    @functools.lru_cache(maxsize=1)
    def take(sms: int, taken: int) -> list[Block]:
        """The first and last blocks are often special, so they are looked at even if they are not chosen."""
        chosen = set(choose_blocks(total, taken, sms * per_sm))
        read = _read(kernel, sorted(chosen | {0, total - 1}))
        if not read or read[-1].number != total - 1:
            raise NeedsDetailError("its trace lacks some of its blocks")
        longest_seen.append(max(map(instruction_count, read)))
        return [block for block in read if block.number in chosen]

    def plan(sms: int, affordable: int) -> tuple[int, int]:
        """The slice's blocks, and how many to read: a slice that is too long loses whole waves."""
        count, wave = math.ceil(total * sms / active), sms * per_sm
        affordable = max(affordable, _LEAST_WAVES * wave)
        return count, count - (count - affordable) // wave * wave if count > 2 * affordable else count

    # The smallest sample tells how long blocks are. Where they are long, it is also the last.
    fewest = min(active, _LEAST_SMS)
    blocks = take(fewest, plan(fewest, 0)[1])
    size = max(1.0, sum(map(instruction_count, blocks)) / max(1, len(blocks)))
    budget = float(usual_budget)
    sms = max(fewest, int(active * budget / (total * size)) // 2 * 2)
    while sms == fewest or 2 * sms <= active:
        count, taken = plan(sms, int(2 * budget / size))
        if taken == total:
            break
        blocks = take(sms, taken)
        longest = max(*longest_seen, kernel.longest_skipped)
        error = _sampling_error(blocks, taken, total, count / (sms * per_sm), longest)
        if error <= _SAMPLING_ERROR:
            return Sample(sms, count, blocks, error, whole=False)
        budget *= 3
        sms = sms if taken < count else 3 * sms
    if budget > usual_budget and total * size > 4 * usual_budget:
        raise NeedsDetailError("its blocks differ too much to be sampled")
    return Sample(active, total, _read(kernel, None), 0.0, whole=True)


def _read(kernel: Kernel, numbers: list[int] | None) -> list[Block]:
    reason = NeedsDetailError("its blocks wait for each other")
    try:
        blocks = list(kernel.blocks(numbers))
    except SimulationError:  # Emulated without the blocks that would release them.
        raise reason from None
    if any(sync.waits for block in blocks for warp in block.warps for sync in (warp.syncs or {}).values()):
        raise reason
    return blocks


def _sampling_error(blocks: Sequence[Block], taken: int, total: int, waves: float, longest: int) -> float:
    """How far the work of the sample may be from its share, and its last block from the chip's last."""
    sizes = [instruction_count(block) for block in blocks] + [0] * (taken - len(blocks))
    if len(sizes) < 2 or not any(sizes):
        return math.inf
    mean = statistics.fmean(sizes)
    spread = statistics.stdev(sizes) / mean
    straggler = max(0, longest - 2 * max(sizes)) / mean  # A block that is unlike any in the sample.
    tail = max(spread / 4, straggler) / max(1.0, waves)
    return math.hypot(spread * math.sqrt((1 - taken / total) / taken), tail)
