"""A kernel's code, cut into the straight runs that a group of warps executes in one turn."""

from functools import cached_property, lru_cache, partial
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Final, NamedTuple

import numpy as np

from gpusim.emulator.accumulators import register_set
from gpusim.emulator.arrays import Array
from gpusim.emulator.clock import CLOCKS
from gpusim.emulator.cubin import Cubin
from gpusim.emulator.linking import link
from gpusim.emulator.operands import Kind, Op
from gpusim.emulator.polls import (
    ATOMICS,
    BARRIERS,
    LOADS,
    WRITES,
    branch_target,
    checks_phase,
    find_poll_loops,
    find_spinning_checks,
    reaches_l2,
)
from gpusim.emulator.semantics import Semantics, find
from gpusim.emulator.semantics.table import Effect
from gpusim.emulator.warps import Warps
from gpusim.errors import InputError
from gpusim.isa.instruction import UR0
from gpusim.isa.listing import decode
from gpusim.isa.opcode import Action
from gpusim.isa.tensor_memory import tensor_memory_refusal

_ACROSS_LANES: Final = ("SHFL", "MOVM", "LDSM", "STSM", "LDGSTS")


class Run(NamedTuple):
    start: int
    steps: list[tuple[Op, Semantics | None]]
    accesses: tuple[bool, ...]  # By step.
    writes: bool
    is_barrier: bool
    checks_phase: bool
    multiplies: bool  # It starts with a warpgroup's MMA.


class Program:
    def __init__(self, cubin: Cubin, kernel: str) -> None:
        self.origin = cubin.origin
        self.kernel = kernel
        lines, executable, self.addresses, self.functions = link(cubin, kernel)
        self.ops = [Op(line) for line in executable]
        for op, following in pairwise(self.ops):
            op.following = following if "COLLECTIVE" in op.has else None
        # Folders are dropped, so that a trace does not depend on where it was made.
        names = {file: PureWindowsPath(file).name for file in {line.file for line in lines}}
        self.instructions = [
            decode(each.pc, each.text, each.high_word, names[each.file], each.line) for each in lines
        ]
        written = (register for each in self.instructions for register in each.dests if register < UR0)
        # A function with a section of its own may use more than the kernel's count. The last two hold Rpc.
        self.registers = max(cubin.entries[kernel].registers, max(written, default=0)) + 6
        named = (each.number for op in self.ops for each in op.values if each.kind is Kind.CONVERGENCE)
        self.convergence_barriers = max(named, default=-1) + 1
        self.calls = any(op.name == "CALL" for op in self.ops)
        # Even those that have ended.
        self.reads_other_lanes = any(op.name in _ACROSS_LANES or op.name.endswith("MMA") for op in self.ops)
        self.poll_loops = find_poll_loops(self.ops, self.instructions)
        polls = {index for loop in self.poll_loops for index in loop.polls}
        at_l2 = {index for index, op in enumerate(self.ops) if reaches_l2(op)}
        signals = {index for index in at_l2 if self.ops[index].name not in LOADS}
        self.blocks_wait = bool(polls & at_l2 and signals)  # For each other, through global memory.
        self.draws_tickets = any(self.ops[index].name in ATOMICS for index in at_l2)
        self.has_atomics = any(
            op.name in ("ATOM", "ATOMG", "RED", "REDG") for op in self.ops
        )  # Between blocks.
        # With -G, atomicCAS is a call, and the loop that spins on it is out of sight.
        self.hides_polls = self.calls and any(
            op.has & {"CAS", "EXCH"} and index not in polls for index, op in enumerate(self.ops)
        )
        self.synchronising = at_l2 if self.blocks_wait else set()
        self.watched = polls | self.synchronising
        self._signals = sorted(signals & self.synchronising)
        self.spinning_checks = find_spinning_checks(self.ops, self.instructions)
        self.has_mbarriers = any(map(checks_phase, self.ops))
        self._mmas = {
            index
            for index, each in enumerate(self.instructions)
            if each.opcode.action is Action.WARPGROUP_MMA
        }
        self._accumulators = {register for index in self._mmas for register in self.instructions[index].dests}
        alone = self.watched | {
            index for index, op in enumerate(self.ops) if op.name in BARRIERS or checks_phase(op)
        }
        self._starts = {branch_target(op) for op in self.ops} | alone | {index + 1 for index in alone}
        self._runs: dict[int, Run] = {}

    @cached_property
    def is_signal(self) -> Array:
        """By instruction: whether it may write a word that another block polls."""
        flags = np.zeros(len(self.ops) + 1, bool)
        flags[self._signals] = True
        return flags

    @cached_property
    def clock_reads(self) -> list[int]:
        return [index for index, op in enumerate(self.ops) if op.line.text.endswith(CLOCKS)]

    def run_from(self, start: int) -> Run:
        if start not in self._runs:
            if not 0 <= start < len(self.ops):
                raise InputError(
                    f"{self.origin}: '{self.kernel}' jumps out of its code. Check its function pointers."
                )
            steps = []
            for index in range(start, len(self.ops)):
                semantics = self._semantics(index)
                steps.append((self.ops[index], semantics))
                meets = index + 1 in self._mmas and start not in self._mmas
                if semantics is None or semantics.ends_run or index + 1 in self._starts or meets:
                    break
            writes = any(op.name in WRITES for op, _ in steps)
            accesses = tuple(each is not None and each.accesses for _, each in steps)
            first = self.ops[start]
            self._runs[start] = Run(
                start,
                steps,
                accesses,
                writes,
                first.name in BARRIERS,
                checks_phase(first),
                start in self._mmas,
            )
        return self._runs[start]

    def _semantics(self, index: int) -> Semantics | None:
        """What touches an accumulator first has the MMAs that are pending on it finish."""
        semantics, instruction = find(self.ops[index]), self.instructions[index]
        touched = self._accumulators.intersection(instruction.sources + instruction.dests)
        if index in self._mmas:
            touched.difference_update(instruction.dests)
        elif self.ops[index].name == "CALL" or instruction.opcode.action is Action.TEXTURE:
            touched = self._accumulators  # They do not list all their registers.
        if semantics is None or not touched:
            return semantics
        return semantics._replace(effect=partial(_settled, register_set(touched), semantics.effect))

    def place(self, index: int) -> str:
        """An instruction, with its source line if the cubin has one."""
        each = self.instructions[index]
        return f"`{each.text}` ({f'{each.file}:{each.line}, ' if each.line else ''}offset {each.pc:#x})"

    def unsupported(self) -> list[str]:
        return sorted({op.mnemonic for op in self.ops if find(op) is None})

    def refusal(self) -> InputError:
        if cause := tensor_memory_refusal(self.unsupported()):
            return InputError(f"{self.origin}: '{self.kernel}' {cause}")
        return InputError(
            f"{self.origin}: '{self.kernel}' needs instructions that the emulator lacks: "
            f"{', '.join(self.unsupported())}. "
            "It has no texture gradients or device-side launch, for example. "
            "Do without those, or give a trace recorded on a GPU."
        )


def _settled(registers: int, effect: Effect, w: Warps, op: Op) -> Array | None:
    w.accumulators.settle(w.group.rows, registers)
    return effect(w, op)


@lru_cache(maxsize=32)
def load_program(cubin: Cubin, kernel: str) -> Program:
    return Program(cubin, kernel)
