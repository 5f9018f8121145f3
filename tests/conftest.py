"""Fixtures that the whole suite shares."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from hypothesis import settings

import gpusim
from gpusim.build import is_compiled

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = Path(gpusim.__file__).resolve().parent

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure() -> None:
    # A shell's background job ignores Ctrl-C, and the tests that press it would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if os.environ.get("GPUSIM_TEST_WHEEL") and PACKAGE == ROOT / "gpusim":
        raise pytest.UsageError("The source tree shadows the installed wheel. Take it off Python's path.")


def pytest_report_header() -> str:
    return f"gpusim: {'compiled' if is_compiled() else 'interpreted'}, in {PACKAGE}"


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Keep the tests away from the user's cache. pytest's workers share one, to compile each kernel once."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUSIM_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def one_core() -> Iterator[None]:
    """pytest's other workers have the rest."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gpusim.run.parallel.ahead.PATIENCE_SECONDS", float("inf"))
        yield


@pytest.fixture(scope="session")
def shared_traces() -> Path:
    """Traces that others recorded on real GPUs. They are not part of the repository."""
    folder = ROOT.parent / "shared" / "accelsim-traces"
    if not folder.is_dir():
        pytest.skip("../shared/accelsim-traces is absent")
    return folder


@pytest.fixture(scope="session")
def run_both_builds(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], tuple[str, str]]:
    """Run a script on the compiled package and on its interpreted source, and return both outputs."""
    if not is_compiled():
        pytest.skip("this install is not compiled; use `make test`")
    source = tmp_path_factory.mktemp("interpreted")
    shutil.copytree(PACKAGE, source / "gpusim", ignore=shutil.ignore_patterns("*.so", "*.pyd"))

    def run(script: str, compiled: bool) -> str:
        check = f"import gpusim.build; assert gpusim.build.is_compiled() == {compiled}\n"
        environment = os.environ if compiled else os.environ | {"PYTHONPATH": str(source)}
        command = [sys.executable, "-P", "-c", check + script]
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    return lambda script: (run(script, compiled=True), run(script, compiled=False))
