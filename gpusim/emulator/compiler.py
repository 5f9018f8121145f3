"""CUDA C++ and PTX to cubins, with NVIDIA's pip packages alone."""

import ctypes
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Final, NamedTuple

from gpusim.emulator.toolchain import (
    NEWEST_TARGET,
    OLDEST_TARGET,
    cached,
    compiler_file,
    digest,
    package_file,
)
from gpusim.errors import InputError

# A macro may hold the name of a header too.
_INCLUDE: Final = re.compile(rb'^[ \t]*#\s*(?:include|define\s+\w+)\s*["<]([^">\n]+)', re.MULTILINE)
_MAX_LOG_LINES: Final = 40
# NVRTC has no C library. These are what kernels take from it, and what nvcc declares unasked.
_PRELUDE: Final = """#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define M_PI 3.14159265358979323846
"""
_INTEGERS: Final = """#include <cuda/std/cstdint>
namespace std { using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::size_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; }
"""
_HEADERS: Final = {
    "gpusim_prelude.h": _PRELUDE,
    **dict.fromkeys(("stdint.h", "cstdint"), _INTEGERS),
    **dict.fromkeys(("float.h", "cfloat"), "#include <cuda/std/cfloat>\n"),
    **dict.fromkeys(("limits.h", "climits"), "#include <cuda/std/climits>\n"),
    **dict.fromkeys(
        ("math.h", "cmath", "stdio.h", "cstdio", "stdlib.h", "cstdlib", "string.h", "cstring"), ""
    ),
    **dict.fromkeys(("assert.h", "cassert", "stddef.h", "cstddef", "cuda.h"), ""),
}


@dataclass(frozen=True)
class Source:
    """CUDA C++, or PTX if the name ends in .ptx."""

    text: str
    name: str = "kernel.cu"  # Messages and line tables use it.
    includes: tuple[Path, ...] = ()
    options: tuple[str, ...] = ()  # For NVRTC or ptxas, such as "-DTILE=32".
    target: int = 0  # 80 for sm_80; 0 to follow the config.


class Compiled(NamedTuple):
    image: bytes
    kernel: str | None  # A template's instance is given by its mangled name.
    float_parameters: dict[str, list[bool | None]]  # By kernel. None where the PTX does not say.


def compile_source(source: Source, target: int, kernel: str | None = None) -> Compiled:
    if not OLDEST_TARGET <= target <= NEWEST_TARGET:
        raise InputError(
            f"{source.name}: cannot be built for sm_{target}. Use sm_{OLDEST_TARGET} to sm_{NEWEST_TARGET}."
        )
    instance = kernel if kernel and "<" in kernel else None
    digests, others = _own_headers(source)
    if any(name.startswith((b"cutlass/", b"cute/")) for name in others):
        source = replace(source, includes=(*source.includes, cutlass_headers()))
        digests.append(version("nvidia-cutlass"))  # It stands for the headers, and spares reading them all.
    compiler_file("cuda_nvrtc")  # After CUTLASS, whose extra brings the compiler too.
    inputs = source.text, Path(source.name).name, source.options, instance, target, *digests
    key = digest(version("nvidia-cuda-nvrtc-cu12"), _HEADERS, *inputs)

    def make() -> bytes:
        if source.name.endswith(".ptx"):
            image, ptx, symbol = _run_ptxas(source, target), source.text, None
        else:
            image, ptx, symbol = _run_nvrtc(source, target, instance)
        return json.dumps([symbol, _float_parameters(ptx)]).encode() + b"\n" + image

    head, _, image = cached("cubin", key, make).partition(b"\n")
    symbol, floats = json.loads(head)
    return Compiled(image, symbol or kernel, floats)


def cutlass_headers() -> Path:
    return package_file("cutlass_library", "source/include", "cutlass", "Building a CUTLASS kernel")


def _own_headers(source: Source) -> tuple[list[str], set[bytes]]:
    """Digests of the user's headers that it may include, so that editing one recompiles, and other names."""
    digests: dict[Path, str] = {}
    others: set[bytes] = set()
    # As in --pre-include=tuning.h and -DHEADER="tuning.h".
    values = (re.split("[= ]", option, maxsplit=1)[-1].strip('"<>') for option in source.options)
    text = "".join(f'#include "{value}"\n' for value in values) + source.text
    pending = [(text.encode(), source.includes)]
    while pending:
        content, folders = pending.pop()
        for name in _INCLUDE.findall(content):
            paths = (folder / name.decode(errors="replace") for folder in folders)
            path = next((each.resolve() for each in paths if os.path.isfile(each)), None)  # noqa: PTH113
            if path is None:
                others.add(name)
            elif path not in digests:
                content = path.read_bytes()
                digests[path] = digest(content)
                pending.append((content, (path.parent, *source.includes)))
    return list(digests.values()), others


def _float_parameters(ptx: str) -> dict[str, list[bool | None]]:
    kinds = {"f": True, "u": False, "s": False}
    return {
        name: [kinds.get(kind) for kind in re.findall(r"\.param\s+(?:\.align\s+\d+\s+)?\.(\w)", parameters)]
        for name, parameters in re.findall(r"\.entry\s+([\w$]+)\s*\(([^)]*)\)", ptx)
    }


def _failure(source: Source, target: int, log: str) -> InputError:
    lines = log.strip().splitlines()
    shown = "\n".join(lines[:_MAX_LOG_LINES] + ["..."] * (len(lines) > _MAX_LOG_LINES))
    return InputError(f"{source.name}: does not compile for sm_{target}:\n{shown}")


def _run_ptxas(source: Source, target: int) -> bytes:
    ptxas = compiler_file("cuda_nvcc/bin/ptxas")
    with tempfile.TemporaryDirectory() as folder:
        name = Path(source.name).name
        Path(folder, name).write_text(source.text, "utf-8")
        command = [
            str(ptxas),
            f"-arch=sm_{target}",
            "-lineinfo",
            *source.options,
            f"./{name}",
            "-o",
            "out.cubin",
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        if done.returncode or not Path(folder, "out.cubin").exists():
            raise _failure(source, target, done.stderr.decode(errors="replace"))
        return Path(folder, "out.cubin").read_bytes()


@cache
def _nvrtc() -> ctypes.CDLL:
    folder = compiler_file("cuda_nvrtc/lib")
    for builtins in folder.glob("libnvrtc-builtins.so.12*"):  # NVRTC asks for it by name alone.
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(folder / "libnvrtc.so.12"))


def _strings(items: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(items))(*(item.encode() for item in items))


def _run_nvrtc(source: Source, target: int, instance: str | None) -> tuple[bytes, str, str | None]:
    nvrtc, program = _nvrtc(), ctypes.c_void_p()
    bundled = [compiler_file(f"cuda_{package}/include") for package in ("runtime", "nvcc", "cccl")]
    options = [f"-arch=sm_{target}", "-lineinfo", "-default-device", "--pre-include=gpusim_prelude.h"]
    options += [f"-I{folder}" for folder in (*source.includes, *bundled)]

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    headers = len(_HEADERS), _strings(list(_HEADERS.values())), _strings(list(_HEADERS))
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source.text.encode(), Path(source.name).name.encode(), *headers
    )
    try:
        if instance:
            nvrtc.nvrtcAddNameExpression(program, instance.encode())
        options += source.options
        if nvrtc.nvrtcCompileProgram(program, len(options), _strings(options)):
            raise _failure(source, target, fetch("ProgramLog").rstrip(b"\0").decode(errors="replace"))
        symbol = ctypes.c_char_p()
        if instance:
            nvrtc.nvrtcGetLoweredName(program, instance.encode(), ctypes.byref(symbol))
        return (
            fetch("CUBIN"),
            fetch("PTX").decode(errors="replace"),
            symbol.value.decode() if symbol.value else None,
        )
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
