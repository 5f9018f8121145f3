"""Lines that have been seen before.

Nearly every line repeats an earlier one but for its mask and addresses, so only a few are taken apart.
"""

import re
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from gpusim.isa.instruction import Instruction
from gpusim.trace.accelsim.fields import NO_ADDRESSES, STRIDE, Fields
from gpusim.trace.accelsim.header import Dialect
from gpusim.trace.accelsim.operands import LineError, UnsupportedError
from gpusim.trace.block import Step
from gpusim.trace.lanes import Lanes
from gpusim.trace.limits import MAX_STATIC_INSTRUCTIONS

# Caches stop growing at these sizes, which keeps memory flat on any trace.
_MAX_LINES: Final = 1 << 16
_MAX_MASKS: Final = 8
_MASK_DIGITS: Final = 8
_ADDRESS_DIGITS: Final = 14  # These cannot pass MAX_ADDRESS.
_SINCE_2: Final = re.compile(r"\b([BHIQ]GMMA|UBLK(CP|PF|RED)|UTMA(LDG|PF|REDG|STG))\b")

_fields: Final[dict[str, Fields]] = {}  # Outlives a kernel, as programs launch the same ones again.


@final
class KnownLine:
    """A line up to its first address, if it has one. Its step has the mask that it had last time."""

    def __init__(
        self, text: str, before_mask: str, after_mask: str, fields: Fields, step: Step, lane_mask: int
    ) -> None:
        self.text = text  # As it was first seen, with the mask of `steps[0]`.
        self.before_mask = before_mask
        self.after_mask = after_mask
        self.form = fields.form
        self.encoding = fields.encoding
        self.width = fields.width
        self.lane_mask = lane_mask
        self.step = step
        self.steps = vec[Step]([step])  # For its first few masks.
        self.successor: KnownLine | None = None  # The line that came next last time.
        self.pattern_text = ""  # What followed the first address last time, and what that meant.
        self.spaced_stride = "\n"  # The same between spaces, or what no line holds.
        self.lanes: Lanes | None = None
        self.null_below = 0  # With those lanes, a first address below this puts one in the null page.

    def matches(self, line: str) -> bool:
        """Whether the line is this one, but for its mask. If so, take that mask."""
        whole = self.encoding == NO_ADDRESSES
        if line == self.text if whole else line.startswith(self.text):
            self.set_mask(self.steps[0].mask)
            return True
        if not line.startswith(self.before_mask) or (whole and len(line) != len(self.text)):
            return False
        end = len(self.before_mask) + _MASK_DIGITS
        if not (line.endswith(self.after_mask) if whole else line.find(self.after_mask, end) == end):
            return False
        self.set_mask(_mask_at(line, len(self.before_mask)))
        return True

    def address_with_same_lanes(self, line: str) -> i64:
        """Its first address, if plain and followed by the stride of last time. Otherwise -1."""
        if self.encoding != STRIDE:
            return -1
        address: i64 = 0
        position: i64 = len(self.text)
        last = min(position + _ADDRESS_DIGITS, i64(len(line)))
        while position < last and (digit := _hex_digit(ord(line[position]))) >= 0:
            address = address << 4 | digit
            position += 1
        stride = self.spaced_stride
        end = position + len(stride)
        return address if position > len(self.text) and line.find(stride, position, end) >= 0 else i64(-1)

    def set_mask(self, mask: i64) -> None:
        last = self.step
        if last.mask == mask:
            return
        self.lanes = None
        for step in self.steps:
            if step.mask == mask:
                self.step = step
                return
        self.step = Step(last.index, mask, mask & self.lane_mask != 0, last.barrier, last.barrier_threads)
        if len(self.steps) < _MAX_MASKS:
            self.steps = append(self.steps, self.step)


@final
class KnownLines:
    """The lines of one kernel. New ones add to its instructions."""

    def __init__(self, dialect: Dialect, instructions: list[Instruction]) -> None:
        self.guessed_barrier_numbers = False
        self.lacked_values = False
        self._has_line_numbers = dialect.has_line_numbers
        self._has_two_immediates = dialect.has_two_immediates
        self._has_values = dialect.has_values
        self._instructions = instructions
        self._indices = {_identity(instruction): index for index, instruction in enumerate(instructions)}
        self._lines: dict[str, KnownLine] = {}  # By their text without the mask.

    def find(self, line: str) -> KnownLine:
        """The entry for a line whose fields are one space apart, set to that line's mask."""
        if self._has_values and "GMMA" in line:  # Its registers' values would make every line a new one.
            line = line.partition(" Val ")[0]
        start = line.find(" ") + 1
        if self._has_line_numbers:
            start = line.find(" ", start) + 1
        cut = line.find(" 0x")
        head = line[: cut + 3] if cut >= 0 else line
        before_mask, after_mask = head[:start], head[start + _MASK_DIGITS :]
        key = before_mask + after_mask
        known = self._lines.get(key)
        if known is None:
            return self._learn(line, head, before_mask, after_mask, key)
        known.set_mask(_mask_at(head, start))
        return known

    def forget(self) -> None:
        """Unlink the lines, so that they are freed without waiting for the garbage collector."""
        for known in self._lines.values():
            known.successor = None
        self._lines.clear()

    def _learn(self, line: str, head: str, before_mask: str, after_mask: str, key: str) -> KnownLine:
        if not before_mask or not after_mask.startswith(" "):
            raise LineError("it does not start with a PC and a mask of eight digits")
        mask = _mask_at(head, len(before_mask))
        if not self._has_two_immediates and (found := _SINCE_2.search(after_mask)):
            raise UnsupportedError(
                f"{found[0]} is one of Hopper's warpgroup or bulk-copy instructions, which tracers before "
                "Accel-Sim 2.0 do not describe. Trace it with that, or have gpusim emulate it."
            )
        fields = _parse_fields(key, before_mask, after_mask)
        if fields.encoding == NO_ADDRESSES and len(head) < len(line):  # That 0x belongs to the tail.
            head, after_mask = line, line[len(before_mask) + _MASK_DIGITS :]
            key = before_mask + after_mask
            fields = _parse_fields(key, before_mask, after_mask)

        lane_mask = fields.form.lane_mask
        if fields.form.is_mbarrier and not (self._has_values and fields.width):
            lane_mask = 0
            self.lacked_values |= "PHASECHK" in fields.form.name
        step = Step(self._index(fields.instruction), mask, mask & lane_mask != 0)
        if fields.form.is_barrier:
            step.barrier, step.barrier_threads = fields.barrier(self._has_two_immediates)
            if step.barrier_threads and not self._has_two_immediates:
                self.guessed_barrier_numbers = True
        if len(self._lines) >= _MAX_LINES:
            self.forget()
        known = self._lines[key] = KnownLine(head, before_mask, after_mask, fields, step, lane_mask)
        return known

    def _index(self, instruction: Instruction) -> int:
        key = _identity(instruction)
        index = self._indices.get(key)
        if index is None:
            index = self._indices[key] = len(self._instructions)
            if index >= MAX_STATIC_INSTRUCTIONS:
                raise UnsupportedError(
                    f"the kernel has more than the limit of {MAX_STATIC_INSTRUCTIONS:,} different "
                    "instructions. Check that the file holds only one kernel."
                )
            self._instructions.append(instruction)
        return index


def _mask_at(line: str, start: i64) -> i64:
    """Read in place: slicing the digits out for `int` would take most of a divergent line's time."""
    mask: i64 = 0
    for position in range(start, start + _MASK_DIGITS):
        digit = _hex_digit(ord(line[position]))
        if digit < 0:
            raise LineError(
                f"the mask {line[start : start + _MASK_DIGITS]!r} is not eight hexadecimal digits"
            )
        mask = mask << 4 | digit
    return mask


def _hex_digit(code: i64) -> i64:
    """Or -1."""
    if ord("0") <= code <= ord("9"):
        return code - ord("0")
    if ord("a") <= code | 0x20 <= ord("f"):
        return (code | 0x20) - ord("a") + 10
    return -1


def _identity(instruction: Instruction) -> tuple[int, int, str]:
    """A PC is not enough, as each function that was compiled apart starts from 0."""
    return instruction.pc, instruction.immediate, instruction.text


def _parse_fields(key: str, before_mask: str, after_mask: str) -> Fields:
    fields = _fields.get(key)
    if fields is None:
        if len(_fields) >= _MAX_LINES:
            _fields.clear()
        fields = _fields[key] = Fields(before_mask, after_mask)
    return fields
