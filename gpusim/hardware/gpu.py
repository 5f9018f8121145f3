# interpreted: it runs a few times for each command.
"""A GPU that outlives its launches. It takes commands on streams, and has one clock."""

from collections.abc import Callable, Generator
from typing import Any

import simpy

from gpusim.config.schema import Architecture
from gpusim.hardware.engine.environment import Environment
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.frontend.stream import Stream
from gpusim.hardware.launch import Launch
from gpusim.hardware.observe.watchdog import Watchdog
from gpusim.hardware.topology import Topology
from gpusim.plugins.registry import Plugins


class Gpu:
    """Commands are queued, and `synchronize` runs them. Caches, DRAM rows and plug-ins keep their state."""

    def __init__(self, config: Architecture, look_ahead: int = NEVER) -> None:
        self.config = config
        self.env = Environment()
        self.plugins = Plugins(config)
        self.chip = Topology(self.env, config, self.plugins, look_ahead)
        self.l2 = self.chip.l2
        self.streams: dict[int, Stream] = {}
        self.queued: list[Launch] = []  # Since the last `synchronize`.
        self.launches = 0
        self.last_barrier: simpy.Event | None = None

    def __enter__(self) -> "Gpu":
        return self

    def __exit__(self, *_: object) -> None:
        self.chip.dismantle()
        del self.chip, self.l2

    def set_clock(self, config: Architecture) -> None:
        """Between two `synchronize`s, take a config that differs in `sm.clock` alone."""
        if config.sm.clock != self.chip.config.sm.clock:
            self.chip.retime(config)

    def launch(self, launch: Launch) -> None:
        launch.sequence = self.launches
        self.launches += 1
        self.queued.append(launch)
        stream = self._stream(launch.stream)
        stream.commands.put(stream.launch(launch))

    def copy(self, address: int, size: int) -> None:
        """From the host. It waits for every stream and they for it, as on CUDA's default stream."""
        self._barrier(lambda: self.l2.fill(address, size, self.chip.agenda.now()))

    def record(self, stream: int) -> simpy.Event:
        """An event, whose value will be the cycle at which the stream's work so far has ended."""
        event, queue = self.env.event(), self._stream(stream)
        queue.commands.put(queue.record(event))
        return event

    def wait(self, stream: int, event: simpy.Event) -> None:
        queue = self._stream(stream)
        queue.commands.put(queue.wait(event))

    def synchronize(self, report: Callable[[], None] = lambda: None) -> None:
        """Run until every stream is idle, calling `report` now and then."""
        launches, self.queued = self.queued, []
        Watchdog(self.chip, launches).run_until(self._barrier(lambda: None), report)

    def _barrier(self, action: Callable[[], None]) -> simpy.Event:
        events = [self.record(number) for number in self.streams]
        if self.last_barrier is not None:
            events.append(self.last_barrier)

        def after_all() -> Generator[simpy.Event, Any, int]:
            ends = yield self.env.all_of(events)
            action()
            return max(ends.values(), default=-NEVER)

        self.last_barrier = self.env.process(after_all())
        for number in self.streams:
            self.wait(number, self.last_barrier)
        return self.last_barrier

    def _stream(self, number: int) -> Stream:
        if number not in self.streams:
            self.streams[number] = self.chip.add_stream()
            if self.last_barrier is not None:
                self.wait(number, self.last_barrier)
        return self.streams[number]
