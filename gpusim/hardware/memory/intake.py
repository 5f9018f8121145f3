"""A queue at the entrance of an L2 slice."""

from typing import Final, final

from mypy_extensions import i64

from gpusim.hardware.memory.backlog import Backlog
from gpusim.hardware.memory.cache import Cache
from gpusim.hardware.memory.packet import READ, REDUCTION, WRITE, Packet


@final
class Intake:
    """Requests enter in order. A write waits for the reads that wait for its line, and holds up the rest."""

    def __init__(self, cache: Cache, index: i64) -> None:
        self.cache: Final = cache
        self.index: Final = index
        self.waiting: Final = Backlog()

    def admits(self, packet: Packet) -> bool:
        """If not, `release` gives it back."""
        if self.waiting.count == 0 and not self._must_wait(packet):
            return True
        self.waiting.add(packet)
        return False

    def release(self) -> Packet | None:
        """The oldest, if it can now go on."""
        if self.waiting.count == 0 or self._must_wait(self.waiting.oldest()):
            return None
        return self.waiting.take()

    def _must_wait(self, packet: Packet) -> bool:
        # An atomic changes only the line's home, and not its copy.
        if packet.kind == WRITE or (WRITE < packet.kind <= REDUCTION and packet.home == self.index):
            line = self.cache.find(packet.segment, packet.sectors)
            if line is not None:
                for waiter in line.waiters:
                    if waiter.kind == READ:
                        return True
        return False
