"""The counters or registers that a warp's instructions wait on."""

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.program.op import Op
from gpusim.trace.limits import MAX_STATIC_INSTRUCTIONS

_UNREAD: Final = 1 << 16  # An unread operand counts for more than any DEPBAR lets stay pending.
_PRODUCER_BITS: Final = 19
assert MAX_STATIC_INSTRUCTIONS < 1 << _PRODUCER_BITS


@final
@mypyc_attr(acyclic=True)
class Hazards:
    """A chip has some 100,000 of these, so each is packed into two neighbouring words.

    The first counts the results whose time is not known yet. The second holds the cycle and the producer
    of the last result whose time is known.
    """

    def __init__(self) -> None:
        self.words = vec[i64]()
        self.unread: i64 = 0  # Instructions that wait to send their operands to the LSU.
        self.read_at: i64 = 0  # When the last of those that have been sent frees its registers.

    def reserve(self, count: i64) -> None:
        missing: i64 = 2 * count - len(self.words)
        if missing > 0:
            self.words = extend(self.words, vec[i64]([0] * missing))

    def pending(self, hazard: i64) -> i64:
        return self._word(2 * hazard)

    def ready_at(self, hazard: i64) -> i64:
        return self._word(2 * hazard + 1) >> _PRODUCER_BITS

    def producer(self, hazard: i64) -> i64:
        """The index of an op, or NONE."""
        return (self._word(2 * hazard + 1) & (1 << _PRODUCER_BITS) - 1) - 1

    def expect(self, op: Op) -> None:
        """Its result will come back in a message."""
        for hazard in op.needs.writes:
            self.words[2 * hazard] += 1

    def returned(self, op: Op, cycle: i64) -> None:
        for hazard in op.needs.writes:
            self.words[2 * hazard] -= 1
            self._clear_at(hazard, cycle, op)

    def written_at(self, op: Op, cycle: i64) -> None:
        for hazard in op.needs.writes:
            self._clear_at(hazard, cycle, op)

    def freed_at(self, op: Op, cycle: i64) -> None:
        """Its source registers may be overwritten from then on."""
        for hazard in op.needs.holds:
            self._clear_at(hazard, cycle, op)

    def queued(self, op: Op) -> None:
        """It waits to send its operands to the LSU."""
        self.unread += 1
        for hazard in op.needs.holds:
            self.words[2 * hazard] += _UNREAD

    def sent(self, op: Op, read_at: i64) -> None:
        self.unread -= 1
        self.read_at = max(self.read_at, read_at)
        for hazard in op.needs.holds:
            self.words[2 * hazard] -= _UNREAD
            self._clear_at(hazard, read_at, op)

    def _clear_at(self, hazard: i64, cycle: i64, producer: Op) -> None:
        result = cycle << _PRODUCER_BITS | producer.index + 1
        if result > self._word(2 * hazard + 1):
            self.words[2 * hazard + 1] = result

    def _word(self, position: i64) -> i64:
        return self.words[position]  # Compiled, a plain index spares the vector's reference count.
