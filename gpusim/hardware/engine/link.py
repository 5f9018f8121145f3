"""The bandwidth and the credits that limit a sender."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Store

TICK_BITS: Final = 12  # Rates need not be whole cycles, so they are kept in fractions of one: ticks.


def ticks(cycles: float) -> i64:
    return max(1, round(cycles * (1 << TICK_BITS)))


def whole_cycles(duration: i64) -> i64:
    """Of some ticks, rounded up."""
    return (duration + (1 << TICK_BITS) - 1) >> TICK_BITS


@final
@mypyc_attr(acyclic=True)
class Link:
    """Bandwidth: a wire or an array that moves one thing at a time."""

    def __init__(self, cycles_per_unit: float) -> None:
        self.ticks_per_unit = ticks(cycles_per_unit)
        self.began: i64 = 0  # Its last booking, in ticks.
        self.busy_until: i64 = 0
        self.free_at: i64 = 0  # The cycle in which that ends.

    def book(self, cycle: i64, units: i64) -> i64:
        """Take the link from `cycle` or as soon after as it is free. Returns the cycle of the start."""
        return self.occupy(cycle, units * self.ticks_per_unit)

    def carry(self, cycle: i64, size: i64) -> i64:
        """The same, for bytes on a link whose unit is a flit of 32."""
        return self.occupy(cycle, size * self.ticks_per_unit + 31 >> 5)

    def occupy(self, cycle: i64, duration: i64) -> i64:
        """The same, for a number of ticks."""
        self.began = max(self.busy_until, cycle << TICK_BITS)
        self.busy_until = self.began + duration
        self.free_at = self.busy_until >> TICK_BITS
        return self.began >> TICK_BITS

    def idle_from(self) -> i64:
        return whole_cycles(self.busy_until)


@final
@mypyc_attr(acyclic=True)
class Credits:
    """A sender's slots in a queue that is served in order. A freed slot returns with a latency."""

    def __init__(self, slots: i64, owner: Store) -> None:
        self.free_from: Final = vec[i64]([0] * slots)  # A ring: the cycle from which each slot can be used.
        self.taken: i64 = 0
        self.returned = slots
        self.owner: Final = owner
        self.wanted = False

    def take(self) -> i64:
        """Take a slot and return the cycle from which it is free. NEVER means none: the owner is woken."""
        if self.taken == self.returned:
            self.wanted = True
            return NEVER
        self.taken += 1
        return self.free_from[(self.taken - 1) % len(self.free_from)]

    def give_back(self, cycle: i64) -> None:
        self.free_from[self.returned % len(self.free_from)] = cycle
        self.returned += 1
        if self.wanted:
            self.wanted = False
            self.owner.has_credit = True
            self.owner.wake(cycle)
