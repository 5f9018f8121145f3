"""Guesses what a kernel will find in the L2, so that its slice can start before earlier kernels have ended.

The guess is exact after kernels that were sampled. A slice that was started on a wrong one is run again.
"""

import mmap
from functools import cached_property, partial

from gpusim.config import Config
from gpusim.hardware.memory.l2_contents import L2Contents
from gpusim.plugins.registry import Plugins, users_plugins
from gpusim.run.fast.leftovers import warmth
from gpusim.run.fast.prepared import Prepared
from gpusim.run.plan import Batch
from gpusim.run.twins import Twins

_FEW_JOBS = 2  # With no core to spare, a guess that a single line could upset is not worth its work.


class Scout:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._twins = Twins()
        self._started: set[object] = set()
        self._is_sure = True  # That the last kernel leaves the L2 as it is here.
        self._last = 0  # That one's number.
        self._in_full = memoryview(mmap.mmap(-1, 8)).cast("q")  # Forks share it.

    @cached_property
    def _l2(self) -> L2Contents | None:
        """None with a user's plug-ins, whose state and whose prints belong in the user's process."""
        return None if users_plugins(self._config) else L2Contents(self._config, Plugins(self._config))

    def hear_of_detail(self, number: int) -> None:
        """From the chip's process: this kernel's slice was too rough, so it is being simulated in full."""
        self._in_full[0] = number

    def was_in_full(self, number: int) -> bool:
        return self._in_full[0] == number > 0

    def pass_over(self, batch: Batch) -> None:
        self._twins.pass_over(batch)

    def guess(self, batch: Batch, prepared: Prepared, jobs: int) -> list[float] | None:
        """None if its slice is not likely to be needed."""
        if (l2 := self._l2) is None:
            return None
        if self._config.l2.between_kernels == "warm":
            self._twins.catch_up(l2)
        for copy in batch.copies:
            l2.fill(copy.address, copy.size)
        if prepared.sliced is None or prepared.is_small or prepared.refusal:
            return None
        resident = prepared.sliced.resident(l2.holds)
        if jobs <= _FEW_JOBS and not self._is_sure:
            most = prepared.sliced.resident(lambda _: True)
            is_partial = any(0 < share < limit for share, limit in zip(resident, most, strict=True))
            if is_partial or (any(resident) and self.was_in_full(self._last)):
                return None
        if (key := (prepared.work, warmth(resident))) in self._started:
            return None
        self._started.add(key)
        return resident

    def start(self, prepared: Prepared, guess: list[float]) -> object:
        from gpusim.run.parallel.relay import Aside  # Here, as a short run never gets so far.

        assert prepared.sliced
        return Aside(partial(prepared.sliced.run, guess, prepared.cores))

    def follow(self, number: int, prepared: Prepared) -> None:
        if self._config.l2.between_kernels == "cold":
            self.__dict__.pop("_l2", None)
            return
        self._is_sure, self._last = prepared.is_too_large, number
        if self._l2 and prepared.sliced:
            prepared.sliced.leftovers()(self._l2)
