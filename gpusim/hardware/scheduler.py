"""Policies that choose which warp issues."""

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from gpusim.errors import InputError
from gpusim.hardware.warp import Warp


@mypyc_attr(allow_interpreted_subclasses=True)
class Scheduler:
    """Chooses a warp in each cycle in which any can issue. Every sub-core has its own instance.

    A warp has a `slot`, an `age` (larger if it started later), the cycle of its `last_issue` (-1 before the
    first) and the `pc` of its next instruction.
    """

    def select(self, ready: list[Warp], cycle: int) -> Warp:
        """Return one of `ready`, which is never empty and is ordered from oldest to youngest."""
        raise NotImplementedError

    def _choose(self, warps: vec[Warp], ready: vec[i64], count: i64, cycle: i64) -> Warp:
        """The first `count` of `ready` are positions in `warps`. Overriding this saves building a list."""
        warp = self.select([warps[ready[each]] for each in range(count)], cycle)
        if warp.ready_at > cycle:
            raise InputError(f"{type(self).__name__}.select must return one of `ready`.")
        return warp


@mypyc_attr(allow_interpreted_subclasses=True)
class GreedyThenOldest(Scheduler):
    """Stays with the last warp while it can issue."""

    last: i64 = -1
    takes_youngest: bool = False

    def _choose(self, warps: vec[Warp], ready: vec[i64], count: i64, cycle: i64) -> Warp:
        for each in range(count):
            if warps[ready[each]].age == self.last:
                return warps[ready[each]]
        warp = warps[ready[count - 1 if self.takes_youngest else 0]]
        self.last = warp.age
        return warp


@mypyc_attr(allow_interpreted_subclasses=True)
class GreedyThenYoungest(GreedyThenOldest):
    """This is what the silicon does."""

    takes_youngest: bool = True


@mypyc_attr(allow_interpreted_subclasses=True)
class LooseRoundRobin(Scheduler):
    """Takes the next warp that can issue after the last one."""

    last: int = -1

    def select(self, ready: list[Warp], cycle: int) -> Warp:
        chosen = ready[0]
        for warp in ready:
            if warp.age > self.last:
                chosen = warp
                break
        self.last = chosen.age
        return chosen


@mypyc_attr(allow_interpreted_subclasses=True)
class TwoLevel(LooseRoundRobin):
    """Round robin within a group of 16 of the SM's warp slots, and on to the next group when all stall."""

    group: int = 0

    def select(self, ready: list[Warp], cycle: int) -> Warp:
        groups = [warp.slot >> 4 for warp in ready]
        if self.group not in groups:
            self.group = min([group for group in groups if group > self.group] or groups)
        return super().select([warp for warp in ready if warp.slot >> 4 == self.group], cycle)
