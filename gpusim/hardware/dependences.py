"""The two ways in which an instruction waits for earlier ones.

Both reduce to hazards: things that a producer raises and a consumer waits on. Under control bits they are the
six counters of the hardware. Under the scoreboard they are registers.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.hardware.op import COMMIT, DEPBAR, FIXED, MEMORY, TEXTURE, Op
from gpusim.isa.instruction import NO_COUNTER, NO_REGISTER, P0, Instruction

_BEING_READ: Final = 1024  # Added to a register's number.
_COPY_GROUPS: Final = 2048


class Dependences:
    name: str = ""

    def __init__(self) -> None:
        self.hazards: dict[int, int] = {}

    def hazard(self, key: int) -> i64:
        """Number the hazards densely, so that a warp keeps state only for those its kernel uses."""
        return self.hazards.setdefault(key, len(self.hazards))

    def hazards_of(self, keys: list[int]) -> vec[i64]:
        return vec[i64]([self.hazard(key) for key in keys])

    def apply(self, instruction: Instruction, op: Op) -> None:
        raise NotImplementedError

    def keeps(self, instruction: Instruction, slot: int) -> bool:
        """Whether the operand in this source slot stays in the reuse cache."""
        raise NotImplementedError


@final
class ControlBits(Dependences):
    """What the silicon does: it trusts the stall counts and counters that the compiler set."""

    name: str = "control_bits"

    def apply(self, instruction: Instruction, op: Op) -> None:
        control = instruction.control
        assert control is not None
        op.stall = max(control.stall, 2 if control.yields else 1)
        op.waits = self.hazards_of([counter for counter in range(6) if control.wait_mask >> counter & 1])
        op.waits_while_reading = op.waits
        if control.write_counter != NO_COUNTER:
            op.writes = self.hazards_of([control.write_counter])
        if control.read_counter != NO_COUNTER:
            op.holds = self.hazards_of([control.read_counter])
        if op.action is DEPBAR:
            op.watch = self.hazard(instruction.counter)
            op.allowed = instruction.immediate

    def keeps(self, instruction: Instruction, slot: int) -> bool:
        return instruction.control is not None and instruction.control.reuse >> slot & 1 == 1


@final
class Scoreboard(Dependences):
    """Register hazards with the configured latencies, as a compiler would have scheduled for them."""

    name: str = "scoreboard"

    def apply(self, instruction: Instruction, op: Op) -> None:
        sources, dests = list(instruction.sources), list(instruction.dests)
        op.writes = self.hazards_of(dests)
        # Predicates are left out of the writes to wait for: text traces use one stand-in for all of them.
        awaited = sources + [each for each in dests if each < P0 and each not in sources]
        op.waits = self.hazards_of(awaited)
        op.waits_while_reading = self.hazards_of(awaited + [each + _BEING_READ for each in dests])
        if op.kind == MEMORY or op.kind == TEXTURE:  # These read their operands after they issue.
            op.holds = self.hazards_of([register + _BEING_READ for register in sources])
        if instruction.guard != NO_REGISTER:
            op.guard = self.hazard(instruction.guard)
        if op.kind == COMMIT:
            op.writes = self.hazards_of([_COPY_GROUPS])
        elif op.kind == FIXED and op.action is DEPBAR and instruction.counter == 0:
            op.watch = self.hazard(_COPY_GROUPS)
            op.allowed = instruction.immediate

    def keeps(self, instruction: Instruction, slot: int) -> bool:
        # The compiler sets the flag wherever it helps.
        return instruction.slots[slot] not in instruction.dests
