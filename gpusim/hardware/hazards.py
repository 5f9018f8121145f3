"""The counters or registers that a warp's instructions wait on."""

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.op import Op
from gpusim.hardware.stalls import LONG_SCOREBOARD

UNREAD: Final = 1 << 16  # An unread operand counts for more than any DEPBAR lets stay pending.
_PRODUCER_BITS: Final = 19  # Room for MAX_STATIC_INSTRUCTIONS.
_STATE_BITS: Final = 5


@final
@mypyc_attr(acyclic=True)
class Hazards:
    """A chip has some 100,000 of these, so each is packed into two neighbouring words.

    The first holds the count of results whose time is not known yet, and the state of a warp that waits
    for those. The second holds the cycle and the producer of the last result whose time is known.
    """

    def __init__(self) -> None:
        self.words = vec[i64]()

    def reserve(self, count: i64) -> None:
        missing: i64 = 2 * count - len(self.words)
        if missing > 0:
            self.words = extend(self.words, vec[i64]([0] * missing))

    def pending(self, hazard: i64) -> i64:
        return self.words[2 * hazard] >> _STATE_BITS

    def state(self, hazard: i64) -> i64:
        return self.words[2 * hazard] & (1 << _STATE_BITS) - 1 or LONG_SCOREBOARD

    def ready_at(self, hazard: i64) -> i64:
        return self.words[2 * hazard + 1] >> _PRODUCER_BITS

    def producer(self, hazard: i64) -> i64:
        """The index of an op, or NONE."""
        return (self.words[2 * hazard + 1] & (1 << _PRODUCER_BITS) - 1) - 1

    def add_pending(self, hazard: i64, count: i64) -> None:
        self.words[2 * hazard] += count * (1 << _STATE_BITS)

    def expect(self, hazard: i64, state: i64) -> None:
        self.words[2 * hazard] = (self.pending(hazard) + 1) << _STATE_BITS | state

    def clear_at(self, hazard: i64, cycle: i64, producer: Op) -> None:
        result = cycle << _PRODUCER_BITS | producer.index + 1
        if result > self.words[2 * hazard + 1]:
            self.words[2 * hazard + 1] = result
