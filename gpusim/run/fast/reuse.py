"""How much of a sample's data the rest of the grid uses too, and how much of that the L2 catches.

This is Denning's working-set model. A cache holds what the last stretch of time has touched, and it misses as
often as that footprint grows when the stretch gets longer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpusim.run.fast.footprint import Region

Floats = NDArray[np.float64]

NEAR_WAVES = 2
_MOST_READERS = 2.0  # Blocks drift apart, so of many readers only the leaders wait for DRAM.
_FEW_USERS = 8
_MOMENTS = 8  # In a wave. Blocks that use a piece in the same one use it at once.
_FINEST_WINDOW = 1 / 64  # Of a wave.
_CAPACITY_MARGIN = 1.3  # Sets fill unevenly, and a sample's footprint is an estimate.


@dataclass(frozen=True)
class Reuse:
    """What becomes of the DRAM traffic that a sample would cause if it ran alone. Sizes are in pieces."""

    # For each region, the share that other blocks have brought to the L2: these are hits.
    fetched_earlier: list[float] = field(default_factory=list)
    readers: float = 1.0  # Blocks that fetch each of the rest at once. All wait, but DRAM sends it once.
    readers_in_step: float = 1.0  # The same, if blocks do not drift apart.
    writers: float = 1.0  # Blocks that write to each piece before the L2 writes it back, once.
    read_share: float = 0.0  # Of the sample's DRAM traffic.
    l2_share: float = 1.0  # What the slice needs of the L2 to keep its data as long as the chip does.
    lifetime: float = math.inf  # Waves for which the L2 keeps what is not used again.
    unsure_share: float = 0.0  # How much more the whole grid may fetch, as so few blocks were seen.
    least_fetched: float = 0.0  # By the whole grid, with somewhat more L2.
    most_fetched: float = 0.0  # And with somewhat less.
    written_back: float = 0.0  # By the whole grid, before it ends.
    fewer_written: float = 0.0  # Likewise, how many fewer are written back, and how many more.
    more_written: float = 0.0

    def dram_boost(self) -> float:
        """The bandwidth that a slice needs to get through its traffic as the chip gets through its own."""
        return 1 / ((1 - self.read_share) / self.writers + self.read_share / self.readers)

    def fabric_boost(self) -> float:
        """Likewise. A piece crosses once if any of its readers is in the far half."""
        crossings = 2 * (1 - math.pow(0.5, self.readers)) / self.readers
        return 1 / (1 - self.read_share + self.read_share * crossings)


class Coverage(NamedTuple):
    """How much of a grid a sample is."""

    share: float  # Of the blocks.
    slice_share: float  # What the slice stands for, which is more if waves were left out.
    blocks: int
    waves: int


class _Level(NamedTuple):
    """Each region's distinct pieces in each window of time, summed over the windows."""

    windows: int
    seen: Floats  # In the sample.
    total: Floats  # Estimated for all blocks.
    unsure: Floats  # How much more that may be.


class _Uses:
    """A region's touches, less those of pieces that are touched only once."""

    def __init__(self, region: Region) -> None:
        edges = np.diff(region.touches["piece"], prepend=-1, append=-1) != 0
        is_repeated = ~(edges[:-1] & edges[1:])
        self.stride = region.stride
        self._lone = len(is_repeated) - int(np.count_nonzero(is_repeated))
        self._is_first = edges[:-1][is_repeated]
        self._times, self._blocks = (region.touches[name][is_repeated] for name in ("time", "block"))

    def used_by(self, windows_a_wave: float, shift: float = 0, as_one: int = 0) -> list[int]:
        """How many pieces have no user, one, two and so on, counted anew in each window.

        A user is a block, or else all the blocks of `as_one` waves.
        """
        window = (self._times * windows_a_wave + shift).astype(np.int64)
        groups = np.cumsum(self._is_first | (np.diff(window, prepend=-1) != 0)) - 1
        uses = np.sort(groups << 32 | (self._times.astype(np.int64) // as_one if as_one else self._blocks))
        users = np.bincount(uses[np.diff(uses, prepend=-1) != 0] >> 32)
        counts = np.bincount(users, minlength=4)
        counts[1] += self._lone
        return [*map(int, counts)]


class WorkingSets:
    """The footprints of the whole run, of its halves, of its quarters and so on.

    `nearby` has those of NEAR_WAVES waves, from a denser sample. They stand for every short window.
    """

    def __init__(
        self, regions: Sequence[Region], coverage: Coverage, nearby: "WorkingSets | None" = None
    ) -> None:
        self._nearby = nearby
        self._regions = regions
        self._uses = [*map(_Uses, regions)]
        self._coverage = coverage
        self._levels: dict[tuple[int, float], _Level] = {}
        self._calibration = np.ones(len(regions))
        self._is_read = np.array([not region.is_written for region in regions], bool)
        self._extents = np.array([self._extent(region) for region in regions])
        self._private = np.array([region.private_pieces() for region in regions]) / coverage.share
        self._room = np.array([self._room_for_a_piece(region) for region in regions])

    def reuse(self, capacity: float, in_step_shares: Sequence[float]) -> Reuse:
        coverage = self._coverage
        if not self._regions:
            return Reuse(l2_share=coverage.slice_share)
        level, seen, total = self._misses(capacity)
        once = np.minimum(seen, coverage.share * total)  # The sample's share of what the chip moves.
        now, moment = (self._level(max(level.windows, parts * coverage.waves)) for parts in (1, _MOMENTS))
        readers = np.clip(now.seen / (coverage.share * now.total), 1, _MOST_READERS)
        # Neighbours that ask for a piece together all wait for it, however many they are.
        together = once + (seen - once) * np.array(in_step_shares)
        missed = np.where(self._is_read, np.clip(once * readers, together, seen), seen)
        in_step = np.clip(once * moment.seen / (coverage.share * moment.total), once, seen)[
            self._is_read
        ].sum()
        waited, fetched = missed[self._is_read].sum(), once[self._is_read].sum()
        dirtied, written = seen[~self._is_read].sum(), once[~self._is_read].sum()
        least, most = (self._misses(capacity * each)[2] for each in (_CAPACITY_MARGIN, 1 / _CAPACITY_MARGIN))
        # Reuse can hide on the borders between windows.
        least = np.minimum(least, self._misses(capacity * _CAPACITY_MARGIN, shift=1 / 2)[2])
        held = self._held(level)
        own = np.minimum(
            held, self._room * level.seen / level.windows * coverage.slice_share / coverage.share
        )
        return Reuse(
            (1 - missed / seen).tolist(),
            readers=waited / fetched if fetched else 1.0,
            readers_in_step=in_step / fetched if fetched else 1.0,
            writers=dirtied / written if written else 1.0,
            read_share=waited / (waited + dirtied),
            l2_share=own.sum() / held.sum(),
            lifetime=coverage.waves / level.windows * capacity / held.sum(),
            unsure_share=level.unsure[self._is_read].sum() / max(1.0, level.total[self._is_read].sum()),
            least_fetched=least[self._is_read].sum(),
            most_fetched=most[self._is_read].sum(),
            written_back=total[~self._is_read].sum()
            * max(0.0, 1 - capacity / self._held(self._level(1)).sum()),
            fewer_written=max(0.0, (total - least)[~self._is_read].sum()),
            more_written=max(0.0, (most - total)[~self._is_read].sum()),
        )

    def bounds(self, regions: Sequence[Region], waves: float) -> Floats:
        """The least and the most of each of `regions` that a window of so many waves touches.

        A footprint grows ever more slowly, so beyond the waves seen here it is under their straight line.
        """
        windows = 2 ** max(0, math.floor(math.log2(NEAR_WAVES / waves)))
        wide, narrow = (self._level(each).total / each for each in (windows, 2 * windows))
        most = np.maximum(narrow, wide) + np.maximum(0, wide - narrow) * 2 * (
            waves * windows / NEAR_WAVES - 1
        )
        is_part = np.array(
            [[bool(each.instructions & own.instructions) for own in self._regions] for each in regions]
        )
        return np.array(
            [is_part @ np.minimum(wide, most), np.where(is_part.any(axis=1), is_part @ most, np.inf)]
        )

    def _misses(self, capacity: float, shift: float = 0) -> tuple[_Level, Floats, Floats]:
        """The widest windows that fit, and each region's misses in the sample and in the whole grid."""
        whole = level = self._level(1)
        while self._held(level).sum() > capacity and level.windows * _FINEST_WINDOW < self._coverage.waves:
            level = self._level(2 * level.windows, shift)
        if level is whole:
            return level, level.seen, level.total
        wider = self._level(level.windows // 2, shift)

        def misses(fitting: Floats, next_wider: Floats, ever: Floats) -> Floats:
            first_window, growth = fitting / level.windows, 2 * next_wider - fitting
            return np.clip(first_window + growth * (1 - 1 / level.windows), ever, np.maximum(ever, fitting))

        return (
            level,
            misses(level.seen, wider.seen, whole.seen),
            misses(level.total, wider.total, whole.total),
        )

    def _held(self, level: _Level) -> Floats:
        """The room that each region takes in the L2 during one window."""
        return np.asarray(np.minimum(self._room * level.total / level.windows, self._extents))

    def _level(self, windows: int, shift: float = 0) -> _Level:
        key = windows, shift if windows > 1 else 0
        if key not in self._levels:
            seen, total, unsure = np.array(
                [self._distinct(index, *key) for index in range(len(self._regions))]
            ).T
            if windows == 1:  # An estimate that exceeds the buffer is as much too high for every window.
                self._calibration = np.minimum(1, self._extents / total)
            # An instruction that shares nothing shows data that no estimate from shared pieces may leave out.
            least, most = np.maximum(seen, self._private), self._extents * windows
            total, high = (np.clip(each * self._calibration, least, most) for each in (total, total + unsure))
            if self._nearby:
                low, top = windows * self._nearby.bounds(self._regions, self._coverage.waves / windows)
                total, high = (np.maximum(seen, np.clip(each, low, top)) for each in (total, high))
            self._levels[key] = _Level(windows, seen, total, high - total)
        return self._levels[key]

    def _distinct(self, index: int, windows: int, shift: float) -> Floats:
        """Pieces are about as popular within a region, which is why each has its own estimate."""
        uses, (share, _, blocks, waves), as_one = self._uses[index], self._coverage, 0
        # What neighbours share is known, so a chance pair of them must not pass for reuse across the grid.
        if self._nearby and (near := self._nearby.bounds(self._regions, NEAR_WAVES)[0, index]):
            seen = sum(uses.used_by(1 / NEAR_WAVES)) * uses.stride
            share, as_one = seen / (near * waves / NEAR_WAVES), NEAR_WAVES
        used_by = uses.used_by(windows / waves, shift, as_one)
        unseen, unsure = _unseen(used_by, share, max(2, blocks / min(windows, waves)))
        return np.array([each * uses.stride for each in (sum(used_by), sum(used_by) + unseen, unsure)])

    def _extent(self, region: Region) -> float:
        """The size of its buffer, of which n random blocks span (n - 1) / (n + 1). A few tell nothing."""
        blocks = int(np.count_nonzero(np.bincount(region.touches["block"])))
        if blocks < min(_FEW_USERS, self._coverage.blocks):
            return math.inf
        span = (region.last - region.first + 1) * (blocks + 1) / max(1, blocks - 1)
        return float(max(span, len(region.pieces()) * region.stride))

    def _room_for_a_piece(self, region: Region) -> float:
        """Half a line takes a whole one. What is written where it was read takes no more."""
        lines = region.pieces() >> 1
        lines = lines[np.diff(lines, prepend=-1) != 0]
        if region.is_written:
            for read in self._regions:
                if not read.is_written and read.first <= region.last and region.first <= read.last:
                    lines = lines[~np.isin(lines, read.pieces() >> 1)]
        return 2 * len(lines) / len(region.pieces())


def _unseen(used_by: list[int], share: float, blocks: float) -> tuple[float, float]:
    """Pieces that one sampled block uses, against those that two do, tell how many none uses.

    Also returns how many more they may be. If all pieces have as many users, this is Chao and Lin's
    estimator for sampling without replacement (Biometrics 68, 2012). If blocks pick pieces at random, users
    follow Poisson's distribution instead. The pieces that three blocks use tell which it is.
    """
    _, once, twice, thrice, *_ = used_by
    if not once or share >= 1:
        return 0.0, 0.0
    odds = share / (1 - share)
    if not twice:
        return once / odds, 0.0
    rate = 2 * twice / once * blocks / (blocks - 1)
    if_even, if_random = once / (rate + odds), once / rate * (1 - math.exp(-rate / odds))
    evenness = min(1.0, max(0.0, (rate - 3 * thrice / twice) / odds))
    unseen = evenness * if_even + (1 - evenness) * if_random
    # Both are too low if some pieces are far more popular than others. At most, no block shares the rest.
    skew = max(0.0, 1 - rate * twice / (3 * thrice)) if thrice else 0.0
    return unseen, max(if_random - unseen, skew * (once / odds - unseen) / 2)
