"""The three ways in which a line gives its lanes' addresses."""

from typing import Final

from gpusim.isa.opcode import Space
from gpusim.trace.accelsim.fields import DELTAS, STRIDE, parse_number
from gpusim.trace.accelsim.operands import Form, LineError
from gpusim.trace.lanes import Lanes
from gpusim.trace.limits import MAX_ADDRESS

WINDOW_BYTES: Final = 1 << 24  # Of the generic addresses that map to shared or to local memory.


def parse_lanes(form: Form, space: Space, mask: int, encoding: int, first_address: int, text: str) -> Lanes:
    """The pattern that `text`, the rest of a line after its first address, describes."""
    used_mask = mask & form.lane_mask
    count = used_mask.bit_count()
    tokens = text.split()
    needed = 1 if encoding == STRIDE else mask.bit_count() - 1
    if len(tokens) < needed:
        raise LineError(f"the line ends before it has given an address to each lane of mask {mask:08x}")

    offsets = [0]
    offset = 0
    stride = _distance(tokens[0]) if encoding == STRIDE else 0
    for rank in range(count - 1):
        if encoding == STRIDE:
            offset += stride
        elif encoding == DELTAS:
            offset += _distance(tokens[rank])
        elif tokens[rank].startswith("0x"):
            offset = parse_number(tokens[rank], 16, "address") - first_address
        else:
            raise LineError(f"the address {tokens[rank][:40]!r} does not start with 0x")
        if not -MAX_ADDRESS <= offset <= MAX_ADDRESS:
            raise LineError("a lane's address is out of range")
        offsets.append(offset)
    return Lanes(space, form.width, used_mask, tuple(offsets))


def _distance(token: str) -> int:
    try:
        return int(token)
    except ValueError:
        raise LineError(f"the address step {token[:40]!r} is not a decimal number") from None
