"""A kernel's instructions as ops for one configuration."""

from typing import Final, final

from librt.vecs import append, vec

from gpusim.config.schema import Architecture
from gpusim.errors import InputError
from gpusim.hardware import op as ops
from gpusim.hardware import stalls
from gpusim.hardware.dependences import Dependences
from gpusim.hardware.mma import mma_cost
from gpusim.hardware.op import NONE, Op, Read
from gpusim.hardware.queue import ticks
from gpusim.isa.instruction import NO_CONSTANT, NO_REGISTER, UR0, Instruction
from gpusim.isa.opcode import Action, Opcode, Space, Unit
from gpusim.trace.kernel import Kernel

PIPES: Final = ("int", "imad", "fp32", "fp16", "fp64", "sfu", "uniform", "branch")
CONSTANT_LINE_BITS: Final = 6

# Kind, port and the state of a warp that waits for it, for the instructions without an address.
_MIO: Final = {
    Action.SHUFFLE: (ops.SHUFFLE, ops.MIO_PORT, stalls.SHORT_SCOREBOARD),
    Action.TEXTURE: (ops.TEXTURE, ops.LG_PORT, stalls.LONG_SCOREBOARD),
    Action.ASYNC_COMMIT: (ops.COMMIT, ops.LG_PORT, stalls.LONG_SCOREBOARD),
    Action.INVALIDATE: (ops.INVALIDATE, ops.LG_PORT, stalls.LONG_SCOREBOARD),
    Action.FENCE: (ops.FENCE, ops.LG_PORT, stalls.MEMBAR),
    Action.BARRIER: (ops.BARRIER, ops.MIO_PORT, stalls.BARRIER),
    Action.BARRIER_ARRIVE: (ops.ARRIVE, ops.MIO_PORT, stalls.SHORT_SCOREBOARD),
}


@final
class Program:
    def __init__(self, kernel: Kernel, config: Architecture, dependences: Dependences) -> None:
        self.kernel = kernel
        self.config = config
        self.dependences = dependences
        self.register_banks: int = config.sm.register_banks
        self.ops = vec[Op]()
        self.timed: dict[str, Op] = {}  # The first op of each opcode, whose timing the others copy.
        self.notes: list[str] = []

    def catch_up(self) -> None:
        """Time the instructions that the kernel's reader has met since the last call."""
        instructions = self.kernel.instructions
        for index in range(len(self.ops), len(instructions)):
            self.ops = append(self.ops, self._build(index, instructions[index]))

    def _build(self, index: int, instruction: Instruction) -> Op:
        opcode = instruction.opcode
        model = self.timed.get(opcode.name)
        if model is None:
            model = self.timed[opcode.name] = self._time(opcode)
        op = model.timed_alike(index, instruction.pc)
        if op.kind >= ops.MEMORY:
            op.operands = max(1, len([register for register in instruction.sources if register < UR0]))
            op.result_words = max(1, len(instruction.dests))
        elif op.kind == ops.SLEEP:
            op.latency = max(1, round(instruction.immediate * self.config.sm.clock / 1e9))
        elif op.kind == ops.FIXED and op.reason == stalls.WAIT:
            for slot, register in enumerate(instruction.slots[:3]):
                if register != NO_REGISTER:
                    keep = self.dependences.keeps(instruction, slot)
                    op.reads = append(op.reads, Read(slot, register, register % self.register_banks, keep))
        has_constant = instruction.constant != NO_CONSTANT and op.kind != ops.CONSTANT_LOAD
        op.constant = instruction.constant >> CONSTANT_LINE_BITS if has_constant else NONE
        self.dependences.apply(instruction, op)
        if instruction.control is not None and op.reason == stalls.WAIT and not self._counts_cycles(op):
            op.reason = stalls.SHORT_SCOREBOARD
        return op

    def _counts_cycles(self, op: Op) -> bool:
        """Whether its consumers sit out a fixed latency, rather than wait on a counter."""
        return self.dependences.name == "scoreboard" or len(op.writes) + len(op.holds) == 0

    def _time(self, opcode: Opcode) -> Op:
        config = self.config
        op = Op(NONE, 0, opcode.action)
        op.device_scope = opcode.device_scope
        op.jumps = opcode.action is Action.JUMP
        op.reconverges = opcode.name.startswith(("BSYNC", "WARPSYNC", "EXIT"))
        op.defers = "DEFER_BLOCKING" in opcode.name
        if opcode.mma is not None:
            self._time_mma(opcode, op)
        elif opcode.action in _MIO:
            op.kind, op.port, op.reason = _MIO[opcode.action]
        elif opcode.space is Space.CONSTANT:
            op.kind, op.port, op.reason = ops.CONSTANT_LOAD, ops.ADU_PORT, stalls.SHORT_SCOREBOARD
            op.latency = config.constant.latency
            op.interval = ticks(config.constant.interval)
        elif opcode.space is Space.SHARED:
            op.kind, op.port, op.reason = ops.MEMORY, ops.MIO_PORT, stalls.SHORT_SCOREBOARD
        elif opcode.space is not None:
            op.kind, op.port, op.reason = ops.MEMORY, ops.LG_PORT, stalls.LONG_SCOREBOARD
        elif opcode.action is Action.SLEEP:
            op.kind, op.reason = ops.SLEEP, stalls.SLEEPING
        elif opcode.unit is Unit.MIO and opcode.action is not Action.DEPBAR:
            op.reason = stalls.SHORT_SCOREBOARD
            op.latency = config.mio.special_latency
            if not opcode.name.startswith("S2R"):  # That one takes the LSU's much wider path.
                op.port = ops.ADU_PORT
                op.interval = ticks(config.constant.interval)
        elif opcode.unit.value in PIPES:
            pipe = getattr(config.pipes, opcode.unit.value)
            op.port = PIPES.index(opcode.unit.value)
            op.interval = ticks(pipe.interval * opcode.passes)
            op.latency = pipe.latency
            if pipe.queue:
                op.reason = stalls.SHORT_SCOREBOARD
            if opcode.action is Action.JUMP or opcode.action is Action.EXIT:
                op.stall = pipe.latency
            op.is_arithmetic = not pipe.queue and opcode.unit is not Unit.BRANCH
        return op

    def _time_mma(self, opcode: Opcode, op: Op) -> None:
        assert opcode.mma is not None
        try:
            cost = mma_cost(self.config, opcode.name, opcode.mma)
        except InputError as error:
            raise InputError(f"{self.kernel.origin}: {error}") from None
        op.kind, op.port = ops.MMA, ops.TENSOR_PORT
        op.latency = cost.latency
        op.interval = ticks(cost.interval)
        op.fma = opcode.mma.fma
        op.is_arithmetic = True
        if cost.note:
            self.notes.append(cost.note)
