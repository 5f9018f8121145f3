"""The plain records that a run hands to `Result`."""

from dataclasses import dataclass, field
from typing import NamedTuple


class CounterInfo(NamedTuple):
    unit: str
    meaning: str


PLUGIN_COUNTER = CounterInfo("events", "Counted by a plug-in.")


@dataclass(slots=True)
class InstructionRecord:
    pc: int
    text: str
    file: str
    line: int
    warp_instructions: int
    thread_instructions: int
    stalls: dict[str, int]  # Warp-cycles spent waiting to issue this instruction. Zeros are left out.
    producers: dict[int, int]  # Of those, the dependence waits, by the producer's row in `instructions`.
    source: str = ""  # The text of its line, if that is known.
    counters: dict[str, int] = field(default_factory=dict)  # Its part of some of the kernel's, without zeros.

    @property
    def place(self) -> str:
        return f"{self.file or 'line'}:{self.line}" if self.line else ""


@dataclass
class Samples:
    """The kernel over time. Each list has one value for each interval."""

    end_cycles: list[int] = field(default_factory=list)  # From the first block's dispatch.
    counters: dict[str, list[int]] = field(default_factory=dict)  # Increase during the interval.
    warps: dict[str, list[float]] = field(default_factory=dict)  # The mean in each state, chip-wide.


class BlockSpan(NamedTuple):
    block: int
    sm: int
    start: int  # Cycles from the first block's dispatch.
    end: int


class WarpSpan(NamedTuple):
    sm: int
    slot: int  # The hardware warp slot; its sub-core is slot mod the number of sub-cores.
    block: int
    start: int
    end: int
    state: str
    pc: int


@dataclass
class Events:
    """What one probe recorded of a kernel, in order. Cycles count from the first block's dispatch."""

    columns: dict[str, bytes]  # Little-endian integers, as wide as `widths` says.
    widths: dict[str, int]
    kinds: list[str]  # The names behind the numbers in the column "kind".


@dataclass(slots=True)
class KernelRecord:
    number: int  # Position among the workload's kernels, from 1.
    name: str
    label: str
    stream: int
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    registers: int
    shared_bytes: int
    dependences: str  # "control_bits" or "scoreboard"
    start_cycle: int  # When its launch began, from the start of the run. Kernels may overlap.
    cycles: int  # Includes launch_cycles.
    launch_cycles: int
    time_us: float
    warp_instructions: int
    thread_instructions: int
    warp_cycles: int
    blocks_per_sm: int
    occupancy_limiter: str
    theoretical_occupancy: float  # Shares of the SM's warp slots, 0 to 1.
    achieved_occupancy: float
    stalls: dict[str, int]  # Every state, summing to warp_cycles.
    counters: dict[str, int]
    utilisation: dict[str, float]  # Each pipe and memory level against its peak, launch left out, 0 to 1.
    instructions: list[InstructionRecord]
    samples: Samples
    notes: list[str] = field(default_factory=list)
    block_spans: list[BlockSpan] = field(default_factory=list)  # Only if a timeline was asked for.
    warp_spans: list[WarpSpan] = field(default_factory=list)
    simulated_fraction: float = 1.0  # Below 1 the figures are estimates.
    estimated_error: float = 0.0  # Relative, of cycles against a detailed run.
    # By kind of unit, the counters of each unit. Zeros at the end of a list are left out.
    units: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    events: dict[str, Events] = field(default_factory=dict)  # By probe.
    energy: dict[str, float] = field(
        default_factory=dict
    )  # Microjoules by component, if the config has power.

    @property
    def is_estimate(self) -> bool:
        """A kernel that was simulated whole is one too, if it started from an estimate of the L2's lines."""
        return self.simulated_fraction < 1 or self.estimated_error > 0
