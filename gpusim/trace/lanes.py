"""The shape of a warp's memory access, and the footprints that follow from it."""

from typing import Final

from gpusim.isa.opcode import Space

LINE_BYTES: Final = 128
SECTOR_BYTES: Final = 32
BANKS: Final = 32


class Lanes:
    """Where each active lane points, relative to the first one.

    A kernel has few distinct patterns, so readers share them and footprints are worked out once.
    """

    def __init__(self, space: Space, width: int, mask: int, offsets: tuple[int, ...]) -> None:
        self.space = space  # Never generic.
        self.width = width
        self.mask = mask  # Never 0. For LDSM, only the lanes that give a row.
        self.offsets = offsets  # In bytes, one for each set bit of the mask.

    def __reduce__(self) -> tuple[type["Lanes"], tuple[Space, int, int, tuple[int, ...]]]:
        return Lanes, (self.space, self.width, self.mask, self.offsets)
