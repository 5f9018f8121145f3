"""The store through which components talk, and the bandwidth and credits that limit a sender.

Every message carries the cycle at which it arrives, and none arrives sooner than its queue's latency. So a
component that wakes at cycle t already holds everything that can reach it before t + latency, and works
through that whole window before it yields. The result is the same as stepping one cycle at a time.
"""

from collections.abc import Callable
from typing import Any, Final, final

import simpy
from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

NEVER: Final = 1 << 44
TICK_BITS: Final = 12  # Rates need not be whole cycles, so they are kept in fractions of one: ticks.
_SENDER_BITS: Final = 16


def ticks(cycles: float) -> i64:
    return round(cycles * (1 << TICK_BITS))


@mypyc_attr(acyclic=True)
class Message:
    due: i64 = 0
    order: i64 = 0  # The due cycle, then the sender: the arbitration among equal arrivals.


@final
class Agenda:
    """Wakes the queues of one cycle from one shared SimPy timeout."""

    def __init__(self, env: simpy.Environment, look_ahead: i64 = NEVER) -> None:
        self.env = env
        self.look_ahead = look_ahead  # A cap on every window. Tests set it to 1.
        self.now: i64 = 0
        self.sleepers: dict[int, list[Queue]] = {}

    def wake(self, queue: "Queue", cycle: i64) -> None:
        sleepers = self.sleepers.get(cycle)
        if sleepers is None:
            self.sleepers[cycle] = [queue]
            simpy.Timeout(self.env, cycle - self.now, cycle).callbacks.append(self._ring)
        else:
            sleepers.append(queue)

    def _ring(self, timeout: Any) -> None:
        now: i64 = timeout.value
        self.now = now
        for queue in self.sleepers.pop(now):
            if queue.wake_at == now:  # Otherwise something woke it sooner.
                queue.deliver(now)


@final
class Queue(simpy.Store):
    """A component's input: a store with a latency, ordered by arrival cycle and then by sender.

    Its capacity is enforced where hardware enforces it, at the senders, which hold credits.
    """

    def __init__(self, agenda: Agenda, latency: i64) -> None:
        super().__init__(agenda.env)
        self.items: list[Message] = []
        self.last_order: i64 = 0
        self.agenda = agenda
        self.latency = latency
        self.window = min(latency, agenda.look_ahead)
        # Waking a little early is harmless, and lets the queues of neighbouring cycles share a timeout.
        self.beat: i64 = max(1, self.window // 2)
        self.horizon: i64 = 0  # Everything due before this cycle has been handed over.
        self.wake_at: i64 = NEVER
        # One event serves every get, since a queue has one reader.
        self.readers: list[Callable[[Any], None]] = []
        self.arrival = simpy.Event(agenda.env)
        self.arrival.callbacks = self.readers
        self.arrival._ok = True
        self.arrival._value = None

    def put(self, message: Message, cycle: i64, delay: i64, sender: i64) -> None:  # type: ignore[override]
        """Send at `cycle`. It arrives after `delay`, or after the queue's latency if that is longer."""
        due = cycle + (delay if delay > self.latency else self.latency)
        assert due >= self.horizon, "a message was sent into its reader's past"
        order = due << _SENDER_BITS | sender
        message.due = due
        message.order = order
        items = self.items
        high: i64 = len(items)
        if high == 0 or self.last_order <= order:
            self.last_order = order
            items.append(message)
        else:
            low: i64 = 0
            while low < high:
                middle = (low + high) >> 1
                if items[middle].order <= order:
                    low = middle + 1
                else:
                    high = middle
            items.insert(low, message)
        self.wake(due)

    def get(self, deadline: i64) -> simpy.Event:  # type: ignore[override]
        """The event that fires when a message is due, or at `deadline`."""
        if self.items:
            deadline = min(deadline, self.items[0].due)
        self.wake(deadline)
        return self.arrival

    def wake(self, cycle: i64) -> None:
        if cycle < self.wake_at:
            self.wake_at = cycle - cycle % self.beat
            self.agenda.wake(self, self.wake_at)

    def deliver(self, now: i64) -> None:
        self.wake_at = NEVER
        self.horizon = now + self.window
        self.readers.pop()(self.arrival)

    def close(self) -> None:
        self.readers.clear()
        self.items.clear()

    def discard(self, count: i64) -> None:
        """Drop the first messages, which the reader has taken."""
        if count == len(self.items):
            self.items.clear()
        else:
            del self.items[:count]


@final
@mypyc_attr(acyclic=True)
class Link:
    """Bandwidth: a wire or an array that moves one thing at a time."""

    def __init__(self, cycles_per_unit: float) -> None:
        self.ticks_per_unit = ticks(cycles_per_unit)
        self.busy_until: i64 = 0  # In ticks.
        self.free_at: i64 = 0  # The cycle in which that falls.

    def book(self, cycle: i64, units: i64) -> i64:
        """Take the link from `cycle` or as soon after as it is free. Returns the cycle of the start."""
        return self.occupy(cycle, units * self.ticks_per_unit)

    def occupy(self, cycle: i64, duration: i64) -> i64:
        """The same, for a number of ticks."""
        start = max(self.busy_until, cycle << TICK_BITS)
        self.busy_until = start + duration
        self.free_at = self.busy_until >> TICK_BITS
        return start >> TICK_BITS


@final
@mypyc_attr(acyclic=True)
class Credits:
    """A sender's slots in a queue that is served in order. A freed slot returns with a latency."""

    def __init__(self, slots: i64, owner: Queue) -> None:
        self.free_from = vec[i64]([0] * slots)  # A ring: the cycle from which each slot can be used.
        self.taken: i64 = 0
        self.returned = slots
        self.owner = owner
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
            self.owner.wake(cycle)
