"""The `.tracez` files of Accel-Sim 2.0: each warp's lines in zstd frames, and an index at the end.

header text, 0 | dictionary size, lines per frame | dictionary | warps | index | the index's offset
"""

import io
import os
import struct
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import BinaryIO

import zstandard

from gpusim.errors import InputError
from gpusim.trace.accelsim.clusters import Place
from gpusim.trace.accelsim.header import Dialect, read_header
from gpusim.trace.accelsim.kernel import TextKernel
from gpusim.trace.accelsim.layout import BLOCK_TOO_LONG, EMPTY_WARP, explain, next_block_number, no_such_warp
from gpusim.trace.accelsim.lines import Lines
from gpusim.trace.accelsim.operands import LineError
from gpusim.trace.accelsim.text import CUT_SHORT, LineReader, explain_read_errors
from gpusim.trace.accelsim.warps import WarpParser
from gpusim.trace.block import Block, WarpTrace
from gpusim.trace.kernel import KernelHeader
from gpusim.trace.limits import MAX_BLOCK_INSTRUCTIONS, MAX_FRAME_BYTES, MAX_LINE_LENGTH

_COUNT = struct.Struct("<I")
_PAIR = struct.Struct("<II")
_OFFSET = struct.Struct("<Q")
_BLOCK = struct.Struct("<9I4xI")  # x, y, z, those of its cluster and within that, its rank, warps
_WARP = struct.Struct("<IIQ")  # lines, frames, offset; then the lines in each frame


class ZstdKernel(TextKernel):
    def _read_header(self) -> tuple[KernelHeader, Dialect]:
        with explain_read_errors(self.path), self.path.open("rb") as file:
            text = _header_bytes(file).decode("utf-8-sig", errors="replace")
        return read_header(LineReader(io.StringIO(text), str(self.path)))

    def _places(self) -> Iterator[Place]:
        with explain_read_errors(self.path), self.path.open("rb") as index, suppress(struct.error, LineError):
            for place, _ in self._entries(index):
                yield place

    def _entries(self, index: BinaryIO) -> Iterator[tuple[Place, list[tuple[int, ...]]]]:
        """Each block of the index, with the lines, frames and offset of each of its warps."""
        end = index.seek(-_OFFSET.size, os.SEEK_END)
        index.seek(min(_unpack(index, _OFFSET)[0], end + _OFFSET.size))
        for _ in range(_unpack(index, _COUNT)[0]):
            *place, warp_count = _unpack(index, _BLOCK)
            if warp_count > self.header.warps_per_block:
                raise no_such_warp(self.header, warp_count - 1)
            entries = []
            for _ in range(warp_count):
                entries.append(_unpack(index, _WARP))
                index.seek(entries[-1][1] * _COUNT.size, os.SEEK_CUR)
            yield place, entries
        if index.tell() != end:
            raise LineError(f"the index does not reach the end of the file. {CUT_SHORT}")

    def _read_blocks(self, parser: WarpParser, wanted: Container[int] | None) -> Iterator[Block]:
        with explain_read_errors(self.path), self.path.open("rb") as index, self.path.open("rb") as data:
            try:
                yield from self._walk_index(index, data, parser, wanted)
            except LineError as error:
                raise InputError(f"{self.path}: {error}") from None
            except (struct.error, zstandard.ZstdError) as error:
                raise InputError(f"{self.path}: cannot be unpacked ({error}). {CUT_SHORT}") from error

    def _walk_index(
        self, index: BinaryIO, data: BinaryIO, parser: WarpParser, wanted: Container[int] | None
    ) -> Iterator[Block]:
        data.seek(len(_header_bytes(data)) + 1)
        dictionary = _read(data, _unpack(data, _PAIR)[0])
        decompressor = zstandard.ZstdDecompressor(
            zstandard.ZstdCompressionDict(dictionary) if dictionary else None
        )
        number, end = -1, index.seek(-_OFFSET.size, os.SEEK_END)
        for (x, y, z, *_), entries in self._entries(index):
            number = next_block_number(self.header, (x, y, z), number)
            if sum(lines for lines, _, _ in entries) > MAX_BLOCK_INSTRUCTIONS:
                raise LineError(BLOCK_TOO_LONG)
            if wanted is None or number in wanted:
                parser.start_block(number)
                warps = [EMPTY_WARP] * self.header.warps_per_block
                for warp, (lines, frames, offset) in enumerate(entries):
                    data.seek(min(offset, end))
                    place = f"warp {warp} of block {x},{y},{z}"
                    warps[warp] = _read_warp(data, decompressor, parser, (lines, frames), place)
                yield Block(number, warps)


def _read_warp(
    data: BinaryIO,
    decompressor: zstandard.ZstdDecompressor,
    parser: WarpParser,
    indexed: tuple[int, int],
    place: str,
) -> WarpTrace:
    disagreement = LineError(f"{place} does not hold what the index says. {CUT_SHORT}")
    if _unpack(data, _PAIR) != indexed:
        raise disagreement
    remaining, frames = indexed
    for _ in range(frames):
        frame = _read(data, _unpack(data, _COUNT)[0])
        if zstandard.frame_content_size(frame) > MAX_FRAME_BYTES:
            raise LineError(
                f"{place} has a frame over the limit of {MAX_FRAME_BYTES >> 20} MiB. "
                "Post-process the trace with a smaller TRACEZ_SUBCHUNK_INSTS."
            )
        text = decompressor.decompress(frame).decode(errors="replace").rstrip("\n")
        if text.count("\n") >= remaining:
            raise disagreement
        lines = Lines(text + "\n")
        try:
            remaining = parser.feed(lines, remaining)
        except LineError as error:
            raise LineError(f"{place}: {explain(error, lines.line())}") from None
    if remaining:
        raise disagreement
    return parser.finish()


def _header_bytes(file: BinaryIO) -> bytes:
    return file.read(MAX_LINE_LENGTH).partition(b"\0")[0]


def _unpack(file: BinaryIO, layout: struct.Struct) -> tuple[int, ...]:
    return layout.unpack(file.read(layout.size))


def _read(file: BinaryIO, size: int) -> bytes:
    data = file.read(min(size, MAX_FRAME_BYTES))
    if len(data) != size:
        raise LineError(f"the file ends inside its data. {CUT_SHORT}")
    return data
