"""Measure warp instructions per CPU second, beside Accel-Sim.

Every run has a fresh process and reads its trace from the text. Start-up is left out on both sides:
gpusim is timed after a one-warp kernel has loaded its modules and config, and Accel-Sim's time on that
kernel is subtracted. Accel-Sim runs with a launch latency of 0, and gpusim runs now and then meanwhile, so
that both meet the same load. Without a binary of it, its times come from a baseline file and are scaled by a
yardstick, which is only good to about 30%.
"""

import argparse
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

SHARED_TRACES = Path(__file__).resolve().parents[2] / "shared" / "accelsim-traces"

ONE_WARP = """\
-kernel name = start_up
-kernel id = 1
-grid dim = (1,1,1)
-block dim = (32,1,1)
-shmem = 0
-nregs = 8
-binary version = 70
-accelsim tracer version = 3
#traces format = PC mask dest_num [reg_dests] opcode src_num [reg_srcs] mem_width
#BEGIN_TB
thread block = 0,0,0
warp = 0
insts = 2
0000 ffffffff 1 R1 MOV 0 0
0010 ffffffff 0 EXIT 0 0
#END_TB
"""

TIMED_SIMULATION = """
import json, sys, time
import gpusim
from gpusim.build import is_compiled

one_warp, trace, config = sys.argv[1:]
config = gpusim.load_config(config)
gpusim.simulate(one_warp, config)
start = time.process_time()
result = gpusim.simulate(trace, config, jobs=1)
seconds = time.process_time() - start
print(json.dumps([seconds, sum(record.warp_instructions for record in result.records), is_compiled()]))
"""


class Usage(NamedTuple):
    cpu_s: float
    peak_mb: float


class Case(NamedTuple):
    app: str  # A folder, relative to the baseline file's own.
    gpusim_config: str
    accelsim_config: str
    recorded: Usage | None = None  # Accel-Sim's, in the baseline file.
    yardstick_s: float = 1.0


class RunError(Exception):
    pass


def yardstick() -> float:
    """How long this machine takes over a fixed piece of Python."""
    start = time.process_time()
    sum(i * i for i in range(10**7))
    return time.process_time() - start


def run(command: list[str | Path], folder: Path) -> tuple[Usage, str]:
    """Run a program to its end. Return what it used and the last line that it printed."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(max(0, output.seek(0, os.SEEK_END) - 4096))
        last_line = output.read().decode(errors="replace").strip().rpartition("\n")[2]
    if process.returncode:
        raise RunError(f"{Path(command[0]).name} exited with {process.returncode}: {last_line}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(usage.ru_utime + usage.ru_stime, peak_bytes / 2**20), last_line


def time_gpusim(trace: Path, config: str, one_warp: Path) -> tuple[Usage, int, bool]:
    usage, line = run([sys.executable, "-P", "-c", TIMED_SIMULATION, one_warp, trace, config], Path.cwd())
    seconds, instructions, compiled = json.loads(line)
    return Usage(seconds, usage.peak_mb), instructions, compiled


def time_accelsim(binary: Path, configs: Path, name: str, trace: Path, one_warp: Path) -> Usage:
    with tempfile.TemporaryDirectory() as scratch:
        command: list[str | Path] = [binary.resolve()]
        for file in ("gpgpusim.config", "trace.config"):
            found = sorted(configs.rglob(f"{name}/{file}"))
            if not found:
                raise RunError(f"there is no {name}/{file} under {configs}")
            shutil.copytree(found[0].parent, scratch, dirs_exist_ok=True)  # They name files beside them.
            command += ["-config", file]
        command += ["-gpgpu_kernel_launch_latency", "0", "-trace"]
        start_up, _ = run([*command, one_warp], Path(scratch))
        whole, _ = run([*command, trace / "kernelslist.g" if trace.is_dir() else trace], Path(scratch))
    return Usage(whole.cpu_s - start_up.cpu_s, whole.peak_mb)


def read_cases(options: argparse.Namespace) -> list[Case]:
    cases = []
    if options.baseline.exists():
        with options.baseline.open(newline="") as file:
            for row in csv.DictReader(file):
                usage = Usage(float(row["cpu_s"]), float(row["peak_mb"]))
                configs = row["gpusim_config"], row["accelsim_config"]
                cases.append(Case(row["app"], *configs, usage, float(row["yardstick_s"])))
    cases += [Case(str(Path(path).resolve()), *configs) for path, *configs in options.extra]
    return [case for case in cases if not options.only or any(part in case.app for part in options.only)]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--baseline", type=Path, default=SHARED_TRACES / "accelsim-baseline.csv", help="apps and their times")
    add("--accelsim", type=Path, metavar="BINARY", help="run this accel-sim.out instead of scaling")
    add("--accelsim-configs", type=Path, metavar="DIR", help="a folder with its configs somewhere below")
    add(
        "--extra",
        nargs=3,
        action="append",
        default=[],
        metavar=("TRACE", "CONFIG", "ACCELSIM_CONFIG"),
        help="another trace, as in: --extra my/traces rtx3070 SM86_RTX3070",
    )
    add("--only", nargs="+", metavar="NAME", help="only the apps whose names contain one of these")
    add("--repeat", type=int, default=3, help="the fewest runs of gpusim, whose mean counts (default: 3)")
    add("--save-baseline", type=Path, metavar="CSV", help="keep Accel-Sim's times, for a later --baseline")
    options = parser.parse_args()
    if bool(options.accelsim) != bool(options.accelsim_configs):
        parser.error("--accelsim and --accelsim-configs go together")
    if options.save_baseline and not options.accelsim:
        parser.error("--save-baseline needs --accelsim")
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    return options


def save_baseline(path: Path, cases: list[Case]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["app", "gpusim_config", "accelsim_config", "cpu_s", "peak_mb", "yardstick_s"])
        for app, *configs, usage, yardstick_s in cases:
            writer.writerow([app, *configs, *(round(figure, 3) for figure in (*usage, yardstick_s))])


def measure(case: Case, options: argparse.Namespace, one_warp: Path) -> tuple[Case, float | None]:
    """Print one row. Return the case with Accel-Sim's usage on this machine, and the speed-up if known."""
    trace = (options.baseline.parent / case.app).resolve()
    yardstick_s = statistics.median(yardstick() for _ in range(3))
    runs, theirs = [], None
    if options.accelsim:
        arguments = options.accelsim, options.accelsim_configs, case.accelsim_config, trace, one_warp
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(time_accelsim, *arguments)
            while not other.done():
                runs.append(time_gpusim(trace, case.gpusim_config, one_warp))
                wait([other], 3 * runs[-1][0].cpu_s)
        theirs = other.result()
    elif case.recorded:
        theirs = Usage(case.recorded.cpu_s * yardstick_s / case.yardstick_s, case.recorded.peak_mb)
    runs += [time_gpusim(trace, case.gpusim_config, one_warp) for _ in range(len(runs), options.repeat)]
    (_, peak_mb), instructions, compiled = runs[0]
    ours = Usage(statistics.fmean(usage.cpu_s for usage, *_ in runs), peak_mb)

    row = f"{trace.name:30} {instructions:12,} {instructions / ours.cpu_s:10,.0f} {ours.peak_mb:6.0f}"
    speed_up = theirs.cpu_s / ours.cpu_s if theirs else None
    if theirs:
        row += f" {instructions / theirs.cpu_s:12,.0f} {theirs.peak_mb:6.0f} {speed_up:8.1f}x"
    print(row if compiled else f"{row}  (interpreted: use `make benchmark`)", flush=True)
    return Case(str(trace), case.gpusim_config, case.accelsim_config, theirs, yardstick_s), speed_up


def main() -> int:
    options = parse_options()
    cases = read_cases(options)
    if not cases:
        sys.exit(
            f"No trace to run: {options.baseline} is absent or has no such app. Use --baseline or --extra."
        )
    print(f"Accel-Sim: {options.accelsim or f'scaled from {options.baseline}'}")
    print(
        f"{'app':30} {'warp instr.':>12} {'gpusim /s':>10} {'MB':>6} {'Accel-Sim /s':>12} {'MB':>6}  speed-up"
    )
    measured, speed_ups = [], []
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "kernel-1.traceg").write_text(ONE_WARP)
        one_warp = Path(scratch, "kernelslist.g")
        one_warp.write_text("kernel-1.traceg\n")
        for case in cases:
            try:
                outcome, speed_up = measure(case, options, one_warp)
            except (RunError, OSError) as error:
                print(f"{Path(case.app).name:30} failed: {error}")
                continue
            measured.append(outcome)
            if speed_up is not None:
                speed_ups.append(speed_up)
            if options.save_baseline:
                save_baseline(options.save_baseline, measured)
    if speed_ups:
        mean = statistics.geometric_mean(speed_ups)
        print(
            f"Geometric mean over {len(speed_ups)} of {len(cases)}: {mean:.1f}x; lowest {min(speed_ups):.1f}x"
        )
    return 0 if len(measured) == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
