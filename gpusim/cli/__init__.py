"""The `gpusim` command: a thin layer over the Python API.

Modules here import the rest of gpusim inside their commands, so that `--help` answers at once.
"""

from gpusim.cli.app import main

__all__ = ["main"]
