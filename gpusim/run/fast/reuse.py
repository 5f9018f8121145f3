"""How much of a sample's data the rest of the grid reads too."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from gpusim.hardware.l2_contents import L2Contents
from gpusim.isa.opcode import Action, Space
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel

PIECE_BYTES = 64
_MOST_READERS = 2.0  # Blocks drift apart, so of many readers only the leaders wait for DRAM.
_REGION_GAP = (2 << 20) // PIECE_BYTES  # Sampled pieces less than 2 MiB apart are taken for one buffer.


@dataclass
class Footprint:
    """The global memory that some blocks touch, in pieces: the halves of lines, which DRAM fetches."""

    reads: list[set[int]] = field(default_factory=list)  # For each block.
    writes: set[int] = field(default_factory=set)
    atomics: Counter[int] = field(default_factory=Counter)  # Requests to each line.

    def read_pieces(self) -> set[int]:
        return set().union(*self.reads)


def footprint_of(kernel: Kernel, blocks: Sequence[Block]) -> Footprint:
    footprint = Footprint()
    actions = [instruction.opcode.action for instruction in kernel.instructions]
    paths: dict[int, list[Action]] = {}  # Warps that ran in lock step share their steps.
    for block in blocks:
        reads: set[int] = set()
        footprint.reads.append(reads)
        for warp in block.warps:
            if id(warp.steps) not in paths:
                paths[id(warp.steps)] = [actions[step.index] for step in warp.steps if step.accesses]
            for action, base, lanes in zip(paths[id(warp.steps)], warp.bases, warp.lanes, strict=True):
                if lanes.space is Space.GLOBAL:
                    first = base >> 7 << 1
                    entries = lanes.lines(base)
                    pieces = footprint.writes if action is Action.STORE else reads
                    pieces.update([first + (entry >> 4 << 1) for entry in entries if entry & 3])
                    pieces.update([first + (entry >> 4 << 1) + 1 for entry in entries if entry & 12])
                    if action is Action.ATOMIC or action is Action.REDUCTION:
                        footprint.atomics.update([(base >> 7) + (entry >> 4) for entry in entries])
    return footprint


@dataclass(frozen=True)
class Reuse:
    """What becomes of the pieces that a sample would have to fetch from DRAM if it ran alone."""

    fetched_earlier: float = 0.0  # The share that earlier blocks have left in the L2: these are hits.
    readers: float = 1.0  # Blocks that fetch each of the rest at once. All wait, but DRAM sends it once.
    read_share: float = 0.0  # Those pieces, as a share of the sample's DRAM traffic.
    l2_share: float = 1.0  # The sample's part of the pieces that the chip has in use.
    pieces: float = 0.0  # What the whole grid reads.

    def dram_boost(self) -> float:
        """The bandwidth that a slice needs to get through its traffic as the chip gets through its own."""
        return 1 / (1 - self.read_share + self.read_share / self.readers)

    def fabric_boost(self) -> float:
        """Likewise. A piece crosses once if any of its readers is in the far half."""
        crossings = 2 * (1 - math.pow(0.5, self.readers)) / self.readers
        return 1 / (1 - self.read_share + self.read_share * crossings)


def estimate_reuse(footprint: Footprint, share: float, wave: int, capacity: int) -> Reuse:
    """Only blocks that run close together share data, so look at windows of them that fit in the L2."""
    reads = footprint.reads
    window = wave
    seen, total = _pooled(reads, window, share)
    if seen == 0:
        return Reuse(l2_share=share)
    readers = min(_MOST_READERS, max(1.0, seen / (share * total)))
    while window < len(reads):
        wider = _pooled(reads, 2 * window, share)
        if wider[1] * 2 * window / max(len(reads), 2 * window) > capacity:
            break
        window *= 2
        seen, total = wider
    fetched = min(float(seen), share * total * readers)
    writes = len(footprint.writes)
    l2_share = (seen + writes) / (total + writes / share)
    return Reuse(1 - fetched / seen, readers, fetched / (fetched + writes), l2_share, total)


def _pooled(reads: Sequence[set[int]], window: int, share: float) -> tuple[int, float]:
    """The distinct pieces of each window of blocks, summed: in the sample, and estimated for all blocks.

    Pieces that one sampled block reads, against those that two do, tell how many none reads. This is Chao
    and Lin's estimator for sampling without replacement (Biometrics 68, 2012).
    """
    times: Counter[int] = Counter()
    for first in range(0, len(reads), window):
        readers: Counter[int] = Counter()
        for pieces in reads[first : first + window]:
            readers.update(pieces)
        times.update(readers.values())
    seen, once, twice = times.total(), times[1], times[2]
    blocks = min(window, len(reads))
    if once == 0 or share >= 1:
        return seen, float(seen)
    return seen, seen + once * once / (2 * twice * blocks / max(1, blocks - 1) + once * share / (1 - share))


def resident_share(footprint: Footprint, l2: L2Contents) -> float:
    """The part of the lines read that earlier kernels and copies left in the L2."""
    pieces = footprint.read_pieces()
    return sum(l2.holds(piece >> 1) for piece in pieces) / max(1, len(pieces))


def leave_in_l2(footprint: Footprint, l2: L2Contents, sampled: bool) -> None:
    """Warm the L2 as the kernel would have: with its lines, or with the buffers that its sample lies in."""
    gap = _REGION_GAP if sampled else 1
    for pieces in (footprint.read_pieces(), footprint.writes):
        ordered = sorted(pieces)
        first = 0
        for position, piece in enumerate(ordered):
            if position + 1 == len(ordered) or ordered[position + 1] - piece > gap:
                l2.fill(ordered[first] * PIECE_BYTES, (piece - ordered[first] + 1) * PIECE_BYTES)
                first = position + 1
