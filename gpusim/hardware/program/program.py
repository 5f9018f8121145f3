"""A kernel's instructions as ops for one configuration."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.errors import InputError
from gpusim.hardware.program import stalls
from gpusim.hardware.program.dependences import Dependences
from gpusim.hardware.program.mma import MmaCost, mma_cost, operand_wavefronts
from gpusim.hardware.program.op import Op, Read
from gpusim.hardware.program.timing import (
    FIXED,
    FREE_PORT,
    MMA,
    MMA_PORT,
    NONE,
    SLEEP,
    TENSOR_PORT,
    WARPGROUP_MMA,
    Timing,
    counted_fence,
    is_shared_by_sm,
    shared_timing_of,
    timing_of,
    transit,
)
from gpusim.isa.instruction import NO_CONSTANT, NO_COUNTER, NO_REGISTER, UR0, Instruction
from gpusim.isa.mma import A_IN_REGISTERS
from gpusim.isa.opcode import BULK_COPIES, Action, Mma, Opcode, Space
from gpusim.plugins.scheduler import NextInstruction
from gpusim.trace.kernel import Kernel

CONSTANT_LINE_BITS: Final = 6


@final
class Program:
    def __init__(self, kernel: Kernel, config: Architecture, dependences: Dependences) -> None:
        self.kernel = kernel
        self.config = config
        self.dependences = dependences
        self.register_banks: int = config.sm.register_banks
        self.ops = vec[Op]()
        self.timings: dict[str, Timing] = {}
        self.described: dict[int, NextInstruction] = {}
        self.notes: list[str] = []

    def catch_up(self) -> None:
        """Decode the instructions that the kernel's reader has met since the last call."""
        instructions = self.kernel.instructions
        for index in range(len(self.ops), len(instructions)):
            self.ops = append(self.ops, self._decode(index, instructions[index]))

    def describe(self, index: int) -> NextInstruction:
        """An instruction as a scheduler sees it."""
        if index not in self.described:
            instruction = self.kernel.instructions[index]
            opcode = instruction.opcode
            space = None if opcode.space is None else opcode.space.value
            self.described[index] = NextInstruction(
                opcode.name, instruction.text or opcode.name, opcode.unit.value, opcode.action.value, space
            )
        return self.described[index]

    def _decode(self, index: int, instruction: Instruction) -> Op:
        timing = self._timing(instruction)
        needs = self.dependences.needs(instruction, timing)
        has_fixed_latency = timing.reason == stalls.WAIT
        has_constant = instruction.constant != NO_CONSTANT and instruction.opcode.space is not Space.CONSTANT
        # Where the compiler chose a counter, consumers wait on that and do not sit out the latency.
        is_counted = self.dependences.name == "control_bits" and len(needs.writes) + len(needs.holds) > 0
        sent = 0 if timing.kind == WARPGROUP_MMA else _vector_registers(instruction.sources)
        return Op(
            index,
            instruction.pc,
            timing,
            needs,
            reason=stalls.SHORT_SCOREBOARD if has_fixed_latency and is_counted else timing.reason,
            reads=self._reads(instruction) if has_fixed_latency and timing.kind == FIXED else vec[Read](),
            constant=instruction.constant if has_constant else NONE,
            constant_index=_first_uniform(instruction) if has_constant else NONE,
            operands=max(1, sent),
            result_words=_vector_registers(instruction.dests),
        )

    def _reads(self, instruction: Instruction) -> vec[Read]:
        reads = vec[Read](capacity=3)
        for slot, first in enumerate(instruction.slots[:3]):
            if first != NO_REGISTER:
                is_pair = first + 1 in instruction.sources and first + 1 not in instruction.slots
                keep = self.dependences.keeps(instruction, slot)
                for each in range(first, first + 1 + is_pair):
                    reads = append(reads, Read(slot, each, each % self.register_banks, keep))
        return reads

    def _timing(self, instruction: Instruction) -> Timing:
        opcode = instruction.opcode
        if is_shared_by_sm(instruction):
            return shared_timing_of(opcode, self.config)
        if self._is_counted_fence(instruction):
            return counted_fence(opcode, self.config)
        if (timing := self.timings.get(opcode.name)) is not None:
            return timing
        if opcode.action is Action.SLEEP:
            cycles = max(1, round(instruction.immediate * self.config.sm.clock / 1e9))
            return Timing(opcode, SLEEP, FREE_PORT, stalls.SLEEPING, cycles)
        if opcode.action is Action.WARPGROUP_MMA and opcode.mma is not None:
            return self._warpgroup_mma(instruction, opcode.mma)
        if opcode.action in BULK_COPIES and self.config.tma is None:
            raise InputError(
                f"{self.kernel.origin}: {opcode.name} is for a TMA, which came with Hopper, but "
                f"{self.config.name} has none. Choose another config, or add a tma section to this one."
            )
        timing = timing_of(opcode, self.config) if opcode.mma is None else self._mma(opcode, opcode.mma)
        self.timings[opcode.name] = timing
        return timing

    def _is_counted_fence(self, instruction: Instruction) -> bool:
        opcode, control = instruction.opcode, instruction.control
        if control is None or opcode.action is not Action.FENCE or opcode.device_scope:
            return False
        has_counter = min(control.read_counter, control.write_counter) != NO_COUNTER
        return has_counter and self.dependences.name == "control_bits"

    def _mma(self, opcode: Opcode, mma: Mma) -> Timing:
        cost = self._cost(opcode, mma)
        return Timing(opcode, MMA, TENSOR_PORT, stalls.WAIT, cost.latency, cost.interval)

    def _warpgroup_mma(self, instruction: Instruction, mma: Mma) -> Timing:
        opcode, cost = instruction.opcode, self._cost(instruction.opcode, mma)
        way = transit(self.config, self.config.shared.latency)
        wavefronts = operand_wavefronts(mma, instruction.immediate & A_IN_REGISTERS != 0)
        latency = max(way, cost.latency - way)  # Its operands' way to the tensor core is part of it.
        return Timing(
            opcode, WARPGROUP_MMA, MMA_PORT, stalls.BARRIER, latency, cost.interval, way, wavefronts
        )

    def _cost(self, opcode: Opcode, mma: Mma) -> MmaCost:
        try:
            cost = mma_cost(self.config, opcode.name, mma)
        except InputError as error:
            raise InputError(f"{self.kernel.origin}: {error}") from None
        if cost.note:
            self.notes.append(cost.note)
        return cost


def _vector_registers(registers: tuple[int, ...]) -> int:
    return sum(1 for each in registers if each < UR0)


def _first_uniform(instruction: Instruction) -> i64:
    return min([each for each in instruction.sources if each >= UR0], default=int(NONE))
