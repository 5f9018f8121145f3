"""From timings to the parameters of an SM, and of launches. Each rule undoes what the model adds up."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from gpusim.calibrate.tune.plan import BURST, PIPES, timed_mmas
from gpusim.calibrate.tune.sheet import Sheet

Rule = Callable[[Sheet], None]

_FETCH_LEVEL = 4  # Cycles. A smaller rise is noise, and not another cache.


def sm_rules(sheet: Sheet) -> Iterator[Rule]:
    yield from (clock, tensor_clock, l2_clock)
    for pipe in PIPES:
        yield partial(unit_timing, key=f"pipes.{pipe}", digits=None)
    for types, shape in timed_mmas(sheet.base):
        yield partial(unit_timing, key=f"tensor.{types}.{shape}", digits=1)
    yield from (shared_latency, shared_bandwidth, barrier, constant_cache, constant_interval, fetch)
    yield partial(queue_depth, space="shared", queue="mio.queue", slots="mio.lsu_slots")
    yield partial(queue_depth, space="global", queue="mio.lg_queue", slots="mio.lg_slots")
    yield from (block_interval, block_latency, launch_overhead)


def clock(sheet: Sheet) -> None:
    sheet.measured("sm.clock", f"{round(_megahertz(sheet, 'plain'))}MHz", "with every SM multiplying")


def tensor_clock(sheet: Sheet) -> None:
    plain, tensor = _megahertz(sheet, "plain"), _megahertz(sheet, "tensor")
    sheet.measured("sm.tensor_clock_ratio", min(1, round(tensor / plain, 3)), f"{tensor:.0f} MHz during MMAs")


def _megahertz(sheet: Sheet, load: str) -> float:
    return 1e3 * sheet.cycles(f"clock.{load}") / sheet.nanoseconds(f"clock.{load}")


def l2_clock(sheet: Sheet) -> None:
    """Only a profiler can read it. Where the base takes it for the SM's clock, that is kept up."""
    if sheet.base.l2.clock == sheet.base.sm.clock != sheet.config.sm.clock:
        sheet.set({"l2.clock": sheet.config.sm.clock}, f"[scaled] the SM's clock, as in {sheet.base.name}")


def unit_timing(sheet: Sheet, key: str, digits: int | None) -> None:
    """Both are in cycles of one sub-core, whatever the number of SMs."""
    chain, interval = sheet.cycles(f"{key}.latency"), sheet.cycles(f"{key}.interval")
    sheet.measured(f"{key}.interval", max(1, round(interval, digits)), f"{interval:.2f} cycles")
    # A chain cannot outrun the interval, so on a narrow pipe it gives only an upper bound.
    hidden = round(chain) <= round(interval) and sheet.config.settings()[f"{key}.latency"] <= chain
    in_steps = key.startswith("tensor.f16") and key.endswith("m8n8k4")  # Its latency is that of one step.
    if not hidden and not in_steps:
        sheet.measured(f"{key}.latency", round(chain), f"{chain:.2f} cycles in a chain")


def shared_latency(sheet: Sheet) -> None:
    chain = sheet.cycles("shared.latency")
    sheet.measured("shared.latency", round(chain), f"{chain:.2f} cycles in a chain")


def shared_bandwidth(sheet: Sheet) -> None:
    rate = 1 / sheet.cycles("shared.bandwidth")
    sheet.measured("l1.bytes_per_cycle", as_width(rate), f"{rate:.1f} bytes a cycle from shared memory")


def as_width(rate: float) -> int:
    """A port is whole sectors wide, and a benchmark stays a little below that."""
    width = 32 * round(rate / 32)
    return width if 0.93 * width <= rate <= 1.02 * width else round(rate)


def barrier(sheet: Sheet) -> None:
    cycles, warps = sheet.cycles("barrier"), sheet.config.sm.subcores
    sheet.measured("sm.barrier_latency", round(cycles), f"{cycles:.1f} cycles for {warps} warps")


def constant_cache(sheet: Sheet) -> None:
    rings = sheet.sweep("constant.ring")
    hit, miss = rings[min(rings)], rings[max(rings)]
    sheet.measured("constant.latency", round(hit), f"{hit:.2f} cycles in a chain")
    if miss > 1.2 * hit:
        fits = max(kib for kib, cycles in rings.items() if cycles < (hit + miss) / 2)
        sheet.measured("constant.size", f"{fits}KiB", "the largest ring that hits")
        sheet.measured("constant.miss_latency", round(miss - hit), f"{miss:.1f} cycles in a larger ring")


def constant_interval(sheet: Sheet) -> None:
    interval = sheet.cycles("constant.interval")
    sheet.measured("constant.interval", max(1, round(interval)), f"{interval:.2f} cycles")


def fetch(sheet: Sheet) -> None:
    """As the code grows, the first rise is from missing the L0 and the second from missing the SM's cache."""
    steps = [
        (low, high) for low, high in pairwise(sheet.sweep("fetch").values()) if high - low > _FETCH_LEVEL
    ]
    # A fetch that misses the L0 starts at the branch, so the jump's own latency hides a part of it.
    hidden = {"fetch.l1_latency": sheet.config.sm.jump_latency, "fetch.miss_latency": 0}
    for key, (low, high) in zip(hidden, steps, strict=False):
        sheet.measured(
            key, round(high - low + hidden[key]), f"a jump goes from {low:.0f} to {high:.0f} cycles"
        )


def queue_depth(sheet: Sheet, space: str, queue: str, slots: str) -> None:
    """A sub-core's queue and its slots at the LSU are in series, so the base gives the proportions."""
    config = sheet.config
    exposed = sheet.cycles(f"queues.{space}.burst") - sheet.cycles(f"queues.{space}.one")
    exposed -= (BURST - 1) * config.pipes.int.latency  # Adding up what was loaded.
    # Cycles for a conflict of each warp.
    one_each = config.sm.subcores * 32 * 128 / config.l1.bytes_per_cycle
    depth = max(2, round(BURST - 1 - exposed / one_each))
    in_queue, in_slots = (sheet.base.settings()[key] for key in (queue, slots))
    share = min(depth - 1, max(1, round(depth * in_queue / (in_queue + in_slots))))
    origin = f"[measured] a warp runs {depth} {space} loads ahead, split as in {sheet.base.name}"
    sheet.set({queue: share, slots: depth - share}, origin)


def block_interval(sheet: Sheet) -> None:
    interval = sheet.cycles("launch.block")
    sheet.measured("launch.block_interval", round(interval, 2), "a grid of empty blocks")


def block_latency(sheet: Sheet) -> None:
    turnover = sheet.cycles("launch.turnover") * sheet.config.sm.count
    evidence = f"an SM runs one empty block in {turnover:.0f} cycles"
    sheet.measured("launch.block_latency", round(turnover - _empty_block(sheet)), evidence)


def launch_overhead(sheet: Sheet) -> None:
    cycles = sheet.cycles("launch.kernel")
    evidence = f"{cycles:.0f} cycles for each of a row of empty kernels. A profiler sees more"
    sheet.measured("launch.overhead", max(0, round(cycles - empty_kernel_cycles(sheet))), evidence)


def empty_kernel_cycles(sheet: Sheet) -> float:
    config = sheet.config
    return (
        config.fetch.cold_latency
        + config.constant.miss_latency
        + config.constant.latency
        + _empty_block(sheet)
    )


def _empty_block(sheet: Sheet) -> float:
    """Starting its warp, reporting the exit and freeing the slot each take half a trip through the SM."""
    return 1.5 * sheet.config.shared.latency
