"""Writes a capture as it goes, so that one which is cut short keeps its finished launches."""

import hashlib
import zlib
from typing import BinaryIO

import numpy as np
import zstandard

from gpusim.emulator.arrays import Array
from gpusim.runtime.capture.events import (
    CHECKSUM,
    FRAME,
    PAGE,
    PREAMBLE,
    RECORD_PAGES,
    VERSION,
    Event,
    Region,
    Run,
)
from gpusim.trace.magic import CAPTURE_MAGIC


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._compressor = zstandard.ZstdCompressor(level=3)
        self._numbers = {hashlib.sha256(bytes(PAGE)).digest(): 0}  # Of the pages, each stored once.
        self._waiting: list[bytes] = []
        self._regions = 0
        file.write(PREAMBLE.pack(CAPTURE_MAGIC, VERSION))

    def write(self, event: Event) -> None:
        self._flush_pages()
        self._record(0, event.model_dump_json().encode())
        self._file.flush()

    def add_region(self, address: int, size: int) -> int:
        self.write(Region(address=address, size=size))
        self._regions += 1
        return self._regions - 1

    def store(self, page: bytes) -> int:
        digest = hashlib.sha256(page).digest()
        if digest not in self._numbers:
            self._numbers[digest] = len(self._numbers)
            self._waiting.append(page)
            if len(self._waiting) == RECORD_PAGES:
                self._flush_pages()
        return self._numbers[digest]

    def _flush_pages(self) -> None:
        if self._waiting:
            self._record(len(self._waiting), b"".join(self._waiting))
            self._waiting.clear()

    def _record(self, pages: int, data: bytes) -> None:
        payload = self._compressor.compress(data)
        frame = FRAME.pack(pages, len(payload), zlib.crc32(payload))
        self._file.write(frame + CHECKSUM.pack(zlib.crc32(frame)) + payload)


class Mirror:
    """A region as the capture has it so far."""

    def __init__(self, writer: Writer, address: int, size: int) -> None:
        self.number = writer.add_region(address, size)
        self._writer = writer
        self._pages = np.zeros((-(-size // PAGE), PAGE // 8), np.uint64)

    def update(self, offset: int, data: Array) -> list[Run]:
        """Store the pages that have changed, of those from `offset` on."""
        padded = np.pad(data, (0, -len(data) % PAGE)) if len(data) % PAGE else data
        first, new = offset // PAGE, padded.view(np.uint64).reshape(-1, PAGE // 8)
        old = self._pages[first : first + len(new)]
        changed = np.flatnonzero((old != new).any(axis=1))
        old[changed] = words = new[changed]
        runs: list[Run] = []
        for page, content in zip((changed + first).tolist(), words, strict=True):
            stored = self._writer.store(content.tobytes())
            start, count, number = runs[-1] if runs else (-1, 0, 0)
            if page == start + count and stored == (number and number + count):
                runs[-1] = start, count + 1, number
            else:
                runs.append((page, 1, stored))
        return runs
