"""The two ways in which an instruction waits for earlier ones.

Both reduce to hazards: things that a producer raises and a consumer waits on. Under control bits they are the
six counters of the hardware. Under the scoreboard they are registers.
"""

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from gpusim.hardware.program.op import Needs
from gpusim.hardware.program.timing import (
    BULK_COMMIT,
    COMMIT,
    DEPBAR,
    MEMORY,
    NONE,
    TEXTURE,
    WARPGROUP_MMA,
    Timing,
)
from gpusim.isa.instruction import NO_COUNTER, NO_REGISTER, P0, UR64, Instruction
from gpusim.isa.mma import COMMITS_GROUP
from gpusim.isa.opcode import Action

_BEING_READ: Final = 1024  # Added to a register's number.
_COPY_GROUPS: Final = 2048
_MMA_GROUPS: Final = 2049
_RUN: Final = 4  # Neighbours that are numbered together, and so share a line of the host's cache.
# Looked up once, because an enum's attributes are slow.
_WARPGROUP_WAIT: Final = Action.WARPGROUP_WAIT
_EXIT: Final = Action.EXIT


class Dependences:
    name: str = ""

    def __init__(self) -> None:
        self.count: i64 = 0  # Of the hazards so far.
        self.firsts: Final = vec[i64]([NONE] * (_MMA_GROUPS // _RUN + 1))  # The first number of each run.

    def hazard(self, key: i64) -> i64:
        """Number the hazards densely, so that a warp keeps state only for those its kernel uses."""
        if self.firsts[key // _RUN] == NONE:
            self.firsts[key // _RUN] = self.count
            self.count += _RUN
        return self.firsts[key // _RUN] + key % _RUN

    def hazards_of(self, keys: tuple[int, ...], offset: i64 = 0) -> vec[i64]:
        return vec[i64]([self.hazard(key + offset) for key in keys])

    def needs(self, instruction: Instruction, timing: Timing) -> Needs:
        """A warpgroup's MMAs are awaited in groups, under either policy."""
        own = self._needs(instruction, timing)
        if timing.kind == WARPGROUP_MMA:
            groups = self.hazards_of((_MMA_GROUPS,) if instruction.immediate & COMMITS_GROUP else ())
            return Needs(own.stall, own.waits, groups, vec[i64](), own.waits, own.guard)
        if timing.action is _WARPGROUP_WAIT:
            none, watch = vec[i64](), self.hazard(_MMA_GROUPS)
            return Needs(
                own.stall, own.waits, none, none, own.waits, own.guard, watch, instruction.immediate, True
            )
        return own

    def _needs(self, instruction: Instruction, timing: Timing) -> Needs:
        raise NotImplementedError

    def keeps(self, instruction: Instruction, slot: int) -> bool:
        """Whether the operand in this source slot stays in the reuse cache."""
        raise NotImplementedError


@final
class ControlBits(Dependences):
    """What the silicon does: it trusts the stall counts and counters that the compiler set."""

    name: str = "control_bits"

    def _needs(self, instruction: Instruction, timing: Timing) -> Needs:
        control = instruction.control
        assert control is not None
        waits = vec[i64]([self.hazard(counter) for counter in range(6) if control.wait_mask >> counter & 1])
        writes, holds = self._counter(control.write_counter), self._counter(control.read_counter)
        return Needs(
            stall=max(control.stall, 2 if control.yields else 1),
            waits=waits,
            writes=extend(writes, holds) if timing.frees_when_done else writes,
            holds=vec[i64]() if timing.frees_when_done else holds,
            waits_while_reading=waits,
            watch=self.hazard(instruction.counter) if timing.action is DEPBAR else NONE,
            allowed=instruction.immediate if timing.action is DEPBAR else 0,
        )

    def keeps(self, instruction: Instruction, slot: int) -> bool:
        return instruction.control is not None and instruction.control.reuse >> slot & 1 == 1

    def _counter(self, counter: int) -> vec[i64]:
        return vec[i64]() if counter == NO_COUNTER else vec[i64]([self.hazard(counter)])


@final
class Scoreboard(Dependences):
    """Register hazards with the configured latencies, as a compiler would have scheduled for them."""

    name: str = "scoreboard"

    def _needs(self, instruction: Instruction, timing: Timing) -> Needs:
        sources, dests = instruction.sources, instruction.dests
        waits = self.hazards_of(sources)
        for dest in dests:  # But for predicates, as text traces use one stand-in for all of them.
            if not P0 <= dest < UR64 and self.hazard(dest) not in waits:
                waits = append(waits, self.hazard(dest))
        reads_late = timing.kind == MEMORY or timing.kind == TEXTURE
        commits = timing.kind == COMMIT or timing.kind == BULK_COMMIT
        awaits_copies = timing.action is DEPBAR and instruction.counter == 0
        return Needs(
            stall=timing.latency if timing.jumps or timing.action is _EXIT else 1,
            waits=waits,
            writes=self.hazards_of((_COPY_GROUPS,) if commits else dests),
            holds=self.hazards_of(sources, _BEING_READ) if reads_late else vec[i64](),
            waits_while_reading=extend(waits[:], self.hazards_of(dests, _BEING_READ)),
            guard=NONE if instruction.guard == NO_REGISTER else self.hazard(instruction.guard),
            watch=self.hazard(_COPY_GROUPS) if awaits_copies else NONE,
            allowed=instruction.immediate if awaits_copies else 0,
        )

    def keeps(self, instruction: Instruction, slot: int) -> bool:
        # The compiler sets the flag wherever it helps.
        return instruction.slots[slot] not in instruction.dests
