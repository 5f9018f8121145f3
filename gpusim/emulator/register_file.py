"""One kind of register, of all the warps of a batch.

A group of warps executes many instructions in a row. Meanwhile its registers are the very arrays that those
made. So a write copies nothing, a value that all lanes or all warps share stays one column or one row, and
what was worked out from a value holds for as long as the register is that array. None is ever changed.
"""

from functools import cached_property
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array, word

ZERO: Final = word(0)


class RegisterFile(dict[int, Array]):
    """The group's values by register. Each broadcasts to [warp of the group, lane]."""

    def __init__(self, count: int, warps: int, lanes: int) -> None:
        self.count = count
        self._shape = count, warps, lanes
        self._group = np.arange(warps)
        self._rows: slice | Array = slice(None)
        self._written: set[int] = set()  # By this group.
        self._stored: set[int] = set()  # The others are still zero in every warp.

    @cached_property
    def _storage(self) -> Array:
        return np.zeros(self._shape, np.uint32)

    def __missing__(self, number: int) -> Array:
        if number not in self._stored:
            return self.setdefault(self._checked(number), ZERO)
        return self.setdefault(number, self._storage[number].take(self._group, axis=0))

    def put(self, number: int, bits: Array) -> None:
        self[number if number < self.count else self._checked(number)] = bits
        self._written.add(number)

    def enter(self, group: Array, rows: slice | Array) -> None:
        """Turn to other warps."""
        for number in self._written:
            self._storage[number][self._rows] = self[number]
        self._stored |= self._written
        self._written.clear()
        self.clear()
        self._group, self._rows = group, rows

    def stored(self, first: int, count: int = 1) -> Array:
        """By [register, warp of the batch, lane], to read or change until an instruction next uses them."""
        numbers = range(first, self._checked(first + count - 1) + 1)
        for number in self.keys() & numbers:
            bits = self.pop(number)
            if number in self._written:
                self._written.remove(number)
                self._storage[number][self._rows] = bits
        self._stored.update(numbers)
        return self._storage[first : first + count]

    def _checked(self, number: int) -> int:
        if number >= self.count:
            raise IndexError(f"it names register {number} of {self.count}")
        return number
