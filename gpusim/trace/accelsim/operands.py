"""Turns the registers that a trace line lists into an instruction.

The tracer names only the first register of each operand and no predicate, and it takes a register
for the result exactly when it is the first operand. The rest is worked out from the opcode.
"""

import re
from typing import Final

from gpusim.isa.instruction import NO_CONSTANT, NO_REGISTER, P0, R0, UR0, Instruction
from gpusim.isa.listing import decode
from gpusim.isa.opcode import BULK_COPIES, MBARRIERS, Action, Space
from gpusim.isa.spans import PREDICATE_FIRST, spans
from gpusim.isa.table import lookup

PARAMETERS: Final = 0x160  # Where kernel parameters start in bank 0. Traces do not say what LDC reads.

# One predicate stands in for all seven: what tests a predicate most likely waits for the latest comparison.
_WRITE_PREDICATE: Final = frozenset(
    ("CSETP", "DSETP", "FCHK", "FSETP", "HSETP2", "ISETP", "PLOP3", "PSETP", "R2P", "VSETP")
)
_READ_PREDICATE: Final = frozenset(("FSEL", "P2R", "PLOP3", "PSETP", "SEL", "VOTE", "VOTEU"))
_GUARDED: Final = frozenset(("BRA", "EXIT"))
_PREDICATE: Final[tuple[int, ...]] = (P0,)
_NONE: Final[tuple[int, ...]] = ()
_MNEMONIC: Final = re.compile(r"[A-Z][\w.]{0,200}", re.ASCII)
_RZ: Final = R0 + 255
_URZ: Final = UR0 + 63
_NUMBERS: Final = {f"R{n}": R0 + n for n in range(256)} | {f"UR{n}": UR0 + n for n in range(64)}


class LineError(Exception):
    """A line cannot be read. The message gives the cause, and the caller adds the place."""


class UnsupportedError(LineError):
    """The line is sound, but the simulator cannot run it."""


class Form:
    """What the operands of one mnemonic mean."""

    def __init__(self, name: str) -> None:
        if not _MNEMONIC.fullmatch(name):
            raise LineError(f"{name[:40]!r} is not an opcode")
        base = name.partition(".")[0]
        if base in ("STAS", "REDAS"):
            raise UnsupportedError(
                f"{name} signals an mbarrier, and the tracer does not say which. Leave this kernel out, or "
                "have gpusim emulate it."
            )
        shape = spans(name)
        self.name = name
        self.opcode = lookup(name)
        self.space = self.opcode.space
        self.width = self.opcode.width
        self.is_warpgroup_mma = self.opcode.action is Action.WARPGROUP_MMA
        self.is_bulk = self.opcode.action in BULK_COPIES and base != "UTMACCTL"
        self.is_mbarrier = self.opcode.action in MBARRIERS and "IVALL" not in name
        if self.is_mbarrier:
            self.space, self.width = Space.SHARED, 8
        # The lanes whose addresses are used.
        self.lane_mask = (
            0 if self.space is None and not self.is_bulk else (1 << (8 * self.opcode.matrices or 32)) - 1
        )
        self.reads_constant = self.space is Space.CONSTANT
        self.is_generic = self.space is Space.GENERIC
        self.is_copy = self.opcode.action is Action.ASYNC_COPY
        self.is_barrier = self.opcode.action in (Action.BARRIER, Action.BARRIER_ARRIVE)
        self.is_prefetch = self.opcode.action is Action.PREFETCH
        self.is_exit = self.opcode.action is Action.EXIT
        self._dest_span = shape.dest
        self._source_spans = shape.sources
        self._slots = shape.slots
        self._has_wide_addend = shape.sources == (1, 1, 2) and self.opcode.mma is None
        self._predicate_first = base in PREDICATE_FIRST and base != "R2UR"
        self._two_results = self.opcode.action is Action.TEXTURE and base.startswith("T")
        self._address_count = 2 if self.is_copy else int(self.space is not None and not self.reads_constant)
        self._is_vote = base == "VOTE"
        self._writes = _PREDICATE if base in _WRITE_PREDICATE or "PHASECHK" in name else _NONE
        self._reads = _PREDICATE if base in _READ_PREDICATE else _NONE
        self._guard = P0 if base in _GUARDED else NO_REGISTER
        self._constant = PARAMETERS if base in ("LDC", "LDCU", "ULDC") else NO_CONSTANT

    def warpgroup_mma(self, pc: int, names: list[str], commits: bool, line: int) -> Instruction:
        """The registers are D, A unless it is in shared memory, C, and a sparse A's metadata."""
        operands = ["RZ" if each == "R255" else each for each in names if not each.startswith("U")]
        place = len(operands) - (2 if ".SP." in self.name else 1)
        if place not in (1, 2) or not all(each in _NUMBERS for each in names):
            raise LineError(f"{self.name} cannot have the registers {' '.join(names)[:80]!r}")
        operands.insert(place, "gdesc[UR0]")
        text = f"{self.name} {', '.join(operands)}{', gsb0' if commits else ''}"
        whole = decode(pc, text, None, "", line)
        return whole._replace(
            dests=tuple([each for each in whole.dests if each < _RZ]),
            sources=tuple([each for each in whole.sources if each < _RZ]),
            text=text.replace("UR0", "?"),
        )

    def instruction(
        self, pc: int, names: list[str], has_dest: bool, immediate: int, line: int
    ) -> Instruction:
        """Build the instruction from its registers as listed, the supposed result first."""
        dests = self._writes
        results = 1 if has_dest and self._dest_span else 0
        if not has_dest and self._predicate_first and len(names) >= 2:
            results = 1
            if self.name.startswith("LOP"):  # The others' predicates are nearly always thrown away.
                dests = _PREDICATE
        elif not has_dest and self._is_vote:
            dests = _PREDICATE
        elif self._two_results and len(names) > 2:
            results = 2

        sources = self._reads
        slots = [NO_REGISTER, NO_REGISTER, NO_REGISTER]
        position = 0
        operands: list[str] = []
        if names and not has_dest and (results or not self._address_count):
            operands.append("P" if dests or results else "?")  # What the trace leaves out.
        for rank in range(len(names)):
            first = _NUMBERS.get(names[rank])
            if first is None:
                raise LineError(f"{names[rank][:40]!r} is not a register")
            name = "RZ" if first == _RZ else names[rank]
            operands.append(f"[{name}]" if results <= rank < results + self._address_count else name)
            if rank < results:
                dests = _run(first, self._dest_span) + dests
                continue
            if self._has_wide_addend and position == 1 and immediate and rank == len(names) - 1:
                position = 2  # The immediate is the factor, so this register is the 64-bit addend.
            span = self._source_spans[position] if position < len(self._source_spans) else 1
            sources = sources + _run(first, span)
            if first < _RZ and position < len(self._slots):
                slots[self._slots[position]] = first
            position += 1

        text = self.name + " " + ", ".join(operands) if names else self.name
        return Instruction(
            pc,
            self.opcode,
            dests,
            sources,
            tuple(slots),
            self._guard,
            immediate,
            0,
            self._constant,
            None,
            text,
            "",
            line,
        )


_forms: Final[dict[str, Form]] = {}
_runs: Final[dict[int, tuple[int, ...]]] = {}


def form_of(name: str) -> Form:
    form = _forms.get(name)
    if form is None:
        if len(_forms) >= 1 << 14:
            _forms.clear()
        form = _forms[name] = Form(name)
    return form


def _run(first: int, span: int) -> tuple[int, ...]:
    """The registers of one operand. The zero register, which ends each file, carries no dependence."""
    key = span << 9 | first
    run = _runs.get(key)
    if run is None:
        run = _runs[key] = tuple(range(first, min(first + span, _RZ if first < UR0 else _URZ)))
    return run
