"""One kind of register, of all the warps of a batch.

A group of warps executes many instructions in a row. Its registers are the very values that those made. So a
write copies nothing, a value that all lanes or all warps share stays one column or one row, and what was
worked out from a value holds for as long as the register is that object. None is ever changed. They are
written out lane by lane only when a group needs a register that several others have left.
"""

from typing import Final, TypeAlias, final

import numpy as np

from gpusim.emulator.affine import Affine
from gpusim.emulator.arrays import Array, all_equal, canonical, rows_of, word

ZERO: Final = word(0)
_MOST_LEFT: Final = 3  # Values of one register that wait to be written out.

Value: TypeAlias = Array | Affine  # An array broadcasts to [warp of the group, lane].


@final
class Floats:
    """The results of FP32 arithmetic. The GPU makes one NaN only, and that matters only to their bits."""

    def __init__(self, numbers: Array) -> None:
        self.numbers = numbers
        self._bits: Array | None = None

    @property
    def bits(self) -> Array:
        if self._bits is None:
            self._bits = canonical(self.numbers)
        return self._bits


def bits_of(value: Value | Floats) -> Array:
    return value.bits if isinstance(value, (Affine, Floats)) else value


def scalar_of(value: Value) -> int | None:
    """None if threads differ, or may."""
    if isinstance(value, Affine):
        return value.base if value.is_scalar else None
    return value.item(0) if value.size == 1 or (value.shape[1] == 1 and all_equal(value)) else None


def of_warps(value: Value, positions: Array) -> Value:
    if isinstance(value, Affine):
        return value.of_warps(positions)
    return value if len(value) == 1 else value.take(positions, axis=0)


@final
class Group:
    """Some of a batch's warps, in ascending order."""

    def __init__(self, ids: Array, total: int) -> None:
        self.ids, self.rows = ids, rows_of(ids)
        self.is_whole = len(ids) == total
        self._positions: Array | None = None  # By warp of the batch.
        self._members = (1 << total) - 1
        if not self.is_whole:
            members = np.zeros(total, bool)
            members[self.rows] = True
            self._members = int.from_bytes(np.packbits(members, bitorder="little").data, "little")

    def positions(self, ids: Array) -> Array:
        """Of some of its warps."""
        if isinstance(self.rows, slice):
            return ids - self.rows.start if self.rows.start else ids
        if self._positions is None:
            self._positions = np.empty(self.ids.item(-1) + 1, np.intp)
            self._positions[self.ids] = np.arange(len(self.ids))
        return self._positions.take(ids)

    def holds(self, other: "Group") -> bool:
        return self._members & other._members == other._members

    def meets(self, other: "Group") -> bool:
        return self._members & other._members != 0


@final
class RegisterFile:
    """The group's values by register."""

    def __init__(self, count: int, lanes: int, everyone: Group) -> None:
        self.count = count
        self._shape = count, len(everyone.ids), lanes
        self._group = everyone
        self._values: list[Value | Floats | None] = [None] * count
        self._written: set[int] = set()
        self._positions: dict[Group, Array] = {}  # Of the group's warps in earlier groups.
        self._left: dict[int, list[tuple[Group, Value]]] = {}  # By earlier groups, the latest first.
        self._stored: set[int] = set()  # The others are still zero in every warp.
        self._cells: Array | None = None

    @property
    def _storage(self) -> Array:
        if self._cells is None:
            self._cells = np.empty(self._shape, np.uint32)
        return self._cells

    def __getitem__(self, number: int) -> Value | Floats:
        value = self._values[self._checked(number)]
        if value is None:
            value = self._values[number] = self._fetch(number)
        return value

    def restate(self, number: int, value: Value) -> None:
        """The same value in another form."""
        self._values[number] = value

    def put(self, number: int, value: Value | Floats) -> None:
        self._values[self._checked(number)] = value
        self._written.add(number)

    def enter(self, group: Group) -> None:
        """Turn to other warps."""
        for number in self._written:
            self._leave(number)
        self._written.clear()
        self._values = [None] * self.count
        self._positions.clear()
        self._group = group

    def stored(self, first: int, count: int = 1) -> Array:
        """By [register, warp of the batch, lane], to read or change until an instruction next uses them."""
        numbers = {*range(first, self._checked(first + count - 1) + 1)}
        for number in self._written & numbers:
            self._leave(number)
        self._written -= numbers
        for number in self._left.keys() & numbers | numbers - self._stored:
            self._write_out(number, self._left.pop(number, []))
        self._values[first : first + count] = [None] * count
        return self._storage[first : first + count]

    def snapshot(self, number: int) -> Array:
        """By [warp of the batch, lane]."""
        cells = (
            self._storage[number].copy() if number in self._stored else np.zeros(self._shape[1:], np.uint32)
        )
        for group, value in [*reversed(self._left.get(number, [])), (self._group, self[number])]:
            cells[group.rows] = bits_of(value)
        return np.asarray(cells)

    def of_members(self, number: int, ids: Array) -> Array:
        """By [warp, lane], for some of the group."""
        bits = np.broadcast_to(bits_of(self[number]), (len(self._group.ids), self._shape[2]))
        return np.asarray(bits[self._group.positions(ids)])

    def _leave(self, number: int) -> None:
        left = [each for each in self._left.get(number, []) if not self._group.holds(each[0])]
        if len(left) == _MOST_LEFT:
            self._write_out(number, [left.pop()])
        value = self[number]
        self._left[number] = [(self._group, value.bits if isinstance(value, Floats) else value), *left]

    def _fetch(self, number: int) -> Value:
        group = self._group
        for earlier, value in self._left.get(number, []):
            if earlier.holds(group):
                return value if group.holds(earlier) else of_warps(value, self._positions_in(earlier))
            if earlier.meets(group):
                self._write_out(number, self._left.pop(number))
                break
        if number not in self._stored:
            return ZERO
        bits: Array = self._storage[number].take(group.ids, axis=0)
        return bits[:1] if bits.shape[1] == 1 and all_equal(bits) else bits

    def _positions_in(self, earlier: Group) -> Array:
        if earlier not in self._positions:
            self._positions[earlier] = earlier.positions(self._group.ids)
        return self._positions[earlier]

    def _write_out(self, number: int, left: list[tuple[Group, Value]]) -> None:
        cells = self._storage[number]
        if number not in self._stored and not (left and left[-1][0].is_whole):
            cells.fill(0)
        for group, value in left[::-1]:
            cells[group.rows] = bits_of(value)
        self._stored.add(number)

    def _checked(self, number: int) -> int:
        if number >= self.count:
            raise IndexError(f"it names register {number} of {self.count}")
        return number
