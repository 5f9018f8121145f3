"""Times single runs on one core and on several, and checks that their results are identical.

Kernels are compiled first, which is not timed. The ratios of wall time need a machine that is otherwise idle.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

from meter import Meter

import gpusim

CASES = {
    "kernel": (lambda: gpusim.gemm(4096, 2048, 128), "detailed"),
    "divergent": (lambda: gpusim.load_workload("spmv"), "detailed"),
    "few-warps": (lambda: gpusim.gemm(256, 256, 16384), "detailed"),
    "network": (lambda: gpusim.load_workload("llama-prefill"), "fast"),
    "cube": (lambda: gpusim.gemm(4096, 4096, 4096), "fast"),
    "cube-x10": (lambda: gpusim.gemm(8832, 8832, 8832), "fast"),
    "network-x10": (lambda: gpusim.load_workload("llama-prefill", batch=10), "fast"),
}


def run(case, config, jobs):
    make, mode = CASES[case]
    workload = make()
    workload.trace(gpusim.load_config(config))
    with Meter() as meter:
        records = gpusim.simulate(workload, config, mode=mode, jobs=jobs).records
    times = (f"{each:.1f}" for each in (meter.wall, meter.own_cpu, meter.cpu - meter.own_cpu))
    return meter.wall, records, [*times, meter.peak_bytes >> 20]


def show(*cells):
    print("{:13}{:>5}{:>8}{:>11}{:>14}{:>7}{:>10}{:>11}".format(*cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[*CASES][:5])
    parser.add_argument("--config", default="ampere")
    parser.add_argument("--jobs", nargs="+", type=int, default=[1, 2])
    arguments = parser.parse_args()
    show("case", "jobs", "wall s", "own CPU s", "others' CPU s", "MB", "speed-up", "identical")
    identical = True
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for case in arguments.cases:
            runs = []
            for jobs in arguments.jobs:
                runs.append(pool.submit(run, case, arguments.config, jobs).result())
                (first_wall, first, _), (wall, records, cells) = runs[0], runs[-1]
                identical &= records == first
                show(case, jobs, *cells, f"{first_wall / wall:.2f}", str(records == first))
    raise SystemExit(not identical)


if __name__ == "__main__":
    main()
