"""How this copy of the package was built."""

from gpusim.trace import lanes


def is_compiled() -> bool:
    """Whether the hot modules are native code. They are not in an editable install, or without a compiler."""
    return not str(lanes.__file__).endswith(".py")
