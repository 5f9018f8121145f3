"""The instructions that a launch's steps refer to."""

from collections.abc import Sequence

from gpusim.isa.instruction import Instruction
from gpusim.isa.opcode import Action


class Instructions(list[Instruction]):
    """A program's own, then a copy of each NANOSLEEP for each other time that it has slept.

    The chip times an instruction once for all its steps, and the time may come from a register.
    """

    def __init__(self, own: Sequence[Instruction] = ()) -> None:
        super().__init__(own)
        self.own_count = len(own)
        self.sleeps = {index for index, each in enumerate(own) if each.opcode.action is Action.SLEEP}
        self._copies: dict[tuple[int, int], int] = {}

    def sleeping(self, index: int, nanoseconds: int) -> int:
        own = self[index]
        if nanoseconds != own.immediate and (index, nanoseconds) not in self._copies:
            self._copies[index, nanoseconds] = len(self)
            self.append(own._replace(immediate=nanoseconds, text=f"{own.text} (*{nanoseconds} ns*)"))
        return self._copies.get((index, nanoseconds), index)
