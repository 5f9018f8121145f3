"""The L2 writes lines back before it evicts them, to keep most of each set clean."""

from typing import Final, final

from librt.vecs import append, pop, remove, vec
from mypy_extensions import i64

from gpusim.config.schema import L2
from gpusim.hardware.memory.cache import Cache, Line
from gpusim.hardware.memory.packet import Packet, count_sectors


@final
class _Quota:
    """The lines of each set that have entered some state, such as dirty, oldest first."""

    def __init__(self, l2: L2, share: float) -> None:
        self.limit: i64 = round(share * l2.ways) * max(1, l2.line_size // 128)
        self.sets = vec[vec[Line]]()

    def admit(self, line: Line, number: i64) -> Line | None:
        """Into the set of that number. Returns the line over the quota, which may have left the state."""
        while len(self.sets) <= number:
            self.sets = append(self.sets, vec[Line]())
        lines = append(self.sets[number], line)
        oldest: Line | None = None
        if len(lines) > self.limit:
            lines, oldest = pop(lines, 0)
        self.sets[number] = lines
        return oldest

    def release(self, line: Line, number: i64) -> None:
        if number < len(self.sets) and line in self.sets[number]:
            self.sets[number] = remove(self.sets[number], line)


@final
class Cleaner:
    """Limits the dirty lines of each set, and those among them with partly written sectors."""

    def __init__(self, l2: L2, cache: Cache) -> None:
        self.cache: Final = cache
        self.dirty: Final = None if l2.dirty_share is None else _Quota(l2, l2.dirty_share)
        self.partial: Final = None if l2.partial_share is None else _Quota(l2, l2.partial_share)
        self.postponed: Final = _Quota(l2, l2.partial_share or 0)

    def count_gaps(self, line: Line, write: Packet) -> None:
        """Before its sectors become valid. A write is taken to fill gaps, not to repeat an earlier one."""
        if self.partial is not None and (write.gaps or line.gaps):
            known = count_sectors(write.sectors & (line.valid | line.pending))
            line.is_partial = line.gaps > 0
            line.gaps = max(0, line.gaps + write.gaps - 32 * known)
            if line.is_partial and not line.gaps:
                self.partial.release(line, self.cache.set_of(write.segment, write.sectors))

    def make_dirty(self, line: Line, write: Packet) -> vec[Line]:
        """Returns the lines that must now be written back."""
        was_dirty, line.dirty = line.dirty, line.dirty | write.sectors
        due = vec[Line]()
        if not line.is_kept:
            return append(due, line)
        if self.partial is not None and line.gaps and not line.is_partial:
            line.is_partial = True
            oldest = self.partial.admit(line, self.cache.set_of(write.segment, write.sectors))
            if oldest is not None and oldest.gaps:
                due = append(due, oldest)
        if self.dirty is not None and not was_dirty:
            oldest = self.dirty.admit(line, self.cache.set_of(write.segment, write.sectors))
            if oldest is not None and oldest.dirty and oldest not in due:
                due = append(due, oldest)
        return due

    def completed(self, line: Line, dram_is_busy: bool) -> Line | None:
        """Its gaps are filled. Returns the line to write back: while DRAM is busy, an earlier one or none."""
        if dram_is_busy and line.is_kept and line.dirty:
            return self.postponed.admit(line, self.cache.set_of(line.address >> 7, line.dirty))
        return line
