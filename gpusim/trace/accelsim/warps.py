"""Turns instruction lines into a warp's trace. This is the reader's inner loop.

Nearly every line has been seen before, but for its addresses, and usually after the same line as
last time. So lines are remembered with their successors, and only a new one is taken apart.
"""

from array import array
from typing import Final

from gpusim.isa.instruction import Instruction
from gpusim.isa.opcode import Space
from gpusim.trace.accelsim.addresses import WINDOW_BYTES, parse_lanes
from gpusim.trace.accelsim.fields import LIST, NO_ADDRESSES, STRIDE, Fields, parse_number
from gpusim.trace.accelsim.header import Dialect
from gpusim.trace.accelsim.operands import PARAMETERS, Form, LineError, UnsupportedError, form_of
from gpusim.trace.block import Step, WarpTrace
from gpusim.trace.lanes import Lanes
from gpusim.trace.limits import MAX_STATIC_INSTRUCTIONS

# Caches are emptied at these sizes, which keeps memory flat on any trace.
_MAX_LINES: Final = 1 << 15
_MAX_PATTERNS: Final = 1 << 14
_MAX_FIELDS: Final = 1 << 16

_fields: Final[dict[str, Fields]] = {}  # By a line without its mask and addresses; launches repeat kernels.


class KnownLine:
    """A whole line, or the part of one that comes before its first address."""

    def __init__(self, text: str, form: Form, encoding: int, step: Step) -> None:
        self.text = text
        self.form = form
        self.encoding = encoding
        self.step = step
        self.successor: KnownLine | None = None
        self.pattern_text = ""  # What followed the first address last time, and what that meant.
        self.lanes: Lanes | None = None


class WarpParser:
    """Reads the warps of one kernel, one after another, and adds to its instructions and notes."""

    def __init__(self, dialect: Dialect, instructions: list[Instruction], notes: list[str]) -> None:
        self.prefix_fields = 0  # How many fields to drop from the start of each line.
        self.position = 0  # After `feed`, or when it fails: just past the last line it looked at.
        self._place_fields = 2 if dialect.has_line_numbers else 1
        self._has_two_immediates = dialect.has_two_immediates
        self._shared_window = dialect.shared_window
        self._local_window = dialect.local_window
        self._instructions = instructions
        self._indices = {_identity(instruction): index for index, instruction in enumerate(instructions)}
        self._notes = notes
        self._known: dict[str, KnownLine] = {}
        self._patterns: dict[str, Lanes] = {}
        self._start = KnownLine("", form_of("NOP"), NO_ADDRESSES, Step(0, 0))
        self._previous = self._start
        self._previous_steps: list[Step] = []
        self._steps: list[Step] = []
        self._bases: list[int] = []
        self._lanes: list[Lanes] = []

    def feed(self, lines: list[str], position: int, count: int) -> int:
        """Add up to `count` lines to the warp, from `position` on. Return how many are still wanted."""
        steps = self._steps
        previous = self._previous
        end = len(lines)
        while count and position < end:
            line = lines[position]
            position += 1
            self.position = position
            if self.prefix_fields:
                line = line.split(None, self.prefix_fields)[-1] if line.strip() else ""
            known = previous.successor
            if known is None or not (
                line == known.text if known.encoding == NO_ADDRESSES else line.startswith(known.text)
            ):
                known = self._find(line)
                if known is None:
                    count -= 1 if line.strip() else 0
                    continue
                previous.successor = known
            step = known.step
            if known.form.is_copy and previous.step.index == step.index and previous.step.mask == step.mask:
                self._drop_shared_half(previous)
            if step.accesses:
                self._add_access(known, line)
            steps.append(step)
            previous = known
            count -= 1
        self._previous = previous
        return count

    def finish(self) -> WarpTrace:
        """Hand over the warp that has been fed, and start the next."""
        if self._steps and not self._previous.form.is_exit:
            self.note(
                "Some warps do not end in EXIT, so the trace may be cut short; they end with their lines."
            )
        if self._steps != self._previous_steps:
            self._previous_steps = self._steps
        warp = WarpTrace(self._previous_steps, array("q", self._bases), self._lanes)
        self._steps, self._bases, self._lanes = [], [], []
        self._previous = self._start
        return warp

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def _drop_shared_half(self, half: KnownLine) -> None:
        """The tracer writes LDGSTS twice, first with its shared addresses. Some files keep both lines."""
        if half is not self._start:
            self._steps.pop()
            if half.step.accesses:
                self._bases.pop()
                self._lanes.pop()

    def _add_access(self, known: KnownLine, line: str) -> None:
        address = PARAMETERS
        lanes = known.lanes
        if known.encoding != NO_ADDRESSES:
            # With a stride, what follows it is cut off, as one fork puts the stored values there.
            parts = line[len(known.text) :].split(None, 2 if known.encoding == STRIDE else 1)
            address = parse_number(parts[0] if parts else "", 16, "address")
            text = parts[1] if len(parts) > 1 else ""
            if known.form.is_generic:
                self._add_generic_access(known, address, text)
                return
            if lanes is None or text != known.pattern_text or known.encoding == LIST:
                lanes = known.lanes = self._pattern(known, known.form.space, address, text)
                known.pattern_text = text
        assert lanes is not None
        self._bases.append(address)
        self._lanes.append(lanes)

    def _add_generic_access(self, known: KnownLine, address: int, text: str) -> None:
        space, window = Space.GLOBAL, 0
        if 0 <= address - self._shared_window < WINDOW_BYTES:
            space, window = Space.SHARED, self._shared_window
        elif 0 <= address - self._local_window < WINDOW_BYTES:
            space, window = Space.LOCAL, self._local_window
        self._bases.append(address - window)
        self._lanes.append(self._pattern(known, space, address, text))

    def _pattern(self, known: KnownLine, space: Space | None, address: int, text: str) -> Lanes:
        assert space is not None
        if known.encoding == LIST:  # Its text is absolute, so it says nothing about the next line's.
            return parse_lanes(known.form, space, known.step.mask, LIST, address, text)
        key = known.text + text
        lanes = self._patterns.get(key)
        if lanes is None or lanes.space is not space:
            if len(self._patterns) >= _MAX_PATTERNS:
                self._patterns.clear()
            lanes = parse_lanes(known.form, space, known.step.mask, known.encoding, address, text)
            self._patterns[key] = lanes
        return lanes

    def _find(self, line: str) -> KnownLine | None:
        """Look a line up, or learn it. None for one that is blank or only a marker."""
        cut = line.find(" 0x")
        head = line[: cut + 3] if cut >= 0 else line
        known = self._known.get(head)
        if known is not None and (cut < 0 or known.encoding != NO_ADDRESSES):
            return known
        if not line.strip() or " REPLAY_" in line:
            return None
        if len(self._known) >= _MAX_LINES:
            for each in self._known.values():
                each.successor = None
            self._start.successor = None
            self._known.clear()
        known = self._learn(head, line)
        self._known[known.text] = known
        return known

    def _learn(self, head: str, line: str) -> KnownLine:
        parts = head.split(None, self._place_fields + 1)
        if len(parts) < self._place_fields + 2 or len(parts[-2]) != 8:
            raise LineError("it does not start with a PC and a mask of eight digits")
        mask = parse_number(parts[-2], 16, "mask")
        place = parts[0] if self._place_fields == 1 else parts[0] + " " + parts[1]
        fields = _parse_fields(place, parts[-1])
        if fields.encoding == NO_ADDRESSES and len(head) < len(line):  # That was no address, but the tail.
            fields = _parse_fields(place, parts[-1] + line[len(head) :])
            head = line
        elif fields.encoding != NO_ADDRESSES and not head.endswith(f" {fields.encoding} 0x"):
            raise LineError("no address starting with 0x follows the address encoding")

        form = fields.form
        index = self._index(fields.instruction)
        if form.is_barrier:
            number, threads = fields.barrier(self._has_two_immediates)
            if threads and not self._has_two_immediates:
                self.note(
                    "The trace gives thread counts but no numbers for some barriers; equal counts share one."
                )
            return KnownLine(head, form, fields.encoding, Step(index, mask, False, number, threads))
        accesses = form.space is not None and mask & form.lane_mask != 0
        known = KnownLine(head, form, fields.encoding, Step(index, mask, accesses))
        if accesses and fields.encoding == NO_ADDRESSES:
            if not form.reads_constant:
                raise LineError(f"{form.name} has an access width of 0, and so no addresses")
            known.lanes = Lanes(Space.CONSTANT, form.width, mask, (0,) * known.step.threads)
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


def _identity(instruction: Instruction) -> tuple[int, int, str]:
    """A PC is not enough, as each function that was compiled apart starts from 0."""
    return instruction.pc, instruction.immediate, instruction.text


def _parse_fields(place: str, text: str) -> Fields:
    key = place + ":" + text
    fields = _fields.get(key)
    if fields is None:
        if len(_fields) >= _MAX_FIELDS:
            _fields.clear()
        fields = _fields[key] = Fields(place, text)
    return fields
