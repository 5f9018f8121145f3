"""The functions that the driver gives to kernels: printf, assert, malloc and free.

Arguments come in the registers from R4 on, and the result goes back there. The calls take no time.
"""

import struct
from collections.abc import Callable
from typing import Final

import numpy as np

from gpusim.emulator.arrays import LANES, Array
from gpusim.emulator.faults import Fault, Unsupported
from gpusim.emulator.memory import LOCAL_WINDOW, SHARED_WINDOW, WINDOW_BYTES
from gpusim.emulator.printf import formatted
from gpusim.emulator.warps import Warps
from gpusim.trace.kernel import coordinates

_LONGEST_TEXT: Final = 1 << 16
_MOST_FAILURES: Final = 32


class AssertionFailure(Fault):
    def __init__(self, position: int, lines: str) -> None:
        super().__init__("fails an assertion", position)
        self.lines = lines


class _Thread:
    def __init__(self, w: Warps, position: int) -> None:
        self.w, self.position = w, position
        self.warp, self.lane = int(w.ids[position // LANES]), position % LANES

    def word(self, register: int) -> int:
        return int(self.w.general.stored(register)[0, self.warp, self.lane])

    def pair(self, register: int) -> int:
        return self.word(register) | self.word(register + 1) << 32

    def answer(self, value: int) -> None:
        self.w.general.stored(4, 2)[:, self.warp, self.lane] = struct.unpack("<2I", struct.pack("<q", value))

    def bytes_from(self, address: int) -> Array:
        """From a generic address to the end of what it points into."""
        w, grid = self.w, self.w.grid
        if 0 <= (offset := address - LOCAL_WINDOW) < WINDOW_BYTES:
            return w.local[:, self.warp, self.lane].ravel()[offset:]
        if 0 <= (offset := address - SHARED_WINDOW) < WINDOW_BYTES:
            return w.shared[w.slots[self.warp] * w.shared_stride :][offset : grid.shared_end]
        if allocation := grid.memory.find(address):
            return grid.memory.contents(allocation)[address - allocation.address :]
        raise Fault(f"passes a pointer to {grid.memory.describe(address)}", self.position)

    def text(self, address: int) -> bytes:
        data = self.bytes_from(address)
        short, end, _ = data[:256].tobytes().partition(b"\0")
        return short if end else data[:_LONGEST_TEXT].tobytes().partition(b"\0")[0]


def call_driver(w: Warps, name: str, lanes: Array) -> None:
    threads = [_Thread(w, position) for position in np.flatnonzero(lanes).tolist()]
    if name == "__assertfail":
        raise AssertionFailure(threads[0].position, "".join(map(_failure, threads[:_MOST_FAILURES])))
    if name not in _FUNCTIONS:
        if "cuda" in name.lower():
            raise Unsupported(f"calls {name}: gpusim has no dynamic parallelism, or runtime on the device")
        raise Unsupported(f"calls {name}, which is not in the cubin. Link its code with nvcc -dlink")
    for thread in threads:
        _FUNCTIONS[name](thread)


def _failure(thread: _Thread) -> str:
    w = thread.w
    condition, file, function = (thread.text(thread.pair(at)).decode(errors="replace") for at in (4, 6, 10))
    block = w.grid.header.block_index(int(w.numbers[thread.warp]))
    own = coordinates(int(w.ranks[thread.warp]) * LANES + thread.lane, w.grid.header.block)
    place = "block: [{},{},{}], thread: [{},{},{}]".format(*block, *own)
    return f"{file}:{thread.word(8)}: {function}: {place} Assertion `{condition}` failed.\n"


def _print(thread: _Thread) -> None:
    grid = thread.w.grid
    if grid.output is None:
        grid.note("The kernel calls printf, which takes no time, and prints only in a whole program.")
        return
    arguments = thread.bytes_from(thread.pair(6)).data if thread.pair(6) else b""
    try:
        text, count = formatted(thread.text(thread.pair(4)), arguments, thread.text)
    except struct.error:
        raise Fault("gives printf fewer arguments than its format needs", thread.position) from None
    grid.output(text)
    thread.answer(count)


def _allocate(thread: _Thread) -> None:
    thread.w.grid.note("The kernel calls malloc, which takes no time.")
    thread.answer(thread.w.grid.memory.heap.allocate(thread.pair(4)))


def _free(thread: _Thread) -> None:
    if thread.pair(4) and not thread.w.grid.memory.heap.free(thread.pair(4)):
        raise Fault("frees a pointer that malloc did not return, or frees it twice", thread.position)


_FUNCTIONS: Final[dict[str, Callable[[_Thread], None]]] = {
    "vprintf": _print,
    "malloc": _allocate,
    "free": _free,
}
