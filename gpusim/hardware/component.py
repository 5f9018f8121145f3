"""The SimPy process that every part of the chip runs."""

from collections.abc import Generator

import simpy
from mypy_extensions import i64

from gpusim.hardware.queue import NEVER, Message, Queue


class Component:
    """Sleeps until a message is due or it has work of its own, then handles both in cycle order."""

    def __init__(self, inbox: Queue, number: i64) -> None:
        self.inbox = inbox
        self.number = number  # Its rank among those that send to the same queues.
        self.next_cycle: i64 = NEVER  # When it next has work of its own.

    def run(self) -> Generator[simpy.Event, None, None]:
        while True:
            yield self.inbox.get(self.next_cycle)
            self.work()

    def work(self) -> None:
        inbox = self.inbox
        horizon = inbox.horizon
        taken: i64 = 0
        for message in inbox.items:
            if message.due >= horizon:
                break
            if self.next_cycle < message.due:
                self.advance(message.due)
            self.receive(message)
            taken += 1
        if taken:
            inbox.discard(taken)
        if self.next_cycle < horizon:
            self.advance(horizon)

    def receive(self, message: Message) -> None:
        """Handle a message, at its due cycle."""
        raise NotImplementedError

    def advance(self, until: i64) -> None:
        """Do the component's own work from `next_cycle` to just before `until`, and move `next_cycle`."""
        raise NotImplementedError
