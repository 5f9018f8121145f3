"""DRAM controllers: which request goes next, and when its data moves. Times are in SM cycles."""

import math
from numbers import Real
from typing import Any, Final, final

from mypy_extensions import i64, mypyc_attr

from gpusim.config.derived import channel_bandwidth
from gpusim.config.schema import Architecture
from gpusim.errors import PluginError
from gpusim.plugins.base import Plugin, checked_position, gave, raised, tally_of
from gpusim.plugins.kinds import declare_kind

_LONGEST_SERVICE: Final = 1e10


@final
@mypyc_attr(acyclic=True)
class Bank:
    def __init__(self, number: int) -> None:
        self.number = number
        self.row = -1  # The one that is open.
        self.activated = -1e9  # When that began to open.
        self.last_used = -1e9  # When its last data had moved.
        self.closes_at = math.inf  # Unless a request for its row has come by then.


@mypyc_attr(acyclic=True)
class DramRequest:
    """What a controller sees of a request."""

    def __init__(self, arrival: float, is_write: bool, size: int, row: int, bank: Bank) -> None:
        self.arrival = arrival
        self.is_write = is_write
        self.size = size  # In bytes.
        self.row = row
        self.bank = bank
        self.address: i64 = 0
        self.sm: i64 = -1  # That of the access which missed, or -1 for a write-back.
        self.stream: i64 = 0
        self.kernel: i64 = 0

    @property
    def row_is_open(self) -> bool:
        return self.bank.row == self.row and self.arrival <= self.bank.closes_at


@mypyc_attr(allow_interpreted_subclasses=True)
class DramModel(Plugin):
    """One channel's controller. It serves the oldest request first, with the timing of real banks.

    Override `choose` for another order, or `serve` for another timing.
    """

    def __init__(self, config: Architecture) -> None:
        dram = config.dram
        cycles_per_ns: float = config.sm.clock / 1e9
        self.cycles_per_byte: float = config.sm.clock / channel_bandwidth(config) * (1 + dram.ecc_share)
        self.activate: float = dram.activate * cycles_per_ns
        self.precharge: float = dram.precharge * cycles_per_ns
        self.row_cycle: float = dram.row_cycle * cycles_per_ns
        self.activate_interval: float = dram.activate_interval * cycles_per_ns
        self.row_timeout: float = math.inf if dram.row_timeout is None else dram.row_timeout * cycles_per_ns
        self.turnaround: float = dram.turnaround * cycles_per_ns
        self.refresh_interval: float = dram.refresh_interval * cycles_per_ns
        self.refresh_time: float = dram.refresh_time * cycles_per_ns
        self.next_refresh = 0.0
        self.last_activation = -1e9
        self.bus_free_at = -1e9
        self.writing = False

    def choose(self, waiting: list[DramRequest], now: float) -> int:
        """Return the position of the next request. `waiting` is all reads or all writes, oldest first."""
        return 0

    def serve(self, request: DramRequest, now: float) -> float:
        """Move the request's data. Returns the cycle at which that ends and the next can be chosen."""
        start = now
        bank = request.bank
        if not request.row_is_open:
            bank.row = request.row
            bank.activated = self.last_activation = self.activation(request)
            start = max(start, bank.activated + self.activate)
        if request.is_write != self.writing:
            self.writing = request.is_write
            start = max(start, self.bus_free_at + self.turnaround)
        if start >= self.next_refresh and self.refresh_time > 0:
            due = start - (start - self.next_refresh) % self.refresh_interval
            start = max(start, max(due, self.bus_free_at) + self.refresh_time)
            self.last_activation = max(self.last_activation, start - self.activate)  # None opens meanwhile.
            self.next_refresh = due + self.refresh_interval
        bank.last_used = self.bus_free_at = start + request.size * self.cycles_per_byte
        bank.closes_at = bank.last_used + self.row_timeout
        return self.bus_free_at

    def activation(self, request: DramRequest) -> float:
        """The earliest that its row could have been opened, while the bus served other banks."""
        bank = request.bank
        bank_ready = max(bank.last_used + self.precharge, bank.activated + self.row_cycle)
        return max(max(request.arrival, bank_ready), self.last_activation + self.activate_interval)

    def _stagger(self, now: int, phase: float) -> None:
        """Channels take turns to refresh."""
        self.next_refresh = now + self.refresh_interval * (phase - 1)


@mypyc_attr(allow_interpreted_subclasses=True)
class FrFcfs(DramModel):
    """First ready, first come: the oldest hit on an open row, or else the row that can be open soonest."""

    def choose(self, waiting: list[DramRequest], now: float) -> int:
        for position, request in enumerate(waiting):
            if request.row_is_open:
                return position
        best, soonest = 0, 1e18
        for position, request in enumerate(waiting):
            ready = self.activation(request) + self.activate
            if ready <= now:
                return position
            if ready < soonest:
                best, soonest = position, ready
        return best


@final
class _Guard(DramModel):
    def __init__(self, plugin: Any) -> None:
        self.plugin = plugin
        self.tally = tally_of(plugin)

    def choose(self, waiting: list[DramRequest], now: float) -> int:
        self.tally.kernel = waiting[0].kernel
        try:
            position = self.plugin.choose(waiting.copy(), now)
        except Exception as error:
            raise raised(type(self.plugin), "choose", error) from error
        return checked_position(self.plugin, "choose", position, len(waiting))

    def serve(self, request: DramRequest, now: float) -> float:
        self.tally.kernel = request.kernel
        try:
            end = self.plugin.serve(request, now)
        except Exception as error:
            raise raised(type(self.plugin), "serve", error) from error
        if not isinstance(end, Real) or not now <= float(end) < now + _LONGEST_SERVICE:
            raise gave(
                self.plugin, "serve", end, f"give the cycle at which the data has moved: {now:g} or later"
            )
        return float(end)

    def _stagger(self, now: int, phase: float) -> None:
        try:
            self.plugin._stagger(now, phase)
        except AttributeError:
            name = type(self.plugin).__name__
            raise PluginError(f"{name}.__init__ must call super().__init__(config).") from None


declare_kind(DramModel, {"dram.model": "dram"}, {"fr-fcfs": FrFcfs, "fcfs": DramModel}, _Guard)
