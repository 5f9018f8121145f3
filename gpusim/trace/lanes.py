"""The shape of a warp's memory access, and the footprints that follow from it."""

from typing import Final

from gpusim.isa.opcode import Action, Space
from gpusim.trace.banks import count_wavefronts

SECTOR_BYTES: Final = 32

_NOT_YET: Final[list[int]] = []


class Lanes:
    """Where each active lane points, relative to the first one.

    A kernel has few distinct patterns, so readers share them and footprints are worked out once.
    """

    def __init__(
        self, space: Space, width: int, mask: int, offsets: tuple[int, ...], skewed: int = 0
    ) -> None:
        self.space = space  # Never generic.
        self.width = width
        self.mask = mask  # Never 0. For LDSM, only the lanes that give a row.
        self.offsets = offsets  # In bytes, one for each set bit of the mask.
        # The lanes of an LDGSTS whose sector is split between two sectors of shared memory.
        self.skewed = skewed
        self._local = space is Space.LOCAL
        # Footprints depend only on the low bits of the base, its phase. Most patterns meet just one.
        self._phase = -1
        self._lines: list[int] = _NOT_YET
        self._lines_by_phase: dict[int, list[int]] | None = None
        self._repeats_by_phase: dict[int, list[int]] | None = None
        self._bank_phase = -1
        self._bank_action: Action | None = None
        self._wavefronts = 0
        self._distinct = 0
        self._skewed_lanes: Lanes | None = None

    def __reduce__(self) -> tuple[type["Lanes"], tuple[Space, int, int, tuple[int, ...], int]]:
        return Lanes, (self.space, self.width, self.mask, self.offsets, self.skewed)

    def lines(self, base: int) -> list[int]:
        """The 128-byte lines touched, each as `distance << 4 | sector mask`. Do not change the list.

        The distance is signed and counts from line `base >> 7`. A local access counts from line
        `base >> 2` of the warp's frame, which holds word w of lane i at byte `w * 128 + i * 4`.
        """
        phase = base & 3 if self._local else base & 127
        if phase != self._phase:
            self._change_phase(phase)
        return self._lines

    def repeats(self, base: int) -> list[int]:
        """For each entry of `lines`, the most lanes that point at one address in that line."""
        if self._repeats_by_phase is None:
            self._repeats_by_phase = {}
        phase = base & 127
        repeats = self._repeats_by_phase.get(phase)
        if repeats is None:
            most = {} if self._local else _most_repeats(phase, self.offsets)
            repeats = [most.get(entry >> 4, 1) for entry in self.lines(base)]
            self._repeats_by_phase[phase] = repeats
        return repeats

    def wavefronts(self, base: int, action: Action) -> int:
        """How many passes through the banks a shared-memory access takes."""
        phase = base & 3  # Moving every lane by whole words only rotates the banks.
        if phase != self._bank_phase or action is not self._bank_action:
            self._wavefronts = count_wavefronts(self._addresses_by_lane(phase), self.width, action)
            self._bank_phase = phase
            self._bank_action = action
        return self._wavefronts

    def skewed_lines(self, base: int) -> list[int]:
        """What `lines` gives for the skewed lanes alone."""
        if self._skewed_lanes is None:
            offsets = [
                offset for lane, offset in self._addresses_by_lane(0).items() if self.skewed >> lane & 1
            ]
            self._skewed_lanes = Lanes(self.space, self.width, self.skewed, tuple(offsets))
        return self._skewed_lanes.lines(base)

    def distinct(self) -> int:
        """The number of different addresses. The constant cache serves one at a time."""
        if not self._distinct:
            self._distinct = len(set(self.offsets))
        return self._distinct

    def _change_phase(self, phase: int) -> None:
        lines = None
        if self._phase >= 0:
            if self._lines_by_phase is None:
                self._lines_by_phase = {}
            self._lines_by_phase[self._phase] = self._lines
            lines = self._lines_by_phase.get(phase)
        if lines is None:
            lines = self._local_lines(phase) if self._local else self._global_lines(phase)
        self._phase = phase
        self._lines = lines

    def _global_lines(self, phase: int) -> list[int]:
        lines: list[int] = []
        last_byte = self.width - 1
        for offset in self.offsets:
            first, last = (phase + offset) >> 5, (phase + offset + last_byte) >> 5
            _touch(lines, first >> 2, first & 3)
            if last != first:  # Only a misaligned access straddles sectors.
                _touch(lines, last >> 2, last & 3)
        return lines

    def _local_lines(self, phase: int) -> list[int]:
        lines: list[int] = []
        for lane, address in self._addresses_by_lane(phase).items():
            for word in range(address >> 2, ((address + self.width - 1) >> 2) + 1):
                _touch(lines, word, lane >> 3)
        return lines

    def _addresses_by_lane(self, base: int) -> dict[int, int]:
        lanes = [lane for lane in range(32) if self.mask >> lane & 1]
        return {lane: base + self.offsets[rank] for rank, lane in enumerate(lanes)}


def _touch(lines: list[int], distance: int, sector: int) -> None:
    position = len(lines) - 1
    while position >= 0:  # Backwards, as neighbouring lanes usually share a line.
        entry = lines[position]
        if entry >> 4 == distance:
            lines[position] = entry | 1 << sector
            return
        position -= 1
    lines.append(distance << 4 | 1 << sector)


def _most_repeats(phase: int, offsets: tuple[int, ...]) -> dict[int, int]:
    hits: dict[int, int] = {}
    most: dict[int, int] = {}
    for offset in offsets:
        count = hits.get(offset, 0) + 1
        hits[offset] = count
        line = (phase + offset) >> 7
        if count > most.get(line, 1):
            most[line] = count
    return most
