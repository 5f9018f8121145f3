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
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import yaml
from speed import ONE_WARP, run, time_gpusim

import gpusim
from gpusim.run.fast.sample import Sampled, instruction_count
from gpusim.trace.export import write_accelsim
from gpusim.trace.kernel import Trace
from gpusim.workloads.launch.workload import LaunchWorkload, Source, load_launch_file

HERE = Path(__file__).resolve().parent
SILICON = HERE.parent / "silicon"
LARGE = sorted(SILICON.glob("cases/*_large.yaml"))

# From streaming to tensor-core bound. Accel-Sim needs minutes for a whole one, so each is cut to this length.
EXPORTED = ("saxpy", "transpose_padded", "softmax_rows", "int_hash", "sgemm_tiled", "mma_gemm_f16")
EXPORTED_INSTRUCTIONS = 300_000

# Every measured case that is three or more waves long on an RTX 3070.
MANY_WAVES = """
    axpy_f16 bfs_step black_scholes block_scan cluster_sums conv_const embedding_bag gather histogram_global
    int_hash kepler_f64 mandelbrot reduce_shuffle rms_norm saxpy scatter softmax_rows stencil2d strided_read
    transpose_conflict transpose_padded triad_f4 triton_add_gelu triton_layernorm triton_softmax
"""
SMALL_BUDGET = 250_000  # With the usual one, fast mode would simulate a third or all of those cases.
TINY_BUDGET = 50_000  # So that most of the irregular kernels are too large to fall back to full detail.

# Two measured kernels whose blocks differ, on larger inputs.
IRREGULAR = {
    "mandelbrot_1536": """
        binary: KERNELS/mandelbrot.sm_90.cubin
        kernel: mandelbrot
        grid: [96, 96, 1]
        block: [16, 16, 1]
        buffers:
          out: {dtype: int32, shape: [1536, 1536], init: {kind: zeros}}
        args: [{buffer: out}, {int32: 1536}, {float32: 0.001953125}, {int32: 192}]
    """,
    "spmv_1m_rows": """
        binary: KERNELS/spmv_csr.sm_90.cubin
        kernel: spmv_csr
        grid: [8192, 1, 1]
        block: [128, 1, 1]
        buffers:
          starts: {dtype: int32, shape: [1048577], init: {kind: offsets, low: 1, high: 32, seed: 1}}
          column: {dtype: int32, shape: [17000000], init: {kind: integers, low: 0, high: 131072, seed: 2}}
          value: {dtype: float32, shape: [17000000], init: {kind: zeros}}
          x: {dtype: float32, shape: [131072], init: {kind: zeros}}
          y: {dtype: float32, shape: [1048576], init: {kind: zeros}}
        args: [{buffer: starts}, {buffer: column}, {buffer: value}, {buffer: x}, {buffer: y},
               {int32: 1048576}]
    """,
}

# Library GEMMs: the preset, the inputs' type, m, n, k and the published TFLOP/s.
LIBRARY_GEMMS = (
    # cuBLAS, in baidu-research/DeepBench
    ("volta", "f16", 1760, 128, 1760, 25.58),
    ("volta", "f16", 2560, 128, 2560, 46.6),
    ("volta", "f16", 1760, 7000, 1760, 89.42),
    ("volta", "f16", 2560, 7000, 2560, 103.79),
    ("volta", "f32", 1760, 128, 1760, 9.01),
    ("volta", "f32", 2560, 128, 2560, 13.11),
    ("volta", "f32", 1760, 7000, 1760, 12.85),
    ("volta", "f32", 2560, 7000, 2560, 13.21),
    ("t4", "f16", 1760, 128, 1760, 9.79),
    ("t4", "f16", 2560, 128, 2560, 25.04),
    ("t4", "f16", 1760, 7000, 1760, 31.56),
    ("t4", "f16", 2560, 7000, 2560, 42.3),
    ("t4", "f32", 1760, 128, 1760, 3.78),
    ("t4", "f32", 2560, 128, 2560, 4.58),
    ("t4", "f32", 1760, 7000, 1760, 4.41),
    ("t4", "f32", 2560, 7000, 2560, 4.51),
    # PrincetonUniversity/LLMCompass
    ("ampere", "f16", 128, 12288, 12288, 193.0),
    ("ampere", "f16", 1024, 12288, 12288, 257.9),
    ("ampere", "f16", 8192, 512, 512, 91.2),
    ("ampere", "f16", 8192, 1024, 1024, 185.2),
    ("ampere", "f16", 8192, 2048, 2048, 243.8),
    ("ampere", "f16", 8192, 4096, 4096, 269.2),
    ("ampere", "f16", 8192, 8192, 8192, 277.6),
    ("ampere", "bf16", 1024, 10240, 5120, 271.2),  # PyTorch, in stas00/ml-engineering
    ("ada", "f16", 4096, 4096, 4096, 153.6),  # cuBLAS, in spatters/mma-matmul
)
SKINNY_TILE = ("--cta_m=64", "--cta_n=64")  # For n = 128, where the usual tile leaves most SMs idle.


def command(*arguments: object) -> tuple[dict, float, float]:
    """Run `gpusim ... --json` on one core. Returns its output, its CPU seconds and its peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        script = "import sys; sys.stdout = open('out.json', 'w'); from gpusim.cli import main; main()"
        usage, _ = run(
            [sys.executable, "-P", "-c", script, *map(str, arguments), "--json", "--jobs=1"], Path(folder)
        )
        return json.loads(Path(folder, "out.json").read_text()), *usage


def export(case: str, folder: Path, instructions: int) -> Path:
    """In a process of its own, as this one's peak memory would count towards that of its children."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(write_first_blocks, case, folder, instructions).result()


def write_first_blocks(case: str, folder: Path, instructions: int) -> Path:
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
        one_warp = Path(scratch, "kernel-1.traceg")
        one_warp.write_text(ONE_WARP)
        for instructions in (192_000, 1_920_000):
            trace = export("saxpy", Path(scratch, str(instructions)), instructions)
            usage, count, _compiled = sorted(time_gpusim(trace, "rtx3070", one_warp) for _run in range(3))[1]
            print(f"saxpy, {count:,} warp instructions: {usage.cpu_s:.2f} s, {usage.peak_mb:.0f} MB")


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


def fast_errors(case: Path, config: str) -> list[tuple[float, float]]:
    """The true and the stated error of each launch."""
    detailed, fast = (gpusim.simulate(case, config, mode=mode).records for mode in ("detailed", "fast"))
    errors = []
    for exact, estimate in zip(detailed, fast, strict=True):
        errors.append((estimate.cycles / exact.cycles - 1, estimate.estimated_error))
        print(
            f"{case.stem:24} {config:8} {exact.warp_instructions:11,} instructions, "
            f"{exact.cycles:9,} cycles; "
            f"fast {errors[-1][0]:+6.1%}, stated {estimate.estimated_error:5.1%}, "
            f"from {estimate.simulated_fraction:4.0%}.",
            *(note for note in estimate.notes if note not in exact.notes),
            flush=True,
        )
    return errors


def agreement(_: list[str]) -> None:
    with mock.patch("gpusim.run.simulate.FAST_BUDGET", SMALL_BUDGET):
        cases = [case for name in MANY_WAVES.split() for case in SILICON.rglob(f"cases/{name}.yaml")]
        errors = [(abs(error), stated) for case in cases for error, stated in fast_errors(case, "rtx3070")]
    sizes, kept = [error for error, _stated in errors], sum(error <= stated for error, stated in errors)
    print(f"mean {statistics.fmean(sizes):.1%}, worst {max(sizes):.1%}; {kept} within their stated error")


def large_agreement(_: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, launch in IRREGULAR.items():
            case = Path(folder, f"{name}.yaml")
            case.write_text(launch.replace("KERNELS", str(SILICON / "kernels")))
            fast_errors(case, "rtx3070")
    for case in LARGE:
        fast_errors(case, "hopper")


def irregular(kernels: Path) -> None:
    floats = {"dtype": "float32", "shape": 1 << 22}
    integers = {"dtype": "int32", "shape": 1 << 20, "init": {"kind": "integers", "low": 0, "high": 1 << 20}}
    buffers = {"x": floats, "y": floats, "r": integers}
    cases, kept = yaml.safe_load(kernels.with_suffix(".yaml").read_text()), 0
    with tempfile.TemporaryDirectory() as folder, mock.patch("gpusim.run.simulate.FAST_BUDGET", TINY_BUDGET):
        for name, sizes in cases.items():
            pointers = [{"buffer": buffer} for buffer in buffers]
            launches = [{"grid": grid, "args": [*pointers, {"int32": n}]} for grid, n in sizes]
            keys = {"source": str(kernels), "kernel": name, "block": 128}
            case = Path(folder, f"{name}.yaml")
            case.write_text(json.dumps(keys | {"buffers": buffers, "launches": launches}))
            kept += all(abs(error) <= stated for error, stated in fast_errors(case, "turing"))
    print(f"{kept} of {len(cases)} are within their stated error in every launch")


def guiding(_: list[str]) -> None:
    irregular(HERE / "irregular/guiding.cu")


def regular(_: list[str]) -> None:
    irregular(HERE / "irregular/regular.cu")


def held_out(_: list[str]) -> None:
    irregular(HERE / "irregular/held_out.cu")


def large(_: list[str]) -> None:
    def cube(size: int, preset: str) -> list[str]:
        return ["gemm", *(f"--{side}={size}" for side in "mnk"), f"--config={preset}"]

    runs = {
        **{case.stem: ["run", case, "--config=hopper"] for case in LARGE},
        **{
            f"4096-cube GEMM, {each}": cube(4096, each)
            for each in ("volta", "turing", "ampere", "ada", "hopper")
        },
        **{f"8832-cube GEMM, {each}": cube(8832, each) for each in ("ampere", "hopper")},
        "Llama layer": ["run", "llama-prefill", "--config=ampere"],
        "Llama layer, batch of 10": ["run", "llama-prefill:batch=10", "--config=ampere"],
    }
    for name, arguments in runs.items():
        if "GEMM" in name:  # Compile the kernel, which does not depend on the size.
            command("gemm", "--m=2048", "--n=2048", "--k=32", arguments[-1], "--mode=fast")
        result, seconds, megabytes = command(*arguments, "--mode=fast")
        count = sum(kernel["warp_instructions"] for kernel in result["kernels"])
        print(f"{name:28} {count:14,} warp instructions {seconds:5.0f} s {megabytes:5.0f} MB", flush=True)


def library(_: list[str]) -> None:
    for preset, inputs, m, n, k, published in LIBRARY_GEMMS:
        flags = [f"--m={m}", f"--n={n}", f"--k={k}", f"--A={inputs}", *(SKINNY_TILE if n == 128 else ())]
        result, seconds, megabytes = command("gemm", *flags, f"--config={preset}", "--mode=fast")
        tflops = result["tflops"]
        print(
            f"{preset:7} {inputs:4} {m}x{n}x{k}: {tflops:.1f} TFLOP/s, {tflops / published - 1:+.0%} of "
            f"{published}; {seconds:.0f} s, {megabytes:.0f} MB",
            flush=True,
        )


PARTS: dict[str, Callable[[list[str]], None]] = {
    part.__name__: part
    for part in (
        *(detailed, scaling, start_up, large, library),
        *(agreement, large_agreement, regular, guiding, held_out),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options, others = parser.parse_known_args()
    for part in options.parts:
        print(f"\n{part}", flush=True)
        PARTS[part](others)
