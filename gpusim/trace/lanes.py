"""The shape of a warp's memory access, and the footprints that follow from it."""

from collections.abc import Iterable
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.isa.opcode import Action, Space
from gpusim.trace.banks import INACTIVE, count_wavefronts

SECTOR_BYTES: Final = 32

Rows = tuple[tuple[int, int], ...]

# Looked up once, because an enum's attributes are slow.
_LOCAL: Final = Space.LOCAL
_SHARED: Final = Space.SHARED
_CLUSTER: Final = Space.CLUSTER


@final
@mypyc_attr(acyclic=True)
class Lanes:
    """Where each active lane points, relative to the first one.

    A kernel has few distinct patterns, so readers share them and footprints are worked out once.
    """

    def __init__(
        self,
        space: Space,
        width: int,
        mask: int,
        offsets: Iterable[int],
        skewed: int = 0,
        rows: Rows | None = None,
        cuts: int = 0,
    ) -> None:
        self.space = space  # Never generic.
        self.width = width
        self.mask = mask  # Never 0. For LDSM, only the lanes that give a row.
        self.packed = vec[i64](offsets)  # In bytes, one for each set bit of the mask.
        self._offsets: tuple[int, ...] | None = None
        # The lanes of an LDGSTS whose sector is split between two sectors of shared memory.
        self.skewed = skewed
        # And those that share a line with the lane before, but not a 128-byte row of shared memory.
        self.cuts = cuts
        # Only for a bulk copy: the offset and bytes of each contiguous run that is in bounds.
        self.rows = rows
        self.is_local = space is _LOCAL
        self.is_shared = space is _SHARED
        self.is_remote = space is _CLUSTER
        # Footprints depend only on the low bits of the base, its phase. Most patterns meet just one.
        self._phase: i64 = -1
        self._lines = vec[i64]()
        self._phases = vec[i64]()  # Earlier ones,
        self._lines_by_phase = vec[vec[i64]]()  # and their lines.
        self._repeats_phase: i64 = -1
        self._repeats = vec[i64]()
        self._bank_phase: i64 = -1
        self._bank_action: Action | None = None
        self._wavefronts: i64 = 0
        self._distinct = vec[i64]()
        self._filled_phase: i64 = -1
        self._filled = vec[i64]()
        self._parts: list[Lanes] | None = None

    def __reduce__(self) -> tuple[type["Lanes"], tuple[object, ...]]:
        return Lanes, (self.space, self.width, self.mask, self.offsets, self.skewed, self.rows, self.cuts)

    @property
    def offsets(self) -> tuple[int, ...]:
        """`packed`, in a form that can be hashed. It takes four times the room."""
        if self._offsets is None:
            self._offsets = tuple(self.packed)
        return self._offsets

    def lines(self, base: i64) -> vec[i64]:
        """The 128-byte lines touched, each as `distance << 4 | sector mask`. Do not change them.

        The distance is signed and counts from line `base >> 7`. A local access counts from line
        `base >> 2` of the warp's frame, which holds word w of lane i at byte `w * 128 + i * 4`.
        """
        phase = base & 3 if self.is_local else base & 127
        if phase != self._phase:
            self._change_phase(phase)
        return self._lines

    def repeats(self, base: i64) -> vec[i64]:
        """For each entry of `lines`, the most lanes that point at one address in that line."""
        phase = base & 127
        if phase != self._repeats_phase:
            lines = self.lines(base)
            self._repeats_phase, self._repeats = phase, vec[i64]([1] * len(lines))
            if not self.is_local and self.distinct() < len(self.packed):
                for offset in self.distinct_offsets():
                    position = _position_of(lines, phase + offset >> 7)
                    lanes: i64 = sum(1 for each in self.packed if each == offset)
                    self._repeats[position] = max(self._repeats[position], lanes)
        return self._repeats

    def wavefronts(self, base: i64, action: Action) -> i64:
        """How many passes through the banks a shared-memory access takes."""
        phase = base & 3  # Moving every lane by whole words only rotates the banks.
        if phase != self._bank_phase or action is not self._bank_action:
            self._wavefronts = count_wavefronts(self._addresses_by_lane(phase), self.width, action)
            self._bank_phase = phase
            self._bank_action = action
        return self._wavefronts

    def parts(self) -> "list[Lanes]":
        """Those of an LDGSTS whose sectors can each go straight to one row of shared memory, unshifted."""
        if self._parts is None:
            by_lane = self._addresses_by_lane(0)
            masks: dict[tuple[int, int], int] = {}
            for lane in range(32):
                key = (self.cuts & (2 << lane) - 1).bit_count(), self.skewed >> lane & lane & 1
                masks[key] = masks.get(key, 0) | self.mask & 1 << lane
            self._parts = [
                Lanes(
                    self.space, self.width, mask, tuple([int(by_lane[i]) for i in range(32) if mask >> i & 1])
                )
                for mask in masks.values()
                if mask
            ]
        return self._parts

    def distinct(self) -> int:
        return len(self.distinct_offsets())

    def distinct_offsets(self) -> vec[i64]:
        """In the order of the lanes."""
        if len(self._distinct) == 0:
            self._distinct = vec[i64](capacity=len(self.packed))
            for offset in self.packed:
                if offset not in self._distinct:
                    self._distinct = append(self._distinct, offset)
        return self._distinct

    def filled(self, base: i64) -> vec[i64]:
        """For each entry of `lines`, the bytes that a global access covers in that line."""
        phase = base & 127
        if phase != self._filled_phase and self.rows is not None:
            self._filled_phase, self._filled = phase, _cover(phase, self.rows)[1]
        elif phase != self._filled_phase:
            lines = self.lines(base)
            self._filled_phase, self._filled = phase, vec[i64]([0] * len(lines))
            for offset in self.distinct_offsets():
                self._filled[_position_of(lines, phase + offset >> 7)] += self.width
        return self._filled

    def _change_phase(self, phase: i64) -> None:
        if self._phase >= 0 and self._phase not in self._phases:
            self._phases = append(self._phases, self._phase)
            self._lines_by_phase = append(self._lines_by_phase, self._lines)
        self._phase = phase
        for position, earlier in enumerate(self._phases):
            if earlier == phase:
                self._lines = self._lines_by_phase[position]
                return
        if self.rows is not None:
            self._lines = _cover(phase, self.rows)[0]
        else:
            self._lines = self._local_lines(phase) if self.is_local else self._global_lines(phase)

    def _global_lines(self, phase: i64) -> vec[i64]:
        lines = vec[i64](capacity=4)
        last_byte: i64 = self.width - 1
        for offset in self.packed:
            address = phase + offset
            first, last = address >> 5, (address + last_byte) >> 5
            lines = _touched(lines, first >> 2, first & 3)
            if last != first:  # Only a misaligned access straddles sectors.
                lines = _touched(lines, last >> 2, last & 3)
        return lines

    def _local_lines(self, phase: i64) -> vec[i64]:
        lines = vec[i64]()
        for lane, address in enumerate(self._addresses_by_lane(phase)):
            if address != INACTIVE:
                for word in range(address >> 2, ((address + self.width - 1) >> 2) + 1):
                    lines = _touched(lines, word, lane >> 3)
        return lines

    def _addresses_by_lane(self, base: i64) -> vec[i64]:
        addresses = vec[i64]([INACTIVE] * 32)
        mask: i64 = self.mask
        rank: i64 = 0
        for lane in range(i64(32)):
            if mask >> lane & 1:
                addresses[lane] = base + self.packed[rank]
                rank += 1
        return addresses


def count_lanes(mask: i64) -> i64:
    """The set bits of a warp's mask. Compiled, `bit_count` would be a slow call."""
    mask -= mask >> 1 & 0x55555555
    mask = (mask & 0x33333333) + (mask >> 2 & 0x33333333)
    return (mask + (mask >> 4) & 0x0F0F0F0F) * 0x01010101 >> 24 & 63


def _position_of(lines: vec[i64], distance: i64) -> i64:
    """Or -1. It searches backwards, as neighbouring lanes usually share a line."""
    position: i64 = len(lines) - 1
    while position >= 0 and lines[position] >> 4 != distance:
        position -= 1
    return position


def _touched(lines: vec[i64], distance: i64, sector: i64) -> vec[i64]:
    position = _position_of(lines, distance)
    if position < 0:
        return append(lines, distance << 4 | 1 << sector)
    lines[position] |= 1 << sector
    return lines


def _cover(phase: i64, rows: Rows) -> tuple[vec[i64], vec[i64]]:
    """What `lines` and `filled` give for rows. Only neighbouring rows are taken to share a line."""
    lines, filled = vec[i64](), vec[i64]()
    for offset, size in rows:
        start: i64 = phase + offset
        end: i64 = start + size
        while start < end:
            stop: i64 = min(end, (start | 127) + 1)
            sectors: i64 = (2 << ((stop - 1) >> 5 & 3)) - (1 << (start >> 5 & 3))
            last: i64 = len(lines) - 1
            if last >= 0 and lines[last] >> 4 == start >> 7:
                lines[last] |= sectors
                filled[last] = min(128, filled[last] + stop - start)
            else:
                lines, filled = append(lines, start >> 7 << 4 | sectors), append(filled, stop - start)
            start = stop
    return lines, filled
