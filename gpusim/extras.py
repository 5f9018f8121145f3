"""Optional dependencies."""

import importlib
from types import ModuleType

from gpusim.errors import InputError


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs the '{extra}' extra. In a clone of gpusim, run: pip install \".[{extra}]\""
    )


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(extra, purpose) from error
