"""How much of a sample's data the rest of the grid uses too."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpusim.run.fast.footprint import Region

_MOST_READERS = 2.0  # Blocks drift apart, so of many readers only the leaders wait for DRAM.
_SOME_REUSE = 1.15


@dataclass(frozen=True)
class Reuse:
    """What becomes of the DRAM traffic that a sample would cause if it ran alone."""

    # For each region, the share that earlier blocks have left in the L2: these are hits.
    fetched_earlier: list[float] = field(default_factory=list)
    readers: float = 1.0  # Blocks that fetch each of the rest at once. All wait, but DRAM sends it once.
    writers: float = 1.0  # Blocks that write to each piece before the L2 writes it back, once.
    read_share: float = 0.0  # Of the sample's DRAM traffic.
    hot_share: float = 0.0  # Of the L2: what small, shared regions hold. A slice needs as much for them.
    l2_share: float = 1.0  # The sample's part of the other pieces that the chip has in use.
    pieces: float = 0.0  # What the whole grid reads and writes.
    at_capacity: bool = False  # The L2 catches some of the reuse and loses some, so its exact size matters.

    def dram_boost(self) -> float:
        """The bandwidth that a slice needs to get through its traffic as the chip gets through its own."""
        return 1 / ((1 - self.read_share) / self.writers + self.read_share / self.readers)

    def fabric_boost(self) -> float:
        """Likewise. A piece crosses once if any of its readers is in the far half."""
        crossings = 2 * (1 - math.pow(0.5, self.readers)) / self.readers
        return 1 / (1 - self.read_share + self.read_share * crossings)


class _Distinct(NamedTuple):
    """A region's pieces in each window of blocks, summed over the windows."""

    seen: float  # In the sample.
    total: float  # Estimated for all blocks.

    def users(self, share: float) -> float:
        """How many times as many as its share the sample has."""
        return max(1.0, self.seen / (share * self.total))


def estimate_reuse(regions: Sequence[Region], share: float, wave: int, capacity: int) -> Reuse:
    """Only blocks that run close together share data, so look at windows of them that fit in the L2."""
    if not regions:
        return Reuse(l2_share=share)
    blocks, window = len(regions[0].by_block), wave
    at_once = in_l2 = [_distinct(region, window, share) for region in regions]
    windows = math.ceil(blocks / wave)
    while window < blocks:
        window *= 2
        wider = [_distinct(region, window, share) for region in regions]
        if sum(each.total for each in wider) * min(1.0, window / blocks) > capacity:
            break
        in_l2, windows = wider, math.ceil(blocks / window)

    earlier = []
    waited = fetched = dirtied = written = 0.0
    for region, now, kept in zip(regions, at_once, in_l2, strict=True):
        once = kept.seen / kept.users(share)  # The sample's share of what the chip moves.
        if region.is_written:
            earlier.append(0.0)
            dirtied, written = dirtied + kept.seen, written + once
        else:
            missed = min(kept.seen, once * min(_MOST_READERS, now.users(share)))
            earlier.append(1 - missed / kept.seen)
            waited, fetched = waited + missed, fetched + once
    hot = [
        each for each in in_l2 if each.users(share) > _MOST_READERS and each.total / windows < capacity / 2
    ]
    others = [each for each in in_l2 if each not in hot]
    return Reuse(
        earlier,
        readers=waited / fetched if fetched else 1.0,
        writers=dirtied / written if written else 1.0,
        read_share=waited / (waited + dirtied),
        hot_share=min(1.0, sum(each.seen for each in hot) / windows / capacity),
        l2_share=sum(each.seen for each in others) / sum(each.total for each in others) if others else share,
        pieces=sum(each.total for each in in_l2),
        at_capacity=_is_at_capacity(in_l2, [_distinct(region, blocks, share) for region in regions], share),
    )


def _is_at_capacity(in_l2: list[_Distinct], whole: list[_Distinct], share: float) -> bool:
    partly_kept = sum(
        kept.total
        for kept, ever in zip(in_l2, whole, strict=True)
        if kept.users(share) > _SOME_REUSE and kept.total > _SOME_REUSE * ever.total
    )
    return partly_kept > sum(each.total for each in in_l2) / 3


def _distinct(region: Region, window: int, share: float) -> _Distinct:
    """Pieces that one sampled block uses, against those that two do, tell how many none uses.

    This is Chao and Lin's estimator for sampling without replacement (Biometrics 68, 2012). It takes all
    pieces to be about as popular, which is why each region has its own estimate.
    """
    windows = [region.by_block[first : first + window] for first in range(0, len(region.by_block), window)]
    users = np.concatenate([np.unique(np.concatenate(each), return_counts=True)[1] for each in windows])
    seen, once, twice = len(users), int(np.sum(users == 1)), int(np.sum(users == 2))
    if once == 0 or share >= 1:
        return _Distinct(seen, seen)
    blocks = len(windows[0])
    unseen = once * once / (2 * twice * blocks / max(1, blocks - 1) + once * share / (1 - share))
    # No window can use more than the buffer holds, and n random blocks span (n - 1) / (n + 1) of that.
    count = len(region.by_block)
    extent = int(region.pieces[-1] - region.pieces[0] + 1) * (count + 1) / max(1, count - 1)
    return _Distinct(seen, min(seen + unseen, extent * len(windows)))
