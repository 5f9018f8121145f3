"""What the warps of one thread block executed.

Steps, lane patterns and whole step lists are immutable and shared wherever they repeat.
"""

from array import array
from typing import Final, NamedTuple, final

from mypy_extensions import i64, mypyc_attr

from gpusim.trace.lanes import Lanes, count_lanes

FULL_MASK: Final = 0xFFFFFFFF
RANK_SHIFT: Final = 24  # An address in a cluster's shared memory is `rank << RANK_SHIFT | offset`.
OFFSET_MASK: Final = (1 << RANK_SHIFT) - 1


@final
@mypyc_attr(acyclic=True)
class Step:
    """One executed warp instruction."""

    def __init__(
        self, index: int, mask: int, accesses: bool = False, barrier: int = 0, barrier_threads: int = 0
    ) -> None:
        self.index: i64 = index  # Into the kernel's instructions.
        self.mask: i64 = mask  # Lanes that are active and whose guard is true.
        self.threads: i64 = count_lanes(mask)
        self.accesses = accesses  # Whether it takes the warp's next base and lane pattern.
        self.barrier = barrier
        self.barrier_threads = barrier_threads  # 0 for the whole block.

    def __reduce__(self) -> tuple[type["Step"], tuple[int, int, bool, int, int]]:
        return Step, (self.index, self.mask, self.accesses, self.barrier, self.barrier_threads)


class Sync(NamedTuple):
    """How a global access takes part in a wait between blocks.

    A flag is the address of a polled word. The chip counts the signals that have reached each flag.
    """

    signals: tuple[int, ...] = ()  # Flags that this access writes, once for each write.
    waits: tuple[tuple[int, int], ...] = ()  # It is served once each (flag, count) has been reached.


class Signal(NamedTuple):
    """A change to an mbarrier."""

    barrier: int  # Always with its block's rank.
    arrivals: int = 0  # Summed over the lanes. Negative adds pending arrivals.
    bytes: int = 0  # More to expect, or, if negative, that have come. Applied before the arrivals.
    expected: int = 0  # Added to the arrivals that each later phase takes: negative for a drop.
    resets: bool = False  # An init: phase 0, with `expected` arrivals.


class Async(NamedTuple):
    """What an access has to do with mbarriers and bulk copies."""

    signals: tuple[Signal, ...] = ()  # Given when it completes. A multicast has one for each block.
    # It ends once each (barrier, parity) would pass: the barrier's current phase has the other parity.
    waits: tuple[tuple[int, int], ...] = ()
    size: int = 0  # A bulk copy's bytes in one block's shared memory, fill included.
    descriptor: int = 0  # The address of a tensor copy's map.


@final
@mypyc_attr(acyclic=True)
class WarpTrace:
    """A warp's instruction stream. The k-th access is at `bases[k]` plus the offsets of `lanes[k]`."""

    def __init__(
        self,
        steps: list[Step],
        bases: "array[int]",
        lanes: list[Lanes],
        syncs: dict[int, Sync] | None = None,
        asyncs: dict[int, Async] | None = None,
    ) -> None:
        self.steps = steps
        self.bases = bases  # Type code "q". Shared, local and constant addresses are offsets in their space.
        self.lanes = lanes
        self.syncs = syncs  # By k.
        self.asyncs = asyncs  # By k too.

    def __reduce__(self) -> tuple[type["WarpTrace"], tuple[object, ...]]:
        return WarpTrace, (self.steps, self.bases, self.lanes, self.syncs, self.asyncs)


class Block(NamedTuple):
    number: int  # Position in launch order: see `KernelHeader.block_index`.
    warps: list[WarpTrace]  # All of them, in order; one that recorded nothing has no steps.
