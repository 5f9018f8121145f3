"""Energy and power against an H100's, on kernels that the fit never saw, and what accounting for them costs.

    python benchmarks/power.py accuracy [--set NAME] [--every N] [--keep FOLDER] [--csv docs/power.csv]
    python benchmarks/power.py cost

The cases were measured warm and back to back, so each is simulated as a sustained run.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import gpusim
from gpusim.power import events
from gpusim.power.model import Model
from gpusim.run.energy import add_energy

SILICON = Path(__file__).resolve().parent.parent / "silicon"
SETS = {"unseen": "Held out", "more": "Held out, second set", "seen": "Seen while the form was chosen"}
TIMED = ("vecadd", "hopper/softmax", "hopper/gemm", "hopper/transpose")


def cases() -> pd.DataFrame:
    """Every third of the first set, from its first row, was looked at while the model was written."""
    first, second = (
        pd.read_csv(SILICON / "power" / f"{name}.csv", index_col="case") for name in ("cases", "more")
    )
    first = first.drop(["idle_before", "idle_after"])
    first = first.assign(folder=SILICON, set=["unseen" if row % 3 else "seen" for row in range(len(first))])
    both = pd.concat([first, second.assign(folder=SILICON / "more", set="more")])
    return pd.concat(both[both["set"] == name] for name in SETS)


def simulated(name: str, folder: Path, keep: Path | None) -> gpusim.Result:
    if keep and (keep / f"{name}.json.gz").exists():
        return gpusim.load_result(keep / f"{name}.json.gz")
    mode = "fast" if name.endswith("_large") else "detailed"
    result = gpusim.simulate(folder / "cases" / f"{name}.yaml", "hopper", mode=mode, sustained=True)
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        result.save(keep / f"{name}.json.gz")
    return result


def compared(measured: pd.DataFrame, keep: Path | None) -> Iterator[dict[str, object]]:
    for name, case in measured.iterrows():
        result = simulated(str(name), case.folder, keep)
        print(f"{name}: {result.power_w:.0f} W, and {case.watts:.0f} W measured", file=sys.stderr)
        yield {
            "case": name,
            "set": case["set"],
            "at_limit": case.throttled != "no",
            "measured_us": case.microseconds_per_launch,
            "measured_w": case.watts,
            "measured_uj": case.microjoules_per_launch,
            "time_us": result.time_us,
            "power_w": result.power_w,
            "energy_uj": result.energy_uj,
        }


def errors(table: pd.DataFrame) -> dict[str, str]:
    """The baseline is given the set's own mean power, and the simulated time."""
    free, constant = table[~table.at_limit], table.measured_w.mean()
    ratios = {
        "Energy": table.energy_uj / table.measured_uj,
        "Energy at a constant power": constant * table.time_us / table.measured_uj,
        "Power, below the limit": free.power_w / free.measured_w,
        "A constant power": free.measured_w.mean() / free.measured_w,
        "Time": table.time_us / table.measured_us,
        "Time, at the limit": (table.time_us / table.measured_us)[table.at_limit],
    }
    off = {name: (each - 1).abs() for name, each in ratios.items()}
    cells = {
        name: f"{each.mean():.1%} ({each.max():.0%})" if len(each) else "-" for name, each in off.items()
    }
    return {"Cases (at the limit)": f"{len(table)} ({table.at_limit.sum()})", **cells}


def accuracy(measured: pd.DataFrame, keep: Path | None, csv: Path | None) -> None:
    table = pd.DataFrame(compared(measured, keep)).set_index("case")
    if csv:
        table.round(2).to_csv(csv)
    columns = pd.DataFrame({SETS[name]: errors(rows) for name, rows in table.groupby("set", sort=False)})
    print(f"| Mean error (worst) | {' | '.join(columns)} |\n|---|{'--:|' * len(columns.columns)}")
    for name, row in columns.iterrows():
        print(f"| {name} | {' | '.join(row)} |")


def cost() -> None:
    """The accounting is timed on its own, with empty caches. A difference of two runs would be all noise."""
    gpu = gpusim.load_config("hopper")
    without = gpu.with_changes({"power": None})
    print("| Workload | Run | Accounting | Share |\n|---|--:|--:|--:|")
    for name in TIMED:
        runs, accounts = [], []
        for _ in range(3):
            events._of_mnemonic.cache_clear()
            start = time.process_time()
            records = gpusim.simulate(name, without, jobs=1).records
            middle, model = time.process_time(), Model(gpu)
            for record in records:
                add_energy([record], model, {})
            runs.append(middle - start)
            accounts.append(time.process_time() - middle)
        run, account = statistics.median(runs), statistics.median(accounts)
        print(f"| `{name}` | {1e3 * run:,.0f} ms | {1e3 * account:.2f} ms | {account / run:.2%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("accuracy", "cost"))
    parser.add_argument("--set", action="append", choices=SETS, help="only this set. Repeatable")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth case")
    parser.add_argument("--keep", type=Path, help="store results here, and take those that are there already")
    parser.add_argument("--csv", type=Path, help="write each case's figures")
    options = parser.parse_args()
    if options.what == "cost":
        cost()
    else:
        measured = cases()
        chosen = measured[measured["set"].isin(options.set or SETS)]
        accuracy(chosen.iloc[:: options.every], options.keep, options.csv)


if __name__ == "__main__":
    main()
