"""Watches a run without changing it, for the plots over time."""

from collections.abc import Callable, Generator
from typing import Final, final

import simpy
from librt.vecs import vec
from mypy_extensions import i64

from gpusim.hardware import stalls
from gpusim.hardware.chip import Chip
from gpusim.hardware.launch import Launch
from gpusim.hardware.queue import NEVER

_FIRST_INTERVAL: Final = 256
_MOST_SAMPLES: Final = 96


@final
class Sample:
    def __init__(self, cycle: int, counters: dict[str, int], warps: list[int]) -> None:
        self.cycle = cycle
        self.counters = counters  # Totals so far.
        self.warps = warps  # In each state, at this instant.


def totals(launch: Launch) -> dict[str, int]:
    return {
        "sm.warp_instructions": launch.sm.warp_instructions.value,
        "l1.load_sectors": launch.l1.load_sectors.value,
        "l2.read_sectors": launch.l2.read_sectors.value,
        "l2.write_sectors": launch.l2.write_sectors.value,
        "dram.read_bytes": launch.dram.read_bytes.value,
        "dram.write_bytes": launch.dram.write_bytes.value,
    }


@final
class Sampler:
    """Takes evenly spaced samples. When it has too many, it drops every other one and halves its rate."""

    def __init__(self, chip: Chip, report: Callable[[], None]) -> None:
        self.chip = chip
        self.report = report
        self.samples: list[list[Sample]] = [[] for _ in chip.launches]

    def run(self) -> Generator[simpy.Event, None, None]:
        interval = _FIRST_INTERVAL
        taken = 0
        while True:
            yield self.chip.env.timeout(interval)
            if not self.chip.agenda.sleepers:
                return
            taken += 1
            self._sample(taken * interval)
            self.report()
            if taken == _MOST_SAMPLES:
                interval *= 2
                taken //= 2
                self.samples = [
                    [each for each in kept if each.cycle % interval == 0] for kept in self.samples
                ]

    def _sample(self, cycle: i64) -> None:
        states: i64 = len(stalls.NAMES)
        warps = vec[i64]([0] * (states * len(self.samples)))  # By launch, then state.
        for subcore in self.chip.subcores:
            issuing = False
            for warp in subcore.warps:
                state = warp.state
                if warp.parked_at != NEVER or (warp.throttled and warp.ready_at > cycle):
                    state = subcore.ports[warp.port].state
                elif warp.ready_at <= cycle or state == stalls.SELECTED:
                    state = stalls.NOT_SELECTED if issuing else stalls.SELECTED
                    issuing = True
                warps[warp.launch.number * states + state] += 1
        for launch in self.chip.launches:
            if launch.start <= cycle and launch.unfinished:
                counts = [int(each) for each in warps[launch.number * states : (launch.number + 1) * states]]
                self.samples[launch.number].append(Sample(cycle, totals(launch), counts))
