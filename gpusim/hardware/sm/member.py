"""A block as its cluster sees it. A block outside any is a cluster of one."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.core.issued import Issued
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.ledger import Ledger
from gpusim.hardware.memory.cluster_network import Parcel
from gpusim.hardware.sm.mbarrier import Mbarrier
from gpusim.trace.block import OFFSET_MASK, RANK_SHIFT, Signal


@final
class ClusterBarrier:
    """One block's view of it. Warps and blocks that have exited count as arrived."""

    def __init__(self, blocks: int) -> None:
        self.arrivals: dict[int, int] = {}  # How often each of its warps has arrived, by slot.
        self.announced: i64 = 0
        self.heard = [0] * blocks  # How often each block has.
        self.waiting: list[Issued] = []

    def news(self, running: i64) -> i64:
        """How often all its warps have arrived, if the cluster has not been told yet. Otherwise 0."""
        times: i64 = min(self.arrivals.values(), default=NEVER) if len(self.arrivals) == running else 0
        if times <= self.announced:
            return 0
        self.announced = times
        return times

    def passed(self) -> list[Issued]:
        """Take the waits that have ended."""
        times = min(self.heard)
        ended = [each for each in self.waiting if self.arrivals.get(each.warp.slot, 0) <= times]
        self.waiting = [each for each in self.waiting if each not in ended]
        return ended


@final
class Member:
    """Only its own SM changes it. The others send it parcels."""

    def __init__(self, sm: i64, rank: i64, blocks: int) -> None:
        self.sm = sm
        self.rank = rank
        self.barrier = ClusterBarrier(blocks)
        self.mbarriers: dict[int, Mbarrier] = {}  # By offset.

    def mbarrier(self, address: int) -> Mbarrier:
        found = self.mbarriers.get(address & OFFSET_MASK)
        if found is None:
            found = self.mbarriers[address & OFFSET_MASK] = Mbarrier()
        return found


@final
@mypyc_attr(acyclic=True)
class Arrival(Parcel):
    """All the warps of block `rank` have arrived at the cluster's barrier this many times."""

    def __init__(self, ledger: Ledger, member: Member, rank: i64, times: i64) -> None:
        super().__init__(ledger, member.sm, 0)
        self.member = member
        self.rank = rank
        self.times = times


@final
@mypyc_attr(acyclic=True)
class Delivery(Parcel):
    """An access to a block's shared memory, and the signals that follow it there."""

    def __init__(self, ledger: Ledger, member: Member, flits: i64, signals: tuple[Signal, ...]) -> None:
        super().__init__(ledger, member.sm, flits)
        self.member = member
        self.signals = [each for each in signals if each.barrier >> RANK_SHIFT == member.rank]
        self.issued: Issued | None = None  # A warp's own access is answered,
        self.reply_flits: i64 = 0  # with this much data.
        self.wavefronts: i64 = 0


@final
@mypyc_attr(acyclic=True)
class Receipt(Parcel):
    """The answer to a delivery."""

    def __init__(self, issued: Issued, flits: i64) -> None:
        super().__init__(issued.launch, issued.warp.sm, flits)
        self.issued = issued
