"""Turns a finished launch into the plain record that results are made of."""

import functools
from collections.abc import Iterator

from gpusim.config import Config
from gpusim.config.derived import dram_bandwidth, l2_bandwidth
from gpusim.hardware import stalls
from gpusim.hardware.counters import all_counters
from gpusim.hardware.launch import Launch
from gpusim.hardware.op import TENSOR_PORT
from gpusim.hardware.program import PIPES
from gpusim.hardware.sampler import Sample, totals
from gpusim.hardware.totals import Totals
from gpusim.results.records import (
    BlockSpan,
    CounterInfo,
    InstructionRecord,
    KernelRecord,
    Samples,
    WarpSpan,
)
from gpusim.trace.kernel import Kernel


@functools.cache
def counter_catalogue() -> dict[str, CounterInfo]:
    return {
        name: CounterInfo(unit, meaning)
        for group in all_counters()
        for name, unit, meaning, _ in group.declared
    }


def kernel_record(
    number: int, launch: Launch, config: Config, overhead: int, samples: list[Sample]
) -> KernelRecord:
    kernel = launch.program.kernel
    header, occupancy, start = kernel.header, launch.occupancy, int(launch.start)
    summed = Totals(launch)
    counters = {name: int(tally.value) for group in launch.counters() for name, _, _, tally in group.declared}
    # SMs with no active cycles have no occupancy, as in Nsight Compute.
    warp_slot_cycles = counters["sm.active_cycles"] * config.sm.max_warps
    warp_cycles = counters["sm.warp_cycles"]
    cycles = overhead + int(launch.end) - start
    return KernelRecord(
        number=number,
        name=header.name,
        label=header.label,
        stream=header.stream,
        grid=header.grid,
        block=header.block,
        registers=header.registers,
        shared_bytes=header.shared_bytes,
        dependences=launch.program.dependences.name,
        start_cycle=start,
        cycles=cycles,
        launch_cycles=overhead,
        time_us=cycles / config.sm.clock * 1e6,
        warp_instructions=counters["sm.warp_instructions"],
        thread_instructions=summed.thread_instructions,
        warp_cycles=warp_cycles,
        blocks_per_sm=occupancy.blocks,
        occupancy_limiter=occupancy.limiter,
        theoretical_occupancy=occupancy.blocks * occupancy.warps / config.sm.max_warps,
        achieved_occupancy=min(1.0, warp_cycles / warp_slot_cycles) if warp_slot_cycles else 0.0,
        stalls=dict(zip(stalls.NAMES, summed.stalls, strict=True)) | dict.fromkeys(stalls.UNMODELLED, 0),
        counters=counters,
        utilisation=_utilisation(config, counters, summed.port_cycles, launch.end - start),
        instructions=[InstructionRecord(*row) for row in summed.rows],
        samples=_samples(samples, launch),
        notes=[
            *kernel.notes,
            *launch.program.notes,
            *_unknown_note(kernel, counters["sm.unknown_instructions"]),
        ],
        block_spans=sorted(
            BlockSpan(block, sm, begin - start, end - start) for block, sm, begin, end in launch.block_spans
        ),
        warp_spans=sorted(
            WarpSpan(sm, slot, block, begin - start, end - start, stalls.NAMES[state], pc)
            for sm, slot, block, begin, end, state, pc in launch.warp_spans
        ),
    )


def _unknown_note(kernel: Kernel, count: int) -> Iterator[str]:
    if count:
        names = {
            each.opcode.name.partition(".")[0][:40] for each in kernel.instructions if not each.opcode.known
        }
        listed = ", ".join(sorted(names)[:20])
        yield f"{count:,} instructions with unknown opcodes ({listed}) were timed as integer ones."


def _utilisation(
    config: Config, counters: dict[str, int], port_cycles: list[float], cycles: int
) -> dict[str, float]:
    sm, crossbar = config.sm, config.crossbar
    seconds = max(1, cycles) / sm.clock
    sm_cycles = max(1, cycles) * sm.count
    subcore_cycles = sm_cycles * sm.subcores
    gpc_clocks = seconds * config.l2.clock * sm.gpcs
    requests = min(sm_cycles * crossbar.sm_request_bytes, gpc_clocks * crossbar.gpc_request_bytes)
    replies = min(sm_cycles * crossbar.sm_reply_bytes, gpc_clocks * crossbar.gpc_reply_bytes)
    l2_sectors = sum(counters[f"l2.{each}_sectors"] for each in ("read", "write", "atomic", "fabric"))
    l2_sectors -= counters["l2.coalesced_sectors"]
    shares = {
        "issue": counters["sm.warp_instructions"] / subcore_cycles,
        **{name: port_cycles[port] / subcore_cycles for port, name in enumerate(PIPES)},
        "tensor": port_cycles[TENSOR_PORT] / subcore_cycles,
        "l1": counters["l1.wavefronts"] * 128 / (config.l1.bytes_per_cycle * sm_cycles),
        "crossbar": max(
            counters["crossbar.request_bytes"] / requests, counters["crossbar.reply_bytes"] / replies
        ),
        "l2": l2_sectors * 32 / (l2_bandwidth(config) * seconds),
        "dram": (counters["dram.read_bytes"] + counters["dram.write_bytes"])
        / (dram_bandwidth(config) * seconds),
    }
    # Write-backs and the last instruction's interval can outlast the kernel.
    return {name: min(1.0, share) for name, share in shares.items()}


def _samples(taken: list[Sample], launch: Launch) -> Samples:
    last = Sample(launch.end, totals(launch), [0] * len(stalls.NAMES))
    kept = [*(sample for sample in taken if launch.start < sample.cycle < launch.end), last]
    ends = [sample.cycle - launch.start for sample in kept]
    counters = {}
    for name in last.counters:
        so_far = [sample.counters[name] for sample in kept]
        counters[name] = [after - before for before, after in zip([0, *so_far], so_far, strict=False)]
    columns = zip(*(sample.warps for sample in kept), strict=True)
    warps = {
        name: [*map(float, column)] for name, column in zip(stalls.NAMES, columns, strict=True) if any(column)
    }
    return Samples(ends, counters, warps)
