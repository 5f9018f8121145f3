"""Memory for a sample of blocks, in which a large buffer takes room only for the pages that are touched."""

import ctypes
import mmap
import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.memory import GlobalMemory
from gpusim.workloads.launch.buffers import Buffer

LARGE_BYTES = 32 << 20
_PERIOD_PAGES: Final = 509  # A prime, so that no two rows of a matrix are likely to start alike.
_MAP_FIXED: Final = 0x10


class SparseMemory(GlobalMemory):
    @cached_property
    def data(self) -> Array:
        """A mapping of its own, as parts of it are replaced. NumPy's would also take pages of 2 MiB."""
        size = self._extent() // mmap.PAGESIZE * mmap.PAGESIZE + mmap.PAGESIZE
        return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS), np.uint8)


class _Mapped(Buffer):
    """Its repeats are views of one file. It must start on a page of a SparseMemory."""

    def fill(self, data: Array) -> None:
        assert isinstance(self.init, np.ndarray)
        period = np.resize(self.init.reshape(-1).view(np.uint8), _PERIOD_PAGES * mmap.PAGESIZE)
        map_file = ctypes.CDLL(None).mmap
        map_file.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
        map_file.restype = ctypes.c_void_p
        access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
        with os.fdopen(os.memfd_create("gpusim"), "wb") as file:
            file.write(period.data)
            file.flush()
            for first in range(0, len(data), len(period)):
                part = data[first : first + len(period)]
                address, is_whole = part.ctypes.data, len(part) == len(period)
                if not is_whole or map_file(address, len(part), access, flags, file.fileno(), 0) != address:
                    part[:] = period[: len(part)]


def for_sample(buffers: Mapping[str, Buffer], output: str) -> dict[str, Buffer]:
    """Those that change in a SparseMemory. Their values are random either way, and an output has none."""
    return {
        name: replace(each, init=None) if name == output else _Mapped(each.dtype, each.shape, each.init)
        for name, each in buffers.items()
        if sys.platform == "linux" and each.size >= LARGE_BYTES and (name == output or _repeats(each))
    }


def _repeats(buffer: Buffer) -> bool:
    return isinstance(buffer.init, np.ndarray) and buffer.init.nbytes < buffer.size
