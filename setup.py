"""What setup.cfg cannot express: the package layout, and compiling the hot modules into a wheel.

GPUSIM_PURE=1 builds without compiling, as does a machine with no C compiler. GPUSIM_OPT sets the
compiler's optimisation level, and GPUSIM_BUILD_DIR the folder that keeps object files between builds.
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, Extension, find_namespace_packages, find_packages, setup
from setuptools.command.build_py import build_py
from setuptools.errors import BaseError, CCompilerError

DATA = ("configs", "models", "traces")
HOT = (
    "hardware/**/*.py",
    "plugins/*.py",
    *(
        f"emulator/{name}.py"
        for name in ("affine", "operands", "register_file", "registers", "warps", "batch")
    ),
    *(f"emulator/{name}.py" for name in ("divergence", "plain_access", "columns", "recorder", "vocabulary")),
    *(f"emulator/semantics/{name}.py" for name in ("shortcuts", "access", "floating", "tensor")),
    "trace/banks.py",
    "trace/block.py",
    "trace/lanes.py",
    *(f"trace/accelsim/{name}.py" for name in ("addresses", "fields", "known", "lines", "operands", "warps")),
    *(f"trace/accelsim/{name}.py" for name in ("grouped", "layout", "raw", "text")),
)
# Without these, calls inside the library are neither direct nor inlined.
_LINUX_FLAGS = ("-fvisibility=hidden", "-fno-plt", "--param=max-inline-insns-auto=45")
# GCC then inlines as it does within one file, but makes the code in parts, on every core.
_IN_PARTS = ("-flto=auto", "--param=lto-partitions=24")
# What runs once, on import, is a quarter of the C, in the functions that take longest to optimise.
_RUN_ONCE = re.compile(r"^(?=char CPyDef_\w+__top_level__\(void\) \{|int CPyExec_\w+\(.*\)$)", re.MULTILINE)
# mypyc has Python put off freeing deeply nested objects. That writes to the garbage collector's header, which
# those of `acyclic` classes lack. The others begin their `dealloc` by leaving the collector, so do not match.
_PUT_OFF = re.compile(r"(?<=\n\{\n) +CPy_TRASHCAN_BEGIN.*\n((?:.*\n)+?) +CPy_TRASHCAN_END.*\n")
OPTIMISATION = os.environ.get("GPUSIM_OPT", "2")
BUILD = Path(os.environ.get("GPUSIM_BUILD_DIR", "build"), f"O{OPTIMISATION}")
PARTS = BUILD / "parts"  # The Makefile counts them, to show progress.

# The compiler needs the types of the hot modules' imports only. Leaving out the rest saves most of its time.
MYPY_SETTINGS = """
[mypy]
follow_imports = skip
ignore_missing_imports = True
[mypy-gpusim.config.*,gpusim.errors,gpusim.hardware.*,gpusim.isa.*,gpusim.plugins.*,gpusim.trace.*,librt.*,pydantic.*,simpy.*]
follow_imports = silent
[mypy-numpy.*]
follow_imports_for_stubs = True
"""


def hot_modules() -> list[str]:
    """A module stays interpreted if it says `# interpreted` in its first five lines."""
    return [
        str(path)
        for pattern in HOT
        for path in sorted(Path("gpusim").glob(pattern))
        if path.name != "__init__.py"
        and not any("# interpreted" in line for line in path.read_text(encoding="utf-8").splitlines()[:5])
    ]


def can_compile(*flags: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return NULL; }\n")
        module = Extension("probe", [str(source)], extra_compile_args=[*flags], extra_link_args=[*flags])
        probe = Distribution({"ext_modules": [module]})
        command = probe.get_command_obj("build_ext")
        command.build_lib = command.build_temp = folder
        try:
            probe.run_command("build_ext")
        except (BaseError, CCompilerError, OSError):
            return False
    return True


def extensions() -> list[Extension]:
    # Editable installs stay interpreted: a compiled module would silently shadow its edited source.
    if "bdist_wheel" not in sys.argv or os.environ.get("GPUSIM_PURE") == "1":
        return []
    if not can_compile():
        print("gpusim: no C compiler or no Python.h, so this build runs interpreted.", file=sys.stderr)
        return []
    from mypyc.build import mypycify

    BUILD.mkdir(parents=True, exist_ok=True)
    settings = BUILD / "mypy.ini"
    settings.write_text(MYPY_SETTINGS)
    modules = mypycify(
        [f"--config-file={settings}", f"--cache-dir={BUILD / 'mypy'}", *hot_modules()],
        opt_level=OPTIMISATION,
        debug_level="0",
        target_dir=str(BUILD / "c"),
        group_name="gpusim.hot",  # One library, so that calls between modules are native.
    )
    library = max(modules, key=lambda module: Path(module.sources[0]).stat().st_size)
    text = _PUT_OFF.sub(r"\1", Path(library.sources[0]).read_text())
    if sys.platform == "linux":
        for module in modules:
            module.extra_compile_args = [*module.extra_compile_args, *_LINUX_FLAGS]
        if compile_in_parts(library):
            text = _RUN_ONCE.sub('__attribute__((optimize("O0"))) ', text)
    source = Path(library.sources[0]).with_stem("mended")
    if not source.exists() or source.read_text() != text:  # A new date would have it compiled again.
        source.write_text(text)
    library.sources[0] = str(source)
    return modules


def compile_in_parts(library: Extension) -> bool:
    """With GCC 11 or later. The others refuse these options."""
    shutil.rmtree(PARTS, ignore_errors=True)
    PARTS.mkdir()
    kept = ("-save-temps", "-dumpbase", str(PARTS / "hot"))
    if OPTIMISATION == "0" or not can_compile(*_IN_PARTS, *kept, "-Werror"):
        return False
    for each in PARTS.iterdir():
        each.unlink()
    library.extra_compile_args += [*_IN_PARTS, "-Wno-all"]  # Looking for those warnings is slow too.
    library.extra_link_args += [f"-O{OPTIMISATION}", *_LINUX_FLAGS, *_IN_PARTS, *kept]
    return True


class FreshBuildPy(build_py):
    """Clears what an earlier build left, but for the compiled modules that are still wanted."""

    def run(self) -> None:
        build_ext = self.get_finalized_command("build_ext")
        wanted = {Path(build_ext.get_ext_fullpath(module.name)) for module in build_ext.extensions or ()}
        for path in Path(self.build_lib, "gpusim").rglob("*"):
            if path.is_file() and path not in wanted:
                path.unlink()
        super().run()


setup(
    packages=[
        *find_packages(include=["gpusim", "gpusim.*"]),
        *(
            f"gpusim.{name}"
            for name in find_namespace_packages(
                include=[pattern for folder in DATA for pattern in (folder, f"{folder}.*")],
                exclude=["*.__pycache__"],
            )
        ),
    ],
    package_dir={"gpusim": "gpusim"} | {f"gpusim.{folder}": folder for folder in DATA},
    ext_modules=extensions(),
    cmdclass={"build_py": FreshBuildPy},
    options={"build": {"build_base": str(BUILD)}, "build_ext": {"parallel": os.cpu_count()}},
)
