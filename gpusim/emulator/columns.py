"""A list for each warp of a batch, appended to for many warps at once."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from librt.vecs import vec
from mypy_extensions import i32

from gpusim.emulator.arrays import Array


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

    def arrays(self) -> "list[array[int]]":
        flat, ends = self._flattened(np.int64)
        values = array("q")
        values.frombytes(flat.view(np.uint8).data)
        return [values[ends[warp] : ends[warp + 1]] for warp in range(self._warps)]

    def _flattened(self, dtype: type) -> tuple[Array, list[int]]:
        """The lists one after another, and the places between them, from 0. It forgets them."""
        groups, self._groups = self._groups, []
        counts = np.zeros(self._warps, np.intp)
        for ids, rows in groups:
            counts[ids] += len(rows)
        ends = counts.cumsum()
        cursors = ends - counts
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
        return flat, [0, *ends.tolist()]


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

    def lists(self, make: Callable[[list[Any]], list[Any]] | None = None) -> list[list[Any]]:
        """For each warp, its objects, or what `make` gives for them."""
        if self._is_uniform():
            objects = [self._objects[each] for _, rows in self._groups for each in rows]
            return [objects if make is None else make(objects)] * self._warps
        flat, ends = self._flattened(np.int32)
        data, numbers, lists = flat.tobytes(), vec[i32](flat.data), []
        known: dict[bytes, list[Any]] = {}
        for warp in range(self._warps):
            start, end = ends[warp], ends[warp + 1]
            key = data[4 * start : 4 * end]
            made = known.get(key)
            if made is None:
                objects = [self._objects[each] for each in numbers[start:end]]
                made = known[key] = objects if make is None else make(objects)
            lists.append(made)
        return lists

    def _is_uniform(self) -> bool:
        return all(
            len(ids) == self._warps and all(isinstance(each, int) for each in rows)
            for ids, rows in self._groups
        )
