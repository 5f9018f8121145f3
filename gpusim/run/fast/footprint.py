"""The global memory that some blocks touch, in pieces: the halves of lines, which DRAM fetches."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpusim.isa.opcode import BULK_COPIES, Action, Space
from gpusim.run.fast.costs import bulk_lines
from gpusim.trace.block import Block, Step
from gpusim.trace.kernel import Kernel
from gpusim.trace.lanes import Lanes

Integers = NDArray[np.int64]
Table = NDArray[Any]

PIECE_BYTES = 64
# A block is its place in the sample. The time is in waves of the whole chip, whose blocks run in step.
_ACCESS = np.dtype([("base", np.int64), ("instruction", np.int32), ("block", np.int32), ("time", np.float64)])
_TOUCH = np.dtype([("piece", np.int64), ("instruction", np.int32), ("block", np.int32), ("time", np.float64)])
_UNCACHED = np.dtype([("piece", np.int64), ("block", np.int32), ("is_atomic", bool)])
_ACCESSES_AT_ONCE = 1 << 16
_FOLLOWED_ACCESSES = 1 << 17  # Beyond this many, only some of the lines are followed.
_OUTSIDE_THE_SM = (Space.GLOBAL, Space.LOCAL, Space.GENERIC)
_STORES = (Action.STORE, Action.BULK_STORE)
_ATOMICS = (Action.ATOMIC, Action.REDUCTION, Action.BULK_REDUCTION)
_DRIFT = 0.1  # Blocks that start together are soon this share of their age apart.
_MOMENTS = 32  # In a block's life.
_HALVES = np.array([0b0011, 0b1100])  # Their sectors.
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


class Region(NamedTuple):
    """What a group of instructions reads, or writes: usually one buffer."""

    is_written: bool
    first: int  # Pieces: addresses over PIECE_BYTES.
    last: int
    touches: Table  # Of the lines that are followed, by piece and then by time.
    stride: int  # One line in this many is followed.
    is_dirtied: bool  # By stores, or by atomics, which count as reads because they fetch.
    instructions: frozenset[int]

    def first_touches(self) -> Table:
        return self.touches.compress(np.diff(self.touches["piece"], prepend=-1))

    def last_touches(self) -> Table:
        return self.touches.compress(np.diff(self.touches["piece"], append=-1))

    def pieces(self) -> Integers:
        return self.first_touches()["piece"]

    def private_pieces(self) -> int:
        """The most that one instruction touches, of those whose pieces each belong to one block."""
        touches = self.touches.take(np.argsort(self.touches["instruction"], kind="stable"))
        instructions = touches["instruction"]
        is_new = (np.diff(touches["piece"], prepend=-1) != 0) | (np.diff(instructions, prepend=-1) != 0)
        counts = np.bincount(instructions, is_new)
        counts[instructions[~is_new & (np.diff(touches["block"], prepend=-1) != 0)]] = 0
        return int(counts.max()) * self.stride

    def share_in_step(self, starts: NDArray[np.float64], latency: float) -> float:
        """Of the pieces that several blocks use, those that the second asks for before the first has it.

        `starts` has the time at which each block starts. It and `latency` are in waves.
        """
        elapsed = self.touches["time"] % 1
        times = starts[self.touches["block"]] + elapsed
        order = np.lexsort((times, self.touches["piece"]))
        touches, times, elapsed = self.touches.take(order), times[order], elapsed[order]
        is_first = np.diff(touches["piece"], prepend=-1) != 0
        firsts = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
        others = np.flatnonzero(touches["block"] != touches["block"][firsts])
        seconds = others[np.diff(firsts[others], prepend=-1) != 0]
        lags = times[seconds] - times[firsts[seconds]] + _DRIFT * elapsed[seconds]
        return float(np.mean(lags < latency)) if len(lags) else 0.0


class Footprint:
    def __init__(self, kernel: Kernel, blocks: Sequence[Block], chip_wave: int, every_line: bool) -> None:
        opcodes = [instruction.opcode for instruction in kernel.instructions]
        self._has_address = [each.space in _OUTSIDE_THE_SM or each.action in BULK_COPIES for each in opcodes]
        self._is_store = np.array([each.action in _STORES for each in opcodes], bool)
        self._is_atomic = np.array([each.action in _ATOMICS for each in opcodes], bool)
        is_direct = np.array([each.device_scope or each.action in BULK_COPIES for each in opcodes], bool)
        self._skips_l1 = self._is_store | self._is_atomic | is_direct
        self._firsts = np.full(len(opcodes), np.iinfo(np.int64).max)  # Of each instruction's pieces.
        self._lasts = np.full(len(opcodes), -1)

        accesses, kinds, patterns = self._accesses(blocks, chip_wave)
        weight = max(1, len(accesses) + sum(map(bulk_lines, blocks)) // 4)  # An access has about four lines.
        stride = 1 if every_line else 1 + weight // _FOLLOWED_ACCESSES
        at_once = max(1, _ACCESSES_AT_ONCE * len(accesses) // weight)
        followed, uncached = [np.empty(0, _TOUCH)], [np.empty(0, _UNCACHED)]
        for start in range(0, len(accesses), at_once):
            part = accesses[start : start + at_once]
            pieces, counts = _pieces(part["base"], kinds[start : start + at_once], patterns)
            self._widen(part["instruction"], pieces, counts)
            owners = np.repeat(np.arange(len(part)), counts)
            scrambled = (pieces >> 1).view(np.uint64) * _SCRAMBLER >> np.uint64(40)
            chosen = np.flatnonzero(scrambled.astype(np.uint32) % np.uint32(stride) == 0)
            followed.append(part.take(owners[chosen]).view(_TOUCH))
            followed[-1]["piece"] = pieces[chosen]
            uncached.append(self._uncached(part, pieces, counts))
        self.uncached = np.concatenate(uncached)  # What no L1 keeps from the L2, block by block.
        self.regions = list(self._regions(np.concatenate(followed), stride))
        self.layout = self._layout(accesses)

    def shared_reads(self, pairs: Sequence[tuple[int, int]]) -> float:
        """Of what the second block of each pair reads, the share that the first reads at that time too."""
        reads = np.concatenate(
            [np.empty(0, _TOUCH), *(each.touches for each in self.regions if not each.is_written)]
        )
        moments = reads["piece"] * _MOMENTS + (reads["time"] % 1 * _MOMENTS).astype(np.int64)
        pieces = [[moments[reads["block"] == block] for block in pair] for pair in pairs]
        shared = sum(int(np.isin(second, first).sum()) for first, second in pieces)
        return shared / max(1, sum(len(second) for _, second in pieces))

    def _accesses(self, blocks: Sequence[Block], chip_wave: int) -> tuple[Table, Integers, list[Lanes]]:
        """Also each one's lane pattern, as its place in the list that comes last."""
        paths: dict[int, tuple[bytes, bytes]] = {}  # Warps that ran in lock step share their steps.
        sequences: dict[tuple[int, int], bytes] = {}
        numbers: dict[Lanes, int] = defaultdict(itertools.count().__next__)
        masks, tables, kinds, counts = [], [], [], []
        for block in blocks:
            size = 0
            for warp in block.warps:
                if id(warp.steps) not in paths:
                    paths[id(warp.steps)] = self._path(warp.steps)
                kept, table = paths[id(warp.steps)]
                if (key := (id(warp.steps), id(warp.lanes))) not in sequences:
                    own = map(numbers.__getitem__, itertools.compress(warp.lanes, kept))
                    sequences[key] = array("q", own).tobytes()
                masks.append(kept)
                tables.append(table)
                kinds.append(sequences[key])
                size += len(table)
            counts.append(size // _ACCESS.itemsize)
        accesses = np.frombuffer(bytearray().join(tables), _ACCESS)
        bases = np.frombuffer(b"".join(warp.bases for block in blocks for warp in block.warps), np.int64)
        accesses["base"] = bases[np.frombuffer(b"".join(masks), bool)]
        accesses["block"] = np.repeat(np.arange(len(blocks)), counts)
        accesses["time"] += np.repeat([float(block.number // chip_wave) for block in blocks], counts)
        return accesses, np.frombuffer(b"".join(kinds), np.int64), [*numbers]

    def _path(self, steps: list[Step]) -> tuple[bytes, bytes]:
        """Which of a warp's accesses can be global, and those as a table that lacks the addresses."""
        places = [(step.index, position) for position, step in enumerate(steps) if step.accesses]
        kept = bytes([self._has_address[index] for index, _ in places])
        rows = [(0, index, 0, position / len(steps)) for index, position in itertools.compress(places, kept)]
        return kept, np.array(rows, _ACCESS).tobytes()

    def _widen(self, instructions: Table, pieces: Integers, counts: Integers) -> None:
        """Each instruction's range, by the `counts` pieces of each of its accesses."""
        starts, instructions = (counts.cumsum() - counts)[counts > 0], instructions[counts > 0]
        np.minimum.at(self._firsts, instructions, np.minimum.reduceat(pieces, starts))
        np.maximum.at(self._lasts, instructions, np.maximum.reduceat(pieces, starts))

    def _uncached(self, accesses: Table, pieces: Integers, counts: Integers) -> Table:
        skips = self._skips_l1[accesses["instruction"]]
        rows = np.empty(counts[skips].sum(), _UNCACHED)
        rows["piece"] = pieces[np.repeat(skips, counts)]
        rows["block"] = np.repeat(accesses["block"], counts * skips)
        rows["is_atomic"] = np.repeat(self._is_atomic[accesses["instruction"]], counts * skips)
        return rows

    def _buffers(self, instructions: NDArray[np.bool_]) -> list[list[int]]:
        """Groups those whose ranges of addresses overlap, in the order of the code."""
        groups: list[list[int]] = []
        end = -1
        for index in sorted(np.flatnonzero(instructions & (self._lasts >= 0)), key=self._firsts.__getitem__):
            if self._firsts[index] > end:
                groups.append([])
            groups[-1].append(int(index))
            end = max(end, self._lasts[index])
        return sorted(groups, key=min)

    def _regions(self, touches: Table, stride: int) -> Iterator[Region]:
        for is_written in (False, True):
            for group in self._buffers(self._is_store == is_written):
                own = touches.compress(np.isin(touches["instruction"], group))
                if len(own):
                    first, last = int(self._firsts[group].min()), int(self._lasts[group].max())
                    own = own.take(np.lexsort((own["time"], own["piece"])))
                    is_dirtied = is_written or bool(self._is_atomic[group].any())
                    yield Region(is_written, first, last, own, stride, is_dirtied, frozenset(group))

    def _layout(self, accesses: Table) -> int:
        """A digest of every address in its order, counted from the start of its buffer."""
        buffers = self._buffers(np.ones(len(self._firsts), bool))
        starts = np.zeros(len(self._firsts), np.int64)
        for group in buffers:
            starts[group] = self._firsts[group].min() >> 1 << 7
        offsets = accesses["base"] - starts[accesses["instruction"]]
        return hash((offsets.tobytes(), *(frozenset(group) for group in buffers)))


def _pieces(bases: Integers, kinds: Integers, patterns: list[Lanes]) -> tuple[Integers, Integers]:
    """Those that the accesses touch, in their order, and how many each touches."""
    keys, kinds = np.unique(kinds << 7 | bases & 127, return_inverse=True)
    phased = ((patterns[key >> 7], key & 127) for key in keys.tolist())
    lines = [list(each.lines(phase)) if each.space is Space.GLOBAL else [] for each, phase in phased]
    entries = np.fromiter(itertools.chain.from_iterable(lines), np.int64)
    rows, halves = np.nonzero(entries[:, None] & _HALVES)
    offsets = 2 * (entries[rows] >> 4) + halves
    ends = np.searchsorted(rows, np.cumsum([len(each) for each in lines]))
    counts = np.diff(ends, prepend=0)[kinds]
    places = np.arange(counts.sum()) + np.repeat(ends[kinds] - counts.cumsum(), counts)
    return np.repeat(bases >> 7 << 1, counts) + offsets[places], counts
