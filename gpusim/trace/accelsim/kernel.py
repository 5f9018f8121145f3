"""One launch, as a kernel file of Accel-Sim's tracer holds it."""

import hashlib
from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from gpusim.errors import InputError
from gpusim.isa.instruction import UR0
from gpusim.trace.accelsim.clusters import (
    Place,
    in_launch_order,
    places_in_text,
    position_in_file,
    with_clusters,
)
from gpusim.trace.accelsim.grouped import GroupedBody
from gpusim.trace.accelsim.header import Dialect, read_header
from gpusim.trace.accelsim.raw import RawBody
from gpusim.trace.accelsim.text import CUT_SHORT, LineReader, open_text
from gpusim.trace.accelsim.warps import WarpParser
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel, KernelHeader
from gpusim.trace.limits import MAX_REGISTERS

# Every real warp runs an EXIT at least.
_EMPTY_BLOCKS = "Blocks hold no instructions: the tracer recorded nothing for them, and they take no time."
_EMPTY_WARPS = "Some warps hold no instructions: the tracer recorded nothing for them, and they take no time."


class TextKernel(Kernel):
    """A grouped or raw file, plain or xz. Only its header is read until blocks are asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        header, self.dialect = self._read_header()
        super().__init__(header, str(path))
        if self.dialect.has_two_immediates and not 0 < header.binary_version < 90:
            self.header = with_clusters(header, self._places(), self.origin)
        if not 0 <= header.registers <= MAX_REGISTERS:
            self._recount_registers()

    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        if numbers is not None and not len(numbers):
            return
        parser = WarpParser(self.header, self.dialect, self.instructions, self.notes)
        count = 0
        with closing(parser):
            for block in self._launched(parser, numbers):
                count += 1
                if not all(warp.steps for warp in block.warps):
                    parser.note(_EMPTY_WARPS if any(warp.steps for warp in block.warps) else _EMPTY_BLOCKS)
                yield block
                if numbers is not None and block.number == numbers[-1]:
                    break
        self.longest_skipped = max(self.longest_skipped, parser.longest_skipped)
        if numbers is None and not count:
            raise InputError(f"{self.origin}: there are no blocks after the header. {CUT_SHORT}")
        if numbers is None and count < self.header.block_count:
            parser.note(
                f"The trace holds {count:,} of the grid's {self.header.block_count:,} blocks, and only "
                "those are simulated. It may be cut short."
            )

    def fingerprint(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _launched(self, parser: WarpParser, numbers: Sequence[int] | None) -> Iterator[Block]:
        header = self.header
        if header.cluster_size == 1:
            wanted = numbers if numbers is None or isinstance(numbers, range) else frozenset(numbers)
            return self._read_blocks(parser, wanted)
        positions = None if numbers is None else {position_in_file(header, each) for each in numbers}
        return in_launch_order(header, self._read_blocks(parser, positions))

    def _places(self) -> Iterator[Place]:
        with open_text(self.path) as stream:
            reader = LineReader(stream, str(self.path))
            read_header(reader)
            yield from places_in_text(reader)

    def _read_header(self) -> tuple[KernelHeader, Dialect]:
        with open_text(self.path) as stream:
            return read_header(LineReader(stream, str(self.path)))

    def _read_blocks(self, parser: WarpParser, wanted: Container[int] | None) -> Iterator[Block]:
        with open_text(self.path) as stream:
            reader = LineReader(stream, str(self.path))
            read_header(reader)
            if first_line := reader.take():
                reader.put_back()
                body = RawBody if first_line[0].isdigit() else GroupedBody
                yield from body(reader, self.header, parser, self.dialect.has_line_numbers).blocks(wanted)

    def _recount_registers(self) -> None:
        """Some tracers write an uninitialised number."""
        next(self.blocks())
        used = [register for each in self.instructions for register in each.dests if register < UR0]
        registers = max(used, default=0) + 1
        self.notes.append(
            f"The header's nregs = {self.header.registers} is impossible, so the {registers} registers "
            "that the first block uses are assumed."
        )
        self.header = replace(self.header, registers=registers)
