"""Splits the configured latencies into the hops between stores, in SM cycles.

A store's latency is the shortest hop into it, and so how far its reader can run ahead. Round trips are
therefore split evenly.
"""

from typing import final

from gpusim.config.schema import Architecture
from gpusim.hardware.mma import shortest_mma_latency


@final
class Hops:
    def __init__(self, config: Architecture) -> None:
        per_clock: float = config.sm.clock / config.l2.clock
        per_ns: float = config.sm.clock / 1e9
        self.launch: int = config.launch.overhead
        self.l2 = round(config.l2.latency * per_clock)
        self.fabric = max(1, round(config.l2.fabric_latency * per_clock))

        crossbar = max(2, round(config.crossbar.latency * per_clock))
        self.into_crossbar = max(1, crossbar // 3)
        self.out_of_crossbar = crossbar - self.into_crossbar
        dram = max(2, round(config.dram.latency * per_ns))
        self.into_dram = dram // 2
        self.out_of_dram = dram - self.into_dram
        self.into_slice = min(self.out_of_crossbar, self.out_of_dram)
        if config.l2.partitions > 1:
            self.into_slice = min(self.into_slice, self.fabric)

        block_latency: int = config.launch.block_latency
        self.into_dispatcher = block_latency // 2
        round_trips: list[int] = [
            config.shared.latency,
            config.l1.latency,
            config.l1.texture_latency,
            config.sm.barrier_latency,
            config.fetch.l1_latency,
            config.constant.miss_latency,
            block_latency,
        ]
        self.into_sm = min(min(round_trips) // 2, self.out_of_crossbar)
        self.into_subcore = self.into_sm
        mma_latency = shortest_mma_latency(config)
        if mma_latency is not None:
            self.into_subcore = min(self.into_sm, mma_latency - 1)
