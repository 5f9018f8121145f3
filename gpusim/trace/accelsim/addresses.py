"""The three ways in which a line gives its lanes' addresses."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.isa.opcode import Space
from gpusim.trace.accelsim.fields import DELTAS, STRIDE
from gpusim.trace.accelsim.known import KnownLine
from gpusim.trace.accelsim.lines import Lines
from gpusim.trace.accelsim.operands import LineError
from gpusim.trace.lanes import Lanes, count_lanes
from gpusim.trace.limits import MAX_ADDRESS

WINDOW_BYTES: Final = 1 << 24  # Of the generic addresses that map to shared or to local memory.
_MAX_PATTERNS: Final = 1 << 12
_KEY_BITS: Final = (1 << 40) - 1
_SHARED: Final = Space.SHARED  # Looked up once, because an enum's attributes are slow.

_patterns: Final[dict[int, Lanes]] = {}  # Shared by all instructions, and so are their footprints.


@final
class Addresses:
    """Reads what follows a line's first address."""

    def __init__(self) -> None:
        self.lowest: i64 = 0  # Of the offsets that were read last.
        self._offsets: Final = vec[i64]([0] * 32)

    def read(self, lines: Lines, known: KnownLine, space: Space, first: i64) -> Lanes:
        mask = known.step.mask & known.lane_mask
        count = count_lanes(mask)
        stride: i64 = 0
        if known.encoding == STRIDE:
            stride = _next_lane(lines, known).step()
            if known.lanes is not None and stride == known.stride and known.lanes.space is space:
                self.lowest = min(0, stride * (count - 1))
                return known.lanes

        offset: i64 = 0
        key, self.lowest = mask, 0
        for rank in range(1, count):
            if known.encoding == STRIDE:
                offset += stride
            elif known.encoding == DELTAS:
                offset += _next_lane(lines, known).step()
            else:
                offset = _next_lane(lines, known).listed_address() - first
            if not -MAX_ADDRESS <= offset <= MAX_ADDRESS:
                raise LineError("a lane's address is out of range")
            self._offsets[rank] = offset
            self.lowest = min(self.lowest, offset)
            key = (key * 8191 + offset) & _KEY_BITS
        if known.encoding != STRIDE:
            for _ in range(count, known.step.threads):  # Lanes that give an LDSM no row.
                _next_lane(lines, known).skip_field()
        known.lanes, known.stride = self._pattern(key, space, known.form.width, mask, count), stride
        return known.lanes

    def _pattern(self, key: i64, space: Space, width: i64, mask: i64, count: i64) -> Lanes:
        key = key << 10 ^ width << 1 ^ i64(space is _SHARED)
        lanes = _patterns.get(key)
        if lanes is None or not self._fits(lanes, space, width, mask):
            if len(_patterns) >= _MAX_PATTERNS:
                _patterns.clear()
            lanes = _patterns[key] = Lanes(space, width, mask, self._offsets[:count])
        return lanes

    def _fits(self, lanes: Lanes, space: Space, width: i64, mask: i64) -> bool:
        if lanes.space is not space or lanes.width != width or lanes.mask != mask:
            return False
        return all(offset == self._offsets[rank] for rank, offset in enumerate(lanes.packed))


def _next_lane(lines: Lines, known: KnownLine) -> Lines:
    if not lines.has_field():
        mask = int(known.step.mask)
        raise LineError(f"the line ends before it has given an address to each lane of mask {mask:08x}")
    return lines
