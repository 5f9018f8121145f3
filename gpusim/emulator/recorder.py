"""Turns what groups of warps did in lock step into one stream for each warp."""

import struct
from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache, reduce
from itertools import repeat
from operator import iadd
from typing import Any, Final, NamedTuple

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.columns import Columns, SharedColumns
from gpusim.emulator.layout import Layout, classify
from gpusim.isa.instruction import Instruction
from gpusim.isa.opcode import Action, Space
from gpusim.trace.block import FULL_MASK, Async, Step, Sync, WarpTrace
from gpusim.trace.lanes import Lanes

# A step's code is its lane mask, with these above it.
ACCESSES: Final = 1 << 32
BARRIER_SHIFT: Final = 33
BARRIER_THREADS_SHIFT: Final = 40
SLEEP_SHIFT: Final = 33  # Nanoseconds, in place of those two.

_MAX_PATTERNS: Final = 1 << 14
_MAX_SHARED_STEPS: Final = 1 << 21
_ROW: Final = np.dtype("V256")


class Instructions(list[Instruction]):
    """A program's own, then a copy of each NANOSLEEP for each other time that it has slept.

    The chip times an instruction once for all its steps, and the time may come from a register.
    """

    def __init__(self, own: Sequence[Instruction] = ()) -> None:
        super().__init__(own)
        self.own_count = len(own)
        self._copies: dict[tuple[int, int], int] = {}

    def sleeping(self, index: int, nanoseconds: int) -> int:
        own = self[index]
        if nanoseconds != own.immediate and (index, nanoseconds) not in self._copies:
            self._copies[index, nanoseconds] = len(self)
            self.append(own._replace(immediate=nanoseconds, text=f"{own.text} (*{nanoseconds} ns*)"))
        return self._copies.get((index, nanoseconds), index)


class _Steps(dict[int, Step]):
    """One instruction's steps, by code."""

    def __init__(self, index: int, instructions: Instructions) -> None:
        self._index, self._instructions = index, instructions

    def __missing__(self, code: int) -> Step:
        if self._instructions[self._index].opcode.action is Action.SLEEP:
            step = Step(self._instructions.sleeping(self._index, code >> SLEEP_SHIFT), code & FULL_MASK)
        else:
            barrier, threads = code >> BARRIER_SHIFT & 15, code >> BARRIER_THREADS_SHIFT
            step = Step(self._index, code & FULL_MASK, code & ACCESSES != 0, barrier, threads)
        self[code] = step
        return step


class Shape(NamedTuple):
    """Consecutive instructions. Most have their warp's mask as their code, and say only if they access."""

    start: int
    accesses: tuple[bool, ...]
    exceptions: tuple[int, ...]  # From the start.


class Vocabulary:
    """The steps, runs of steps and lane patterns of one launch, each made once while there is room."""

    def __init__(self, instructions: Instructions) -> None:
        self._steps = [_Steps(index, instructions) for index in range(instructions.own_count)]
        self._runs: dict[Hashable, list[Step]] = {}
        self._streams: dict[Hashable, tuple[list[Step], list[list[Step]]]] = {}
        self._patterns: dict[tuple[Space, int], dict[tuple[int, bytes], Lanes]] = {}
        self._held = 0

    def trim(self) -> None:
        """Start afresh if an irregular kernel has filled the tables."""
        if self._held > _MAX_SHARED_STEPS:
            for table in self._steps:
                table.clear()
            self._runs, self._streams, self._held = {}, {}, 0

    def runs(self, shape: Shape, rows: list[list[int]]) -> list[list[Step]]:
        """One for each row: the mask of its warps, and then the codes of the shape's exceptions."""
        known, runs = self._runs, []
        indices = range(shape.start, shape.start + len(shape.accesses))
        for row in rows:
            run = known.get(key := (shape, *row))
            if run is None:
                mask, *codes = row
                usual = known.get((shape, mask))
                if usual is None:
                    usual = known[shape, mask] = list(map(Step, indices, repeat(mask), shape.accesses))
                run = known[key] = usual.copy() if codes else usual
                for at, code in zip(shape.exceptions, codes, strict=True):
                    run[at] = self._steps[shape.start + at][code]
                self._held += 8 * len(run)
            runs.append(run)
        return runs

    def stream(self, runs: Iterable[list[Step]]) -> list[Step]:
        parts = list(runs)
        key = tuple(map(id, parts))  # The entry keeps them alive.
        entry = self._streams.get(key)
        if entry is None:
            entry = self._streams[key] = reduce(iadd, parts, []), parts
            self._held += len(entry[0])
        return entry[0]

    def patterns(self, space: Space, width: int, masks: Array, offsets: Array) -> list[Lanes]:
        """One for each mask and row of offsets."""
        known = self._patterns.setdefault((space, width), {})
        if len(known) > _MAX_PATTERNS:
            known.clear()
        rows = np.ascontiguousarray(offsets).view(_ROW)[:, 0].tolist()
        patterns = []
        for key in zip(masks.tolist(), rows, strict=True):
            pattern = known.get(key)
            if pattern is None:
                pattern = known[key] = Lanes(space, width, key[0], _unpacker(key[0])(key[1]))
            patterns.append(pattern)
        return patterns


@lru_cache(maxsize=1 << 10)
def _landing(plain: Lanes, skewed: int, cuts: int) -> Lanes:
    return Lanes(plain.space, plain.width, plain.mask, plain.offsets, skewed, cuts=cuts)


@lru_cache(maxsize=1 << 12)
def _unpacker(mask: int) -> Callable[[bytes], tuple[int, ...]]:
    """Reads the active lanes' offsets from a row's bytes."""
    return struct.Struct(f"{mask:032b}"[::-1].replace("1", "q").replace("0", "8x")).unpack


class Recorder:
    def __init__(self, warps: int, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        vocabulary.trim()
        self._runs, self._patterns, self._asyncs = (SharedColumns(warps) for _ in range(3))
        self._bases, self._async_numbers = Columns(warps), Columns(warps)
        self.steps = np.zeros(warps, np.int64)  # How many each warp has recorded.
        self.accesses = np.zeros(warps, np.int64)
        self.syncs: dict[int, dict[int, Sync]] = {}  # By warp, then by access.
        self.landing: Array | None = None  # Each warp's skewed lanes and cuts, during an LDGSTS with any.
        self._cuts: dict[int, list[tuple[slice, slice]]] = {}

    def record_run(self, ids: Array, shape: Shape, codes: list[Any]) -> None:
        """The warps' mask, then the exceptions' codes. Each is an int, or an array if the warps differ."""
        _count(self.steps, ids, len(shape.accesses))
        rows, kinds = [codes], None
        if not all(isinstance(each, int) for each in codes):
            table = np.empty((len(ids), len(codes)), np.int64)
            for index, code in enumerate(codes):
                table[:, index] = code
            examples, kinds = classify(table)
            rows = table[examples].tolist()
        self._runs.append(ids, self._runs.numbers(self._vocabulary.runs(shape, rows), kinds))

    def record_access(self, ids: Array, space: Space, width: int, masks: Array, addresses: Array) -> None:
        """Record one access by each warp. Idle lanes hold the address of the warp's first active lane."""
        layout = Layout(addresses, masks)
        self.record_layout(ids, space, width, layout, layout.firsts)

    def record_layout(self, ids: Array, space: Space, width: int, layout: Layout, bases: Array | int) -> None:
        if self.landing is not None:
            numbers = self._landings(space, width, layout, self.landing[ids])
        elif (numbers := layout.patterns.get(key := (id(space), width))) is None:
            patterns = self._vocabulary.patterns(space, width, layout.masks, layout.offsets)
            numbers = layout.patterns[key] = self._patterns.numbers(patterns, layout.kinds)
        self._record_accesses(ids, bases, numbers)

    def _landings(self, space: Space, width: int, layout: Layout, landing: Array) -> Any:
        plain = self._vocabulary.patterns(space, width, layout.masks, layout.offsets)
        table = np.empty((len(landing), 3), np.int64)
        table[:, 0], table[:, 1:] = layout.kinds, landing & layout.masks[layout.kinds, None]
        examples, kinds = classify(table)
        return self._patterns.numbers(
            [_landing(plain[kind], *rest) for kind, *rest in table[examples].tolist()], kinds
        )

    def record_copies(self, ids: Array, bases: Array, patterns: list[Lanes]) -> None:
        """Record the far side of one bulk copy by each warp."""
        self._record_accesses(ids, bases, self._patterns.numbers(patterns))

    def _record_accesses(self, ids: Array, bases: Array | int, patterns: Any) -> None:
        self._bases.append(ids, bases)
        self._patterns.append(ids, patterns)
        _count(self.accesses, ids, 1)

    def record_asyncs(self, ids: Array, asyncs: list[Async]) -> None:
        """For each warp's latest access."""
        self._async_numbers.append(ids, self.accesses[ids] - 1)
        self._asyncs.append(ids, self._asyncs.numbers(asyncs))

    def cut(self, warp: int, step: int, access: int, access_end: int) -> None:
        """Forget a warp's steps from `step` on, and their accesses."""
        cut = slice(step, int(self.steps[warp])), slice(access, access_end)
        self._cuts.setdefault(warp, []).append(cut)

    def finish(self) -> list[WarpTrace]:
        steps, lanes = self._runs.lists(self._vocabulary.stream), self._patterns.lists(list)
        traces = list(map(WarpTrace, steps, self._bases.arrays(), lanes))
        for warp, syncs in self.syncs.items():
            traces[warp].syncs = syncs
        if not self._asyncs.is_empty:
            columns = self._async_numbers.arrays(), self._asyncs.lists(list)
            for trace, numbers, asyncs in zip(traces, *columns, strict=True):
                trace.asyncs = dict(zip(numbers, asyncs, strict=True)) or None
        for warp, cuts in self._cuts.items():
            traces[warp] = _without(traces[warp], cuts)
        return traces


def _count(totals: Array, ids: Array, more: int) -> None:
    if len(ids) == len(totals):
        totals += more
    else:
        totals[ids] += more


def _without(trace: WarpTrace, cuts: list[tuple[slice, slice]]) -> WarpTrace:
    steps_kept, accesses_kept = np.ones(len(trace.steps), bool), np.ones(len(trace.lanes), bool)
    for steps, accesses in cuts:
        steps_kept[steps] = accesses_kept[accesses] = False
    kept, syncs, asyncs = np.flatnonzero(accesses_kept).tolist(), trace.syncs or {}, trace.asyncs or {}
    return WarpTrace(
        [trace.steps[index] for index in np.flatnonzero(steps_kept).tolist()],
        array("q", [trace.bases[index] for index in kept]),
        [trace.lanes[index] for index in kept],
        {new: syncs[old] for new, old in enumerate(kept) if old in syncs} or None,
        {new: asyncs[old] for new, old in enumerate(kept) if old in asyncs} or None,
    )
