"""A function's SASS, as nvdisasm prints it."""

import re
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gpusim.emulator.cubin import Cubin
from gpusim.emulator.toolchain import digest, nvdisasm, recall, remember, run_tool
from gpusim.errors import InputError

INSTRUCTION_BYTES = 16
_LEAST_SECONDS = 10
_BYTES_A_SECOND = 50_000  # Of a cubin. nvdisasm is several times as fast, unless damage makes it spin.

_REMARK = re.compile(r'\(\*".*?"\*\)')  # Such as the targets of an indirect branch.
_ITEM = re.compile(
    r"^\s+/\*(?P<pc>[0-9a-f]+)\*/\s+(?P<text>.*?)\s*;"
    r"\s*/\* 0x(?P<low>\w{16}) \*/\s+/\* 0x(?P<high>\w{16}) \*/"
    r'|^\s*//## File "(?P<file>.*?)", line (?P<line>\d+)(?P<inlined> inlined at)?'
    r"|^(?P<label>\S+):$",
    re.MULTILINE,
)
# An intrinsic such as atomicAdd belongs to the line that calls it.
_TOOLKIT_HEADER = re.compile(
    r"(^|/)(sm_\d+_\w+|device_(atomic_|double_)?functions|math_functions|cuda_(fp|bf)\d+|mma)\.h(pp)?$"
    r"|(^|/)cooperative_groups|/cuda/(std/|__)|/cuda_pipeline\w*\.h$"
)


class Line(NamedTuple):
    pc: int
    text: str
    low_word: int
    high_word: int
    file: str
    line: int


class Function(NamedTuple):
    lines: list[Line]
    labels: dict[str, int]


def disassemble(cubin: Cubin, name: str) -> Function:
    """All the code in the section of this kernel or function."""
    body = _sections(cubin, _listed_with(cubin, name)).get(name, "")
    lines: list[Line] = []
    labels: dict[str, int] = {}
    file, line, is_caller = "", 0, False
    for item in _ITEM.finditer(body):
        if item["label"]:
            labels[item["label"]] = len(lines) * INSTRUCTION_BYTES
        elif item["line"]:
            if not is_caller or _TOOLKIT_HEADER.search(file):  # The innermost of a chain comes first.
                file, line = item["file"], int(item["line"])
            is_caller = bool(item["inlined"])
        else:
            words = int(item["low"], 16), int(item["high"], 16)
            text = " ".join(_REMARK.sub("", item["text"]).split())
            lines.append(Line(int(item["pc"], 16), text, *words, file, line))
    if not lines or lines[-1].pc != (len(lines) - 1) * INSTRUCTION_BYTES:
        raise InputError(f"{cubin.origin}: the code of '{name}' is damaged. Compile it again.")
    return Function(lines, labels)


def _listed_with(cubin: Cubin, name: str) -> tuple[str, ...]:
    """Nothing, for all. nvdisasm is slow to start, so a library's kernels that have code go together."""
    if not cubin.is_library:
        return ()
    if name not in cubin.entries:
        return (name,)
    return tuple(
        each for each in cubin.entries if each == name or any(cubin.sections[f".text.{each}"].data[:16])
    )


@lru_cache(maxsize=1)
def _sections(cubin: Cubin, only: tuple[str, ...]) -> dict[str, str]:
    key = digest(cubin.digest, *only) if only else cubin.digest
    if not (data := recall("listings", key)):
        remember("listings", key, data := _run_nvdisasm(cubin, only))
    listing = data.decode(errors="replace")
    return {each.partition(",")[0]: each for each in listing.split("\t.section\t.text.")[1:]}


def _run_nvdisasm(cubin: Cubin, only: tuple[str, ...]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cubin").write_bytes(cubin.image)
        command = [
            str(nvdisasm(cubin.target)),
            "-hex",
            "--print-code",
            "--print-line-info-inline",
            "kernel.cubin",
        ]
        if only:
            names = [each.name for each in cubin.symbols]
            command += ["-fun", ",".join(str(names.index(each)) for each in only)]
        seconds = _LEAST_SECONDS + len(cubin.image) // _BYTES_A_SECOND
        done = run_tool("nvdisasm", cubin.origin, command, folder, seconds)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]  # After its warnings.
        raise InputError(f"{cubin.origin}: nvdisasm cannot read it ({cause}). Compile it again.")
    return done.stdout
