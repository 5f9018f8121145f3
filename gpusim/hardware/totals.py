"""Adds up what a finished launch's instructions did."""

from typing import final

from gpusim.hardware import stalls
from gpusim.hardware.launch import Launch
from gpusim.hardware.op import LG_PORT, TENSOR_PORT
from gpusim.hardware.queue import TICK_BITS
from gpusim.isa.opcode import Unit

# PC, text, file, line, warp instructions, thread instructions, stalls and producers.
Row = tuple[int, str, str, int, int, int, dict[str, int], dict[int, int]]


@final
class Totals:
    """Building it also fills in the counters that follow from the instruction counts."""

    def __init__(self, launch: Launch) -> None:
        self.thread_instructions: int = 0
        self.stalls: list[int] = [0] * len(stalls.NAMES)
        self.port_cycles = [0.0] * (LG_PORT + 1)
        self.rows: list[Row] = []  # The instructions that ran, by PC.

        instructions = launch.program.kernel.instructions
        ops = launch.program.ops
        ran = sorted([(op.pc, op.index) for op in ops if op.stalls[stalls.SELECTED]])
        row_of = {index: row for row, (_, index) in enumerate(ran)}
        flops = {Unit.FP16: launch.sm.fp16_flops, Unit.FP64: launch.sm.fp64_flops}
        for pc, index in ran:
            op, instruction = ops[index], instructions[index]
            issued = op.stalls[stalls.SELECTED]
            self.thread_instructions += op.threads
            self.port_cycles[op.port] += int(issued * op.interval) / (1 << TICK_BITS)
            opcode = instruction.opcode
            if opcode.flops:
                flops.get(opcode.unit, launch.sm.fp32_flops).value += op.threads * opcode.flops
            if not opcode.known:
                launch.sm.unknown.value += issued
            states: dict[str, int] = {}
            for state, cycles in enumerate(op.stalls):
                if cycles:
                    states[stalls.NAMES[state]] = cycles
                    self.stalls[state] += cycles
            producers = {row_of[op.producers[each]]: int(op.blamed[each]) for each in range(len(op.blamed))}
            text = instruction.text or opcode.name
            self.rows.append(
                (pc, text, instruction.file, instruction.line, issued, op.threads, states, producers)
            )
        launch.tensor.busy_cycles.value = round(self.port_cycles[TENSOR_PORT])
