"""Where finished points are kept, under a digest of everything that decides them."""

import functools
import gzip
import hashlib
import json
import os
import zlib
from pathlib import Path

import gpusim
from gpusim.config.yaml_reader import StrPath
from gpusim.errors import InputError
from gpusim.files import cache_folder, user_path

PRESENTATION = ("cli", "study", "results/plots")  # Code that decides no stored figure.


class Store:
    """A folder that workers write to. Each file in it appears whole or not at all."""

    def __init__(self, folder: StrPath | None) -> None:
        self.folder = user_path(cache_folder("studies") if folder is None else folder).absolute()
        try:
            for part in ("points", "traces"):
                (self.folder / part).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{self.folder}: cannot be used as a folder ({error.strerror}). Choose another."
            ) from None
        if not os.access(self.folder / "points", os.W_OK):
            raise InputError(f"{self.folder}: is read-only. Choose another folder.")

    def point_path(self, *deciders: object) -> Path:
        return self.folder / "points" / f"{_digest(deciders)}.json.gz"

    def trace_path(self, fingerprint: str) -> Path:
        return self.folder / "traces" / f"{_digest(fingerprint)}.gpusim"


def is_intact(point: Path) -> bool:
    """Whether the point is stored. A power cut can damage even a file that was written atomically."""
    try:
        return bool(gzip.decompress(point.read_bytes()))
    except (OSError, EOFError, zlib.error):
        return False


@functools.cache
def simulator_version() -> str:
    """The version and a digest of the source, since people who change the model seldom change its number."""
    package = Path(gpusim.__file__).parent
    digest = hashlib.sha256()
    for file in sorted(package.rglob("*.py")):
        if not any(file.is_relative_to(package / part) for part in PRESENTATION):
            digest.update(file.read_bytes())
    return f"{gpusim.__version__}+{digest.hexdigest()[:16]}"


def _digest(deciders: object) -> str:
    text = json.dumps([simulator_version(), deciders], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]
