"""Global memory: allocations in one array of bytes, with gaps that catch stray accesses."""

import mmap
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.registers import Fault
from gpusim.errors import InputError

GLOBAL_BASE: Final = 0x7F00_0000_0000
SHARED_WINDOW: Final = 0x7FF1_0000_0000  # Where generic addresses find the other spaces.
LOCAL_WINDOW: Final = 0x7FF2_0000_0000
WINDOW_BYTES: Final = 1 << 24
MAX_BYTES: Final = 64 << 30

_SMALL_ALIGNMENT: Final = 512
_PAGE_BYTES: Final = 2 << 20

Filler = Callable[[Array], None]  # Writes an allocation's first contents into its zeroed bytes.


@dataclass
class Allocation:
    name: str
    address: int
    size: int
    fill: Filler | None  # Called on first use, so that untouched buffers cost nothing.


class GlobalMemory:
    """Allocate everything first: the bytes come into being at the first access."""

    def __init__(self) -> None:
        self.allocations: list[Allocation] = []
        self._addresses: list[int] = []
        self._end = GLOBAL_BASE
        self._bytes: Array | None = None

    def allocate(self, name: str, size: int, fill: Filler | None = None) -> Allocation:
        """Place an allocation as cudaMalloc would, but never right after another."""
        assert self._bytes is None
        alignment = _PAGE_BYTES if size >= _PAGE_BYTES // 2 else _SMALL_ALIGNMENT
        allocation = Allocation(name, -(-self._end // alignment) * alignment, size, fill)
        self.allocations.append(allocation)
        self._addresses.append(allocation.address)
        self._end = allocation.address + size + 8 * _SMALL_ALIGNMENT
        if self._end - GLOBAL_BASE > MAX_BYTES:
            raise InputError(f"'{name}' takes the buffers past {MAX_BYTES >> 30} GiB. Use smaller shapes.")
        return allocation

    @property
    def data(self) -> Array:
        """Every byte from GLOBAL_BASE on. Call `check` before touching any."""
        if self._bytes is None:
            size = (self._end - GLOBAL_BASE) // mmap.PAGESIZE * mmap.PAGESIZE + mmap.PAGESIZE
            try:
                self._bytes = np.zeros(size, np.uint8)
            except MemoryError as error:
                raise InputError(
                    f"The buffers need {size >> 20} MiB of memory. Use smaller shapes."
                ) from error
        return self._bytes

    def contents(self, allocation: Allocation) -> Array:
        start = allocation.address - GLOBAL_BASE
        data = self.data[start : start + allocation.size]
        if allocation.fill:
            fill, allocation.fill = allocation.fill, None
            fill(data)
        return data

    def check(self, addresses: Array, sizes: int | Array) -> None:
        """Raise a Fault unless every access lies within an allocation."""
        ends = addresses + sizes if isinstance(sizes, np.ndarray) else None
        end = int(addresses.max() + sizes if ends is None else ends.max())
        index = bisect_right(self._addresses, int(addresses.min())) - 1
        if index >= 0 and end <= self._addresses[index] + self.allocations[index].size:
            self.contents(self.allocations[index])
            return
        homes = np.searchsorted(self._addresses, addresses, side="right") - 1
        limits = np.array([*(each.address + each.size for each in self.allocations), -(1 << 63)])
        outside = addresses + sizes > limits[homes]
        if outside.any():
            position = int(outside.argmax())
            raise Fault(f"is out of bounds at {self.describe(int(addresses.flat[position]))}", position)
        for home in np.unique(homes).tolist():
            self.contents(self.allocations[home])

    def describe(self, address: int) -> str:
        """An address in terms of the nearest buffer."""

        def distance(each: Allocation) -> int:
            return max(each.address - address, address - each.address - each.size, 0)

        nearest = min(self.allocations, key=distance, default=None)
        if nearest is None or distance(nearest) > MAX_BYTES:
            return f"address {address % (1 << 64):#x}, which is near no buffer"
        return f"byte {address - nearest.address} of '{nearest.name}', which has {nearest.size} bytes"
