"""The events that cost energy, by the names of `power.energy`. They follow from a kernel's counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Protocol

from gpusim.config.derived import is_warpgroup_shape
from gpusim.isa.mma import fragment_registers
from gpusim.isa.opcode import Action, Mma, Opcode, Space, Unit
from gpusim.isa.table import lookup

Rates = tuple[tuple[str, float], ...]  # Events, and how many of each.

# They pass a value on, compare it or make an address, and few of their bits switch.
_MOVES = (
    *("MOV", "IMAD.MOV", "CS2R", "SEL", "FSEL", "ISETP", "FSETP", "PLOP3", "P2R", "R2P", "VOTE"),
    *("LEA", "IMAD.WIDE", "IMAD.SHL", "IMAD.X", "IADD3.X", "IMAD.IADD", "VIADD"),
)
# Types that take a share of another's multiplier.
_NARROW = {"s4": ("s8", 1 / 2), "b1": ("s8", 1 / 8), "fp4": ("fp8", 1 / 2), "mxfp8": ("fp8", 1.0)}


class Executed(Protocol):
    """A static instruction, and how often it ran."""

    text: str
    warp_instructions: int
    thread_instructions: int
    counters: dict[str, int]


def count_events(instructions: Iterable[Executed], counters: Mapping[str, int]) -> dict[str, float]:
    events: dict[str, float] = defaultdict(float, _from_counters(counters))
    for each in instructions:
        for event, rate in _for_each_lane(each.text):
            count = rate * each.thread_instructions
            events[event] += min(count, _bytes_in_reach(each.counters)) if event == "l1_byte" else count
    return events


def _bytes_in_reach(counters: Mapping[str, int]) -> float:
    """Lanes that share an address take less from the array than they receive."""
    sectors = sum(counters.get(f"l1.{kind}_sectors", 0) for kind in ("load", "store", "atomic"))
    return 32 * sectors or 128 * counters.get("shared.wavefronts", 0)


def _from_counters(counters: Mapping[str, int]) -> dict[str, float]:
    copied = counters["tma.load_bytes"] + counters["tma.store_bytes"]
    looked_up = counters["l1.load_sectors"] + counters["l1.store_sectors"] + counters["l1.atomic_sectors"]
    return {
        "launch": 1,
        "block": counters["sm.blocks"],
        "instruction": counters["sm.warp_instructions"],
        "mma_wavefront": counters["tensor.operand_wavefronts"],
        "wavefront": max(0, counters["l1.wavefronts"] - counters["tensor.operand_wavefronts"]) + copied / 128,
        "l1_byte": copied,
        "l1_sector": looked_up + copied / 32,
        "l2_request": counters["crossbar.requests"],
        "l2_read": counters["l2.read_sectors"]
        - counters["l2.coalesced_sectors"]
        + counters["l2.fabric_sectors"],
        "l2_write": counters["l2.write_sectors"],
        "l2_atomic": counters["l2.atomic_sectors"],
        "dram_read": counters["dram.read_bytes"],
        "dram_write": counters["dram.write_bytes"],
        "dram_activate": counters["dram.row_misses"],
    }


def _for_each_lane(text: str) -> Rates:
    return _of_mnemonic(text.split(None, 2)[text[0] == "@"])


@lru_cache(maxsize=1 << 12)
def _of_mnemonic(name: str) -> Rates:
    opcode = lookup(name)
    if opcode.mma is not None:
        return _of_mma(opcode.mma)
    if opcode.unit is Unit.MIO:
        return _of_access(opcode)
    if opcode.unit in (Unit.UNIFORM, Unit.BRANCH, Unit.NONE):
        return ()
    if name.startswith(_MOVES):
        return (("move", 1),)
    is_add = opcode.unit in (Unit.FP32, Unit.FP64) and "FMA" not in name
    return ((opcode.unit.value + "_add" * is_add, opcode.passes),)


def _of_mma(mma: Mma) -> Rates:
    """The zeros of a sparse operand are never multiplied."""
    inputs, share = _NARROW.get(mma.inputs, (mma.inputs, 1.0))
    work = (f"mma_{inputs}", share * mma.fma / (1 + mma.sparse) / 32)
    if is_warpgroup_shape(mma.shape):
        return (work,)
    return work, ("mma_register", sum(fragment_registers(mma)[:2]) / 32)


def _of_access(opcode: Opcode) -> Rates:
    if opcode.action is Action.SHUFFLE:
        return ("lsu_lane", 1), ("lsu_byte", 4)
    if opcode.action is Action.TEXTURE:
        return ("lsu_lane", 1), ("global_lane", 1), ("lsu_byte", 4)
    if opcode.space in (None, Space.CONSTANT):
        return (("move", 1),) if opcode.action in (Action.LOAD, Action.SPECIAL) else ()
    size = 4 * opcode.matrices or opcode.width
    return (
        ("lsu_lane", 1),
        ("global_lane", opcode.space not in (Space.SHARED, Space.CLUSTER)),
        ("lsu_byte", 0 if opcode.action is Action.ASYNC_COPY else size),  # That one passes the registers by.
        ("l1_byte", size),
    )
