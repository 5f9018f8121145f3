"""The command list (`kernelslist.g`): launches and host copies, in order."""

import re
from pathlib import Path

from gpusim.errors import InputError
from gpusim.trace.accelsim.header import require_text
from gpusim.trace.accelsim.kernel import TextKernel
from gpusim.trace.accelsim.text import LineReader, excerpt, open_text
from gpusim.trace.accelsim.tracez import ZstdKernel
from gpusim.trace.kernel import HostCopy, Kernel, Trace
from gpusim.trace.limits import MAX_ADDRESS

KERNEL_SUFFIXES = (".traceg", ".traceg.xz", ".tracez", ".trace", ".trace.xz")

# One fork adds the name of a dump file. Digits there would be the rest of a size such as 1,024.
_COPY = re.compile(
    r"MemcpyHtoD\s*,\s*(?:0x)?([0-9a-f]{1,16})\s*,\s*(\d{1,18})\s*(?:,(?![\d ,]+$).*)?", re.A | re.I
)
_IGNORED = ("#", "MemcpyDtoH", "MemcpyDtoD", "MemcpyHtoH")  # Only copies from the host fill the L2.


def open_kernel(path: Path) -> Kernel:
    return ZstdKernel(path) if path.suffix == ".tracez" else TextKernel(path)


def find_list(folder: Path) -> Path | None:
    """The folder's command list: the grouped one if it has both. The tracer's own `traces/` counts too."""
    for place in (folder, folder / "traces"):
        lists = sorted(path for path in place.glob("kernelslist*") if path.is_file())
        if place / "kernelslist.g" in lists:
            return place / "kernelslist.g"
        if len(lists) > 1:
            names = ", ".join(path.name for path in lists)
            raise InputError(f"{place}: there are several command lists ({names}). Give the path of one.")
        if lists:
            return lists[0]
    return None


def read_list(path: Path) -> Trace:
    """Read a list and the header of each kernel on it, so that a missing file is found at once."""
    folder = path.absolute().parent
    trace = Trace(folder.parent.name if folder.name == "traces" else folder.name)
    with open_text(path) as stream:
        reader = LineReader(stream, str(path))
        while line := reader.take():
            if line.startswith(_IGNORED):
                continue
            if line.startswith("Memcpy"):
                trace.commands.append(_host_copy(reader, line))
            else:
                trace.commands.append(open_kernel(_kernel_path(reader, path.parent, line)))
    if not trace.kernels:
        raise InputError(f"{path}: the list names no kernel file. Check that the tracer saw a launch.")
    return trace


def _host_copy(reader: LineReader, line: str) -> HostCopy:
    match = _COPY.fullmatch(line)
    if match is None or int(match[1], 16) + int(match[2]) > MAX_ADDRESS:
        raise reader.error(f"cannot read {excerpt(line)}. Write a copy as MemcpyHtoD,0x7f0000000000,4096.")
    return HostCopy(int(match[1], 16), int(match[2]))


def _kernel_path(reader: LineReader, folder: Path, line: str) -> Path:
    require_text(reader, line)
    line = line.replace("\\", "/")
    if not (line.endswith(KERNEL_SUFFIXES) or re.fullmatch(r"kernel\S*", Path(line).name)):
        raise reader.error(
            f"{excerpt(line)} is neither a kernel file nor a Memcpy. Check that this is a command list "
            "such as kernelslist.g, or remove the line."
        )
    # People often pack or unpack kernel files without editing the list.
    for name in (line, f"{line}.xz", line.removesuffix(".xz")):
        if (folder / name).is_file():
            return folder / name
    raise reader.error(f"the kernel file {folder / line} does not exist. Restore it, or remove the line.")
