"""What an estimate may be off by, and why."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpusim.config import Config
from gpusim.config.derived import dram_bandwidth
from gpusim.plugins.registry import Plugins
from gpusim.results.records import KernelRecord
from gpusim.run.fast.footprint import PIECE_BYTES, Region
from gpusim.run.fast.reuse import Coverage, Reuse

SERIOUS = 0.06  # An effect that is larger than this is not left to a formula.
ROUGH = 0.1  # An estimate with a larger error than this says so, unless the detailed mode is affordable.
UNEVEN = 0.06  # Blocks that differ also do so in ways that no count of their work shows.
MISS_CYCLES = 450  # A trip to DRAM, roughly.
UNBOUNDED = 0.3  # The nominal error of what cannot be measured.
_DRAM_BOUND = 0.4  # Scattered accesses saturate DRAM at about this share of its peak, or less.
_DRAM_SATURATED = 0.7
_DRAM_PEAK = 0.8
_SLICE_ERROR = 0.04  # What a slice costs even when all blocks are alike: see docs/performance.md.
_LEFTOVER_ERROR = 0.03
_EDGE_CYCLES = 800  # A run's start and its end can each be off by a trip to DRAM.
_LONG_QUEUES = 0.08
_IN_STEP = 0.4
_QUEUED = 0.05  # Of DRAM's latency: a slice's few channels are busy or being refreshed at other times.
_IN_THE_WAY = 0.2  # Of the time that write-backs take.
_SLACK = 0.05  # So much traffic is within the error that every slice has.
_LATENCIES = 1, 6, 14  # Of the L1, the L2 and DRAM, roughly, against each other.
_MISSED_CONSTANTS = 0.5  # Of the warp-cycles.
_SCATTERED = 2  # What the L2 loses comes back piece by piece, at this many times the cost of a stream.

BLOCKS_DIFFER = "its blocks differ too much to be sampled"
AT_CAPACITY = "its time depends on how much of its data stays in the L2"
IN_QUEUES = "its loads wait in queues that a slice of the chip does not have"


class Doubt(NamedTuple):
    error: float  # Relative, of the cycles.
    reason: str


class NeedsDetailError(Exception):
    """No slice can stand for this kernel. The message says why."""


def combined(doubts: Sequence[Doubt]) -> Doubt:
    """Independent errors together, under the reason for the largest, or the last of equals."""
    largest = max(reversed(doubts), key=lambda doubt: doubt.error, default=Doubt(0, ""))
    return Doubt(math.hypot(*(doubt.error for doubt in doubts)), largest.reason)


def slice_doubt(record: KernelRecord) -> Doubt:
    return Doubt(math.hypot(_SLICE_ERROR, _EDGE_CYCLES / record.cycles), "it is too short to be sampled")


def leftover_doubt(record: KernelRecord) -> Doubt:
    """A kernel that is simulated whole finds the L2 only about as a sampled one would have left it."""
    error = math.hypot(_LEFTOVER_ERROR, MISS_CYCLES / record.cycles)
    return Doubt(error, "it is so short that one miss in the L2 matters")


def straggler_doubt(alone: KernelRecord, unsure_cycles: float, cycles: float) -> Doubt:
    """A block that runs alone does not find in the L2 what the others would have brought there."""
    _, l2, dram = _LATENCIES
    waiting = alone.cycles * _running(alone) * alone.stalls["long_scoreboard"] / max(1, alone.warp_cycles)
    saved = waiting * (1 - l2 / dram)
    return Doubt((unsure_cycles + saved) / (cycles - saved), BLOCKS_DIFFER)


def config_doubts(config: Config) -> list[Doubt]:
    """What is inside an SM works alike on a slice. For the rest, the rules know only the usual chip."""
    keys = [
        key
        for key, named in Plugins(config).chosen.items()
        for each in named
        if key == "l2.prefetcher" or (each.is_users and not key.startswith(("sm.", "l1.")))
    ]
    l1, l2 = config.l1, config.l2
    unusual = {"l1.perfect": l1.perfect, "l2.perfect": l2.perfect, "l2.bypass": l2.bypass}
    keys += [key for key, is_set in (unusual | {"l2.line_size": l2.line_size != 128}).items() if is_set]
    return [Doubt(UNBOUNDED, f"a slice of the chip cannot stand for its {key}") for key in keys[:1]]


def spread(values: NDArray[np.float64]) -> float:
    """The standard deviation between neighbours, against the mean. An even sample follows slower trends."""
    return math.sqrt(np.mean(np.diff(values) ** 2) / 2) / values.mean() if values[1:].any() else 0.0


def rule_of_thumb(error: float, reason: str) -> Doubt:
    """These formulas tell whether an effect matters. Where it does, they do not bound it."""
    return Doubt(max(error, UNBOUNDED) if error > SERIOUS else error, reason)


def tail_doubt(durations: NDArray[np.float64], per_sm: int, waves: float) -> Doubt:
    """At the end each SM works off what its blocks have left, and the more SMs, the later the last one.

    What is left at a random moment is mostly of long blocks. Equal ones are no cause for doubt.
    """
    late = durations[-max(2, len(durations) // 3) :]
    left, left_squared = (np.mean(late**power) / power / late.mean() for power in (2, 3))
    uneven = math.sqrt(left_squared - left**2) - late.mean() / math.sqrt(12)
    return rule_of_thumb(2 * max(0.0, uneven) / math.sqrt(per_sm) / (waves * durations.mean()), BLOCKS_DIFFER)


def capacity_doubt(record: KernelRecord, reuse: Reuse, warm: float, overflows: bool) -> Doubt:
    """A slice's L2 is only about the right size, which matters where DRAM fetches what it loses.

    `warm` is the share of the reads that earlier kernels have left there. If that is only a part, or this
    kernel `overflows` the L2, the order of the lines decides which of them hit.
    """
    is_unsure = overflows or _SLACK < warm < 1 - _SLACK
    fetched = record.counters["dram.read_bytes"]
    least = PIECE_BYTES * reuse.least_fetched * max(0.0, 1 - warm * (1 + is_unsure))
    most = PIECE_BYTES * reuse.most_fetched * (1 if is_unsure else 1 - warm)
    # What blocks find again in their L1 is never asked of the L2.
    hits = record.counters["l2.read_sectors"] - record.counters["l2.read_misses"]
    more = min(most - fetched * (1 + _SLACK), PIECE_BYTES * hits)
    fewer = max(0, fetched * (1 - _SLACK) - least) + PIECE_BYTES * reuse.fewer_written
    # A slice that is short of room shows it by writing back early.
    written = record.counters["dram.write_bytes"]
    fewer += max(0, written - PIECE_BYTES * reuse.written_back - _SLACK * (fetched + written))
    error = _SCATTERED * _effect(record, fewer, max(0, more) + PIECE_BYTES * reuse.more_written)
    return rule_of_thumb(error, AT_CAPACITY)


def traffic_doubt(record: KernelRecord, regions: Sequence[Region], coverage: Coverage) -> Doubt:
    """Blocks that look alike can still differ in how much of their data they have to themselves."""
    own = np.zeros(coverage.blocks)
    for region in (each for each in regions if not each.is_written):
        _, places, uses = np.unique(region.touches["piece"], return_inverse=True, return_counts=True)
        np.add.at(own, region.touches["block"], 1 / uses[places])
    off = (
        2
        * spread(own)
        * math.sqrt((1 - coverage.share) / coverage.blocks)
        * record.counters["dram.read_bytes"]
    )
    return rule_of_thumb(_effect(record, off, off), BLOCKS_DIFFER)


def sharing_doubt(record: KernelRecord, reuse: Reuse) -> Doubt:
    """What a sample shares tells only roughly how much data the whole grid reads."""
    more = reuse.unsure_share * record.counters["dram.read_bytes"]
    return Doubt(_effect(record, 0, more), "a sample does not show how much data its blocks share")


def constant_doubt(record: KernelRecord) -> Doubt:
    """Warps that drift apart in a table evict each other's lines, and a short run gives them less time to."""
    is_waiting = record.stalls["imc_miss"] > _MISSED_CONSTANTS * record.warp_cycles
    return Doubt(UNBOUNDED * is_waiting, "its warps compete for the constant caches")


def in_place_doubt(regions: Sequence[Region]) -> Doubt:
    """A write holds up its L2 slice while a neighbour waits for the rest of the line. A sample has few."""
    halves, pieces = 0, 1
    for region in regions:
        own = region.pieces()
        pieces += len(own)
        reads = (each for each in regions if not each.is_written)
        if region.is_written and any(
            each.first <= region.last and region.first <= each.last for each in reads
        ):
            halves += int(np.isin(own ^ 1, own, invert=True).sum())
    return rule_of_thumb(halves / pieces, "its blocks write to lines that their neighbours read")


def eviction_doubt(record: KernelRecord, evicted: float, config: Config) -> Doubt:
    """Write-backs that were not simulated are charged for their bytes, but also get in the way of reads."""
    busy = evicted / dram_bandwidth(config) / (record.time_us * 1e-6)
    return Doubt(_IN_THE_WAY * busy / (1 + busy), AT_CAPACITY)


def scatter_doubt(record: KernelRecord, sectors: NDArray[np.float64]) -> Doubt:
    """A slice's few channels meet shared lines, atomics and blocks of uneven `sectors` in another order."""
    counters = record.counters
    is_bound = max(record.utilisation, key=record.utilisation.__getitem__) in ("crossbar", "l2", "dram")
    is_uneven = (
        counters["l2.atomic_sectors"] > _SLACK * counters["l2.read_sectors"] or spread(sectors) > _SLACK
    )
    shared = 1 - counters["l2.read_misses"] / max(1, counters["l2.read_sectors"])
    # Whether a shared line has arrived yet also matters to warps that wait for it.
    waiting = record.stalls["long_scoreboard"] / max(1, record.warp_cycles)
    exposure = max(is_bound * is_uneven, is_bound * (shared > _SLACK) / 2, waiting * min(1.0, 2 * shared))
    return Doubt(UNEVEN * exposure, BLOCKS_DIFFER)


def queueing(record: KernelRecord, reuse: Reuse, waves: int) -> tuple[float, Doubt]:
    """A chip has queues that a slice lacks, which slow the kernels that wait for one load after another.

    Returns the share by which it is slower: half of that if all SMs that want a line wait for DRAM together.
    """
    counters, (l1, l2, dram) = record.counters, _LATENCIES
    sectors = max(1, counters["l2.read_sectors"])
    waited = (counters["l2.read_misses"] + counters["l2.read_merged"]) / sectors
    in_step = min(1.0, waited * reuse.readers_in_step / reuse.readers)
    beyond_l1 = 1 - counters["l1.load_hits"] / max(1, counters["l1.load_sectors"])
    # The share of the time that one unit of those latencies stands for.
    weight = _running(record) * _waiting(record) * beyond_l1 / (l1 + beyond_l1 * (l2 + (dram - l2) * waited))
    delay = weight * dram * max(0.0, in_step - waited)
    # Loads queue at a line that many SMs want at once.
    crowded = weight * l2 * (1 - waited) * max(0.0, 1 - 2 / reuse.readers_in_step) / 2
    # How many blocks ask for a line before it has arrived is known only roughly.
    crowded += weight * dram * waited * (1 - 1 / reuse.readers) * _IN_STEP
    # With few waves, warps go through their loops in step, and reach DRAM's channels in convoys.
    queued = weight * dram * waited * (_QUEUED + (waves <= 2) * record.utilisation["dram"] / 2)
    if delay + crowded + queued > _LONG_QUEUES:
        return delay / 2, Doubt(max(UNBOUNDED, delay), IN_QUEUES)
    return 0.0, Doubt(delay + crowded + queued, IN_QUEUES)


def _running(record: KernelRecord) -> float:
    return 1 - record.launch_cycles / record.cycles


def _waiting(record: KernelRecord) -> float:
    """The share of the time that the latency of memory decides. It falls fast only near saturation."""
    slack = max(0.0, 1 - (max(record.utilisation.values()) / _DRAM_PEAK) ** 2)
    return record.stalls["long_scoreboard"] / max(1, record.warp_cycles) * slack


def _effect(record: KernelRecord, fewer: float, more: float) -> float:
    """The error of the cycles, if DRAM may have read so many bytes fewer or more."""
    counters, use = record.counters, record.utilisation["dram"]
    moved = max(1, counters["dram.read_bytes"] + counters["dram.write_bytes"])
    busiest_other = max(share for unit, share in record.utilisation.items() if unit != "dram")
    # A miss takes about twice as long as a hit.
    latency = _waiting(record) / max(1, 32 * counters["l2.read_sectors"] + counters["dram.read_bytes"])
    longest = max(1 + latency * more, use * (1 + more / moved) / max(use, _DRAM_SATURATED))
    is_bound = use > _DRAM_BOUND or (use > busiest_other and use > _DRAM_BOUND / 2)
    shortest = min(1 / (1 + latency * fewer), max(busiest_other, 1 - fewer / moved) if is_bound else 1)
    return _running(record) * max(1 - 1 / longest, 1 / shortest - 1)
