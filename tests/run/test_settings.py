"""Every key moves a kernel that uses its part as its name says, and leaves the others as they are."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple, get_args

import pytest
from bench import HEAP, Handmade, Line, bits, bulk_store, chase, gpu, wgmma, workload

import gpusim
from gpusim.config.schema import Architecture
from gpusim.trace.kernel import HostCopy

STRONG = "LDG.E.STRONG.GPU"


def one(program, warps=1, blocks=1, **header):
    return [Handmade([[program] * warps] * blocks, **header)]


def each_warp(program, warps, blocks=1):
    return [Handmade([[program(block * warps + warp) for warp in range(warps)] for block in range(blocks)])]


def pipe(opcode, file="R"):
    """Dependent instructions, and then independent ones."""
    chain = [f"{opcode} {file}8, {file}8, {file}10"] * 4
    return one([*chain, *(f"{opcode} {file}{12 + 2 * i}, {file}40" for i in range(8))])


def loads(addresses, opcode="LDG.E", **options):
    return [Line(f"{opcode} R{8 + i % 24}, [R2]", at=HEAP + at, **options) for i, at in enumerate(addresses)]


def stores(addresses, **options):
    return [Line("STG.E [R2], R0", at=HEAP + at, **options) for at in addresses]


def twice(addresses, opcode="LDG.E"):
    return one(chase([HEAP + at for at in addresses] * 2, opcode))


# Each kernel, after the parts that it uses beyond those which all do.
MEMORY = "lsu l1 l2 dram"
KERNELS = {
    "int": ("int", pipe("IABS")),
    "imad": ("imad", pipe("IMAD")),
    "fp32": ("fp32", pipe("FADD")),
    "fp16": ("fp16", pipe("HADD2")),
    "fp64": ("fp64", pipe("DADD")),
    "sfu": ("sfu", pipe("MUFU.EX2")),
    "uniform": ("uniform", pipe("UIADD3", "UR")),
    "mixed": (
        "fp32 imad int warps",
        each_warp(lambda w: [f"{('FADD', 'IMAD', 'IABS', 'IABS')[w // 4]} R{i}, R41" for i in range(16)], 16),
    ),
    "unfair": ("warps", one(["NOP"] * 20, 8)),
    "burst": ("sfu", one([f"MUFU.EX2 R{i}, R40" for i in range(8)])),
    "banks": (
        "fp32",
        one([f"FFMA R{i % 8 + 60}, R{3 * i % 30}, R{3 * i % 30 + 1}, R{3 * i % 30 + 2}" for i in range(24)]),
    ),
    "bits": ("fp32 bits", one([Line("FADD R0, R0, R1", control=bits(9))] * 2)),
    "tensor": ("tensor", one([f"HMMA.16816.F32 R{i}, R40, R44, R{i}" for i in (0, 0, 4, 8, 12, 16)])),
    "predicate": ("int predicate", one(["ISETP.GE.AND P0, PT, R0, R1, PT", "@P0 IABS R0, R1"])),
    "jumps": ("code", one([Line("BRA 0x0", pc=pc) for pc in (0, 0x800, 0x1000, 0x1800)] * 3)),
    "long": ("code", one(["NOP"] * 200)),
    "branches": ("", one(["BSSY B0, 0x0"] * 4)),
    "barrier": ("lsu barrier", one(["BAR.SYNC 0x0", "NOP"], 2)),
    "special": ("special", one(["S2R R0, SR_CTAID.X", "S2R R0, SR_CTAID.Y"])),
    "barriers": ("lsu barrier warps", one(["BAR.SYNC 0x0"] * 4, 16)),
    "table": ("constant code l2 dram", one([Line("LDC R0, c[0x3][R0]", at=3 << 16, stride=256)] * 2)),
    "gaps": (MEMORY, one(stores(range(0, 64 << 10, 256), stride=8))),
    "constant": (
        "constant code l2 dram",
        one([Line("LDC R0, c[0x3][R0]", at=(3 << 16) + 64 * (i % 3), stride=4) for i in range(6)]),
    ),
    "operands": (
        "constant code l2 dram uniform",
        one([Line("ULDC UR4, c[0x3][UR5]", at=(3 << 16) + 256 * (i % 3), stride=0) for i in range(6)]),
    ),
    "fence": (MEMORY + " fence", one(["MEMBAR.SC.GPU", "NOP"])),
    "beside wgmma": ("lsu shared wgmma tensor fp32", one([wgmma(), *(f"FADD R{i}, R20" for i in range(16))])),
    "texture": ("lsu texture", one(["TEX R0, R0, R2"] * 2)),
    "shared": ("lsu shared", one([Line(f"LDS.128 R{4 * i}, [R60]", stride=16) for i in range(12)])),
    "conflicts": ("lsu shared", one([Line("STS [R1], R2", stride=128)] * 16)),
    "overwrite": ("lsu shared", one([Line("STS [R1], R2"), Line("LDS R2, [R3]")] * 4)),
    "blocks": ("blocks warps", one(["NANOSLEEP 0x100"], warps=2, blocks=12, shared_bytes=1000)),
    "short blocks": ("blocks warps", one(["NOP"], blocks=24)),
    "l1 hits": (MEMORY, twice(range(0, 4096, 128))),
    "l1 sparse": (MEMORY, twice(range(0, 16384, 512))),
    "l1 sets": (MEMORY, twice(range(0, 4 * 8192, 8192))),
    "l1 cycle": (MEMORY, twice(range(0, 10 << 10, 128))),
    "beside shared": (
        MEMORY,
        one(chase([HEAP + at for at in range(0, 10 << 10, 128)] * 2), 16, shared_bytes=1024),
    ),
    "sectors": (MEMORY + " int", one(chase(HEAP + 32 * i for i in range(16)))),
    "scattered": (MEMORY, one(loads([0] * 24, stride=132))),
    "strided": (MEMORY, one([*stores([0], stride=128), *loads([0] * 4, stride=128), *loads([1 << 20])])),
    "stream": (MEMORY, each_warp(lambda w: loads(range(w << 12, w + 1 << 12, 128)), 4, 2)),
    "random": (MEMORY, one(loads([(i * i * 9973 % 4096) << 12 for i in range(12)], stride=5 << 14))),
    "rows": (MEMORY, one(loads([(i % 2 << 15) + i // 2 * 128 for i in range(8)] * 1, STRONG))),
    "row": (MEMORY, one(chase(range(HEAP, HEAP + 8192, 256)))),
    "camping": (MEMORY, one(loads(range(0, 64 << 11, 1 << 11)))),
    "l2 hits": (MEMORY, twice(range(0, 16384, 128), STRONG)),
    "l2 sparse": (MEMORY, twice(range(0, 1 << 16, 512), STRONG)),
    "l2 sets": (MEMORY, twice([i * i << 12 for i in range(48)], STRONG)),
    "l2 cycle": (MEMORY, twice(range(0, 40 << 10, 128), STRONG)),
    "l2 stream": (MEMORY + " copy", [HostCopy(HEAP, 8192), *one(loads(range(0, 8192, 128), STRONG), 2, 2)]),
    "same line": (MEMORY, one(loads([0] * 8, STRONG), 4, 2)),
    "same lines": (
        MEMORY + " copy",
        [HostCopy(HEAP, 4096), *each_warp(lambda w: ["NOP"] * 12 * w + loads([0], STRONG, stride=128), 1, 2)],
    ),
    "stores": (MEMORY, each_warp(lambda w: stores(range(w << 14, w + 1 << 14, 128)), 2, 2)),
    "rewrites": (MEMORY, one(stores([0] * 40))),
    "struct": (
        MEMORY,
        one([line for at in (0, 4, 8, 12) for line in (*stores([at], stride=16), "NANOSLEEP 0x10")]),
    ),
    "copy": (
        MEMORY,
        one([line for i in range(400) for line in (*loads([i << 7]), *stores([(1 << 20) + (i << 7)]))]),
    ),
    "atomics": (MEMORY + " atomics", one([Line("RED.E.ADD.F32 [R2], R0", at=HEAP, stride=0)] * 8)),
    "prefetch": (
        MEMORY + " prefetch",
        one(
            [
                Line("CCTL.E.PF2 [R2]", at=HEAP, stride=512),
                "NANOSLEEP 0x400",
                *chase(range(HEAP, HEAP + 4096, 512)),
            ]
        ),
    ),
    "wgmma": ("lsu shared wgmma tensor", one([wgmma(16)] * 12)),
    "bulk": (MEMORY + " tma", one([bulk_store(HEAP + 1024 * i, 1024) for i in range(8)])),
    "bulk bits": (
        MEMORY + " tma bits",
        one([replace(bulk_store(HEAP, 1024), control=bits(read=0, wait=1))] * 8),
    ),
    "cluster": (
        MEMORY + " shared cluster blocks",
        [
            Handmade(
                [[[Line("ST.E [R2], R0", at=rank << 24, is_remote=True)] * 8] for rank in (1, 0, 1, 0)],
                cluster=2,
            )
        ],
    ),
    "two kernels": (MEMORY + " kernels", [*one(chase([HEAP])), *one(chase([HEAP]), stream=1)]),
}
BASE = {
    "fetch.prefetch": 2,
    "l1.size": "16KiB",
    "shared.carveouts": ["8KiB"],
    "l2.size": "32KiB",
    "l2.ways": 4,
    "launch.queued_blocks": 1,
}
HALVES = {"l2.partitions": 2, "sm.gpcs": 2}
ONE_BANK = {"dram.banks": 1, "dram.channels": 1}


class Effect(NamedTuple):
    value: object
    part: str | None  # None if every kernel uses it.
    kernel: str
    figure: str = "time_us"
    rises: bool = True
    base: dict | tuple = ()


def slower(value, part, kernel, base=()):
    return Effect(value, part, kernel, base=base)


def faster(value, part, kernel, base=()):
    return Effect(value, part, kernel, rises=False, base=base)


def more(figure, value, part, kernel, base=()):
    return Effect(value, part, kernel, figure, base=base)


def less(figure, value, part, kernel, base=()):
    return Effect(value, part, kernel, figure, rises=False, base=base)


@gpusim.register("one-sm")
class OneSm(gpusim.BlockScheduler):
    def select(self, waiting, sms, cycle):
        return (waiting[0], sms[0]) if sms[0].number == 0 else None


@gpusim.register("late")
class Late(gpusim.Component):
    def run(self, env, above, below):
        env.process(gpusim.forward(below.replies, above.replies))
        while True:
            request = yield above.requests.get()
            yield env.timeout(1)
            yield below.requests.put(request)


EFFECTS = {
    "compute_capability": faster(7.5, "bits", "bits"),  # The stall counts of 9 no longer hold.
    "sm.count": slower(1, "blocks l2", "blocks"),
    "sm.gpcs": faster(2, "l2", "stream", {"crossbar.gpc_reply_bytes": 8}),
    "sm.clock": faster("2GHz", None, "fp32"),
    "sm.tensor_clock_ratio": slower(0.5, "tensor", "tensor"),
    "sm.subcores": slower(1, "warps lsu constant", "mixed"),
    "sm.issue_width": faster(2, "warps l2", "mixed"),
    "sm.scheduler": more("not_selected", "lrr", "warps", "unfair"),
    "sm.dependences": faster("scoreboard", "bits", "bits"),
    "sm.max_warps": slower(16, "blocks", "short blocks", {"sm.count": 1, "shared.reserved": 0}),
    "sm.max_blocks": slower(1, "blocks", "blocks"),
    "sm.registers": slower(16384, "blocks", "short blocks", {"sm.count": 1, "shared.reserved": 0}),
    "sm.register_unit": slower(4096, "blocks", "short blocks", {"sm.count": 1, "shared.reserved": 0}),
    "sm.register_banks": more("sm.register_conflicts", 1, "fp32 fp16 fp64 imad int", "banks"),
    "sm.predicate_latency": slower(30, "predicate", "predicate"),
    "sm.jump_latency": slower(30, None, "jumps"),
    "sm.tensor_queue": less("math_pipe_throttle", 40, "tensor", "tensor"),
    "sm.accumulator_stall": more("dispatch_stall", 2, "wgmma", "beside wgmma"),
    "sm.barrier_latency": slower(60, "barrier", "barrier"),
    "sm.barrier_interval": slower(9, "barrier", "barriers"),
    **{
        f"pipes.{name}.{key}": slower(37, name, name)
        for name in ("int", "imad", "fp32", "fp16", "fp64", "sfu", "uniform")
        for key in ("latency", "interval")
    },
    "pipes.branch.latency": slower(37, None, "jumps"),
    "pipes.branch.interval": slower(37, None, "branches"),
    "pipes.sfu.queue": more("mio_throttle", 1, "sfu", "burst"),
    "pipes.imad.shares": faster(None, "imad", "mixed", {"pipes.fp32.interval": 4, "pipes.imad.interval": 4}),
    "tensor.f16_f32.m16n8k16.latency": slower(50, "tensor", "tensor"),
    "tensor.f16_f32.m16n8k16.interval": slower(20, "tensor", "tensor"),
    "fetch.l0_size": slower("512B", None, "jumps"),
    "fetch.l1_size": slower("128B", None, "jumps", {"fetch.l0_size": "128B"}),
    "fetch.l1_latency": slower(50, None, "long"),
    "fetch.miss_latency": slower(200, None, "long"),
    "fetch.cold_latency": slower(900, None, "long"),
    "fetch.prefetch": slower(0, None, "long"),
    "fetch.gpc_size": slower("512B", None, "long"),
    "fetch.gpc_interval": slower(90, None, "long"),
    "constant.tags": slower(2, "constant", "operands"),
    "constant.index_latency": slower(50, "constant", "operands"),
    "constant.outstanding": slower(1, "constant", "table"),
    "constant.gpc_interval": slower(90, "constant", "table"),
    "mio.adu_slots": slower(1, "barrier constant", "barriers"),
    "shared.headroom": slower(
        2,
        "l1 blocks",
        "beside shared",
        {"shared.carveouts": ("4KiB", "8KiB"), "sm.max_blocks": 8, "shared.reserved": 0},
    ),
    "l1.reserved": slower("6KiB", "l1", "l1 hits"),
    "l1.outstanding_writes": slower(2, "l1", "stores"),
    "l2.array_bytes": slower(4, "l2", "l2 stream"),
    "l2.request_bytes": slower(1, "l2", "atomics"),
    "l2.dirty_share": more("dram.write_bytes", 0.25, "l2", "stores"),
    "l2.partial_share": more("dram.read_bytes", 0.25, "l2", "gaps"),
    "dram.ecc_share": slower(0.5, "dram", "stream"),
    "constant.size": more("sm.constant_misses", "64B", "constant", "constant"),
    "constant.latency": slower(60, "constant", "constant"),
    "constant.miss_latency": slower(900, "constant", "constant"),
    "constant.interval": slower(20, "constant", "constant"),
    "mio.queue": more("mio_throttle", 1, "lsu constant", "conflicts"),
    "mio.lg_queue": more("lg_throttle", 1, "l1 texture", "scattered"),
    "mio.lsu_slots": slower(1, "lsu", "shared"),
    "mio.lg_slots": slower(1, "l1 texture warps", "rewrites"),
    "mio.operand_interval": slower(30, "lsu", "shared"),
    "mio.read_latency": slower(90, "lsu", "overwrite"),
    "mio.interval": slower(30, "lsu", "shared"),
    "mio.return_bytes": slower(8, "lsu", "shared"),
    "mio.special_latency": slower(90, "special", "special"),
    "mio.transit": faster(2, None, "shared", {"mio.lsu_slots": 1}),
    "shared.carveouts": slower(("2KiB",), "blocks l1", "blocks"),
    "shared.reserved": slower("4KiB", "blocks", "blocks"),
    "shared.unit": slower("8KiB", "blocks", "blocks"),
    "shared.latency": faster(8, "shared", "shared"),
    "l1.size": faster("64KiB", "l1", "l1 cycle"),
    "l1.line_size": less("l1.load_hits", 512, "l1", "l1 sparse"),
    "l1.fill_size": more("l1.load_hits", 128, "l1", "sectors"),
    "l1.ways": less("l1.load_hits", 1, "l1", "l1 sets", {"l1.hash": "modulo"}),
    "l1.hash": less("l1.load_hits", "modulo", "l1", "l1 sparse"),
    "l1.replacement": more("l1.load_hits", "random", "l1", "l1 cycle"),
    "l1.prefetcher": faster("next-line", "l1", "l1 hits"),
    "l1.write_policy": less("l2.write_sectors", "back", "l1", "rewrites"),
    "l1.bypass": slower(True, "l1", "l1 hits"),
    "l1.perfect": faster(True, "l1", "stream"),
    "l1.banks": slower(1, "l1", "scattered"),
    "l1.latency": faster(8, "l1", "l1 hits"),
    "l1.texture_latency": faster(8, "texture", "texture"),
    "l1.tags_per_cycle": slower(1, "l1", "scattered"),
    "l1.bytes_per_cycle": slower(16, "lsu", "shared"),
    "l1.data_queue": slower(0, "l1", "strided"),
    "l1.write_buffer": less("l1.store_merged", 0, "l1", "struct"),
    "l1.write_linger": less("l1.store_merged", 1, "l1", "struct"),
    "l1.miss_queue": more("lg_throttle", 1, "l1", "rewrites", {"crossbar.sm_request_bytes": 4}),
    "l1.outstanding": slower(4, "l1", "stream"),
    "tensor.f16_f32.m64n256k16.latency": slower(900, "wgmma", "wgmma"),
    "tensor.f16_f32.m64n256k16.interval": slower(900, "wgmma", "wgmma"),
    "mio.mma_slots": slower(1, "wgmma", "wgmma"),
    "tma.latency": slower(400, "tma", "bulk"),
    "tma.line_interval": slower(30, "tma", "bulk"),
    "tma.copy_interval": slower(300, "tma", "bulk"),
    "tma.queue": more("long_scoreboard", 1, "tma", "bulk bits", {"tma.copy_interval": 300}),
    "tma.outstanding": slower(2, "tma", "bulk"),
    "cluster.groups": slower((2, 1, 1), "cluster", "cluster", {"sm.count": 4, "sm.max_blocks": 1}),
    "cluster.latency": slower(400, "cluster", "cluster", {"sm.max_blocks": 1}),
    "cluster.bytes_per_cycle": slower(1, "cluster", "cluster"),
    "cluster.gpc_bytes_per_cycle": slower(1, "cluster", "cluster"),
    "crossbar.clock": slower("500MHz", "l2", "l2 hits"),
    "crossbar.latency": faster(2, "l2", "l2 hits"),
    "crossbar.read_bytes": slower(256, "l2", "l2 stream"),
    "crossbar.request_slots": slower(2, "l2", "stream"),
    "crossbar.sm_request_bytes": slower(4, "l2", "rewrites"),
    "crossbar.sm_reply_bytes": slower(4, "l2", "l2 stream"),
    "crossbar.gpc_request_bytes": slower(4, "l2", "rewrites"),
    "crossbar.gpc_reply_bytes": slower(4, "l2", "l2 stream"),
    "l2.size": faster("1MiB", "l2", "l2 cycle"),
    "l2.slices": slower(1, "l2", "l2 stream"),
    "l2.partitions": slower(2, "l2", "l2 hits"),
    "l2.ways": less("l2.read_hits", 1, "l2", "l2 sets"),
    "l2.line_size": less("l2.read_hits", 512, "l2", "l2 sparse"),
    "l2.replacement": more("l2.read_hits", "random", "l2", "l2 cycle"),
    "l2.prefetcher": faster("next-line", "l2", "l1 hits"),
    "l2.bypass": slower(True, "l2", "l2 hits"),
    "l2.perfect": faster(True, "l2", "stream"),
    "l2.hash": slower("modulo", "l2", "camping"),
    "l2.interleave": slower("8KiB", "l2", "l2 stream"),
    "l2.clock": faster("2GHz", "l2", "l2 hits"),
    "l2.latency": slower(90, "l2", "l2 hits"),
    "l2.bytes_per_clock": slower(4, "l2", "l2 stream"),
    "l2.atomic_interval": slower(50, "atomics", "atomics"),
    "l2.atomic_latency": slower(9, "atomics", "atomics"),
    "l2.coalescing": more("l2.coalesced_sectors", 4, "l2", "same line"),
    "l2.coalescer_entries": less("l2.coalesced_sectors", 1, "l2", "same lines", {"l2.coalescing": 4}),
    "l2.fill_size": faster(128, "l2", "sectors"),
    "l2.prefetch_copies": slower(False, "prefetch", "prefetch", HALVES),
    "l2.fabric_latency": slower(200, "l2", "l1 hits", HALVES),
    "l2.fence_latency": slower(200, "fence", "fence"),
    "l2.fabric_bytes": slower(1, "l2", "stream", HALVES),
    "l2.between_kernels": slower("cold", "l2", "two kernels"),
    "l2.host_copies": slower("bypass", "copy", "l2 stream"),
    "dram.model": less("dram.row_hits", "fcfs", "dram", "rows", ONE_BANK),
    "dram.channels": slower(1, "dram", "stream"),
    "dram.channel_bits": slower(16, "dram", "stream"),
    "dram.clock": faster("3GHz", "dram", "stream"),
    "dram.banks": slower(1, "dram", "random"),
    "dram.row_size": less("dram.row_hits", 256, "dram", "row"),
    "dram.interleave": slower("1MiB", "dram", "stream"),
    "dram.queue": less("dram.row_hits", 1, "dram", "rows", ONE_BANK),
    "dram.requests_per_slice": slower(1, "dram", "stream"),
    "dram.latency": faster("2ns", "dram", "row"),
    "dram.activate": slower("90ns", "dram", "row"),
    "dram.precharge": slower("90ns", "dram", "random"),
    "dram.row_cycle": slower("300ns", "dram", "random"),
    "dram.row_timeout": less("dram.row_hits", "0ns", "dram", "row"),
    "dram.activate_interval": slower("50ns", "dram", "random"),
    "dram.turnaround": slower("900ns", "dram", "copy"),
    "dram.refresh_interval": slower("500ns", "dram", "stream", {"dram.refresh_time": "100ns"}),
    "dram.refresh_time": slower("900ns", "dram", "copy"),
    "launch.overhead": slower(9, None, "fp32"),
    "launch.block_interval": slower(200, "blocks", "short blocks"),
    "launch.queued_blocks": faster(8, "blocks", "short blocks", {"launch.block_interval": 200}),
    "launch.block_latency": slower(900, None, "blocks"),
    "launch.warp_interval": slower(500, "warps lsu", "mixed"),
    "launch.block_scheduler": slower("one-sm", "blocks l2", "blocks"),
    "launch.overlap_streams": faster(True, "kernels", "two kernels"),
    **{f"insert.{place}": slower("late", "l2", "row") for place in ("below_l1", "above_l2", "below_l2")},
}
# The longest kernels add time, and no part, as bystanders.
BYSTANDERS = [name for name, (parts, _) in KERNELS.items() if "l1" not in parts] + [
    "sectors",
    "stream",
    "atomics",
]


@cache
def config(changes):
    return gpu(BASE | dict(changes))


def simulate(names, changes):
    return gpusim.simulate(workload(*(each for name in names for each in KERNELS[name][1])), config(changes))


def figure(result, name):
    tables = (result.counters, result.stalls)
    return (
        result.time_us if name == "time_us" else next(table[name].sum() for table in tables if name in table)
    )


@cache
def outcome(names, changes):
    return [(each.cycles, each.counters, each.instructions) for each in simulate(names, changes).records]


def test_every_key_is_tried():
    annotations = {name: field.annotation for name, field in Architecture.model_fields.items()}
    sections = {name: (*get_args(each), each)[0] for name, each in annotations.items()}  # Some are optional.
    keys = {
        f"{name}.{key}"
        for name, section in sections.items()
        if hasattr(section, "model_fields")
        and name not in ("pipes", "host", "power")  # Their tests are elsewhere.
        for key in section.model_fields
    }
    assert keys - {"launch.overlap"} <= EFFECTS.keys()  # That one acts in sustained runs.


@pytest.mark.parametrize("key", EFFECTS)
def test_a_key_moves_its_own_kernel_the_right_way_and_no_other(key):
    effect = EFFECTS[key]
    before = tuple(dict(effect.base).items())
    after = (*before, (key, effect.value))
    old, new = (figure(simulate([effect.kernel], each), effect.figure) for each in (before, after))
    assert new > old if effect.rises else new < old

    if effect.part is not None:
        bystanders = [
            name for name in BYSTANDERS if {*effect.part.split()}.isdisjoint(KERNELS[name][0].split())
        ]
        assert outcome(tuple(bystanders), after) == outcome(tuple(bystanders), before)
