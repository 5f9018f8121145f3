"""NumPy's `permutation`, several times as fast for a large count.

It swaps each element, from the last down, with a random one at or before it, and waits for memory at each
swap. Here thousands of swaps are made at once.
"""

import math
from collections.abc import Iterator
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array

_LARGE: Final = range(1 << 20, 1 << 31)  # Fewer stay in the host's cache, and more outgrow 32 bits.


def permutation(seed: int, count: int) -> Array:
    rng = np.random.default_rng(seed)
    if count not in _LARGE:
        return rng.permutation(count)
    order, end = np.arange(count, dtype=np.int32), count
    for partners in _partners(rng.bit_generator, count - 1):
        _swap(order[:end], partners)
        end -= len(partners)
    return order


def _partners(bits: np.random.BitGenerator, last: int) -> Iterator[Array]:
    """For each place from `last` down to 1. A draw is cut to the place's bits, and dropped if past it."""
    draws = np.empty(0, np.int32)
    while last:
        mask = (1 << last.bit_length()) - 1
        count = min(3 * math.isqrt(last), last - mask // 2)  # So few that most swaps are independent.
        if len(draws) < count:
            draws = np.concatenate([draws, bits.random_raw(2 * count).view(np.int32)])
        values, draws = draws[:count] & mask, draws[count:]
        kept = values <= last - count
        for at in ((values <= last) ^ kept).nonzero()[0].tolist():
            kept[at] = values.item(at) <= last - np.count_nonzero(kept[:at])
        partners = values.compress(kept)
        last -= len(partners)
        yield partners


def _swap(order: Array, partners: Array) -> None:
    """Swap the last element with the first partner, the one before it with the second, and so on."""
    last, first = len(order) - 1, len(order) - len(partners)
    ranked = np.sort(partners)
    meets = partners >= first  # Whether a swap shares an element with another.
    meets[last - partners[meets]] = True
    for repeated in ranked[1:][ranked[1:] == ranked[:-1]].tolist():
        meets |= partners == repeated
    turns, places = meets.nonzero()[0], partners.astype(np.intp)
    places[turns] = last - turns
    own = order[first:][::-1]
    order[places], own[:] = own.copy(), order.take(places, mode="wrap")
    cells = order.data
    for place, partner in zip((last - turns).tolist(), partners[turns].tolist(), strict=True):
        cells[place], cells[partner] = cells[partner], cells[place]
