"""Every setting changes the result of some workload."""

from dataclasses import replace

import pytest
from bench import HEAP, Handmade, Line, bits, gpu, workload

import gpusim
from gpusim.config.schema import Architecture
from gpusim.trace.kernel import HostCopy

ARITHMETIC = [
    *("FFMA R0, R2, R4, R6", "FFMA R1, R8, R10, R12", "FFMA R0, R0, R14, R16", "IMAD R3, R5, R7, RZ"),
    *(text for opcode in ("IABS", "IMAD", "FADD", "HADD2", "DADD") for text in [f"{opcode} R8, R8, R10"] * 2),
    *(f"{opcode} R{2 * i}, R20" for opcode in ("HADD2", "DADD", "MUFU.EX2", "IABS") for i in range(7)),
    *["MUFU.EX2 R0, R0", "UIADD3 UR4, UR4, 0x1, URZ", "UMOV UR5, UR4", "UMOV UR6, URZ"] * 2,
    *(f"HMMA.16816.F32 R{i}, R20, R24, R{i}" for i in (0, 4, 4)),
    *("ISETP.GE.AND P0, PT, R0, R1, PT", "@P0 BRA 0x0", "BSSY B0, 0x0", "BSSY B1, 0x0", "BSYNC B0"),
    *("S2R R0, SR_TID.X", "TEX R0, R0, R2", "MOV R1, R0", "BAR.SYNC 0x0"),
    *(Line(f"LDC R{i % 3}, c[0x3][R1]", at=(3 << 16) + 64 * (i % 3), stride=0) for i in range(12)),
]
SHARED = [*(Line(f"LDS.128 R{4 * i}, [R30]", stride=16) for i in range(6)), "MOV R30, R20"]
SHARED += [*[Line("STS [R1], R2", stride=128)] * 20, *[Line("STS [R1], R2")] * 8, "MOV R2, RZ"]


def memory(warp):
    def at(i):
        return HEAP + (warp * 5 + i * i) % 61 * 1664

    return [
        Line("LDG.E R0, [R30]", at=HEAP + (1 << 20)),
        *(Line(f"LDG.E R{i % 8}, [R30]", at=at(i % 9), stride=36) for i in range(14)),
        *(Line("STG.E [R30], R9", at=at(i) + 8192, stride=128, mask=0xFFF) for i in range(4)),
        *(Line(f"LDG.E R{i}, [R30]", at=at(i % 2) + 8192, stride=128, mask=0xFFF) for i in range(4)),
        *[Line("STG.E [R30], R9", at=at(0), stride=8)] * 2,
        *[Line("ATOMG.E.ADD.STRONG.GPU PT, R0, [R30], R1", at=HEAP, stride=0)] * 2,
        Line("STG.E [R30], R0", at=at(0), stride=8),
    ]


@pytest.fixture(scope="module")
def kernels():
    loop = [Line("BRA 0x0", pc=pc) for pc in (0, 0x400, 0x800, 0xC00)] * 3
    return workload(
        HostCopy(HEAP, 4096),
        Handmade([[memory(3 * block + warp) for warp in range(3)] for block in range(5)], shared_bytes=1000),
        Handmade([[memory(0)[-9:]]], stream=1),
        Handmade([[ARITHMETIC] * 6], stream=1),
        Handmade([[SHARED] * 2], stream=1),
        Handmade([[loop]] * 12, stream=1),
        Handmade([[[Line("FADD R0, R0, R1", control=bits(9))] * 2]], stream=1),
    )


BASE = {
    "sm.count": 3,
    "sm.gpcs": 2,
    "fetch.prefetch": 2,
    "l1.size": "12KiB",
    "shared.carveouts": ["8KiB"],
    "l2.partitions": 2,
    "l2.size": "32KiB",
    "l2.ways": 4,
    "launch.queued_blocks": 1,
}
CHANGES = {
    "compute_capability": 7.5,
    "sm.count": 2, "sm.gpcs": 1, "sm.clock": "2GHz", "sm.tensor_clock_ratio": 0.5, "sm.subcores": 2,
    "sm.scheduler": "lrr", "sm.dependences": "scoreboard", "sm.max_warps": 6, "sm.max_blocks": 1,
    "sm.registers": 8192, "sm.register_unit": 4096, "sm.register_banks": 1, "sm.predicate_latency": 30,
    "sm.jump_latency": 30, "sm.barrier_latency": 60,
    **{f"pipes.{pipe}.{key}": 37 for pipe in Architecture.model_fields["pipes"].annotation.model_fields
       for key in ("latency", "interval")},
    "pipes.sfu.queue": 1, "pipes.imad.shares": None,
    "tensor.f16_f32.m16n8k16.latency": 50, "tensor.f16_f32.m16n8k16.interval": 20,
    "fetch.l0_size": "256B", "fetch.l1_size": "128B", "fetch.l1_latency": 50, "fetch.miss_latency": 9,
    "fetch.cold_latency": 0, "fetch.prefetch": 0,
    "constant.size": "64B", "constant.latency": 60, "constant.miss_latency": 30, "constant.interval": 20,
    "mio.queue": 1, "mio.lg_queue": 1, "mio.lsu_slots": 1, "mio.lg_slots": 1, "mio.operand_interval": 9,
    "mio.read_latency": 90, "mio.interval": 9, "mio.return_bytes": 8, "mio.special_latency": 90,
    "shared.carveouts": ["2KiB"], "shared.reserved": "4KiB", "shared.unit": "8KiB", "shared.latency": 50,
    "l1.size": "64KiB", "l1.ways": 1, "l1.replacement": "random", "l1.latency": 50, "l1.texture_latency": 200,
    "l1.tags_per_cycle": 1, "l1.bytes_per_cycle": 16, "l1.data_queue": 0, "l1.miss_queue": 1,
    "l1.outstanding": 4, "l1.write_buffer": 0, "l1.write_linger": 5000,
    "crossbar.latency": 90, "crossbar.request_slots": 2, "crossbar.sm_request_bytes": 8,
    "crossbar.sm_reply_bytes": 8, "crossbar.gpc_request_bytes": 8, "crossbar.gpc_reply_bytes": 8,
    "l2.size": "1MiB", "l2.slices": 6, "l2.partitions": 1, "l2.ways": 1, "l2.replacement": "random",
    "l2.hash": "modulo", "l2.interleave": 128, "l2.clock": "2GHz", "l2.latency": 90, "l2.bytes_per_clock": 8,
    "l2.atomic_interval": 9, "l2.atomic_latency": 9, "l2.coalescing": 4, "l2.fill_size": 128,
    "l2.fabric_latency": 9, "l2.fabric_bytes": 4, "l2.between_kernels": "cold", "l2.host_copies": "bypass",
    "dram.model": "fcfs", "dram.channels": 3, "dram.channel_bits": 16, "dram.clock": "3GHz", "dram.banks": 1,
    "dram.row_size": 256, "dram.interleave": 128, "dram.queue": 1, "dram.requests_per_slice": 1,
    "dram.latency": "9ns", "dram.activate": "90ns", "dram.precharge": "90ns", "dram.row_cycle": "300ns",
    "dram.activate_interval": "50ns", "dram.turnaround": "90ns", "dram.refresh_interval": "500ns",
    "dram.refresh_time": "900ns",
    "launch.overhead": 9, "launch.block_interval": 50, "launch.queued_blocks": 0, "launch.block_latency": 90,
    "launch.warp_interval": 50, "launch.overlap_streams": True,
}  # fmt: skip
BASE |= {"dram.refresh_time": "100ns"}


def outcome(kernels, changes):
    return [
        replace(record, notes=[], samples=None)
        for record in gpusim.simulate(kernels, gpu(BASE | changes)).records
    ]


@pytest.fixture(scope="module")
def baseline(kernels):
    return outcome(kernels, {})


def test_every_key_is_tried():
    sections = {name: field.annotation for name, field in Architecture.model_fields.items()}
    keys = {
        f"{name}.{key}"
        for name, section in sections.items()
        if hasattr(section, "model_fields") and name != "pipes"
        for key in section.model_fields
    }
    assert keys <= CHANGES.keys()


@pytest.mark.parametrize("key", CHANGES)
def test_a_setting_changes_some_result(kernels, baseline, key):
    assert outcome(kernels, {key: CHANGES[key]}) != baseline
