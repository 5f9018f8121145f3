"""The SM's address divergence unit, which takes barriers and indexed constant loads, in order."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.core.small_cache import Fill, SmallCache
from gpusim.hardware.engine.link import TICK_BITS, Link, ticks
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.program.program import CONSTANT_LINE_BITS
from gpusim.hardware.program.timing import INDEXED_CONSTANT
from gpusim.hardware.sm.blocks import BlockTable

_ONE_ADDRESS: Final = vec[i64]([0])


@final
@mypyc_attr(acyclic=True)
class _Lookup:
    """One line of a load. The last one has the load."""

    def __init__(self, line: Fill, cycle: i64, load: Issued | None) -> None:
        self.line = line
        self.cycle = cycle
        self.load = load


@final
class Adu:
    def __init__(
        self, config: Architecture, blocks: BlockTable, cache: SmallCache, subcores: list[Wire]
    ) -> None:
        self.blocks = blocks
        self.cache = cache
        self.subcores = vec[Wire](subcores)
        self.pipe = Link(1)
        self.address_time = ticks(config.constant.interval / config.sm.subcores)
        self.barrier_time = ticks(config.sm.barrier_interval)
        self.barrier_lead: i64 = (config.sm.subcores - 1) * config.sm.barrier_interval  # Part of its latency.
        self.waiting = vec[Issued]()
        self.position: i64 = 0  # Among the addresses of the first that waits.
        self.lookups = vec[_Lookup]()  # From the oldest miss on.
        self.ended_at = vec[i64]([0] * config.constant.outstanding)  # A ring, of the last lookups.
        self.started: i64 = 0
        self.last_end: i64 = 0

    def enqueue(self, issued: Issued) -> None:
        self.waiting = append(self.waiting, issued)
        self._work(issued.due)

    def filled(self, line: Fill) -> None:
        line.ready_at = line.due
        self._end_lookups()
        self._work(line.due)

    def _work(self, cycle: i64) -> None:
        while len(self.waiting) and len(self.lookups) < len(self.ended_at):
            issued = self.waiting[0]
            if issued.kind == INDEXED_CONSTANT:
                self._look_up(issued, cycle)
            else:
                start = self.pipe.occupy(cycle, self.barrier_time)
                self.blocks.arrive(issued, max(cycle, start - self.barrier_lead))
                self._take(start)

    def _look_up(self, load: Issued, cycle: i64) -> None:
        """Its next line, for all the addresses in a row that lie there."""
        offsets = _ONE_ADDRESS if load.lanes is None else load.lanes.distinct_offsets()
        first = end = self.position
        number = load.base + offsets[first] >> CONSTANT_LINE_BITS
        while end < len(offsets) and load.base + offsets[end] >> CONSTANT_LINE_BITS == number:
            end += 1
        cycle = max(cycle, self.ended_at[self.started % len(self.ended_at)])
        start = self.pipe.occupy(cycle, (end - first) * self.address_time)
        last = start + ((end - first - 1) * self.address_time >> TICK_BITS)
        self.started += 1
        self.position = end % len(offsets)
        line = self.cache.constant(load.launch, number, start)
        self.lookups = append(self.lookups, _Lookup(line, last, None if self.position else load))
        if self.position == 0:
            self._take(last)
        self._end_lookups()

    def _take(self, cycle: i64) -> None:
        self.waiting, issued = pop(self.waiting, 0)
        self.blocks.taken(issued, cycle)

    def _end_lookups(self) -> None:
        while len(self.lookups) and self.lookups[0].line.ready_at != NEVER:
            place = (self.started - len(self.lookups)) % len(self.ended_at)
            self.lookups, lookup = pop(self.lookups, 0)
            self.ended_at[place] = self.last_end = max(self.last_end, max(lookup.cycle, lookup.line.ready_at))
            load = lookup.load
            if load is not None and load.answered:
                due = self.last_end + load.op.timing.latency - load.transit
                self.subcores[load.warp.slot % len(self.subcores)].deliver_at(load, due, 0)
