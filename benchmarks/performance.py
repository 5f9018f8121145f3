"""Print the figures of docs/performance.md. Every timed run has a fresh process.

python benchmarks/performance.py [--parts PART ...] [options of speed.py, such as --accelsim]
"""

import argparse
import dataclasses
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from speed import run

import gpusim
from gpusim.run.fast.sample import Sampled, instruction_count
from gpusim.trace.export import write_accelsim
from gpusim.trace.kernel import Trace
from gpusim.workloads.launch import LaunchWorkload, Source, load_launch_file

HERE = Path(__file__).resolve().parent
SILICON = HERE.parent / "silicon"

# From streaming to tensor-core bound. Accel-Sim needs minutes for a whole one, so each is cut to this length.
EXPORTED = ("saxpy", "transpose_padded", "softmax_rows", "int_hash", "sgemm_tiled", "mma_gemm_f16")
EXPORTED_INSTRUCTIONS = 300_000

# On an RTX 2060 these are many waves long. The last two are irregular.
MANY_WAVES = ("stencil2d", "block_scan", "triton_softmax", "kepler_f64", "mandelbrot")

# Library GEMMs, f16 in and f32 accumulated: the preset, m, n, k and the published TFLOP/s.
LIBRARY_GEMMS = (
    ("volta", 1760, 7000, 1760, 89.42),  # cuBLAS, in baidu-research/DeepBench
    ("volta", 2560, 7000, 2560, 103.79),
    ("t4", 1760, 7000, 1760, 31.56),
    ("t4", 2560, 7000, 2560, 42.3),
    ("ampere", 8192, 2048, 2048, 243.8),  # PrincetonUniversity/LLMCompass
    ("ampere", 8192, 4096, 4096, 269.2),
    ("ada", 4096, 4096, 4096, 153.6),  # cuBLAS, in spatters/mma-matmul
)


def command(*arguments: object) -> tuple[dict, float, float]:
    """Run `gpusim ... --json`. Returns what it printed, its CPU seconds and its peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        script = "import sys; sys.stdout = open('out.json', 'w'); from gpusim.cli import main; main()"
        usage, _ = run([sys.executable, "-P", "-c", script, *map(str, arguments), "--json"], Path(folder))
        return json.loads(Path(folder, "out.json").read_text()), *usage


def export(case: str, folder: Path, instructions: int) -> Path:
    """The first blocks of a measured case, compiled for sm_86, in Accel-Sim's format."""
    original = load_launch_file(SILICON / "cases" / f"{case}.yaml")
    path = SILICON / "kernels" / Path(original.launches[0].code.origin).name.replace(".sm_90.cubin", ".cu")
    source = Source(path.read_text(), path.name, (path.parent,), (), 86)
    launch = dataclasses.replace(original.launches[0], code=source)
    kernel = LaunchWorkload(case, original.buffers, [launch]).trace(gpusim.load_config("rtx3070")).kernels[0]
    count = math.ceil(instructions / instruction_count(next(kernel.blocks([0]))))
    blocks = list(kernel.blocks(range(min(count, kernel.header.block_count))))
    return write_accelsim(Trace(case, [Sampled(kernel, blocks)]), folder).parent


def detailed(speed_options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for case in EXPORTED:
            folder = export(case, Path(scratch, case), EXPORTED_INSTRUCTIONS)
            speed_options = [*speed_options, "--extra", str(folder), "rtx3070", "SM86_RTX3070"]
        subprocess.run([sys.executable, HERE / "speed.py", *speed_options], check=False)


def scaling(_: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for instructions in (240_000, 2_400_000):
            trace = export("saxpy", Path(scratch, str(instructions)), instructions)
            result, seconds, megabytes = command("run", trace, "--config", "rtx3070")
            count = result["kernels"][0]["warp_instructions"]
            print(f"saxpy, {count:,} warp instructions: {seconds:.1f} s with start-up, {megabytes:.0f} MB")


def start_up(_: list[str]) -> None:
    for arguments in (["--help"], ["run", "vecadd"]):
        times = []
        for _repeat in range(5):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-P", "-m", "gpusim.cli", *arguments], capture_output=True, check=True
            )
            times.append(time.perf_counter() - start)
        print(f"gpusim {' '.join(arguments)}: {statistics.median(times):.2f} s")


def agreement(_: list[str]) -> None:
    configs = [gpusim.load_config("turing").with_changes({"sm.count": count}) for count in (30, 20)]
    errors, ratio_errors = [], []
    for case in MANY_WAVES:
        workload = gpusim.load_workload(SILICON / "cases" / f"{case}.yaml")
        exact, fast = (
            [gpusim.simulate(workload, config, mode=mode).records[0] for config in configs]
            for mode in ("detailed", "fast")
        )
        errors.append(fast[0].cycles / exact[0].cycles - 1)
        ratio_errors.append((fast[1].cycles / fast[0].cycles) / (exact[1].cycles / exact[0].cycles) - 1)
        print(
            f"{case:16} {exact[0].cycles:9,} cycles; fast {errors[-1]:+.1%} from "
            f"{fast[0].simulated_fraction:.0%} of it; speed-up of 30 SMs over 20 {ratio_errors[-1]:+.1%}",
            flush=True,
        )
    for what, values in (("cycles", errors), ("speed-ups", ratio_errors)):
        print(f"{what}: mean {statistics.fmean(map(abs, values)):.1%}, worst {max(map(abs, values)):.1%}")


def large(_: list[str]) -> None:
    gemm = ["gemm", "--m=4096", "--n=4096"]
    runs = {
        **{
            path.stem: ["run", path, "--config=hopper"] for path in sorted(SILICON.glob("cases/*_large.yaml"))
        },
        "4096-cube GEMM": [*gemm, "--k=4096", "--config=ampere"],
        "4096x4096x1024 GEMM, turing": [*gemm, "--k=1024", "--config=turing"],
        "Llama layer, 2,048 tokens": ["run", "llama-prefill", "--config=ampere"],
    }
    for name, arguments in runs.items():
        if "GEMM" in name:  # Compile the kernel, which does not depend on the size.
            command("gemm", "--m=2048", "--n=2048", "--k=32", arguments[-1], "--mode=fast")
        result, seconds, megabytes = command(*arguments, "--mode=fast")
        count = sum(kernel["warp_instructions"] for kernel in result["kernels"])
        print(f"{name:28} {count:14,} warp instructions {seconds:5.0f} s {megabytes:5.0f} MB", flush=True)


def library(_: list[str]) -> None:
    for preset, m, n, k, published in LIBRARY_GEMMS:
        tflops = command("gemm", f"--m={m}", f"--n={n}", f"--k={k}", f"--config={preset}", "--mode=fast")[0][
            "tflops"
        ]
        print(
            f"{preset:7} {m}x{n}x{k}: {tflops:.1f} TFLOP/s, {tflops / published - 1:+.0%} of {published}",
            flush=True,
        )


PARTS: dict[str, Callable[[list[str]], None]] = {
    part.__name__: part for part in (detailed, scaling, start_up, agreement, large, library)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options, others = parser.parse_known_args()
    for part in options.parts:
        print(f"\n{part}", flush=True)
        PARTS[part](others)
