"""The tables of studies as plain text."""

import pandas as pd

from gpusim.results.names import shorten
from gpusim.results.text import aligned, shown
from gpusim.study.comparison import Comparison, swept_keys

_STYLES = {
    "time_us": ("time us", ",.2f"),
    "speedup": ("speed-up", ".3f"),
    "ipc": ("IPC", ",.1f"),
    "l1_hit_rate": ("L1 hit", ".0%"),
    "l2_hit_rate": ("L2 hit", ".0%"),
    "dram_gb_per_s": ("DRAM GB/s", ",.0f"),
}


def comparison_text(table: Comparison) -> str:
    names = ["workload", *(swept_keys(table) or ["config"])]
    rows = [[*names, "cycles", *(heading for heading, _ in _STYLES.values()), "top stall"]]
    for row in table.to_dict("records"):
        figures = [shown(row[column], style) for column, (_, style) in _STYLES.items()]
        cycles = "failed" if row["error"] else f"{'~' * row['is_estimate']}{row['cycles']:,}"
        stall = "" if row["error"] else row["top_stall"]
        rows.append([*(shorten(str(row[name]), 48) for name in names), cycles, *figures, stall])
    text = aligned(rows, left=[*range(len(names)), len(rows[0]) - 1])
    if table["workload"].nunique() == 1:
        return text
    means = [
        [shorten(str(name), 100), shown(mean, ".3f")] for name, mean in table.speedups().iloc[-1].items()
    ]
    return f"{text}\n\n{aligned([['config', 'geometric mean speed-up'], *means])}"


def sensitivity_text(table: pd.DataFrame) -> str:
    rows = [
        [row["change"], shown(row["speedup"], ".3f"), "failed" if row["error"] else f"{row['cycles']:,}"]
        for row in table.to_dict("records")
    ]
    return aligned([["change", "speed-up", "cycles"], *rows])
