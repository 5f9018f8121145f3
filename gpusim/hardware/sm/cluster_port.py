"""An SM's end of all that happens between blocks and behind a warp's back.

That is mbarriers, accesses to other blocks' shared memory, and the way to the TMA.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.program import timing
from gpusim.hardware.sm.blocks import BlockTable
from gpusim.hardware.sm.data_array import DataArray
from gpusim.hardware.sm.member import Delivery, Member, Receipt
from gpusim.hardware.sm.tma import Command
from gpusim.isa.opcode import Space
from gpusim.trace.block import OFFSET_MASK, RANK_SHIFT, Signal
from gpusim.trace.lanes import Lanes

_WAITS: Final = counter("shared.mbarrier_cycles", "sm", "cycles", "Warp-cycles of waiting at an mbarrier.")
_LATE: Final = counter(
    "tma.wait_cycles", "sm", "cycles", "The part of shared.mbarrier_cycles that a copy's last bytes ended."
)
_REMOTE: Final = counter("cluster.sectors", "sm", "sectors", "Accessed in other blocks' shared memory.")


@final
class ClusterPort:
    def __init__(self, config: Architecture, blocks: BlockTable, data: DataArray, tma: Wire | None) -> None:
        self.sm = blocks.sm
        self.blocks = blocks
        self.data = data
        self.tma = tma
        self.latency: i64 = config.shared.latency
        self.unacknowledged = vec[i64]([0] * config.sm.max_warps)  # Accesses under way, by warp slot.

    def command(self, issued: Issued, cycle: i64) -> None:
        assert self.tma is not None
        block = self.blocks.block_in(issued.warp.slot)
        issued.launch.hold()
        self.tma.send(Command(issued, block.members(), block.rank), cycle, 0)

    def signal(self, issued: Issued, cycle: i64) -> None:
        """Give an instruction's signals to its own block's mbarriers."""
        if issued.asynchronous is not None:
            member = self.blocks.block_in(issued.warp.slot).member()
            for signal in issued.asynchronous.signals:
                if signal.barrier >> RANK_SHIFT == member.rank:
                    self._apply(member, signal, cycle)

    def waits(self, issued: Issued, cycle: i64) -> bool:
        """Whether an mbarrier keeps the instruction. If so, that answers it."""
        if issued.asynchronous is not None:
            member = self.blocks.block_in(issued.warp.slot).member()
            for address, parity in issued.asynchronous.waits:
                barrier = member.mbarrier(address)
                issued.done_at = max(issued.done_at, barrier.began_at)
                if not barrier.passes(parity):
                    barrier.waiting.append(issued)
                    issued.remaining += 1
        issued.cycle = cycle
        return issued.remaining > 0

    def access(self, issued: Issued, lanes: Lanes, cycle: i64) -> i64:
        """Send each other block its lanes. Returns the wavefronts that it all takes here."""
        block, outlet, action = (
            self.blocks.block_in(issued.warp.slot),
            self.blocks.outlet,
            issued.op.timing.action,
        )
        assert outlet is not None
        signals = () if issued.asynchronous is None else issued.asynchronous.signals
        wavefronts: i64 = 0
        for rank, part in _by_rank(issued.base, lanes).items():
            if rank == block.rank:
                wavefronts += part.wavefronts(0, action)
                continue
            sectors = len({offset >> 5 for offset in part.offsets})
            outlet.send(_delivery(issued, part, sectors, block.cluster[rank], signals), cycle)
            issued.launch.count(_REMOTE, self.sm, sectors)
            issued.remaining += 1
            self.unacknowledged[issued.warp.slot] += 1
            wavefronts += sectors
        return wavefronts

    def delivered(self, delivery: Delivery) -> None:
        cycle, issued = delivery.due, delivery.issued
        if issued is not None:
            assert self.blocks.outlet is not None
            cycle = self.data.take_turns(issued.launch, delivery.wavefronts, cycle) + delivery.wavefronts
            self.blocks.outlet.send(Receipt(issued, delivery.reply_flits), cycle)
        for signal in delivery.signals:
            self._apply(delivery.member, signal, cycle)

    def acknowledged(self, receipt: Receipt) -> None:
        issued = receipt.issued
        self.unacknowledged[issued.warp.slot] -= 1
        issued.remaining -= 1
        if issued.remaining == 0:
            self.data.answer(issued, 0, receipt.due, issued.op.timing.latency)

    def _apply(self, member: Member, signal: Signal, cycle: i64) -> None:
        barrier = member.mbarrier(signal.barrier)
        for issued in barrier.signal(signal, cycle):
            issued.remaining -= 1
            issued.done_at = max(issued.done_at, barrier.began_at)
            if issued.remaining == 0:
                issued.done_at = max(issued.done_at, issued.cycle)
                issued.launch.count(_WAITS, self.sm, issued.done_at - issued.cycle)
                issued.launch.count(_LATE, self.sm, issued.done_at - issued.cycle if signal.bytes < 0 else 0)
                self.data.answer(issued, 0, issued.done_at, self.latency)


def _by_rank(base: int, lanes: Lanes) -> dict[int, Lanes]:
    """Each block's share of an access, with offsets from the start of its shared memory."""
    masks: dict[int, int] = {}
    offsets: dict[int, list[int]] = {}
    left = lanes.mask
    for offset in lanes.offsets:
        rank, lane = base + offset >> RANK_SHIFT, left & -left
        masks[rank] = masks.get(rank, 0) | lane
        offsets.setdefault(rank, []).append(base + offset & OFFSET_MASK)
        left ^= lane
    return {
        rank: Lanes(Space.SHARED, lanes.width, mask, tuple(offsets[rank])) for rank, mask in masks.items()
    }


def _delivery(
    issued: Issued, lanes: Lanes, sectors: int, member: Member, signals: tuple[Signal, ...]
) -> Delivery:
    """A load sends a flit for each line. An atomic sends two for each sector, or each lane at one address."""
    action = issued.op.timing.action
    if issued.kind == timing.MBARRIER:
        flits, data = 1, 1
    elif action is timing.LOAD:
        flits, data = len({offset >> 7 for offset in lanes.offsets}), 0
    elif action is timing.STORE:
        flits, data = sectors, sectors
    else:
        data = max(sectors, *lanes.repeats(0))
        flits = 2 * data
    delivery = Delivery(issued.launch, member, flits, signals)
    delivery.issued, delivery.sectors, delivery.wavefronts = issued, data, lanes.wavefronts(0, action)
    delivery.reply_flits = sectors if issued.op.timing.returns_data and issued.op.has_result else 0
    return delivery
