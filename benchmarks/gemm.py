"""Simulates a 2048-cube f16 GEMM on four generations, and checks that each is at 60% to 100% of its peak."""

import argparse
import sys
import time

import gpusim
from gpusim.results.text import aligned

GENERATIONS = ["volta", "turing", "ampere", "ada"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", default=GENERATIONS)
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--mode", choices=["fast", "detailed"], default="fast")
    arguments = parser.parse_args()

    rows = [["config", "kernel", "TFLOP/s", "peak", "share", "tensor pipe", "quantisation", "CPU s"]]
    shares = []
    for name in arguments.configs:
        config, workload = gpusim.load_config(name), gpusim.gemm(*[arguments.size] * 3)
        (kernel,) = workload.trace(config).kernels  # Compiles, which is not timed.
        start = time.process_time()
        figures = workload.figures(gpusim.simulate(workload, config, mode=arguments.mode, jobs=1))
        seconds = time.process_time() - start
        rates = [f"{figures[key]:.1f}" for key in ("tflops", "peak_tflops")]
        parts = [f"{figures[key]:.0%}" for key in ("share_of_peak", "tensor_utilisation", "wave_efficiency")]
        rows.append([name, kernel.header.name, *rates, *parts, f"{seconds:.0f}"])
        shares.append(figures["share_of_peak"])
    print(aligned(rows, left=(0, 1)))
    sys.exit(not all(0.6 <= share <= 1 for share in shares))


if __name__ == "__main__":
    main()
