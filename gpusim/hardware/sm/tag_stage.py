"""The L1's tag stage: the lines that an instruction touches, and how long it takes to look them up."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.memory.packet import count_sectors, widened
from gpusim.trace.lanes import Lanes

# Each warp slot has a frame for its threads' stacks, above any global address.
_LOCAL_SEGMENTS: Final = 1 << 50
_FRAME_SEGMENTS: Final = (1 << 22) + 1031  # Room for 16 MiB stacks, skewed so that frames spread over banks.


@final
class TagStage:
    """An entry is `distance << 4 | sectors`, as `Lanes.lines` gives them."""

    def __init__(self, config: Architecture, sm: i64) -> None:
        self.first_frame: i64 = sm * config.sm.max_warps
        self.line_size: i64 = config.l1.line_size
        self.request_size: i64 = min(config.l1.line_size, config.l2.line_size)  # A request is for one line.
        self.per_cycle: i64 = config.l1.tags_per_cycle
        self.banks: i64 = config.l1.banks or 0
        self.bank_bits: i64 = max(1, ((config.l1.banks or 1) - 1).bit_length())
        self.sector_bits: i64 = config.l1.line_size.bit_length() - 6  # Of a sector's place in its line.

    def first_segment(self, issued: Issued, lanes: Lanes) -> i64:
        """That from which its entries count."""
        if lanes.is_local:
            return (
                _LOCAL_SEGMENTS + (self.first_frame + issued.warp.slot) * _FRAME_SEGMENTS + (issued.base >> 2)
            )
        return issued.base >> 7

    def requests(self, entries: vec[i64]) -> vec[i64]:
        return entries if self.request_size >= 128 else _split(entries, self.request_size)

    def gaps(self, issued: Issued, lanes: Lanes) -> vec[i64]:
        """For each request of a store, the bytes of its sectors that it leaves out. Empty for a stack's."""
        gaps = vec[i64]()
        if not lanes.is_local:
            filled = lanes.filled(issued.base)
            for position, entry in enumerate(lanes.lines(issued.base)):
                sectors = count_sectors(entry & 15)
                missing = max(0, 32 * sectors - filled[position])
                if self.request_size >= 128:
                    gaps = append(gaps, missing)
                    continue
                for piece in _split(vec[i64]([entry]), self.request_size):
                    gaps = append(gaps, missing * count_sectors(piece & 15) // sectors)
        return gaps

    def cycles(self, issued: Issued, lanes: Lanes) -> i64:
        entries = lanes.lines(issued.base)
        if len(entries) == 1 and self.line_size >= 128:
            return 1
        first = self.first_segment(issued, lanes)
        lines = vec[i64](capacity=len(entries))
        for entry in entries if self.line_size >= 128 else _split(entries, self.line_size):
            line = (first + (entry >> 4) << 2 | _lowest(entry)) >> self.sector_bits
            if self.line_size <= 128 or line not in lines:
                lines = append(lines, line)
        return max((len(lines) + self.per_cycle - 1) // self.per_cycle, self._most_in_a_bank(lines))

    def _most_in_a_bank(self, lines: vec[i64]) -> i64:
        """A line's bank is the XOR of its number's digits, so that any power-of-two stride spreads evenly."""
        most: i64 = 0
        if self.banks:
            counts = vec[i64]([0] * self.banks)
            for line in lines:
                shift = self.bank_bits
                while shift < 63:
                    line, shift = line ^ line >> shift, 2 * shift
                bank = line % self.banks
                counts[bank] += 1
                most = max(most, counts[bank])
        return most


def _lowest(sectors: i64) -> i64:
    return 0 if sectors & 1 else 1 if sectors & 2 else 2 if sectors & 4 else 3


def _split(entries: vec[i64], size: i64) -> vec[i64]:
    pieces = vec[i64]()
    for entry in entries:
        left = entry & 15
        while left:
            sectors = left & widened(left & -left, size)
            pieces = append(pieces, entry & ~15 | sectors)
            left ^= sectors
    return pieces
