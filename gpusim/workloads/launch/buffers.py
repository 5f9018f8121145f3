"""Buffers in global memory, and what they hold at the start."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Literal, Self

import ml_dtypes
import numpy as np
from pydantic import BaseModel, NonNegativeInt, model_validator

from gpusim.emulator.arrays import Array
from gpusim.emulator.semantics.rounding import narrow
from gpusim.emulator.toolchain import digest
from gpusim.workloads.launch.shuffle import permutation

_STANDARD: Final = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64"
DTYPES: Final[dict[str, "np.dtype[Any]"]] = {
    **{name: np.dtype(name) for name in _STANDARD.split()},
    **{name: np.dtype(getattr(ml_dtypes, name)) for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2")},
}
_CHUNK: Final = 1 << 15  # It stays in the host's cache.
# The keys that each kind needs, and those that it may have.
_KEYS: Final = {
    "zeros": ("", ""),
    "full": ("value", ""),
    "arange": ("", "start step"),
    "uniform": ("low high", "seed"),
    "integers": ("low high", "seed"),
    "offsets": ("low high", "seed"),
    "permutation": ("", "seed"),
    "cycle": ("", "seed"),
}


class Init(BaseModel, frozen=True, extra="forbid"):
    """A recipe for a buffer's values. They are made in 64 bits and then cast."""

    kind: Literal["zeros", "full", "arange", "uniform", "integers", "offsets", "permutation", "cycle"]
    value: int | float = 0
    start: int | float = 0
    step: int | float = 1
    low: int | float = 0
    high: int | float = 0
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        needed, optional = (set(each.split()) for each in _KEYS[self.kind])
        if missing := needed - self.model_fields_set:
            raise ValueError(f"the kind '{self.kind}' needs {' and '.join(sorted(missing))}")
        if unused := self.model_fields_set - needed - optional - {"kind"}:
            raise ValueError(f"the kind '{self.kind}' does not use {' or '.join(sorted(unused))}. Remove it")
        if "low" in needed and not -(2**63) <= self.low < self.high <= 2**63:
            raise ValueError("low must be below high, and both must fit in a signed 64-bit integer")
        if self.kind == "arange" and not (abs(self.start) < 2**63 and abs(self.step) < 2**63):
            raise ValueError("start and step must be numbers that fit in a signed 64-bit integer")
        if self.kind in ("integers", "offsets") and (self.low % 1 or self.high % 1):
            raise ValueError(f"the kind '{self.kind}' needs whole numbers for low and high")
        return self

    def extremes(self, count: int) -> tuple[float, float]:
        """Values that the buffer's type must be able to hold."""
        if self.kind == "offsets":
            return 0, int(self._row_lengths(count - 1).sum(dtype=float))
        return {
            "full": (self.value, self.value),
            "arange": (self.start, self.start + self.step * (count - 1)),
            "uniform": (self.low, math.ceil(self.high) - 1),
            "integers": (self.low, self.high - 1),
            "zeros": (0, 0),
        }.get(self.kind, (0, count - 1))

    def fill(self, target: Array) -> None:
        """Write into a flat array of zeros, in pieces where the kind allows."""
        count = len(target)
        if self.kind == "offsets":
            _cast(np.cumsum(self._row_lengths(count - 1)), target[1:])
        elif self.kind == "permutation":
            _cast(permutation(self.seed, count), target)
        elif self.kind == "cycle":
            order = permutation(self.seed, count)
            successors = target if target.dtype.kind in "iu" else np.empty(count, np.int64)
            successors[order[-1]] = order[0]
            for first in range(0, count, _CHUNK):
                piece = order[first : first + _CHUNK + 1]
                successors[piece[:-1].astype(np.intp)] = piece[1:].astype(successors.dtype)
            if successors is not target:
                _cast(successors, target)
        elif self.kind != "zeros":
            rng = np.random.default_rng(self.seed)
            for first in range(0, count, _CHUNK):
                piece = target[first : first + _CHUNK]
                _cast(self._values(rng, first, len(piece)), piece)

    def _row_lengths(self, count: int) -> Array:
        return np.random.default_rng(self.seed).integers(int(self.low), int(self.high), count)

    def _values(self, rng: np.random.Generator, first: int, count: int) -> Array:
        if self.kind == "uniform":
            values = rng.random(count)  # What `uniform` gives, sooner.
            values *= float(self.high) - float(self.low)
            values += float(self.low)
            return values
        if self.kind == "integers":
            return rng.integers(int(self.low), int(self.high), count)
        if self.kind == "arange":
            return np.asarray(self.start + self.step * np.arange(first, first + count))
        return np.full(count, self.value)


def _cast(values: Array, target: Array) -> None:
    if target.dtype == DTYPES["bfloat16"]:  # Truncated, not rounded.
        target.view(np.uint16)[:] = values.astype(np.float32).view(np.uint32) >> 16
    elif target.dtype == np.float16 and values.dtype == np.float64:
        target[:] = narrow(values, np.float16)
    else:
        target[:] = values


@dataclass(frozen=True, eq=False)
class Buffer:
    """One allocation, row-major."""

    dtype: "np.dtype[Any]"
    shape: tuple[int, ...]
    init: Init | Array | None = None  # None for zeros. A shorter array repeats.

    @staticmethod
    def of(array: Array) -> "Buffer":
        """A buffer that starts as a copy of `array`."""
        copy = np.array(array, array.dtype.newbyteorder("="), order="C")
        return Buffer(copy.dtype, copy.shape, copy)

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @cached_property
    def digest(self) -> str:
        return digest(
            self.dtype, self.shape, self.init.tobytes() if isinstance(self.init, np.ndarray) else self.init
        )

    def contents(self) -> Array:
        """The first contents, as a flat array."""
        data = np.zeros(self.size, np.uint8)
        self.fill(data)
        return data.view(self.dtype)

    def fill(self, data: Array) -> None:
        """Write the first contents into zeroed bytes."""
        if isinstance(self.init, Init):
            self.init.fill(data.view(self.dtype))
        elif self.init is not None:
            values, target = self.init.reshape(-1), data.view(self.dtype)
            for first in range(0, len(target), max(1, len(values))):
                target[first : first + len(values)] = values[: len(target) - first]
