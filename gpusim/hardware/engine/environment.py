# interpreted: users' processes call it as they would SimPy's own.
"""The SimPy environment, which knows whose each process is."""

from collections.abc import Generator, Iterator
from typing import Any

import simpy


class Environment(simpy.Environment):
    """A process belongs to whatever owns the process that started it."""

    def __init__(self) -> None:
        super().__init__()
        self.failed: list[OwnedProcess] = []

    def process(self, generator: Generator[Any, Any, Any]) -> simpy.Process:
        owner = self.active_owner()
        return simpy.Process(self, generator) if owner is None else OwnedProcess(self, generator, owner)

    def forget_events(self) -> None:
        for *_, event in self._queue:
            event.callbacks.clear()  # A process and the event that it waits for hold each other.
        self._queue.clear()

    def active_owner(self) -> Any:
        return getattr(self.active_process, "owner", None)

    def next_owner(self) -> Any:
        """That of the first process with an owner that is due to run."""
        return next((owner for *_, event in sorted(self._queue) for owner in _owners_waiting(event)), None)

    def culprit(self) -> "OwnedProcess | None":
        """The process whose exception nothing has caught."""
        return next((process for process in self.failed if not process.defused), None)


class OwnedProcess(simpy.Process):
    def __init__(self, env: Environment, generator: Generator[Any, Any, Any], owner: object) -> None:
        super().__init__(env, generator)
        self.owner = owner
        self.taken = getattr(env.active_process, "taken", None)  # What a port gave it last.
        self.callbacks.append(_note_failure)


def _owners_waiting(event: simpy.Event) -> Iterator[object]:
    """For the event, or for a condition such as `a & b` that it is part of."""
    for callback in event.callbacks or ():
        waiter = getattr(callback, "__self__", None)
        if isinstance(waiter, OwnedProcess):
            yield waiter.owner
        elif isinstance(waiter, simpy.events.Condition) and waiter is not event:
            yield from _owners_waiting(waiter)


def _note_failure(process: Any) -> None:
    if not process.ok:
        process.env.failed = [process]
