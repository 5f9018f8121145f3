"""Runs the command line in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from gpusim.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def invoke(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main([str(each) for each in arguments])
    return Outcome(stop.value.code or 0, out.getvalue(), err.getvalue())
