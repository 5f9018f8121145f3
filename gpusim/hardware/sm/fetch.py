"""The SM's instruction cache."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.small_cache import Fill, rank_at_gpc
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.program.timing import transit


@final
class InstructionCache:
    """Fully associative, and replaced in order of arrival. Its misses go to the GPC's cache."""

    def __init__(self, config: Architecture, sm: i64, gpc: Wire, back: Wire) -> None:
        self.capacity: i64 = config.fetch.l1_size // 128
        self.delay: i64 = config.fetch.l1_latency - transit(config, config.fetch.l1_latency)
        self.gpc = gpc
        self.back = back
        self.rank = rank_at_gpc(config, sm, config.sm.subcores)
        self.lines: dict[int, Fill] = {}
        self.keys = vec[i64]()  # A ring, in the order of their arrival.
        self.arrivals: i64 = 0

    def serve(self, request: Fill) -> None:
        line = self.lines.get(request.key) or self._fetch(request)
        if line.ready_at == NEVER:
            line.waiters = append(line.waiters, request)
        else:
            request.back.deliver_at(request, request.due + self.delay, 0)

    def filled(self, line: Fill) -> None:
        line.ready_at = line.due
        for request in line.waiters:
            request.back.deliver_at(request, line.due + self.delay, 0)
        line.waiters = vec[Fill]()

    def _fetch(self, request: Fill) -> Fill:
        if self.arrivals < self.capacity:
            self.keys = append(self.keys, request.key)
        else:
            del self.lines[self.keys[self.arrivals % self.capacity]]
            self.keys[self.arrivals % self.capacity] = request.key
        self.arrivals += 1
        line = self.lines[request.key] = Fill(request.key, request.launch, request.sm, self.back)
        self.gpc.send(line, request.due, self.rank)
        return line
