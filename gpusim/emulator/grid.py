"""What the blocks of a launch have in common."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gpusim.emulator.arrays import Array
from gpusim.emulator.memory import GlobalMemory
from gpusim.emulator.vocabulary import Vocabulary
from gpusim.trace.clock import Readings
from gpusim.trace.kernel import KernelHeader


@dataclass
class Grid:
    header: KernelHeader
    memory: GlobalMemory
    banks: dict[int, Array]
    shared_end: int  # Shared addresses run up to here.
    stack_bytes: int
    registers: int
    convergence_barriers: int
    sm_count: int
    instruction_limit: int  # For each warp.
    callees: dict[int, int | str]  # By pointer: a function's offset, or its name if the program lacks it.
    vocabulary: Vocabulary
    notes: list[str] = field(default_factory=list)
    unset: set[int] = field(default_factory=set)  # The driver's words in constant bank 0 that are not known.
    flag_writes: dict[int, int] = field(default_factory=dict)  # By address, in kernels that poll.
    live_batches: int = 0
    patience: int = 0  # The instructions after which one block of a batch goes on alone.
    clock: Readings | None = None
    output: Callable[[bytes], None] | None = None  # Takes what printf prints.
    stray_loads: set[int] = field(default_factory=set)  # The instructions that have a note for it.
    stores: int = 0  # Store instructions so far: while it stands still, polling is pointless.

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
