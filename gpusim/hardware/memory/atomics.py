"""The unit with which an L2 slice performs atomics."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import L2
from gpusim.hardware.engine.link import TICK_BITS, ticks
from gpusim.hardware.memory.packet import Packet, count_sectors

_LINES: Final = 16  # Of which it remembers the last floating-point result.


@final
class AtomicUnit:
    """A pipeline of sectors, in which a floating-point atomic follows the last one on its line."""

    def __init__(self, l2: L2, clock: float) -> None:
        self.interval = ticks(l2.atomic_interval * clock)
        self.latency = ticks(l2.atomic_latency * clock)
        self.segments: Final = vec[i64]([-1] * _LINES)
        self.ready_at: Final = vec[i64]([0] * _LINES)  # In ticks.

    def duration(self, atomic: Packet) -> i64:
        """The ticks for which it takes the slice. Its lanes at one address go one after another."""
        duration = count_sectors(atomic.sectors) * self.interval * (2 if atomic.float_bits == 64 else 1)
        return duration + (atomic.repeats - 1) * (self.latency if atomic.float_bits else self.interval)

    def perform(self, atomic: Packet, entered: i64) -> i64:
        """Given the tick at which it took the slice, returns the cycle at which it has its operand."""
        if atomic.float_bits:
            entry = atomic.segment % _LINES
            if self.segments[entry] == atomic.segment:
                entered = max(entered, self.ready_at[entry])
            self.segments[entry] = atomic.segment
            self.ready_at[entry] = entered + atomic.repeats * self.latency
        return entered >> TICK_BITS
