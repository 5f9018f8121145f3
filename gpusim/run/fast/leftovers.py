"""What one kernel leaves in the L2 for the next, where it was not simulated whole."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpusim.hardware.memory.l2_contents import L2Contents
from gpusim.results.records import KernelRecord
from gpusim.run.fast.footprint import PIECE_BYTES, Region

_BUFFER_GAP = (2 << 20) // PIECE_BYTES  # Sampled pieces less than 2 MiB apart are taken for one buffer.
_MOST_PROBES = 2048
_PARTS = 32  # Of a kernel's time.
_WARMTH_STEPS = 50


def resident_share(region: Region, holds: Callable[[int], bool], lifetime: float) -> float:
    """The part of it that is in the L2 from before, and is used before the kernel has pushed it out."""
    firsts = region.first_touches()
    probes = firsts[:: 1 + len(firsts) // _MOST_PROBES]
    # A full L2 gives up its old lines at an even rate.
    survival = np.clip(2 * (1 - probes["time"] / lifetime), 0, 1)
    return float(np.mean(survival * [holds(piece >> 1) for piece in probes["piece"].tolist()]))


def warmth(resident: Sequence[float]) -> tuple[int, ...]:
    """The same for shares that are about the same."""
    return tuple(round(share * _WARMTH_STEPS) for share in resident)


def leave_in(l2: L2Contents, regions: Sequence[Region], sampled: bool, lifetime: float) -> None:
    """Warm the L2 as the kernel would have: with these lines, or with the buffers that they lie in."""
    end = max((region.touches["time"].max() for region in regions), default=0.0)
    start = max(0.0, end - 2 * lifetime)
    runs: list[tuple[float, int, int, bool]] = []
    for region in regions:
        lasts = region.last_touches()
        pieces, times = lasts["piece"], lasts["time"]
        # Each line stands for those up to the next one, which blocks outside the sample touch.
        gaps = np.r_[np.diff(pieces), 1]
        sizes = np.where(sampled & (gaps < _BUFFER_GAP), gaps, 1)
        parts = np.floor((times - start) / (end - start or 1) * _PARTS)
        heads = np.flatnonzero(np.r_[True, (sizes < gaps)[:-1] | (np.diff(parts) != 0)])
        totals = np.add.reduceat(sizes, heads)
        columns = zip(parts[heads].tolist(), pieces[heads].tolist(), totals.tolist(), strict=True)
        runs += [(*run, region.is_dirtied) for run in columns]
    for part, first, size, dirty in sorted(runs):
        if part >= 0:
            l2.fill(first * PIECE_BYTES, size * PIECE_BYTES, dirty=dirty)


class Dirt(NamedTuple):
    """The writes that wait in the L2, which a later kernel pays for when it pushes them out. In bytes."""

    capacity: float
    recent: float = 0.0  # The lines among which they lie.
    dirty: float = 0.0

    def evicted_by(self, record: KernelRecord) -> float:
        overflow = self.recent + _allocated(record) - self.capacity
        return self.dirty * min(1.0, max(0.0, overflow) / self.recent) if self.dirty else 0.0

    def after(self, record: KernelRecord) -> "Dirt":
        counters, evicted = record.counters, self.evicted_by(record)
        recent = min(self.capacity, self.recent + _allocated(record))
        written = 32 * (counters["l2.write_sectors"] + counters["l2.atomic_sectors"])
        own = written - max(0.0, counters["dram.write_bytes"] - evicted)
        return Dirt(self.capacity, recent, min(recent, max(own, self.dirty - evicted)))


def _allocated(record: KernelRecord) -> float:
    return 32 * (record.counters["l2.fill_sectors"] + record.counters["l2.write_misses"])
