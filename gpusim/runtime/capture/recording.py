"""Runs a program on a real GPU, with the recorder in it."""

import os
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Final, NamedTuple

from gpusim.errors import InputError, SimulationError
from gpusim.runtime.capture.driver import find_cupti, install_recorder
from gpusim.runtime.capture.session import REPORTED, Part, Session, Thread
from gpusim.runtime.host.link import Link
from gpusim.runtime.host.process import ending, listening, running

_PATIENCE: Final = 0.05  # Seconds between looks at whether the program has ended.


class Recorded(NamedTuple):
    launches: int
    exit_status: int | None  # None if Ctrl-C ended it.
    notes: list[str]


def record(command: Sequence[str], out: Path, part: Part) -> Recorded:
    with ExitStack() as cleanup:
        cupti = find_cupti()
        folder, listener = cleanup.enter_context(listening())
        recorder = str(install_recorder(folder, REPORTED))
        session = Session(out, part, cleanup)
        environment = os.environ | {
            "GPUSIM_SOCKET": listener.getsockname(),
            "GPUSIM_MEMORY": session.window.path,
            "GPUSIM_CUPTI": str(cupti),
            "CUDA_INJECTION64_PATH": recorder,
            "NVTX_INJECTION64_PATH": recorder,
        }
        if not part.all_memory:
            environment["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')} {recorder}".strip()
        status, errors = None, list[Exception]()
        listener.settimeout(_PATIENCE)
        with suppress(KeyboardInterrupt), running(command[0], command, Path.cwd(), environment) as process:
            while not errors and (status := process.poll()) is None:
                with suppress(TimeoutError):
                    arguments = session, listener.accept()[0], errors
                    threading.Thread(target=_serve, args=arguments, daemon=True).start()
        if errors:
            raise errors[0]
        notes = [f"The capture lacks {count:,} {what}." for what, count in session.missed.items()]
        notes += [f"The program {ending(status)}."] if status else []
        notes += ["The capture was interrupted."] * (status is None)
        session.finish(notes)
    if not session.taken:
        raise _emptiness(session, part, notes, status)
    return Recorded(session.taken, status, notes)


def _serve(session: Session, channel: socket.socket, errors: list[Exception]) -> None:
    thread = Thread(Link(channel))
    session.threads.append(thread)
    with channel, thread.turn:
        try:
            while True:
                thread.link.answer(session.serve(thread, thread.link.request()))
        except ConnectionError:
            session.threads.remove(thread)
        except Exception as error:  # The main thread raises it.
            errors.append(error)


def _emptiness(session: Session, part: Part, notes: list[str], status: int | None) -> Exception:
    if not session.has_started:
        cause = "The program did not start CUDA's driver. A capture needs a real GPU."
    elif session.offered:
        cause = f"None of the {session.offered:,} launches was taken."
    elif part.nvtx_range is not None:
        seen = ", ".join(filter(None, session.ranges_seen)) or "none"
        cause = f"No launch lay in the NVTX range {part.nvtx_range!r}. The first ranges were: {seen}."
    else:
        cause = "The program launched no kernel" + " after cudaProfilerStart" * part.is_profiled + "."
    return (InputError if status == 0 else SimulationError)(
        " ".join(["Nothing was captured.", cause, *notes])
    )
