"""What every built-in part of the chip is: a SimPy process that reads one store."""

from collections.abc import Generator
from typing import Any, Final

import simpy

from gpusim.hardware.engine.store import Store

Process = Generator[simpy.Event, Any, None]


class Unit:
    """It sleeps on `inbox.batch`, and then handles the messages and its own work in cycle order."""

    def __init__(self, inbox: Store) -> None:
        self.inbox: Final = inbox

    def run(self) -> Process:
        raise NotImplementedError
