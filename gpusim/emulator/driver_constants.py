"""The words that the driver puts in constant bank 0, below a kernel's parameters.

Their offsets are those that compiled code reads. Hopper's values follow a dump of an H100's bank.
"""

import struct
from typing import Final, NamedTuple

import numpy as np

from gpusim.emulator.cubin import Entry
from gpusim.emulator.grid import Grid
from gpusim.emulator.memory import LOCAL_WINDOW, SHARED_WINDOW
from gpusim.emulator.program import Program
from gpusim.emulator.toolchain import FIRST_BLACKWELL
from gpusim.trace.block import RANK_SHIFT

# On Ampere and Ada, the size and place of the driver's shared memory, which cooperative groups use.
_RESERVE: Final = (0x114, 0x124)

# Blackwell has Hopper's words in other places: each run's start on Hopper, its bytes, and its start there.
_MOVED: Final = (
    (0x0, 12, 0x360),
    (0xC, 12, 0x370),
    (0x18, 16, 0x2F0),
    (0x28, 4, 0x37C),
    (0x2C, 4, 0x2AC),
    (0x30, 8, 0x140),
    (0x44, 48, 0x254),
    (0xD0, 8, 0x120),
    (0x10C, 4, 0x2D0),
    (0x114, 4, 0x16C),
    (0x13C, 4, 0x2BC),
    (0x140, 4, 0x36C),
    (0x144, 12, 0x2A0),
    (0x150, 12, 0x2B0),
    (0x15C, 12, 0x2C0),
    (0x188, 4, 0x2CC),
    (0x18C, 4, 0x2D8),
    (0x190, 8, 0x2E8),
    (0x198, 16, 0x348),
    (0x208, 8, 0x358),
)


class Addresses(NamedTuple):
    workspace: int  # Of the grid's barrier.
    bank0: int  # Of copies in global memory, for generic pointers.
    bank3: int


def uses_reserve(program: Program) -> bool:
    is_debug_build = len(program.functions) > 1  # It puts a constant's offset in a register first.
    return any(
        each.constant in _RESERVE or (is_debug_build and each.immediate in _RESERVE)
        for each in program.instructions
    )


def driver_constants(
    grid: Grid, entry: Entry, at: Addresses, number: int, reserved: int, clustered: bool
) -> dict[int, bytes]:
    """By offset, for the launch with this number, whose blocks have `reserved` bytes of the driver's."""
    values = _up_to_hopper(grid, entry, at, number, reserved, clustered)
    if grid.header.binary_version < FIRST_BLACKWELL:
        return values
    moved = {old + word: new + word for old, size, new in _MOVED for word in range(0, size, 4)}
    return {
        moved[offset + word]: value[word : word + 4]
        for offset, value in values.items()
        for word in range(0, len(value), 4)
        if offset + word in moved
    }


def _up_to_hopper(
    grid: Grid, entry: Entry, at: Addresses, number: int, reserved: int, clustered: bool
) -> dict[int, bytes]:
    header, target = grid.header, grid.header.binary_version
    start, end = entry.parameter_span
    workspace = _words(*divmod(at.workspace, 1 << 32))  # %envreg1 and %envreg2: the upper word comes first.
    common = {
        0x0: _words(*header.block, *header.grid),
        0x18: _longs(SHARED_WINDOW, LOCAL_WINDOW),
        0x28: _words(grid.stack_bytes, header.shared_bytes - entry.shared_bytes),
        0x30: _longs(number),  # %gridid
        0x10C: _words(grid.sm_count),
    }
    if target >= 90:
        return common | {
            0x44: workspace,
            0x68: _words(0x120, 0),  # %reserved_smem_offset_end and _1
            0xC0: _longs(at.bank0),
            0xD0: _longs(at.bank3),
            0x114: _words(reserved),
            0x13C: _words(grid.shared_end),  # %aggr_smem_size
            0x140: _words(clustered, *header.cluster),  # Whether a cluster was asked for, and its shape.
            0x150: b"".join(map(_reciprocal, header.cluster)),
            0x15C: _words(*header.cluster_grid),
            0x16C: _words(header.cluster_size << RANK_SHIFT),  # The shared window of a cluster.
            0x188: _words(header.cluster_size, 0),  # The second is a word that fence.proxy.alias reads.
            0x190: _longs(0, at.bank0 + start, at.bank0 + end),  # The graph, and the parameters.
            0x208: _longs(0),  # The descriptor of global accesses.
        }
    common |= {0x40: _longs(at.bank0), 0x50: _longs(at.bank3), 0x8C: workspace, 0x118: _longs(0)}
    if target >= 80:
        reserve = {0x124: _words(grid.shared_end - reserved)} if reserved else {}
        # A word that fence.proxy.alias reads, the parameters' end, and the graph.
        return common | reserve | {0x114: _words(reserved), 0x128: _words(0, end), 0x130: _longs(0)}
    return common | {0x114: _words(end), 0x120: _longs(0)}


def _reciprocal(size: int) -> bytes:
    """Code divides by multiplying with it and truncating, so it is rounded up."""
    nearest = np.float32(1 / size)
    return (nearest if float(nearest) * size >= 1 else np.nextafter(nearest, np.float32(1))).tobytes()


def _words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def _longs(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)
