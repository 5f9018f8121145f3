"""Streams the blocks of a grouped kernel file (`.traceg`)."""

from collections.abc import Container, Iterator

from gpusim.trace.accelsim.header import parse_dim3
from gpusim.trace.accelsim.layout import (
    BLOCK_TOO_LONG,
    EMPTY_WARP,
    count_prefix_fields,
    explain,
    next_block_number,
    no_such_warp,
)
from gpusim.trace.accelsim.operands import LineError, UnsupportedError
from gpusim.trace.accelsim.text import CUT_SHORT, LineReader
from gpusim.trace.accelsim.warps import WarpParser
from gpusim.trace.block import Block, WarpTrace
from gpusim.trace.kernel import KernelHeader
from gpusim.trace.limits import MAX_BLOCK_INSTRUCTIONS


class GroupedBody:
    """The part of the file after its header."""

    def __init__(
        self, reader: LineReader, header: KernelHeader, parser: WarpParser, has_line_numbers: bool
    ) -> None:
        self._reader = reader
        self._header = header
        self._warp_count = header.warps_per_block
        self._parser = parser
        self._has_line_numbers = has_line_numbers
        self._prefix_is_known = False
        self._settings: dict[str, int] = {}

    def blocks(self, wanted: Container[int] | None) -> Iterator[Block]:
        reader = self._reader
        number = -1
        while line := reader.take():
            if line.startswith("# "):  # A comment between blocks.
                continue
            try:
                number = self._start_block(line, number)
                if wanted is not None and number not in wanted:
                    self._skip_block()
                    continue
                self._parser.start_block(number)
                warps = self._read_warps()
            except LineError as error:
                raise reader.error(explain(error, reader.line())) from None
            yield Block(number, warps)

    def _take(self) -> str:
        line = self._reader.take()
        if not line:
            raise self._reader.error(f"the file ends inside a block. {CUT_SHORT}")
        return line

    def _start_block(self, line: str, previous_number: int) -> int:
        if line != "#BEGIN_TB":
            raise LineError("#BEGIN_TB should come here")
        key, _, value = self._take().partition("=")
        position = parse_dim3(value)
        if key.strip() != "thread block" or position is None:
            raise LineError("'thread block = x,y,z' should come here")
        return next_block_number(self._header, position, previous_number)

    def _skip_block(self) -> None:
        reader = self._reader
        start = reader.number
        while self._take() != "#END_TB":
            reader.skip_to("#")
        length = reader.number - start - 3 * self._warp_count  # Each warp has two settings and a blank line.
        self._parser.longest_skipped = max(self._parser.longest_skipped, length)

    def _read_warps(self) -> list[WarpTrace]:
        warps = [EMPTY_WARP] * self._warp_count
        total = 0
        line = self._take()
        while line.startswith("cluster"):
            line = self._take()
        while line != "#END_TB":
            warp = self._setting(line, "warp")
            if warp >= self._warp_count:
                raise no_such_warp(self._header, warp)
            if warps[warp] is not EMPTY_WARP:
                raise LineError("the block already has this warp")
            count = self._setting(self._take(), "insts")
            total += count
            if total > MAX_BLOCK_INSTRUCTIONS:
                raise UnsupportedError(BLOCK_TOO_LONG)
            warps[warp] = self._read_warp(count)
            line = self._take()
        return warps

    def _setting(self, line: str, key: str) -> int:
        value = self._settings.get(line)
        if value is None or not line.startswith(key):
            found, _, digits = line.partition("=")
            digits = digits.strip()
            if found.strip() != key or not digits.isdecimal() or len(digits) > 18:
                hint = ", so the last 'insts' may be too low" if key == "warp" else ""
                raise LineError(f"'{key} = N' should come here{hint}")
            value = int(digits)
            if len(self._settings) < 1 << 12:
                self._settings[line] = value
        return value

    def _read_warp(self, count: int) -> WarpTrace:
        reader, parser = self._reader, self._parser
        if count and not self._prefix_is_known:
            parser.prefix_fields = count_prefix_fields(self._take(), self._has_line_numbers)
            reader.put_back()
            self._prefix_is_known = True
        while count:
            if not reader.refill():
                raise reader.error(f"the file ends {count:,} instructions before its warp does. {CUT_SHORT}")
            try:
                count = parser.feed(reader, count)
            except LineError:
                if reader.line().startswith(("warp", "#")):
                    raise LineError(
                        "the warp before it has fewer instructions than its 'insts' says"
                    ) from None
                raise
        return parser.finish()
