"""Kernel names for people to read."""

import functools
import re

import pycxxfilt

from gpusim.results.records import KernelRecord

_QUALIFIER = re.compile(r"(\(anonymous namespace\)|\b\w+)::")


def printable(text: str) -> str:
    """Names come from files, and must not steer a terminal or break a line."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def shorten(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else f"{text[: width - 3]}..."


@functools.lru_cache(maxsize=4096)
def plain_name(symbol: str) -> str:
    """A C++ symbol demangled, without its return type, namespaces and parameters. Other names stay."""
    if not symbol.startswith("_Z"):
        return symbol
    try:
        signature = pycxxfilt.demangle(symbol) or symbol
    except ValueError:
        return symbol
    return _QUALIFIER.sub("", _without_parameters(signature)).removeprefix("void ")


def kernel_title(record: KernelRecord, width: int = 48) -> str:
    """The kernel's number, which tells repeated launches apart, then its label and name."""
    label = f"{record.label}: " if record.label else ""
    return shorten(f"{record.number} {label}{plain_name(record.name)}", width)


def _without_parameters(signature: str) -> str:
    if signature.endswith(")"):
        depth = 0
        for index in reversed(range(len(signature))):
            depth += (signature[index] == ")") - (signature[index] == "(")
            if depth == 0:
                return signature[:index]
    return signature
