"""Array types, and lane masks as words or as booleans."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, Final, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

LANES: Final = 32
LANE_IDS: Final = np.arange(LANES, dtype=np.uint32)[None]
UNSIGNED: Final = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def word(value: int) -> Array:
    """A 32-bit value that broadcasts over warps and lanes."""
    return np.array(value & 0xFFFFFFFF, np.uint32, ndmin=2)


@cache
def float_range(dtype: Any) -> tuple[float, float]:
    """The smallest normal and the largest finite value of any floating-point type."""
    describe: Any = ml_dtypes.finfo
    return float(describe(dtype).tiny), float(describe(dtype).max)


def has_nan(values: Array) -> bool:
    if values.itemsize == 1 or not values.size:
        return bool(np.isnan(values).any())
    if values.itemsize == 2:
        sizes, infinity = values.view(np.uint16) & 0x7FFF, 0x7C00 if values.dtype == np.float16 else 0x7F80
        return bool(sizes.max() > infinity)
    return math.isnan(values.item(values.argmin()))


def canonical(values: Array) -> Array:
    """The bits of 16- or 32-bit results, with every NaN as the one that the GPU makes."""
    bits = values.view(UNSIGNED[values.itemsize])
    return np.where(np.isnan(values), np.iinfo(bits.dtype).max >> 1, bits) if has_nan(values) else bits


def spread(values: Array, warps: int) -> Array:
    """`values` with an element for each warp and lane."""
    if values.shape == (warps, LANES):
        return values
    filled = np.empty((warps, LANES), values.dtype)
    filled[:] = values
    return filled


def rows_of(ids: Array) -> slice | Array:
    """The quickest index for these ascending numbers."""
    first = ids.item(0)
    return slice(first, first + len(ids)) if ids.item(-1) - first == len(ids) - 1 else ids


def joined(words: Sequence[Array]) -> Array:
    """Two or four words of each lane as one element, the lowest first."""
    columns = np.empty((*np.broadcast(*words).shape, len(words)), np.uint32)
    for index, each in enumerate(words):
        columns[..., index] = each
    return columns.view(np.uint64 if len(words) == 2 else np.complex128)[..., 0]


def lane_bits(flags: Array) -> Array:
    """Booleans as words of all ones or all zeros."""
    return np.negative(flags.view(np.int8)).astype(np.uint32)


def blend(choice: Array, ones: Array, zeros: Array) -> Array:
    """The bits that `choice` picks. Unlike `np.where`, it takes no branch that the host could mispredict."""
    picked: Array = zeros ^ (ones ^ zeros) & choice
    return picked


def pack_lanes(flags: Array) -> Array:
    """Booleans by [warp, lane] as one word a warp. A single column stands for every lane."""
    if flags.shape[1] == 1:
        return lane_bits(flags[:, 0])
    return np.packbits(flags.reshape(-1), bitorder="little").view(np.uint32)


def unpack_lanes(masks: Array) -> Array:
    flags = np.unpackbits(np.ascontiguousarray(masks).view(np.uint8), bitorder="little")
    return flags.view(np.bool_).reshape(-1, LANES)


def count_bits(words: Array) -> Array:
    if hasattr(np, "bitwise_count"):  # Since NumPy 2.
        return np.asarray(np.bitwise_count(words), np.uint32)
    pairs = words - (words >> 1 & 0x55555555)
    nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333)
    counts: Array = ((nibbles + (nibbles >> 4)) & 0x0F0F0F0F) * np.uint32(0x01010101) >> 24
    return counts


def first_lanes(masks: Array) -> Array:
    """The lowest set bit of each mask."""
    return np.asarray(unpack_lanes(masks).argmax(axis=1))


def either(values: Array) -> int:
    """The bits that are set in any."""
    return int(np.bitwise_or.reduce(values, axis=None))


def all_equal(values: Array) -> bool:
    """Whether every row is the same."""
    if values.nbytes > 1 << 14:
        return bool((values[1:] == values[:-1]).all())
    data = values.tobytes()
    return data.endswith(data[: len(data) - len(data) // len(values)])
