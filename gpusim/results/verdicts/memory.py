"""Rules for the ways in which a kernel misuses memory."""

from collections import Counter
from collections.abc import Iterable

from gpusim.isa.opcode import Action, Space
from gpusim.results.records import InstructionRecord
from gpusim.results.verdicts.code import excess_sectors, least_sectors
from gpusim.results.verdicts.reading import ATOMICS, GLOBAL, LOADS, Finding, Reading

_COMBINE = "Combine values within a warp or a block first, or spread them over more addresses."


def atomics(kernel: Reading) -> Finding | None:
    """Warps need not wait for a reduction, so the stalls alone can miss these."""
    at_l2 = kernel.atomics_at_l2()
    everywhere = at_l2 + kernel.accesses([Space.SHARED], ATOMICS)
    if not everywhere:
        return None
    busy, waiting = kernel.atomic_share, kernel.waiting_for(everywhere)
    if busy >= max(0.3, waiting):
        fact = f"Atomics keep an L2 slice busy for about {min(busy, 1):.0%} of the time after the launch."
        return Finding("atomics", busy >= max(0.5, kernel.share), fact, _COMBINE, kernel.most_awaited(at_l2))
    if waiting < 0.2:
        return None
    fact = f"Warps wait for atomics in {waiting:.0%} of warp-cycles."
    return Finding("atomics", waiting >= 0.4, fact, _COMBINE, kernel.most_awaited(everywhere))


def hot_slice(kernel: Reading) -> Finding | None:
    reads = kernel.by_unit("l2", "l2.read_sectors") - kernel.by_unit("l2", "l2.coalesced_sectors")
    writes = kernel.by_unit("l2", "l2.write_sectors")
    sectors: Counter[int] = reads + writes
    peak = kernel.l2.bytes_per_clock / 32 * kernel.l2_clocks
    if not sectors or not peak:
        return None
    ((hottest, most),) = sectors.most_common(1)
    busy, times = most / peak, most * kernel.l2.slices / sectors.total()
    if times < 3 or busy < 0.3:
        return None
    actions = LOADS if reads[hottest] > writes[hottest] else (Action.STORE,)
    return Finding(
        "one hot L2 slice",
        busy >= max(0.5, kernel.share),
        f"L2 slice {hottest} is at {busy:.0%} of its peak, with {times:.1f} times the mean traffic.",
        "Keep data that all blocks use in the L1 or in shared memory, or give each block its own copy.",
        kernel.most_awaited(kernel.accesses(GLOBAL, actions)),
    )


def spills(kernel: Reading) -> Finding | None:
    local = kernel.accesses([Space.LOCAL])
    if not local or not kernel.is_memory_bound:
        return None
    moved = kernel.counters["l1.load_sectors"] + kernel.counters["l1.store_sectors"]
    stored = _least_sectors(kernel.accesses([Space.LOCAL], [Action.STORE]))
    share = min(1, (kernel.counters["l1.local_load_sectors"] + stored) / max(1, moved))
    if share < 0.2:
        return None
    return Finding(
        "spills to local memory",
        share >= 0.5,
        f"Spills and local arrays make {share:.0%} of the L1's sectors, "
        f"with {kernel.record.registers} registers for each thread.",
        "Allow more registers, keep fewer values live, and index local arrays only by constants.",
        kernel.most_awaited(local),
    )


def uncoalesced(kernel: Reading) -> Finding | None:
    if not kernel.is_memory_bound:
        return None
    counters, spaces = kernel.counters, (*GLOBAL, Space.LOCAL)
    loads, stores = kernel.accesses(spaces, LOADS), kernel.accesses(spaces, [Action.STORE])
    sides = [
        ("loads", loads, counters["l1.load_sectors"], _least_sectors(loads)),
        ("stores", stores, counters["l1.store_sectors"], _least_sectors(stores)),
    ]
    kind, accesses, moved, needed = max(sides, key=lambda side: side[2] - side[3])
    excess = (moved - needed) / max(1, counters["l1.load_sectors"] + counters["l1.store_sectors"])
    if not needed or excess < 0.3:
        return None
    # Where the L1 absorbs the excess, it is no burden on a saturated level below.
    passed_on = counters["l2.read_sectors" if kind == "loads" else "l2.write_sectors"]
    if kernel.is_saturated and kernel.unit != "l1" and passed_on < 1.5 * needed:
        return None
    return Finding(
        "uncoalesced access",
        excess >= 0.5,
        f"Uncoalesced {kind} touch {moved / needed:.1f} times the sectors that their bytes need.",
        "Have neighbouring threads use neighbouring addresses, or reorder the data in shared memory.",
        kernel.most_counted(accesses, excess_sectors),
    )


def bank_conflicts(kernel: Reading) -> Finding | None:
    conflicts, wavefronts = kernel.counters["shared.bank_conflicts"], kernel.counters["shared.wavefronts"]
    if not conflicts > 0.1 * wavefronts > 0:
        return None
    lost = kernel.utilisation.get("l1", 0) * conflicts / max(wavefronts, kernel.counters["l1.wavefronts"])
    if lost < 0.1:
        return None
    return Finding(
        "bank conflicts",
        lost >= 0.35 and (kernel.unit == "l1" or not kernel.is_saturated),
        f"Bank conflicts cause {conflicts / wavefronts:.0%} of its shared-memory wavefronts, "
        f"and take {lost:.0%} of the L1's time.",
        "Pad or swizzle the shared array, so that a warp's threads use different banks.",
        kernel.most_counted(
            kernel.accesses([Space.SHARED]), lambda each: each.counters.get("shared.bank_conflicts", 0)
        ),
    )


def _least_sectors(accesses: Iterable[InstructionRecord]) -> float:
    return sum(map(least_sectors, accesses))
