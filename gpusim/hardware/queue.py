"""The store through which components talk, and the bandwidth and credits that limit a sender.

Every message carries the cycle at which it arrives, and none arrives sooner than its queue's latency. So a
component that wakes at cycle t already holds everything that can reach it before t + latency, and works
through that whole window before it yields. The result is the same as stepping one cycle at a time.
"""

from collections.abc import Callable
from typing import Any, Final, final

import simpy
from mypy_extensions import mypyc_attr

NEVER: Final = 1 << 44
_SENDER_BITS: Final = 16


@mypyc_attr(acyclic=True)
class Message:
    due: int = 0
    order: int = 0  # The due cycle, then the sender: the arbitration among equal arrivals.


@final
class Agenda:
    """Wakes the queues of one cycle from one shared SimPy timeout."""

    def __init__(self, env: simpy.Environment, look_ahead: int = NEVER) -> None:
        self.env = env
        self.look_ahead = look_ahead  # A cap on every window. Tests set it to 1.
        self.now = 0
        self.sleepers: dict[int, list[Queue]] = {}

    def wake(self, queue: "Queue", cycle: int) -> None:
        sleepers = self.sleepers.get(cycle)
        if sleepers is None:
            self.sleepers[cycle] = [queue]
            simpy.Timeout(self.env, cycle - self.env.now, cycle).callbacks.append(self._ring)
        else:
            sleepers.append(queue)

    def _ring(self, timeout: Any) -> None:
        now: int = timeout.value
        self.now = now
        for queue in self.sleepers.pop(now):
            if queue.wake_at == now:  # Otherwise something woke it sooner.
                queue.deliver(now)


@final
class Queue(simpy.Store):
    """A component's input: a store with a latency, ordered by arrival cycle and then by sender.

    Its capacity is enforced where hardware enforces it, at the senders, which hold credits.
    """

    def __init__(self, agenda: Agenda, latency: int) -> None:
        super().__init__(agenda.env)
        self.items: list[Message] = []
        self.agenda = agenda
        self.latency = latency
        self.window = min(latency, agenda.look_ahead)
        self.horizon = 0  # Everything due before this cycle has been handed over.
        self.wake_at = NEVER
        # One event serves every get, since a queue has one reader.
        self.readers: list[Callable[[Any], None]] = []
        self.arrival = simpy.Event(agenda.env)
        self.arrival.callbacks = self.readers
        self.arrival._ok = True
        self.arrival._value = None

    def put(self, message: Message, cycle: int, delay: int, sender: int) -> None:  # type: ignore[override]
        """Send at `cycle`. It arrives after `delay`, or after the queue's latency if that is longer."""
        due = cycle + (delay if delay > self.latency else self.latency)
        assert due >= self.horizon, "a message was sent into its reader's past"
        order = due << _SENDER_BITS | sender
        message.due = due
        message.order = order
        items = self.items
        high = len(items)
        if high == 0 or items[high - 1].order <= order:
            items.append(message)
        else:
            low = 0
            while low < high:
                middle = (low + high) >> 1
                if items[middle].order <= order:
                    low = middle + 1
                else:
                    high = middle
            items.insert(low, message)
        self.wake(due)

    def get(self, deadline: int) -> simpy.Event:  # type: ignore[override]
        """The event that fires when a message is due, or at `deadline`."""
        if self.items:
            deadline = min(deadline, self.items[0].due)
        self.wake(deadline)
        return self.arrival

    def wake(self, cycle: int) -> None:
        if cycle < self.wake_at:
            self.wake_at = cycle
            self.agenda.wake(self, cycle)

    def deliver(self, now: int) -> None:
        self.wake_at = NEVER
        self.horizon = now + self.window
        self.readers.pop()(self.arrival)

    def close(self) -> None:
        self.readers.clear()
        self.items.clear()

    def discard(self, count: int) -> None:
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
        self.cycles_per_unit = cycles_per_unit
        self.free_at = 0.0

    def book(self, cycle: int, units: float) -> int:
        """Take the link from `cycle` or as soon after as it is free. Returns the cycle of the start."""
        start = self.free_at
        if start <= cycle:
            self.free_at = cycle + units * self.cycles_per_unit
            return cycle
        self.free_at = start + units * self.cycles_per_unit
        return int(start)


@final
@mypyc_attr(acyclic=True)
class Credits:
    """A sender's slots in a queue that is served in order. A freed slot returns with a latency."""

    def __init__(self, slots: int, owner: Queue) -> None:
        self.free_from = [0] * slots  # A ring: the cycle from which each slot can be used.
        self.taken = 0
        self.returned = slots
        self.owner = owner
        self.wanted = False

    def take(self) -> int:
        """Take a slot and return the cycle from which it is free. NEVER means none: the owner is woken."""
        if self.taken == self.returned:
            self.wanted = True
            return NEVER
        self.taken += 1
        return self.free_from[(self.taken - 1) % len(self.free_from)]

    def give_back(self, cycle: int) -> None:
        self.free_from[self.returned % len(self.free_from)] = cycle
        self.returned += 1
        if self.wanted:
            self.wanted = False
            self.owner.wake(cycle)
