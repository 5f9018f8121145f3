"""The few calls of CUDA's driver that measuring a GPU needs. None of them needs root or changes a setting."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p

from gpusim.emulator.arrays import Array
from gpusim.errors import InputError, SimulationError
from gpusim.trace.kernel import Dim3

LIBRARY = "libcuda.so.1"
_MAX_DYNAMIC_SHARED, _PREFERRED_CARVEOUT = 8, 9  # CUfunction_attribute, from cuda.h.
_CLUSTER_DIMENSION = 4  # CUlaunchAttributeID
_THIS_THREAD = 1  # CUstreamCaptureMode.

Module = c_void_p
Function = c_void_p


class _ClusterShape(ctypes.Structure):
    """A CUlaunchAttribute."""

    _fields_ = [("id", c_uint64), ("sizes", c_uint * 16)]


class _LaunchConfig(ctypes.Structure):
    _fields_ = [
        ("sizes", c_uint * 7),  # The grid's, the block's, and the dynamic shared memory's.
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(_ClusterShape)),
        ("count", c_uint),
    ]


class Card:
    """One GPU, which stays asleep until it has a context."""

    def __init__(self, number: int) -> None:
        count, self.handle = c_int(), c_int()
        try:
            self.library = ctypes.CDLL(LIBRARY)
            self._call("cuInit", 0)
            self._call("cuDeviceGetCount", byref(count))
        except (OSError, SimulationError):
            count.value = 0
        if count.value == 0:
            raise SimulationError(
                "No CUDA GPU was found. Run this where there is one. To tune without, use --from FILE or "
                "--simulated NAME."
            )
        if not 0 <= number < count.value:
            raise InputError(f"There is no GPU {number}. Give a number from 0 to {count.value - 1}.")
        self._call("cuDeviceGet", byref(self.handle), number)

    def bus_id(self) -> str:
        """What names the card in NVML, whose numbers are not CUDA's."""
        name = ctypes.create_string_buffer(32)
        self._call("cuDeviceGetPCIBusId", name, len(name), self.handle)
        return name.value.decode()

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.library, function)(*arguments):
            reason = c_char_p()
            self.library.cuGetErrorString(status, byref(reason))
            raise SimulationError(
                f"The GPU failed in {function}: {(reason.value or b'error %d' % status).decode()}. "
                "Measuring needs an idle GPU with 1 GiB free, and a driver for CUDA 12 or later."
            )


class Driver(Card):
    """A context of its own on one GPU. Closing it frees everything that was made in it."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.context = c_void_p()
        self._call("cuCtxCreate_v2", byref(self.context), 0, self.handle)
        self._stream: c_void_p | None = None  # The default one, but while a graph is captured.
        self.events = c_void_p(), c_void_p()
        for event in self.events:
            self._call("cuEventCreate", byref(event), 0)

    def close(self) -> None:
        self.library.cuCtxDestroy_v2(self.context)

    def name(self) -> str:
        name = ctypes.create_string_buffer(256)
        self._call("cuDeviceGetName", name, len(name), self.handle)
        return name.value.decode()

    def version(self) -> int:
        """13000 for CUDA 13.0."""
        version = c_int()
        self._call("cuDriverGetVersion", byref(version))
        return version.value

    def attribute(self, code: int) -> int:
        """`code` is a CUdevice_attribute."""
        value = c_int()
        self._call("cuDeviceGetAttribute", byref(value), code, self.handle)
        return value.value

    def allocate(self, size: int) -> int:
        address = c_uint64()
        self._call("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address.value

    def free(self, address: int) -> None:
        self._call("cuMemFree_v2", c_uint64(address))

    def upload(self, address: int, array: Array) -> None:
        self._call("cuMemcpyHtoD_v2", c_uint64(address), c_void_p(array.ctypes.data), c_size_t(array.nbytes))

    def download(self, address: int, array: Array) -> Array:
        """Fill the array, and return it."""
        self._call("cuMemcpyDtoH_v2", c_void_p(array.ctypes.data), c_uint64(address), c_size_t(array.nbytes))
        return array

    def load(self, cubin: bytes) -> Module:
        module = c_void_p()
        self._call("cuModuleLoadData", byref(module), cubin)
        return module

    def unload(self, module: Module) -> None:
        self._call("cuModuleUnload", module)

    def variable(self, module: Module, symbol: str) -> int:
        """The address of a __constant__ or __device__ variable."""
        address = c_uint64()
        self._call("cuModuleGetGlobal_v2", byref(address), None, module, symbol.encode())
        return address.value

    def function(self, module: Module, kernel: str, shared_bytes: int) -> Function:
        """A kernel that may be launched with this much dynamic shared memory."""
        function = c_void_p()
        self._call("cuModuleGetFunction", byref(function), module, kernel.encode())
        self._call("cuFuncSetAttribute", function, _MAX_DYNAMIC_SHARED, shared_bytes)
        return function

    def prefer_l1(self, function: Function) -> None:
        """Ask for the smallest carve-out that holds a block."""
        self._call("cuFuncSetAttribute", function, _PREFERRED_CARVEOUT, 0)

    def launch(
        self, function: Function, grid: Dim3, block: Dim3, shared_bytes: int, arguments: Sequence[bytes]
    ) -> None:
        pointers = (c_char_p * len(arguments))(*arguments)
        self._call("cuLaunchKernel", function, *grid, *block, shared_bytes, self._stream, pointers, None)

    def launch_together(
        self, function: Function, grid: Dim3, block: Dim3, shared_bytes: int, arguments: Sequence[bytes]
    ) -> None:
        """A cooperative launch, whose blocks may wait for each other."""
        pointers = (c_char_p * len(arguments))(*arguments)
        self._call("cuLaunchCooperativeKernel", function, *grid, *block, shared_bytes, self._stream, pointers)

    def launch_clusters(
        self,
        function: Function,
        grid: Dim3,
        block: Dim3,
        shared_bytes: int,
        arguments: Sequence[bytes],
        cluster: Dim3,
    ) -> None:
        shape = ctypes.pointer(_ClusterShape(_CLUSTER_DIMENSION, cluster))
        config = _LaunchConfig((*grid, *block, shared_bytes), self._stream, shape, 1)
        self._call("cuLaunchKernelEx", byref(config), function, (c_char_p * len(arguments))(*arguments), None)

    @contextmanager
    def graph(self, launch: Callable[[], None], times: int) -> Iterator[Callable[[], None]]:
        """Yield a function that queues so many launches at once, with no gaps of the host's making."""
        stream, graph, runnable = c_void_p(), c_void_p(), c_void_p()
        self._call("cuStreamCreate", byref(stream), 0)
        self._call("cuStreamBeginCapture_v2", stream, _THIS_THREAD)
        self._stream = stream
        try:
            for _ in range(times):
                launch()
        finally:
            self._stream = None
            self._call("cuStreamEndCapture", stream, byref(graph))
        self._call("cuGraphInstantiateWithFlags", byref(runnable), graph, c_uint64(0))
        try:
            yield lambda: self._call("cuGraphLaunch", runnable, None)
        finally:
            self.library.cuGraphExecDestroy(runnable)
            self.library.cuGraphDestroy(graph)
            self.library.cuStreamDestroy_v2(stream)

    def wait(self) -> None:
        self._call("cuCtxSynchronize")

    def start_timer(self) -> None:
        self._call("cuEventRecord", self.events[0], None)

    def stop_timer(self) -> float:
        """Wait for the work since `start_timer`, and return its nanoseconds."""
        milliseconds = c_float()
        self._call("cuEventRecord", self.events[1], None)
        self._call("cuEventSynchronize", self.events[1])
        self._call("cuEventElapsedTime", byref(milliseconds), *self.events)
        return round(milliseconds.value * 1e6)
