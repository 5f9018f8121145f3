"""Lines of a plain or xz-compressed file, read in large chunks."""

import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, TextIO

from gpusim.errors import InputError
from gpusim.trace.limits import MAX_LINE_LENGTH

CUT_SHORT: Final = "The file is cut short or damaged: copy or record it again."
_LARGEST_CHUNK: Final = 1 << 16  # Small enough for its lines to stay in the processor's cache.


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a file as text, and explain any failure to read it."""
    with explain_read_errors(path):
        # Bytes that are not text are replaced, so that the parser can name the line that holds them.
        if path.suffix == ".xz":
            with lzma.open(path, "rt", encoding="utf-8-sig", errors="replace") as unpacked:
                yield unpacked
        else:
            with path.open(encoding="utf-8-sig", errors="replace") as plain:
                yield plain


@contextmanager
def explain_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (lzma.LZMAError, EOFError) as error:
        raise InputError(f"{path}: cannot be unpacked as xz ({error}). {CUT_SHORT}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def excerpt(text: str) -> str:
    """Quote a piece of a file in a message."""
    text = text.strip()
    return repr(text if len(text) <= 100 else text[:100] + "...")


class LineReader:
    """A window on a file's lines. Parsers that are in a hurry walk `lines` and move `position`."""

    def __init__(self, stream: TextIO, origin: str) -> None:
        self.origin = origin
        self.lines: list[str] = []
        self.position = 0
        self._stream = stream
        self._lines_before = 0
        self._unfinished = ""
        self._chunk_size = 1 << 11  # Often only the header is wanted.

    @property
    def number(self) -> int:
        """The number of the line that was taken last."""
        return self._lines_before + self.position

    def refill(self) -> bool:
        """Move the window on once it is used up. Return False at the end of the file."""
        while self.position >= len(self.lines):
            chunk = self._stream.read(self._chunk_size)
            self._chunk_size = _LARGEST_CHUNK
            if not chunk and not self._unfinished:
                return False
            self._lines_before += len(self.lines)
            self.position = 0
            self.lines = chunk.split("\n")
            self.lines[0] = self._unfinished + self.lines[0]
            if len(self.lines[0]) > MAX_LINE_LENGTH:
                self.position = 1
                raise self.error(
                    f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters. "
                    "Check that this is an Accel-Sim trace."
                )
            self._unfinished = self.lines.pop() if chunk else ""
        return True

    def take(self) -> str:
        """The next line that is not blank, stripped; empty at the end of the file."""
        while self.position < len(self.lines) or self.refill():
            line = self.lines[self.position].strip()
            self.position += 1
            if line:
                return line
        return ""

    def put_back(self) -> None:
        """Undo the last `take`, which must have returned a line."""
        self.position -= 1

    def error(self, message: str) -> InputError:
        return InputError(f"{self.origin}, line {max(1, self.number)}: {message}")
