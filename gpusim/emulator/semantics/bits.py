"""Logic, shifts and bit fields."""

import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from itertools import product
from typing import Any, Final

import numpy as np

from gpusim.emulator.affine import Logic, bitwise
from gpusim.emulator.arrays import Array, count_bits, pack_lanes, word
from gpusim.emulator.operands import Kind, Op
from gpusim.emulator.register_file import bits_of
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.warps import Warps

_ONE: Final = word(1)
# PRMT's modes, as the selector that each value of the two control bits stands for.
_PERMUTATIONS: Final = {
    "F4E": (0x3210, 0x4321, 0x5432, 0x6543),
    "B4E": (0x5670, 0x6701, 0x7012, 0x0123),
    "RC8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ECL": (0x3210, 0x3211, 0x3222, 0x3333),
    "ECR": (0x0000, 0x1110, 0x2210, 0x3210),
    "RC16": (0x1010, 0x3232, 0x1010, 0x3232),
}


@cache
def _circuit(table: int) -> Logic:
    """A short expression for a truth table of three inputs."""
    return next(found[table] for found in map(_circuits, range(256)) if table in found)


@cache
def _circuits(gates: int) -> dict[int, Logic]:
    """By truth table: those that need just so many gates."""
    if not gates:
        return {0xF0: lambda a, b, c: a, 0xCC: lambda a, b, c: b, 0xAA: lambda a, b, c: c}
    smaller, found = list(map(_circuits, range(gates))), {}
    known = set[int]().union(*smaller)
    for table, inner in smaller[-1].items():
        if table ^ 0xFF not in known:
            found[table ^ 0xFF] = partial(_inverter, inner)
    for lefts, rights in zip(smaller[: (gates + 1) // 2], reversed(smaller), strict=False):
        for left, right, function in product(lefts, rights, (operator.and_, operator.or_, operator.xor)):
            table = function(left, right)
            if table not in known and table not in found:
                found[table] = partial(_gate, function, lefts[left], rights[right])
    return dict(found)


def _inverter(inner: Logic, *inputs: Any) -> Any:
    return ~inner(*inputs)


def _gate(function: Callable[[Any, Any], Any], left: Logic, right: Logic, *inputs: Any) -> Any:
    return function(left(*inputs), right(*inputs))


@instruction("LOP3 ULOP3", "LUT PAND")
def logic(w: Warps, op: Op) -> None:
    dest, a, b, c, table = op.values
    circuit, affines = _circuit(table.value), w.affines([a, b, c])
    result = (affines and bitwise(circuit, *affines)) or circuit(w.raw(a), w.raw(b), w.raw(c))
    if op.sets_predicates:
        join = np.bitwise_and if "PAND" in op.has else np.bitwise_or
        w.set_predicate(op.outs[0], join(pack_lanes(bits_of(result) != 0), w.predicate(op.ins[0])))
    w.write_value(dest, result)


@instruction("PLOP3 UPLOP3", "LUT")
def predicate_logic(w: Warps, op: Op) -> None:
    inputs = [
        w.predicate(each) if each.kind is Kind.PREDICATE else pack_lanes(w.s32(each) < 0)  # R2.SIGN
        for each in op.operands[2:5]
    ]
    results = [_circuit(table.value)(*inputs).copy() for table in op.operands[5:]]
    for out, result in zip(op.operands, results, strict=False):
        w.set_predicate(out, result)


@instruction("SHF USHF", "L R W HI U32 S32 U64 S64")
def funnel_shift(w: Warps, op: Op) -> None:
    low, count, high = (w.raw(each) for each in op.values[1:])
    limit = 64 if op.has & {"U64", "S64"} else 32
    count = count & (limit - 1) if "W" in op.has else np.minimum(count, limit)
    signed, upper = op.has & {"S32", "S64"}, "HI" in op.has
    if "L" in op.has and not upper:
        result = low << count
    elif "R" in op.has and upper:
        result = high.view(np.int32) >> count.view(np.int32) if signed else high >> count
    elif limit == 32:
        result = high << count | low >> (32 - count) if upper else low >> count | high << (32 - count)
    else:
        pair = high.astype(np.uint64) << 32 | low
        if upper:
            result = (pair << count >> 32).astype(np.uint32)
        else:
            result = ((pair.view(np.int64) if signed else pair) >> count).astype(np.uint32)
    w.write(op.values[0], result)


@instruction("PRMT UPRMT", " ".join(_PERMUTATIONS))
def permute(w: Warps, op: Op) -> None:
    low, selector, high = (w.raw(each) for each in op.values[1:])
    if op.modifiers:
        selector = np.array(_PERMUTATIONS[op.modifiers[0]], np.uint32)[selector & 3]
    if selector.size == 1 and not selector.item() & 0x8888:
        w.write(op.values[0], _picked_bytes(low, high, selector.item()))
        return
    result = word(0)
    for position in range(4):
        nibble = selector >> 4 * position
        source = (high if nibble.item() & 4 else low) if nibble.size == 1 else np.where(nibble & 4, high, low)
        byte = source >> (nibble & 3) * 8 & 0xFF
        if (nibble & 8).any():
            byte = np.where(nibble & 8, (byte >> 7) * 0xFF, byte)
        result = result | byte << 8 * position
    w.write(op.values[0], result)


def _picked_bytes(low: Array, high: Array, selector: int) -> Array:
    """Bytes that move alike move together."""
    masks: dict[tuple[bool, int], int] = {}
    for position in range(4):
        source = selector >> 4 * position & 7
        move = source > 3, 8 * (position - source % 4)
        masks[move] = masks.get(move, 0) | 0xFF << 8 * position
    parts = []
    for (is_high, shift), mask in masks.items():
        bits = high if is_high else low
        parts.append((bits << shift if shift > 0 else bits >> -shift if shift else bits) & np.uint32(mask))
    return reduce(np.bitwise_or, parts)


@instruction("POPC UPOPC")
def population_count(w: Warps, op: Op) -> None:
    w.write(op.values[0], count_bits(w.u32(op.values[1])))


@instruction("FLO UFLO", "U32 SH")
def find_leading_one(w: Warps, op: Op) -> None:
    bits = w.u32(op.values[1])
    if "U32" not in op.has:
        bits = bits ^ (bits.view(np.int32) >> 31).view(np.uint32)
    position = np.frexp(bits)[1].astype(np.int32) - 1
    for out in op.outs:
        w.set_flags(out, position >= 0)
    w.write(op.values[0], np.where(position < 0, position, 31 - position) if "SH" in op.has else position)


@instruction("BREV UBREV")
def reverse(w: Warps, op: Op) -> None:
    bits = w.raw(op.values[1]).byteswap()
    for shift, mask in ((4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        bits = bits >> shift & mask | (bits & mask) << shift
    w.write(op.values[0], bits)


def _bit_count(w: Warps, op: Op, index: int) -> Array:
    count = w.raw(op.values[index])
    return count & 31 if "W" in op.has else np.minimum(count, 32)


@instruction("BMSK UBMSK", "W")
def bit_mask(w: Warps, op: Op) -> None:
    w.write(op.values[0], ((_ONE << _bit_count(w, op, 2)) - 1) << _bit_count(w, op, 1))


@instruction("SGXT USGXT", "U32 W")
def extend(w: Warps, op: Op) -> None:
    spare = 32 - _bit_count(w, op, 2)
    top = w.raw(op.values[1]) << spare
    w.write(op.values[0], top >> spare if "U32" in op.has else top.view(np.int32) >> spare.view(np.int32))
