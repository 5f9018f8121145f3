"""Each preset against measurements of its card, or of a sibling where there are none."""

import csv
import random
from pathlib import Path
from statistics import mean

import pytest
from bench import HEAP, Handmade, Line, chase, gaps, workload

import gpusim
from gpusim.isa.table import lookup

with (Path(__file__).parent / "published.csv").open() as file:
    ROWS = list(csv.DictReader(file))
SCATTERED = [HEAP + 128 * line for line in random.Random(1).sample(range(1 << 20), 300)]


def run(config, blocks):
    return gpusim.simulate(workload(Handmade(blocks)), config, timeline=[0]).records[0]


def shared_latency(config):
    return mean(gaps(run(config, [[chase([0] * 8, "LDS")]]))[:7])


def l1_latency(config):
    return mean(gaps(run(config, [[chase([HEAP] * 8)]]))[1:7])


def l2_latency(config):
    return mean(gaps(run(config, [[chase(SCATTERED * 2, "LDG.E.STRONG.GPU")]]))[300:])


def dram_latency(config):
    return mean(gaps(run(config, [[chase(SCATTERED)]])))


def dram_bandwidth(config):
    """GB/s of a streaming read, between two sizes so that starting and stopping cancel."""

    def microseconds(loads):
        warps = config.sm.count * 16
        stream = [
            [
                Line(f"LDG.E.128 R{8 + 4 * (i % 5)}, [R2]", HEAP + 512 * (i * warps + warp), 16)
                for i in range(loads)
            ]
            for warp in range(warps)
        ]
        record = run(config, [stream[first : first + 16] for first in range(0, warps, 16)])
        return record.time_us, record.counters["dram.read_bytes"]

    (short, few), (long, many) = microseconds(4), microseconds(16)
    return (many - few) / (long - short) / 1e3


def mma_rate(config, opcode):
    """FMA a cycle in one SM."""
    program = [f"{opcode} R{4 * (i % 12)}, R100, R104, R{4 * (i % 12)}" for i in range(60)]
    return lookup(opcode).mma.fma * config.sm.subcores / mean(gaps(run(config, [[program]])))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['preset']}-{row['quantity']}")
def test_a_preset_reproduces_the_published_figure(row):
    config, quantity = gpusim.load_config(row["preset"]), row["quantity"]
    if "MMA" in quantity:
        assert mma_rate(config, quantity) == pytest.approx(float(row["value"]), rel=0.05)
    else:
        assert globals()[quantity](config) == pytest.approx(float(row["value"]), rel=0.10)
