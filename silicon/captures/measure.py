"""Captures the pieces of blocks.py, and has Nsight Compute count the cycles of their launches.

python silicon/captures/measure.py FOLDER NAME ...

It needs a GPU, ncu, torch and torchvision. FOLDER gets NAME.capture and NAME.json, which
benchmarks/captures.py reads.
"""

import csv
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

BLOCKS = sys.executable, Path(__file__).with_name("blocks.py")
CYCLES = "gpc__cycles_elapsed.max"


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{command} failed:\n{done.stdout[-500:]}{done.stderr[-1000:]}", file=sys.stderr)
    return done.stdout


def capture(folder, name):
    """Its report, or None if it fails."""
    start, command = time.monotonic(), (sys.executable, "-m", "gpusim.cli", "capture")
    printed = output_of(*command, "--out", folder / f"{name}.capture", "--nvtx", name, "--", *BLOCKS, name)
    size, seconds = re.search(r"tensor bytes (\d+)", printed), round(time.monotonic() - start, 1)
    return size and {"seconds": seconds, "tensor_bytes": int(size[1]), "cycles": []}


def profile(names):
    """Each launch's piece and cycles. The caches stay as the launches before it left them."""
    printed = output_of(
        *("ncu", "--profile-from-start", "off", "--nvtx", "--clock-control", "none"),
        *("--cache-control", "none", "--metrics", CYCLES, "--csv", "--page", "raw", "--print-units", "base"),
        *(*BLOCKS, *names),
    )
    _units, *rows = csv.DictReader(line for line in printed.splitlines() if line.startswith('"'))
    name = None
    for row in rows:
        ranges = next(value for key, value in row.items() if "Push/Pop_Range" in key)
        name = next((each for each in names if f":{each}:" in ranges), name)  # `backward` has its own thread.
        yield name, int(float(row[CYCLES].replace(",", "")))


def main():
    folder, names = Path(sys.argv[1]), sys.argv[2:]
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor() as pool:
        found = zip(names, pool.map(partial(capture, folder), names), strict=True)
        reports = {name: report for name, report in found if report}
    for name, cycles in profile(list(reports)):
        reports[name]["cycles"].append(cycles)
    for name, report in reports.items():
        (folder / f"{name}.json").write_text(json.dumps(report) + "\n")


if __name__ == "__main__":
    main()
