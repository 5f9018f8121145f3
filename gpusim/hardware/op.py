"""A static instruction, timed for one configuration, with the stalls that were charged to it."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from gpusim.hardware import stalls
from gpusim.hardware.counters import Tally
from gpusim.hardware.queue import TICK_BITS
from gpusim.isa.opcode import Action

# A sub-core's issue ports, after the eight pipes of the configuration.
TENSOR_PORT: Final = 8
ADU_PORT: Final = 9  # Constant loads and special registers.
FREE_PORT: Final = 10
MIO_PORT: Final = 11
LG_PORT: Final = 12

# What issuing it does.
FIXED: Final = 0  # Its result is ready after a known time.
MMA: Final = 1
CONSTANT_LOAD: Final = 2
SLEEP: Final = 3
MEMORY: Final = 4  # This and the rest go to the SM's LSU.
SHUFFLE: Final = 5
TEXTURE: Final = 6
COMMIT: Final = 7
INVALIDATE: Final = 8
FENCE: Final = 9
BARRIER: Final = 10
ARRIVE: Final = 11
EXIT: Final = 12

NONE: Final = -1


@final
@mypyc_attr(acyclic=True)
class Op:
    def __init__(self, index: i64, pc: i64, action: Action) -> None:
        self.index = index
        self.pc = pc
        self.line = pc >> 7
        self.action = action
        self.kind: i64 = FIXED
        self.port: i64 = FREE_PORT
        self.interval: i64 = 1 << TICK_BITS
        self.latency: i64 = 1
        self.stall: i64 = 1  # Cycles until its warp may issue again.
        self.jumps = False
        self.reconverges = False  # BSYNC, WARPSYNC and EXIT ask the branch unit even when they do not jump.
        self.defers = False  # A barrier that lets arithmetic go on while it waits.
        self.is_arithmetic = False
        self.device_scope = False
        self.constant: i64 = NONE  # The line of its c[][] operand.
        self.fma: i64 = 0
        self.operands: i64 = 1  # Registers that it sends to the LSU.
        self.result_words: i64 = 1  # Registers that it gets back.

        # Dependences, as indices into a warp's hazards.
        self.waits: list[i64] = []  # Must be clear before it issues.
        self.waits_while_reading = self.waits  # The same, if earlier operands may still be unread.
        self.writes: list[i64] = []  # Raised until its result is written.
        self.holds: list[i64] = []  # Raised until its operands are read.
        self.guard: i64 = NONE  # Must have been clear for a while.
        self.watch: i64 = NONE  # DEPBAR: may have `allowed` results pending.
        self.allowed: i64 = 0
        self.reason: i64 = stalls.WAIT  # The state of a warp that waits for it.

        self.reads: list[Read] = []

        self.threads: i64 = 0
        self.stalls = [Tally() for _ in range(len(stalls.NAMES))]
        self.producers: dict[int, Tally] = {}
        self.last_producer: i64 = NONE
        self.last_producer_tally = self.stalls[0]

    def blame(self, producer: "Op", cycles: i64) -> None:
        """Record that a warp at this instruction waited for `producer`."""
        if producer.index != self.last_producer:
            self.last_producer = producer.index
            self.last_producer_tally = self.producers.setdefault(producer.index, Tally())
        self.last_producer_tally.value += cycles


@final
@mypyc_attr(acyclic=True)
class Read:
    """A source operand in the register file."""

    def __init__(self, slot: i64, register: i64, bank: i64, keep: bool) -> None:
        self.cell = bank * 3 + slot  # The reuse cache has a cell for each bank and slot.
        self.register = register
        self.bank = bank
        self.keep = keep
