"""What is known of a kernel so far, in a form that can pass between processes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpusim.isa.instruction import Instruction
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel


class Findings(NamedTuple):
    """What reading a kernel has brought to light, besides its blocks."""

    known: int  # The instructions that came before these.
    instructions: list[Instruction]
    notes: list[str]
    checked: dict[str, int]

    @staticmethod
    def of(kernel: Kernel, known: int = 0) -> "Findings":
        return Findings(known, kernel.instructions[known:], [*kernel.notes], {**kernel.checked})

    def hold_for(self, kernel: Kernel) -> bool:
        counts = self.known + len(self.instructions), len(kernel.instructions)
        return counts[0] == counts[1] and self.notes == kernel.notes and self.checked == kernel.checked


class Snapshot(Kernel):
    """It has no blocks."""

    def __init__(self, kernel: Kernel, findings: Findings | None = None) -> None:
        super().__init__(kernel.header, kernel.origin)
        if findings:
            self.learn(findings)

    def learn(self, findings: Findings) -> None:
        self.instructions[findings.known :], self.notes[:] = findings.instructions, findings.notes
        self.checked |= {
            name: max(count, self.checked.get(name, 0)) for name, count in findings.checked.items()
        }

    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        raise NotImplementedError("Its blocks are elsewhere.")

    def fingerprint(self) -> str:
        raise NotImplementedError("It is never stored.")
