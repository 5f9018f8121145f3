"""Which of a sub-core's warps can issue, and when next."""

from typing import Final, final

from librt.vecs import append, remove, vec
from mypy_extensions import i64

from gpusim.hardware.core.pipes import Ports
from gpusim.hardware.core.warp import Warp
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.program import stalls
from gpusim.hardware.program.timing import MIO_PORT
from gpusim.plugins import scheduler

# In place of the cycle at which a warp is ready.
BLOCKED: Final[i64] = NEVER + 1  # It waits for a message.
PARKED: Final[i64] = NEVER + 2  # It waits for room in a queue.


# The words that are kept for each seat.
_READY_AT: Final = 0
_PORT: Final = 1  # That of its next instruction.
_THROTTLED: Final = 2  # Cycles since it was ready in which that was busy,
_UNDISPATCHED: Final = 3  # those in which the dispatch was,
_FROZEN: Final = 4  # and those by which that lengthened its stall count.
_COUNTED: Final = 5  # When that count ends, by a clock that stands still while the dispatch stalls.
_WORDS: Final = 6


@final
class Arbiter:
    """Keeps the times of all seats side by side, so that looking for ready warps touches no other."""

    def __init__(self, seats: i64, ports: Ports) -> None:
        self.ports: Final = ports
        self.warps: Final = vec[Warp | None]([None] * seats)
        self.order = vec[i64]()  # The seats in use, oldest first.
        self.words: Final = vec[i64]([0] * (_WORDS * seats))
        self.found: Final = vec[i64]([0] * seats)  # The seats that the last search found ready.
        self.listed: Final[list[scheduler.Warp]] = []  # And their warps.
        self.dispatch_free_at: i64 = 0
        self.frozen: i64 = 0  # Cycles so far in which the dispatch has stalled.
        self.following: i64 = NEVER  # The soonest that a warp which the last search left out is ready.

    def warp(self, seat: i64) -> Warp:
        warp = self.warps[seat]
        assert warp is not None
        return warp

    def resident(self) -> list[Warp]:
        return [self.warp(seat) for seat in self.order]

    def add(self, warp: Warp) -> None:
        self.warps[warp.seat] = warp
        self.order = append(self.order, warp.seat)

    def remove(self, warp: Warp) -> None:
        self.order = remove(self.order, warp.seat)
        self.set_ready(warp, NEVER)

    def ready_at(self, seat: i64) -> i64:
        return self.words[_WORDS * seat + _READY_AT]

    def set_ready(self, warp: Warp, cycle: i64) -> None:
        self.words[_WORDS * warp.seat + _READY_AT] = cycle
        self.words[_WORDS * warp.seat + _PORT] = warp.op.timing.port

    def count_stall(self, warp: Warp, until: i64) -> None:
        self.words[_WORDS * warp.seat + _COUNTED] = until - self.frozen

    def stall_dispatch(self, cycle: i64, cycles: i64) -> None:
        """What has just issued holds the dispatch. The pipes and all stall counts stand still with it."""
        self.dispatch_free_at = cycle + 1 + cycles
        self.frozen += cycles
        self.ports.freeze(cycle, cycles)

    def search(self, cycle: i64) -> i64:
        """How many warps can issue in this cycle."""
        words, found = self.words, self.found
        due: i64 = 0
        following = NEVER
        for seat in self.order:  # With no branch, which the host could not predict.
            ready_at = words[_WORDS * seat + _READY_AT]
            found[due] = seat
            due += i64(ready_at <= cycle)
            following = min(following, ready_at + NEVER * i64(ready_at <= cycle))
        count: i64 = 0
        for position in range(due):
            seat = found[position]
            if self._can_issue(_WORDS * seat, cycle):
                found[count] = seat
                count += 1
            else:
                following = min(following, words[_WORDS * seat + _READY_AT])
        self.following = following
        return count

    def ready(self, count: i64) -> list[scheduler.Warp]:
        """The warps that the last search found, oldest first. The list is used again."""
        ready = self.listed
        while len(ready) > count:
            ready.pop()
        for position in range(count):
            if position < len(ready):
                ready[position] = self.warp(self.found[position])
            else:
                ready.append(self.warp(self.found[position]))
        return ready

    def charge_contention(self, warp: Warp, cycle: i64) -> None:
        """Account for the cycles between the warp becoming ready and being chosen."""
        at, account = _WORDS * warp.seat, warp.account
        account.charge(stalls.WAIT, account.since + self.words[at + _FROZEN])
        if self.words[at + _THROTTLED]:
            account.charge(
                self.ports.state(self.words[at + _PORT]), account.since + self.words[at + _THROTTLED]
            )
        account.charge(stalls.DISPATCH_STALL, account.since + self.words[at + _UNDISPATCHED])
        account.charge(stalls.NOT_SELECTED, cycle)
        self.words[at + _THROTTLED] = self.words[at + _UNDISPATCHED] = self.words[at + _FROZEN] = 0

    def unpark(self, seat: i64) -> i64:
        """Its queue may have room again. Returns when it is ready."""
        at = _WORDS * seat
        free_at = self.ports.free_at(self.words[at + _PORT])
        if free_at != NEVER:
            self.words[at + _THROTTLED] -= NEVER - free_at
            self.words[at + _READY_AT] = free_at
        return free_at

    def _can_issue(self, at: i64, cycle: i64) -> bool:
        """Whether its stall count is over, and its port and the dispatch are free. If not, it is put off."""
        counted = self.words[at + _COUNTED] + self.frozen
        if counted > cycle and counted > self.dispatch_free_at:
            self.words[at + _FROZEN] += counted - cycle
            self.words[at + _READY_AT] = counted
            return False
        port = self.words[at + _PORT]
        free_at = self.ports.free_at(port)
        if free_at <= cycle or (port < MIO_PORT and free_at <= self.dispatch_free_at):
            if self.dispatch_free_at <= cycle:
                return True
            self.words[at + _UNDISPATCHED] += self.dispatch_free_at - cycle
            self.words[at + _READY_AT] = self.dispatch_free_at
        else:
            self.words[at + _THROTTLED] += free_at - cycle
            self.words[at + _READY_AT] = PARKED if free_at == NEVER else free_at
        return False
