"""A list for each warp of a batch, appended to for many warps at once.

Once closed, they are made one at a time, as they are asked for. A reader that keeps few then finds each in
the host's cache.
"""

from array import array
from collections.abc import Callable, Sequence
from typing import Any, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i32, i64

from gpusim.emulator.arrays import Array


@final
class _Rows:
    """What the same warps have appended in a row."""

    def __init__(self, ids: Array) -> None:
        self.ids = ids
        self.values: list[Any] = []
        self.addends: list[int] = []
        self.counted = 0


class Columns:
    """Of integers."""

    def __init__(self, warps: int) -> None:
        self._warps = warps
        self._groups: list[_Rows] = []
        self._lengths = np.zeros(warps, np.int64)
        self._uncounted: list[_Rows] = []
        self._ends = vec[i64]()  # Of each warp's list among all, after a 0.
        self._integers = array("q")

    @property
    def is_empty(self) -> bool:
        return not self._groups

    @property
    def lengths(self) -> Array:
        for rows in self._uncounted:
            is_all = len(rows.ids) == self._warps
            self._lengths[slice(None) if is_all else rows.ids] += len(rows.values) - rows.counted
            rows.counted = len(rows.values)
        self._uncounted.clear()
        return self._lengths

    def append(self, ids: Array, values: Any, addend: int = 0) -> None:
        """`values` has an element for each warp, or one for all."""
        if not self._groups or self._groups[-1].ids is not ids:
            self._groups.append(_Rows(ids))
        rows = self._groups[-1]
        if rows.counted == len(rows.values):
            self._uncounted.append(rows)
        rows.values.append(values)
        rows.addends.append(addend)

    def close(self) -> None:
        self._integers.frombytes(self._flattened(np.int64).view(np.uint8).data)

    def integers(self, warp: i64) -> "array[int]":
        return self._integers[self._ends[warp] : self._ends[warp + 1]]

    def _flattened(self, dtype: type) -> Array:
        """The lists one after another. It forgets the rows."""
        ends = np.zeros(self._warps + 1, np.int64)
        self.lengths.cumsum(out=ends[1:])
        groups, self._groups, self._ends = self._groups, [], vec[i64](ends.data)
        flat: Array = np.empty(ends[-1], dtype)
        cursors = ends[:-1]
        for rows in groups:
            ids, count = rows.ids, len(rows.values)
            positions = cursors[ids]
            cursors[ids] = positions + count
            if count == 1:
                flat[positions] = rows.values[0] + rows.addends[0] if rows.addends[0] else rows.values[0]
                continue
            table: Array = np.empty((count, len(ids)), dtype)
            for index, values in enumerate(rows.values):
                table[index] = values
            if any(rows.addends):
                table += np.array(rows.addends)[:, None]
            windows = np.ndarray((len(flat) - count + 1, count), dtype, flat, strides=2 * flat.strides)
            windows[positions] = table.T
        return flat


@final
class _PutOff:
    """Objects that are one warp's each, and are made only with its list."""

    def __init__(self, first: i64, make: Callable[[int], Any]) -> None:
        self._first, self._make = first, make
        self._number: i64 = -1
        self._latest: Any = None

    def made(self, number: i64) -> Any:
        if number != self._number:
            self._number, self._latest = number, self._make(number - self._first)
        return self._latest


@final
class SharedColumns(Columns):
    """Of objects, which it holds by number. Warps that have the same ones get one list."""

    def __init__(self, warps: int) -> None:
        super().__init__(warps)
        self._objects: list[Any] = []
        self._numbers = vec[i32]()
        self._firsts = vec[i64]()  # By warp: the first that has the same list.
        self._is_shared: list[bool] = []  # By such a first warp, as are the lists.
        self._lists: list[list[Any] | None] = []
        self.distinct = 1  # How many lists there are.

    def numbers(self, objects: Sequence[Any], kinds: Array | None = None) -> Any:
        """What to append if each warp has the object of its kind, or its own, or the only one."""
        first = len(self._objects)
        self._objects += objects
        if len(objects) == 1:
            return first
        return np.arange(first, len(self._objects)) if kinds is None else kinds + first

    def put_off(self, make: Callable[[int], Any], count: int, kinds: Array) -> Any:
        """The same for objects that are yet to be made from their kind, of which each warp has another."""
        return self.numbers([_PutOff(len(self._objects), make)] * count, kinds)

    def close(self) -> None:
        self._firsts = vec[i64]([0] * self._warps)
        if self._is_uniform():
            self._numbers = vec[i32]([each for rows in self._groups for each in rows.values])
            self._ends, self._is_shared = vec[i64]([0, len(self._numbers)]), [True]
        else:
            flat = self._flattened(np.int32)
            data, self._numbers = flat.tobytes(), vec[i32](flat.data)
            known: dict[bytes, int] = {}
            self._is_shared = [False] * self._warps
            for warp in range(i64(self._warps)):
                first = known.setdefault(data[4 * self._ends[warp] : 4 * self._ends[warp + 1]], warp)
                self._firsts[warp], self._is_shared[first] = first, first != warp
            self.distinct = len(known)
        self._lists = [None] * len(self._is_shared)

    def objects(self, warp: i64, make: Callable[[list[Any]], list[Any]] | None = None) -> list[Any]:
        """The warp's, or what `make` gives for them."""
        first = self._firsts[warp]
        objects = self._lists[first]
        if objects is None:
            start, end = self._ends[first], self._ends[first + 1]
            objects = [self._object(i64(self._numbers[at])) for at in range(start, end)]
            objects = objects if make is None else make(objects)
            if self._is_shared[first]:
                self._lists[first] = objects
        return objects

    def _object(self, number: i64) -> Any:
        held = self._objects[number]
        return held.made(number) if isinstance(held, _PutOff) else held

    def _is_uniform(self) -> bool:
        return all(
            len(rows.ids) == self._warps and all(isinstance(each, int) for each in rows.values)
            for rows in self._groups
        )
