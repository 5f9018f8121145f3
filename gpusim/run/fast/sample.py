"""Which blocks stand for a kernel, and the slice of the chip that they run on."""

import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpusim.config import Config
from gpusim.run.fast.reuse import Reuse
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel


class Sampled(Kernel):
    """Some blocks of a kernel, as a launch of their own."""

    def __init__(self, kernel: Kernel, blocks: Sequence[Block]) -> None:
        super().__init__(replace(kernel.header, grid=(max(1, len(blocks)), 1, 1)), kernel.origin)
        self.instructions = kernel.instructions
        self.notes = kernel.notes
        self.kept = blocks

    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        return (block for block in self.kept if numbers is None or block.number in numbers)

    def fingerprint(self) -> str:
        raise NotImplementedError("A sample is never stored.")


def instruction_count(block: Block) -> int:
    return sum(len(warp.steps) for warp in block.warps)


def choose_blocks(total: int, count: int, stratum: int) -> list[int]:
    """`count` block numbers, spread evenly over the grid in groups of `stratum` and random within each.

    Randomness is what lets the blocks' shared lines predict the whole grid's. The seed is fixed.
    """
    generator = random.Random(total)
    chosen: list[int] = []
    for first in range(0, count, stratum):
        last = min(count, first + stratum)
        start, end = first * total // count, last * total // count
        chosen += [
            start + each for each in generator.sample(range(min(end - start, sys.maxsize)), last - first)
        ]
    return sorted(chosen)


def slice_of(config: Config, sms: int, share: float, l2_share: float, reuse: Reuse) -> Config:
    """A GPU with `sms` SMs, the same latencies, and `share` of every chip-wide bandwidth.

    Counts are whole numbers, so clocks make up what rounding them leaves over.
    """
    sm, l2, dram, crossbar = config.sm, config.l2, config.dram, config.crossbar
    slices = l2.partitions * max(1, round(l2.slices * share / l2.partitions))
    size = round(l2.size * l2_share)
    clock = l2.slices * share / slices
    gpcs = min(sms, l2.partitions * max(1, round(sm.gpcs * share / l2.partitions)))
    port = sm.gpcs * share / gpcs / clock
    dram_share = min(1.0, share * reuse.dram_boost())
    channels = max(1, round(dram.channels * dram_share))
    rate = dram.channels * dram_share / channels
    updates: dict[str, dict[str, object]] = {
        "sm": {"count": sms, "gpcs": gpcs},
        "l2": {
            "slices": slices,
            "size": max(size, slices * l2.ways * 128),
            # Sampled blocks fill the sets less evenly than a whole grid does. Larger sets make up for it.
            "ways": max(l2.ways, min(4 * l2.ways, size // (slices * 128))),
            "clock": l2.clock * clock,
            "fabric_bytes": l2.fabric_bytes * reuse.fabric_boost(),
            "latency": round(l2.latency * clock),
            "fabric_latency": round(l2.fabric_latency * clock),
        },
        "crossbar": {
            "latency": round(crossbar.latency * clock),
            "gpc_request_bytes": crossbar.gpc_request_bytes * port,
            "gpc_reply_bytes": crossbar.gpc_reply_bytes * port,
        },
        "dram": {
            "channels": channels,
            "clock": dram.clock * rate,
            "activate_interval": dram.activate_interval / rate,
        },
        "launch": {"block_interval": config.launch.block_interval / share},
    }
    # Not validated, as a share of a link can be thinner than any that a user would mean.
    return config.model_copy(
        update={name: getattr(config, name).model_copy(update=values) for name, values in updates.items()}
    )
