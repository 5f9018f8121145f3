"""Arithmetic on kernel records: extending two runs to a longer one, and a slice to the whole chip."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpusim.results.records import InstructionRecord, KernelRecord, Samples

Terms = Sequence[tuple[KernelRecord, float]]

# Totals are summed again after scaling, so that rounding cannot break them.
_TOTALS: dict[str, tuple[int, *tuple[str, ...]]] = {
    "l1.load_sectors": (1, "l1.load_hits", "l1.load_merged", "l1.load_misses"),
    "l2.read_sectors": (1, "l2.read_hits", "l2.read_merged", "l2.read_misses"),
    "l2.write_sectors": (1, "l2.write_hits", "l2.write_misses"),
    "dram.read_bytes": (32, "l2.fill_sectors"),
    "dram.write_bytes": (32, "l2.writeback_sectors"),
}


def extrapolated(short: KernelRecord, long: KernelRecord, steps: float) -> KernelRecord:
    """Go on from `long` by `steps` times the difference between the two."""
    terms = [(long, 1 + steps), (short, -steps)]
    active = max(_active(long), round(sum(_active(record) * weight for record, weight in terms)))
    utilisation = {
        name: sum(record.utilisation[name] * _active(record) * weight for record, weight in terms) / active
        for name in long.utilisation
    }
    cycles = active + long.launch_cycles
    record = replace(
        _counts(terms),
        cycles=cycles,
        time_us=long.time_us * cycles / long.cycles,
        utilisation={name: min(1.0, max(0.0, share)) for name, share in utilisation.items()},
        samples=_stretched(long.samples, active / _active(long), 1),
    )
    slot_cycles = long.warp_cycles / long.achieved_occupancy / long.counters["sm.active_cycles"]
    occupancy = record.warp_cycles / (slot_cycles * max(1, record.counters["sm.active_cycles"]))
    return replace(record, achieved_occupancy=min(record.theoretical_occupancy, occupancy))


def moved_once(record: KernelRecord, readers: float, writers: float) -> KernelRecord:
    """On the whole chip, DRAM moves a sector once for all of its `readers`, or `writers`."""
    counters = dict(record.counters)
    for name in ("l2.read_misses", "l2.fill_sectors", "dram.row_hits", "dram.row_misses"):
        counters[name] = round(counters[name] / readers)
    counters["l2.read_merged"] += record.counters["l2.read_misses"] - counters["l2.read_misses"]
    counters["l2.writeback_sectors"] = round(counters["l2.writeback_sectors"] / writers)
    traffic = {
        name: [round(each / users) for each in record.samples.counters[name]]
        for name, users in (("dram.read_bytes", readers), ("dram.write_bytes", writers))
    }
    samples = replace(record.samples, counters=record.samples.counters | traffic)
    return replace(record, counters=counters, samples=samples)


def widened(record: KernelRecord, factor: float, sm_share: float) -> KernelRecord:
    """The same time on `factor` times the hardware, of whose SMs the slice had `sm_share`."""
    chip_wide = ("crossbar", "l2", "dram")
    return replace(
        _counts([(record, factor)]),
        utilisation={
            name: share if name in chip_wide else min(1.0, share * factor * sm_share)
            for name, share in record.utilisation.items()
        },
        samples=_stretched(record.samples, 1, factor),
    )


def _active(record: KernelRecord) -> int:
    return max(1, record.cycles - record.launch_cycles)


def _whole(values: Mapping[str, float]) -> dict[str, int]:
    return {name: max(0, round(value)) for name, value in values.items()}


def _counts(terms: Terms) -> KernelRecord:
    """The first record, with every count replaced by the weighted sum."""
    base = terms[0][0]
    rows = _rows(terms)
    stalls = Counter[str]()
    for row in rows:
        stalls.update(row.stalls)
    counters = _whole(
        {name: sum(each.counters[name] * weight for each, weight in terms) for name in base.counters}
    )
    for name, (factor, *parts) in _TOTALS.items():
        counters[name] = factor * sum(counters[part] for part in parts)
    counters |= {"sm.warp_instructions": stalls["selected"], "sm.warp_cycles": stalls.total()}
    return replace(
        base,
        warp_instructions=stalls["selected"],
        thread_instructions=sum(row.thread_instructions for row in rows),
        warp_cycles=stalls.total(),
        stalls={state: stalls[state] for state in base.stalls},
        counters=counters,
        instructions=rows,
    )


def _rows(terms: Terms) -> list[InstructionRecord]:
    rows = terms[0][0].instructions
    place = {(row.pc, row.text): position for position, row in enumerate(rows)}
    stalls: list[dict[str, float]] = [defaultdict(float) for _ in rows]
    threads = [0.0] * len(rows)
    for record, weight in terms:
        for row in record.instructions:
            position = place.get((row.pc, row.text))
            if position is not None:
                threads[position] += row.thread_instructions * weight
                for state, cycles in row.stalls.items():
                    stalls[position][state] += cycles * weight
    summed = []
    for row, sums, thread_instructions in zip(rows, stalls, threads, strict=True):
        states = {state: cycles for state, cycles in _whole(sums).items() if cycles}
        growth = sum(states.values()) / sum(row.stalls.values())
        summed.append(
            replace(
                row,
                warp_instructions=states.get("selected", 0),
                thread_instructions=max(0, round(thread_instructions)),
                stalls=states,
                producers={producer: int(cycles * growth) for producer, cycles in row.producers.items()},
            )
        )
    return summed


def _stretched(samples: Samples, longer: float, wider: float) -> Samples:
    return Samples(
        [round(cycle * longer) for cycle in samples.end_cycles],
        {
            name: [round(each * longer * wider) for each in values]
            for name, values in samples.counters.items()
        },
        {state: [each * wider for each in values] for state, values in samples.warps.items()},
    )
