"""Counters. The unit that adds to one declares it, with its unit of measure and its meaning."""

from typing import Final, NamedTuple, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

UNIT_KINDS: Final = ("sm", "l2", "dram")  # What a counter is kept for: each SM, slice or channel.


class Counter(NamedTuple):
    name: str
    unit_kind: str
    unit: str
    meaning: str
    scale: int  # What is added for one of its unit.


DECLARED: Final[list[Counter]] = []


def counter(name: str, unit_kind: str, unit: str, meaning: str, scale: int = 1) -> i64:
    """Declare a counter, while its module is imported. Returns the number that `Tallies.add` takes."""
    DECLARED.append(Counter(name, unit_kind, unit, meaning, scale))
    return len(DECLARED) - 1


@final
class PcCounter:
    """A counter of the SMs that is also kept for each instruction."""

    def __init__(self, name: str, unit: str, meaning: str) -> None:
        self.name = name
        self.number: Final[i64] = counter(name, "sm", unit, meaning)
        self.column: Final[i64] = len(PC_COUNTERS)
        PC_COUNTERS.append(self)
        assert self.column < PC_COLUMNS


PC_COUNTERS: Final[list[PcCounter]] = []
PC_COLUMNS: Final = 8


def catalogue() -> list[Counter]:
    """In an order that does not depend on that of the imports."""
    return sorted(DECLARED, key=lambda each: (UNIT_KINDS.index(each.unit_kind), each.name))


@final
@mypyc_attr(acyclic=True)
class Tallies:
    """One launch's value of every counter, in every unit."""

    def __init__(self, units: i64) -> None:
        self.units = units
        self.values: Final = vec[i64]([0] * (len(DECLARED) * units))

    def add(self, counter: i64, unit: i64, n: i64) -> None:
        if n:
            self.values[counter * self.units + unit] += n

    def by_unit(self) -> dict[str, list[int]]:
        """Each counter's values, up to the last unit that added to it."""
        columns: dict[str, list[int]] = {}
        for number, declared in enumerate(DECLARED):
            first = number * self.units
            end = first + self.units
            while end > first and self.values[end - 1] == 0:
                end -= 1
            column, scale = [int(each) for each in self.values[first:end]], declared.scale
            columns[declared.name] = column if scale == 1 else [round(each / scale) for each in column]
        return columns
