"""The cache that a GPC's SMs share for instructions and constants (the GCC). One process has them all."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.derived import dram_round_trip, l2_round_trip
from gpusim.config.schema import Architecture
from gpusim.hardware.core.small_cache import CONSTANT, LINE_NUMBER, Fill
from gpusim.hardware.engine.link import Link, ticks
from gpusim.hardware.engine.store import Store
from gpusim.hardware.engine.unit import Process, Unit

_LINE_BYTES: Final = 256
_BANK_LINES: Final = 1024  # Of 64 bytes. The first bank holds a kernel's arguments.


def way_there(config: Architecture, round_trip: int) -> int:
    """Half of it, less a lead that is the same for code and constants. An SM runs ahead by the way back."""
    lead = min(config.fetch.miss_latency, config.constant.miss_latency) * 3 // 8
    return max(1, round_trip // 2 - lead)


def way_back(config: Architecture, round_trip: int) -> int:
    return max(1, round_trip - way_there(config, round_trip))


@final
class GpcCaches(Unit):
    """A launch brings its arguments and the start of its code. All else comes from the L2 or from DRAM.

    Those misses take the time of an idle memory system, and are not part of its traffic.
    """

    def __init__(self, inbox: Store, config: Architecture) -> None:
        super().__init__(inbox)
        fetch = config.fetch
        self.rank: i64 = 3 * config.sm.subcores + 2
        self.ports = vec[Link]([Link(1) for _ in range(config.sm.gpcs)])
        self.code_time, self.constant_time = ticks(fetch.gpc_interval), ticks(config.constant.gpc_interval)
        self.code_way: i64 = way_back(config, fetch.miss_latency)
        self.constant_way: i64 = way_back(config, config.constant.miss_latency)
        self.cold_latency: i64 = fetch.cold_latency
        self.capacity: i64 = fetch.gpc_size // 2 // _LINE_BYTES  # And as many that the launch brings.
        self.arrivals: list[dict[int, int]] = [{} for _ in range(config.sm.gpcs)]
        self.in_l2: dict[tuple[str, int], int] = {}  # From when, by kernel and line.
        self.l2_keeps: bool = not config.l2.bypass
        self.retime(config)

    def retime(self, config: Architecture) -> None:
        self.l2_latency: i64 = round(l2_round_trip(config))
        self.dram_latency: i64 = 0 if config.l2.perfect else round(dram_round_trip(config))

    def run(self) -> Process:
        while True:
            yield self.inbox.batch()
            while (fill := self.inbox.take()) is not None:
                assert isinstance(fill, Fill)
                self._serve(fill)

    def _serve(self, fill: Fill) -> None:
        gpc, number = fill.sm % len(self.ports), fill.key & LINE_NUMBER
        if fill.key & CONSTANT:
            duration, way, first, is_brought = (
                self.constant_time,
                self.constant_way,
                number & ~3,
                number < _BANK_LINES,
            )
        else:
            duration, way, first, is_brought = (
                self.code_time,
                self.code_way,
                number & ~1,
                number < 2 * self.capacity,
            )
        is_argument = is_brought and fill.key & CONSTANT != 0  # One reply reaches every SM that asks.
        cycle = fill.due if is_argument else self.ports[gpc].occupy(fill.due, duration)
        if is_brought:
            due = max(cycle + way, fill.launch.start + self.cold_latency)
        else:
            due = max(cycle, self._arrival(fill, gpc, fill.key - number + first, cycle)) + way
        fill.is_reply = True
        fill.back.deliver_at(fill, due, self.rank)

    def _arrival(self, fill: Fill, gpc: i64, key: i64, cycle: i64) -> i64:
        arrivals = self.arrivals[gpc]
        if key not in arrivals:
            if not self.l2_keeps:
                self.in_l2.clear()
            if len(arrivals) >= self.capacity:
                del arrivals[next(iter(arrivals))]
            line = fill.launch.program.kernel.header.name, int(key & (CONSTANT | LINE_NUMBER))
            arrivals[key] = (
                max(cycle, i64(self.in_l2.setdefault(line, cycle + self.dram_latency))) + self.l2_latency
            )
        return arrivals[key]
