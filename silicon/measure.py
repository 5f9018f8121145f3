"""Run the cases of a silicon data set on a GPU and regenerate its measured/ folder.

    python measure.py FOLDER [CASE ...] [--runs 3] [--out DIR]

Needs numpy, PyYAML, cuda-bindings, and Nsight Compute (`ncu`) with access to the counters.
Never changes the GPU's clocks. README.md describes the files read and written.
"""

from __future__ import annotations

import argparse
import csv
import hashlib
import io
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from cuda.bindings import driver as cu
from numpy.typing import NDArray

Array = NDArray[Any]
Spec = dict[str, Any]
Sample = dict[str, float]

CYCLES = "gpc__cycles_elapsed.max"
CLOCKS = {
    "sm": "gpc__cycles_elapsed.avg.per_second",
    "l2": "lts__cycles_elapsed.avg.per_second",
    "memory": "dram__cycles_elapsed.avg.per_second",
}
# Few enough to be read in one pass, so that they all describe the same execution.
TIMING_METRICS = [
    CYCLES,
    "gpu__time_duration.sum",
    "sm__cycles_active.avg",
    "sm__cycles_active.max",
    *CLOCKS.values(),
]
WARP_STATES = [
    "barrier",
    "branch_resolving",
    "dispatch_stall",
    "drain",
    "gmma",
    "imc_miss",
    "lg_throttle",
    "long_scoreboard",
    "math_pipe_throttle",
    "membar",
    "mio_throttle",
    "misc",
    "no_instruction",
    "not_selected",
    "selected",
    "short_scoreboard",
    "sleeping",
    "tex_throttle",
    "wait",
]
PIPES = [
    "adu",
    "alu",
    "cbu",
    "fma",
    "fma_type_fp16",
    "fmaheavy",
    "fmalite",
    "fp64",
    "lsu",
    "tensor",
    "tex",
    "uniform",
    "xu",
]
COUNTER_METRICS = [
    *[
        "launch__registers_per_thread",
        "launch__shared_mem_per_block_static",
        "launch__shared_mem_per_block_dynamic",
        "launch__shared_mem_per_block_driver",
        "launch__shared_mem_config_size",
        "launch__waves_per_multiprocessor",
        "launch__occupancy_limit_blocks",
        "launch__occupancy_limit_registers",
        "launch__occupancy_limit_shared_mem",
        "launch__occupancy_limit_warps",
        "sm__maximum_warps_per_active_cycle_pct",
        "sm__warps_active.avg.pct_of_peak_sustained_active",
        "sm__ctas_launched.min",
        "sm__ctas_launched.max",
        "smsp__inst_executed.sum",
        "smsp__inst_issued.sum",
        "smsp__issue_active.sum",
        "smsp__cycles_active.sum",
        "smsp__thread_inst_executed.sum",
        "smsp__thread_inst_executed_pred_on.sum",
        "smsp__warps_active.sum",
        "smsp__warps_eligible.sum",
        "sm__pipe_tensor_cycles_active.sum",
        "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active",
        "sm__icc_requests.sum",
        "sm__icc_requests_lookup_miss.sum",
        "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
        "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum",
        "l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum",
        "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum",
        "l1tex__t_sectors_pipe_lsu_mem_local_op_ld_lookup_hit.sum",
        "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum",
        "l1tex__data_pipe_lsu_wavefronts.sum",
        "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
        "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
        "lts__t_sectors.sum",
        "lts__t_sectors_op_read.sum",
        "lts__t_sectors_op_write.sum",
        "lts__t_sectors_lookup_hit.sum",
        "lts__t_sectors_lookup_miss.sum",
        "lts__t_sectors_srcunit_tex.sum",
        "lts__t_sectors_srcunit_tex_lookup_hit.sum",
        "lts__t_sectors_srcunit_tex_op_read.sum",
        "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum",
        "lts__t_sectors_srcunit_tex_op_write.sum",
        "lts__t_sectors_srcunit_tex_op_write_lookup_hit.sum",
        "lts__t_sectors_srcunit_tex_op_red.sum",
        "lts__t_sectors_srcunit_tex_op_atom.sum",
        "lts__t_sectors_srcunit_ltcfabric.sum",
        "lts__t_sectors_srcunit_ltcfabric_lookup_hit.sum",
        "lts__t_sectors_srcunit_ltcfabric_op_read.sum",
        "lts__t_sectors_srcunit_ltcfabric_op_write.sum",
        "dram__bytes_read.sum",
        "dram__bytes_write.sum",
    ],
    *(f"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{op}.sum" for op in ("ld", "st", "atom")),
    *(f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{op}.sum" for op in ("ld", "st", "atom")),
    *(f"sm__inst_executed_pipe_{pipe}.sum" for pipe in PIPES),
    *(f"smsp__warps_issue_stalled_{state}.sum" for state in WARP_STATES),
]
# Columns of ncu's source page, and their names in CASE.pcs.csv. Its stall_* columns follow.
PC_COLUMNS = {
    "Instructions Executed": "inst_executed",
    "Thread Instructions Executed": "thread_inst_executed",
    "Predicated-On Thread Instructions Executed": "thread_inst_executed_pred_on",
    "L1 Tag Requests Global": "global_tag_requests",
    "L2 Theoretical Sectors Global": "global_sectors",
    "L2 Theoretical Sectors Local": "local_sectors",
    "L1 Wavefronts Shared": "shared_wavefronts",
    "# Samples": "samples",
}
LAUNCHES_PER_TIMING_RUN = 3
WARM_LAUNCHES = 7  # The first two only fill the caches.
FINGERPRINT_VALUES = 64


def generate(spec: Spec) -> Array:
    """Return the flat initial contents of a buffer; bfloat16 comes back as its uint16 bits."""
    init, n = spec["init"], math.prod(spec["shape"])
    rng = np.random.default_rng(init.get("seed", 0))
    values: Array
    match init["kind"]:
        case "zeros":
            values = np.zeros(n, np.int8)
        case "full":
            values = np.full(n, init["value"])
        case "arange":
            values = init.get("start", 0) + init.get("step", 1) * np.arange(n)
        case "uniform":
            values = rng.uniform(init["low"], init["high"], n)
        case "integers":
            values = rng.integers(init["low"], init["high"], n)
        case "offsets":
            values = np.concatenate([[0], np.cumsum(rng.integers(init["low"], init["high"], n - 1))])
        case "permutation":
            values = rng.permutation(n)
        case "cycle":
            order = rng.permutation(n)
            values = np.empty(n, np.int64)
            values[order] = np.roll(order, -1)
        case kind:
            raise ValueError(f"unknown init kind {kind!r}")
    if spec["dtype"] == "bfloat16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(spec["dtype"])


def as_numbers(data: Array, dtype: str) -> Array:
    return (data.astype(np.uint32) << 16).view(np.float32) if dtype == "bfloat16" else data


def call(function: Any, *args: Any) -> Any:
    """Call a driver API function, raise if it fails, and return its result(s)."""
    status, *results = function(*args)
    if status != cu.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__}: {status.name}")
    return results[0] if len(results) == 1 else results


def open_device() -> Any:
    call(cu.cuInit, 0)
    device = call(cu.cuDeviceGet, 0)
    call(cu.cuCtxSetCurrent, call(cu.cuDevicePrimaryCtxRetain, device))
    return device


@dataclass
class Launch:
    """A case whose module is loaded and whose buffers are allocated."""

    case: Spec
    function: Any
    initial: dict[str, Array]
    addresses: dict[str, int]

    def upload(self) -> None:
        for name, data in self.initial.items():
            call(cu.cuMemcpyHtoD, self.addresses[name], data.ctypes.data, data.nbytes)
        call(cu.cuCtxSynchronize)

    def run(self) -> None:
        values = [
            np.array([self.addresses[value]], np.uint64) if kind == "buffer" else np.array([value], kind)
            for arg in self.case["args"]
            for kind, value in arg.items()
        ]
        pointers = np.array([value.ctypes.data for value in values], np.uint64)
        shape = (*self.case["grid"], *self.case["block"], self.case["shared_bytes"])
        call(cu.cuLaunchKernel, self.function, *shape, 0, pointers.ctypes.data if values else 0, 0)
        call(cu.cuCtxSynchronize)

    def download(self, name: str) -> Array:
        data = np.empty_like(self.initial[name])
        call(cu.cuMemcpyDtoH, data.ctypes.data, self.addresses[name], data.nbytes)
        return data


@contextmanager
def load(path: Path) -> Iterator[Launch]:
    case = yaml.safe_load(path.read_text())
    module = call(cu.cuModuleLoad, bytes(path.parent / case["binary"]))
    function = call(cu.cuModuleGetFunction, module, case["kernel"].encode())
    if case["shared_bytes"] > 48 * 1024:
        limit = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        call(cu.cuFuncSetAttribute, function, limit, case["shared_bytes"])
    for symbol, spec in case.get("constants", {}).items():
        data = generate(spec)
        address, _ = call(cu.cuModuleGetGlobal, module, symbol.encode())
        call(cu.cuMemcpyHtoD, address, data.ctypes.data, data.nbytes)
    initial = {name: generate(spec) for name, spec in case["buffers"].items()}
    addresses = {name: int(call(cu.cuMemAlloc, data.nbytes)) for name, data in initial.items()}
    yield Launch(case, function, initial, addresses)
    for address in addresses.values():
        call(cu.cuMemFree, address)
    call(cu.cuModuleUnload, module)


def fingerprint(data: Array, dtype: str) -> Spec:
    numbers = as_numbers(data, dtype)
    indices = sorted({i * 2654435761 % data.size for i in range(FINGERPRINT_VALUES)})
    return {
        "sha256": hashlib.sha256(data.tobytes()).hexdigest(),
        "sum": float(numbers.sum(dtype=np.float64)),
        "abs_sum": float(np.abs(numbers.astype(np.float64)).sum()),
        "indices": indices,
        "values": numbers[indices].tolist(),
    }


def fingerprint_outputs(path: Path, runs: int) -> Spec:
    """Run a case without the profiler and describe every buffer that it changes."""
    outputs: Spec = {}
    with load(path) as launch:
        for _ in range(runs):
            launch.upload()
            launch.run()
            for name, before in launch.initial.items():
                after = launch.download(name)
                if name in outputs:
                    outputs[name]["stable"] &= (
                        outputs[name]["sha256"] == hashlib.sha256(after.tobytes()).hexdigest()
                    )
                elif not np.array_equal(after.view(np.uint8), before.view(np.uint8)):
                    outputs[name] = {
                        "stable": True,
                        **fingerprint(after, launch.case["buffers"][name]["dtype"]),
                    }
    return outputs


def launch_cases(paths: Sequence[Path], launches: int, warm: bool) -> None:
    """The program that ncu profiles."""
    open_device()
    for path in paths:
        with load(path) as launch:
            for i in range(launches):
                if i == 0 or not warm:
                    launch.upload()
                launch.run()


def capture(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def profile(
    paths: Sequence[Path], collect: Sequence[str], page: Sequence[str], launches: int = 1, warm: bool = False
) -> list[list[str]]:
    """Launch the cases under one ncu process and return one page of its report as CSV rows."""
    worker = [sys.executable, __file__, str(paths[0].parent.parent), *(path.stem for path in paths)]
    worker += ["--launch-only", str(launches), *(["--warm"] if warm else [])]
    control = ["--clock-control", "none", "--cache-control", "none" if warm else "all"]
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.ncu-rep")
        capture("ncu", *control, *collect, "--export", report, *worker)
        return list(csv.reader(io.StringIO(capture("ncu", "--import", report, "--csv", "--page", *page))))


def number(text: str) -> float:
    value = float(text.replace(",", ""))
    return int(value) if value.is_integer() else value


def read_metrics(
    paths: Sequence[Path], metrics: Sequence[str], runs: int, launches: int = 1, warm: bool = False
) -> dict[Path, list[Sample]]:
    samples: dict[Path, list[Sample]] = {path: [] for path in paths}
    for _ in range(runs):
        collect = ["--metrics", ",".join(metrics)]
        header, _units, *rows = profile(paths, collect, ["raw", "--print-units", "base"], launches, warm)
        for path, row in zip((path for path in paths for _ in range(launches)), rows, strict=True):
            cells = dict(zip(header, row, strict=True))
            samples[path].append(
                {name: number(cells[name]) for name in metrics if cells.get(name, "n/a") != "n/a"}
            )
    return samples


def read_pcs(paths: Sequence[Path]) -> dict[Path, list[Spec]]:
    collect = ["--section", "SourceCounters", "--warp-sampling-interval", "1"]  # every 64 cycles
    collect += ["--warp-sampling-buffer-size", str(256 << 20)]
    tables: list[list[list[str]]] = []
    for row in profile(paths, collect, ["source", "--print-source", "sass"]):
        if row and row[0] == "Kernel Name":
            tables.append([])
        elif row:
            tables[-1].append(row)
    stalls = sorted({name for table in tables for name in table[0] if re.fullmatch(r"stall_\w+", name)})
    columns = PC_COLUMNS | {name: name for name in stalls}
    result: dict[Path, list[Spec]] = {}
    for path, (header, *rows) in zip(paths, tables, strict=True):
        start = int(rows[0][0], 16)

        def relative(target: re.Match[str], start: int = start, size: int = 16 * len(rows)) -> str:
            offset = int(target[0], 16) - start
            return hex(offset) if 0 <= offset < size else target[0]

        result[path] = [
            {
                "offset": f"0x{int(cells['Address'], 16) - start:04x}",
                "sass": re.sub(r"0x[0-9a-f]{9,}", relative, " ".join(cells["Source"].split())),
                **{new: number(cells.get(old, "0")) for old, new in columns.items()},
            }
            for cells in (dict(zip(header, row, strict=False)) for row in rows)
        ]
    return result


def medians(samples: Sequence[Sample]) -> Sample:
    return {name: statistics.median_low(sample[name] for sample in samples) for name in samples[0]}


def describe_cycles(samples: Sequence[Sample]) -> Spec:
    cycles = [sample[CYCLES] for sample in samples]
    median = statistics.median_low(cycles)
    return {"median": median, "spread": round((max(cycles) - min(cycles)) / median, 4), "samples": cycles}


def describe_device(device: Any) -> Spec:
    query = "name,driver_version,memory.total,clocks.max.sm,clocks.max.memory,power.limit,ecc.mode.current"
    row = capture("nvidia-smi", "--id=0", f"--query-gpu={query}", "--format=csv,noheader").strip().split(", ")
    attributes = {}
    for attribute in cu.CUdevice_attribute:
        status, value = cu.cuDeviceGetAttribute(attribute, device)
        name = attribute.name.removeprefix("CU_DEVICE_ATTRIBUTE_").lower()
        if status == cu.CUresult.CUDA_SUCCESS and not re.search(
            "texture|surface|pci|numa|supported|host", name
        ):
            attributes[name] = value
    return {
        **dict(zip(query.split(","), row, strict=True)),
        "cuda_driver": call(cu.cuDriverGetVersion),
        "ncu": capture("ncu", "--version").split("Version ")[1].split()[0],
        "numpy": np.__version__,
        "attributes": attributes,
    }


def write_json(path: Path, document: Spec) -> None:
    """Write indented JSON with each list on one line."""
    text = json.dumps(document, indent=1)
    path.write_text(re.sub(r"\[\s+([^][]*?)\s+\]", lambda m: f"[{' '.join(m[1].split())}]", text) + "\n")


def measure(paths: Sequence[Path], runs: int, out: Path) -> None:
    device = describe_device(open_device())
    print("outputs", flush=True)
    outputs = {path: fingerprint_outputs(path, runs) for path in paths}
    print("timing", flush=True)
    cold = read_metrics(paths, TIMING_METRICS, runs, LAUNCHES_PER_TIMING_RUN)
    warm = read_metrics(paths, TIMING_METRICS, 1, WARM_LAUNCHES, warm=True)
    print("counters", flush=True)
    counters = read_metrics(paths, COUNTER_METRICS, runs)
    print("per-instruction counts", flush=True)
    pcs = read_pcs(paths)

    (out / "measured").mkdir(parents=True, exist_ok=True)
    write_json(out / "device.json", device)
    for path in paths:
        binary = path.parent / yaml.safe_load(path.read_text())["binary"]
        metrics = medians(cold[path]) | medians(counters[path])
        seen = {name: [s[name] for s in cold[path] + counters[path] if name in s] for name in metrics}
        document = {
            "case": path.stem,
            "binary_sha256": hashlib.sha256(binary.read_bytes()).hexdigest(),
            "device": device["name"],
            "driver": device["driver_version"],
            "ncu": device["ncu"],
            "clocks_mhz": {unit: round(metrics[name] / 1e6) for unit, name in CLOCKS.items()},
            "cycles": describe_cycles(cold[path]),
            "cycles_warm": describe_cycles(warm[path][2:]),
            "metrics": metrics,
            "ranges": {name: [min(v), max(v)] for name, v in seen.items() if min(v) != max(v)},
            "outputs": outputs[path],
        }
        write_json(out / "measured" / f"{path.stem}.json", document)
        with (out / "measured" / f"{path.stem}.pcs.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(pcs[path][0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(pcs[path])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds cases/CASE.yaml")
    parser.add_argument("cases", nargs="*", help="default: all")
    parser.add_argument("--runs", type=int, default=3, help="ncu processes per group of metrics")
    parser.add_argument("--out", type=Path, help="where measured/ and device.json go; default: FOLDER")
    parser.add_argument(
        "--launch-only", type=int, metavar="N", help="launch each case N times, measure nothing"
    )
    parser.add_argument(
        "--warm", action="store_true", help="with --launch-only: upload the buffers only once"
    )
    options = parser.parse_args()
    folder = options.folder / "cases"
    paths = [folder / f"{name}.yaml" for name in options.cases] or sorted(folder.glob("*.yaml"))
    if not paths:
        parser.error(f"no cases in {folder}")
    if options.launch_only:
        launch_cases(paths, options.launch_only, options.warm)
    else:
        measure(paths, options.runs, options.out or options.folder)


if __name__ == "__main__":
    main()
