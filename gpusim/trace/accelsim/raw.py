"""Groups the interleaved lines of a raw kernel file (`.trace`) by warp.

Lines are gathered in memory. A large file is cut into sorted runs on disk, which are then merged.
"""

import heapq
import tempfile
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import IO, Final

from gpusim.errors import InputError
from gpusim.trace.accelsim.layout import (
    BLOCK_TOO_LONG,
    EMPTY_WARP,
    block_number,
    count_prefix_fields,
    explain,
    no_such_warp,
)
from gpusim.trace.accelsim.lines import Lines
from gpusim.trace.accelsim.operands import LineError
from gpusim.trace.accelsim.text import CUT_SHORT, LineReader, open_text
from gpusim.trace.accelsim.warps import WarpParser
from gpusim.trace.block import Block, WarpTrace
from gpusim.trace.kernel import KernelHeader
from gpusim.trace.limits import MAX_BLOCK_INSTRUCTIONS

RUN_BYTES: Final = 1 << 27
_STRING_OVERHEAD: Final = 64
_PIECE_LINES: Final = 1 << 10  # The merge holds one piece of every run.

Piece = tuple[int, list[str]]  # Some of a warp's lines, under the key `block << 5 | warp`.


class RawBody:
    """The part of the file after its header."""

    def __init__(
        self,
        reader: LineReader,
        header: KernelHeader,
        parser: WarpParser,
        has_line_numbers: bool,
        run_bytes: int = RUN_BYTES,
    ) -> None:
        self._reader = reader
        self._header = header
        self._parser = parser
        self._has_line_numbers = has_line_numbers
        self._run_bytes = run_bytes
        self._prefix_fields = 0

    def blocks(self, wanted: Container[int] | None) -> Iterator[Block]:
        with ExitStack() as files:
            runs: list[Iterable[Piece]] = []
            while True:
                pieces = self._gather(wanted)
                if not self._reader.refill():
                    runs.append(pieces)
                    break
                runs.append(self._spill(pieces, files))
                pieces.clear()
            # The merge is stable, so each warp's pieces stay in program order.
            yield from self._assemble(heapq.merge(*runs, key=itemgetter(0)))

    def _gather(self, wanted: Container[int] | None) -> list[Piece]:
        reader = self._reader
        by_prefix: dict[str, list[str]] = {}
        by_key: dict[int, list[str]] = {}
        unwanted: list[str] = []
        size = 0
        while size < self._run_bytes and (line := reader.take()):
            try:
                if not self._prefix_fields:
                    self._prefix_fields = count_prefix_fields(line, self._has_line_numbers)
                tokens = line.split(None, self._prefix_fields)
                if not 4 <= self._prefix_fields < len(tokens):
                    raise LineError("it is neither #BEGIN_TB nor an instruction after its block and warp")
                prefix = line[: len(line) - len(tokens[-1])]
                lines = by_prefix.get(prefix)
                if lines is None:
                    key = self._key(tokens)
                    is_wanted = wanted is None or key >> 5 in wanted
                    lines = by_prefix[prefix] = by_key.setdefault(key, []) if is_wanted else unwanted
                    size += 4 * _STRING_OVERHEAD
            except LineError as error:
                raise reader.error(explain(error, line)) from None
            if lines is not unwanted:
                lines.append(tokens[-1])
                size += len(line) + _STRING_OVERHEAD
        return [(key, by_key[key]) for key in sorted(by_key)]

    def _key(self, tokens: list[str]) -> int:
        try:
            x, y, z, warp = [int(token) for token in tokens[:4]]
        except ValueError:
            raise LineError("it does not start with the numbers of its block and warp") from None
        if not 0 <= warp < self._header.warps_per_block:
            raise no_such_warp(self._header, warp)
        return block_number(self._header, (x, y, z)) << 5 | warp

    def _spill(self, pieces: list[Piece], files: ExitStack) -> Iterator[Piece]:
        try:
            file = files.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n"))  # noqa: SIM115
            for key, lines in pieces:
                for start in range(0, len(lines), _PIECE_LINES):
                    part = lines[start : start + _PIECE_LINES]
                    file.write(f"{key} {len(part)}\n" + "\n".join(part) + "\n")
            file.seek(0)
        except OSError as error:
            raise InputError(
                f"{self._reader.origin}: cannot be grouped in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder with room for the unpacked trace."
            ) from error
        return _read_run(file)

    def _assemble(self, pieces: Iterable[Piece]) -> Iterator[Block]:
        parser = self._parser
        warps = [EMPTY_WARP] * self._header.warps_per_block
        current = -1
        total = 0
        last_line = ""
        for key, lines in pieces:
            if current >= 0 and key != current:
                warps[current & 31] = self._finish(current, last_line)
                if key >> 5 != current >> 5:
                    yield Block(current >> 5, warps)
                    warps = [EMPTY_WARP] * len(warps)
                    total = 0
            if key >> 5 != current >> 5:
                parser.start_block(key >> 5)
            current = key
            last_line = lines[-1]
            total += len(lines)
            if total > MAX_BLOCK_INSTRUCTIONS:
                raise InputError(f"{self._reader.origin}: {BLOCK_TOO_LONG}")
            text = Lines("\n".join(lines) + "\n")
            try:
                parser.feed(text, len(lines))
            except LineError as error:
                raise self._locate(error, text.line()) from None
        if current >= 0:
            warps[current & 31] = self._finish(current, last_line)
            yield Block(current >> 5, warps)

    def _finish(self, key: int, last_line: str) -> WarpTrace:
        """A raw file has no counts, so only a missing EXIT shows that it was cut between two lines."""
        if "EXIT" not in last_line:
            raise InputError(
                f"{self._reader.origin}: warp {key & 31} of block {key >> 5} does not end in EXIT. "
                f"{CUT_SHORT} If it was traced in part on purpose, run the post-processed .traceg."
            )
        return self._parser.finish()

    def _locate(self, error: LineError, text: str) -> InputError:
        """Grouping forgets line numbers, so find the bad line again."""
        with open_text(Path(self._reader.origin)) as stream:
            reader = LineReader(stream, self._reader.origin)
            while (line := reader.take()) and line.split(None, self._prefix_fields)[-1] != text:
                pass
            return reader.error(explain(error, line))


def _read_run(file: IO[str]) -> Iterator[Piece]:
    for heading in file:
        key, count = heading.split()
        yield int(key), [line[:-1] for line in islice(file, int(count))]
