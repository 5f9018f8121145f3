"""Brings the rest of an iterator's items from a fork that runs ahead."""

import pickle
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from functools import partial
from queue import Queue
from typing import Final, NamedTuple

from gpusim.errors import GpusimError, SimulationError
from gpusim.run.parallel.cores import WORKER_DIED
from gpusim.run.parallel.fork import Fork, Send

_BUNDLE_SECONDS: Final = 0.05  # Items that travel together go on sharing their steps and lane patterns.
_MOST_BUNDLES: Final = 32


class Aside(NamedTuple):
    """An item that a further fork works out. In its place comes the answer, or None if that fork fails."""

    task: Callable[[], object]


class _End(NamedTuple):
    error: BaseException | None = None


def relayed(fork: Fork) -> Generator[object, None, None]:
    while (bundle := fork.receive()) is not None:
        for item in pickle.loads(bundle):
            if not isinstance(item, _End):
                yield item
            elif item.error:
                raise item.error
            else:
                return
    raise SimulationError(WORKER_DIED)


def fork_for(items: Iterator[object], jobs: int) -> Fork:
    """Once it has started, only the fork may advance `items`. At most `jobs` processes work on them."""
    return Fork(lambda send: _Sender(send, jobs).send_all(items))


class _Sender:
    """A thread feeds the pipe, which holds far less than the emulator makes in one go."""

    def __init__(self, send: Send, jobs: int) -> None:
        self._send = send
        self._spare_cores = threading.Semaphore(jobs - 1)
        self._queue = Queue[Future[bytes] | None](_MOST_BUNDLES)
        self._bundle: list[object] = []
        self._started = time.monotonic()

    def send_all(self, items: Iterator[object]) -> None:
        feeder = threading.Thread(target=self._feed, daemon=True)
        feeder.start()
        try:
            for item in items:
                if isinstance(item, Aside):
                    self._start(item.task)
                    continue
                self._bundle.append(item)
                if time.monotonic() - self._started > _BUNDLE_SECONDS:
                    self._flush()
            self._bundle.append(_End())
            self._flush()
        except Exception as error:
            self._bundle.append(_End(_portable(error)))
            self._flush()
        self._queue.put(None)
        feeder.join()

    def _feed(self) -> None:
        while bundle := self._queue.get():
            self._send(bundle.result())

    def _flush(self) -> None:
        bundle, self._bundle, ready = self._bundle, [], Future[bytes]()
        ready.set_result(pickle.dumps(bundle, pickle.HIGHEST_PROTOCOL))
        self._queue.put(ready)
        self._started = time.monotonic()

    def _start(self, task: Callable[[], object]) -> None:
        self._flush()
        answer = Future[bytes]()
        try:
            fork = Fork(lambda send: send(pickle.dumps([task()], pickle.HIGHEST_PROTOCOL)))
            fork.start()
        except OSError:
            self._bundle.append(None)
            return
        threading.Thread(target=partial(self._collect, fork, answer), daemon=True).start()
        self._queue.put(answer)
        self._spare_cores.acquire()  # If there was none, the task has this process's.

    def _collect(self, fork: Fork, answer: Future[bytes]) -> None:
        answer.set_result(fork.receive() or pickle.dumps([None]))
        fork.join()
        self._spare_cores.release()


def _portable(error: Exception) -> Exception:
    """With its traceback as a note, unless it was written for the user."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(repr(error))
    if not isinstance(copy, GpusimError):
        copy.add_note("".join(["In the process that read ahead:\n", *traceback.format_exception(error)]))
    return copy
