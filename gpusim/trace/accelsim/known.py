"""Lines that have been seen before.

Nearly every line repeats an earlier one but for its mask and addresses, so only a few are taken apart.
"""

import re
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from gpusim.isa.instruction import Instruction
from gpusim.trace.accelsim.fields import NO_ADDRESSES, Fields
from gpusim.trace.accelsim.header import Dialect
from gpusim.trace.accelsim.lines import WORD, Lines, codes_of
from gpusim.trace.accelsim.operands import LineError, UnsupportedError
from gpusim.trace.block import Step
from gpusim.trace.lanes import Lanes
from gpusim.trace.limits import MAX_STATIC_INSTRUCTIONS

# Caches stop growing at these sizes, which keeps memory flat on any trace.
_MAX_LINES: Final = 1 << 16
_MAX_MASKS: Final = 4
_SINCE_2: Final = re.compile(r"\b([BHIQ]GMMA|UBLK(CP|PF|RED)|UTMA(LDG|PF|REDG|STG))\b")

_fields: Final[dict[str, Fields]] = {}  # Outlives a kernel, as programs launch the same ones again.


@final
class KnownLine:
    """A line up to its first address, if it has one. Its step has the mask that it had last time."""

    def __init__(self, head: str, mask_at: i64, fields: Fields, step: Step, lane_mask: i64) -> None:
        self.form: Final = fields.form
        self.encoding: Final[i64] = fields.encoding
        self.width: Final = fields.width
        self.lane_mask: Final = lane_mask
        self.head: Final = codes_of(head + "\n" if fields.encoding == NO_ADDRESSES else head)
        self.mask_at: Final = mask_at
        self.mask_word: i64 = 0  # The digits of its step's mask, if they have been read in place.
        self.step = step
        self.steps = vec[Step]()  # For its first few masks, once it has had two.
        self.successor: KnownLine | None = None  # The line that came next last time,
        self.other: KnownLine | None = None  # and the one before that, as a branch has two.
        self.lanes: Lanes | None = None  # Those that it had last with this mask,
        self.stride: i64 = 0  # and how it gave them.

    def comes_next(self, lines: Lines) -> bool:
        """Whether it does, but for its mask. If so, take that mask, and move on to its address or its end."""
        if not lines.goes_on_as(self.head, self.mask_at):
            return False
        word = lines.word(self.mask_at)
        if word != self.mask_word:
            self.set_mask(lines.mask(self.mask_at))
            self.mask_word = word
        lines.position += len(self.head) - (1 if self.encoding == NO_ADDRESSES else 0)
        return True

    def follower(self, lines: Lines) -> "KnownLine | None":
        """The line that comes next, if it has followed this one lately. That saves even hashing it."""
        if self.successor is not None and self.successor.comes_next(lines):
            return self.successor
        if self.other is not None and self.other.comes_next(lines):
            self.followed_by(self.other)
            return self.successor
        return None

    def followed_by(self, line: "KnownLine") -> None:
        self.other = self.successor
        self.successor = line

    def set_mask(self, mask: i64) -> None:
        last = self.step
        if last.mask == mask:
            return
        self.lanes, self.mask_word = None, 0
        if len(self.steps) == 0:
            self.steps = append(self.steps, last)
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
        before_mask, after_mask = head[:start], head[start + WORD :]
        key = before_mask + after_mask
        known = self._lines.get(key)
        if known is None:
            return self._learn(line, head, before_mask, after_mask, key)
        known.set_mask(Lines(head + "\n").mask(start))
        return known

    def forget(self) -> None:
        """Unlink the lines, so that they are freed without waiting for the garbage collector."""
        for known in self._lines.values():
            known.successor = known.other = None
        self._lines.clear()

    def _learn(self, line: str, head: str, before_mask: str, after_mask: str, key: str) -> KnownLine:
        if not before_mask or not after_mask.startswith(" "):
            raise LineError("it does not start with a PC and a mask of eight digits")
        mask = Lines(head + "\n").mask(len(before_mask))
        if not self._has_two_immediates:
            _refuse_undescribed(after_mask)
        fields = _parse_fields(key, before_mask, after_mask)
        if fields.encoding == NO_ADDRESSES and len(head) < len(line):  # That 0x belongs to the tail.
            head, after_mask = line, line[len(before_mask) + WORD :]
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
        known = self._lines[key] = KnownLine(head, len(before_mask), fields, step, lane_mask)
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


def _refuse_undescribed(text: str) -> None:
    may_be_one = "GMMA" in text or "UBLK" in text or "UTMA" in text  # The search is slow.
    if may_be_one and (found := _SINCE_2.search(text)):
        raise UnsupportedError(
            f"{found[0]} is one of Hopper's warpgroup or bulk-copy instructions, which tracers before "
            "Accel-Sim 2.0 do not describe. Trace it with that, or have gpusim emulate it."
        )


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
