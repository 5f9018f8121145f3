"""A line of SASS, parsed for execution."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import Final

from gpusim.emulator.affine import Affine
from gpusim.emulator.arrays import Array, word
from gpusim.emulator.disassembly import Line

PT: Final = 7
UP0: Final = 8  # Uniform predicates follow the others.


class Kind(Enum):
    REGISTER = auto()
    UNIFORM = auto()
    IMMEDIATE = auto()  # RZ, URZ and SRZ too: they read as 0 and swallow writes.
    PREDICATE = auto()
    CONSTANT = auto()  # c[number][terms + value]
    ADDRESS = auto()  # [terms + value]
    CONVERGENCE = auto()  # B0 to B15
    DESCRIPTORS = auto()  # gdesc[URnumber].suffix
    NAME = auto()  # SR_TID.X, PR, SB0 and the like.


@dataclass
class Operand:
    kind: Kind
    number: int = 0
    value: int = 0
    terms: tuple["Operand", ...] = ()
    suffix: str = ""  # "H0_H0", "B2", "64", "X4", "ROW"; the text of a NAME.
    negated: bool = False  # -x
    inverted: bool = False  # ~x or !p
    absolute: bool = False  # |x|
    is_float: bool = False  # An immediate that is printed as a number, not as bits.
    bits: Array = field(init=False, compare=False)
    affine: Affine = field(init=False, compare=False)
    scale: int = field(init=False, compare=False)  # Of a term of an address.

    def __post_init__(self) -> None:
        self.bits = word(self.value)
        self.affine = Affine(self.bits.item(), bits=self.bits)
        self.scale = int(self.suffix[1:]) if re.fullmatch(r"X\d+", self.suffix) else 1


class Op:
    """An instruction. `IADD3.X R0, P0, R1, R2, R3, P1, P2` has four values, one out and two ins."""

    def __init__(self, line: Line) -> None:
        self.line = line
        text = line.text
        self.guard: Operand | None = None
        if text.startswith("@"):
            guard, text = text[1:].split(" ", 1)
            self.guard = _parse(guard)
        self.mnemonic, _, rest = text.partition(" ")
        self.name, *self.modifiers = self.mnemonic.split(".")
        self.has = frozenset(self.modifiers)
        self.operands: list[Operand] = []
        for token in re.findall(r"(?:\[[^\]]*\]|\{[^}]*\}|[^,\s])+", rest.replace("] [", "][")):
            operand = _parse(token)
            if operand.is_float:
                # The encoding has what the text lacks, NaN payloads, and holds a pair of halves as one word.
                if self.operands and self.operands[-1].is_float:
                    continue
                operand = Operand(Kind.IMMEDIATE, value=line.low_word >> 32, is_float=True)
            self.operands.append(operand)
        self.values = [each for each in self.operands if each.kind is not Kind.PREDICATE]
        end = len(self.operands)
        while end and self.operands[end - 1].kind is Kind.PREDICATE:
            end -= 1
        self.outs = [each for each in self.operands[:end] if each.kind is Kind.PREDICATE]
        self.ins = self.operands[end:]
        # Here the guard joins the test of convergence, and all lanes branch.
        if self.guard and self.has & {"DIV", "CONV"}:
            self.outs.append(self.guard)
            self.guard = None
        self.sources = self.values[1:]  # If the first is written.
        self.sets_predicates = any(each.number != PT for each in self.outs)
        self.modifies_sources = any(each.negated or each.inverted for each in self.values)
        self.following: Op | None = None  # The instruction that a WARPSYNC.COLLECTIVE opens.

    def choice(self, options: Container[str], default: str = "") -> str:
        """The first modifier that is one of `options`."""
        for modifier in self.modifiers:
            if modifier in options:
                return modifier
        return default


@lru_cache(maxsize=1 << 14)
def _parse(token: str) -> Operand:
    if re.fullmatch(r"-?0x[0-9a-f]+", token):
        return Operand(Kind.IMMEDIATE, value=int(token, 16))
    if re.fullmatch(r"[-+]?(\d[\d.e+-]*|INF|[QS]?NAN)", token):
        return Operand(Kind.IMMEDIATE, is_float=True)
    operand = _parse_bare(token.lstrip("-~!").replace("|", "").replace(".reuse", ""))
    operand.negated, operand.inverted, operand.absolute = token[0] == "-", token[0] in "~!", "|" in token
    return operand


def _parse_bare(token: str) -> Operand:
    if match := re.fullmatch(r"([US]?)R(\d+|Z)(?:\.(.+))?", token):
        if match[2] == "Z":
            return Operand(Kind.IMMEDIATE, suffix=match[3] or "")
        return Operand(Kind.UNIFORM if match[1] else Kind.REGISTER, int(match[2]), suffix=match[3] or "")
    if match := re.fullmatch(r"(U?)P([0-6T])", token):
        return Operand(Kind.PREDICATE, PT if match[2] == "T" else int(match[2]) + UP0 * len(match[1]))
    if match := re.fullmatch(r"B(\d+)", token):
        return Operand(Kind.CONVERGENCE, int(match[1]))
    if match := re.fullmatch(r"gdesc\[UR(\d+)\](.*)", token):
        return Operand(Kind.DESCRIPTORS, int(match[1]), suffix=match[2])
    if match := re.fullmatch(r"(?:c\[(0x\w+)\]|desc\[\w+\])?\[(.*)\](?:\.(.+))?", token):
        parts = [_parse(part) for part in match[2].split("+")]
        offset = sum(part.value for part in parts)
        terms = tuple(part for part in parts if part.kind is not Kind.IMMEDIATE)
        kind = Kind.CONSTANT if match[1] else Kind.ADDRESS
        return Operand(kind, int(match[1] or "0", 16), offset, terms, match[3] or "")
    return Operand(Kind.NAME, suffix=token)
