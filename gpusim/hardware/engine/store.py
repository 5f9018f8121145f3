"""The store through which the chip's units talk, and the wires that lead into it.

Every message carries the cycle at which it arrives, and none arrives sooner than its wire's latency. The
shortest of those is the store's window. A unit that wakes at cycle t already holds everything that can reach
it before t + window, and works through all of it before it yields. The result is the same as stepping one
cycle at a time.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, Final, final

import simpy
from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.engine.calendar import Calendar
from gpusim.hardware.engine.events import finished_put, fire, schedule, waiting_get
from gpusim.hardware.engine.message import NEVER, Message, stamp
from gpusim.hardware.engine.process import EndlessProcess

_ALARMS: Final = 256  # The cycles ahead for which an agenda finds the alarm that it has set already.

# SimPy's priorities. Plain processes go first in each cycle, so what they send can arrive in that same cycle.
PLAIN: Final = 1
UNITS: Final = 2


_NO_STEPS: Final[Iterator[Any]] = iter(())


@final
@mypyc_attr(acyclic=True)
class _Alarm:
    def __init__(self, cycle: i64, room: i64) -> None:
        self.cycle = cycle
        self.sleepers = vec[Store](capacity=room)


@final
class Agenda:
    """Wakes the stores of one cycle from one shared SimPy event.

    Waking early is harmless, so those whose window allows it wake only every `beat` cycles.
    """

    def __init__(
        self, env: simpy.Environment, priority: int = UNITS, look_ahead: i64 = NEVER, beat: i64 = 1
    ) -> None:
        self.env: Any = env
        self.priority = priority
        self.look_ahead = look_ahead  # A cap on every window. Tests set it to 1.
        self.beat = beat
        self.alarms = vec[_Alarm | None]([None] * _ALARMS)
        self.woken: i64 = 0  # By the last alarm.
        self.sent: i64 = 0

    def now(self) -> i64:
        """A user's process may have slept for part of a cycle."""
        now = self.env._now
        cycle: int = now if isinstance(now, int) else math.ceil(now)
        return cycle

    def wake(self, store: "Store", cycle: i64) -> None:
        alarm = self.alarms[cycle % _ALARMS]
        if alarm is None or alarm.cycle != cycle:
            alarm = self.alarms[cycle % _ALARMS] = _Alarm(cycle, self.woken)
            schedule(self.env, cycle, self.priority, self._ring, alarm)
        alarm.sleepers = append(alarm.sleepers, store)

    def close(self) -> None:
        self.alarms = vec[_Alarm | None]([None] * _ALARMS)

    def _ring(self, event: Any) -> None:
        alarm: _Alarm = event._value
        now, alarm.cycle = alarm.cycle, NEVER
        self.woken = len(alarm.sleepers)
        for store in alarm.sleepers:
            if store.wake_at == now:  # Otherwise something woke it sooner.
                store.ring(now, NEVER)


@final
class Store(simpy.Store):
    """A unit's input, ordered by arrival cycle and then by sender.

    `put` and `get` are SimPy's. Units use their timed and batched forms: `send`, `batch` and `take`.
    Its capacity is enforced where hardware enforces it, at the senders, which hold credits.
    """

    def __init__(self, agenda: Agenda) -> None:
        # SimPy's constructor looks through the whole class for methods to bind, and a chip has many.
        self._env, self._capacity, self.put_queue, self.get_queue = agenda.env, math.inf, [], []
        self.getters: list[Any] = self.get_queue
        self.agenda: Final = agenda
        self.calendar: Final = Calendar()
        self.window = agenda.look_ahead
        self.beat: i64 = 1
        self.horizon: i64 = 0  # Everything due before this cycle has been handed over.
        self.wake_at: i64 = NEVER
        self.neighbourhood: Store | None = None  # That of the unit which wakes it, in place of the agenda.
        self.has_credit = False
        # One event serves every batch, since a store has one reader.
        self.readers: list[Callable[[Any], None]] = []
        self.process: EndlessProcess | None = None  # A reader that keeps coming back stays subscribed.
        self.steps: Iterator[Any] = _NO_STEPS  # That one's.
        self.arrival: Final = simpy.Event(agenda.env)
        self.arrival.callbacks = self.readers
        self.arrival._ok = True
        self.arrival._value = None

    def put(self, item: Message) -> Any:  # type: ignore[override]
        """It arrives in this cycle, or in the next that the reader has not worked through."""
        self.narrow(0)
        self.send(item, max(self.agenda.now(), self.horizon), 0)
        return finished_put(self)

    def get(self) -> Any:
        """The next message, in the cycle at which it arrives."""
        self.window = self.beat = 1
        event = waiting_get(self)
        self.wake(max(self.calendar.first_due, self.agenda.now()))
        return event

    def send(self, message: Message, due: i64, sender: i64) -> None:
        self.agenda.sent += 1
        message.serial = self.agenda.sent
        self.relay(message, due, sender)

    def relay(self, message: Message, due: i64, sender: i64) -> None:
        """Pass a message on in its first sender's name, so that it keeps its place among equal arrivals."""
        assert due >= self.horizon, "a message was sent into its reader's past"
        stamp(message, due, sender)
        self.calendar.add(message, message.serial == self.agenda.sent)
        self.wake(due)

    def batch(self, deadline: i64 = NEVER) -> simpy.Event:
        """Fires when a message is due, or at `deadline`. The reader can then work up to `horizon`."""
        self.wake(min(deadline, self.calendar.first_due))
        return self.arrival

    def take(self) -> Message | None:
        """The next message of the batch, which is all that arrive before `horizon`."""
        return self.calendar.take() if self.calendar.first_due < self.horizon else None

    def take_credit(self) -> bool:
        """Whether a credit that its reader was waiting for has come back."""
        has_credit, self.has_credit = self.has_credit, False
        return has_credit

    def narrow(self, latency: i64) -> None:
        """Messages may come this soon after they are sent."""
        if latency < self.window:
            self.window = max(1, latency)
            self.beat = min(self.window, self.agenda.beat)
            if self.horizon:
                self.horizon = min(self.horizon, self.agenda.now() + self.window)

    def wake(self, cycle: i64) -> None:
        if cycle >= self.wake_at:
            return
        self.wake_at = cycle - cycle % self.beat
        outer = self.neighbourhood
        if outer is None:
            self.agenda.wake(self, self.wake_at)
            return
        self.wake_at = max(self.wake_at, min(cycle, self.horizon))
        if cycle >= outer.horizon:  # Otherwise its turn comes before the neighbourhood sleeps.
            outer.wake(max(self.wake_at, outer.horizon))

    def ring(self, now: i64, limit: i64) -> None:
        if self.process is not None or self.readers:
            self.wake_at = NEVER
            self.horizon = min(now + self.window, limit)
            self._resume_reader()
            return
        while self.getters and self.calendar.first_due <= now:
            fire(self.getters.pop(0), self.calendar.take())
        self.wake_at = NEVER
        if self.getters:
            self.wake(self.calendar.first_due)

    def _resume_reader(self) -> None:
        if self.process is None:
            resume: Any = self.readers.pop()
            if not isinstance(getattr(resume, "__self__", None), EndlessProcess):
                resume(self.arrival)
                return
            self.process = resume.__self__
            self.steps = resume.__self__.steps
        for event in self.steps:  # Compiled, this is quicker than `next`.
            if event is not self.arrival and self.process is not None:
                self.process.wait_for(event)
                self.process = None
            return

    def close(self) -> None:
        self.process, self.steps = None, _NO_STEPS
        self.readers.clear()
        self.getters.clear()
        self.calendar.clear()


@final
@mypyc_attr(acyclic=True)
class Wire:
    """A way into a store, and the least time that it takes."""

    def __init__(self, store: Store, latency: i64) -> None:
        self.store: Final = store
        self.latency = latency
        store.narrow(latency)

    def send(self, message: Message, cycle: i64, sender: i64) -> None:
        """The message leaves at `cycle`. `sender` is its rank among those that arrive together."""
        self.store.send(message, cycle + self.latency, sender)

    def deliver_at(self, message: Message, due: i64, sender: i64) -> None:
        """For a message that takes longer than the wire's latency."""
        self.store.send(message, due, sender)

    def retime(self, latency: i64) -> None:
        self.latency = latency
        self.store.narrow(latency)
