"""What holds a whole warp, whatever its next instruction reads."""

from typing import final

from mypy_extensions import i64, mypyc_attr

from gpusim.hardware.core.account import Account
from gpusim.hardware.core.small_cache import Fill
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.program import stalls
from gpusim.hardware.program.op import Op
from gpusim.hardware.program.timing import NONE


@final
@mypyc_attr(acyclic=True)
class Holds:
    def __init__(self) -> None:
        self.gate: Op | None = None  # A barrier, fence or sleep.
        self.gate_opens_at: i64 = 0
        self.depbar: Op | None = None  # One that has issued, and holds the instruction after it.
        self.code_line: i64 = NONE  # The line of instructions that it has, or waits for.
        self.fill: Fill | None = None  # The line of instructions or constants that it waits for.
        self.has_constant = False
        self.constant_indices: dict[int, int] = {}  # The last value that each uniform register gave to one.
        self.in_flight: i64 = 0  # Instructions whose completion it must see before it exits.
        self.completed_at: i64 = 0

    def reset(self) -> None:
        self.code_line = NONE
        self.depbar = None
        self.constant_indices.clear()

    def close_gate(self, op: Op, opens_at: i64) -> None:
        self.gate = op
        self.gate_opens_at = opens_at

    def open_gate(self, cycle: i64) -> None:
        self.gate_opens_at = cycle

    def set_depbar(self, op: Op | None) -> None:
        self.depbar = op

    def await_code(self, line: i64, fill: Fill | None) -> None:
        self.code_line = line
        if fill is not None:
            self.fill = fill

    def await_constant(self, fill: Fill) -> None:
        self.fill = fill
        self.has_constant = True

    def take_constant(self) -> bool:
        """Whether it has waited for its operand's line, which may have been replaced since."""
        has_constant = self.has_constant
        self.has_constant = False
        return has_constant

    def expect(self) -> None:
        self.in_flight += 1

    def completed(self, cycle: i64) -> None:
        self.in_flight -= 1
        self.completed_at = max(self.completed_at, cycle)

    def still_hold(self, account: Account, next_is_arithmetic: bool) -> bool:
        """Whether a gate or a fetch holds the warp until a message comes. If not, charge what they took."""
        gate = self.gate
        if gate is not None and not (gate.timing.defers and next_is_arithmetic):
            if self.gate_opens_at == NEVER:
                return True
            account.charge(gate.reason, self.gate_opens_at)
            self.gate = None
        fill = self.fill
        if fill is not None:
            if fill.ready_at == NEVER:
                return True
            account.charge(stalls.IMC_MISS if self.has_constant else stalls.NO_INSTRUCTION, fill.ready_at)
            self.fill = None
        return False
