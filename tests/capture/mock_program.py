"""A program for mock_driver.c. It does each kernel's work itself, between the two reports of its launch."""

import ctypes
import json
import mmap
import os
import struct
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

folder, case = Path(sys.argv[1]), sys.argv[2]
driver = ctypes.CDLL(str(folder / "libcuda.so.1"))
cubin, registers = (folder / "mock.cubin").read_bytes(), json.loads((folder / "registers.json").read_text())
space, kept = mmap.mmap(-1, 64 << 20), []


def variable(name):
    return ctypes.c_int.in_dll(driver, name)


def place(layout, *values):
    kept.append(ctypes.create_string_buffer(struct.pack(layout, *values)))
    return ctypes.addressof(kept[-1])


@contextmanager
def reported(name, parameters=0, symbol=None, status=0):
    driver.report(name.encode(), 0, ctypes.c_void_p(parameters), 0, symbol)
    yield
    driver.report(name.encode(), 1, ctypes.c_void_p(parameters), status, symbol)


def call(name, *words):
    with reported(name, place(f"{len(words)}Q", *words)):
        pass


def allocate(mib, size):
    array = (ctypes.c_int * (size // 4)).from_buffer(space, mib << 20)
    call("cuMemAlloc_v2", place("Q", ctypes.addressof(array)), size)
    return array


def launch(kernel, *arguments, packed=False, status=0):
    variable("registers").value = registers[kernel]
    shape, count = (1, 1, 1, 32, 1, 1, 0, 0), len(arguments)
    if packed:
        extra = place("5Q", 2, place("Q", 8 * count), 1, place(f"{count}Q", *arguments), 0)
        parameters = place("4Q", place("7I4xQQI", *shape, 0, 0), 1, 0, extra)
        return reported("cuLaunchKernelEx_ptsz", parameters, kernel.encode(), status)
    pointers = place(f"{count}Q", *(place("Q", each) for each in arguments))
    return reported("cuLaunchKernel", place("Q7I4x3Q", 1, *shape, pointers, 0), kernel.encode(), status)


def scale(factor, packed=False):
    with launch("scale", ctypes.addressof(x), factor, packed=packed):
        x[:32] = [each * factor + variable("bias").value for each in x[:32]]
        x[5] += case == "wrong" and factor == 3
        if case == "crash" and factor == 5:
            os.abort()
        variable("status_of_sync").value = 700 * (case == "fault" and factor == 5)


def follow():
    with launch("follow", ctypes.addressof(rows)):
        y[:32] = x[: 32 * variable("stride").value : variable("stride").value]


def other_memory():
    """A row that runs through three mapped pieces is copied to pinned memory, at a freed address."""
    pieces = (ctypes.c_int * (3 << 18)).from_buffer(space, 32 << 20)
    for piece in range(3):
        call("cuMemMap", ctypes.addressof(pieces) + (piece << 20), 1 << 20)
    pieces[:: 3 << 13] = range(1, 33)
    call("cuMemFree_v2", ctypes.addressof(y))
    pinned = (ctypes.c_int * 64).from_buffer(space, 8 << 20)
    call("cuMemHostAlloc", place("Q", ctypes.addressof(pinned)), 256, 0)
    struct.pack_into("2Q", rows, 0, ctypes.addressof(pieces), ctypes.addressof(pinned) + 128)
    variable("stride").value = 3 << 13
    with launch("follow", ctypes.addressof(rows)):
        pinned[32:] = range(1, 33)


def tensor(address, size):
    report = ctypes.CDLL(None)["_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"]
    report(*map(ctypes.c_int64, (address, size, 0, 0, 1)))


driver.start(cubin, ctypes.c_size_t(len(cubin)))
x, y, rows, unreached = allocate(0, 1 << 20), allocate(8, 128), allocate(16, 16), allocate(24, 1 << 20)
if case != "quiet":
    space[24 << 20 : 25 << 20], space[4096 : 1 << 20] = os.urandom(1 << 20), os.urandom((1 << 20) - 4096)
if case == "tensors":  # The second takes the place of the first, which ended where it has its data.
    tensor(ctypes.addressof(x), 64), tensor(ctypes.addressof(x), 300 << 10)
x[:32] = range(32)
call("cuMemcpyHtoD_v2", ctypes.addressof(x), 0, 128)
scale(2)
driver.range(b"step")
variable("bias").value, variable("stride").value = 100, 2
scale(3, packed=True)
call("cuProfilerStart")
struct.pack_into("2Q", rows, 0, ctypes.addressof(x), ctypes.addressof(y))
worker = threading.Thread(target=follow)
worker.start(), worker.join()
driver.range(None)
scale(5)
call("cuProfilerStop")
if case == "quiet":
    other_memory()
if case == "graph":
    call("cuStreamBeginCapture_v2")
    variable("is_capturing").value = 1
    scale(7)
    variable("is_capturing").value = 0
    call("cuStreamEndCapture")
    call("cuGraphLaunch")
    with launch("scale", 0, 0, status=1):
        pass
print("last", x[1])
