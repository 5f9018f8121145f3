"""Random programs on random GPUs: they finish, conserve everything, and repeat exactly."""

from dataclasses import replace

import numpy as np
from bench import HEAP, Handmade, Line, arrive, bits, bulk_load, bulk_store, gpu, init, wait, wgmma
from hypothesis import given, settings
from hypothesis import strategies as st

import gpusim
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.gpu import Gpu
from gpusim.run.detailed import Options, run_detailed
from gpusim.trace.block import RANK_SHIFT

ARITHMETIC = [
    "FFMA R{0}, R{1}, R{2}, R{0}",
    "IMAD R{0}, R{1}, c[0x0][0x210], RZ",
    "DADD R{0}, R{1}, R{2}",
    "MUFU.RCP R{0}, R{1}",
    "HMMA.16816.F32 R{0}, R{1}, R{2}, R{0}",
    "ISETP.GE.AND P0, PT, R{0}, R{1}, PT",
    "@P0 BRA 0x0",
    "SHFL.BFLY PT, R{0}, R{1}, 0x1, 0x1f",
    "S2R R{0}, SR_TID.X",
]
ORDERING = [
    "BAR.SYNC 0x0",
    "BAR.SYNC.DEFER_BLOCKING 0x0",
    "MEMBAR.SC.GPU",
    "LDGDEPBAR",
    "DEPBAR.LE SB0, 0x1",
    "CCTL.IVALL",
    "NANOSLEEP 0x20",
]
ON_CHIP = [
    "LDS.64 R{0}, [R{1}]",
    "STS [R{0}], R{1}",
    "LDC R{0}, c[0x3][R{1}]",
    "STL [R{0}], R{1}",
    "LDL R{0}, [R{1}]",
]
GLOBAL = [
    "LDG.E R{0}, [R{1}.64]",
    "LDG.E.STRONG.GPU R{0}, [R{1}.64]",
    "LDG.E.EF.LTC256B R{0}, [R{1}.64]",
    "CCTL.E.PF2 [R{0}]",
    "STG.E [R{0}.64], R{1}",
    "LDGSTS.E [R{0}], [R{1}.64]",
    "RED.E.ADD.STRONG.GPU [R{0}.64], R{1}",
    "RED.E.ADD.F32.STRONG.GPU [R{0}.64], R{1}",
    "ATOMG.E.ADD.STRONG.GPU PT, R{0}, [R{1}.64], R{2}",
]
REGISTER = st.sampled_from([0, 4, 8, 12])
COUNTER = st.sampled_from([0, 1, 7])


@st.composite
def lines(draw, with_bits):
    form = draw(st.sampled_from(ARITHMETIC + ORDERING + ON_CHIP * 2 + GLOBAL * 2))
    control = bits(draw(st.integers(1, 6)), draw(COUNTER), draw(COUNTER), draw(st.integers(0, 3)))
    return Line(
        form.format(draw(REGISTER), draw(REGISTER), draw(REGISTER)),
        at=(HEAP if form in GLOBAL else 0) + 136 * draw(st.integers(0, 40)),
        stride=draw(st.sampled_from([0, 8, 72, 128])),
        mask=0xFFFFFFFF if form in ORDERING else draw(st.sampled_from([0, 1, 0xFF00, 0xFFFFFFFF])),
        control=control if with_bits else None,
    )


@st.composite
def kernels(draw):
    program = draw(st.lists(lines(draw(st.booleans())), min_size=4, max_size=25))
    warps, blocks = draw(st.integers(1, 6)), draw(st.integers(1, 4))
    return Handmade(
        [[[replace(line, at=line.at + 640 * (block + warp)) for line in program] for warp in range(warps)]
         for block in range(blocks)]
    )  # fmt: skip


@st.composite
def pipelines(draw):
    """Each block's producer multicasts its share of every tile to a cluster's consumers."""
    cluster, stages, consumers = draw(st.integers(1, 2)), draw(st.integers(1, 3)), draw(st.integers(1, 4))
    size, tiles = draw(st.sampled_from([16, 400, 2048])), draw(st.integers(1, 5))
    work = [wgmma(draw(st.sampled_from([8, 64]))), *draw(st.lists(lines(False), max_size=4))]
    work = [line for line in work if "BAR.SYNC" not in getattr(line, "text", "")]
    meet, ranks = ["UCGABAR_ARV", "UCGABAR_WAIT"], [rank << RANK_SHIFT for rank in range(cluster)]

    def block(number):
        own = ranks[number % cluster]
        producer = [
            init(own + 16 * i + 8 * empty, consumers * cluster if empty else 1)
            for i in range(stages)
            for empty in (0, 1)
        ]
        producer, consumer = [*producer, *meet], [*meet]
        for tile in range(tiles):
            full, parity = 16 * (tile % stages), tile // stages % 2
            copy = bulk_load(
                HEAP + 400 * (tile + number), size, *(each + full for each in ranks), descriptor=HEAP
            )
            producer += [*wait(own + full + 8, 1 - parity), arrive(own + full, size * cluster), copy]
            consumer += [*wait(own + full, parity), *work, "WARPGROUP.DEPBAR.LE gsb0, 0x0"]
            consumer += [arrive(each + full + 8, is_remote=each != own) for each in ranks]
        consumer += [Line("LD.E R0, [R2]", ranks[-1], stride=36, is_remote=own != ranks[-1])]
        consumer += [bulk_store(HEAP + 4000 * number, size), "UTMACMDFLUSH", "DEPBAR.LE SB0, 0x0"]
        return [[*each, *meet] for each in (producer, *[consumer] * consumers)]

    return Handmade([block(number) for number in range(cluster * draw(st.integers(1, 3)))], cluster=cluster)


SMALL = st.sampled_from([1, 2, 5])
CONFIGS = st.fixed_dictionaries(
    {
        "sm.count": SMALL,
        "sm.gpcs": SMALL,
        "sm.subcores": st.sampled_from([1, 3, 4]),
        "sm.max_blocks": SMALL,
        "sm.scheduler": st.sampled_from(["oldest-block", "gty", "gto", "lrr", "two-level"]),
        "sm.barrier_latency": st.sampled_from([2, 20]),
        "fetch.prefetch": st.sampled_from([0, 8]),
        "fetch.l0_size": st.sampled_from(["128B", "4KiB"]),
        "constant.size": st.sampled_from(["64B", "2KiB"]),
        "mio.queue": SMALL,
        "mio.lg_queue": SMALL,
        "mio.lsu_slots": SMALL,
        "mio.lg_slots": SMALL,
        "l2.coalescing": SMALL,
        "l1.size": st.sampled_from([8192 + 256, 32768]),
        "shared.carveouts": st.just([8192]),
        "l1.outstanding": st.sampled_from([1, 7, 500]),
        "l1.miss_queue": st.sampled_from([1, 32]),
        "crossbar.request_slots": st.sampled_from([1, 7, 96]),
        "crossbar.latency": st.sampled_from([1, 60]),
        "crossbar.gpc_request_bytes": st.sampled_from([7, 256]),
        "l2.slices": st.sampled_from([2, 3, 7]),
        "l2.partitions": st.sampled_from([1, 2]),
        "l2.size": st.sampled_from([3000, 1 << 20]),
        "l2.partial_share": st.sampled_from([None, 0, 0.5]),
        "l2.dirty_share": st.sampled_from([None, 0.5]),
        "l2.array_bytes": st.sampled_from([None, 128]),
        "l2.ways": st.sampled_from([1, 3]),
        "l2.clock": st.sampled_from(["700MHz", "1.9GHz"]),
        "l2.replacement": st.sampled_from(["lru", "fifo", "random"]),
        "dram.channels": SMALL,
        "dram.queue": SMALL,
        "dram.requests_per_slice": SMALL,
        "dram.refresh_time": st.sampled_from(["0ns", "300ns"]),
    }
).map(gpu)
VARIANTS = st.builds(
    lambda config, changes: config.with_changes(changes),
    CONFIGS,
    st.fixed_dictionaries(
        {
            "sm.issue_width": st.sampled_from([1, 2]),
            "sm.tensor_queue": st.sampled_from([0, 20]),
            "sm.tensor_clock_ratio": st.sampled_from([1, 0.5]),
            "l1.line_size": st.sampled_from([32, 64, 128, 256]),
            "l1.fill_size": st.sampled_from([32, 128]),
            "l1.write_policy": st.sampled_from(["through", "around", "back"]),
            "l1.prefetcher": st.sampled_from([None, "next-line"]),
            "l1.bypass": st.sampled_from([False, False, True]),
            "l2.size": st.sampled_from([6000, 1 << 20]),
            "l2.line_size": st.sampled_from([32, 128, 256]),
            "l2.prefetcher": st.sampled_from([None, "next-line"]),
            "l2.prefetch_copies": st.booleans(),
            "l2.bypass": st.sampled_from([False, False, True]),
        }
    ),
)

WITH_CLUSTERS = st.builds(
    lambda config, changes: config.with_changes(changes),
    VARIANTS,
    st.fixed_dictionaries(
        {
            "sm.count": st.sampled_from([2, 5]),
            "cluster.groups": st.sampled_from([[2], [3, 1]]),
            "cluster.latency": st.sampled_from([2, 40]),
            "cluster.bytes_per_cycle": st.sampled_from([5, 64]),
            "mio.mma_slots": SMALL,
            "tma.latency": st.sampled_from([2, 100]),
            "tma.line_interval": st.sampled_from([0.3, 4]),
            "tma.queue": SMALL,
            "tma.outstanding": SMALL,
        }
    ),
)


def simulate(kernel, config, look_ahead=NEVER):
    """The second of two launches, so that what the GPU keeps is part of it."""
    options = Options(timeline=(0,), probes=("issue", "l1", "l2", "dram", "blocks"))
    with Gpu(config, look_ahead) as gpu:
        run_detailed([(1, kernel)], gpu, options, lambda _: None)
        return run_detailed([(2, kernel)], gpu, options, lambda _: None)[0]


@settings(max_examples=100)
@given(kernels(), CONFIGS | VARIANTS)
def test_running_ahead_changes_nothing(kernel, config):
    ahead, stepped = simulate(kernel, config), simulate(kernel, config, look_ahead=1)
    assert ahead == stepped


@settings(max_examples=40)
@given(pipelines(), WITH_CLUSTERS)
def test_neither_running_ahead_nor_forwarding_changes_a_pipeline(kernel, config):
    ahead, stepped = simulate(kernel, config), simulate(kernel, config, look_ahead=1)
    assert ahead == stepped
    assert simulate(kernel, config.with_changes({"insert.below_l1": "forwarding"})).cycles == ahead.cycles


@gpusim.register("forwarding")
class Forwarding(gpusim.Component):
    def run(self, env, above, below):
        env.process(gpusim.forward(below.replies, above.replies))
        yield from gpusim.forward(above.requests, below.requests)


@settings(max_examples=60)
@given(
    kernels(),
    CONFIGS | VARIANTS,
    st.sets(st.sampled_from(["below_l1", "above_l2", "below_l2"]), min_size=1),
    st.integers(1, 2),
)
def test_components_that_only_forward_change_nothing(kernel, config, places, count):
    forwarded = config.with_changes({f"insert.{place}": ["forwarding"] * count for place in places})
    assert simulate(kernel, forwarded) == simulate(kernel, config)


@settings(max_examples=100)
@given(kernels(), CONFIGS)
def test_everything_is_conserved_and_repeats(kernel, config):
    record = simulate(kernel, config)
    steps = [step for block in kernel.blocks() for warp in block.warps for step in warp.steps]
    count = record.counters

    assert record.warp_instructions == record.stalls["selected"] == len(steps)
    assert record.thread_instructions == sum(step.mask.bit_count() for step in steps)
    assert sum(record.stalls.values()) == record.warp_cycles
    assert sum(sum(row.stalls.values()) for row in record.instructions) == record.warp_cycles
    assert (
        count["l1.load_sectors"] == count["l1.load_hits"] + count["l1.load_merged"] + count["l1.load_misses"]
    )
    assert (
        count["l2.read_sectors"] == count["l2.read_hits"] + count["l2.read_merged"] + count["l2.read_misses"]
    )
    assert count["l2.write_sectors"] == count["l2.write_hits"] + count["l2.write_misses"]
    assert count["l1.load_misses"] == count["l2.read_sectors"]
    assert count["l1.store_sectors"] - count["l1.store_merged"] == count["l2.write_sectors"]
    assert count["l1.atomic_sectors"] == count["l2.atomic_sectors"]
    assert all(sum(values) == count[name] for name, values in record.samples.counters.items())
    lengths = np.diff([0, *record.samples.end_cycles])
    over_time = {state: round(lengths @ warps) for state, warps in record.samples.warps.items()}
    assert over_time == {state: cycles for state, cycles in record.stalls.items() if cycles}
    assert count["crossbar.requests"] == count["crossbar.replies"]
    assert count["dram.read_bytes"] == 32 * count["l2.fill_sectors"]
    assert count["dram.write_bytes"] == 32 * count["l2.writeback_sectors"]
    assert simulate(kernel, config) == record
