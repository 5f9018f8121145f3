"""The global memory that some blocks touch, in pieces: the halves of lines, which DRAM fetches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpusim.hardware.cache import Preload
from gpusim.hardware.l2_contents import L2Contents
from gpusim.isa.opcode import Action, Space
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel

Pieces = NDArray[np.int64]  # Addresses over PIECE_BYTES, sorted and distinct.

PIECE_BYTES = 64
_BUFFER_GAP = (2 << 20) // PIECE_BYTES  # Sampled pieces less than 2 MiB apart are taken for one buffer.
_MOST_PROBES = 2048
_GLOBAL = Space.GLOBAL


class Region(NamedTuple):
    """What a group of instructions reads, or writes: usually one buffer."""

    is_written: bool
    by_block: list[Pieces]
    pieces: Pieces

    def resident_share(self, l2: L2Contents) -> float:
        """The part of it that earlier kernels and copies left in the L2."""
        probes = self.pieces[:: 1 + len(self.pieces) // _MOST_PROBES].tolist()
        return sum(l2.holds(piece >> 1) for piece in probes) / len(probes)

    def preload(self, share: float) -> Preload:
        return Preload(int(self.pieces[0]) >> 1, int(self.pieces[-1]) >> 1, share)

    def leave_in(self, l2: L2Contents, sampled: bool) -> None:
        """Warm the L2 as the kernel would have: with these lines, or with the buffers that they lie in."""
        gaps = np.flatnonzero(np.diff(self.pieces) > (_BUFFER_GAP if sampled else 1))
        firsts, lasts = self.pieces[np.r_[0, gaps + 1]], self.pieces[np.r_[gaps, -1]]
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
            l2.fill(first * PIECE_BYTES, (last - first + 1) * PIECE_BYTES)


class Footprint:
    def __init__(self, kernel: Kernel, blocks: Sequence[Block]) -> None:
        self._atomics: Counter[int] = Counter()  # Requests to each line.
        self._actions = [instruction.opcode.action for instruction in kernel.instructions]
        self._atomic_indices = {
            index for index, action in enumerate(self._actions) if action in (Action.ATOMIC, Action.REDUCTION)
        }
        self._paths: dict[int, list[int]] = {}  # Warps that ran in lock step share their steps.
        self._block_count = len(blocks)
        touched = [self._by_instruction(block) for block in blocks]
        self.regions = [*self._regions(touched, is_written=False), *self._regions(touched, is_written=True)]

    def contended_atomics(self, l2: L2Contents) -> int:
        """The most requests that one L2 slice gets for lines that many of the blocks update."""
        requests: Counter[int] = Counter()
        for line, count in self._atomics.items():
            if count >= self._block_count / 4:
                requests[l2.addresses.home(line)] += count
        return max(requests.values(), default=0)

    def _by_instruction(self, block: Block) -> dict[int, Pieces]:
        pieces: dict[int, set[int]] = defaultdict(set)
        for warp in block.warps:
            if id(warp.steps) not in self._paths:
                self._paths[id(warp.steps)] = [step.index for step in warp.steps if step.accesses]
            for index, base, lanes in zip(self._paths[id(warp.steps)], warp.bases, warp.lanes, strict=True):
                if lanes.space is _GLOBAL:
                    first, entries, own = base >> 7 << 1, list(lanes.lines(base)), pieces[index]
                    own.update([first + (entry >> 4 << 1) for entry in entries if entry & 3])
                    own.update([first + (entry >> 4 << 1) + 1 for entry in entries if entry & 12])
                    if index in self._atomic_indices:
                        self._atomics.update([(base >> 7) + (entry >> 4) for entry in entries])
        return {index: np.array(sorted(own), np.int64) for index, own in pieces.items()}

    def _regions(self, touched: list[dict[int, Pieces]], is_written: bool) -> Iterable[Region]:
        """Instructions whose ranges of addresses overlap make one region."""
        ranges: dict[int, tuple[int, int]] = {}
        for block in touched:
            for index, pieces in block.items():
                if (self._actions[index] is Action.STORE) == is_written:
                    low, high = ranges.get(index, (pieces[0], pieces[-1]))
                    ranges[index] = min(low, pieces[0]), max(high, pieces[-1])
        groups: list[list[int]] = []
        end = 0
        for index in sorted(ranges, key=ranges.__getitem__):
            if not groups or ranges[index][0] > end:
                groups.append([])
            groups[-1].append(index)
            end = max(end, ranges[index][1])
        for group in groups:
            by_block = [_union(block[index] for index in group if index in block) for block in touched]
            yield Region(is_written, by_block, _union(by_block))


def _union(parts: Iterable[Pieces]) -> Pieces:
    return np.unique(np.concatenate([np.empty(0, np.int64), *parts]))
