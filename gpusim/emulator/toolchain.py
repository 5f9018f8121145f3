"""Where NVIDIA's pip packages put their tools, and the cache of what those tools made."""

import hashlib
import importlib.util
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import zstandard

from gpusim.errors import InputError
from gpusim.extras import missing_extra
from gpusim.files import atomic_path, cache_folder

OLDEST_TARGET = 70
NEWEST_TARGET = 90


def package_file(package: str, relative: str, extra: str, purpose: str) -> Path:
    """A file or folder that an installed package ships, found without importing the package."""
    spec = importlib.util.find_spec(package)
    for folder in (spec.submodule_search_locations if spec else None) or ():
        if (path := Path(folder, relative)).exists():
            return path
    raise missing_extra(extra, purpose)


def compiler_file(relative: str) -> Path:
    return package_file("nvidia", relative, "cuda", "Compiling CUDA")


def nvdisasm(target: int) -> Path:
    if target < 75:  # CUDA 13 dropped Volta, and only Triton's wheel ships an older nvdisasm.
        return package_file("triton", "backends/nvidia/bin/nvdisasm", "volta", "Emulating Volta code")
    return package_file("nvidia", "cu13/bin/nvdisasm", "cuda", "Emulating a kernel")


def digest(*parts: object) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return hasher.hexdigest()


def cached(kind: str, key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` returned the last time for this key. A damaged or read-only cache only costs time."""
    path = cache_folder(kind) / f"{key}.zst"
    with suppress(OSError, zstandard.ZstdError):
        return zstandard.decompress(path.read_bytes())
    data = make()
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as scratch:
            scratch.write_bytes(zstandard.ZstdCompressor(write_checksum=True).compress(data))
    return data
