"""The caches for instructions and constants: small ones in each sub-core, and the SM's behind them."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture
from gpusim.hardware.launch import Launch
from gpusim.hardware.queue import NEVER, Message, Queue
from gpusim.hardware.requests import Access

_LAUNCH_SHIFT: Final = 32  # Launches that share an SM have separate code and constants.
_CONSTANT: Final = 1 << 31
_CONSTANT_LINES_PER_FILL: Final = 4  # The SM's cache holds constants in 256-byte lines.


@final
@mypyc_attr(acyclic=True)
class Fill(Message):
    """A line of a sub-core's cache. It travels to the SM and back as its own request and reply."""

    def __init__(self, launch: Launch, key: i64, source: Queue) -> None:
        self.launch = launch
        self.key = key
        self.source = source
        self.ready_at: i64 = NEVER
        self.prefetched = False  # Whether the lines after it have been asked for.
        self.loads = vec[Access]()  # The LDCs that wait for it.


@final
class SmallCache:
    """Fully associative, and replaced in order of arrival."""

    def __init__(self, capacity: i64, inbox: Queue, sm: Queue, number: i64) -> None:
        self.capacity = capacity
        self.inbox = inbox
        self.sm = sm
        self.number = number
        self.keys = vec[i64]()
        self.lines = vec[Fill]()
        self.arrivals: i64 = 0
        self.last: i64 = 0  # Where the last search ended.

    def instruction(self, launch: Launch, line: i64, prefetch: i64, cycle: i64) -> Fill:
        key = launch.number << _LAUNCH_SHIFT | line
        fill = self._find(key)
        if fill is None:
            launch.sm.fetch_misses.value += 1
            fill = self._request(launch, key, cycle)
        if not fill.prefetched:
            fill.prefetched = True
            for ahead in range(key + 1, key + 1 + min(prefetch, self.capacity - 1)):
                if self._find(ahead) is None:
                    launch.sm.fetch_misses.value += 1
                    self._request(launch, ahead, cycle)
        return fill

    def constant(self, launch: Launch, line: i64, cycle: i64) -> Fill:
        key = launch.number << _LAUNCH_SHIFT | _CONSTANT | line
        fill = self._find(key)
        if fill is None:
            launch.sm.constant_misses.value += 1
            fill = self._request(launch, key, cycle)
        return fill

    def _find(self, key: i64) -> Fill | None:
        ways: i64 = len(self.keys)
        if ways:
            # Lines mostly arrive in the order of their addresses, which says where to look first.
            first = (self.last + key - self.keys[self.last]) % ways
            for step in range(first, first + ways):
                way = step if step < ways else step - ways
                if self.keys[way] == key:
                    self.last = way
                    return self.lines[way]
        return None

    def _request(self, launch: Launch, key: i64, cycle: i64) -> Fill:
        fill = Fill(launch, key, self.inbox)
        if self.arrivals < self.capacity:
            self.keys, self.lines = append(self.keys, key), append(self.lines, fill)
        else:
            self.keys[self.arrivals % self.capacity] = key
            self.lines[self.arrivals % self.capacity] = fill
        self.arrivals += 1
        self.sm.put(fill, cycle, 0, self.number)
        return fill


@final
class FetchCache:
    """The SM's cache. Its misses go to the GPC's cache, which is a delay and not part of the L2's traffic."""

    def __init__(self, config: Architecture, transit: i64) -> None:
        self.capacity: i64 = config.fetch.l1_size // 128
        self.instruction_delay: i64 = config.fetch.l1_latency - transit
        self.constant_delay: i64 = config.constant.miss_latency - transit
        self.miss_latency: i64 = config.fetch.miss_latency
        self.cold_latency: i64 = config.fetch.cold_latency
        self.arrivals: dict[int, int] = {}

    def serve(self, fill: Fill, sender: i64) -> None:
        cycle = fill.due
        key = fill.key
        delay = self.instruction_delay
        if key & _CONSTANT:
            key -= key % _CONSTANT_LINES_PER_FILL
            delay = self.constant_delay
        arrival = self.arrivals.get(key)
        if arrival is None:
            if len(self.arrivals) >= self.capacity:
                del self.arrivals[next(iter(self.arrivals))]
            arrival = max(cycle + self.miss_latency, fill.launch.start + self.cold_latency)
            self.arrivals[key] = arrival
        fill.source.put(fill, max(cycle, arrival), delay, sender)
