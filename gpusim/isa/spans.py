"""How many registers each operand covers. Listings and traces name only the first."""

from functools import lru_cache
from typing import NamedTuple

from gpusim.isa.mma import fragment_registers
from gpusim.isa.opcode import Action, Opcode, Space, Unit
from gpusim.isa.table import CONVERSIONS, TYPES_64, lookup

# Their only source is encoded where other instructions have their second.
_SLOT_B_ONLY = CONVERSIONS | {"BREV", "FLO", "I2FP", "I2I", "IABS", "MOV", "MUFU", "POPC"}
_TAKE_CODE_ADDRESS = frozenset(("BRX", "BRXU", "CALL", "JMX", "JMXU", "RET"))


class Spans(NamedTuple):
    dest: int = 1
    sources: tuple[int, ...] = ()  # By position, literals and addresses included; the rest cover one.
    first_slot: int = 0  # The slot of the first source: 0 for A.


@lru_cache(maxsize=1 << 14)
def spans(name: str) -> Spans:
    """The register spans of a mnemonic with its modifiers."""
    opcode = lookup(name)
    base, *modifiers = name.split(".")
    if opcode.mma is not None:
        a, b, c = fragment_registers(opcode.mma)
        return Spans(c, (a, b, c))
    if opcode.space is not None:
        return _access_spans(opcode, modifiers)
    if base in CONVERSIONS:
        dest, source = _conversion_spans(base, modifiers)
        return Spans(dest, (source,), first_slot=1)
    if opcode.unit is Unit.FP64:
        return Spans(1 if base == "DSET" else 2, (2, 2, 2))
    if base in ("IMAD", "UIMAD", "IMUL") and ("WIDE" in modifiers or "HI" in modifiers):
        return Spans(2 if "WIDE" in modifiers else 1, (1, 1, 2))
    if base in ("CS2R", "LEPC", "ULEPC", "GETLMEMBASE"):
        return Spans(1 if "32" in modifiers else 2)
    if base in _TAKE_CODE_ADDRESS or (base == "MATCH" and "U64" in modifiers):
        return Spans(1, (2,))
    first_slot = int(base in _SLOT_B_ONLY)
    if "64" in modifiers:
        return Spans(2, (2, 2, 2), first_slot)
    return Spans(first_slot=first_slot)


def _access_spans(opcode: Opcode, modifiers: list[str]) -> Spans:
    address = 2 if "E" in modifiers and opcode.space in (Space.GLOBAL, Space.GENERIC) else 1
    if opcode.action is Action.ASYNC_COPY:
        return Spans(1, (1, address))
    data = opcode.matrices or max(1, opcode.width // 4)
    if opcode.action is Action.LOAD:
        return Spans(data, (address,))
    return Spans(1 if "CAST" in modifiers else data, (address, data, data))


def _conversion_spans(base: str, modifiers: list[str]) -> tuple[int, int]:
    wide = TYPES_64.intersection(modifiers)
    real, integer = 1 + ("F64" in wide), 1 + bool(wide - {"F64"})
    if base == "F2I":
        return integer, real
    if base == "I2F":
        return real, integer
    types = [each for each in modifiers if each in ("F16", "BF16", "F32", "F64")]
    if base == "F2F" and len(types) == 2:  # The result's type comes first.
        return 1 + (types[0] == "F64"), 1 + (types[1] == "F64")
    return real, real
