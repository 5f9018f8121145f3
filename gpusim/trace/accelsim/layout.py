"""What grouped, raw and zstd kernel files have in common: warps in blocks in a grid."""

import re
from array import array
from typing import Final

from gpusim.trace.accelsim.operands import LineError, UnsupportedError
from gpusim.trace.accelsim.text import CUT_SHORT, excerpt
from gpusim.trace.block import WarpTrace
from gpusim.trace.kernel import Dim3, KernelHeader
from gpusim.trace.limits import MAX_BLOCK_INSTRUCTIONS

EMPTY_WARP: Final = WarpTrace([], array("q"), [])
BLOCK_TOO_LONG: Final = (
    f"a block has more than the limit of {MAX_BLOCK_INSTRUCTIONS:,} warp instructions. Trace a shorter run."
)

_MASK: Final = re.compile(r"[0-9a-fA-F]{8}")
# Nothing, the block and warp, or those and the cluster; each with or without the SM and its warp slot.
_PREFIX_LENGTHS: Final = (0, 2, 4, 6, 11, 13)


def count_prefix_fields(line: str, has_line_numbers: bool) -> int:
    """How many fields come before the instruction. The tracer's version does not settle that."""
    tokens = line.split()
    for length in _PREFIX_LENGTHS:
        mask = length + has_line_numbers + 1
        if mask < len(tokens) and _MASK.fullmatch(tokens[mask]):
            return length
    raise LineError("it has no PC and mask where the header's 'enable lineinfo' puts them")


def block_number(header: KernelHeader, position: Dim3) -> int:
    x, y, z = position
    width, height, depth = header.grid
    if not (0 <= x < width and 0 <= y < height and 0 <= z < depth):
        raise UnsupportedError(
            f"block {x},{y},{z} is outside the grid of {header.grid}, so the file has more blocks than "
            "its header says. Correct '-grid dim', or record the trace again."
        )
    return x + width * (y + height * z)


def next_block_number(header: KernelHeader, position: Dim3, previous_number: int) -> int:
    number = block_number(header, position)
    if number <= previous_number:
        raise UnsupportedError(
            f"block {','.join(map(str, position))} is repeated or out of order; blocks must come once each, "
            "x fastest. Group the raw trace again, or give gpusim the raw trace."
        )
    return number


def no_such_warp(header: KernelHeader, warp: int) -> LineError:
    return UnsupportedError(
        f"there is no warp {warp} in a block of {header.block} threads. "
        "Correct '-block dim', or record the trace again."
    )


def explain(error: LineError, line: str) -> str:
    if isinstance(error, UnsupportedError):
        return str(error)
    return f"cannot read {excerpt(line)}: {error}. {CUT_SHORT}"
