"""What stops a launch at one of its instructions."""

from gpusim.errors import InputError


class Fault(Exception):
    """An instruction cannot execute. `position` is the culprit's [executing warp, lane], flattened."""

    remedy = "Check the kernel and its arguments, grid and buffer shapes."

    def __init__(self, problem: str, position: int | None = None) -> None:
        super().__init__(problem)
        self.position = position


class Unsupported(Fault):
    """The emulator is at fault, not the kernel."""

    remedy = "Do without what needs it, or give a trace recorded on a GPU."


class KernelAssertionError(InputError):
    def __init__(self, message: str, lines: str = "") -> None:
        super().__init__(message)
        self.lines = lines  # What CUDA would print.
