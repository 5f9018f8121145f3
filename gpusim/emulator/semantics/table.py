"""The table from mnemonics to what they do."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from gpusim.emulator.addressing import constant_offsets, record_constant
from gpusim.emulator.arrays import Array
from gpusim.emulator.operands import Kind, Op, Operand
from gpusim.emulator.semantics.shortcuts import Shortcut, find_shortcut
from gpusim.emulator.warps import Warps

# An effect changes the executing warps. It may return bits by which their steps' codes differ from usual.
Effect = Callable[[Warps, Op], Array | None]
_E = TypeVar("_E", bound=Effect)


class Semantics(NamedTuple):
    effect: Effect
    modifiers: frozenset[str]  # All that it understands: any other makes the instruction unsupported.
    accesses: bool  # Records a memory access for each executing warp.
    ends_run: bool  # May change where a warp is, or whether it can go on.


_TABLE: dict[str, Semantics] = {}


def instruction(
    names: str, modifiers: str = "", *, accesses: bool = False, ends_run: bool = False
) -> Callable[[_E], _E]:
    def register(effect: _E) -> _E:
        for name in names.split():
            _TABLE[name] = Semantics(
                effect, frozenset(modifiers.split() + name.split(".")[1:]), accesses, ends_run
            )
        return effect

    return register


def find(op: Op) -> Semantics | None:
    variant = [each for each in op.modifiers if each != "E"][:1]  # That one only says how wide an address is.
    semantics = _TABLE.get(".".join([op.name, *variant])) or _TABLE.get(op.name)
    if semantics is None or not op.has <= semantics.modifiers:
        return None
    if shortcut := find_shortcut(op):
        semantics = semantics._replace(effect=partial(_with_shortcut, shortcut, semantics.effect))
    indexed = next((each for each in op.values if each.kind is Kind.CONSTANT and each.terms), None)
    if indexed and not semantics.accesses:
        return semantics._replace(effect=partial(_with_constant, semantics.effect, indexed), accesses=True)
    return semantics


def _with_shortcut(shortcut: Shortcut, effect: Effect, w: Warps, op: Op) -> Array | None:
    return None if shortcut(w, op) else effect(w, op)


def _with_constant(effect: Effect, operand: Operand, w: Warps, op: Op) -> Array | None:
    """A constant operand with an index is an access, as the instruction does not say where it lies."""
    width = 8 if "64" in op.has or op.name.startswith("D") else 4
    record_constant(w, operand, constant_offsets(w, operand) & 0xFFFF, width)
    return effect(w, op)
