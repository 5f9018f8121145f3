"""A list for each warp of a batch, appended to for many warps at once."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from gpusim.emulator.arrays import Array

T = TypeVar("T")


class Columns:
    """Of integers."""

    def __init__(self, warps: int) -> None:
        self._warps = warps
        self._groups: list[tuple[Array, list[Any]]] = []

    @property
    def is_empty(self) -> bool:
        return not self._groups

    def append(self, ids: Array, values: Any) -> None:
        """`values` has an element for each warp, or one for all."""
        if self._groups and self._groups[-1][0] is ids:
            self._groups[-1][1].append(values)
        else:
            self._groups.append((ids, [values]))

    def arrays(self) -> Iterator["array[int]"]:
        flat, cuts = self._flattened(np.int64, 1)
        return map(array("q", flat.tobytes()).__getitem__, cuts)

    def _flattened(self, dtype: type, scale: int) -> tuple[Array, Iterator[slice]]:
        """The lists one after another, and where each lies, times `scale`. It forgets them."""
        groups, self._groups = self._groups, []
        counts = np.zeros(self._warps, np.intp)
        for ids, rows in groups:
            counts[ids] += len(rows)
        ends = counts.cumsum()
        cursors = ends - counts
        cuts = map(slice, (scale * cursors).tolist(), (scale * ends).tolist())
        flat: Array = np.empty(ends[-1], dtype)
        for ids, rows in groups:
            positions = cursors[ids]
            cursors[ids] = positions + len(rows)
            if len(rows) == 1:
                flat[positions] = rows[0]
                continue
            table: Array = np.empty((len(rows), len(ids)), dtype)
            for index, values in enumerate(rows):
                table[index] = values
            windows = np.ndarray(
                (len(flat) - len(rows) + 1, len(rows)), dtype, flat, strides=2 * flat.strides
            )
            windows[positions] = table.T
        return flat, cuts


class SharedColumns(Columns):
    """Of objects, which it holds by number. Warps that have the same ones get one list."""

    def __init__(self, warps: int) -> None:
        super().__init__(warps)
        self._objects: list[Any] = []

    def numbers(self, objects: Sequence[Any], kinds: Array | None = None) -> Any:
        """What to append if each warp has the object of its kind, or its own, or the only one."""
        first = len(self._objects)
        self._objects += objects
        if len(objects) == 1:
            return first
        return np.arange(first, len(self._objects)) if kinds is None else kinds + first

    def lists(self, make: Callable[[Iterator[Any]], T]) -> Iterator[T]:
        """For each warp, what `make` gives for its objects."""
        named = self._objects.__getitem__
        if all(len(ids) == self._warps and {*map(type, rows)} == {int} for ids, rows in self._groups):
            return repeat(make(named(each) for _, rows in self._groups for each in rows), self._warps)
        flat, cuts = self._flattened(np.int32, 4)
        keys = list(map(flat.tobytes().__getitem__, cuts))
        made = {key: make(map(named, array("i", key))) for key in dict.fromkeys(keys)}
        return map(made.__getitem__, keys)
