"""The microbenchmarks on simulated GPUs."""

import csv
from pathlib import Path

import pytest

from gpusim import load_config
from gpusim.calibrate.tune import tune
from gpusim.calibrate.tune.plan import plan
from gpusim.calibrate.tune.simulated import SimulatedGpu
from gpusim.config.derived import mma_work
from gpusim.config.sources import preset_names
from gpusim.config.units import parse_duration
from gpusim.isa.table import lookup

with (Path(__file__).parents[2] / "hardware" / "published.csv").open() as file:
    PUBLISHED = list(csv.DictReader(file))

# Each key's value in the GPU that is tuned, and by how much the tuner may miss it.
CHANGED = {
    "sm.clock": ("1500MHz", 0),
    "sm.tensor_clock_ratio": (0.8, 0),
    "sm.barrier_latency": (40, 2),
    "pipes.int.latency": (6, 0),
    "pipes.imad.interval": (3, 0),
    "pipes.fp32.latency": (5, 0),
    "pipes.fp64.latency": (40, 0),
    "pipes.fp64.interval": (16, 0),
    "pipes.sfu.latency": (25, 0),
    "pipes.sfu.interval": (4, 0),
    "tensor.f16_f32.m16n8k16.latency": (33, 0),
    "tensor.f16_f32.m16n8k16.interval": (12.5, 0.2),
    "fetch.l1_latency": (44, 2),
    "fetch.miss_latency": (100, 4),
    "constant.size": ("4KiB", 0),
    "constant.latency": (35, 0),
    "constant.miss_latency": (90, 0),
    "constant.interval": (12, 0),
    "mio.queue": (12, 1),
    "mio.lsu_slots": (12, 1),
    "shared.latency": (30, 0),
    "l1.size": ("96KiB", 0),
    "l1.latency": (45, 0),
    "l1.bytes_per_cycle": (96, 0),
    "crossbar.latency": (90, 1),
    "l2.latency": (75, 2),
    "crossbar.sm_request_bytes": (16, 0),
    "crossbar.sm_reply_bytes": (32, 0),
    "crossbar.gpc_request_bytes": (36, 2),
    "crossbar.gpc_reply_bytes": (80, 4),
    "l2.fabric_latency": (100, 10),
    "l2.fill_size": ("32B", 0),
    "l2.atomic_interval": (3, 0.15),
    "l2.atomic_latency": (7, 0.1),
    "dram.latency": ("200ns", 10),
    "launch.overhead": (2000, 60),
    "launch.block_interval": (5, 0.1),
    "launch.block_latency": (400, 25),
}

# Points of the size sweeps that are far from every size below, and would only take time.
SPARED = {"fetch.160", "constant.ring.2", *(f"l1.ring.{kib}" for kib in (32, 48, 64, 128, 144, 160, 176))}


def short_plan(*arguments):
    return {name: probe for name, probe in plan(*arguments).items() if name not in SPARED}


def base_and_changed():
    """A small Hopper with one MMA shape, so that whole-chip benchmarks take a moment."""
    hopper = load_config("hopper")
    small = {
        "sm.count": 8,
        "sm.gpcs": 2,
        "l2.size": "4MiB",
        "l2.slices": 8,
        "dram.channels": 4,
        "l1.size": "128KiB",
        "shared.carveouts": ["8KiB", "64KiB"],
        "fetch.l1_size": "32KiB",
        "crossbar.latency": 60,
        "l2.latency": 50,
        "mio.queue": 8,
        "mio.lsu_slots": 8,
        **{f"tensor.{types}": None for types in hopper.tensor if types != "f16_f32"},
        **{f"tensor.f16_f32.{shape}": None for shape in hopper.tensor["f16_f32"] if shape != "m16n8k16"},
    }
    base = hopper.with_changes(small, name="small")
    return base, base.with_changes({key: value for key, (value, _) in CHANGED.items()}, name="changed")


def is_near(found, true, tolerance):
    as_number = parse_duration if isinstance(true, str) else float
    return abs(as_number(found) - as_number(true)) <= tolerance if tolerance else found == true


# One test, since every pytest worker that got a part of it would tune again.
def test_tuning_a_simulated_gpu_recovers_what_was_changed_and_changes_nothing_else(monkeypatch):
    monkeypatch.setattr("gpusim.calibrate.tune.tuning.plan", short_plan)
    base, gpu = base_and_changed()
    tuning = tune(simulated=gpu, base=base)
    found, true, before = (config.settings() for config in (tuning.config, gpu, base))
    assert all(before[key] != true[key] for key in CHANGED)

    tolerances = {key: int(key.startswith("mio.")) for key in tuning.origins if key != "power.caveat"}
    tolerances |= {key: tolerance for key, (_, tolerance) in CHANGED.items()}
    missed = [key for key, tolerance in tolerances.items() if not is_near(found[key], true[key], tolerance)]
    assert {key: found[key] for key in missed} == {key: true[key] for key in missed}
    assert tuning.notes == []


def observe(config, name):
    """Cycles and nanoseconds for each unit of a microbenchmark's work."""
    gpu = SimulatedGpu(config)
    timing = gpu.time(plan(gpu.device, config, gpu.scale)[name])
    return timing.slope(timing.cycles), timing.slope(timing.nanoseconds)


@pytest.mark.slow
@pytest.mark.parametrize("row", PUBLISHED, ids=lambda row: f"{row['preset']}-{row['quantity']}")
def test_the_microbenchmarks_give_the_published_figure_on_each_preset(row):
    config, quantity = load_config(row["preset"]), row["quantity"]
    chases = {"shared": "shared.latency", "l1": "l1.ring.16", "l2": "l2.near", "dram": "dram.latency"}
    if "MMA" in quantity:
        mma = lookup(quantity).mma
        types, shape = f"{mma.inputs}_{mma.accumulator}", mma.shape + "_sparse" * mma.sparse
        interval, _ = observe(config, f"tensor.{types}.{shape}.interval")
        found, tolerance = config.sm.subcores * mma_work(types, shape) / interval, 0.05
    elif quantity == "dram_bandwidth":
        found, tolerance = 1 / observe(config, "dram.read")[1], 0.1
    else:
        found, tolerance = observe(config, chases[quantity.removesuffix("_latency")])[0], 0.1
    assert found == pytest.approx(float(row["value"]), rel=tolerance)


def test_every_preset_has_published_figures():
    assert {row["preset"] for row in PUBLISHED} == set(preset_names())


def test_the_tensor_clock_of_a_gpu_with_wgmma_is_measured():
    config = load_config("hopper")
    gpu = SimulatedGpu(config)
    probes = plan(gpu.device, config, gpu.scale)
    assert not [name for name in probes if "m64n" in name]  # mma.sync has no such shapes.
    (sample,) = gpu.run(probes["clock.tensor"])
    assert 1e9 * sample.cycles / sample.nanoseconds == pytest.approx(
        config.sm.clock * config.sm.tensor_clock_ratio
    )
