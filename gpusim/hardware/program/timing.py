"""How an opcode uses the chip, for one configuration."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from gpusim.config.schema import Architecture, round_trips
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import ticks
from gpusim.hardware.program import stalls
from gpusim.isa.instruction import Instruction
from gpusim.isa.opcode import BULK_COPIES, Action, Opcode, Space, Unit

PIPES: Final = ("int", "imad", "fp32", "fp16", "fp64", "sfu", "uniform", "branch")
# A sub-core's issue ports, after those eight.
TENSOR_PORT: Final = 8
ADU_PORT: Final = 9  # Special registers, and constant loads with no index.
FREE_PORT: Final = 10
MIO_PORT: Final = 11  # These three are queues towards the SM.
MMA_PORT: Final = 12
LG_PORT: Final = 13

# What issuing it does.
FIXED: Final = 0  # Its result is ready after a known time.
MMA: Final = 1
CONSTANT_LOAD: Final = 2
SLEEP: Final = 3
MEMORY: Final = 4  # These go to the SM's LSU,
SHUFFLE: Final = 5
TEXTURE: Final = 6
COMMIT: Final = 7
INVALIDATE: Final = 8
FENCE: Final = 9
COUNTED_FENCE: Final = 10  # It holds only what waits for its counter.
MBARRIER: Final = 11
AFTER_COPIES: Final = 12
BULK_COPY: Final = 13  # from there to its TMA,
BULK_COMMIT: Final = 14
WARPGROUP_MMA: Final = 15  # past its shared memory to the tensor core,
BARRIER: Final = 16  # and to its ADU.
ARRIVE: Final = 17
INDEXED_CONSTANT: Final = 18
CLUSTER_ARRIVE: Final = 19
CLUSTER_WAIT: Final = 20

NONE: Final[i64] = -1

# Looked up once, because an enum's attributes are slow.
LOAD: Final = Action.LOAD
STORE: Final = Action.STORE
ATOMIC: Final = Action.ATOMIC
ASYNC_COPY: Final = Action.ASYNC_COPY
PREFETCH: Final = Action.PREFETCH
DEPBAR: Final = Action.DEPBAR
_CONSTANT: Final = Space.CONSTANT

_FP32: Final = counter("sm.fp32_flops", "sm", "operations", "Single precision. An FMA is two.")
_FLOPS: Final = {
    Unit.FP16: counter("sm.fp16_flops", "sm", "operations", "Half precision, outside the tensor cores."),
    Unit.FP64: counter("sm.fp64_flops", "sm", "operations", "Double precision, outside the tensor cores."),
}

# Kind, port and the state of a warp that waits for it, for the opcodes without a space.
_MIO: Final = {
    Action.SHUFFLE: (SHUFFLE, MIO_PORT, stalls.SHORT_SCOREBOARD),
    Action.TEXTURE: (TEXTURE, LG_PORT, stalls.LONG_SCOREBOARD),
    Action.ASYNC_COMMIT: (COMMIT, LG_PORT, stalls.LONG_SCOREBOARD),
    Action.INVALIDATE: (INVALIDATE, LG_PORT, stalls.LONG_SCOREBOARD),
    Action.FENCE: (FENCE, LG_PORT, stalls.MEMBAR),
    Action.BARRIER: (BARRIER, MIO_PORT, stalls.BARRIER),
    Action.BARRIER_ARRIVE: (ARRIVE, MIO_PORT, stalls.SHORT_SCOREBOARD),
    Action.MBARRIER: (MBARRIER, MIO_PORT, stalls.LONG_SCOREBOARD),
    Action.MBARRIER_AFTER_COPIES: (AFTER_COPIES, LG_PORT, stalls.LONG_SCOREBOARD),
    **dict.fromkeys(BULK_COPIES, (BULK_COPY, MIO_PORT, stalls.LONG_SCOREBOARD)),
    Action.BULK_COMMIT: (BULK_COMMIT, MIO_PORT, stalls.LONG_SCOREBOARD),
    Action.CLUSTER_ARRIVE: (CLUSTER_ARRIVE, MIO_PORT, stalls.SHORT_SCOREBOARD),
    Action.CLUSTER_WAIT: (CLUSTER_WAIT, MIO_PORT, stalls.BARRIER),
}


@final
@mypyc_attr(acyclic=True)
class Timing:
    """The instructions of a kernel that have the same opcode share one."""

    def __init__(
        self,
        opcode: Opcode,
        kind: i64,
        port: i64,
        reason: i64 = stalls.WAIT,
        latency: i64 = 1,
        interval: float = 1,
        transit: i64 = 0,
        wavefronts: i64 = 0,
    ) -> None:
        self.kind: Final = kind
        self.port: Final = port
        self.reason: Final = reason  # The state of a warp that waits for its result.
        self.latency: Final = latency
        self.interval: Final = ticks(interval)
        self.transit: Final = transit  # Cycles on its way to the LSU.
        self.wavefronts: Final = wavefronts  # In which a warpgroup's MMA reads this warp's share of operands.
        self.closes_gate: Final = kind in (BARRIER, FENCE, CLUSTER_WAIT)
        self.frees_when_done: Final = kind in (COUNTED_FENCE, BULK_COPY, BULK_COMMIT)  # Its read counter.
        self.returns_data: Final = opcode.action in (LOAD, ATOMIC)

        # With its addresses, a texture's or surface's access goes through the L1 as any other.
        through_l1 = STORE if opcode.name.startswith("SUST") else LOAD
        self.action: Final = through_l1 if opcode.action is Action.TEXTURE else opcode.action
        self.jumps: Final = opcode.action is Action.JUMP
        # These ask the branch unit even when they do not jump.
        self.reconverges: Final = opcode.name.startswith(("BSYNC", "WARPSYNC", "EXIT"))
        # A barrier that lets arithmetic go on while it waits.
        self.defers: Final = "DEFER_BLOCKING" in opcode.name
        self.is_arithmetic: Final = (
            port <= TENSOR_PORT and reason == stalls.WAIT and opcode.unit is not Unit.BRANCH
        )
        # The second pass of IMAD.WIDE goes through the dispatch too.
        self.replay: Final[i64] = round(interval - interval / opcode.passes)
        self.tries_once: Final = "SPIN" in opcode.name  # Of the lanes at one word, all but one fail at once.
        self.float_bits: Final[i64] = opcode.float_bits
        self.is_known: Final = opcode.known
        self.flops: Final[i64] = opcode.flops
        self.flop_counter: Final = _FLOPS.get(opcode.unit, _FP32)
        self.fma: Final[i64] = 0 if opcode.mma is None else opcode.mma.fma
        self.device_scope: Final = opcode.device_scope
        self.l1_hint: Final[i64] = opcode.l1_hint
        self.l2_hint: Final[i64] = opcode.l2_hint
        self.l2_fetch: Final[i64] = opcode.l2_fetch


def transit(config: Architecture, round_trip: int) -> int:
    """The way from a sub-core to the units that the SM shares is at most half of the way there and back."""
    assert config.mio.transit is not None
    return min(config.mio.transit, round_trip // 2)


def shortest_transit(config: Architecture) -> int:
    return transit(config, min(round_trips(config)))


def is_shared_by_sm(instruction: Instruction) -> bool:
    """Whether an LDC has an index, or an S2R reads a thread's index, which lies in shared memory."""
    if instruction.opcode.space is _CONSTANT:
        return len(instruction.sources) > 0 and instruction.opcode.unit is Unit.MIO
    return instruction.opcode.name == "S2R" and (
        "SR_TID" in instruction.text or "SR_" not in instruction.text
    )


def shared_timing_of(opcode: Opcode, config: Architecture) -> Timing:
    """For such an instruction."""
    if opcode.space is Space.CONSTANT:
        latency = max(2, config.constant.latency)
        return Timing(
            opcode,
            INDEXED_CONSTANT,
            MIO_PORT,
            stalls.SHORT_SCOREBOARD,
            latency,
            transit=transit(config, latency),
        )
    return Timing(
        opcode, SHUFFLE, MIO_PORT, stalls.SHORT_SCOREBOARD, transit=transit(config, config.shared.latency)
    )


def timing_of(opcode: Opcode, config: Architecture) -> Timing:
    """For any other opcode but an MMA or a sleep."""
    if opcode.action in _MIO:
        kind, port, reason = _MIO[opcode.action]
        return _queued(opcode, kind, port, reason, config)
    if opcode.space is Space.CONSTANT:
        latency, interval, port = config.constant.latency, config.constant.interval, ADU_PORT
        if opcode.unit is Unit.UNIFORM:  # LDCU
            interval, port = config.pipes.uniform.interval, PIPES.index("uniform")
        return Timing(opcode, CONSTANT_LOAD, port, stalls.SHORT_SCOREBOARD, latency, interval)
    if opcode.space is Space.SHARED:
        way = transit(config, config.shared.latency)
        return Timing(opcode, MEMORY, MIO_PORT, stalls.SHORT_SCOREBOARD, config.shared.latency, transit=way)
    if opcode.space is not None:
        latency = config.l1.latency
        if opcode.space is Space.GENERIC:
            latency = min(latency, config.shared.latency)
        return Timing(
            opcode, MEMORY, LG_PORT, stalls.LONG_SCOREBOARD, latency, transit=transit(config, latency)
        )
    if opcode.unit is Unit.MIO and opcode.action is not Action.DEPBAR:
        latency = config.mio.special_latency
        if opcode.name.startswith("S2R"):  # That one takes the LSU's much wider path.
            return Timing(opcode, FIXED, FREE_PORT, stalls.SHORT_SCOREBOARD, latency)
        return Timing(opcode, FIXED, ADU_PORT, stalls.SHORT_SCOREBOARD, latency, config.constant.interval)
    if opcode.unit.value in PIPES:
        name = pipe_of(opcode, config)
        pipe = getattr(config.pipes, name)
        reason = stalls.SHORT_SCOREBOARD if pipe.queue else stalls.WAIT
        return Timing(opcode, FIXED, PIPES.index(name), reason, pipe.latency, pipe.interval * opcode.passes)
    return Timing(opcode, FIXED, FREE_PORT)


def counted_fence(opcode: Opcode, config: Architecture) -> Timing:
    return _queued(opcode, COUNTED_FENCE, LG_PORT, stalls.LONG_SCOREBOARD, config)


def pipe_of(opcode: Opcode, config: Architecture) -> str:
    """The XU converts 64-bit types, unless the chip's FP64 rate is lower than that."""
    is_slow = opcode.float_bits == 64 and config.pipes.fp64.interval > config.pipes.sfu.interval
    return "fp64" if is_slow else opcode.unit.value


def _queued(opcode: Opcode, kind: int, port: int, reason: int, config: Architecture) -> Timing:
    latency = _round_trip(kind, port, config)
    return Timing(opcode, kind, port, reason, latency, transit=transit(config, latency))


def _round_trip(kind: int, port: int, config: Architecture) -> int:
    if kind >= BARRIER:
        return config.sm.barrier_latency
    if kind == TEXTURE:
        return config.l1.texture_latency
    return config.shared.latency if port == MIO_PORT else config.l1.latency
