"""The time and memory of a piece of work, with those of the processes that it starts."""

import os
import threading
import time
from contextlib import suppress

import psutil


class Meter:
    """Afterwards it has `wall`, `cpu` and `own_cpu` in seconds, and `peak_bytes`."""

    def __enter__(self):
        self.peak_bytes, self._done = 0, threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._start, self._times = time.perf_counter(), os.times()
        self._watcher.start()
        return self

    def __exit__(self, *_):
        self.wall = time.perf_counter() - self._start
        self._done.set()
        self._watcher.join()
        spent = [now - then for now, then in zip(os.times(), self._times, strict=True)]
        self.own_cpu, self.cpu = sum(spent[:2]), sum(spent[:4])

    def _watch(self):
        """At one moment, since the peaks of two processes may lie apart. A shared page counts once."""
        me = psutil.Process()
        while not self._done.wait(1):
            total = 0
            for process in (me, *me.children(recursive=True)):
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
            self.peak_bytes = max(self.peak_bytes, total)
