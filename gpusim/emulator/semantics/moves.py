"""Moves, selects and special registers."""

import math
from functools import lru_cache
from typing import Final

import numpy as np

from gpusim.emulator.affine import Affine, as_affine, separated
from gpusim.emulator.arrays import LANE_IDS, LANES, Array, all_equal, word
from gpusim.emulator.clock import CLOCKS, read_clock
from gpusim.emulator.faults import Unsupported
from gpusim.emulator.memory import LOCAL_WINDOW, SHARED_WINDOW, WINDOW_BYTES
from gpusim.emulator.operands import PT, UP0, Kind, Op, Operand
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.toolchain import FIRST_BLACKWELL
from gpusim.emulator.warps import Warps
from gpusim.trace.kernel import Dim3, coordinates

_OWN_BIT: Final = np.uint32(1) << LANE_IDS
_FIXED: Final[dict[str, Array]] = {
    "LANEID": LANE_IDS,
    "EQMASK": _OWN_BIT,
    "LTMASK": _OWN_BIT - 1,
    "LEMASK": _OWN_BIT - 1 | _OWN_BIT,
    "GTMASK": ~(_OWN_BIT - 1 | _OWN_BIT),
    "GEMASK": ~(_OWN_BIT - 1),
    "SWINHI": word(SHARED_WINDOW >> 32),
    "SWINLO": word(0),
    "SWINSZ": word(WINDOW_BYTES),
    "LWINHI": word(LOCAL_WINDOW >> 32),
    "LWINLO": word(0),
    "LWINSZ": word(WINDOW_BYTES),
    "LMEMHIOFF": word(0),  # The end of the stack, which code from -G checks.
    "VIRTCFG": word(64 << 8),  # %nwarpid
}


@instruction("MOV UMOV")
def move(w: Warps, op: Op) -> None:
    w.write_value(op.values[0], w.value(op.values[1]))


@instruction("SEL USEL")
def select(w: Warps, op: Op) -> None:
    dest, a, b = op.values
    w.write_value(dest, w.choose(op.ins[0], w.value(a), w.value(b)))


@instruction("MOV.64 UMOV.64")
def move_wide(w: Warps, op: Op) -> None:
    w.write_words(op.values[0], w.raw64(op.values[1]))


@instruction("SEL.64 USEL.64")
def select_wide(w: Warps, op: Op) -> None:
    dest, a, b = op.values
    w.write_words(dest, np.where(w.flags(op.ins[0]), w.raw64(a), w.raw64(b)))


@instruction("R2UR", "OR BROADCAST")
def to_uniform(w: Warps, op: Op) -> None:
    values = w.raw(op.values[1])
    chosen = w.leader(values)[:, None]
    for out in op.outs:
        w.set_flags(out, (values != chosen) | (w.flags(out) if "OR" in op.has else False))
    w.write(op.values[0], chosen)


def _predicate_bits(op: Op, selector: str) -> list[tuple[Operand, int]]:
    """The predicates that the instruction's mask names, each with its bit in the register."""
    first = UP0 if op.name.startswith("U") else 0
    mask = op.values[-1].value if op.values[-1].kind is Kind.IMMEDIATE else 0xFF
    shift = 8 * int(selector[1]) if selector else 0
    return [(Operand(Kind.PREDICATE, first + bit), shift + bit) for bit in range(PT) if mask >> bit & 1]


@instruction("P2R UP2UR", "B1 B2 B3")
def predicates_to_register(w: Warps, op: Op) -> None:
    result = w.raw(op.values[2]) if len(op.values) > 2 else word(0)
    for predicate, bit in _predicate_bits(op, op.choice(op.has)):
        result = result & ~word(1 << bit) | w.flags(predicate).astype(np.uint32) << bit
    w.write(op.values[0], result)


@instruction("R2P UR2UP")
def register_to_predicates(w: Warps, op: Op) -> None:
    bits = w.raw(op.values[1])
    for predicate, bit in _predicate_bits(op, op.values[1].suffix):
        w.set_flags(predicate, bits & 1 << bit != 0)


@instruction("S2R S2UR CS2R CS2UR", "32")
def read_special(w: Warps, op: Op) -> None:
    dest, source = op.values
    name = source.suffix.removeprefix("SR_")
    if name in CLOCKS:
        value: Array = read_clock(w, name)[:, None]
        value = value >> 32 if name.endswith("HI") else value
    elif op.name.startswith("S2") and (index := _index(w, name)):
        w.write_value(dest, index)
        return
    else:
        value = _special(w, name) if name else word(0)
    w.write(dest, value.astype(np.uint32, copy=False))
    if op.name.startswith("CS2") and "32" not in op.has:
        w.write(dest, (value.astype(np.uint64) >> 32).astype(np.uint32), 1)


@lru_cache(maxsize=1 << 8)
def _thread_ids(block: Dim3, axis: str) -> Array:
    """By [warp of the block, lane], with one row or one column where they are all alike."""
    threads = np.arange(0, math.prod(block), LANES, dtype=np.uint32)[:, None] + LANE_IDS
    ids: Array = coordinates(threads, block)["XYZ".index(axis)]
    ids = ids[:, :1] if (ids == ids[:, :1]).all() else ids
    return ids[:1] if all_equal(ids) else ids


@lru_cache(maxsize=1 << 8)
def _affine_thread_ids(block: Dim3, axis: str) -> Affine | None:
    return separated(_thread_ids(block, axis))


def _index(w: Warps, name: str) -> Affine | None:
    """The indices from which addresses start."""
    family, _, axis = name.partition(".")
    if family == "TID" and axis:
        threads = _affine_thread_ids(w.grid.header.block, axis)
        return threads and threads.of_warps(w.ranks[w.rows])
    return as_affine(_special(w, name).astype(np.uint32)) if family in ("CTAID", "LANEID") else None


def _special(w: Warps, name: str) -> Array:
    grid, (family, _, axis) = w.grid, name.partition(".")
    if name == "CgaSize" and grid.header.binary_version >= FIRST_BLACKWELL:
        return word(0)  # There it picks one of the driver's two descriptions of the cluster.
    if name in _FIXED:
        return _FIXED[name]
    if family == "TID" and axis:
        threads = _thread_ids(grid.header.block, axis)
        return threads if len(threads) == 1 else threads.take(w.ranks[w.rows], axis=0)
    blocks = w.numbers[w.rows, None]
    if family == "CTAID":
        indices = grid.header.block_index(w.numbers[:: w.per_block])["XYZ".index(axis)]
        return np.asarray(indices.take(w.slots[w.rows, None]))
    if name == "CgaCtaId":
        return np.asarray(w.block_ranks[w.rows, None])
    if name == "CgaSize":
        return word(w.cluster_size)
    if name in ("VIRTUALSMID", "VIRTID"):
        grid.note(
            "The kernel reads %smid or %warpid. Emulation deals blocks to SMs in turn; the chip may not."
        )
        sm: Array = blocks % grid.sm_count
        return sm if name == "VIRTUALSMID" else sm << 20 | w.ranks[w.rows, None] << 8 | LANE_IDS
    if name == "SMEMSZ":
        unit = 128 if grid.header.binary_version >= 80 else 256  # In which it is allocated.
        return word(-(-grid.shared_end // unit) * unit)
    raise Unsupported(f"reads SR_{name}, which the emulator does not have")
