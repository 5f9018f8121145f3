"""Where a segment lives: its L2 slices and its place in DRAM."""

from typing import Final, final

from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.plugins.hashing import AddressHash


def closed_up(line: i64, run: i64, takers: i64) -> i64:
    """A line's position among those of its own slice or channel, when each takes `run` lines in turn."""
    return line if takers == 1 else line // (run * takers) * run + line % run


@final
class AddressMap:
    """Slice s is in partition s mod the number of partitions, and so is GPC s."""

    def __init__(self, config: Architecture, hash: AddressHash) -> None:
        self.hash: Final = hash
        self.slices: i64 = config.l2.slices
        self.slice_segments: i64 = config.l2.interleave // 128
        self.partitions: i64 = config.l2.partitions
        self.gpcs: i64 = config.sm.gpcs
        self.channels: i64 = config.dram.channels
        self.banks: i64 = config.dram.banks
        self.chunk_segments: i64 = config.dram.interleave // 128
        self.row_segments: i64 = config.dram.row_size // 128

    def home(self, segment: i64) -> i64:
        """The slice that owns the segment and writes it back."""
        return self.hash.index(segment // self.slice_segments, self.slices)

    def nearest(self, home: i64, sm: i64) -> i64:
        """The slice that an SM asks: the home, or the one that keeps a copy in the SM's partition."""
        if self.partitions == 1:
            return home
        partition = sm % self.gpcs % self.partitions
        twin = home - home % self.partitions + partition
        return twin if twin < self.slices else partition

    def channel(self, segment: i64) -> i64:
        return self.hash.index(segment // self.chunk_segments, self.channels)

    def row(self, segment: i64) -> i64:
        """Numbered through all banks of the segment's channel."""
        return closed_up(segment, self.chunk_segments, self.channels) // self.row_segments

    def bank(self, row: i64) -> i64:
        return self.hash.index(row, self.banks)
