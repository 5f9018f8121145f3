"""The L1's writes on their way out. Stores to parts of the same sectors merge, as a struct's fields do."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.memory.packet import count_sectors
from gpusim.hardware.sm.miss_queue import Miss, MissQueue

_LONGEST_STAY: Final = 16  # In lingers. Other traffic must not keep a kernel's last stores for ever.


@final
class WriteBuffer:
    """A write with gaps waits until it has none, is pushed out, or the buffer has been left alone."""

    def __init__(self, config: Architecture, misses: MissQueue) -> None:
        self.capacity: i64 = config.l1.write_buffer
        self.linger: i64 = config.l1.write_linger
        self.misses: Final = misses
        self.held: dict[int, Miss] = {}  # By segment and sectors, oldest first.
        self.last_store: i64 = 0
        self.last_move: i64 = 0  # When the oldest became the oldest.
        self.unacknowledged: Final = vec[i64]([0] * config.sm.max_warps)  # By warp slot.

    def send(self, write: Miss, flits: i64, cycle: i64) -> None:
        """At once."""
        self._expect(write, 1)
        self.misses.send(write, flits, cycle)

    def store(self, write: Miss, cycle: i64) -> bool:
        """Returns whether it has joined an earlier one."""
        if write.gaps == 0 or write.sync is not None:
            self.send(write, _flits(write), cycle)
            return False
        self.last_store = cycle
        key = (write.segment & 0xFFFFFFFFFFFFFF) << 4 | write.sectors
        earlier = self.held.get(key)
        if earlier is not None and earlier.warp == write.warp and earlier.ledger is write.ledger:
            earlier.gaps = max(0, earlier.gaps + write.gaps - 32 * count_sectors(write.sectors))
            if earlier.gaps == 0:
                self._release(key, cycle)
            return True
        if earlier is not None:
            self._release(key, cycle)
        if not self.held:
            self.last_move = cycle
        self._expect(write, 1)
        write.ledger.hold()
        self.held[key] = write
        if len(self.held) > self.capacity:
            self._release(next(iter(self.held)), cycle)
            self.last_move = cycle
        return False

    def idle_at(self) -> i64:
        """When it will empty itself, unless a store comes first."""
        if not self.held or self.misses.is_blocked():
            return NEVER
        quiet_at = max(self.last_store, self.misses.accepts_at) + self.linger
        return min(quiet_at, self.last_move + _LONGEST_STAY * self.linger)

    def empty(self, cycle: i64) -> None:
        for key in list(self.held):
            self._release(key, cycle)

    def acknowledged(self, write: Miss) -> None:
        self._expect(write, -1)

    def _expect(self, write: Miss, count: i64) -> None:
        if write.issued is not None:
            self.unacknowledged[write.issued.warp.slot] += count

    def _release(self, key: i64, cycle: i64) -> None:
        write = self.held.pop(key)
        self.misses.send(write, _flits(write), cycle)
        write.ledger.release(cycle)


def _flits(write: Miss) -> i64:
    """One with gaps also sends a byte mask."""
    return count_sectors(write.sectors) + (1 if write.gaps else 0)
