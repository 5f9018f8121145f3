"""Simulate the measured H100 kernels, and rewrite the tables and figures of docs/accuracy.md, and its CSV.

    python benchmarks/accuracy.py [--jobs N]

Finished cases are kept in the cache, so an interrupted run goes on where it stopped. Each table replaces the
text between `<!-- NAME -->` and `<!-- /NAME -->` in the page, and one that has no markers yet is appended.
"""

import argparse
import re
import sys
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gpusim.calibrate.correlate import Correlation, correlate
from gpusim.calibrate.correlate.folder import HOPPER_ONLY, LARGE, Folder
from gpusim.calibrate.correlate.text import kernel_rows, summary_rows
from gpusim.errors import GpusimError
from gpusim.files import atomic_path
from gpusim.results.figures import figures_of, mean_utilisation
from gpusim.results.plots.canvas import save_plot
from gpusim.results.records import KernelRecord

ROOT = Path(__file__).resolve().parent.parent
SHOWN_BY_PC = "cutlass_gemm_f16_512"


class Run(NamedTuple):
    heading: str
    folder: str = "silicon"
    tags: Set[str] = frozenset()  # Its cases have these of LARGE and HOPPER_ONLY, and not the other.
    exported: bool = False


RUNS = {
    "check": Run("Latest set", "silicon/check"),
    "asynchronous check": Run("Latest with wgmma, TMA, clusters", "silicon/check", {HOPPER_ONLY}),
    "tuned": Run("First set"),
    "asynchronous": Run("wgmma, TMA, clusters", tags={HOPPER_ONLY}),
    "more": Run("More cases", "silicon/more"),
    "exported": Run("Accel-Sim format", exported=True),
}
LARGE_RUNS = {
    "large check": Run("Latest set", "silicon/check", {LARGE}),
    "large asynchronous check": Run(
        "Latest with wgmma, TMA, clusters", "silicon/check", {LARGE, HOPPER_ONLY}
    ),
    "large asynchronous": Run("wgmma, TMA, clusters", tags={LARGE, HOPPER_ONLY}),
    "large tuned": Run("First set", tags={LARGE}),
    "large more": Run("More cases", "silicon/more", {LARGE}),
}
HEADLINED = ("tuned", "more", "check")
FAR_OFF = 0.15


def markdown(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> str:
    rule = ["---" if column in left else "--:" for column in range(len(rows[0]))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]])


def headline_errors(
    record: KernelRecord, measured: Mapping[str, float], idle_sectors: float
) -> dict[str, float]:
    """In points, or in percent where a name says so. `idle_sectors` hit in the L2 even in an empty kernel."""
    ours, used = figures_of([record]), mean_utilisation([record])
    l2_rate, sectors = measured["lts__t_sector_hit_rate.pct"], measured["lts__t_sectors.sum"]
    l2_rate_alone = (l2_rate * sectors - 100 * idle_sectors) / (sectors - idle_sectors)
    shares = {
        "`l1_hit_rate`": (ours.l1_hit_rate, measured["l1tex__t_sector_hit_rate.pct"]),
        "`l2_hit_rate`": (ours.l2_hit_rate, l2_rate),
        "The same, without the empty kernel's sectors": (ours.l2_hit_rate, max(0, l2_rate_alone)),
        "`achieved_occupancy`": (
            ours.achieved_occupancy,
            measured["sm__warps_active.avg.pct_of_peak_sustained_active"],
        ),
        "Utilisation of `issue`": (
            used["issue"],
            measured["sm__issue_active.avg.pct_of_peak_sustained_elapsed"],
        ),
        "Utilisation of `dram`": (
            used["dram"],
            measured["gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"],
        ),
    }
    rates = {
        "`ipc`, in percent": (ours.ipc, measured["sm__inst_executed.avg.per_cycle_active"]),
        "`dram_gb_per_s`, in percent": (ours.dram_gb_per_s, measured["dram__bytes.sum.per_second"] / 1e9),
    }
    return {name: abs(100 * share - theirs) for name, (share, theirs) in shares.items()} | {
        name: 100 * abs(rate / theirs - 1) for name, (rate, theirs) in rates.items() if theirs
    }


def headline_table(records: Mapping[str, KernelRecord]) -> str:
    measured = pd.concat(
        pd.read_csv(ROOT / RUNS[name].folder / "headline.csv", index_col="case") for name in HEADLINED
    )
    idle_sectors = measured.loc["empty", "lts__t_sectors.sum"]
    records = {case: each for case, each in records.items() if case in measured.index}
    errors = pd.DataFrame(
        {case: headline_errors(each, measured.loc[case], idle_sectors) for case, each in records.items()}
    )
    rows = [
        [name, f"{row.median():.1f}", f"{row.mean():.1f}", f"{row.max():.1f} ({row.idxmax()})"]
        for name, row in errors.iterrows()
    ]
    return markdown([[f"Error on {len(records)} kernels", "Median", "Mean", "Worst"], *rows])


def every_kernel(found: Mapping[str, Correlation]) -> pd.DataFrame:
    runs = RUNS | LARGE_RUNS
    return pd.concat(found[name].kernels.assign(set=runs[name].heading) for name in runs if name in found)


def tables(found: Mapping[str, Correlation]) -> dict[str, str]:
    columns = {RUNS[name].heading: summary_rows(found[name].summary) for name in RUNS if name in found}
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    summary = [[label, *(column.get(label, "-") for column in columns.values())] for label in labels]
    pairs = [pair for name in HEADLINED if name in found for pair in found[name]._pairs.values()]
    records = {pair.measured.name: pair.simulated for pair in pairs if "tiny" not in pair.measured.tags}
    kernels = every_kernel(found).query("set != 'Accel-Sim format'")
    listed = {
        "large": kernels[kernels.is_estimate],
        "far off": kernels[~kernels.is_estimate & (kernels.error.abs() > FAR_OFF)],
    }
    blocks = {name: markdown(kernel_rows(each), left=(0, 6)) for name, each in listed.items()}
    blocks["summary"] = markdown([["", *columns], *summary])
    if records:
        blocks["headline"] = headline_table(records)
    if "variants" in found:
        errors = [[*row] for row in summary_rows(found["variants"].summary).items() if "ratio" in row[0]]
        blocks["variants"] = markdown(errors)
    return blocks


def rewrite(page: str, blocks: Mapping[str, str]) -> str:
    for name, table in blocks.items():
        block = f"<!-- {name} -->\n{table}\n<!-- /{name} -->"
        marked = re.search(f"<!-- {name} -->.*?<!-- /{name} -->", page, re.DOTALL)
        page = page[: marked.start()] + block + page[marked.end() :] if marked else f"{page}\n{block}\n"
    return page


def draw(found: Mapping[str, Correlation], images: Path) -> None:
    images.mkdir(parents=True, exist_ok=True)
    for what in ("cycles", "stalls", "counters") if "check" in found else ():
        save_plot(getattr(found["check"], f"plot_{what}"), images / f"accuracy-check-{what}.png")
    if "tuned" in found and SHOWN_BY_PC in found["tuned"].kernels.index:
        save_plot(
            partial(found["tuned"].plot_instructions, SHOWN_BY_PC), images / "accuracy-instructions.png"
        )


def simulate_all(only: Sequence[str] | None, jobs: int | None) -> Iterator[tuple[str, Correlation]]:
    for name, run in (RUNS | LARGE_RUNS).items():
        folder = Folder(ROOT / run.folder)
        cases = [
            case for case, each in folder.cases.items() if {LARGE, HOPPER_ONLY} & {*each.tags} == run.tags
        ]
        if cases := [case for case in cases if case in (only or cases)]:
            mode = "fast" if LARGE in run.tags else "detailed"
            found = correlate(folder.path, "hopper", cases=cases, mode=mode, exported=run.exported, jobs=jobs)
            print(found, end="\n\n", flush=True)
            yield name, found
    if not only:
        yield "variants", correlate(ROOT / "silicon", "hopper", variants=True, jobs=jobs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, help="processes; default: one for each core")
    parser.add_argument("--docs", type=Path, help="write accuracy.md and images/ here, not in docs/")
    parser.add_argument("--cases", nargs="+", help="a trial on these cases alone; needs --docs")
    options = parser.parse_args()
    if options.cases and not options.docs:
        parser.error("the published figures cover every case, so --cases needs another folder as --docs")
    docs = options.docs or ROOT / "docs"

    found = dict(simulate_all(options.cases, options.jobs))
    failures = [f"{name}, {case}: {why}" for name in found for case, why in found[name].failures.items()]
    if failures or not found:
        sys.exit("\n".join(["Nothing was written, as cases are missing.", *failures]))

    draw(found, docs / "images")
    columns = ["set", "measured_cycles", "simulated_cycles", "is_estimate", "error", "stall_overlap"]
    every_kernel(found)[columns].round(3).to_csv(docs / "accuracy.csv")
    page = docs / "accuracy.md"
    text = page.read_text("utf-8") if page.exists() else "# Accuracy\n"
    with atomic_path(page) as scratch:
        scratch.write_text(rewrite(text, tables(found)), "utf-8")


if __name__ == "__main__":
    try:
        main()
    except GpusimError as error:
        sys.exit(f"error: {error}")
