"""Times one 24-point sweep on one core and on several, and checks that the numbers are identical.

Each run is the whole `gpusim sweep` command, start-up included, with an empty store.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VARY = ["sm.count=20,40,60,80", "sm.scheduler=gto,lrr", "l2.latency=40,80,160"]


def timed_sweep(workload: str, jobs: int, out: Path) -> float:
    command = [sys.executable, "-m", "gpusim.cli", "sweep", workload, "--config", "ampere"]
    command += [*(f"--vary={each}" for each in VARY), f"--jobs={jobs}", f"--out={out}"]
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="ampere/gemm")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        serial, parallel = Path(folder, "serial"), Path(folder, "parallel")
        one = timed_sweep(arguments.workload, 1, serial)
        many = timed_sweep(arguments.workload, arguments.jobs, parallel)
        identical = (serial / "results.csv").read_bytes() == (parallel / "results.csv").read_bytes()
        again = timed_sweep(arguments.workload, arguments.jobs, parallel)
    print(f"1 job: {one:.1f} s")
    print(f"{arguments.jobs} jobs: {many:.1f} s, {one / many:.2f} times as fast")
    print(f"repeated: {again:.1f} s")
    print(f"identical numbers: {identical}")
    sys.exit(not identical)


if __name__ == "__main__":
    main()
