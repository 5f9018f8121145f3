"""Policies that choose what a cache keeps."""

from typing import Any, final

from mypy_extensions import i64, mypyc_attr

from gpusim.plugins.access import Access
from gpusim.plugins.base import Plugin, checked_position, gave, overrides, raised, tally_of
from gpusim.plugins.hashing import scramble
from gpusim.plugins.kinds import declare_kind


@mypyc_attr(acyclic=True)
class Line:
    """What a replacement policy sees of a line. It may write `state` alone."""

    def __init__(self, address: i64, stamp: i64) -> None:
        self.address = address
        self.inserted = stamp  # Stamps count the cache's accesses.
        self.used = stamp
        self.priority: i64 = (
            0  # What its last access asked for: -1 to be evicted first, 1 to be evicted last.
        )
        self.dirty: i64 = 0  # A mask of sectors.
        self.state: Any = None

    @property
    def number(self) -> int:
        return self.address >> 7

    def __repr__(self) -> str:
        return f"<Line {self.address:#x}>"


@mypyc_attr(allow_interpreted_subclasses=True)
class Replacement(Plugin):
    """Chooses the line that a full set gives up. Every L1 and every L2 slice has its own instance.

    As it is, it takes the least recently used of the lines with the lowest priority.
    """

    _knows_no_priority: bool = False  # Its cache says so until a hint gives a line one.

    def victim(self, ways: list[Line]) -> int:
        """Return the position of the line to evict. `ways` is in order of insertion."""
        victim: i64 = 0
        lowest: i64 = 1 << 60
        for way in range(i64(len(ways))):
            line = ways[way]
            rank = line.priority * (1 << 50) + line.used
            if rank < lowest:
                victim, lowest = way, rank
            if self._knows_no_priority and line.inserted >= lowest:
                break  # Those after it came later still.
        return victim

    def bypass(self, access: Access) -> bool:
        """The line is not in the cache. Return True to serve the access without giving it a place."""
        return False

    def on_insert(self, line: Line, access: Access) -> None:
        """The line has been given a place."""

    def on_hit(self, line: Line, access: Access) -> None:
        """The line was there. `access.hit` says whether its sectors were too."""

    def _hears_accesses(self) -> bool:
        return overrides(self, Replacement, "bypass", "on_insert", "on_hit")


@mypyc_attr(allow_interpreted_subclasses=True)
class Fifo(Replacement):
    def victim(self, ways: list[Line]) -> int:
        return 0


@mypyc_attr(allow_interpreted_subclasses=True)
class Random(Replacement):
    evictions: i64 = 0

    def victim(self, ways: list[Line]) -> int:
        self.evictions += 1
        return scramble(self.evictions) % len(ways)


@final
class _Guard(Replacement):
    def __init__(self, plugin: Any) -> None:
        self.plugin = plugin
        self.tally = tally_of(plugin)

    def victim(self, ways: list[Line]) -> int:
        return checked_position(self.plugin, "victim", self._call("victim", ways.copy()), len(ways))

    def bypass(self, access: Access) -> bool:
        self.tally.kernel = access.kernel
        answer = self._call("bypass", access)
        if answer not in (True, False, None):
            raise gave(self.plugin, "bypass", answer, "give True or False")
        return bool(answer)

    def on_insert(self, line: Line, access: Access) -> None:
        self._call("on_insert", line, access)

    def on_hit(self, line: Line, access: Access) -> None:
        self.tally.kernel = access.kernel
        self._call("on_hit", line, access)

    def _hears_accesses(self) -> bool:
        return True  # Even a policy that has only `victim` counts for the kernel of the access.

    def _call(self, hook: str, *arguments: object) -> Any:
        try:
            return getattr(self.plugin, hook)(*arguments)
        except Exception as error:
            raise raised(type(self.plugin), hook, error) from error


declare_kind(
    Replacement,
    {"l1.replacement": "sm", "l2.replacement": "l2"},
    {"lru": Replacement, "fifo": Fifo, "random": Random},
    _Guard,
)
