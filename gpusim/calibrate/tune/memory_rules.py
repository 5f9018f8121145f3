"""From timings to the parameters of the L1, the crossbar, the L2 and DRAM. Later rules use earlier ones."""

import math

from gpusim.calibrate.tune.sheet import Sheet
from gpusim.calibrate.tune.sm_rules import as_width
from gpusim.config.derived import channel_bandwidth, dram_bandwidth, l2_bandwidth

_L1_UNIT_KIB = 32  # Every L1 so far is a multiple of this, a little of which holds no data.
_FAR = 1.12  # Lines in their home slices take this much longer than near ones only if some homes are far.
_SATURATED = 0.85  # Of a peak. A rate above this says nothing about the ports before or behind it.


def l1_cache(sheet: Sheet) -> None:
    config, rings = sheet.config, sheet.sweep("l1.ring")
    hit = rings[min(rings)]
    sheet.measured("l1.latency", round(hit), f"{hit:.2f} cycles in a chain")
    fits = max(kib for kib, cycles in rings.items() if cycles < 1.2 * hit)
    if fits < max(rings):
        reserved = config.sm.max_warps // 32 * config.shared.reserved  # By resident blocks of 1,024 threads.
        carveout = min((size for size in config.shared.carveouts if size >= reserved), default=0)
        kib = _L1_UNIT_KIB * math.floor((fits + carveout / 1024) / _L1_UNIT_KIB + 0.5)
        sheet.measured("l1.size", f"{kib}KiB", f"a ring of {fits} KiB hits, and a larger one misses")


def l2_latency(sheet: Sheet) -> None:
    """A hit crosses the crossbar twice. Only the sum can be seen, so the base gives the proportions."""
    config, near = sheet.config, sheet.cycles("l2.near")
    clocks = (near - config.l1.latency) / sheet.cycles_per_clock
    crossbar = round(clocks * config.crossbar.latency / (2 * config.crossbar.latency + config.l2.latency))
    changes = {"crossbar.latency": crossbar, "l2.latency": round(clocks - 2 * crossbar)}
    sheet.set(changes, f"[measured] a near hit takes {near:.0f} cycles, split as in {sheet.base.name}")


def l2_partitions(sheet: Sheet) -> None:
    near, home = sheet.cycles("l2.near"), sheet.cycles("l2.home")
    evidence = f"{near:.0f} cycles to a near copy, and {home:.0f} to a line's home"
    if home < _FAR * near:
        sheet.measured("l2.partitions", 1, evidence)
        return
    parts = max(2, sheet.config.l2.partitions)
    sheet.measured("l2.partitions", parts, evidence)
    detour = (home - near) * parts / (parts - 1)  # There and back over the fabric, and a second slice.
    fabric = (detour / sheet.cycles_per_clock - sheet.config.l2.latency) / 2
    sheet.measured("l2.fabric_latency", max(1, round(fabric)), f"a far hit takes {near + detour:.0f} cycles")


def l2_fill(sheet: Sheet) -> None:
    """Of consecutive sectors, only the first of each fill misses."""
    hit, miss, sectors = (sheet.cycles(name) for name in ("l2.near", "dram.latency", "dram.sectors"))
    size = min((32, 64, 128), key=lambda size: abs(hit + (miss - hit) * 32 / size - sectors))
    sheet.measured("l2.fill_size", size, f"consecutive cold sectors take {sectors:.0f} cycles each")


def sm_ports(sheet: Sheet) -> None:
    for name, port in (("read", "reply"), ("write", "request")):
        rate = 1 / sheet.cycles(f"sm.{name}")
        sheet.measured(
            f"crossbar.sm_{port}_bytes", as_width(rate), f"one SM {name}s {rate:.1f} bytes a cycle"
        )


def gpc_ports(sheet: Sheet) -> None:
    config = sheet.config
    sm, slices_peak = config.sm, l2_bandwidth(config) / config.sm.clock
    for name, port in (("read", "reply"), ("write", "request")):
        key, rate = f"crossbar.gpc_{port}_bytes", 1 / sheet.cycles(f"l2.{name}")
        evidence = f"all SMs {name} {rate:,.0f} bytes a cycle in the L2"
        # The fullest GPC finishes last.
        needed = round(rate / sm.count * math.ceil(sm.count / sm.gpcs) * sheet.cycles_per_clock)
        other_peak = min(slices_peak, sm.count * getattr(config.crossbar, f"sm_{port}_bytes"))
        if rate < _SATURATED * other_peak or needed > config.settings()[key]:
            sheet.measured(key, needed, evidence)
        if rate > 1.02 * slices_peak:
            per_slice = config.l2.bytes_per_clock * rate / slices_peak
            sheet.measured("l2.bytes_per_clock", 32 * math.ceil(per_slice / 32), f"at least: {evidence}")


def atomics(sheet: Sheet) -> None:
    line, word = sheet.cycles("atomics.line"), sheet.cycles("atomics.word")
    interval = line / sheet.cycles_per_clock / 4
    sheet.measured("l2.atomic_interval", round(interval, 2), f"{line:.2f} cycles for a line's four sectors")
    repeat = word / sheet.cycles_per_clock / 32
    sheet.measured("l2.atomic_latency", round(repeat, 2), f"{word:.1f} cycles for 32 lanes on one word")


def dram_rate(sheet: Sheet) -> None:
    """Only a check, as the pins and the standard's refresh leave nothing to fit."""
    dram, rate = sheet.config.dram, 1e9 / sheet.nanoseconds("dram.read")
    refreshing = dram.refresh_time / dram.refresh_interval if dram.refresh_time else 0
    expected = dram_bandwidth(sheet.config) * (1 - refreshing) / (1 + dram.ecc_share)
    if abs(rate / expected - 1) > 0.1:
        sheet.notes.append(
            f"Reads reach {rate / 1e9:,.0f} GB/s, where the config allows {expected / 1e9:,.0f}. "
            "Check dram.channels, dram.clock and dram.ecc_share."
        )


def dram_latency(sheet: Sheet) -> None:
    config, dram, miss = sheet.config, sheet.config.dram, sheet.cycles("dram.latency")
    beyond_l2 = (miss - sheet.cycles("l2.home")) / config.sm.clock * 1e9
    burst = config.l2.fill_size / channel_bandwidth(config) * 1e9
    refresh = dram.refresh_time**2 / (2 * dram.refresh_interval) if dram.refresh_time else 0  # The mean wait.
    value = round(beyond_l2 - dram.activate - burst - refresh)
    sheet.measured("dram.latency", f"{value}ns", f"a miss to a closed row takes {miss:.0f} cycles")


MEMORY_RULES = (
    l1_cache,
    l2_latency,
    l2_partitions,
    l2_fill,
    sm_ports,
    gpc_ports,
    atomics,
    dram_rate,
    dram_latency,
)
