"""Looks at the states of a launch's warps now and then, for the plots over time."""

from collections.abc import Generator
from typing import final

import simpy
from librt.vecs import vec
from mypy_extensions import i64

from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.launch import Launch
from gpusim.hardware.program import stalls
from gpusim.hardware.topology import Topology


@final
class Sampler:
    """It takes a sample at the end of each interval of the launch's series."""

    def __init__(self, chip: Topology, launch: Launch) -> None:
        self.chip = chip
        self.launch = launch
        self.samples: dict[int, list[int]] = {}  # Warps in each state, by cycles from the launch's start.

    def run(self) -> Generator[simpy.Event, None, None]:
        launch, env = self.launch, self.chip.env
        env.observers += 1
        elapsed: i64 = 0
        while elapsed < NEVER >> 2:
            launch.series.reach(launch.start + elapsed)
            interval = launch.series.interval()
            yield env.timeout(interval - elapsed % interval)
            elapsed += interval - elapsed % interval
            if launch.is_over or env.is_idle():
                break
            self.samples[elapsed] = self._sample(launch.start + elapsed)
        env.observers -= 1

    def _sample(self, cycle: i64) -> list[int]:
        warps = vec[i64]([0] * stalls.COUNT)
        for subcore in self.chip.subcores:
            issuing = False
            arbiter = subcore.arbiter
            for seat in arbiter.order:
                warp, ready_at = arbiter.warp(seat), arbiter.ready_at(seat)
                state = warp.account.state
                if arbiter.is_throttled(seat) and ready_at > cycle:
                    state = subcore.ports.state(warp.op.timing.port)
                elif ready_at <= cycle or state == stalls.SELECTED:
                    state = stalls.NOT_SELECTED if issuing else stalls.SELECTED
                    issuing = True
                if warp.launch is self.launch:
                    warps[state] += 1
        return [int(each) for each in warps]
