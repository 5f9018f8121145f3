"""Simulates well-known PyTorch models in the fast mode, and compares them with an H100's kernels.

It needs torch and transformers. Each run has a process of its own. Its time and memory include the export,
and the processes that it starts. Empty the cache, or set GPUSIM_CACHE, to include the compiler's too.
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


def run(name, config, keep):
    with Meter() as meter:
        build = runpy.run_path(str(SILICON / "measure.py"))["build"]
        workload = gpusim.from_torch(*build(name, "meta"), name=name)
        result = gpusim.simulate(workload, config, mode="fast")
    seconds, gb = meter.cpu, meter.peak_bytes / 1e9

    kinds, ratio = workload.rollup(result), ""
    if keep:
        kinds.to_csv(keep / f"{name}.{config}.csv")
    if config == "hopper" and (path := SILICON / "h100.json").exists():
        ratio = f"{result.time_us / json.loads(path.read_text())['models'][name]['time_us']:.2f}"
    same_flops = workload.flops == pytorchs_flops(build, name)
    times = (f"{each:,.0f}" for each in (result.time_us, kinds.launch_us.sum()))
    flops = f"{workload.flops / 1e9:.2f}", "same" if same_flops else "differ"
    show(name, config, len(result.records), *flops, *times, ratio, f"{seconds:.0f}", f"{gb:.1f}")
    return same_flops and seconds < MOST_SECONDS and gb < MOST_GB


def show(*cells):
    print("{:19}{:8}{:>8}{:>8}{:>8}{:>9}{:>11}{:>11}{:>7}{:>5}".format(*cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--configs", nargs="+", default=PRESETS)
    parser.add_argument("--keep", type=Path, help="a folder for each run's figures, by kind of operator")
    arguments = parser.parse_args()
    show("model", "config", "kernels", "GFLOP", "count", "time us", "launch us", "/ PyTorch", "CPU s", "GB")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        runs = [
            pool.submit(run, name, config, arguments.keep)
            for config in arguments.configs
            for name in arguments.models
        ]
        raise SystemExit(not all([each.result() for each in runs]))  # noqa: C419 (Every run is to finish.)


if __name__ == "__main__":
    main()
