"""The fields of an instruction line, which are read from the left by their counts.

[line] PC mask ndst [dst] opcode nsrc [src ...] width [encoding addresses ...] [tail]
"""

from typing import Final, final

from mypy_extensions import mypyc_attr

from gpusim.isa.instruction import Instruction
from gpusim.trace.accelsim.operands import Form, LineError, form_of
from gpusim.trace.limits import MAX_ADDRESS, MAX_BARRIERS, MAX_BLOCK_THREADS

NO_ADDRESSES: Final = -1
LIST: Final = 0
STRIDE: Final = 1
DELTAS: Final = 2
BULK: Final = 3  # What follows the width is for `asynchronous.bulk_copy` to read.
LACKS_ADDRESS: Final = "no address starting with 0x follows the address encoding"

_SMALL: Final = {str(number): number for number in range(257)}


@final
@mypyc_attr(acyclic=True)
class Fields:
    """A line without its mask, and cut after the 0x of its first address."""

    def __init__(self, before_mask: str, after_mask: str) -> None:
        tokens = after_mask.split()
        dest_count = _count(tokens, 0, 1, "number of results")
        if len(tokens) <= 1 + dest_count:
            raise LineError("the line ends before its opcode")
        self.form: Form = form_of(tokens[1 + dest_count])
        first_source = 3 + dest_count
        end = first_source + _count(tokens, first_source - 1, 8, "number of sources")
        self.encoding = NO_ADDRESSES
        self._tail: list[str] = []
        names = tokens[first_source:end]
        commits = False
        if self.form.is_warpgroup_mma:
            commits = _count(tokens, end, 1, "flag that ends a group") == 1
            end += 1
        self.width = _count(tokens, end, 256, "access width")
        if self.form.is_bulk:
            if tokens[end + 1 :] != ["0x"]:
                raise LineError("no barrier's address starting with 0x follows the access width")
            self.encoding = BULK
        elif self.width:
            encoding = _count(tokens, end + 1, DELTAS, "address encoding")
            if len(tokens) == end + 3 and tokens[-1] == "0x":
                self.encoding = encoding
            elif encoding != LIST:  # A list is empty if no lane is active.
                raise LineError(LACKS_ADDRESS)
        elif self.form.is_prefetch:  # Without its addresses it can do nothing.
            self.form, self._tail = form_of("CCTL"), tokens[end + 1 :]
        elif self.form.lane_mask and not self.form.reads_constant and not self.form.is_mbarrier:
            raise LineError(f"{self.form.name} has an access width of 0, and so no addresses")
        else:
            self._tail = tokens[end + 1 :]
        if dest_count:
            names.insert(0, tokens[1])
        self._has_dest = dest_count == 1
        self._register_count = len(names)

        place = before_mask.split()
        pc = parse_number(place[-1] if place else "", 16, "PC")
        line = parse_number(place[0], 10, "source line") if len(place) > 1 else 0
        self.instruction: Instruction = (
            self.form.warpgroup_mma(pc, names, commits, line)
            if self.form.is_warpgroup_mma
            else self.form.instruction(pc, names, self._has_dest, self._immediate(0), line)
        )

    def barrier(self, has_two_immediates: bool) -> tuple[int, int]:
        """The barrier's number and its thread count (0 for the whole block), as far as the line tells."""
        if has_two_immediates:
            registers = self._register_values()
            literals = [self._immediate(0), self._immediate(1)]
            number = registers.pop(0) if registers and self._has_dest else literals.pop(0)
            threads = registers[0] if registers else literals[0]
        else:
            # Only the last operand was recorded. Barriers with different counts at least stay apart.
            number, threads = self._immediate(0), 0
            if number >= 32:
                number, threads = 1 + (number // 32 - 1) % (MAX_BARRIERS - 1), number
        if not (0 <= number < MAX_BARRIERS and 0 <= threads <= MAX_BLOCK_THREADS):
            raise LineError(f"there is no barrier {number} for {threads} threads")
        return number, threads

    def _immediate(self, position: int) -> int:
        if position >= len(self._tail):
            return 0
        token = self._tail[position]
        small = _SMALL.get(token)
        if small is not None:
            return small
        if token[0].isalpha():  # A fork's own additions.
            return 0
        try:
            return int(token)
        except ValueError:
            raise LineError(f"the immediate {token[:40]!r} is not a decimal number") from None

    def _register_values(self) -> list[int]:
        """The first lane's value of each register, from a tail of `Val count values... count values...`."""
        values: list[int] = []
        if "Val" in self._tail:
            position = self._tail.index("Val") + 1
            while len(values) < self._register_count and position + 1 < len(self._tail):
                values.append(parse_number(self._tail[position + 1], 16, "register value"))
                position += 1 + _count(self._tail, position, 32, "number of values")
        return values


def _count(tokens: list[str], position: int, limit: int, what: str) -> int:
    if position >= len(tokens):
        raise LineError(f"the line ends before its {what}")
    count = _SMALL.get(tokens[position])
    if count is None or count > limit:
        raise LineError(f"the {what} is {tokens[position][:40]!r}, not a number from 0 to {limit}")
    return count


def parse_number(token: str, radix: int, what: str) -> int:
    """A field that cannot be negative or larger than an address."""
    try:
        number = int(token, radix)
    except ValueError:
        raise LineError(f"the {what} {token[:40]!r} is not a number") from None
    if not 0 <= number <= MAX_ADDRESS:
        raise LineError(f"the {what} {token[:40]!r} is out of range")
    return number
