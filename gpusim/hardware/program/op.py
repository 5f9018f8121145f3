"""A static instruction, decoded for timing. It is read-only, and all the warps of a launch share it."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.program.timing import NONE, Timing


@final
@mypyc_attr(acyclic=True)
class Needs:
    """What ties an instruction to others, as indices into a warp's hazards."""

    def __init__(
        self,
        stall: i64,
        waits: vec[i64],
        writes: vec[i64],
        holds: vec[i64],
        waits_while_reading: vec[i64],
        guard: i64 = NONE,
        watch: i64 = NONE,
        allowed: i64 = 0,
        watches_first: bool = False,
    ) -> None:
        self.stall: Final = stall  # Cycles until its warp may issue again.
        self.waits: Final = waits  # Must be clear before it issues.
        self.waits_while_reading: Final = waits_while_reading  # If earlier operands may be unread.
        self.writes: Final = writes  # Raised until its result is written.
        self.holds: Final = holds  # Raised until its operands are read.
        self.guard: Final = guard  # Must have been clear for a while.
        self.watch: Final = watch  # DEPBAR: may have `allowed` results pending.
        self.allowed: Final = allowed
        self.watches_first: Final = watches_first  # It waits itself, and not the instruction after it.


@final
@mypyc_attr(acyclic=True)
class Read:
    """A source operand in the register file."""

    def __init__(self, slot: i64, register: i64, bank: i64, keep: bool) -> None:
        self.cell: Final = bank * 3 + slot  # The reuse cache has a cell for each bank and slot.
        self.register: Final = register
        self.bank: Final = bank
        self.keep: Final = keep


@final
@mypyc_attr(acyclic=True)
class Op:
    def __init__(
        self,
        index: i64,
        pc: i64,
        timing: Timing,
        needs: Needs,
        reason: i64,
        reads: vec[Read],
        constant: i64,
        constant_index: i64,
        operands: i64,
        result_words: i64,
    ) -> None:
        self.index: Final = index
        self.pc: Final = pc
        self.timing: Final = timing
        self.needs: Final = needs
        self.reason: Final = reason  # The state of a warp that waits for it.
        self.reads: Final = reads
        self.constant: Final = constant  # The address of its c[][] operand, or NONE,
        self.constant_index: Final = constant_index  # and the uniform register that is added to it.
        self.operands: Final = operands  # Registers that it sends to the LSU.
        self.result_words: Final = max(1, result_words)  # Registers that it gets back.
        self.has_result: Final = result_words > 0
