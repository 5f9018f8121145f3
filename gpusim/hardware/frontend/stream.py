# interpreted: it runs a few times for each command.
"""A stream: a SimPy process that carries out its commands in order."""

import simpy

from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Store
from gpusim.hardware.engine.unit import Process
from gpusim.hardware.launch import Launch


class Stream:
    """An event's value is the cycle at which the work before it ended."""

    def __init__(self, env: simpy.Environment, dispatcher: Store, finished: Store) -> None:
        self.env = env
        self.commands = simpy.Store(env)
        self.dispatcher = dispatcher
        self.finished = finished
        self.ended_at = -NEVER  # The clock starts with the first launch's blocks.

    def run(self) -> Process:
        while True:
            command = yield self.commands.get()
            yield from command

    def launch(self, launch: Launch) -> Process:
        now = self.dispatcher.agenda.now()
        launch.begin(max(self.ended_at + launch.program.config.launch.overhead, now), self.finished)
        yield self.env.timeout(max(0, int(launch.start) - self.env.now))
        yield self.dispatcher.put(launch)
        yield self.finished.get()
        launch.is_over = True
        self.ended_at = launch.end

    def record(self, event: simpy.Event) -> Process:
        event.succeed(self.ended_at)
        yield from ()

    def wait(self, event: simpy.Event) -> Process:
        self.ended_at = max(self.ended_at, (yield event))
