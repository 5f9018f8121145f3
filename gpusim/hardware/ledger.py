"""What the chip's units write down about one launch."""

from typing import Final

from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.engine.counters import Tallies
from gpusim.hardware.engine.log import Log
from gpusim.hardware.engine.message import Message
from gpusim.hardware.engine.series import Series
from gpusim.hardware.engine.store import Store


def tallies_for(config: Architecture) -> Tallies:
    return Tallies(max(config.sm.count, config.l2.slices, config.dram.channels))


class Ledger(Message):
    """Its counters and events, when its last work ends, and how much of that is still under way.

    Once none is, the ledger is sent to `finished`.
    """

    def __init__(self, number: i64, stream: i64, tallies: Tallies, series: Series) -> None:
        self.number = number  # As results number kernels.
        self.stream = stream
        self.tallies: Final = tallies
        self.series: Final = series
        self.logs: dict[str, Log] = {}  # By probe.
        self.is_recorded = False
        self.end: i64 = 0
        self.pending: i64 = 0
        self.settled: i64 = 0  # It is later than the end, by the way back of the last acknowledgement.
        self.finished: Store | None = None
        self.is_over = False

    def count(self, counter: i64, unit: i64, n: i64) -> None:
        self.tallies.add(counter, unit, n)

    def record(self, logs: dict[str, Log]) -> None:
        self.logs = logs
        self.is_recorded = bool(logs)

    def lasts_until(self, cycle: i64) -> None:
        if cycle > self.end:
            self.end = cycle

    def hold(self) -> None:
        """A block or a request is under way."""
        self.pending += 1

    def release(self, cycle: i64) -> None:
        if cycle > self.settled:
            self.settled = cycle
        self.pending -= 1
        if self.pending == 0 and self.finished is not None:
            self.finished.send(self, max(self.settled, self.end) + 1, 0)

    def aside(self) -> "Ledger":
        """For traffic that counts towards the launch, but that the launch does not wait for."""
        ledger = Ledger(self.number, self.stream, self.tallies, self.series)
        ledger.record(self.logs)
        return ledger
