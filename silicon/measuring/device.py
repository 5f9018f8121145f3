"""Launches cases through CUDA's driver."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from cuda.bindings import driver as cu

from measuring.buffers import Array, Spec, fingerprint, generate


def call(function: Any, *args: Any) -> Any:
    """Call a driver API function, raise if it fails, and return its result(s)."""
    status, *results = function(*args)
    if status != cu.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__}: {status.name}")
    return results[0] if len(results) == 1 else results


def open_device() -> Any:
    call(cu.cuInit, 0)
    device = call(cu.cuDeviceGet, 0)
    call(cu.cuCtxSetCurrent, call(cu.cuDevicePrimaryCtxRetain, device))
    return device


@dataclass
class Launch:
    """A case whose module is loaded and whose buffers are allocated."""

    case: Spec
    function: Any
    initial: dict[str, Array]
    addresses: dict[str, int]

    def upload(self) -> None:
        for name, data in self.initial.items():
            call(cu.cuMemcpyHtoD, self.addresses[name], data.ctypes.data, data.nbytes)
        call(cu.cuCtxSynchronize)

    def run(self) -> None:
        values = [
            np.array([self.addresses[value]], np.uint64) if kind == "buffer" else np.array([value], kind)
            for arg in self.case["args"]
            for kind, value in arg.items()
        ]
        pointers = np.array([value.ctypes.data for value in values], np.uint64)
        shape = (*self.case["grid"], *self.case["block"], self.case["shared_bytes"])
        call(cu.cuLaunchKernel, self.function, *shape, 0, pointers.ctypes.data if values else 0, 0)
        call(cu.cuCtxSynchronize)

    def download(self, name: str) -> Array:
        data = np.empty_like(self.initial[name])
        call(cu.cuMemcpyDtoH, data.ctypes.data, self.addresses[name], data.nbytes)
        return data


@contextmanager
def load(path: Path) -> Iterator[Launch]:
    case = yaml.safe_load(path.read_text())
    module = call(cu.cuModuleLoad, bytes(path.parent / case["binary"]))
    function = call(cu.cuModuleGetFunction, module, case["kernel"].encode())
    if case["shared_bytes"] > 48 * 1024:
        limit = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        call(cu.cuFuncSetAttribute, function, limit, case["shared_bytes"])
    for symbol, spec in case.get("constants", {}).items():
        data = generate(spec)
        address, _ = call(cu.cuModuleGetGlobal, module, symbol.encode())
        call(cu.cuMemcpyHtoD, address, data.ctypes.data, data.nbytes)
    initial = {name: generate(spec) for name, spec in case["buffers"].items()}
    addresses = {name: int(call(cu.cuMemAlloc, data.nbytes)) for name, data in initial.items()}
    yield Launch(case, function, initial, addresses)
    for address in addresses.values():
        call(cu.cuMemFree, address)
    call(cu.cuModuleUnload, module)


def fingerprint_outputs(path: Path, runs: int) -> Spec:
    """Run a case without the profiler and describe every buffer that it changes."""
    outputs: Spec = {}
    with load(path) as launch:
        for _ in range(runs):
            launch.upload()
            launch.run()
            for name, before in launch.initial.items():
                after = launch.download(name)
                if name in outputs:
                    outputs[name]["stable"] &= (
                        outputs[name]["sha256"] == hashlib.sha256(after.tobytes()).hexdigest()
                    )
                elif not np.array_equal(after.view(np.uint8), before.view(np.uint8)):
                    outputs[name] = {
                        "stable": True,
                        **fingerprint(after, launch.case["buffers"][name]["dtype"]),
                    }
    return outputs


def launch_cases(paths: Sequence[Path], launches: int, warm: bool) -> None:
    """The program that ncu profiles."""
    open_device()
    for path in paths:
        with load(path) as launch:
            for i in range(launches):
                if i == 0 or not warm:
                    launch.upload()
                launch.run()
