"""Whole lines of text, read in place. Cutting them into strings would take most of the reader's time."""

from typing import Final

from librt.strings import read_i64_le
from mypy_extensions import i64, mypyc_attr

from gpusim.trace.accelsim.operands import LineError
from gpusim.trace.limits import MAX_ADDRESS

WORD: Final = 8  # Characters that are compared at once.
_NEWLINE: Final = 10
_SPACE: Final = 32
_PLUS: Final = 43
_MINUS: Final = 45
_ZERO: Final = 48
_X: Final = 120
_DIGITS: Final = bytes(["0123456789abcdef".find(chr(code).lower()) % 17 for code in range(128)])
_TOO_LARGE: Final = 2 * MAX_ADDRESS + 1  # Numbers stop growing here, before they overflow.


@mypyc_attr(acyclic=True)
class Lines:
    def __init__(self, text: str) -> None:
        self.text = text  # It ends in a newline.
        self.codes = codes_of(text)
        self.number: i64 = 0  # Of the line that was begun last,
        self.start: i64 = 0  # and where that starts.
        self.position: i64 = 0

    def load(self, text: str) -> None:
        """Go on with the lines that follow."""
        self.text, self.codes, self.start, self.position = text, codes_of(text), 0, 0

    def has_more(self) -> bool:
        return self.position < len(self.codes)

    def begin_line(self) -> None:
        self.start = self.position
        self.number += 1

    def end_line(self) -> None:
        """Skip what is left of it."""
        self.position = self._line_end(self.position) + 1

    def skip_to(self, mark: str) -> None:
        """After a line, skip to the next one that starts with it, or to the end."""
        found = self.text.find("\n" + mark, self.position - 1)
        end: i64 = len(self.text) if found < 0 else found + 1
        self.number += self.text.count("\n", self.position, end)
        self.position = end

    def put_back(self) -> None:
        """Undo the last line."""
        self.position = self.start
        self.number -= 1

    def line(self) -> str:
        return self.text[self.start : self._line_end(self.start)]

    def rest(self) -> str:
        return self.text[self.position : self._line_end(self.position)]

    def word(self, offset: i64) -> i64:
        """The characters at that distance from here, as one number."""
        return read_i64_le(self.codes, self.position + offset)

    def goes_on_as(self, expected: bytes, gap: i64) -> bool:
        """Whether the text from here is that, but for the word at `gap`, which another must follow."""
        codes, position, size = self.codes, self.position, i64(len(expected))
        if position + size > len(codes):
            return False
        for offset in range(0, gap, WORD - 1):
            differing = read_i64_le(codes, position + offset) ^ read_i64_le(expected, offset)
            if differing & (1 << 8 * min(gap - offset, WORD - 1)) - 1:
                return False
        for offset in range(gap + WORD, size - WORD, WORD):
            if read_i64_le(codes, position + offset) != read_i64_le(expected, offset):
                return False
        return read_i64_le(codes, position + size - WORD) == read_i64_le(expected, size - WORD)

    def has_field(self) -> bool:
        """Moves on to the line's next field, if there is one."""
        while (code := self._code()) <= _SPACE and code != _NEWLINE:
            self.position += 1
        return code != _NEWLINE

    def skip_field(self) -> None:
        while self._code() > _SPACE:
            self.position += 1

    def mask(self, offset: i64) -> i64:
        """The eight digits at that distance from here."""
        codes, start = self.codes, self.position + offset
        mask: i64 = 0
        for position in range(start, start + WORD):
            digit = _digit_of(codes[position])
            if digit > 15:
                found = self.text[start : min(start + WORD, self._line_end(start))]
                raise LineError(f"the mask {found!r} is not eight hexadecimal digits")
            mask = mask << 4 | digit
        return mask

    def listed_address(self) -> i64:
        """With its 0x."""
        start = self.position
        if not (self._skip(_ZERO) and self._skip(_X)):
            raise LineError(f"the address {self._field_at(start)!r} does not start with 0x")
        return self.address()

    def address(self) -> i64:
        """What follows its 0x."""
        start = self.position
        address = self._number(16)
        if not 0 <= address <= MAX_ADDRESS:
            why = "not a number" if address < 0 else "out of range"
            raise LineError(f"the address {self._field_at(start)!r} is {why}")
        return address

    def step(self) -> i64:
        """From one address to the next."""
        start = self.position
        is_negative = self._skip(_MINUS)
        if not is_negative:
            self._skip(_PLUS)
        size = self._number(10)
        if size < 0:
            raise LineError(f"the address step {self._field_at(start)!r} is not a decimal number")
        return -size if is_negative else size

    def _skip(self, code: i64) -> bool:
        """Returns whether that character comes next."""
        is_next = self._code() == code
        if is_next:
            self.position += 1
        return is_next

    def _field_at(self, start: i64) -> str:
        """For a message."""
        self.position = start
        self.skip_field()
        return self.text[start : self.position][:40]

    def _number(self, radix: i64) -> i64:
        """The digits up to the end of the field. Negative if there are none, or anything else."""
        codes, position = self.codes, self.position
        number: i64 = 0
        while (digit := _digit_of(codes[position])) < radix:
            number = min(number * radix + digit, _TOO_LARGE)
            position += 1
        is_whole = position > self.position and codes[position] <= _SPACE
        self.position = position
        return number if is_whole else i64(-1)

    def _code(self) -> i64:
        return self.codes[self.position]

    def _line_end(self, position: i64) -> i64:
        for near in range(position, position + WORD):  # Quicker than a search, for the usual short tail.
            if self.codes[near] == _NEWLINE:
                return near
        return self.text.find("\n", position)


def _digit_of(code: i64) -> i64:
    """An ASCII character's value as a hexadecimal digit, or 16."""
    return _DIGITS[code]


def codes_of(text: str) -> bytes:
    """A byte for each character, so that both have the same positions."""
    return text.encode("ascii", "replace")
