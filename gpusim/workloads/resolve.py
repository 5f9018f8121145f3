"""Turns whatever the user names into a workload."""

import difflib
import os
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from gpusim.errors import InputError
from gpusim.trace.accelsim.commands import KERNEL_SUFFIXES, find_list, open_kernel, read_list
from gpusim.trace.kernel import Trace
from gpusim.workloads.base import Workload
from gpusim.workloads.recorded import RecordedWorkload

WorkloadSource = Workload | str | os.PathLike[str]

_EXAMPLE_SUFFIXES = (".gpusim", ".yaml")  # A recording comes first, as it needs no toolchain.


def load_workload(source: WorkloadSource) -> Workload:
    """Load a command list, a trace folder, a kernel file, a native trace, a launch file or an example."""
    if isinstance(source, Workload):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A {type(source).__name__} is not a workload. Give a path, an example's name or a Workload."
        )
    path = _locate(os.fspath(source))
    if path.is_dir():
        return _load_folder(path)
    for suffixes, load in _LOADERS.items():
        if path.name.lower().endswith(suffixes):
            return load(path)
    return RecordedWorkload(read_list(path))


def bundled_examples() -> dict[str, Path]:
    """The examples that ship with the package, by name."""
    root = Path(str(resources.files("gpusim.traces")))
    found = {path.parent: path.parent for path in root.rglob("kernelslist.g")}
    for suffix in _EXAMPLE_SUFFIXES:
        for path in root.rglob(f"*{suffix}"):
            found.setdefault(path.with_suffix(""), path)
    return {name.relative_to(root).as_posix(): found[name] for name in sorted(found)}


def _locate(source: str) -> Path:
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's own raises for an unknown user.)
    if source and os.path.exists(path):  # noqa: PTH110 (Path's own raises for an overlong name.)
        return path
    examples = bundled_examples()
    if source in examples:
        return examples[source]
    near = difflib.get_close_matches(source, examples, n=1)
    remedy = f"Did you mean {near[0]}?" if near else f"Check the path, or use one of: {', '.join(examples)}."
    raise InputError(f"{source}: there is no such file, folder or bundled example. {remedy}")


def _load_folder(folder: Path) -> Workload:
    command_list = find_list(folder)
    if command_list is None:
        raise InputError(
            f"{folder}: the folder has no kernelslist.g. Give the folder that the tracer wrote, or one file."
        )
    return RecordedWorkload(read_list(command_list))


def _load_kernel_file(path: Path) -> Workload:
    return RecordedWorkload(Trace(path.name.partition(".")[0], [open_kernel(path)]))


def _load_native(path: Path) -> Workload:
    from gpusim.trace.native import read_native  # Text traces do not need NumPy.

    return RecordedWorkload(read_native(path))


def _load_launch_file(path: Path) -> Workload:
    from gpusim.workloads.launch import load_launch_file  # The emulator is slow to import.

    return load_launch_file(path)


def _refuse_cuda_file(path: Path) -> Workload:
    from gpusim.workloads.launch import explain_cuda_file

    raise explain_cuda_file(path)


# By the end of the file's name. Anything else is taken for a command list.
_LOADERS: dict[tuple[str, ...], Callable[[Path], Workload]] = {
    KERNEL_SUFFIXES: _load_kernel_file,
    (".gpusim",): _load_native,
    (".yaml", ".yml"): _load_launch_file,
    (".cu", ".ptx", ".cubin"): _refuse_cuda_file,
}
