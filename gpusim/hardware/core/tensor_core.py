"""A sub-core's tensor core."""

from typing import Final, final

from mypy_extensions import i64

from gpusim.hardware.core.issued import Issued
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import TICK_BITS, Link
from gpusim.hardware.engine.series import series
from gpusim.hardware.engine.store import Store, Wire
from gpusim.hardware.engine.unit import Process, Unit

_INSTRUCTIONS: Final = counter("tensor.instructions", "sm", "instructions", "MMA instructions.")
_FMA: Final = counter(
    "tensor.fma", "sm", "multiply-adds", "The MMAs' work, the zeros of sparse operands included."
)
_BUSY: Final = counter(
    "tensor.busy_cycles", "sm", "cycles", "Cycles in use, summed over tensor cores.", scale=1 << TICK_BITS
)
_FMA_OVER_TIME: Final = series("tensor.fma")
_RANK: Final = 1  # Its results reach the sub-core after the LSU's.


@final
class TensorCore(Unit):
    """Takes MMAs in order. Each holds the array for its interval, and returns after its latency.

    The sub-core sends no more than `sm.tensor_queue` cycles of work ahead of the array. A warpgroup's MMAs
    come by way of the SM, with their operands, and each holds one of `mio.mma_slots` until it starts.
    """

    def __init__(self, inbox: Store, sm: i64, results: Wire) -> None:
        super().__init__(inbox)
        self.sm = sm
        self.results: Final = results
        self.array: Final = Link(1)

    def run(self) -> Process:
        while True:
            yield self.inbox.batch()
            while (mma := self.inbox.take()) is not None:
                assert isinstance(mma, Issued)
                self._multiply(mma)

    def _multiply(self, mma: Issued) -> None:
        timing, launch = mma.op.timing, mma.launch
        start = self.array.occupy(mma.cycle, timing.interval)
        launch.count(_INSTRUCTIONS, self.sm, 1)
        launch.count(_FMA, self.sm, timing.fma)
        launch.series.add(_FMA_OVER_TIME, mma.cycle, timing.fma)
        launch.count(_BUSY, self.sm, timing.interval)
        if mma.credits is not None:
            mma.credits.give_back(start + mma.transit)
        if mma.answered:
            self.results.deliver_at(mma, start + timing.latency, _RANK)
