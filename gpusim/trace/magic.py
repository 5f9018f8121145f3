# interpreted: it reads eight bytes of a file.
"""Tells a native trace by its first bytes, without importing its reader."""

from pathlib import Path

MAGIC = b"GPUSIM\r\n"  # The line ending shows up a transfer in text mode.


def is_native(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:  # Whichever reader is tried next will say why.
        return False
