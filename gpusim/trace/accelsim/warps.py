"""Turns instruction lines into a warp's trace. This is the reader's inner loop."""

from array import array
from typing import Final, final

from mypy_extensions import i64

from gpusim.isa.instruction import Instruction
from gpusim.isa.opcode import Space
from gpusim.trace.accelsim.addresses import WINDOW_BYTES, Addresses
from gpusim.trace.accelsim.asynchronous import Access, Member, bulk_copy, mbarrier, shared_access
from gpusim.trace.accelsim.clusters import launch_number
from gpusim.trace.accelsim.fields import BULK, LACKS_ADDRESS, NO_ADDRESSES
from gpusim.trace.accelsim.header import Dialect
from gpusim.trace.accelsim.known import KnownLine, KnownLines
from gpusim.trace.accelsim.lines import Lines
from gpusim.trace.accelsim.operands import PARAMETERS, LineError
from gpusim.trace.block import Async, Step, WarpTrace
from gpusim.trace.kernel import KernelHeader
from gpusim.trace.lanes import Lanes

_NULL_PAGE: Final = 4096  # No GPU maps these first bytes of global memory.
_GLOBAL: Final = Space.GLOBAL  # Looked up once, because an enum's attributes are slow.


@final
class WarpParser:
    """Reads the warps of one kernel, one after another, and adds to its instructions and notes."""

    def __init__(
        self, header: KernelHeader, dialect: Dialect, instructions: list[Instruction], notes: list[str]
    ) -> None:
        self.prefix_fields: i64 = 0  # How many fields to drop from the start of each line.
        self.longest_skipped = 0  # For `Kernel.longest_skipped`.
        self._shared_window = dialect.shared_window
        self._local_window = dialect.local_window
        self._notes = notes
        self._instructions = instructions
        self._known = KnownLines(dialect, instructions)
        self._addresses: Final = Addresses()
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

    def feed(self, lines: Lines, count: i64) -> i64:
        """Add up to `count` of the lines to the warp. Return how many are still wanted."""
        while count and lines.has_more():
            lines.begin_line()
            for _ in range(self.prefix_fields):
                lines.has_field()
                lines.skip_field()
            known = self._expected(lines) if lines.has_field() else None
            if known is not None:
                self._add(known, lines)
                count -= 1
            elif lines.line().strip():
                self._add_unexpected(lines)
                count -= 1
            lines.end_line()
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

    def _expected(self, lines: Lines) -> KnownLine | None:
        if self._previous is not None:
            return self._previous.follower(lines)
        return self._first if self._first is not None and self._first.comes_next(lines) else None

    def _add_unexpected(self, lines: Lines) -> None:
        line = _single_spaced(lines.rest() or lines.line())
        if "REPLAY_" in line:  # A marker around a spin loop counts as a line.
            return
        known = self._known.find(line)
        if self._previous is None:
            self._first = known
        else:
            self._previous.followed_by(known)
        self._add(known, Lines(line[len(known.head) :] + "\n") if known.step.accesses else lines)

    def _add(self, known: KnownLine, lines: Lines) -> None:
        """`lines` are at its first address, if it has one."""
        step, steps = known.step, self._steps
        if known.form.is_copy and steps and steps[-1].index == step.index and steps[-1].mask == step.mask:
            self._drop_shared_half()
        if step.accesses:
            self._add_access(known, lines)
        steps.append(step)
        self._previous = known

    def _drop_shared_half(self) -> None:
        """The tracer writes LDGSTS twice, first with its shared addresses. Some files keep both lines."""
        if self._steps.pop().accesses:
            self._bases.pop()
            self._lanes.pop()
            if self._first_null == len(self._bases):
                self._first_null = -1

    def _add_access(self, known: KnownLine, lines: Lines) -> None:
        form = known.form
        if known.encoding == BULK:
            self._add_async(bulk_copy(form, known.width, lines.rest(), self._block))
        elif known.encoding == NO_ADDRESSES:
            self._append(PARAMETERS, _at_one_constant(known))
        elif form.is_generic:
            self._add_generic_access(known, lines, lines.address())
        elif form.is_mbarrier:
            self._add_mbarrier(known, lines, lines.address())
        else:
            assert form.space is not None
            self._add_lanes(known, lines, form.space, lines.address(), 0)

    def _add_lanes(self, known: KnownLine, lines: Lines, space: Space, address: i64, window: i64) -> None:
        lanes = self._addresses.read(lines, known, space, address)
        if space is _GLOBAL and address + self._addresses.lowest < _NULL_PAGE and self._first_null < 0:
            self._first_null = len(self._bases)
        self._append(address - window, lanes)

    def _append(self, address: i64, lanes: Lanes) -> None:
        self._bases.append(address)
        self._lanes.append(lanes)

    def _add_async(self, access: Access) -> None:
        if access.effect is not None:
            self._asyncs[len(self._bases)] = access.effect
        self._append(access.base, access.lanes)

    def _add_mbarrier(self, known: KnownLine, lines: Lines, address: i64) -> None:
        lanes = self._addresses.read(lines, known, Space.SHARED, address)
        access = mbarrier(known.form, address, lanes, _single_spaced(lines.line()), self._block)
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

    def _add_generic_access(self, known: KnownLine, lines: Lines, address: i64) -> None:
        shared, blocks = int(address) - self._shared_window, self._block.cluster_size
        if blocks > 1 and 0 <= shared < blocks * WINDOW_BYTES:
            lanes = self._addresses.read(lines, known, Space.SHARED, address)
            self._add_async(shared_access(shared, lanes, self._block))
        elif 0 <= shared < WINDOW_BYTES:
            self._add_lanes(known, lines, Space.SHARED, address, self._shared_window)
        elif 0 <= int(address) - self._local_window < WINDOW_BYTES:
            self._add_lanes(known, lines, Space.LOCAL, address, self._local_window)
        else:
            self._add_lanes(known, lines, _GLOBAL, address, 0)


def _at_one_constant(known: KnownLine) -> Lanes:
    """Traces give no addresses for constant loads."""
    if known.lanes is None:
        if not known.form.reads_constant:
            raise LineError(LACKS_ADDRESS)
        known.lanes = Lanes(Space.CONSTANT, known.form.width, known.step.mask, (0,) * known.step.threads)
    return known.lanes


def _single_spaced(line: str) -> str:
    if line.startswith(" ") or "\t" in line or "  " in line:
        return " ".join(line.split())
    return line
