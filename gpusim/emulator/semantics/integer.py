"""Integer arithmetic. The uniform datapath shares these entries."""

from functools import reduce
from operator import attrgetter
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.faults import Unsupported
from gpusim.emulator.operands import PT, Kind, Op, Operand
from gpusim.emulator.semantics.compare import COMPARISONS, compare, set_predicates
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.warps import Warps

_ELEMENTS: Final = {
    "S32": np.int32,
    "U32": np.uint32,
    "S16x2": np.int16,
    "U16x2": np.uint16,
    "16x2": np.uint16,
    "S8x4": np.int8,
    "U8x4": np.uint8,
}
_SIZE: Final = attrgetter("size")  # It is cheaper to add the small terms first.
_TYPES: Final = " ".join(_ELEMENTS)


def _is_zero(operand: Operand) -> bool:
    return operand.kind is Kind.IMMEDIATE and not (operand.value or operand.negated or operand.inverted)


def _addend(bits: Array, operand: Operand) -> Array:
    """An adder's input in 64 bits. It negates by inverting and adding 1, so even -0 carries."""
    wide = (~bits if operand.negated or operand.inverted else bits).astype(np.uint64)
    return wide + 1 if operand.negated else wide


def _carries(w: Warps, op: Op) -> list[Array]:
    return [w.flags(each) for each in op.ins if not (each.number == PT and each.inverted)]


def _add(w: Warps, op: Op, terms: list[tuple[Array, Operand]]) -> None:
    """Write a sum with its carries in and out."""
    if not op.sets_predicates:
        plain = [-bits if each.negated else ~bits if each.inverted else bits for bits, each in terms]
        w.write(op.values[0], reduce(np.add, sorted(plain + _carries(w, op), key=_SIZE)))
        return
    if len(terms) == 2 and not (_carries(w, op) or any(each.negated or each.inverted for _, each in terms)):
        total = terms[0][0] + terms[1][0]  # The lower word of an address, as a rule.
        w.write(op.values[0], total)
        for out, flags in zip(op.outs, (total < terms[0][0], np.array([[False]])), strict=False):
            w.set_flags(out, flags)
        return
    total = reduce(np.add, [_addend(*term) for term in terms] + _carries(w, op))
    w.write(op.values[0], total.astype(np.uint32))
    for count, out in enumerate(op.outs, 1):
        w.set_flags(out, total >= count << 32)


@instruction("IADD IADD3 UIADD3", "X 64")
def add(w: Warps, op: Op) -> None:
    _, first, *rest = op.values
    if "64" in op.has:
        _add_wide(w, op)
    else:
        _add(w, op, [(w.raw(each), each) for each in (first, *(each for each in rest if not _is_zero(each)))])


def _add_wide(w: Warps, op: Op) -> None:
    dest, *terms = op.values
    total = reduce(np.add, [_wide(w, each) for each in terms] + _carries(w, op))
    if op.sets_predicates:
        lower = reduce(np.add, [_addend(w.raw(each), each) for each in terms] + _carries(w, op))
        uppers = [~w.raw(each, 1) if each.negated or each.inverted else w.raw(each, 1) for each in terms]
        upper = reduce(np.add, uppers, lower >> 32)
        for count, out in enumerate(op.outs, 1):
            w.set_flags(out, upper >= count << 32)
    w.write_words(dest, total)


def _wide(w: Warps, operand: Operand) -> Array:
    bits = w.raw64(operand)
    return -bits if operand.negated else ~bits if operand.inverted else bits


@instruction("IMAD UIMAD", "U32 MOV IADD SHL X WIDE HI")
def multiply_add(w: Warps, op: Op) -> None:
    dest, a, b, c = op.values
    if "WIDE" in op.has or "HI" in op.has:
        _multiply_wide(w, op)
    elif _is_zero(a) and not op.ins:
        w.write(dest, w.u32(c))
    elif _is_zero(c) and not (op.ins or op.outs):
        w.write(dest, w.u32(a) * w.u32(b))
    else:
        _add(w, op, [(w.raw(a) * w.u32(b), a), (w.raw(c), c)])


def _multiply_wide(w: Warps, op: Op) -> None:
    dest, a, b, c = op.values
    signed = "U32" not in op.has
    product = np.multiply(w.integer(a, signed), w.integer(b, signed), dtype=np.int64 if signed else np.uint64)
    product = product.view(np.uint64)
    total = partial = product + _wide(w, c)
    for carry in _carries(w, op):
        total = total + carry
    if op.outs:
        overflow = (partial < product) | (total < partial)
        w.set_flags(op.outs[0], overflow | (w.raw64(c) == 0) if c.negated else overflow)
    if "HI" in op.has:
        w.write(dest, (total >> 32).astype(np.uint32))
    else:
        w.write_words(dest, total)


@instruction("LEA ULEA", "HI X SX32")
def shift_add(w: Warps, op: Op) -> None:
    a, b = op.values[1:3]
    low, shift = w.raw(a), op.values[-1].value
    if "HI" not in op.has:
        shifted = low << shift
    elif "SX32" in op.has:
        shifted = (low.view(np.int32) >> min(32 - shift, 31)).view(np.uint32)
    else:
        shifted = w.raw(op.values[3]) << shift | low >> (32 - shift)
    _add(w, op, [(shifted, a), (w.raw(b), b)])


def _number(w: Warps, op: Op, operand: Operand) -> Array:
    if op.has.isdisjoint(("U64", "S64")):
        return w.integer(operand, "U32" not in op.has)
    return w.raw64(operand).view(np.int64 if "S64" in op.has else np.uint64)


@instruction("ISETP UISETP", f"{COMPARISONS} U32 S32 U64 S64 EX")
def set_predicate(w: Warps, op: Op) -> None:
    a, b = (_number(w, op, each) for each in op.values)
    flags = compare(op, a, b)
    if "EX" in op.has:  # The upper words of a 64-bit comparison: on a tie the lower ones decide.
        tie = a == b
        flags = tie & w.flags(op.ins[1]) | ~tie & flags
    set_predicates(w, op, flags)


@instruction("IABS UIABS")
def absolute(w: Warps, op: Op) -> None:
    w.write(op.values[0], np.abs(w.s32(op.values[1])))


def _split(bits: Array, dtype: type) -> Array:
    """The packed elements of each word, along a new last axis."""
    return np.ascontiguousarray(bits)[..., None].view(dtype)


def _elements(w: Warps, op: Op) -> list[Array]:
    parts = [(_split(w.raw(each), _ELEMENTS[op.choice(_ELEMENTS, "S32")]), each) for each in op.values[1:]]
    return [-part if each.negated else ~part if each.inverted else part for part, each in parts]


@instruction("VIADD UVIADD", f"{_TYPES} ISAT")
def vector_add(w: Warps, op: Op) -> None:
    if not op.has:
        w.write(op.values[0], w.u32(op.values[1]) + w.u32(op.values[2]))
        return
    a, b = _elements(w, op)
    total = a + b
    if "ISAT" in op.has:  # The sum is exact, and so is a negation, before it is clamped.
        parts = zip((a, b), op.values[1:], strict=True)
        a, b = (-(-part).astype(np.int64) if each.negated else part.astype(np.int64) for part, each in parts)
        total = np.clip(a + b, np.iinfo(total.dtype).min, np.iinfo(total.dtype).max).astype(total.dtype)
    w.write(op.values[0], total.view(np.uint32)[..., 0])


@instruction("IMNMX.U64 IMNMX.S64 UIMNMX.U64 UIMNMX.S64")
def min_max_wide(w: Warps, op: Op) -> None:
    if op.sets_predicates:
        raise Unsupported("sets predicates whose meaning is not known")
    a, b = (_number(w, op, each) for each in op.values[1:])
    w.write_words(op.values[0], np.where(w.flags(op.ins[0]), np.minimum(a, b), np.maximum(a, b)))


@instruction("IMNMX UIMNMX VIMNMX UVIMNMX VIMNMX3 VIADDMNMX", f"{_TYPES} RELU")
def min_max(w: Warps, op: Op) -> None:
    values = _elements(w, op)
    if op.name == "VIADDMNMX":
        values = [values[0] + values[1], values[2]]
    smaller = w.flags(op.ins[0])[..., None]
    if smaller.size == 1:
        result = reduce(np.minimum if smaller.item() else np.maximum, values)
    else:
        result = np.where(smaller, reduce(np.minimum, values), reduce(np.maximum, values))
    first_won = result == values[0]
    for out, element in zip(op.outs, range(result.shape[2]), strict=False):
        w.set_flags(out, first_won[..., element])
    w.write(op.values[0], (np.maximum(result, 0) if "RELU" in op.has else result).view(np.uint32)[..., 0])


@instruction("IDP", "4A 2A LO HI S8 U8 S16 U16")
def dot_product(w: Warps, op: Op) -> None:
    types = {"S8": np.int8, "U8": np.uint8, "S16": np.int16, "U16": np.uint16}
    dest, a, b, c = op.values
    left, right = _split(w.raw(a), types[op.modifiers[-2]]), _split(w.raw(b), types[op.modifiers[-1]])
    start = 2 if "HI" in op.has else 0
    products = [left[..., i].astype(np.int32) * right[..., start + i] for i in range(left.shape[2])]
    w.write(dest, reduce(np.add, products, w.s32(c)))


@instruction("VABSDIFF VABSDIFF4", "U32 U8 S8 ACC")
def absolute_difference(w: Warps, op: Op) -> None:
    dest, a, b, c = op.values
    unsigned, packed = op.has & {"U8", "U32"}, op.name == "VABSDIFF4"
    dtype = (np.uint8 if unsigned else np.int8) if packed else (np.uint32 if unsigned else np.int32)
    differences = np.abs(_split(w.raw(a), dtype).astype(np.int64) - _split(w.raw(b), dtype))
    if packed and "ACC" not in op.has:
        w.write(dest, differences.astype(np.uint8).view(np.uint32)[..., 0])
    else:
        w.write(dest, differences.sum(axis=2).astype(np.uint32) + w.u32(c))
