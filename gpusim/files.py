"""Where files go, and writing them so that none is ever left half-written."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from gpusim.errors import InputError


def user_path(path: str | os.PathLike[str]) -> Path:
    """The path with `~` expanded, which neither Python nor a shell's `--save=~/x` does."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for an unknown user.)


def cache_folder(kind: str) -> Path:
    return user_path(os.environ.get("GPUSIM_CACHE") or platformdirs.user_cache_dir("gpusim")) / kind


@contextmanager
def atomic_path(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `target` if the block succeeds."""
    real = Path(os.path.realpath(user_path(target)))  # A link stays a link.
    scratch = real.parent / f".{uuid.uuid4().hex}{Path(target).suffix}"
    try:
        if real.exists() and not real.is_file():
            raise InputError(f"{target}: is a folder or a device. Give the name of a file.")
        scratch.touch()
        try:
            yield scratch
            scratch.replace(real)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror}). Choose another path.") from error
