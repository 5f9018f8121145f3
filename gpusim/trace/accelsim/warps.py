"""Turns instruction lines into a warp's trace. This is the reader's inner loop."""

from array import array
from typing import Final, final

from gpusim.isa.instruction import Instruction
from gpusim.isa.opcode import Space
from gpusim.trace.accelsim.addresses import WINDOW_BYTES, parse_lanes
from gpusim.trace.accelsim.asynchronous import Access, Member, bulk_copy, mbarrier, shared_access
from gpusim.trace.accelsim.clusters import launch_number
from gpusim.trace.accelsim.fields import BULK, LACKS_ADDRESS, LIST, NO_ADDRESSES, STRIDE, parse_number
from gpusim.trace.accelsim.header import Dialect
from gpusim.trace.accelsim.known import KnownLine, KnownLines
from gpusim.trace.accelsim.operands import PARAMETERS, LineError
from gpusim.trace.block import Async, Step, WarpTrace
from gpusim.trace.kernel import KernelHeader
from gpusim.trace.lanes import Lanes

_MAX_PATTERNS: Final = 1 << 12
_MAX_PATTERN_LENGTH: Final = 1 << 10
_NULL_PAGE: Final = 4096  # No GPU maps these first bytes of global memory.
_GLOBAL: Final = Space.GLOBAL  # Looked up once, because an enum's attributes are slow.

_patterns: Final[dict[str, Lanes]] = {}  # Shared by all instructions, and so are their footprints.


@final
class WarpParser:
    """Reads the warps of one kernel, one after another, and adds to its instructions and notes."""

    def __init__(
        self, header: KernelHeader, dialect: Dialect, instructions: list[Instruction], notes: list[str]
    ) -> None:
        self.prefix_fields = 0  # How many fields to drop from the start of each line.
        self.longest_skipped = 0  # For `Kernel.longest_skipped`.
        self.position = 0  # After `feed`, or when it fails: just past the last line it looked at.
        self._shared_window = dialect.shared_window
        self._local_window = dialect.local_window
        self._notes = notes
        self._instructions = instructions
        self._known = KnownLines(dialect, instructions)
        self._first: KnownLine | None = None  # Of the last warp.
        self._previous: KnownLine | None = None
        self._previous_steps: list[Step] = []
        self._steps: list[Step] = []
        self._bases: list[int] = []
        self._lanes: list[Lanes] = []
        self._first_null = -1  # The warp's first access to the null page.
        self._header = header
        self._block = Member(0, header.cluster_size)
        self._asyncs: dict[int, Async] = {}
        self._checks: dict[Async, tuple[int, int]] = {}  # Those that may have failed: their step and access.

    def start_block(self, position: int) -> None:
        size = self._block.cluster_size
        if size > 1:
            self._block = Member(launch_number(self._header, position) % size, size)

    def feed(self, lines: list[str], position: int, count: int) -> int:
        """Add up to `count` lines to the warp, from `position` on. Return how many are still wanted."""
        steps = self._steps
        previous = self._previous
        end = len(lines)
        while count and position < end:
            line = lines[position]
            position += 1
            self.position = position
            if self.prefix_fields and line.strip():
                line = line.split(None, self.prefix_fields)[-1]
            # A line usually comes after the same line as last time, which saves even hashing it.
            known = self._first if previous is None else previous.successor
            if known is None or not known.matches(line):
                line = _single_spaced(line)
                if not line or "REPLAY_" in line:  # A marker around a spin loop counts as a line.
                    count -= 1 if line else 0
                    continue
                known = self._known.find(line)
                if previous is None:
                    self._first = known
                else:
                    previous.successor = known
            step = known.step
            if known.form.is_copy and steps and steps[-1].index == step.index and steps[-1].mask == step.mask:
                self._drop_shared_half()
            if step.accesses:
                self._add_access(known, line)
            steps.append(step)
            previous = known
            count -= 1
        self._previous = previous
        return count

    def finish(self) -> WarpTrace:
        """Hand over the warp that has been fed, and start the next."""
        if self._previous is not None and not (self._previous.form.is_exit and self._steps[-1].mask):
            self.note("Some warps do not end in EXIT: the trace may be cut short. They end with their lines.")
        if self._first_null >= 0:
            self.note(
                "Active lanes access global memory at or near address 0, which no real kernel survives. "
                "The tracer probably failed to record addresses, so the cache and DRAM figures mean nothing."
            )
        if self._known.guessed_barrier_numbers:
            self.note("The trace omits the numbers of some barriers. Equal thread counts share one.")
        if self._known.lacked_values:
            self.note(
                "The trace lacks the values of its mbarriers' operands, so warps poll as often as they did "
                "when traced, and do not wait. Accel-Sim 2.0's tracer has them with ALLOW_REG_VAL_TRACING=1."
            )
        if self._steps != self._previous_steps:
            self._previous_steps = self._steps
        warp = WarpTrace(self._previous_steps, array("q", self._bases), self._lanes)
        if self._asyncs:
            warp.asyncs, self._asyncs, self._checks = self._asyncs, {}, {}
        self._steps, self._bases, self._lanes = [], [], []
        self._previous, self._first_null = None, -1
        return warp

    def close(self) -> None:
        self._known.forget()

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def _drop_shared_half(self) -> None:
        """The tracer writes LDGSTS twice, first with its shared addresses. Some files keep both lines."""
        if self._steps.pop().accesses:
            self._bases.pop()
            self._lanes.pop()
            if self._first_null == len(self._bases):
                self._first_null = -1

    def _add_access(self, known: KnownLine, line: str) -> None:
        lanes = known.lanes
        if known.encoding == BULK:
            self._add_async(bulk_copy(known.form, known.width, line[len(known.text) :], self._block))
            return
        if known.encoding == NO_ADDRESSES:
            address = PARAMETERS
            if lanes is None:
                if not known.form.reads_constant:
                    raise LineError(LACKS_ADDRESS)
                step = known.step
                lanes = known.lanes = Lanes(Space.CONSTANT, known.form.width, step.mask, (0,) * step.threads)
        elif lanes is not None and (repeated := known.address_with_same_lanes(line)) >= 0:
            address = repeated
        else:
            # With a stride, what follows it is cut off, as one fork puts the stored values there.
            parts = line[len(known.text) :].split(None, 2 if known.encoding == STRIDE else 1)
            address = parse_number(parts[0] if parts else "", 16, "address")
            text = parts[1] if len(parts) > 1 else ""
            if known.form.is_generic:
                self._add_generic_access(known, address, text)
                return
            if known.form.is_mbarrier:
                self._add_mbarrier(known, address, text, line)
                return
            if lanes is None or text != known.pattern_text or known.encoding == LIST:
                lanes = known.lanes = _lanes_of(known, known.form.space, address, text)
                known.pattern_text, known.null_below = text, _null_below(lanes)
                known.spaced_stride = f" {text} "
        self._append(address, lanes, known.null_below)

    def _append(self, address: int, lanes: Lanes, null_below: int) -> None:
        if address < null_below and self._first_null < 0:
            self._first_null = len(self._bases)
        self._bases.append(address)
        self._lanes.append(lanes)

    def _add_async(self, access: Access) -> None:
        if access.effect is not None:
            self._asyncs[len(self._bases)] = access.effect
        self._append(access.base, access.lanes, 0)

    def _add_mbarrier(self, known: KnownLine, address: int, text: str, line: str) -> None:
        lanes = _lanes_of(known, Space.SHARED, address, text.partition(" Val ")[0])
        access = mbarrier(known.form, address, lanes, line, self._block)
        effect = access.effect
        if effect is not None and effect.waits:
            self._drop_failed_check(effect, known.step.index)
            barrier = effect.waits[0][0]
            self._checks = {key: each for key, each in self._checks.items() if key.waits[0][0] != barrier}
            self._checks[effect] = len(self._steps), len(self._bases)
        self._add_async(access)

    def _drop_failed_check(self, effect: Async, index: int) -> None:
        """The same check is made again. Of a loop that only retries, the last iteration is kept."""
        step, access = self._checks.get(effect, (-1, -1))
        if step < 0:
            return
        if access == len(self._bases) - 1 and self._steps[step].index == index:
            del self._steps[step:]
            self._bases.pop()
            self._lanes.pop()
        elif "TRYWAIT" not in self._instructions[self._steps[step].index].opcode.name:
            self._asyncs[access] = Async()  # That kind does not wait.

    def _add_generic_access(self, known: KnownLine, address: int, text: str) -> None:
        space, window = Space.GLOBAL, 0
        if (
            self._block.cluster_size > 1
            and 0 <= address - self._shared_window < self._block.cluster_size * WINDOW_BYTES
        ):
            pattern = _lanes_of(known, Space.SHARED, address, text)
            self._add_async(shared_access(address - self._shared_window, pattern, self._block))
            return
        if 0 <= address - self._shared_window < WINDOW_BYTES:
            space, window = Space.SHARED, self._shared_window
        elif 0 <= address - self._local_window < WINDOW_BYTES:
            space, window = Space.LOCAL, self._local_window
        lanes = _lanes_of(known, space, address, text)
        self._append(address - window, lanes, _null_below(lanes))


def _null_below(lanes: Lanes) -> int:
    if lanes.space is not _GLOBAL:
        return 0
    lowest = 0
    for offset in lanes.offsets:  # Compiled, this is quicker than `min`.
        if offset < lowest:
            lowest = offset
    return _NULL_PAGE - lowest


def _lanes_of(known: KnownLine, space: Space | None, address: int, text: str) -> Lanes:
    assert space is not None
    if known.encoding == LIST or len(text) > _MAX_PATTERN_LENGTH:  # Such text never comes again.
        return parse_lanes(known.form, space, known.step.mask, known.encoding, address, text)
    key = f"{known.form.access_kind}{known.step.mask}{'*' if known.encoding == STRIDE else '+'}{text}"
    lanes = _patterns.get(key)
    if lanes is None or lanes.space is not space:
        if len(_patterns) >= _MAX_PATTERNS:
            _patterns.clear()
        lanes = _patterns[key] = parse_lanes(
            known.form, space, known.step.mask, known.encoding, address, text
        )
    return lanes


def _single_spaced(line: str) -> str:
    if line.startswith(" ") or "\t" in line or "  " in line:
        return " ".join(line.split())
    return line
