"""The far side of a bulk copy, as a pattern that equal copies share."""

from functools import lru_cache
from typing import TYPE_CHECKING

from gpusim.isa.opcode import Space
from gpusim.trace.lanes import Lanes, Rows

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def copy_pattern(space: Space, pieces: "ArrayLike", size: int) -> Lanes:
    """For pieces of `size` bytes at these offsets from the first. Those that touch make one row."""
    import numpy as np  # Here, as most traces have no such copy.

    offsets = np.asarray(pieces, np.int64)
    firsts = np.flatnonzero(np.diff(offsets, prepend=offsets[:1]) != size)
    sizes = np.diff(firsts, append=len(offsets)) * size
    return _pattern(space, tuple(zip(offsets[firsts].tolist(), sizes.tolist(), strict=True)))


@lru_cache(maxsize=1 << 10)
def _pattern(space: Space, rows: Rows) -> Lanes:
    return Lanes(space, 16, 1, (0,), rows=rows)
