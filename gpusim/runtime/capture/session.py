"""Follows a program's calls to the driver, and decides which launches to take."""

import re
import struct
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Final, NamedTuple

from pydantic import ValidationError

import gpusim
from gpusim.errors import InputError
from gpusim.runtime.capture.camera import Camera, Shot
from gpusim.runtime.capture.driver import Driver, DriverError, Window
from gpusim.runtime.capture.events import Copy, End, Start
from gpusim.runtime.capture.launches import LAUNCHES, Call, read_call
from gpusim.runtime.capture.modules import Loaded, Modules
from gpusim.runtime.capture.reach import Area, Areas
from gpusim.runtime.capture.writer import Writer
from gpusim.runtime.host import nvtx
from gpusim.runtime.host.link import Link, Request
from gpusim.symbols import plain_name

# Each of these gives the address through its first parameter, and has the size as its second.
_ALLOCATIONS: Final = (
    *("cuMemAlloc", "cuMemAllocManaged", "cuMemAllocAsync", "cuMemAllocFromPoolAsync"),
    *("cuMemAllocHost", "cuMemHostAlloc"),
)
_FREES: Final = ("cuMemFree", "cuMemFreeAsync", "cuMemFreeHost", "cuMemHostUnregister")
_RESETS: Final = ("cuDevicePrimaryCtxReset", "cuCtxDestroy")
_COPY: Final = re.compile(r"cuMem(?:cpy(?:[HD]toD)?|setD(8|16|32))(?:Async)?")  # To, from, and how many.
REPORTED: Final = (
    *("cuLaunch", "cuGraphLaunch", "cuStreamBeginCapture", "cuStreamEndCapture", "cuProfiler"),
    *("cuMemAlloc", "cuMemHost", "cuMemFree", "cuMemMap", "cuMemUnmap", "cuMemcpy", "cuMemset"),
    *("cuModuleLoad", "cuModuleUnload", *_RESETS),
)
_SM_COUNT: Final = 16  # Of CUdevice_attribute.


class Part(NamedTuple):
    """What to record."""

    nvtx_range: str | None = None
    is_profiled: bool = False  # Whether only what lies between cudaProfilerStart and cudaProfilerStop.
    picks: Callable[[int, str, str], bool] | None = None  # Given a launch's number, name and label.
    all_memory: bool = False


@dataclass(eq=False)
class Thread:
    link: Link
    process: int = 0
    ranges: list[str] = field(default_factory=list)
    shot: Shot | None = None
    loaded: Loaded | None = None  # By the call that it is in.
    turn: ExitStack = field(default_factory=ExitStack)  # Holds the others off until its launch has ended.


@dataclass
class _Process:
    areas: Areas = field(default_factory=Areas)
    modules: Modules = field(default_factory=Modules)
    is_profiling: bool = False
    graphs_open: int = 0


class Session:
    """Each of the program's threads is served by one of its own."""

    def __init__(self, out: Path, part: Part, cleanup: ExitStack) -> None:
        self.window = Window()
        self.threads: list[Thread] = []
        self.has_started = False  # Whether the driver has loaded the recorder.
        self.offered = self.taken = 0  # Launches within the part's ranges, and those in the capture.
        self.ranges_seen: dict[str, None] = {}
        self.missed: Counter[str] = Counter()  # What should have been taken, by the reason why it was not.
        self._out, self._part, self._cleanup = out, part, cleanup
        self._lock = threading.RLock()
        self._processes: dict[int, _Process] = {}
        self._strings: list[str] = []
        self._copies: list[Copy] = []
        self._owner = 0  # The process that is recorded.
        self._writer: Writer | None = None
        self._camera: Camera | None = None

    def serve(self, thread: Thread, request: Request) -> int:
        link, words = thread.link, struct.unpack_from("5Q", request.words)
        thread.process = request.process
        process = self._processes.setdefault(request.process, _Process())
        if request.name in nvtx.CALLS:
            depth = nvtx.answer(link, request.name, words[0], words[1], thread.ranges, self._strings)
            self.ranges_seen.update(dict.fromkeys(thread.ranges[-1:] if len(self.ranges_seen) < 20 else ()))
            return depth
        if request.name == "module":  # The driver may hold a lock of its own now, so this must not wait.
            thread.loaded = Loaded(link.read(*words[:2]))
            process.modules.loaded.append(thread.loaded)
        elif request.name == "tensor":
            with self._lock:
                process.areas.add_tensor(*words[:2])
        elif request.name == "start":
            if words[0]:
                cause = link.text(words[1]) if words[1] else f"error {words[0]}"
                raise InputError(
                    f"CUPTI does not start ({cause}). Leave out other profilers, "
                    "or name a libcupti that suits the driver in $GPUSIM_CUPTI."
                )
            self.has_started = True
        else:
            is_exit, parameters, status, symbol, invoke = words
            name = re.sub(r"(_v\d)?(_ptsz|_ptds)?$", "", request.name)
            if name in LAUNCHES:
                driver = Driver(link, self.window, invoke, partial(self.serve, thread))
                if is_exit:
                    self._end_launch(thread, driver, status)
                else:
                    self._begin_launch(thread, driver, read_call(link, name, parameters), symbol)
            elif not is_exit:
                with self._lock:
                    self._before_call(thread, name, parameters)
            elif not status or name == "cuStreamEndCapture":
                with self._lock:
                    self._after_call(thread, name, parameters)
        return 1

    def finish(self, notes: list[str]) -> None:
        with self._lock:
            if self._writer:
                self._writer.write(End(notes=notes))
            self._writer = self._camera = None

    def _before_call(self, thread: Thread, name: str, parameters: int) -> None:
        process, get = self._processes[thread.process], partial(thread.link.get, parameters)
        thread.loaded = None
        if name in _FREES:
            process.areas.remove(*get("Q"))
        elif name == "cuMemUnmap":
            process.areas.remove(*get("2Q"))
        elif name in _RESETS:
            process.areas.remove(0, 1 << 64)
        elif name == "cuModuleUnload":
            process.modules.forget(*get("Q"))

    def _after_call(self, thread: Thread, name: str, parameters: int) -> None:
        process, link = self._processes[thread.process], thread.link
        if name in _ALLOCATIONS:
            out, size = link.get(parameters, "2Q")
            if size and not process.graphs_open:
                process.areas.add(Area(link.get(out, "Q")[0], size, is_pinned="Host" in name))
        elif name == "cuMemAllocPitch":
            out, pitch, _, rows = link.get(parameters, "4Q")
            process.areas.add(Area(link.get(out, "Q")[0], link.get(pitch, "Q")[0] * rows))
        elif name in ("cuMemMap", "cuMemHostRegister"):
            address, size = link.get(parameters, "2Q")
            process.areas.add(Area(address, size, is_mapped=name == "cuMemMap", is_pinned="Host" in name))
        elif name.startswith("cuModuleLoad") and thread.loaded:
            process.modules.name(thread.loaded, *link.get(link.get(parameters, "Q")[0], "Q"))
        elif name in ("cuProfilerStart", "cuProfilerStop"):
            process.is_profiling = name == "cuProfilerStart"
        elif name.startswith(("cuStreamBeginCapture", "cuStreamEndCapture")):
            process.graphs_open = max(0, process.graphs_open + (1 if "Begin" in name else -1))
        elif name == "cuGraphLaunch" and self._is_in_part(thread):
            self.missed["launches of graphs, whose kernels cannot be seen"] += 1
        elif (copy := _COPY.fullmatch(name)) and self._is_in_part(thread) and not process.graphs_open:
            address, _, count = link.get(parameters, "3Q")
            if process.areas.is_device(address):
                self._copies.append(Copy(address=address, size=count * int(copy[1] or 8) // 8))

    def _open_ranges(self, thread: Thread) -> list[str]:
        """Those of other threads count too, as PyTorch runs `backward` in one of its own."""
        others = [each for each in self.threads if each.process == thread.process and each is not thread]
        return [name for each in (*others, thread) for name in each.ranges if name]

    def _is_in_part(self, thread: Thread) -> bool:
        part = self._part
        return (not part.is_profiled or self._processes[thread.process].is_profiling) and (
            part.nvtx_range is None or part.nvtx_range in self._open_ranges(thread)
        )

    def _begin_launch(self, thread: Thread, driver: Driver, call: Call, symbol: int) -> None:
        thread.turn.enter_context(self._lock)
        if not self._is_in_part(thread):
            return
        if self._processes[thread.process].graphs_open:  # To wait for the GPU now would spoil the graph.
            self.missed["launches made while a graph was being built"] += 1
            return
        if self._owner not in (0, thread.process):
            self.missed["launches of other processes"] += 1
            return
        self.offered += 1
        name, label = thread.link.text(symbol) if symbol else "", "/".join(self._open_ranges(thread))
        if self._part.picks and not self._part.picks(self.offered, name, label):
            self._copies.clear()
            return
        try:
            camera = self._camera if self._owner else self._open(thread, driver)
            thread.shot = camera.before(driver, call, name, label) if camera else None
            if thread.shot is None:
                self.missed[f"launches of {plain_name(name)[:80]}, whose code was not reported"] += 1
        except DriverError as error:
            self.missed[f"launches before which {error}"] += 1
        except InputError as error:
            self.missed[f"launches whose code cannot be read ({error})"] += 1
        except ValidationError:
            self.missed["launches of an impossible shape"] += 1

    def _end_launch(self, thread: Thread, driver: Driver, status: int) -> None:
        shot, thread.shot = thread.shot, None
        with thread.turn:
            if shot and status:
                self.missed[f"launches that the driver refused with error {status}"] += 1
            elif shot and self._camera and self._writer:
                for copy in self._copies:
                    self._writer.write(copy)
                self._copies.clear()
                try:
                    self._camera.after(driver, shot)
                    self.taken += 1
                except DriverError as error:
                    self.missed[f"launches that failed on the GPU ({error})"] += 1

    def _open(self, thread: Thread, driver: Driver) -> Camera:
        """Only now, so that an older capture outlasts a command that records nothing."""
        self._owner, process = thread.process, self._processes[thread.process]
        self.window.open_in(thread.link)
        device = driver.ask("cuCtxGetDevice", "i")
        start = Start(
            gpusim=gpusim.__version__,
            device=driver.device_name(device),
            sm_count=driver.ask("cuDeviceGetAttribute", "i", _SM_COUNT, device),
        )
        self._writer = Writer(self._cleanup.enter_context(self._out.open("wb")))
        self._writer.write(start)
        self._camera = Camera(self._writer, process.areas, process.modules, self._part.all_memory)
        return self._camera
