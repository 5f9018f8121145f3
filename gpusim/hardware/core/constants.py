"""A sub-core's two constant caches: one for c[][] operands, and one for LDCs with no index.

The silicon sends every LDC to the SM's ADU. Those that read a kernel's arguments stay here, to save messages.
"""

from typing import Final, final

from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.core.small_cache import Fill, SmallCache
from gpusim.hardware.core.warp import Warp
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.program.program import CONSTANT_LINE_BITS
from gpusim.hardware.program.timing import FIXED

_LINES_OF_A_TAG: Final = 4


@final
class Constants:
    def __init__(self, config: Architecture, sm: i64, out: Wire, back: Wire, rank: i64) -> None:
        lines = config.constant.size >> CONSTANT_LINE_BITS
        self.operands: Final = SmallCache(lines, sm, out, back, rank)
        self.loads: Final = SmallCache(lines, sm, out, back, rank)
        self.tag_count: i64 = config.constant.tags or 0
        self.tags: list[int] = []  # Of the operands' lines, oldest first.
        self.index_latency: i64 = config.constant.index_latency
        self.waiting: dict[Fill, list[Issued]] = {}

    def has_operand(self, warp: Warp, cycle: i64) -> bool:
        """If not, the warp is held until it has."""
        if warp.holds.take_constant():
            return True
        cursor, arrivals = warp.cursor, self.operands.arrivals
        is_indexed = cursor.step.accesses > 0 and warp.op.timing.kind == FIXED
        address = cursor.bases[cursor.access] if is_indexed else warp.op.constant
        fill = self.operands.constant(warp.launch, address >> CONSTANT_LINE_BITS, cycle)
        if self.operands.arrivals > arrivals and self.tag_count:
            self._take_tag(fill.key - fill.key % _LINES_OF_A_TAG)
        if is_indexed and self.index_latency:
            fill = self._with_index(warp, address - warp.op.constant, fill, cycle)
        if fill.ready_at > cycle:
            warp.holds.await_constant(fill)
        return fill.ready_at <= cycle

    def misses(self, load: Issued) -> bool:
        """If so, `arrived` gives it back."""
        fill = self.loads.constant(load.launch, load.base >> CONSTANT_LINE_BITS, load.cycle)
        if fill.ready_at == NEVER:
            self.waiting.setdefault(fill, []).append(load)
        return fill.ready_at == NEVER

    def arrived(self, fill: Fill) -> list[Issued]:
        return self.waiting.pop(fill, [])

    def _take_tag(self, tag: i64) -> None:
        if tag not in self.tags:
            self.tags.append(tag)
            if len(self.tags) > self.tag_count:
                self.operands.forget(self.tags.pop(0), _LINES_OF_A_TAG)

    def _with_index(self, warp: Warp, index: i64, fill: Fill, cycle: i64) -> Fill:
        """An instruction with a new index is replayed, even if the line is there."""
        indices, register = warp.holds.constant_indices, warp.op.constant_index
        if indices.get(register) == index:
            return fill
        indices[register] = index
        if fill.ready_at >= cycle + self.index_latency:
            return fill
        replay = Fill(fill.key, fill.launch, fill.sm, fill.back)
        replay.ready_at = cycle + self.index_latency
        return replay
