"""Kernels against the hardware's peaks: utilisation and the roofline."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, PercentFormatter

from gpusim.results.figures import mean_utilisation, running_cycles
from gpusim.results.gpu import Gpu
from gpusim.results.names import kernel_title
from gpusim.results.plots.canvas import (
    SERIES_COLOURS,
    label_rows,
    legend_beside,
    literal,
    prepare,
    series_colour,
    set_title,
)
from gpusim.results.records import KernelRecord

MEMORY_LEVELS = ("l1", "crossbar", "l2", "dram")
MARKERS = "osD^vP"


class Point(NamedTuple):
    record: KernelRecord
    intensity: float  # Operations for each DRAM byte. Infinite if the kernel never reaches DRAM.
    rate: float  # Operations a second.


def plot_utilisation(records: Sequence[KernelRecord], title: str, ax: Axes | None) -> Axes:
    shares = mean_utilisation(records)
    ax = prepare(ax, 7, 1.3 + 0.24 * max(len(shares), 6))
    colours = [series_colour(unit in MEMORY_LEVELS) for unit in shares]
    bars = ax.barh(range(len(shares)), list(shares.values()), color=colours)
    ax.bar_label(bars, [f"{share:.0%}" for share in shares.values()], padding=3, fontsize=9)
    label_rows(ax, list(shares))
    ax.axvline(1, color="grey", linestyle=":", linewidth=1)
    ax.set_xlim(0, 1.1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("share of peak, launch left out")
    set_title(ax, title)
    return ax


def plot_roofline(records: Sequence[KernelRecord], gpu: Gpu, title: str, ax: Axes | None) -> Axes:
    ax = prepare(ax, 10, 4.8)
    points = sorted(filter(None, map(_point, records)), key=lambda point: -point.record.cycles)
    ceilings = _ceilings(points, gpu)
    ridges = [peak / gpu.dram_bandwidth for peak in ceilings.values()]
    intensities = [1.0, *ridges, *(point.intensity for point in points if point.intensity < float("inf"))]
    left, right = min(intensities) / 4, max(intensities) * 12
    ax.set(xscale="log", yscale="log", xlim=(left, right))

    for (name, peak), ridge in zip(ceilings.items(), ridges, strict=True):
        ax.plot([left, ridge, right], [left * gpu.dram_bandwidth, peak, peak], color="dimgrey", linewidth=1)
        ax.text(right, peak, literal(f"{name} {peak / 1e12:,.3g} T/s "), ha="right", va="bottom", fontsize=8)
    ax.text(
        0.02, 0.97, f"DRAM {gpu.dram_bandwidth / 1e9:,.0f} GB/s", transform=ax.transAxes, va="top", fontsize=8
    )

    # The longest kernels get a colour and a name. The last colour, grey, is for the rest.
    handles, labels = [], []
    named = len(SERIES_COLOURS) - 1
    for rank, point in enumerate(points):
        cached = point.intensity == float("inf")
        marker = ">" if cached else MARKERS[rank] if rank < named else "."
        colour, layer = series_colour(min(rank, named)), 3 + (rank < named)
        (handle,) = ax.plot(min(point.intensity, right / 1.2), point.rate, marker, color=colour, zorder=layer)
        if rank <= named:
            handles.append(handle)
            name = kernel_title(point.record, 28) + " (no DRAM traffic)" * cached
            labels.append(name if rank < named else f"{len(points) - named} shorter kernels")
    if idle := len(records) - len(points):
        note = f"{idle} of {len(records)} kernels do no floating-point or tensor work"
        ax.text(0.98, 0.02, note, transform=ax.transAxes, ha="right", fontsize=8, color="dimgrey")
    legend_beside(ax, handles, labels)
    ax.set_ylim(top=2 * ax.get_ylim()[1])
    ax.yaxis.set_major_formatter(EngFormatter(sep=""))
    ax.set(xlabel="operations for each DRAM byte", ylabel="operations a second, launch left out")
    set_title(ax, title)
    return ax


def _point(record: KernelRecord) -> Point | None:
    counters = record.counters
    operations = sum(counters.get(f"sm.{kind}_flops", 0) for kind in ("fp16", "fp32", "fp64"))
    operations += 2 * counters.get("tensor.fma", 0)
    if not (operations and running_cycles(record) and record.time_us):
        return None
    seconds = record.time_us * 1e-6 * running_cycles(record) / record.cycles
    traffic = counters.get("dram.read_bytes", 0) + counters.get("dram.write_bytes", 0)
    return Point(record, operations / traffic if traffic else float("inf"), operations / seconds)


def _ceilings(points: Sequence[Point], gpu: Gpu) -> dict[str, float]:
    """FP32, and the peaks of the other units that the kernels use."""
    used = {name for point in points for name, count in point.record.counters.items() if count}
    names = ["fp32", *(pipe for pipe in ("fp16", "fp64") if f"sm.{pipe}_flops" in used)]
    if "tensor.fma" in used:
        # The counters do not say which types ran: show FP16's peak, and a higher one if a kernel passes it.
        names.append("tensor f16_f32")
        fastest = max(point.rate for point in points)
        if fastest > gpu.peaks.get("tensor f16_f32", 0):
            above = [
                name for name, peak in gpu.peaks.items() if name.startswith("tensor") and peak >= fastest
            ]
            names += sorted(above, key=gpu.peaks.__getitem__)[:1]
    by_peak: dict[float, list[str]] = {}
    for name in names:
        if name in gpu.peaks:
            by_peak.setdefault(gpu.peaks[name], []).append(name)
    return {", ".join(equal): peak for peak, equal in by_peak.items()}
