"""Where the lanes of many warps point, each relative to its warp's first executing lane.

Regular code has few such patterns, however many warps it has, and keeps them from one access to the next.
"""

from functools import lru_cache, reduce
from operator import or_
from typing import Final

import numpy as np

from gpusim.emulator.arrays import LANES, Array, all_equal, either

_SAMPLE: Final = 72  # Warps: more than two blocks.
_HASH_WEIGHTS: Final = np.random.default_rng(0).integers(1, 1 << 62, 1 << 10) | 1


class Layout:
    def __init__(self, addresses: Array, masks: Array, period: int = 1) -> None:
        """Idle lanes point where their warp's first executing lane does. Rows may repeat after a `period`."""
        self.firsts = addresses[:, 0].astype(np.int64)  # By warp, or one for all.
        self.patterns: dict[object, object] = {}  # What the recorder has made of it.
        count = len(masks)
        if addresses.shape[1] == 1:
            offsets = np.zeros((1, LANES), np.int64)
        else:
            offsets = _repeating(addresses, 1 if count % period else period)
        if len(offsets) == 1 and all_equal(masks):
            self.masks, self.offsets, self.kinds = masks[:1], offsets, np.zeros(1, np.intp)
            return
        if len(offsets) == count > _SAMPLE and len(classify(offsets[:_SAMPLE])[0]) == _SAMPLE:  # Irregular.
            self.masks, self.offsets, self.kinds = masks, offsets, np.arange(count)
            return
        examples, kinds = classify(offsets)
        kinds = np.tile(kinds, count // len(kinds))
        self.offsets = offsets.take(examples, axis=0)
        if not all_equal(masks):
            _, examples, others = np.unique(kinds << 32 | masks, True, True)
            self.offsets, kinds = self.offsets.take(kinds[examples], axis=0), others
        # The distinct masks and rows of offsets, and which of them each warp has, or one for all.
        self.masks, self.kinds = masks[examples], kinds

    def reach(self) -> tuple[int, int, int]:
        """The lowest and the highest address, and the bits in which any differs from the lowest."""
        if len(self.offsets) == 1:
            below, above, bits = _summary(self.offsets.tobytes())
            lows = highs = self.firsts
        else:
            below, above, bits = 0, 0, either(self.offsets)
            rows = np.arange(0, self.offsets.size, LANES)  # Unlike `min`, `argmin` is quick along short rows.
            lows = self.firsts + self.offsets.take(rows + self.offsets.argmin(axis=1)).take(self.kinds)
            highs = self.firsts + self.offsets.take(rows + self.offsets.argmax(axis=1)).take(self.kinds)
        low, high = lows.item(lows.argmin()), highs.item(highs.argmax())
        return low + below, high + above, bits | either(self.firsts - low) if low < high else bits

    def runs(self, width: int) -> tuple[int, int]:
        """Powers of two: how many lanes in a row have one address, and how many one element after another."""
        row = self.offsets[:1].tobytes()
        runs = _run(row, 0), _run(row, width)
        return runs if runs == (1, 1) or all_equal(self.offsets) else (1, 1)

    def from_starts(self, starts: Array, shift: int, run: int = 1) -> Array:
        """By [warp, run]: each warp's start, plus the offset of the run. Bytes are divided by 2^shift."""
        offsets = self.offsets[:, ::run]
        places: Array = starts[:, None] + (offsets if len(offsets) == 1 else offsets.take(self.kinds, axis=0))
        places >>= shift
        return places


@lru_cache(maxsize=1 << 10)
def _summary(row: bytes) -> tuple[int, int, int]:
    """Of one warp's offsets: the least, the greatest, and the bits that any has."""
    offsets = memoryview(row).cast("q").tolist()
    return min(offsets), max(offsets), reduce(or_, offsets)


@lru_cache(maxsize=1 << 10)
def _run(row: bytes, stride: int) -> int:
    offsets: list[int] = memoryview(row).cast("q").tolist()
    breaks = LANES
    for lane in range(1, LANES):
        if offsets[lane] - offsets[lane - 1] != stride:
            if lane % 2:
                return 1
            breaks |= lane
    return breaks & -breaks


def _repeating(addresses: Array, block: int) -> Array:
    """The offsets of the first warp or the first block, if all others repeat those, or else of every warp."""
    if len(addresses) > 2 * block:
        flat, steps = addresses.ravel(), np.empty(addresses.shape, addresses.dtype)
        np.subtract(flat[1:], flat[:-1], out=steps.ravel()[:-1])
        steps[:, -1] = 0
        if all_equal(steps.reshape(-1, block * LANES)):
            addresses = addresses[: 1 if all_equal(steps[:block]) else block]
    return np.asarray(addresses - addresses[:, :1], np.int64)


def classify(table: Array) -> tuple[Array, Array]:
    """An example of each distinct row, and which of those each row is."""
    if table.shape[1] == 1:
        return np.unique(table[:, 0], True, True)[1:]
    if len(table) > 1:
        _, examples, kinds = np.unique(
            table @ _HASH_WEIGHTS.take(np.arange(table.shape[1]), mode="wrap"), True, True
        )
        if len(examples) < len(table) and (table.take(examples[kinds], axis=0) == table).all():
            return examples, kinds
    return np.arange(len(table)), np.arange(len(table))  # All differ, or hashes collided.
