"""The process of an SM: the part of it that its sub-cores share."""

from typing import Final, final

from mypy_extensions import i64

from gpusim.hardware.core.issued import Issued
from gpusim.hardware.core.small_cache import CONSTANT, Fill
from gpusim.hardware.core.warp import WarpExit
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.message import NEVER, Message
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit
from gpusim.hardware.launch import Launch
from gpusim.hardware.memory.cluster_network import Parcel
from gpusim.hardware.program.timing import BARRIER, INDEXED_CONSTANT, WARPGROUP_MMA
from gpusim.hardware.sm.adu import Adu
from gpusim.hardware.sm.blocks import BlockTable, ResidentBlock
from gpusim.hardware.sm.fetch import InstructionCache
from gpusim.hardware.sm.lsu import Lsu
from gpusim.hardware.sm.member import Arrival, Delivery, Receipt
from gpusim.hardware.sm.miss_queue import Miss

_OPERANDS: Final = counter(
    "tensor.operand_wavefronts", "sm", "wavefronts", "Warpgroup MMAs' reads of shared memory."
)


@final
class WriteBack(Message):
    """From the dispatcher: a kernel's blocks are done, so what they stored must reach the L2."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch


@final
class Sm(Unit):
    def __init__(
        self,
        inbox: Store,
        blocks: BlockTable,
        lsu: Lsu,
        adu: Adu,
        fetch: InstructionCache,
        tensor_cores: list[Wire],
    ) -> None:
        super().__init__(inbox)
        self.next_cycle: i64 = NEVER  # When it next has work of its own.
        self.blocks: Final = blocks
        self.lsu: Final = lsu
        self.l1: Final = lsu.l1
        self.adu: Final = adu
        self.fetch = fetch
        self.tensor_cores: Final = tensor_cores
        self.cycle: i64 = 0  # Of the last message.

    def run(self) -> Process:
        inbox = self.inbox
        while True:
            yield inbox.batch(self.next_cycle)
            if inbox.take_credit():
                self._send_waiting()
            while (message := inbox.take()) is not None:
                self._advance(message.due)
                self._receive(message)
            self._advance(inbox.horizon)

    def _send_waiting(self) -> None:
        if len(self.l1.misses.waiting):
            self.l1.misses.send_waiting()
            self.next_cycle = self.lsu.next_start(self.cycle)

    def _receive(self, message: Message) -> None:
        self.cycle = cycle = message.due
        if isinstance(message, Issued):
            if message.kind >= BARRIER:
                if message.kind != INDEXED_CONSTANT:
                    self.lsu.give_way(cycle)
                self.adu.enqueue(message)
            elif message.kind == WARPGROUP_MMA:
                self._feed(message, cycle)
            else:
                self.lsu.enqueue(message)
        elif isinstance(message, Miss):
            self.lsu.reply(message)
        elif isinstance(message, Fill):
            self._receive_line(message)
        elif isinstance(message, WarpExit):
            self.blocks.exit(message, cycle)
        elif isinstance(message, ResidentBlock):
            if message.carveout >= 0:
                self.l1.repartition(message.carveout, message.launch, cycle)
            self.blocks.start(message)
        elif isinstance(message, Parcel):
            self._receive_parcel(message)
        elif isinstance(message, WriteBack):
            self.l1.write_back_all(message.launch, None, cycle)
            message.launch.release(cycle)
        self.next_cycle = self.lsu.next_start(cycle)

    def _feed(self, mma: Issued, cycle: i64) -> None:
        """Read a warp's share of a warpgroup MMA's operands, in turns with the LSU's accesses."""
        wavefronts = mma.op.timing.wavefronts
        mma.launch.count(_OPERANDS, self.blocks.sm, wavefronts)
        mma.cycle = self.lsu.data.take_turns(mma.launch, wavefronts, cycle) + mma.transit
        self.tensor_cores[mma.warp.slot % len(self.tensor_cores)].deliver_at(mma, mma.cycle, 1)

    def _receive_parcel(self, parcel: Parcel) -> None:
        if isinstance(parcel, Delivery):
            self.lsu.cluster.delivered(parcel)
        elif isinstance(parcel, Receipt):
            self.lsu.acknowledged(parcel)
        elif isinstance(parcel, Arrival):
            self.blocks.hear(parcel)
        parcel.ledger.release(parcel.due)

    def _receive_line(self, line: Fill) -> None:
        if not line.is_reply:
            self.fetch.serve(line)
        elif line.key & CONSTANT:
            self.adu.filled(line)
        else:
            self.fetch.filled(line)

    def _advance(self, until: i64) -> None:
        """Start the LSU's instructions, from `next_cycle` to just before `until`."""
        cycle = self.next_cycle
        while cycle < until:
            self.lsu.start(cycle)
            cycle = self.lsu.next_start(cycle)
        self.next_cycle = cycle
