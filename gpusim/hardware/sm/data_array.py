"""The banks that hold shared memory and the L1's lines, and the buses from there to the sub-cores."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.engine.counters import counter
from gpusim.hardware.engine.link import Link
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.ledger import Ledger

WAVEFRONT_BYTES: Final = 128
_WAVEFRONT_LATENCY: Final = 2  # What each wavefront after the first adds to a load's latency.

_WAVEFRONTS: Final = counter(
    "l1.wavefronts", "sm", "wavefronts", "Passes through the data array, shared included."
)


@final
class DataArray:
    """What comes straight from the LSU's queue takes turns with the misses that wait to be read out."""

    def __init__(self, config: Architecture, sm: i64, subcores: list[Wire]) -> None:
        self.sm = sm
        self.subcores: Final = vec[Wire](subcores)
        self.direct: Final = Link(WAVEFRONT_BYTES / config.l1.bytes_per_cycle)
        self.banks: Final = Link(
            WAVEFRONT_BYTES / config.l1.bytes_per_cycle
        )  # Those accesses, and the misses.
        self.buses: Final = vec[Link]([Link(WAVEFRONT_BYTES / config.mio.return_bytes) for _ in subcores * 2])

    def take(self, issued: Issued, wavefronts: i64, cycle: i64) -> i64:
        """Returns the cycle of the first wavefront."""
        start = self.take_turns(issued.launch, wavefronts, cycle)
        if issued.has_missed:
            return start
        behind = start - max(cycle, self.direct.free_at)  # The cycles that misses have booked from there on.
        return self.direct.book(cycle, wavefronts + max(0, min(wavefronts, behind)))

    def take_turns(self, ledger: Ledger, wavefronts: i64, cycle: i64) -> i64:
        """The same, for what does not come through the LSU's queue."""
        ledger.count(_WAVEFRONTS, self.sm, wavefronts)
        start = self.banks.book(cycle, wavefronts)
        ledger.lasts_until(self.banks.idle_from())
        return start

    def answer(self, issued: Issued, wavefronts: i64, cycle: i64, latency: i64) -> None:
        """`latency` counts from its issue, so the way here is part of it."""
        if not issued.answered:
            return
        subcore = issued.warp.slot % len(self.subcores)
        if wavefronts:
            cycle = self.buses[2 * subcore + (1 if issued.has_missed else 0)].book(cycle, wavefronts)
            latency += _WAVEFRONT_LATENCY * (wavefronts - 1)
        self.subcores[subcore].deliver_at(issued, cycle + latency - issued.transit, 0)
