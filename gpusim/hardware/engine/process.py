"""The SimPy process of a built-in part of the chip."""

from collections.abc import Generator
from typing import Any, final

import simpy


@final
class EndlessProcess(simpy.Process):
    """One that never ends and is never interrupted, so that resuming it takes only a few compiled lines."""

    def __init__(self, env: simpy.Environment, generator: Generator[simpy.Event, Any, None]) -> None:
        self.steps = generator
        super().__init__(env, generator)

    def wait_for(self, event: Any) -> None:
        event.callbacks.append(self._resume)

    def _resume(self, event: Any) -> None:
        self.wait_for(self.steps.send(event._value))
