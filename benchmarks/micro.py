"""Simulate the H100's microbenchmarks in silicon/micro, and print them beside their measurements.

    python benchmarks/micro.py "hit4.*" "bar.*"

The cycles are those of the busiest SM, so they leave out the launch's overhead.
"""

import argparse
import csv
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

import gpusim

MICRO = Path(__file__).resolve().parent.parent / "silicon" / "micro"


def argument(word: str) -> object:
    if word.startswith("["):
        shape = [int(size) for size in word.strip("[]").split("x")]
        return np.zeros(shape, np.uint8 if len(shape) == 1 else np.uint32)
    return np.float32(word) if "." in word else np.int32(word)


def arguments(words: list[str]) -> list[object]:
    if not words or not words[0].startswith("{"):
        return [argument(word) for word in words]
    *box, swizzle = words[0].strip("{}").split(":")
    rest = arguments(words[1:])
    return [{"tensor_map": {"buffer": rest[0], "box": [*map(int, box)], "swizzle": swizzle}}, *rest]


def active_cycles(row: Mapping[str, str]) -> int:
    workload = gpusim.launch(
        MICRO / "kernels" / f"{row['source']}.sm_90.cubin",
        kernel=row["kernel"],
        grid=[int(size) for size in row["grid"].split("x")],
        block=int(row["block"]),
        shared_bytes=int(row["shared_bytes"]),
        args=arguments(row["args"].split()),
    )
    return int(gpusim.simulate(workload, "hopper", progress=False).by_unit("sm")["sm.active_cycles"].max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("patterns", nargs="+", help="of the names in launches.csv")
    patterns = parser.parse_args().patterns
    with (MICRO / "launches.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if any(fnmatch(row["name"], each) for each in patterns)]
    if not rows:
        parser.error("no launch has such a name")
    print(f"{'':28} {'measured':>9} {'simulated':>9}")
    for row in rows:
        measured, simulated = int(row["active_cycles"]), active_cycles(row)
        print(f"{row['name']:28} {measured:9,} {simulated:9,} {simulated / measured - 1:+7.1%}", flush=True)


if __name__ == "__main__":
    main()
