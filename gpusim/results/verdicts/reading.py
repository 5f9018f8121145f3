"""The measures of one kernel that several rules share."""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterable
from functools import cached_property
from typing import NamedTuple

from gpusim.config.units import parse_frequency
from gpusim.isa.opcode import Action, Space
from gpusim.results.figures import top_stall
from gpusim.results.gpu import Gpu
from gpusim.results.records import InstructionRecord, KernelRecord
from gpusim.results.verdicts.code import opcode, waits_caused, worst

SATURATED = 0.7  # A unit this close to its peak sets the pace, whatever the warps are waiting on.
_REACH = {"dram": 0.88}  # Refresh and turning the bus round take the rest of its peak.
MEMORY_UNITS = ("l1", "crossbar", "l2", "fabric", "dram")
MEMORY_STALLS = ("long_scoreboard", "lg_throttle", "drain")
GLOBAL = (Space.GLOBAL, Space.GENERIC)
LOADS = (Action.LOAD, Action.ASYNC_COPY)
ATOMICS = (Action.ATOMIC, Action.REDUCTION)


class Finding(NamedTuple):
    name: str  # Completes "It is limited by ...".
    is_decisive: bool  # Otherwise it is only worth a mention.
    fact: str
    advice: str = ""
    culprit: InstructionRecord | None = None


class _L2(NamedTuple):
    clock: float = 0
    slices: float = 1
    bytes_per_clock: float = 0
    fabric_bytes: float = 0
    atomic_interval: float = 0
    atomic_latency: float = 0


def _l2_of(gpu: Gpu) -> _L2:
    """A saved config may be of another schema. The rules that need it then find nothing."""
    try:
        l2 = gpu.settings["l2"]
        return _L2(parse_frequency(l2["clock"]), *(float(l2[key]) for key in _L2._fields[1:]))
    except (KeyError, TypeError, ValueError):
        return _L2()


class Reading:
    def __init__(self, record: KernelRecord, gpu: Gpu) -> None:
        self.record = record
        self.sm_count = gpu.sm_count
        self.cycles = max(1, record.cycles - record.launch_cycles)
        self.blocks = math.prod(record.grid)
        self.wave = gpu.sm_count * max(1, record.blocks_per_sm)
        self.counters = Counter(record.counters)
        self.stall = top_stall(record.stalls)
        self.l2 = _l2_of(gpu)
        self.read_flits = gpu.settings.get("crossbar", {}).get("read_bytes", 32) / 32
        seconds = record.time_us * 1e-6 * self.cycles / max(1, record.cycles)
        self.l2_clocks = max(1, seconds * self.l2.clock)

        self.utilisation = {"issue": 0.0} | record.utilisation
        if fabric_peak := self.l2.slices * self.l2.fabric_bytes * self.l2_clocks:
            self.utilisation["fabric"] = self._fabric_traffic() / fabric_peak
        self.unit = max(self.utilisation, key=lambda unit: self.utilisation[unit] / _REACH.get(unit, 1))
        self.share = self.utilisation[self.unit]
        self.atomic_share = self._atomic_share()
        self.is_saturated = max(self.share, self.atomic_share) >= SATURATED
        # Such kernels hide their waits with a few warps, one of whose lanes does the copying.
        self.is_pipelined = self.counters["tma.copies"] + self.counters["tensor.operand_wavefronts"] > 0
        self.is_memory_bound = (
            self.unit in MEMORY_UNITS if self.share >= SATURATED else self.stall in MEMORY_STALLS
        )

    def by_unit(self, unit: str, counter: str) -> Counter[int]:
        """Empty for an estimate, and for a result that was saved without single units."""
        columns = {} if self.record.is_estimate else self.record.units.get(unit, {})
        return Counter(dict(enumerate(columns.get(counter, ()))))

    def accesses(
        self, spaces: Container[Space | None], actions: Container[Action] = (*LOADS, Action.STORE, *ATOMICS)
    ) -> list[InstructionRecord]:
        return [
            each for each in self._accesses if opcode(each).space in spaces and opcode(each).action in actions
        ]

    def doing(self, actions: Container[Action]) -> list[InstructionRecord]:
        return [
            each
            for each in self.record.instructions
            if each.thread_instructions and opcode(each).action in actions
        ]

    def atomics_at_l2(self) -> list[InstructionRecord]:
        return self.accesses(GLOBAL, ATOMICS) + self.doing([Action.BULK_REDUCTION])

    def waiting_for(self, instructions: Iterable[InstructionRecord]) -> float:
        """The share of all warp-cycles that these hold up."""
        return sum(self._waits[each.pc] for each in instructions) / max(1, self.record.warp_cycles)

    def most_awaited(self, instructions: Iterable[InstructionRecord]) -> InstructionRecord | None:
        return worst(instructions, lambda each: self._waits[each.pc] + each.warp_instructions)

    def most_counted(
        self, instructions: list[InstructionRecord], count: Callable[[InstructionRecord], float]
    ) -> InstructionRecord | None:
        """A result that was saved without counters by instruction has only the waits to go by."""
        return (
            worst(instructions, count) if any(map(count, instructions)) else self.most_awaited(instructions)
        )

    def _atomic_share(self) -> float:
        """The share of its time that the busiest slice spends on atomics."""
        counters = self.counters
        sectors = counters["l2.atomic_sectors"]
        if not sectors:
            return 0
        # No counter has the lanes that repeat an address, but each is a flit of the request crossbar. So is
        # each sector, and at most one more goes with it.
        flits = counters["crossbar.request_bytes"] / 32 - counters["l2.write_sectors"]
        flits -= counters["l2.read_sectors"] / 4 * self.read_flits + sectors
        lanes = sum(each.thread_instructions for each in self.atomics_at_l2())
        repeats = max(0, min(lanes, flits) - sectors)
        clocks = sectors * self.l2.atomic_interval + repeats * self.l2.atomic_latency
        on_one_slice = clocks / self.l2_clocks
        if by_slice := self.by_unit("l2", "l2.atomic_sectors"):
            return on_one_slice * max(by_slice.values()) / sectors
        # Without single units: repeats that would just fill one slice's time are taken to do so.
        fills_one = repeats > sectors and SATURATED <= on_one_slice <= 1 / SATURATED
        return on_one_slice if fills_one else on_one_slice / max(1, self.l2.slices)

    def _fabric_traffic(self) -> float:
        """In bytes. A read also sends a request of 32, at least one for each line."""
        reads = self.counters["l2.read_misses"]
        others = self.counters["l2.write_sectors"] + self.counters["l2.atomic_sectors"]
        return self.counters["l2.fabric_sectors"] * (32 + 8 * reads / max(1, reads + others))

    @cached_property
    def _accesses(self) -> list[InstructionRecord]:
        return [each for each in self.record.instructions if each.thread_instructions and opcode(each).space]

    @cached_property
    def _waits(self) -> Counter[int]:
        return waits_caused(self.record)
