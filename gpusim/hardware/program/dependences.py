"""The two ways in which an instruction waits for earlier ones.

Both reduce to hazards: things that a producer raises and a consumer waits on. Under control bits they are the
six counters of the hardware. Under the scoreboard they are registers.
"""

from typing import Final, final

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
from gpusim.isa.instruction import NO_COUNTER, NO_REGISTER, Instruction, is_predicate
from gpusim.isa.mma import COMMITS_GROUP
from gpusim.isa.opcode import Action

_BEING_READ: Final = 1024  # Added to a register's number.
_COPY_GROUPS: Final = 2048
_MMA_GROUPS: Final = 2049
# Looked up once, because an enum's attributes are slow.
_WARPGROUP_WAIT: Final = Action.WARPGROUP_WAIT
_BRANCHES: Final = (Action.JUMP, Action.EXIT)


class Dependences:
    name: str = ""

    def __init__(self) -> None:
        self.hazards: dict[int, int] = {}

    def hazard(self, key: int) -> int:
        """Number the hazards densely, so that a warp keeps state only for those its kernel uses."""
        return self.hazards.setdefault(key, len(self.hazards))

    def hazards_of(self, keys: list[int]) -> list[int]:
        return [self.hazard(key) for key in keys]

    def needs(self, instruction: Instruction, timing: Timing) -> Needs:
        """A warpgroup's MMAs are awaited in groups, under either policy."""
        own = self._needs(instruction, timing)
        if timing.kind != WARPGROUP_MMA and timing.action is not _WARPGROUP_WAIT:
            return own
        waits = [int(each) for each in own.waits]
        if timing.kind != WARPGROUP_MMA:
            return Needs(
                own.stall, waits, [], [], [], own.guard, self.hazard(_MMA_GROUPS), instruction.immediate, True
            )
        groups = [_MMA_GROUPS] if instruction.immediate & COMMITS_GROUP else []
        return Needs(own.stall, waits, self.hazards_of(groups), [], [], own.guard)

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
        writes, holds = self._counter(control.write_counter), self._counter(control.read_counter)
        return Needs(
            stall=max(control.stall, 2 if control.yields else 1),
            waits=self.hazards_of([counter for counter in range(6) if control.wait_mask >> counter & 1]),
            writes=writes + holds if timing.frees_when_done else writes,
            holds=[] if timing.frees_when_done else holds,
            overwrites=[],
            watch=self.hazard(instruction.counter) if timing.action is DEPBAR else NONE,
            allowed=instruction.immediate if timing.action is DEPBAR else 0,
        )

    def keeps(self, instruction: Instruction, slot: int) -> bool:
        return instruction.control is not None and instruction.control.reuse >> slot & 1 == 1

    def _counter(self, counter: int) -> list[int]:
        return [] if counter == NO_COUNTER else [self.hazard(counter)]


@final
class Scoreboard(Dependences):
    """Register hazards with the configured latencies, as a compiler would have scheduled for them."""

    name: str = "scoreboard"

    def _needs(self, instruction: Instruction, timing: Timing) -> Needs:
        sources, dests = list(instruction.sources), list(instruction.dests)
        reads_late = timing.kind == MEMORY or timing.kind == TEXTURE
        awaits_copies = timing.action is DEPBAR and instruction.counter == 0
        return Needs(
            stall=timing.latency if timing.action in _BRANCHES else 1,
            # Predicates are left out of the writes to wait for: text traces use one stand-in for all of them.
            waits=self.hazards_of(sources + [r for r in dests if not is_predicate(r) and r not in sources]),
            writes=self.hazards_of([_COPY_GROUPS] if timing.kind in (COMMIT, BULK_COMMIT) else dests),
            holds=self.hazards_of([each + _BEING_READ for each in sources] if reads_late else []),
            overwrites=self.hazards_of([each + _BEING_READ for each in dests]),
            guard=NONE if instruction.guard == NO_REGISTER else self.hazard(instruction.guard),
            watch=self.hazard(_COPY_GROUPS) if awaits_copies else NONE,
            allowed=instruction.immediate if awaits_copies else 0,
        )

    def keeps(self, instruction: Instruction, slot: int) -> bool:
        # The compiler sets the flag wherever it helps.
        return instruction.slots[slot] not in instruction.dests
