"""Adds up what a finished launch's instructions did."""

from typing import final

from gpusim.hardware.engine.counters import PC_COLUMNS, PC_COUNTERS
from gpusim.hardware.engine.link import TICK_BITS
from gpusim.hardware.launch import Launch
from gpusim.hardware.program import stalls
from gpusim.hardware.program.timing import LG_PORT

# PC, text, file, line, warp instructions, thread instructions, stalls, producers, source and counters.
Row = tuple[int, str, str, int, int, int, dict[str, int], dict[int, int], str, dict[str, int]]


@final
class Totals:
    def __init__(self, launch: Launch) -> None:
        self.thread_instructions: int = 0
        self.stalls: list[int] = [0] * stalls.COUNT
        self.port_cycles = [0.0] * (LG_PORT + 1)
        self.rows: list[Row] = []  # The instructions that ran, by PC.

        profile, ops = launch.profile, launch.program.ops
        ran = sorted(
            [(op.pc, op.index) for op in ops if profile.cycles[op.index * stalls.COUNT + stalls.SELECTED]]
        )
        row_of = {index: row for row, (_, index) in enumerate(ran)}
        for pc, index in ran:
            timing, instruction = ops[index].timing, launch.program.kernel.instructions[index]
            cycles = profile.cycles[index * stalls.COUNT : (index + 1) * stalls.COUNT]
            issued, threads, blame = cycles[stalls.SELECTED], profile.threads[index], profile.blames[index]
            self.thread_instructions += threads
            self.port_cycles[timing.port] += int((issued - profile.skipped[index]) * timing.interval) / (
                1 << TICK_BITS
            )
            states: dict[str, int] = {}
            for state, spent in enumerate(cycles):
                if spent:
                    states[stalls.NAMES[state]] = spent
                    self.stalls[state] += spent
            producers = {
                row_of[blame.producers[each]]: int(blame.cycles[each]) for each in range(len(blame.cycles))
            }
            counts = profile.counts[index * PC_COLUMNS : (index + 1) * PC_COLUMNS]
            counters = {each.name: int(counts[each.column]) for each in PC_COUNTERS if counts[each.column]}
            text = instruction.text or instruction.opcode.name
            self.rows.append(
                (
                    pc,
                    text,
                    instruction.file,
                    instruction.line,
                    issued,
                    threads,
                    states,
                    producers,
                    "",
                    counters,
                )
            )
