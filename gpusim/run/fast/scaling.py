"""Arithmetic on kernel records: extending two runs to a longer one, and a slice to the whole chip."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gpusim.config import Config
from gpusim.config.derived import dram_bandwidth
from gpusim.results.records import InstructionRecord, KernelRecord, Samples

Terms = Sequence[tuple[KernelRecord, float]]
_Place = tuple[int, str]

# Totals are summed again after scaling, so that rounding cannot break them.
_TOTALS: dict[str, tuple[int, *tuple[str, ...]]] = {
    "l1.load_sectors": (1, "l1.load_hits", "l1.load_merged", "l1.load_misses"),
    "l2.read_sectors": (1, "l2.read_hits", "l2.read_merged", "l2.read_misses"),
    "l2.write_sectors": (1, "l2.write_hits", "l2.write_misses"),
    "dram.read_bytes": (32, "l2.fill_sectors"),
    "dram.write_bytes": (32, "l2.writeback_sectors"),
}
_FETCHES = {
    *(f"l2.{name}" for name in ("read_misses", "atomic_misses", "fabric_misses", "fill_sectors")),
    *("dram.row_hits", "dram.row_misses"),
}
_SUSTAINED_DRAM = 0.85  # Of its peak, with reads and writes mixed.


def extrapolated(short: KernelRecord, long: KernelRecord, steps: float, config: Config) -> KernelRecord:
    """Go on from `long` by `steps` times the difference between the two, which ran on `config`."""
    terms = [(long, 1 + steps), (short, -steps)]
    record, busy = _counts(terms), _busy(terms)
    busy["dram"] *= _limit_write_backs(record.counters)
    # The straight line of the time is too flat where a unit's work, or the warps' stay, outgrows it.
    resident = math.ceil(record.warp_cycles / (config.sm.max_warps * record.theoretical_occupancy))
    record.counters["sm.active_cycles"] = max(resident, record.counters["sm.active_cycles"])
    needs = [*busy.values(), record.counters["sm.active_cycles"] / config.sm.count, _active(long)]
    active = math.ceil(max(sum(_active(each) * weight for each, weight in terms), *needs))
    samples = _stretched(long.samples, active / _active(long), 1)
    return replace(_lasting(record, active, busy, config), samples=samples)


def widened(record: KernelRecord, factor: float, sm_share: float) -> KernelRecord:
    """The same time on `factor` times the hardware, of whose SMs the slice had `sm_share`."""
    chip_wide = ("crossbar", "l2", "dram")
    return replace(
        _counts([(record, factor)]),
        utilisation={
            name: share if name in chip_wide else share * factor * sm_share
            for name, share in record.utilisation.items()
        },
        samples=_stretched(record.samples, 1, factor),
    )


def added(
    record: KernelRecord, other: KernelRecord, times: float, cycles: float, config: Config
) -> KernelRecord:
    """With the work of `other` too, so many `times` over, in `cycles` with the launch left out."""
    terms = [(record, 1.0), (other, times)]
    summed, busy = _counts(terms), _busy(terms)
    # The other's warps share SMs that are active anyway.
    resident = math.ceil(summed.warp_cycles / (config.sm.max_warps * summed.theoretical_occupancy))
    beyond = math.ceil(max(0, cycles - _active(record)))
    summed.counters["sm.active_cycles"] = max(resident, record.counters["sm.active_cycles"] + beyond)
    active = math.ceil(max(cycles, resident / config.sm.count, *busy.values()))
    factor = active / _active(record)
    return replace(
        _lasting(summed, active, busy, config), samples=_stretched(record.samples, factor, 1 / factor)
    )


def slowed(record: KernelRecord, cycles: float, config: Config) -> KernelRecord:
    """The same work in `cycles`, the launch left out, if that is longer. The warps wait the rest."""
    factor = cycles / _active(record)
    if factor <= 1:
        return record
    waiting = _counts([(record, 1)], waiting=factor)
    waiting.counters["sm.active_cycles"] = math.ceil(record.counters["sm.active_cycles"] * factor)
    samples = replace(_stretched(record.samples, factor, 1 / factor), warps=record.samples.warps)
    return replace(_lasting(waiting, math.ceil(cycles), _busy([(record, 1)]), config), samples=samples)


def with_chip_traffic(
    record: KernelRecord, readers: float, writers: float, evicted: float, config: Config
) -> KernelRecord:
    """DRAM moves a sector once for all of its `readers` or `writers`, and `evicted` bytes more."""
    if math.isclose(readers * writers, 1) and not evicted:
        return record
    counters = dict(record.counters)
    for name in counters.keys() & _FETCHES:
        counters[name] = round(counters[name] / readers)
    counters["l2.read_merged"] += record.counters["l2.read_misses"] - counters["l2.read_misses"]
    counters["l2.writeback_sectors"] = round(counters["l2.writeback_sectors"] / writers + evicted / 32)
    _sum_totals(counters)
    moved = {name: counters[name] for name in ("dram.read_bytes", "dram.write_bytes")}
    bytes_a_cycle = dram_bandwidth(config) * record.time_us * 1e-6 / record.cycles
    busy, before = sum(moved.values()) / bytes_a_cycle, record.utilisation["dram"]

    record = slowed(replace(record, counters=counters), busy / max(before, _SUSTAINED_DRAM), config)
    after = busy / _active(record)
    weights = _dram_over_time(record.samples, before, after)
    traffic = {name: (weights * count).round().astype(int).tolist() for name, count in moved.items()}
    return replace(
        record,
        utilisation=record.utilisation | {"dram": float(after)},
        samples=replace(record.samples, counters=record.samples.counters | traffic),
    )


def _limit_write_backs(counters: dict[str, int]) -> float:
    """They begin once the L2 is full, and stop at what was written. Returns the share of traffic left."""
    before = counters["dram.read_bytes"] + counters["dram.write_bytes"]
    written = counters["l2.write_sectors"] + counters["l2.atomic_sectors"]
    counters["l2.writeback_sectors"] = min(written, counters["l2.writeback_sectors"])
    _sum_totals(counters)
    return (counters["dram.read_bytes"] + counters["dram.write_bytes"]) / max(1, before)


def _dram_over_time(samples: Samples, before: float, after: float) -> NDArray[np.float64]:
    """Each interval's part of the traffic, when DRAM's use goes from `before` to `after`. More fills gaps."""
    even = np.diff([0, *samples.end_cycles]) / max(1, samples.end_cycles[-1])
    moved = np.add(samples.counters["dram.read_bytes"], samples.counters["dram.write_bytes"])
    weights = moved / moved.sum() if moved.any() else even
    if after <= before:
        return np.asarray(weights)
    return np.asarray(
        (before * weights + (even - before * weights) * (after - before) / (1 - before)) / after
    )


def _busy(terms: Terms) -> dict[str, float]:
    """The cycles that each unit would need at its peak."""
    return {
        unit: max(0.0, sum(record.utilisation[unit] * _active(record) * weight for record, weight in terms))
        for unit in terms[0][0].utilisation
    }


def _lasting(record: KernelRecord, active: int, busy: dict[str, float], config: Config) -> KernelRecord:
    cycles = active + record.launch_cycles
    slot_cycles = config.sm.max_warps * max(1, record.counters["sm.active_cycles"])
    return replace(
        record,
        cycles=cycles,
        time_us=record.time_us * cycles / record.cycles,
        achieved_occupancy=record.warp_cycles / slot_cycles,
        utilisation={unit: float(needed / active) for unit, needed in busy.items()},
    )


def _sum_totals(counters: dict[str, int]) -> None:
    for name, (factor, *parts) in _TOTALS.items():
        counters[name] = factor * sum(counters[part] for part in parts)


def _active(record: KernelRecord) -> int:
    return max(1, record.cycles - record.launch_cycles)


def _whole(values: Mapping[str, float]) -> dict[str, int]:
    return {name: max(0, round(value)) for name, value in values.items()}


def _counts(terms: Terms, waiting: float = 1.0) -> KernelRecord:
    """The first record, with every count replaced by the weighted sum, and stalls `waiting` times as long."""
    base = terms[0][0]
    rows = _rows(terms, waiting)
    stalls = Counter[str]()
    for row in rows:
        stalls.update(row.stalls)
    counters = _whole(
        {name: sum(each.counters.get(name, 0) * weight for each, weight in terms) for name in base.counters}
    )
    _sum_totals(counters)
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


def _rows(terms: Terms, waiting: float) -> list[InstructionRecord]:
    """A row for each instruction that any of them ran."""
    stalls: dict[_Place, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    counters: dict[_Place, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    threads: dict[_Place, float] = defaultdict(float)
    examples: dict[_Place, tuple[KernelRecord, InstructionRecord]] = {}
    for record, weight in terms:
        for row in record.instructions:
            place = _place(row)
            examples.setdefault(place, (record, row))
            threads[place] += row.thread_instructions * weight
            for name, count in row.counters.items():
                counters[place][name] += count * weight
            for state, cycles in row.stalls.items():
                stalls[place][state] += cycles * weight * (1 if state == "selected" else waiting)
    positions = {place: position for position, place in enumerate(sorted(examples))}
    summed = []
    for place in positions:
        record, row = examples[place]
        states = {state: cycles for state, cycles in _whole(stalls[place]).items() if cycles}
        growth = sum(states.values()) / max(1, sum(row.stalls.values()))
        producers = {
            positions[_place(record.instructions[producer])]: int(cycles * growth)
            for producer, cycles in row.producers.items()
        }
        summed.append(
            replace(
                row,
                warp_instructions=states.get("selected", 0),
                thread_instructions=max(0, round(threads[place])),
                stalls=states,
                producers=producers,
                counters={name: count for name, count in _whole(counters[place]).items() if count},
            )
        )
    return summed


def _place(row: InstructionRecord) -> _Place:
    return row.pc, row.text


def _stretched(samples: Samples, longer: float, wider: float) -> Samples:
    return Samples(
        [round(cycle * longer) for cycle in samples.end_cycles],
        {
            name: [round(each * longer * wider) for each in values]
            for name, values in samples.counters.items()
        },
        {state: [each * wider for each in values] for state, values in samples.warps.items()},
    )
