"""Where the lanes of many warps point, each relative to its warp's first executing lane.

Regular code has few such patterns, however many warps it has, and keeps them from one access to the next.
"""

from functools import lru_cache, reduce
from operator import or_, sub
from typing import Final

import numpy as np

from gpusim.emulator.arrays import LANES, Array, all_equal, spread

_HASH_WEIGHTS: Final = np.random.default_rng(0).integers(1, 1 << 62, 1 << 10) | 1


class Layout:
    def __init__(self, addresses: Array, masks: Array, period: int = 1) -> None:
        """Idle lanes point where their warp's first executing lane does. Rows may repeat after a `period`."""
        self.firsts = addresses[:, 0].astype(np.int64)  # By warp, or one for all.
        self.patterns: dict[object, object] = {}  # What the recorder has made of it.
        self._count = count = len(masks)
        if addresses.shape[1] == 1:
            offsets = np.zeros((1, LANES), np.int64)
        else:
            offsets = _repeating(addresses, 1 if count % period else period)
        if len(offsets) == 1 and all_equal(masks):
            self.masks, self.offsets, self.kinds = masks[:1], offsets, np.zeros(1, np.intp)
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
            below, above, bits, _ = _summary(self.offsets.tobytes())
            lows = highs = self.firsts
        else:
            below, above, bits = 0, 0, either(self.offsets)
            lows = self.firsts + self.offsets.min(axis=1).take(self.kinds)
            highs = self.firsts + self.offsets.max(axis=1).take(self.kinds)
        low, high = lows.item(lows.argmin()), highs.item(highs.argmax())
        return low + below, high + above, bits | either(self.firsts - low) if low < high else bits

    def stride(self) -> int | None:
        """The bytes from each lane to the next, if that is the same for all."""
        return _summary(self.offsets[:1].tobytes())[3] if all_equal(self.offsets) else None

    def from_starts(self, starts: Array, shift: int = 0) -> Array:
        """By [warp, lane]: each warp's start, plus its offsets in units of 2^shift bytes."""
        offsets = self.offsets >> shift
        offsets = offsets if len(offsets) == 1 else offsets.take(self.kinds, axis=0)
        return spread(starts[:, None] + offsets, self._count)


@lru_cache(maxsize=1 << 10)
def _summary(row: bytes) -> tuple[int, int, int, int | None]:
    """Of one warp's offsets: the least, the greatest, the bits that any has, and their stride."""
    offsets = memoryview(row).cast("q").tolist()
    is_even = offsets[-1] == (LANES - 1) * offsets[1] and len(set(map(sub, offsets[1:], offsets))) == 1
    return min(offsets), max(offsets), reduce(or_, offsets), offsets[1] if is_even else None


def either(values: Array) -> int:
    """The bits that are set in any."""
    return int(np.bitwise_or.reduce(values, axis=None))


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
    if len(table) > 1:
        _, examples, kinds = np.unique(
            table @ _HASH_WEIGHTS.take(np.arange(table.shape[1]), mode="wrap"), True, True
        )
        if len(examples) < len(table) and (table.take(examples[kinds], axis=0) == table).all():
            return examples, kinds
    return np.arange(len(table)), np.arange(len(table))  # All differ, or hashes collided.
