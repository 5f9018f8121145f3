"""The program's allocations, and which parts of them a launch can reach.

As in a conservative collector, any word that could be a pointer counts as one. It reaches a piece: an
allocation, or a tensor where PyTorch has said how it cuts one up.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.runtime.capture.driver import Driver, DriverError
from gpusim.runtime.capture.events import PAGE, Change
from gpusim.runtime.capture.writer import Mirror, Writer

_LEAD: Final = 256 << 10  # A pointer may lie this far before its data, as one to a padded image does.


@dataclass(eq=False)
class Area:
    address: int
    size: int
    is_mapped: bool = False  # By cuMemMap, where a tensor may go on into the next.
    is_pinned: bool = False  # Whether it is the host's.
    mirror: Mirror | None = None

    @property
    def end(self) -> int:
        return self.address + self.size


class Span(NamedTuple):
    """Whole pages of an area."""

    area: Area
    offset: int
    size: int

    def refresh(self, driver: Driver, writer: Writer) -> Iterator[tuple[Change | None, Array]]:
        """Store its pages that have changed, a stretch at a time. Each comes with all its words."""
        area = self.area
        area.mirror = mirror = area.mirror or Mirror(writer, area.address, area.size)
        for offset, data in driver.read(area.address + self.offset, self.size, area.is_pinned):
            runs = mirror.update(self.offset + offset, data)
            words = data[: len(data) // 8 * 8].view(np.uint64)
            yield Change(region=mirror.number, runs=runs) if runs else None, words


class _Pieces:
    """Those that one launch has been found to reach so far."""

    def __init__(self, areas: Iterable[Area], cuts: list[int]) -> None:
        self._areas = sorted(areas, key=lambda each: each.address)
        self._starts = [each.address for each in self._areas]
        mapped = [each for each in self._areas if each.is_mapped]
        seams = {each.address for each in mapped} & {each.end for each in mapped}
        edges = {*self._starts, *(each.end for each in self._areas)} - seams
        self._bounds = np.array(sorted(edges.union(cuts, [0] * (not edges))), np.uint64)
        self._reached = np.zeros(len(self._bounds), bool)  # By the bound at which each starts.

    def follow(self, words: Array) -> list[Span]:
        """The new ones that these words point into, or nearly."""
        bounds, lead, count = self._bounds, np.uint64(_LEAD), len(self._bounds)
        near = words[(words + lead >= bounds[0]) & (words <= bounds[-1])]
        firsts = np.bincount(np.searchsorted(bounds[1:], near), minlength=count)
        ends = np.bincount(np.searchsorted(bounds[:-1], near + lead, side="right"), minlength=count)
        new = ((firsts - ends).cumsum() > 0) & ~self._reached
        self._reached |= new
        stretches = bounds[np.diff(new, prepend=False)].reshape(-1, 2).tolist()
        return [span for low, high in stretches for span in self._within(low, high)]

    def _within(self, low: int, high: int) -> Iterator[Span]:
        for area in self._areas[
            max(0, bisect_right(self._starts, low) - 1) : bisect_left(self._starts, high)
        ]:
            if low < area.end:
                offset = max(0, low - area.address) // PAGE * PAGE
                yield Span(area, offset, min(area.size, -((area.address - high) // PAGE) * PAGE) - offset)


class Areas:
    def __init__(self) -> None:
        self._areas: dict[int, Area] = {}
        self._cuts: list[int] = []  # Where tensors start and end, in order. A freed one keeps its place.

    def __iter__(self) -> Iterator[Area]:
        return iter(self._areas.values())

    def add(self, area: Area) -> None:
        self._areas[area.address] = area
        self._replace_cuts(area.address, area.end, [])

    def add_tensor(self, address: int, size: int) -> None:
        self._replace_cuts(address, address + size, [address, address + size])

    def _replace_cuts(self, low: int, high: int, cuts: list[int]) -> None:
        self._cuts[bisect_left(self._cuts, low) : bisect_right(self._cuts, high)] = cuts

    def remove(self, address: int, size: int = 1) -> None:
        gone = [address] if size == 1 else [each for each in self._areas if 0 <= each - address < size]
        for each in gone:
            self._areas.pop(each, None)

    def is_device(self, address: int) -> bool:
        return any(each.address <= address < each.end and not each.is_pinned for each in self)

    def snapshot(self, driver: Driver, writer: Writer, roots: Iterable[Area], words: Array) -> list[Span]:
        """Bring the capture up to date with these areas, and all that they and these words can reach."""
        whole = dict.fromkeys(roots)
        pieces = _Pieces((each for each in self if each not in whole), self._cuts)
        found, kept = [Span(each, 0, each.size) for each in whole] + pieces.follow(words), []
        for span in found:
            try:
                for change, contents in span.refresh(driver, writer):
                    found += pieces.follow(contents)
                    if change:
                        writer.write(change)
                kept.append(span)
            except DriverError:  # It has gone in some way that is not followed.
                self.remove(span.area.address)
        return kept
