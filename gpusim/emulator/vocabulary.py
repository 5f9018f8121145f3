"""The steps, runs of steps and lane patterns of one launch, each made once while there is room."""

from typing import Any, Final, NamedTuple, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from gpusim.emulator.arrays import Array, unpack_lanes
from gpusim.emulator.instructions import Instructions
from gpusim.isa.opcode import Space
from gpusim.trace.block import FULL_MASK, Step
from gpusim.trace.lanes import Lanes, count_lanes

# A step's code is its lane mask, with these above it.
ACCESSES: Final = 1 << 32
BARRIER_SHIFT: Final = 33
BARRIER_THREADS_SHIFT: Final = 40
SLEEP_SHIFT: Final = 33  # Nanoseconds, in place of those two.

_MAX_PATTERNS: Final = 1 << 14
_MAX_SHARED_STEPS: Final = 1 << 21
IRREGULAR: Final = 256  # So many patterns in one access, or streams in one batch, will hardly come again.


class Shape(NamedTuple):
    """Consecutive instructions. Most have their warp's mask as their code, and say only if they access."""

    start: int
    accesses: tuple[bool, ...]
    exceptions: tuple[int, ...]  # From the start.


@final
class Vocabulary:
    def __init__(self, instructions: Instructions) -> None:
        self._instructions = instructions
        self._sleeps = instructions.sleeps
        self._usual: dict[int, dict[int, list[Step]]] = {}  # By start and mask.
        self._runs: dict[Shape, dict[tuple[int, ...], list[Step]]] = {}
        self._streams: dict[tuple[int, ...], tuple[list[Step], list[list[Step]]]] = {}
        self._patterns: dict[tuple[Space, int], dict[tuple[int, bytes], Lanes]] = {}
        self._held = 0

    def trim(self) -> None:
        """Start afresh if an irregular kernel has filled the tables."""
        if self._held > _MAX_SHARED_STEPS:
            self._usual, self._runs, self._streams, self._held = {}, {}, {}, 0

    def runs(self, shape: Shape, rows: list[list[int]]) -> list[list[Step]]:
        """One for each row: the mask of its warps, and then the codes of the shape's exceptions."""
        usual, known, runs = self._usual.setdefault(shape.start, {}), self._runs.setdefault(shape, {}), []
        for row in rows:
            run = usual.get(row[0])
            if run is None:
                run = usual[row[0]] = self._plain(shape.start, shape.accesses, row[0])
            if len(row) > 1:
                key = tuple(row)
                run = known.get(key) or known.setdefault(key, self._varied(run, shape.exceptions, row))
            runs.append(run)
        return runs

    def _plain(self, start: i64, accesses: tuple[bool, ...], mask: i64) -> list[Step]:
        self._held += 8 * len(accesses)
        return [Step(start + at, mask, accesses[at]) for at in range(len(accesses))]

    def _varied(self, plain: list[Step], exceptions: tuple[int, ...], row: list[int]) -> list[Step]:
        self._held += 8 * len(plain)
        run = plain.copy()
        for rank, at in enumerate(exceptions):
            code: i64 = row[rank + 1]
            step = run[at]
            if code != step.mask or step.accesses or step.index in self._sleeps:
                run[at] = self._step(step.index, code)
        return run

    def _step(self, index: i64, code: i64) -> Step:
        mask = code & FULL_MASK
        if index in self._sleeps:
            return Step(self._instructions.sleeping(index, code >> SLEEP_SHIFT), mask)
        barrier, threads = code >> BARRIER_SHIFT & 15, code >> BARRIER_THREADS_SHIFT
        return Step(index, mask, code & ACCESSES != 0, barrier, threads)

    def stream(self, runs: list[list[Step]]) -> list[Step]:
        key = tuple([id(each) for each in runs])  # The entry keeps them alive.
        if key in self._streams:
            return self._streams[key][0]
        steps = joined_runs(runs)
        self._streams[key] = steps, runs
        self._held += len(steps)
        return steps

    def patterns(self, space: Space, width: int, masks: Array, offsets: Array) -> list[Lanes]:
        """One for each mask and row of offsets."""
        known = self._patterns.setdefault((space, width), {})
        if len(known) > _MAX_PATTERNS:
            known.clear()
        rows, patterns = LaneRows(space, width, masks, offsets), []
        for row, mask in enumerate(rows.masks):
            key = mask, rows.packed(row).tobytes()
            patterns.append(known.get(key) or known.setdefault(key, rows.pattern(row)))
        return patterns


@final
class LaneRows:
    """Masks, each with a row of offsets."""

    def __init__(self, space: Space, width: int, masks: Array, offsets: Array) -> None:
        self._space, self._width = space, width
        self.masks = vec[i64](masks.astype(np.int64).data)
        self._ends = vec[i64]([0] * (len(masks) + 1))
        for row, mask in enumerate(self.masks):
            self._ends[row + 1] = self._ends[row] + count_lanes(mask)
        is_full = self._ends[-1] == offsets.size
        self._active = (offsets.ravel() if is_full else offsets.compress(unpack_lanes(masks).ravel())).data

    def packed(self, row: i64) -> Any:
        return self._active[self._ends[row] : self._ends[row + 1]]

    def pattern(self, row: int) -> Lanes:
        return Lanes(self._space, self._width, self.masks[row], self.packed(row))


def joined_runs(runs: list[list[Step]]) -> list[Step]:
    steps: list[Step] = []
    for run in runs:
        steps += run
    return steps
