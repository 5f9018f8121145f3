"""A static instruction, timed for one configuration, with the stalls that were charged to it."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware import stalls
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

# Looked up once, because an enum's attributes are slow.
LOAD: Final = Action.LOAD
STORE: Final = Action.STORE
ATOMIC: Final = Action.ATOMIC
ASYNC_COPY: Final = Action.ASYNC_COPY
DEPBAR: Final = Action.DEPBAR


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
        self.waits = vec[i64]()  # Must be clear before it issues.
        self.waits_while_reading = self.waits  # The same, if earlier operands may still be unread.
        self.writes = vec[i64]()  # Raised until its result is written.
        self.holds = vec[i64]()  # Raised until its operands are read.
        self.guard: i64 = NONE  # Must have been clear for a while.
        self.watch: i64 = NONE  # DEPBAR: may have `allowed` results pending.
        self.allowed: i64 = 0
        self.reason: i64 = stalls.WAIT  # The state of a warp that waits for it.

        self.reads = vec[Read]()

        self.threads: i64 = 0
        self.stalls = vec[i64]([0] * len(stalls.NAMES))  # Cycles, by state.
        self.producers = vec[i64]()  # The ops that warps have waited for here,
        self.blamed = vec[i64]()  # and for how many cycles.

    def blame(self, producer: "Op", cycles: i64) -> None:
        """Record that a warp at this instruction waited for `producer`."""
        for position in range(i64(len(self.producers))):
            if self.producers[position] == producer.index:
                self.blamed[position] += cycles
                return
        self.producers = append(self.producers, producer.index)
        self.blamed = append(self.blamed, cycles)

    def timed_alike(self, index: i64, pc: i64) -> "Op":
        """Another instruction with the same opcode."""
        op = Op(index, pc, self.action)
        op.kind = self.kind
        op.port = self.port
        op.interval = self.interval
        op.latency = self.latency
        op.stall = self.stall
        op.jumps = self.jumps
        op.reconverges = self.reconverges
        op.defers = self.defers
        op.is_arithmetic = self.is_arithmetic
        op.reason = self.reason
        op.device_scope = self.device_scope
        op.fma = self.fma
        return op


@final
@mypyc_attr(acyclic=True)
class Read:
    """A source operand in the register file."""

    def __init__(self, slot: i64, register: i64, bank: i64, keep: bool) -> None:
        self.cell = bank * 3 + slot  # The reuse cache has a cell for each bank and slot.
        self.register = register
        self.bank = bank
        self.keep = keep
