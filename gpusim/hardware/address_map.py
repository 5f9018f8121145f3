"""Where a line lives: its L2 slices and its place in DRAM."""

from typing import final

from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.errors import InputError
from gpusim.hardware.hashing import AddressHash, closed_up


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
        return self._index(line // self.slice_lines, self.slices)

    def nearest(self, home: i64, sm: i64) -> i64:
        """The slice that an SM asks: the home, or the one that keeps a copy in the SM's partition."""
        if self.partitions == 1:
            return home
        partition = sm % self.gpcs % self.partitions
        twin = home - home % self.partitions + partition
        return twin if twin < self.slices else partition

    def channel(self, line: i64) -> i64:
        return self._index(line // self.chunk_lines, self.channels)

    def row(self, line: i64) -> i64:
        """Numbered through all banks of the line's channel."""
        return closed_up(line, self.chunk_lines, self.channels) // self.row_lines

    def bank(self, row: i64) -> i64:
        return self._index(row, self.banks)

    def _index(self, number: i64, count: i64) -> i64:
        index = self.hash.index(number, count)
        if index < 0 or index >= count:
            name = type(self.hash).__name__
            raise InputError(f"{name}.index({number}, {count}) gave {index}. It must give 0 to {count - 1}.")
        return index
