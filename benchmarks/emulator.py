"""Check the emulator against the H100's results in silicon/, and measure its speed.

    python benchmarks/emulator.py [CASE ...]                       outputs, counts per PC and speed
    python benchmarks/emulator.py --targets 70,75,80,86,89 [...]   outputs of the sources, compiled again
    python benchmarks/emulator.py --against FOLDER [...]           speed, over that of another checkout

Speed is warp instructions per CPU second of filling buffers, emulating and recording.
"""

import argparse
import csv
import dataclasses
import functools
import hashlib
import json
import re
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from gpusim.config import load_config
from gpusim.emulator.polls import branch_target, checks_phase
from gpusim.emulator.program import load_program
from gpusim.emulator.toolchain import package_file
from gpusim.errors import InputError
from gpusim.workloads.launch.records import CountedKernel
from gpusim.workloads.launch.workload import LaunchWorkload, Source, load_launch_file

SILICON = Path(__file__).resolve().parents[1] / "silicon"
HOPPER = load_config("hopper")
TOLERANCES = {"float16": 2e-3, "bfloat16": 8e-3, "float32": 2e-5, "float64": 1e-12}  # Of the largest value.

# The tensor cores sum FP8 products with fewer bits than float32 has, and the emulator does not.
FP8_TOLERANCE = 2e-3


# Times each case that it is given, with the gpusim in its current folder: in all, and less filling buffers.
TIMER = """
import sys, time, gpusim
from gpusim.workloads.launch.workload import load_launch_file
from gpusim.workloads.launch.buffers import Buffer
from pathlib import Path
def timed_fill(buffer, data, fill=Buffer.fill):
    start = time.process_time()
    fill(buffer, data)
    fills.append(time.process_time() - start)
Buffer.fill = timed_fill
for line in sys.stdin:
    (kernel,) = load_launch_file(Path(line.strip())).trace(gpusim.load_config("hopper")).kernels
    start, fills = time.process_time(), []
    for block in kernel.blocks():
        pass
    seconds = time.process_time() - start
    print(seconds, seconds - sum(fills), flush=True)
"""


class Check(NamedTuple):
    instructions: int
    seconds: float
    wrong_outputs: list[str]
    miscounted: dict[str, int]  # Ours less the hardware's, by instruction.


def wrong_outputs(case, outputs):
    wrong = []
    for name, measured in json.loads((SILICON / "measured" / f"{case}.json").read_text())["outputs"].items():
        array = outputs[name]
        if hashlib.sha256(array.tobytes()).hexdigest() == measured["sha256"]:
            continue
        tolerance, values = TOLERANCES.get(array.dtype.name), array.ravel().astype(float)
        if any(each.dtype.name.startswith("float8") for each in outputs.values()):
            tolerance = max(tolerance, FP8_TOLERANCE)
        if not (
            tolerance
            and np.abs(values[measured["indices"]] - measured["values"]).max()
            <= tolerance * np.abs(values).max()
            and abs(values.sum() - measured["sum"]) <= tolerance * measured["abs_sum"]
            and abs(np.abs(values).sum() - measured["abs_sum"]) <= tolerance * measured["abs_sum"]
        ):
            wrong.append(name)
    return wrong


def timed(make_blocks, laps, numbers):
    start = time.process_time()
    for block in make_blocks(numbers):
        laps.append(time.process_time() - start)
        yield block
        start = time.process_time()


def retried(cubin, kernel):
    """The offsets of the loops that wait for an mbarrier or for registers, whose counts depend on timing."""
    ops = load_program(cubin, cubin.entry(kernel).name).ops
    offsets = set()
    for index, op in enumerate(ops):
        target = branch_target(op) if op.name == "BRA" else None
        if (
            target is not None
            and 0 < index - target <= 3
            and any(checks_phase(each) or "TRY_ALLOC" in each.has for each in ops[target:index])
        ):
            is_out_of_line = ops[index + 1].name == "BRA"  # Then only a failed check leads there, and back.
            offsets.update(each.line.pc for each in ops[target : index + 1 + is_out_of_line])
    return offsets


def check_case(case):
    workload = load_launch_file(SILICON / "cases" / f"{case}.yaml")
    (kernel,) = workload.trace(HOPPER).kernels
    laps = []
    kernel.blocks = functools.partial(timed, kernel.blocks, laps)  # Counting is not part of the figure.
    counts, seconds = CountedKernel(kernel).pc_counts(), sum(laps)
    with (SILICON / "measured" / f"{case}.pcs.csv").open() as file:
        errors = {
            f"{row['offset']} {row['sass']}": counts[int(row["offset"], 16)] - int(row["inst_executed"])
            for row in csv.DictReader(file)
        }
    retries = retried(workload.launches[0].code, kernel.header.name)
    miscounted = {
        place: error for place, error in errors.items() if error and int(place.split()[0], 16) not in retries
    }
    return Check(sum(counts.values()), seconds, wrong_outputs(case, workload.outputs()), miscounted)


def check_target(case, target):
    """Whether the source gives the same outputs on this target, or what the target lacks."""
    original = load_launch_file(SILICON / "cases" / f"{case}.yaml")
    path = SILICON / "kernels" / Path(original.launches[0].code.origin).name.replace(".sm_90.cubin", ".cu")
    if not path.exists():
        return "not CUDA"
    includes, options = (path.parent,), ()
    if case.startswith("cutlass"):
        includes += (package_file("cutlass_library", "source/include", "cutlass", "This case"),)
        options = ("-DNDEBUG",)
    source = Source(path.read_text(), path.name, includes, options, target)
    workload = LaunchWorkload(
        case, original.buffers, [dataclasses.replace(original.launches[0], code=source)]
    )
    try:
        wrong = wrong_outputs(case, workload.outputs(HOPPER))
    except InputError as error:
        if case.startswith("cutlass") and target < 80 and "BPT.TRAP" in str(error):
            return "lacks .m16n8k16"  # CUTLASS compiles a trap in place of what the target lacks.
        lacking = sorted(set(re.findall(r"'([^']+)' requires \.target", str(error))))
        return f"lacks {' '.join(lacking)}" if lacking else f"fails: {str(error)[-200:]}"
    return f"WRONG {wrong}" if wrong else "ok"


def compare(cases, other, repeats):
    """The two take turns, so that both meet the same load on the host. The best turn of each counts."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    timers = [
        subprocess.Popen([sys.executable, "-c", TIMER], cwd=each, **pipes) for each in (other, SILICON.parent)
    ]

    def seconds(timer, case):
        print(SILICON / "cases" / f"{case}.yaml", file=timer.stdin)
        return [float(each) for each in timer.stdout.readline().split()]

    def report(title, ratios):
        print(f"{title:60}{ratios[0]:6.2f}x{ratios[1]:6.2f}x without filling", flush=True)

    times = []  # By case, checkout, and whether filling is left out.
    for timer in timers:
        seconds(timer, "saxpy_tiny")  # What is made once for all kernels does not count.
    for case in cases:
        times.append(np.min([[seconds(each, case) for each in timers] for _ in range(repeats)], axis=0))
        theirs, ours = times[-1]
        report(f"{case:28}{theirs[0]:8.3f} s there{ours[0]:8.3f} s here", theirs / ours)
    theirs, ours = np.stack(times, axis=1)
    report("total", theirs.sum(axis=0) / ours.sum(axis=0))
    report("geometric mean", np.exp(np.log(theirs / ours).mean(axis=0)))
    for timer in timers:
        timer.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "cases", nargs="*", help="names or tags; default: all that are not large or hopper-only"
    )
    parser.add_argument("--targets", type=lambda text: [int(each) for each in text.split(",")])
    parser.add_argument("--against", type=Path, help="a checkout that is built alike, in place")
    parser.add_argument("--repeats", type=int, default=1, help="of each case, with --against")
    options = parser.parse_args()
    paths = sorted((SILICON / "cases").glob("*.yaml"))
    tags = {path.stem: set(yaml.safe_load(path.read_text())["tags"]) for path in paths}
    cases = [case for case in tags if {case, *tags[case]} & set(options.cases)]
    if unknown := set(options.cases).difference(tags, *tags.values()):
        parser.error(f"no case or tag is named {min(unknown)}")
    cases = cases or [case for case in tags if not tags[case] & {"large", "hopper-only"}]
    if options.against:
        return compare(cases, options.against, options.repeats)
    rates, failed = [], False
    for case in cases:
        if options.targets:
            verdicts = [f"sm_{target} {check_target(case, target)}" for target in options.targets]
            failed |= any("WRONG" in each or "fails" in each for each in verdicts)
            print(f"{case:24}", "; ".join(verdicts), flush=True)
            continue
        check = check_case(case)
        rates.append(check.instructions / check.seconds)
        failed |= (
            bool(check.wrong_outputs) or sum(map(abs, check.miscounted.values())) > 0.02 * check.instructions
        )
        print(
            f"{case:28}{check.instructions:>11,} instructions {rates[-1] / 1e6:7.3f} M/s",
            f" outputs {check.wrong_outputs or 'match'}, counts {check.miscounted or 'match'}",
            flush=True,
        )
    if rates:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        print(f"geometric mean {statistics.geometric_mean(rates) / 1e6:.2f} M/s, peak memory {peak} MiB")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
