"""Global memory: allocations in one array of bytes, with gaps that catch stray accesses."""

import mmap
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.emulator.faults import Fault
from gpusim.emulator.ranges import Ranges
from gpusim.emulator.textures import Texture
from gpusim.errors import InputError

GLOBAL_BASE: Final = 0x7F00_0000_0000
# Where generic addresses find the other spaces. No allocation of a captured program lies here.
SHARED_WINDOW: Final = 0x4FF1_0000_0000
LOCAL_WINDOW: Final = 0x4FF2_0000_0000
WINDOW_BYTES: Final = 1 << 24
MAX_BYTES: Final = 64 << 30

HEAP_BYTES: Final = 8 << 20  # What the driver gives to malloc in kernels, by default.
PAGE_BYTES: Final = 2 << 20

_SMALL_ALIGNMENT: Final = 512

Filler = Callable[[Array], None]  # Writes an allocation's first contents into its zeroed bytes.


@dataclass
class Allocation:
    name: str
    address: int
    size: int
    fill: Filler | None  # Called on first use, so that untouched buffers cost nothing.


class OutOfBounds(Fault):
    def __init__(self, problem: str, position: int, distance: int) -> None:
        super().__init__(problem, position)
        self.distance = distance  # The most bytes by which a lane misses the nearest allocation.


class Heap:
    """Where a kernel's `malloc` finds room."""

    def __init__(self, allocation: Allocation) -> None:
        self._ranges = Ranges(allocation.address, allocation.address + allocation.size)
        self._sizes: dict[int, int] = {}

    def allocate(self, size: int) -> int:
        size = max(16, -(-size // 16) * 16)
        address = self._ranges.take(size, 16)
        if address is not None:
            self._sizes[address] = size
        return address or 0

    def free(self, address: int) -> bool:
        """False if it is not the start of a block."""
        if size := self._sizes.pop(address, 0):
            self._ranges.give_back(address, size)
        return bool(size)


class GlobalMemory:
    """Allocate everything first: the bytes come into being at the first access."""

    base = GLOBAL_BASE
    gap = 8 * _SMALL_ALIGNMENT  # After each allocation.
    stray_reach = 0  # How far from any allocation a load may read, with a note.

    def __init__(self) -> None:
        self.allocations: list[Allocation] = []
        self._addresses: list[int] = []
        self._end = self.base
        self._bytes: Array | None = None
        self.heap_bytes = HEAP_BYTES
        self.is_checked = True
        self.textures: dict[int, Texture] = {}  # And surfaces, by handle.

    def allocate(self, name: str, size: int, fill: Filler | None = None) -> Allocation:
        """Place an allocation as cudaMalloc would, but never right after another."""
        alignment = PAGE_BYTES if size >= PAGE_BYTES // 2 else _SMALL_ALIGNMENT
        return self._insert(Allocation(name, self._place(name, self._footprint(size), alignment), size, fill))

    def _insert(self, allocation: Allocation) -> Allocation:
        index = bisect_right(self._addresses, allocation.address)
        self.allocations.insert(index, allocation)
        self._addresses.insert(index, allocation.address)
        return allocation

    def _footprint(self, size: int) -> int:
        return -(-size // _SMALL_ALIGNMENT) * _SMALL_ALIGNMENT + self.gap

    def _place(self, name: str, size: int, alignment: int) -> int:
        assert self._bytes is None
        address = -(-self._end // alignment) * alignment
        self._end = address + size
        if self._end - self.base > MAX_BYTES:
            raise InputError(f"'{name}' takes the buffers past {MAX_BYTES >> 30} GiB. Use smaller shapes.")
        return address

    def find(self, address: int) -> Allocation | None:
        """The allocation that holds this byte."""
        index = bisect_right(self._addresses, address) - 1
        found = self.allocations[index] if index >= 0 else None
        return found if found and address < found.address + found.size else None

    @cached_property
    def heap(self) -> Heap:
        return Heap(self.allocate("the heap", self.heap_bytes))

    @property
    def data(self) -> Array:
        """Every byte, at its `offsets`. Call `check` before touching any."""
        if self._bytes is None:
            size = self._extent() // mmap.PAGESIZE * mmap.PAGESIZE + mmap.PAGESIZE
            try:
                self._bytes = np.zeros(size, np.uint8)
            except MemoryError as error:
                raise InputError(
                    f"The buffers need {size >> 20} MiB of memory. Use smaller shapes."
                ) from error
        return self._bytes

    def _extent(self) -> int:
        return self._end - self.base

    def _offset(self, allocation: Allocation) -> int:
        return allocation.address - self.base

    def offsets(self, addresses: Array) -> Array:
        return addresses - self.base

    def contents(self, allocation: Allocation) -> Array:
        start = self._offset(allocation)
        data = self.data[start : start + allocation.size]
        if allocation.fill:
            fill, allocation.fill = allocation.fill, None
            fill(data)
        return data

    def within(self, address: int, size: int) -> Array | None:
        """The bytes from this address on, if one allocation has them all."""
        home = self.find(address)
        if home is None or address + size > home.address + home.size:
            return None
        return self.contents(home)[address - home.address :][:size]

    def span(self, address: int, size: int) -> Array:
        """The bytes from this address on, which must lie within one allocation."""
        data = self.within(address, size) if size else self.data[:0]
        if data is None:
            stray = address + size - 1 if self.find(address) else address
            raise Fault(f"is out of bounds at {self.describe(stray)}")
        return data

    def check(self, addresses: Array, sizes: int | Array) -> None:
        """Raise a Fault unless every access lies within an allocation."""
        ends = addresses + sizes if isinstance(sizes, np.ndarray) else None
        end = int(addresses.max() + sizes if ends is None else ends.max())
        index = bisect_right(self._addresses, int(addresses.min())) - 1
        if index >= 0 and end <= self._addresses[index] + self.allocations[index].size:
            self.contents(self.allocations[index])
            return
        if not self.is_checked:
            return
        homes = np.searchsorted(self._addresses, addresses, side="right") - 1
        limits = np.array([*(each.address + each.size for each in self.allocations), -(1 << 63)])
        outside = addresses + sizes > limits[homes]
        if outside.any():
            position = int(outside.argmax())
            following = np.array([*self._addresses, 1 << 62])[homes + 1] - addresses
            distances = np.where(homes < 0, following, np.minimum(following, addresses - limits[homes]))
            problem = f"is out of bounds at {self.describe(int(addresses.flat[position]))}"
            raise OutOfBounds(problem, position, int(np.abs(distances[outside].astype(float)).max()))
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
