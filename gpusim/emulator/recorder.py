"""Turns what groups of warps did in lock step into one stream for each warp."""

from array import array
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.columns import Columns, SharedColumns
from gpusim.emulator.layout import Layout, classify
from gpusim.emulator.vocabulary import IRREGULAR, LaneRows, Shape, Vocabulary, joined_runs
from gpusim.isa.opcode import Space
from gpusim.trace.block import Async, Block, Sync, WarpTrace
from gpusim.trace.lanes import Lanes


@lru_cache(maxsize=1 << 10)
def _landing(plain: Lanes, skewed: int, cuts: int) -> Lanes:
    return Lanes(plain.space, plain.width, plain.mask, plain.packed, skewed, cuts=cuts)


class Recorder:
    def __init__(self, warps: int, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._runs, self._patterns = SharedColumns(warps), SharedColumns(warps)
        self._asyncs = SharedColumns(warps)
        self._bases, self._async_numbers = Columns(warps), Columns(warps)
        self.steps = np.zeros(warps, np.int64)  # How many each warp has recorded.
        self.syncs: dict[int, dict[int, Sync]] = {}  # By warp, then by access.
        self.landing: bytes | None = None  # Each warp's skewed lanes and cuts, during an LDGSTS with any.
        self._cuts: dict[int, list[tuple[slice, slice]]] = {}

    @property
    def accesses(self) -> Array:
        return self._bases.lengths

    def record_run(self, ids: Array, shape: Shape, codes: list[Any]) -> None:
        """The warps' mask, then the exceptions' codes. Each is an int, or an array if the warps differ."""
        if len(ids) == len(self.steps):
            self.steps += len(shape.accesses)
        else:
            self.steps[ids] += len(shape.accesses)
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

    def record_layout(
        self, ids: Array, space: Space, width: int, layout: Layout, firsts: Array | int, shift: int = 0
    ) -> None:
        """Each warp's first active lane is at its one of `firsts`, plus `shift`."""
        key = id(space), width, self.landing
        numbers = layout.patterns.get(key)
        if numbers is None:
            numbers = layout.patterns[key] = self._number(ids, space, width, layout)
        self._bases.append(ids, firsts, shift)
        self._patterns.append(ids, numbers)

    def _number(self, ids: Array, space: Space, width: int, layout: Layout) -> Any:
        if self.landing is None and len(layout.masks) == len(ids) >= IRREGULAR:
            rows = LaneRows(space, width, layout.masks, layout.offsets)
            return self._patterns.put_off(rows.pattern, len(ids), layout.kinds)
        plain = self._vocabulary.patterns(space, width, layout.masks, layout.offsets)
        if self.landing is None:
            return self._patterns.numbers(plain, layout.kinds)
        return self._landings(plain, layout, np.frombuffer(self.landing, np.int64).reshape(-1, 2)[ids])

    def _landings(self, plain: list[Lanes], layout: Layout, landing: Array) -> Any:
        table = np.empty((len(landing), 3), np.int64)
        table[:, 0], table[:, 1:] = layout.kinds, landing & layout.masks[layout.kinds, None]
        examples, kinds = classify(table)
        return self._patterns.numbers(
            [_landing(plain[kind], *rest) for kind, *rest in table[examples].tolist()], kinds
        )

    def record_copies(self, ids: Array, bases: Array, patterns: list[Lanes]) -> None:
        """Record the far side of one bulk copy by each warp."""
        self._bases.append(ids, bases)
        self._patterns.append(ids, self._patterns.numbers(patterns))

    def record_asyncs(self, ids: Array, asyncs: list[Async]) -> None:
        """For each warp's latest access."""
        self._async_numbers.append(ids, self.accesses[ids] - 1)
        self._asyncs.append(ids, self._asyncs.numbers(asyncs))

    def cut(self, warp: int, step: int, access: int, access_end: int) -> None:
        """Forget a warp's steps from `step` on, and their accesses."""
        cut = slice(step, int(self.steps[warp])), slice(access, access_end)
        self._cuts.setdefault(warp, []).append(cut)

    def blocks(self, numbers: list[int]) -> Iterator[Block]:
        """End the record, which is that of these blocks."""
        has_asyncs, size = not self._asyncs.is_empty, len(self.steps) // len(numbers)
        for columns in (self._runs, self._bases, self._patterns):
            columns.close()
        if has_asyncs:
            self._asyncs.close()
            self._async_numbers.close()
        join = self._vocabulary.stream if self._runs.distinct < IRREGULAR else joined_runs
        for at, number in enumerate(numbers):
            yield Block(number, self._traces(at * size, (at + 1) * size, join, has_asyncs))
        self._vocabulary.trim()

    def _traces(self, first: int, end: int, join: Any, has_asyncs: bool) -> list[WarpTrace]:
        traces = []
        for warp in range(first, end):
            trace = WarpTrace(
                self._runs.objects(warp, join), self._bases.integers(warp), self._patterns.objects(warp)
            )
            if self.syncs:
                trace.syncs = self.syncs.get(warp)
            if has_asyncs:
                numbers = self._async_numbers.integers(warp)
                trace.asyncs = dict(zip(numbers, self._asyncs.objects(warp), strict=True)) or None
            traces.append(_without(trace, self._cuts[warp]) if self._cuts and warp in self._cuts else trace)
        return traces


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
