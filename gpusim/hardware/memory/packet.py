"""The message that carries memory traffic."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.engine.link import Credits
from gpusim.hardware.engine.message import Message
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.ledger import Ledger
from gpusim.plugins.access import Access
from gpusim.trace.block import Sync

READ: Final = 0
WRITE: Final = 1
ATOMIC: Final = 2
REDUCTION: Final = 3  # An atomic that returns nothing.
FLUSH: Final = 4  # A fence's round trip.
PREFETCH: Final = 5  # Into the L2. It is answered at once, with no data.
EVICT: Final = 6  # A cache's notice to the components below it.
KIND_NAMES: Final = ("read", "write", "atomic", "atomic", "fence", "prefetch", "evict")

ALL_SECTORS: Final = 15


def count_sectors(mask: i64) -> i64:
    """The set bits of a four-bit sector mask."""
    pairs = (mask & 5) + (mask >> 1 & 5)
    return (pairs & 3) + (pairs >> 2)


def widened(sectors: i64, size: i64) -> i64:
    """A mask of sectors, grown to whole aligned pieces of `size` bytes."""
    if size <= 32 or sectors == 0:
        return sectors
    if size >= 128:
        return ALL_SECTORS
    return (3 if sectors & 3 else 0) | (12 if sectors & 12 else 0)


@mypyc_attr(acyclic=True)
class Packet(Message):
    """Sectors of one segment, which is 128 aligned bytes, on their way to a lower level or back."""

    def __init__(self, kind: i64, segment: i64, sectors: i64, ledger: Ledger, back: Wire, sm: i64) -> None:
        self.kind = kind
        self.segment = segment
        self.sectors = sectors
        self.ledger: Final = ledger
        self.back = back  # Where its receiver replies.
        self.beyond = back  # Where the reply goes once it is through the crossbar.
        self.sm = sm  # That whose access caused it, or -1.
        self.pc: i64 = -1
        self.warp: i64 = -1
        self.flits: i64 = 0  # The 32-byte pieces that it takes on a link, in its present direction.
        self.home: i64 = 0  # The slice that owns the segment.
        self.repeats: i64 = 1  # The most lanes of an atomic that share one address.
        self.float_bits: i64 = 0  # Of an atomic's type, or 0 for integers.
        self.gaps: i64 = 0  # Bytes of its sectors that a write, or a copy to shared memory, leaves out.
        self.hint: i64 = 0  # How long the L2 should keep it.
        self.fetch: i64 = 0  # The bytes that the L2 should fetch on a miss, if more than usual.
        self.slot: Credits | None = None  # The slot in the crossbar that it holds.
        self.sync: Sync | None = None
        self.is_reply = False
        self.from_slice = False
        self.is_scored = False  # A prefetch that counts for the L2's prefetcher.
        self.coherent = False  # It skipped the L1 in order to see other SMs' writes.
        self.forwarded = False  # Whether it has crossed to the home's partition.
        self.coalesced = False  # Whether its data crosses to the GPC in another reply.

    def caused_by(self, cause: "Packet") -> None:
        self.pc = cause.pc
        self.warp = cause.warp
        self.home = cause.home
        self.hint = cause.hint

    def request_bytes(self, read_bytes: i64) -> i64:
        return read_bytes if self.kind == READ else 32 * self.flits

    def describe(self, cycle: i64) -> Access:
        access = Access(KIND_NAMES[self.kind], self.segment << 7, self.sectors, cycle)
        access.pc, access.warp, access.sm = self.pc, self.warp, self.sm
        access.stream, access.kernel = self.ledger.stream, self.ledger.number
        return access
