"""Where a line lives: its L2 slices and its place in DRAM."""

from typing import final

from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.hashing import AddressHash, checked_index, closed_up


@final
class AddressMap:
    """Slice s is in partition s mod the number of partitions, and so is GPC s."""

    def __init__(self, config: Architecture, hash: AddressHash) -> None:
        self.hash = hash
        self.slices: i64 = config.l2.slices
        self.slice_lines: i64 = config.l2.interleave // 128
        self.partitions: i64 = config.l2.partitions
        self.gpcs: i64 = config.sm.gpcs
        self.channels: i64 = config.dram.channels
        self.banks: i64 = config.dram.banks
        self.chunk_lines: i64 = config.dram.interleave // 128
        self.row_lines: i64 = config.dram.row_size // 128

    def home(self, line: i64) -> i64:
        """The slice that owns the line and writes it back."""
        return checked_index(self.hash, line // self.slice_lines, self.slices)

    def nearest(self, home: i64, sm: i64) -> i64:
        """The slice that an SM asks: the home, or the one that keeps a copy in the SM's partition."""
        if self.partitions == 1:
            return home
        partition = sm % self.gpcs % self.partitions
        twin = home - home % self.partitions + partition
        return twin if twin < self.slices else partition

    def channel(self, line: i64) -> i64:
        return checked_index(self.hash, line // self.chunk_lines, self.channels)

    def row(self, line: i64) -> i64:
        """Numbered through all banks of the line's channel."""
        return closed_up(line, self.chunk_lines, self.channels) // self.row_lines

    def bank(self, row: i64) -> i64:
        return checked_index(self.hash, row, self.banks)
