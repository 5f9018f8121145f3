"""The messages that carry memory traffic."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.op import Op
from gpusim.hardware.queue import Credits, Message, Queue
from gpusim.trace.block import Step, Sync
from gpusim.trace.lanes import Lanes

if TYPE_CHECKING:
    from gpusim.hardware.cache import Line
    from gpusim.hardware.launch import Launch
    from gpusim.hardware.warp import Warp

READ: Final = 0
WRITE: Final = 1
ATOMIC: Final = 2
REDUCTION: Final = 3
FLUSH: Final = 4  # A fence's round trip.


def count_sectors(mask: i64) -> i64:
    """The set bits of a four-bit sector mask."""
    pairs = (mask & 5) + (mask >> 1 & 5)
    return (pairs & 3) + (pairs >> 2)


@final
@mypyc_attr(acyclic=True)
class Access(Message):
    """A warp instruction that leaves its sub-core. The same object returns as its completion."""

    def __init__(self, warp: "Warp", op: Op, step: Step, kind: i64, issued: i64) -> None:
        self.warp = warp
        self.op = op
        self.step = step
        self.kind = kind
        self.issued = issued
        self.base: i64 = 0
        self.lanes: Lanes | None = None
        self.sync: Sync | None = None
        self.credits: Credits | None = None  # Those of the queue that it left through.
        self.is_lg = False
        self.answered = False  # Whether the sub-core expects it back.
        self.remaining: i64 = 0  # Lines that have not arrived yet.
        self.wavefronts: i64 = 0
        self.done_at: i64 = 0


@final
@mypyc_attr(acyclic=True)
class Packet(Message):
    """Sectors of one 128-byte line, on their way to a lower level or back."""

    def __init__(self, kind: i64, line: i64, sectors: i64, launch: "Launch", source: Queue, sm: i64) -> None:
        self.kind = kind
        self.line = line
        self.sectors = sectors
        self.launch = launch
        self.source = source  # Where the reply goes.
        self.sm = sm  # Negative if an L2 slice sent it.
        self.is_reply = False
        self.flits: i64 = 0  # The 32-byte pieces that it takes on a link, in its present direction.
        self.home: i64 = 0  # The slice that owns the line.
        self.forwarded = False  # Whether it has crossed to the home's partition.
        self.coalesced = False  # Whether its data crosses to the GPC in another reply.
        self.repeats: i64 = 1  # The most lanes of an atomic that share one address.
        self.entry: Line | None = None  # The sender's cache line that the reply fills.
        self.access: Access | None = None
        self.sync: Sync | None = None
