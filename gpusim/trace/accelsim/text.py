"""Lines of a plain or xz-compressed file, read in large chunks."""

import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, TextIO, final

from mypy_extensions import mypyc_attr

from gpusim.errors import InputError
from gpusim.trace.accelsim.lines import Lines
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


@final
@mypyc_attr(acyclic=True)
class LineReader(Lines):
    """A window on a file's lines."""

    def __init__(self, stream: TextIO, origin: str) -> None:
        super().__init__("")
        self.origin = origin
        self._stream = stream
        self._chunk_size = 1 << 11  # Often only the header is wanted.

    def refill(self) -> bool:
        """Move the window on once it is used up. Return False at the end of the file."""
        if not self.has_more():
            chunk = self._stream.read(self._chunk_size)
            if not chunk:
                return False
            self._chunk_size = _LARGEST_CHUNK
            chunk += self._stream.readline(MAX_LINE_LENGTH + 1)
            if not chunk.endswith("\n"):
                chunk += "\n"
            if len(chunk) - chunk.rfind("\n", 0, -1) > MAX_LINE_LENGTH + 2:
                self.number += chunk.count("\n", 0, -1) + 1
                raise self.error(
                    f"the line is longer than the limit of {MAX_LINE_LENGTH:,} characters. "
                    "Check that this is an Accel-Sim trace."
                )
            self.load(chunk)
        return True

    def take(self) -> str:
        """The next line that is not blank, stripped; empty at the end of the file."""
        while self.refill():
            self.begin_line()
            self.end_line()
            if line := self.text[self.start : self.position - 1].strip():
                return line
        return ""

    def error(self, message: str) -> InputError:
        return InputError(f"{self.origin}, line {max(1, self.number)}: {message}")
