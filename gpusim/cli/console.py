"""Messages, which go to standard error so that standard output holds only results."""

import sys
from contextlib import suppress

CANNOT_FINISH = 1
BAD_INPUT = 2
INTERRUPTED = 130


def tell(message: str) -> None:
    with suppress(OSError):  # The message may be about standard output itself.
        sys.stdout.flush()
    print(message, file=sys.stderr)


def tell_if_interpreted() -> None:
    from gpusim.build import is_compiled

    if not is_compiled():
        tell(
            "note: this build is interpreted, and over ten times slower than a compiled one. "
            "To compile it, reinstall with a C compiler present, with --no-cache-dir and without -e."
        )
