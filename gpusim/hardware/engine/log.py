"""Recorded events, in columns of machine integers."""

from array import array
from typing import Final, final

from mypy_extensions import i64

from gpusim.hardware.engine.message import NEVER

MAX_EVENTS: Final = 5_000_000  # In one run.

# The type code of each column that a log can have.
TYPE_CODES: Final = {
    **{"cycle": "q", "unit": "h", "kind": "b", "address": "q", "sectors": "b", "pc": "q", "warp": "q"},
    **{"hit": "b", "block": "q", "slot": "h", "threads": "b"},
}


class Probe:
    """Something that can be recorded. The unit that records it declares it."""

    def __init__(self, name: str, columns: tuple[str, ...], kinds: tuple[str, ...] = ()) -> None:
        self.name = name
        self.columns = ("cycle", "unit", *columns)
        self.kinds = kinds  # The names behind the numbers in the column "kind".
        PROBES[name] = self


PROBES: Final[dict[str, Probe]] = {}


@final
class Allowance:
    """The events that a run may still record."""

    def __init__(self, events: i64 = MAX_EVENTS) -> None:
        self.left = events

    def __reduce__(self) -> tuple[type["Allowance"], tuple[int]]:
        return Allowance, (self.left,)


@final
class Log:
    """What one probe saw of one launch, in no particular order."""

    def __init__(self, probe: Probe, allowance: Allowance) -> None:
        self.probe = probe
        self.allowance = allowance
        self.columns = [array(TYPE_CODES[name]) for name in probe.columns]
        self.complete_until: i64 = NEVER  # The cycle of the earliest event that there was no room for.

    def add(self, cycle: i64, unit: i64, values: tuple[int, ...]) -> None:
        if self.allowance.left == 0:
            self.complete_until = min(self.complete_until, cycle)
            return
        self.allowance.left -= 1
        self.columns[0].append(cycle)
        self.columns[1].append(unit)
        for position, value in enumerate(values):
            self.columns[2 + position].append(value)
