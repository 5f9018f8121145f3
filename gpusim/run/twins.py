"""Simulates one of several identical launches, and gives its figures to the others."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Final

from gpusim.hardware.memory.l2_contents import L2Contents
from gpusim.results.records import KernelRecord
from gpusim.run.plan import Batch
from gpusim.trace.kernel import Span

_ERROR: Final = 0.05  # Twins find the L2 and DRAM in somewhat different states.


def distinct(batches: Iterable[Batch]) -> list[Batch]:
    """Those that are simulated."""
    firsts: dict[int, Batch] = {}
    for batch in batches:
        firsts.setdefault(batch.twin.first if batch.twin else batch.kernels[0][0], batch)
    return [*firsts.values()]


class Twins:
    def __init__(self) -> None:
        self._simulated: dict[int, KernelRecord] = {}
        self._passed_over: list[Span] = []

    def recall(self, batch: Batch) -> list[KernelRecord]:
        """Nothing if the batch has to be simulated."""
        number, kernel = batch.kernels[0]
        if (
            batch.twin is None
            or (known := self._simulated.get(batch.twin.first)) is None
            or known.number == number
        ):
            return []
        self.pass_over(batch)
        error = math.hypot(known.estimated_error, _ERROR)
        return [
            replace(
                known, number=number, label=kernel.header.label, simulated_fraction=0.0, estimated_error=error
            )
        ]

    def pass_over(self, batch: Batch) -> None:
        self._passed_over += batch.twin.spans if batch.twin else ()

    def remember(self, batch: Batch, records: list[KernelRecord]) -> list[KernelRecord]:
        if batch.twin:
            self._simulated[batch.twin.first] = records[0]
        return records

    def forget(self) -> None:
        """Each is simulated anew, as at another clock."""
        self._simulated.clear()

    def catch_up(self, l2: L2Contents) -> None:
        """Leave in the L2 what the launches that were passed over would have."""
        latest: list[Span] = []
        room = 128 * l2.lines
        while self._passed_over and room > 0:
            latest.append(span := self._passed_over.pop())
            room -= span.size
        for span in reversed(latest):
            l2.fill(span.address, span.size, dirty=span.is_written)
        self._passed_over.clear()
