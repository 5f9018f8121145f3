"""The microbenchmarks to run on a device, by the names that their timings are stored under."""

from collections.abc import Iterator
from dataclasses import replace

from gpusim.calibrate.tune.measurements import Device
from gpusim.calibrate.tune.probe import Call, Probe
from gpusim.config import Config
from gpusim.config.derived import is_warpgroup_shape, mma_shapes
from gpusim.isa.mma import fragment_registers
from gpusim.isa.opcode import Mma

Named = Iterator[tuple[str, Probe]]

PIPES = ("int", "imad", "fp32", "fp16", "fp64", "sfu")
L1_STEP_KIB = 16
CONSTANT_KIB = (1, 2, 4, 8)
JUMPS = (8, 24, 80, 160)  # Each takes 1.3 KiB of code.
BURST = 48
_SCATTERED = {"STRIDE": 33 * 128, "HOP": 1}  # Each node in another slice and DRAM row.


def plan(device: Device, base: Config, scale: int) -> dict[str, Probe]:
    """`base` says which MMA shapes to try and how far to look for the L1's size."""
    return dict(
        [
            *_pipes(device, base, scale),
            *_tensor(device, base, scale),
            *_inside_the_sm(base, scale),
            *_latencies(base, min(scale, 4)),
            *_bandwidths(device, min(scale, 16)),
            *_launches(device, min(scale, 64)),
        ]
    )


def _pipes(device: Device, base: Config, scale: int) -> Named:
    for pipe in PIPES:
        call = Call("pipes.cu", "latency", {"PIPE": f"{pipe}_pipe"}, steps=scale)
        chained = replace(call, defines={"PIPE": "unpaired_pipe"}) if pipe == "fp16" else call
        yield f"pipes.{pipe}.latency", Probe(chained, 256)
        busy = replace(call, kernel="interval", threads=2 * 32 * base.sm.subcores)
        yield f"pipes.{pipe}.interval", Probe(busy, 2 * 256)  # The work of one sub-core.
        if pipe == "fp32":
            yield "clock.plain", _on_every_sm(busy, device, scale)


def timed_types(base: Config) -> list[str]:
    """Block-scaled MMAs have no microbenchmark, and keep the preset's timing."""
    return [each for each in base.tensor if each not in ("mxfp8_f32", "fp4_f32")]


def timed_mmas(base: Config) -> list[tuple[str, str]]:
    """Types and shapes. A warpgroup's keep the preset's timing too."""
    mmas = [(types, shape) for types in timed_types(base) for shape in mma_shapes(base, types)]
    return [(types, shape) for types, shape in mmas if not is_warpgroup_shape(shape)]


def _tensor(device: Device, base: Config, scale: int) -> Named:
    clock = None
    for types, shape in timed_mmas(base):
        call = Call("mma.cu", "latency", mma_defines(types, shape), steps=scale)
        yield f"tensor.{types}.{shape}.latency", Probe(call, 64)
        busy = replace(call, kernel="interval", threads=2 * 32 * base.sm.subcores)
        yield f"tensor.{types}.{shape}.interval", Probe(busy, 2 * 64)
        if types == "f16_f32" and not shape.endswith("_sparse"):
            clock = _on_every_sm(busy, device, scale)
    if clock:
        yield "clock.tensor", clock


def _on_every_sm(call: Call, device: Device, scale: int) -> Probe:
    """A real clock sags under load. One block shows a simulated one."""
    return Probe(replace(call, blocks=device.multiprocessor_count, steps=4 * scale) if scale > 1 else call, 1)


def mma_defines(types: str, shape: str) -> dict[str, object]:
    inputs, accumulator = types.split("_")
    size, sparse, wide = shape.removesuffix("_sparse"), shape.endswith("_sparse"), inputs == "f64"
    a, b, c = (
        count // (2 if wide else 1) for count in fragment_registers(Mma(size, inputs, accumulator, 0, sparse))
    )
    if (inputs, size) == ("f16", "m8n8k4"):  # PTX has all of Volta's steps in one instruction.
        c = 8 if accumulator == "f32" else 4
    name = "e4m3" if inputs == "fp8" else inputs
    # Turing's one-bit shape has only XOR, which Hopper lacks.
    counting = "" if inputs != "b1" else ".xor.popc" if size == "m8n8k128" else ".and.popc"
    operation = f"mma{'.sp' * sparse}.sync.aligned.{size}.row.col"
    return {
        "MMA": f"{operation}.{accumulator}.{name}.{name}.{accumulator}{counting}",
        "A_COUNT": a,
        "B_COUNT": b,
        "C_COUNT": c,
        "SPARSE": int(sparse),
        "WIDE": int(wide),
    }


def _inside_the_sm(base: Config, scale: int) -> Named:
    one_each = 32 * base.sm.subcores  # Threads that give each sub-core a warp.
    yield "shared.latency", Probe(Call("shared.cu", "latency", steps=scale), 64)
    yield "shared.bandwidth", Probe(Call("shared.cu", "bandwidth", threads=512, steps=2 * scale), 512 * 256)
    yield "barrier", Probe(Call("shared.cu", "barrier", threads=one_each, steps=scale), 64)
    for kib in CONSTANT_KIB:
        call = Call("constant.cu", "latency", {"BYTES": kib << 10}, steps=2 * scale)
        yield f"constant.ring.{kib}", Probe(call, 64)
    busy = Call("constant.cu", "interval", {"BYTES": 1024}, threads=2 * one_each, steps=scale)
    yield "constant.interval", Probe(busy, 2 * 64)
    for jumps in JUMPS:
        yield f"fetch.{jumps}", Probe(Call("fetch.cu", "jump", {"JUMPS": jumps}, steps=scale), jumps)
    for space in ("shared", "global"):
        for name, burst in (("one", 1), ("burst", BURST)):
            call = Call("queues.cu", f"{space}_burst", {"BURST": burst}, threads=one_each, steps=scale)
            yield f"queues.{space}.{name}", Probe(call, 1)


def _latencies(base: Config, scale: int) -> Named:
    def chase(kernel: str, ring: dict[str, int], nodes: int, steps: int, cold: bool = False) -> Probe:
        call = Call(
            "chase.cu", kernel, ring, threads=1024 if kernel == "through_l1" else 32, steps=steps, size=nodes
        )
        link = replace(call, kernel="link", blocks=-(-nodes // 256), threads=256)
        return Probe(call, 32, data_bytes=nodes * ring["STRIDE"], prepare=link, cold=cold)

    for kib in range(L1_STEP_KIB, 3 * base.l1.size // 2048, L1_STEP_KIB):
        # Long hops let a short chase sample the whole ring.
        yield f"l1.ring.{kib}", chase("through_l1", {"STRIDE": 128, "HOP": 101}, 8 * kib, 4)
    steps = 16 * scale
    # The second lap finds every line in the near half. A first lap finds each where it was left.
    yield "l2.near", chase("past_l1", _SCATTERED, 8 * steps, steps // 4)
    yield "l2.home", chase("past_l1", _SCATTERED, 64 * steps, steps)
    yield "dram.latency", chase("past_l1", _SCATTERED, 64 * steps, steps, cold=True)
    yield "dram.sectors", chase("past_l1", {"STRIDE": 32, "HOP": 1}, 32 * steps, steps // 2, cold=True)


def _bandwidths(device: Device, scale: int) -> Named:
    def stream(kernel: str, blocks: int, pieces: int, steps: int, lap: int = 1) -> Probe:
        call = Call("stream.cu", kernel, {"PIECES": pieces}, blocks, 1024, steps, lap)
        step_bytes = blocks * 1024 * 16 * pieces
        warm_up = replace(call, steps=1) if (kernel, lap) == ("read", 1) else None
        return Probe(call, step_bytes, data_bytes=lap * step_bytes, prepare=warm_up, cold=lap > 1)

    sms = device.multiprocessor_count
    for kernel in ("read", "write"):
        yield f"sm.{kernel}", stream(kernel, 1, 4, 2 * scale**2)
        yield f"l2.{kernel}", stream(kernel, sms, 2, 2 * scale**2)
    yield "dram.read", stream("read", sms, 2, 4 * scale, lap=8 * scale)
    blocks = min(sms, 16)
    for name, words in (("line", 32), ("word", 1)):
        call = Call("atomics.cu", "reduce", {}, blocks, 256, 2 * scale**2, words)
        yield f"atomics.{name}", Probe(call, blocks * 8 * 4)


def _launches(device: Device, scale: int) -> Named:
    sms, empty = device.multiprocessor_count, Call("launch.cu", "empty")
    yield "launch.kernel", Probe(replace(empty, launches=scale), 1, "launches")
    yield "launch.block", Probe(replace(empty, blocks=32 * sms * scale), 1, "blocks")
    # With all the shared memory, an SM holds one block at a time.
    alone = device.max_shared_memory_per_multiprocessor - device.reserved_shared_memory_per_block
    yield "launch.turnover", Probe(replace(empty, blocks=16 * sms * scale, shared_bytes=alone), 1, "blocks")
