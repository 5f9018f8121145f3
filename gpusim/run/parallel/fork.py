"""A copy of this process, which has its kernels, its buffers and its imports without being sent any."""

import ctypes
import gc
import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Final

_PR_SET_PDEATHSIG: Final = 1
_GRACE_SECONDS: Final = 3
_SIGNALS: Final = (signal.SIGINT, signal.SIGTERM)

Send = Callable[[bytes], None]


class Fork:
    """Calls `work` with a function that sends messages back. Ctrl-C is left to the parent."""

    def __init__(self, work: Callable[[Send], object]) -> None:
        context = multiprocessing.get_context("fork")
        self._messages, self._theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_child, args=(work, self._theirs, os.getpid()))

    def start(self) -> None:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        try:
            # Python warns if there are threads, as in a notebook. The copy takes none of their locks.
            with self._theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def receive(self) -> bytes | None:
        """None if the process has ended."""
        try:
            return self._messages.recv_bytes()
        except (EOFError, OSError):
            return None

    def join(self) -> None:
        self._process.join()
        self._messages.close()

    def stop(self) -> None:
        """It first stops the processes that it has started itself."""
        if self._process.pid is not None:
            self._process.terminate()
            self._process.join(_GRACE_SECONDS)
            self._process.kill()
            self.join()


def _child(work: Callable[[Send], object], pipe: Connection, parent: int) -> None:
    try:
        try:
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # Do not outlive a killed parent.
            signal.set_wakeup_fd(-1)  # A notebook's event loop is not to hear of this process's signals.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
            gc.freeze()  # The collector would touch, and so copy, every page of the parent's.
            gc.enable()
            if os.getppid() == parent:
                work(pipe.send_bytes)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            for each in multiprocessing.active_children():
                each.kill()
                each.join()
    finally:
        os._exit(0)  # The open files and the exit handlers are the parent's.
