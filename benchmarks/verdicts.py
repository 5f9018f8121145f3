"""Hold each measured case's verdict against what Nsight Compute counted on the GPU.

    python benchmarks/verdicts.py [FOLDER ...] [--config NAME]

The tests here share no code with the rules, and see only the profiler's counters. Their thresholds lie a
little below the rules' own, so that a figure near one contradicts neither side.
"""

import argparse
import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import gpusim
from gpusim.calibrate.correlate import correlate
from gpusim.calibrate.correlate.folder import HOPPER_ONLY, LARGE, Folder
from gpusim.config.derived import dram_bandwidth, l2_bandwidth
from gpusim.results.gpu import describe_gpu
from gpusim.results.verdicts.diagnosis import bottleneck

SILICON = Path(__file__).resolve().parent.parent / "silicon"
BUSY, SATURATED = 0.6, 0.8  # Of a peak: enough to be named, and too much to be overlooked.
NEAR = 0.1  # A unit that is named must be this close to the busiest.
STALL = "smsp__warps_issue_stalled_"
# Cycles for which an instruction holds its pipe on Hopper, and the profiler's name for that pipe.
PIPES = {"fp32": (1, "fma"), "int": (2, "alu"), "fp64": (2, "fp64"), "sfu": (8, "xu")}
STALLS = {
    "instruction latency": "wait",
    "memory latency": "long_scoreboard",
    "shared-memory or slow-math latency": "short_scoreboard",
    "a busy math pipe": "math_pipe_throttle",
    "the global memory queue": "lg_throttle",
    "the shared-memory or slow-math queue": "mio_throttle",
    "the texture queue": "tex_throttle",
    "barriers": "barrier",
    "memory fences": "membar",
    "instruction fetch": "no_instruction",
    "constant-cache misses": "imc_miss",
    "branches": "branch_resolving",
    "stores draining": "drain",
}


class Profile:
    """One case's measurement."""

    def __init__(self, case: Path, gpu: gpusim.Config) -> None:
        stem = case.parent.parent / "measured" / case.stem
        self.metrics = json.loads(stem.with_suffix(".json").read_text())["metrics"]
        self.rows = list(csv.DictReader(stem.with_suffix(".pcs.csv").read_text().splitlines()))
        self.gpu = gpu
        self.cycles = self.metrics["sm__cycles_active.max"]  # Without the launch.
        self.sm_cycles = self.cycles * gpu.sm.count

    def sum(self, pattern: str) -> float:
        return sum(value for name, value in self.metrics.items() if re.fullmatch(rf"{pattern}\.sum", name))

    def units(self) -> dict[str, float]:
        """Each unit's share of its peak, under the name of its verdict."""
        gpu, slots = self.gpu, self.sm_cycles * self.gpu.sm.subcores
        seconds = self.cycles / self.metrics["gpc__cycles_elapsed.avg.per_second"]
        crossed = 32 * self.sum("lts__t_sectors_srcunit_ltcfabric")
        replies = 32 * self.sum("lts__t_sectors_srcunit_tex_op_read")
        # The LSU's counter leaves out the passes in which an asynchronous copy writes shared memory.
        copies = sum(int(row["shared_wavefronts"]) for row in self.rows if "LDGSTS" in row["sass"])
        wavefronts = self.sum("l1tex__data_pipe_lsu_wavefronts") + copies
        return {
            "instruction issue": self.sum("smsp__issue_active") / slots,
            "the tensor pipe": self.sum("sm__pipe_tensor_cycles_active") / slots,
            "L1 and shared-memory bandwidth": wavefronts / self.sm_cycles,
            "crossbar bandwidth": replies
            / seconds
            / (gpu.sm.gpcs * gpu.crossbar.gpc_reply_bytes * gpu.l2.clock),
            "L2 bandwidth": 32 * self.sum("lts__t_sectors") / seconds / l2_bandwidth(gpu),
            "the L2's fabric": crossed / seconds / (gpu.l2.slices * gpu.l2.fabric_bytes * gpu.l2.clock),
            "DRAM bandwidth": self.sum("dram__bytes_(read|write)") / seconds / dram_bandwidth(gpu),
        } | {
            f"the {name} pipe": interval * self.sum(f"sm__inst_executed_pipe_{pipe}") / slots
            for name, (interval, pipe) in PIPES.items()
        }

    def against_the_top_stall(self, stall: str) -> float:
        stalls = Counter({name: count for name, count in self.metrics.items() if name.startswith(STALL)})
        del stalls[f"{STALL}selected.sum"], stalls[f"{STALL}not_selected.sum"]
        return stalls[f"{STALL}{stall}.sum"] / max(stalls.values())

    def launch(self) -> float:
        return 1 - self.cycles / self.metrics["gpc__cycles_elapsed.max"]

    def idle_sms(self) -> float:
        return 1 - self.metrics["sm__cycles_active.avg"] / self.cycles

    def empty_slots(self) -> float:
        return 1 - self.sum("smsp__warps_active") / (self.sm_cycles * self.gpu.sm.max_warps)

    def idle_lanes(self) -> float:
        return 1 - self.sum("smsp__thread_inst_executed_pred_on") / (32 * self.sum("smsp__inst_executed"))

    def conflicts(self) -> float:
        return self.sum("l1tex__data_bank_conflicts_pipe_lsu_mem_shared") / self.sm_cycles

    def sectors(self, kinds: str) -> float:
        """Their share of the L1's."""
        prefix = "l1tex__t_sectors_pipe_lsu_mem_"
        return self.sum(prefix + kinds) / max(1, self.sum(prefix + "(global|local)_op_[a-z]+"))

    def atomics(self) -> float:
        shared = self.sum("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom")
        return max(self.sectors("global_op_(red|atom)"), shared / self.sum("l1tex__data_pipe_lsu_wavefronts"))

    def excess_sectors(self) -> float:
        moved = needed = 0.0
        for row in (row for row in self.rows if int(row["global_sectors"])):
            bits = re.search(r"\.[US]?(8|16|64|128)\b", row["sass"].split("[")[0].replace(".64,", ","))
            moved += int(row["global_sectors"])
            needed += int(row["thread_inst_executed_pred_on"]) * (int(bits[1]) if bits else 32) / 256
        return 1 - needed / moved


# For each mistake: what shows it, and how much of that there must be.
MISTAKES: dict[str, tuple[str, Callable[[Profile], float], float]] = {
    "launch overhead": ("of the time is the launch", Profile.launch, 0.4),
    "atomics": ("of the accesses are atomic", Profile.atomics, 0.4),
    "too few blocks": ("of the warp slots are empty", Profile.empty_slots, 0.7),
    "low occupancy": ("of the warp slots are empty", Profile.empty_slots, 0.7),
    "a tail wave": ("of the SMs' time is idle", Profile.idle_sms, 0.2),
    "uneven blocks": ("of the SMs' time is idle", Profile.idle_sms, 0.25),
    "spills to local memory": ("of the sectors are local", lambda gpu: gpu.sectors("local_op_[a-z]+"), 0.4),
    "bank conflicts": ("of the L1's time is conflicts", Profile.conflicts, 0.3),
    "uncoalesced access": ("of the sectors are excess", Profile.excess_sectors, 0.4),
    "divergence": ("of the lanes are idle", Profile.idle_lanes, 0.4),
}


def judge(verdict: str, profile: Profile) -> tuple[str, str]:
    """Whether the counters agree, and the figure that says so."""
    units = profile.units()
    if verdict in MISTAKES:
        words, measure, least = MISTAKES[verdict]
        holds, figure = measure(profile) >= least, f"{measure(profile):.0%} {words}"
    elif verdict in units:
        holds = units[verdict] >= max(BUSY, max(units.values()) - NEAR)
        figure = f"it is at {units[verdict]:.0%} of its peak, and the busiest at {max(units.values()):.0%}"
    elif verdict in STALLS:
        share, busiest = profile.against_the_top_stall(STALLS[verdict]), max(units, key=units.__getitem__)
        holds = share >= 0.75 and units[busiest] < SATURATED
        figure = f"{STALLS[verdict]} is {share:.0%} of the top stall; {busiest} at {units[busiest]:.0%}"
    else:
        return "no counter", ""
    return "agrees" if holds else "contradicts", figure


def verdicts(folder: Folder, config: str) -> Iterator[tuple[str, str, str, str]]:
    """Each case's name, verdict, outcome and figure. accuracy.py leaves the same runs in the cache."""
    large = folder.tagged(LARGE)
    for mode, cases in (("detailed", folder.cases.keys() - large), ("fast", large)):
        if cases:
            found = correlate(folder.path, config, cases=sorted(cases), mode=mode)
            yield from ((name, "", "not simulated", why) for name, why in found.failures.items())
            for name, pair in found._pairs.items():
                verdict = bottleneck(pair.simulated, describe_gpu(found.gpu))
                yield name, verdict, *judge(verdict, Profile(folder.files[name], found.gpu))


def main(folders: list[Path], config: str) -> None:
    ordinary, asynchronous = Counter[str](), Counter[str]()
    for folder in map(Folder, folders):
        for name, verdict, outcome, figure in verdicts(folder, config):
            (asynchronous if name in folder.tagged(HOPPER_ONLY) else ordinary)[outcome] += 1
            print(f"{name:28} {verdict:36} {outcome:12} {figure}", flush=True)
    print(f"Ordinary: {dict(ordinary)}\nWith wgmma, a TMA or clusters: {dict(asynchronous)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "folders", nargs="*", type=Path, default=[SILICON, SILICON / "more", SILICON / "check"]
    )
    parser.add_argument("--config", default="hopper")
    main(**vars(parser.parse_args()))
