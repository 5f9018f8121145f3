"""Integer instructions on values that are affine, or the same in every thread.

Each is tried before the instruction's own entry. It either does all that that would, or nothing and says so.
"""

from collections.abc import Callable
from functools import reduce
from typing import Final

from gpusim.emulator.affine import WORD_MASK, Affine
from gpusim.emulator.operands import PT, Op, Operand
from gpusim.emulator.register_file import scalar_of
from gpusim.emulator.registers import Registers

Shortcut = Callable[[Registers, Op], bool]

_TABLE: dict[str, list[tuple[frozenset[str], Shortcut]]] = {}

_ONE: Final = Affine(1)
_ONES: Final = Affine(WORD_MASK)
# Whether each test holds if the first operand is less, equal or greater.
_TESTS: Final = {
    "LT": (True, False, False),
    "LE": (True, True, False),
    "EQ": (False, True, False),
    "NE": (True, False, True),
    "GE": (False, True, True),
    "GT": (False, False, True),
}


def find_shortcut(op: Op) -> Shortcut | None:
    return next((each for modifiers, each in _TABLE.get(op.name, ()) if op.has <= modifiers), None)


def _shortcut(names: str, modifiers: str = "") -> Callable[[Shortcut], Shortcut]:
    def register(function: Shortcut) -> Shortcut:
        for name in names.split():
            _TABLE.setdefault(name, []).append((frozenset(modifiers.split()), function))
        return function

    return register


def _addend(value: Affine, operand: Operand) -> Affine:
    """The adder negates by inverting and adding 1, so even -0 carries."""
    if not (operand.negated or operand.inverted):
        return value
    inverse = value.times(-1).plus(_ONES)
    return inverse.plus(_ONE) if operand.negated else inverse


def _sum(w: Registers, op: Op, values: list[Affine], operands: list[Operand]) -> bool:
    if op.sets_predicates and any(each.wraps() for each in values):
        return False
    total = reduce(Affine.plus, map(_addend, values, operands) if op.modifies_sources else values)
    for each in op.ins:
        carry = w.truth(each)
        if carry is None:
            return False
        total = total.plus(_ONE) if carry else total
    if op.sets_predicates:
        if total.base >> 32 != total.top >> 32:
            return False
        for rank, out in enumerate(op.outs):
            w.set_truth(out, total.base >> 32 > rank)
    w.write_value(op.values[0], total)
    return True


def _product(a: Affine, b: Affine) -> Affine | None:
    return a.times(b.base) if b.is_scalar else b.times(a.base) if a.is_scalar else None


def _upper_word(low: Affine, high: Affine, count: int) -> Affine | None:
    """Of the pair, after a shift to the left by up to 32."""
    crossing = None if low.wraps() else low.shifted_right(32 - count)
    return None if crossing is None else high.times(1 << count).plus(crossing)


def _shifted_right(value: Affine, count: int, signed: bool) -> Affine | None:
    return None if value.wraps(signed) else value.lower_word(signed).shifted_right(count)


def _written(w: Registers, op: Op, result: Affine | None) -> bool:
    if result is not None:
        w.write_value(op.values[0], result)
    return result is not None


@_shortcut("IADD IADD3 UIADD3 VIADD UVIADD", "X")
def add(w: Registers, op: Op) -> bool:
    values = w.affines(op.sources)
    return values is not None and _sum(w, op, values, op.sources)


@_shortcut("IMAD UIMAD", "U32 MOV IADD SHL X")
def multiply_add(w: Registers, op: Op) -> bool:
    values, (a, b, c) = w.affines(op.sources), op.sources
    if values is None:
        return False
    product = _product(values[0].lower_word(True), _addend(values[1], b).lower_word(True))
    return product is not None and _sum(w, op, [product.lower_word(), values[2]], [a, c])


@_shortcut("IMAD UIMAD", "U32 WIDE")
def multiply_wide(w: Registers, op: Op) -> bool:
    values, signed = w.affines(op.sources), "U32" not in op.has
    if values is None or op.outs or op.ins or op.modifies_sources:
        return False
    (a, b, low), high = values, scalar_of(w.value(op.sources[2], 1))
    product = _product(a.lower_word(signed), b.lower_word(signed))
    if product is None or a.wraps(signed) or b.wraps(signed) or low.wraps() or high is None:
        return False
    total = product.plus(low)
    if total.base >> 32 != total.top >> 32:
        return False
    w.write_value(op.values[0], total)
    w.write_value(op.values[0], Affine(high + (total.base >> 32)), 1)
    return True


@_shortcut("LEA ULEA", "HI X SX32")
def shift_add(w: Registers, op: Op) -> bool:
    values = w.affines(op.sources)
    if values is None:
        return False
    shifted: Affine | None
    if "HI" not in op.has:
        shifted = values[0].times(1 << values[-1].base)
    elif "SX32" in op.has:
        shifted = _shifted_right(values[0], 32 - values[-1].base, True)
    else:
        shifted = _upper_word(values[0], values[2], values[-1].base)
    return shifted is not None and _sum(w, op, [shifted.lower_word(), values[1]], op.sources)


@_shortcut("SHF USHF", "L R HI U32 S32 U64 S64")
def funnel_shift(w: Registers, op: Op) -> bool:
    values = w.affines(op.sources)
    if values is None or not values[1].is_scalar or values[1].base >= 32:
        return False
    low, count, high = values[0], values[1].base, values[2]
    if "L" in op.has:
        return _written(w, op, _upper_word(low, high, count) if "HI" in op.has else low.times(1 << count))
    if "HI" in op.has:
        return _written(w, op, _shifted_right(high, count, "S32" in op.has or "S64" in op.has))
    return _written(w, op, _upper_word(low, high, 32 - count))


@_shortcut("ISETP UISETP", " ".join([*_TESTS, "U32 S32 AND OR"]))
def set_predicate(w: Registers, op: Op) -> bool:
    values, signed = w.affines(op.values), "U32" not in op.has
    if values is None or values[0].wraps(signed) or values[1].wraps(signed):
        return False
    if op.modifies_sources or op.outs[1].number != PT or w.truth(op.ins[0]) is not ("AND" in op.has):
        return False  # The other predicate has a say.
    a, b = values[0].lower_word(signed), values[1].lower_word(signed)
    if_less, if_equal, if_greater = _TESTS[op.modifiers[0]]
    outcomes = {if_less} if a.base < b.top else set()
    if a.top > b.base:
        outcomes.add(if_greater)
    if a.base <= b.top and b.base <= a.top:
        outcomes.add(if_equal)
    if len(outcomes) == 1:
        w.set_truth(op.outs[0], True in outcomes)
    return len(outcomes) == 1
