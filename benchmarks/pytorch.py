"""Simulates well-known PyTorch models in the fast mode, and compares them with an H100's kernels.

It needs torch and transformers. The CPU seconds are those of the export, of compiling and of simulating, and
the memory that of all processes. Empty the cache, or set GPUSIM_CACHE, to have the compiler run.
"""

import argparse
import json
import runpy
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from meter import Meter

import gpusim

SILICON = Path(__file__).parents[1] / "silicon" / "pytorch"
MODELS = ["resnet-18", "bert-base", "gpt-2", "llama-7b-decode"]
PRESETS = ["volta", "turing", "ampere", "ada", "hopper"]
MOST_SECONDS, MOST_GB = 300, 4


def pytorchs_flops(build, name):
    """On fake tensors, as a model may look at its inputs' values when it is not being exported."""
    import torch
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    with FakeTensorMode(), torch.no_grad(), sdpa_kernel(SDPBackend.MATH):
        model, inputs = build(name, "cpu")
        with FlopCounterMode(display=False) as counter:
            model(**inputs)
    return counter.get_total_flops()


def run(name, configs, jobs, keep):
    with Meter() as export:
        build = runpy.run_path(str(SILICON / "measure.py"))["build"]
        workload = gpusim.from_torch(*build(name, "meta"), name=name)
    passed = same_flops = workload.flops == pytorchs_flops(build, name)
    flops = f"{workload.flops / 1e9:.2f}", "same" if same_flops else "differ"
    for config in configs:
        with Meter() as compiling:
            workload.trace(gpusim.load_config(config))
        with Meter() as simulating:
            result = gpusim.simulate(workload, config, mode="fast", jobs=jobs)
        kinds, ratio = workload.rollup(result), ""
        if keep:
            kinds.to_csv(keep / f"{name}.{config}.csv")
        if config == "hopper":
            measured = json.loads((SILICON / "h100.json").read_text())["models"][name]
            ratio = f"{result.time_us / measured['time_us']:.2f}"
        times = (f"{each:,.0f}" for each in (result.time_us, kinds.launch_us.sum()))
        steps = export, compiling, simulating
        seconds, gb = [each.cpu for each in steps], max(each.peak_bytes for each in steps) / 1e9
        costs = " + ".join(f"{each:.0f}" for each in seconds), f"{gb:.1f}"
        show(name, config, len(result.records), *flops, *times, ratio, *costs)
        passed &= sum(seconds) < MOST_SECONDS and gb < MOST_GB
    return passed


def show(*cells):
    print("{:19}{:8}{:>8}{:>8}{:>8}{:>9}{:>11}{:>11}{:>16}{:>5}".format(*cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--configs", nargs="+", default=PRESETS)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for each run's figures, by kind of operator")
    arguments = parser.parse_args()
    show("model", "config", "kernels", "GFLOP", "count", "time us", "launch us", "/ PyTorch", "CPU s", "GB")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        runs = [
            pool.submit(run, name, arguments.configs, arguments.jobs, arguments.keep)
            for name in arguments.models
        ]
        raise SystemExit(not all([each.result() for each in runs]))  # noqa: C419 (Every run is to finish.)


if __name__ == "__main__":
    main()
