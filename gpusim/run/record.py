"""Turns finished launches into the plain records that results are made of."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import truediv

import gpusim.hardware.topology  # noqa: F401 (its units declare the counters)
from gpusim.errors import PluginError
from gpusim.hardware.engine.counters import catalogue
from gpusim.hardware.launch import Launch
from gpusim.hardware.observe.totals import Totals
from gpusim.hardware.program import stalls
from gpusim.plugins.registry import Count
from gpusim.results.records import (
    PLUGIN_COUNTER,
    BlockSpan,
    CounterInfo,
    Events,
    InstructionRecord,
    KernelRecord,
    Samples,
    WarpSpan,
)
from gpusim.run.notes import notes_of
from gpusim.run.utilisation import utilisation
from gpusim.trace.kernel import Kernel

_catalogue = functools.cache(catalogue)


def counter_catalogue(records: Sequence[KernelRecord] = ()) -> dict[str, CounterInfo]:
    """The chip's counters, and those that plug-ins added to these records."""
    known = {each.name: CounterInfo(each.unit, each.meaning) for each in _catalogue()}
    added = sorted({name for record in records for name in record.counters} - known.keys())
    return known | dict.fromkeys(added, PLUGIN_COUNTER)


def with_all_counters(records: Sequence[KernelRecord]) -> list[KernelRecord]:
    """What a plug-in counted in only some kernels is 0 in the others."""
    zeros = dict.fromkeys(counter_catalogue(records), 0)
    return [
        each if list(each.counters) == list(zeros) else replace(each, counters=zeros | each.counters)
        for each in records
    ]


def placed(
    records: Iterable[KernelRecord], kernels: Iterable[tuple[int, Kernel]], start: int
) -> list[KernelRecord]:
    """A batch's records as a result holds them: from cycle `start` on, and with the text of their lines."""
    by_number, moved = (
        dict(kernels),
        [replace(each, start_cycle=start + each.start_cycle) for each in records],
    )
    for record in moved:
        if lines := by_number[record.number].source_lines:
            for row in record.instructions:
                row.source = lines.get((row.file, row.line), "")
    return moved


def kernel_records(launches: Sequence[Launch], counts: Iterable[Count]) -> list[KernelRecord]:
    """Of launches that ran together."""
    origin = min(launch.start for launch in launches)
    records = {launch.number: _record(launch, origin) for launch in launches}
    taken = {each.name for each in _catalogue()}
    for count in sorted(counts, key=lambda each: each.name):
        if count.name in taken:
            raise PluginError(
                f"A plug-in counts {count.name}, which is one of the chip's. Register it by another name."
            )
        record = records.get(count.kernel) or next(iter(records.values()))
        record.counters[count.name] = record.counters.get(count.name, 0) + count.value
        if count.unit_kind in record.units:
            column = record.units[count.unit_kind].setdefault(count.name, [])
            column += [0] * (count.unit + 1 - len(column))
            column[count.unit] += count.value
    return list(records.values())


def _record(launch: Launch, origin: int) -> KernelRecord:
    kernel, config = launch.program.kernel, launch.program.config
    header, occupancy, start = kernel.header, launch.occupancy, int(launch.start)
    summed = Totals(launch)
    columns = launch.tallies.by_unit()
    counters: dict[str, int] = {}
    units: dict[str, dict[str, list[int]]] = {}
    for each in _catalogue():
        counters[each.name] = sum(columns[each.name])
        units.setdefault(each.unit_kind, {})[each.name] = columns[each.name]
    # SMs with no active cycles have no occupancy, as in Nsight Compute.
    warp_slot_cycles = counters["sm.active_cycles"] * config.sm.max_warps
    warp_cycles = counters["sm.warp_cycles"]
    cycles = config.launch.overhead + int(launch.end) - start
    return KernelRecord(
        number=launch.number,
        name=header.name,
        label=header.label,
        stream=header.stream,
        grid=header.grid,
        block=header.block,
        registers=header.registers,
        shared_bytes=header.shared_bytes,
        dependences=launch.program.dependences.name,
        start_cycle=start - origin,
        cycles=cycles,
        launch_cycles=int(config.launch.overhead),
        time_us=cycles / config.sm.clock * 1e6,
        warp_instructions=counters["sm.warp_instructions"],
        thread_instructions=summed.thread_instructions,
        warp_cycles=warp_cycles,
        blocks_per_sm=occupancy.blocks,
        occupancy_limiter=occupancy.limiter,
        theoretical_occupancy=occupancy.blocks * occupancy.warps / config.sm.max_warps,
        achieved_occupancy=warp_cycles / warp_slot_cycles if warp_slot_cycles else 0.0,
        stalls=dict(zip(stalls.NAMES, summed.stalls, strict=True)) | dict.fromkeys(stalls.UNMODELLED, 0),
        counters=counters,
        utilisation=utilisation(config, counters, summed.port_cycles, launch.end - start),
        instructions=[InstructionRecord(*row) for row in summed.rows],
        samples=_samples(launch),
        notes=list(notes_of(launch, counters)),
        block_spans=sorted(
            BlockSpan(block, sm, begin - start, end - start) for block, sm, begin, end in launch.block_spans
        ),
        warp_spans=sorted(
            WarpSpan(sm, slot, block, begin - start, end - start, stalls.NAMES[state], pc)
            for sm, slot, block, begin, end, state, pc in launch.warp_spans
        ),
        units=units,
        events=_events(launch),
    )


def _samples(launch: Launch) -> Samples:
    counters = launch.series.until(launch.end)
    interval, length = int(launch.series.interval()), int(launch.end - launch.start)
    ends = [*range(interval, length, interval), length]
    lengths = [end - begin for begin, end in pairwise([0, *ends])]
    cycles = {name: counters.pop(name) for name in stalls.NAMES}
    warps = {name: [*map(truediv, column, lengths)] for name, column in cycles.items() if any(column)}
    return Samples(ends, counters, warps)


def _events(launch: Launch) -> dict[str, Events]:
    if not launch.logs:
        return {}
    from gpusim.run.events import events_of  # Here, as it loads NumPy.

    return events_of(launch)
