"""The small caches of an SM and its sub-cores, for instructions and for constants."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.message import NEVER, Message
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.launch import Launch

_LAUNCH_SHIFT: Final = 32  # Launches have separate code and constants.
CONSTANT: Final = 1 << 31
LINE_NUMBER: Final = CONSTANT - 1

_FETCH_MISSES: Final = counter(
    "sm.fetch_misses", "sm", "lines", "Instruction lines that the L0 caches asked for."
)
_CONSTANT_MISSES: Final = counter("sm.constant_misses", "sm", "lines", "Misses of the constant caches.")


def rank_at_gpc(config: Architecture, sm: i64, subcore: i64) -> i64:
    """The SM's own caches come after its last sub-core."""
    return sm * (config.sm.subcores + 2) + subcore


@final
@mypyc_attr(acyclic=True)
class Fill(Message):
    """A line of such a cache. It travels to the next level and back as its own request and reply."""

    def __init__(self, key: i64, launch: Launch, sm: i64, back: Wire) -> None:
        self.key = key
        self.launch = launch
        self.sm = sm
        self.is_reply = False
        self.back = back
        self.ready_at: i64 = NEVER
        self.prefetched = False  # Whether the lines after it have been asked for.
        self.waiters = vec[Fill]()  # Requests from the level above, until it has come.


@final
class SmallCache:
    """Fully associative, and replaced in order of arrival."""

    def __init__(self, capacity: i64, sm: i64, out: Wire, back: Wire, rank: i64) -> None:
        self.capacity = capacity
        self.sm = sm
        self.out: Final = out
        self.back = back
        self.rank = rank
        self.keys = vec[i64]()
        self.lines = vec[Fill]()
        self.is_settled = vec[bool]()  # The line is there, and those after it asked for.
        self.arrivals: i64 = 0
        self.highest: i64 = -1  # Of the keys that it has ever had. Code mostly runs forwards.
        self.last: i64 = 0  # Where the last search ended.

    def instruction(self, launch: Launch, line: i64, prefetch: i64, cycle: i64) -> Fill | None:
        """The line, unless it is there already."""
        key = launch.sequence << _LAUNCH_SHIFT | line
        way = self._find(key)
        if way >= 0 and self.is_settled[way]:
            return None
        fill = self.lines[way] if way >= 0 else self._request(launch, key, cycle)
        if fill.prefetched:
            self.is_settled[way] = fill.ready_at <= cycle
        else:
            fill.prefetched = True
            for ahead in range(key + 1, key + 1 + min(prefetch, self.capacity - 1)):
                if self._find(ahead) < 0:
                    self._request(launch, ahead, cycle)
        return fill if fill.ready_at > cycle else None

    def constant(self, launch: Launch, line: i64, cycle: i64) -> Fill:
        key = launch.sequence << _LAUNCH_SHIFT | CONSTANT | line
        way = self._find(key)
        return self.lines[way] if way >= 0 else self._request(launch, key, cycle)

    def forget(self, first: i64, count: i64) -> None:
        for way in range(i64(len(self.keys))):
            if first <= self.keys[way] < first + count:
                self.keys[way] = -1

    def _find(self, key: i64) -> i64:
        """Its way, or -1."""
        ways: i64 = len(self.keys)
        if key <= self.highest:
            # Lines mostly arrive in the order of their addresses, which says where to look first.
            first = self.last + key - self.keys[self.last]
            first = first if 0 <= first < ways else first % ways
            for step in range(first, first + ways):
                way = step if step < ways else step - ways
                if self.keys[way] == key:
                    self.last = way
                    return way
        return -1

    def _request(self, launch: Launch, key: i64, cycle: i64) -> Fill:
        launch.count(_CONSTANT_MISSES if key & CONSTANT else _FETCH_MISSES, self.sm, 1)
        fill = Fill(key, launch, self.sm, self.back)
        if self.arrivals < self.capacity:
            self.keys, self.lines = append(self.keys, key), append(self.lines, fill)
            self.is_settled = append(self.is_settled, False)
        else:
            self.keys[self.arrivals % self.capacity] = key
            self.lines[self.arrivals % self.capacity] = fill
            self.is_settled[self.arrivals % self.capacity] = False
        self.arrivals += 1
        self.highest = max(self.highest, key)
        self.out.send(fill, cycle, self.rank)
        return fill
