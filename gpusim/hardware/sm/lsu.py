"""The SM's load-store unit: one in-order queue in front of shared memory and the L1."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware.core.issued import Issued
from gpusim.hardware.engine.counters import PcCounter, counter
from gpusim.hardware.engine.message import NEVER
from gpusim.hardware.engine.store import Wire
from gpusim.hardware.memory.packet import ATOMIC, FLUSH, READ, Packet
from gpusim.hardware.program import timing
from gpusim.hardware.sm.blocks import BlockTable
from gpusim.hardware.sm.cluster_port import ClusterPort
from gpusim.hardware.sm.copies import Copies
from gpusim.hardware.sm.data_array import WAVEFRONT_BYTES, DataArray
from gpusim.hardware.sm.l1 import L1
from gpusim.hardware.sm.member import Receipt
from gpusim.hardware.sm.miss_queue import Miss
from gpusim.trace.lanes import Lanes

_SHARED: Final = counter(
    "shared.requests", "sm", "instructions", "Loads, stores and atomics with an active lane."
)
_SHARED_WAVEFRONTS: Final = PcCounter(
    "shared.wavefronts", "wavefronts", "Passes through shared memory's banks."
)
_CONFLICTS: Final = PcCounter(
    "shared.bank_conflicts", "wavefronts", "Passes beyond what an access's width needs."
)


@final
class Lsu:
    def __init__(
        self,
        config: Architecture,
        sm: i64,
        l1: L1,
        blocks: BlockTable,
        subcores: list[Wire],
        tma: Wire | None = None,
    ) -> None:
        self.sm = sm
        self.l1: Final = l1
        self.blocks: Final = blocks
        self.interval: i64 = config.mio.interval
        self.shared_latency: i64 = config.shared.latency
        self.l1_latency: i64 = config.l1.latency
        self.texture_latency: i64 = config.l1.texture_latency
        self.data_queue: i64 = config.l1.data_queue
        self.data: Final = DataArray(config, sm, subcores)
        self.cluster = ClusterPort(config, blocks, self.data, tma)
        self.queue = vec[Issued]()  # What cannot start holds up all behind it, shared accesses too.
        self.empties_next = False
        self.free_at: i64 = 0
        self.tags_free_at: i64 = 0
        self.banks_free_at: i64 = 0  # When the last shared-memory access is through the data array.
        self.copies: Final = vec[Copies | None]([None] * config.sm.max_warps)  # By warp slot,
        self.fences: dict[int, Issued] = {}  # as are the fences that wait for their warp's writes.

    def enqueue(self, issued: Issued) -> None:
        self.queue = append(self.queue, issued)

    def give_way(self, cycle: i64) -> None:
        """To a barrier, which takes a turn here on its way to the ADU."""
        self.free_at = max(self.free_at, cycle) + self.interval

    def next_start(self, cycle: i64) -> i64:
        """When it next starts an instruction or empties the write buffer. NEVER until a message comes."""
        start = self._turn_of(self.queue[0], max(cycle, self.free_at)) if len(self.queue) else NEVER
        idle_at = max(cycle, self.l1.writes.idle_at())
        self.empties_next = idle_at < start
        return min(start, idle_at)

    def start(self, cycle: i64) -> None:
        if self.empties_next:
            self.l1.writes.empty(cycle)
            return
        self.queue, issued = pop(self.queue, 0)
        self.free_at = cycle + self.interval
        lanes = issued.lanes
        if lanes is None:
            self._without_address(issued, cycle)
        elif issued.asynchronous is not None or issued.kind >= timing.MBARRIER or lanes.is_remote:
            self._beyond_the_warp(issued, lanes, cycle)
        elif lanes.is_shared:
            self._shared(issued, lanes, cycle)
        else:
            self._global(issued, lanes, cycle)
        self.blocks.taken(issued, cycle)

    def reply(self, miss: Miss) -> None:
        """Data or an acknowledgement has come back from the L2."""
        cycle, issued = miss.due, miss.issued
        if miss.kind == READ or miss.kind == ATOMIC:
            self._arrived(miss, cycle)
        if miss.line is not None:
            for waiter in miss.line.fill(miss.sectors):
                self._arrived(waiter, cycle)
        self.l1.answered(miss)
        if issued is not None:
            if miss.kind == FLUSH:
                self.data.answer(issued, 0, cycle, self.l1_latency)
            elif self.fences:
                self._pass_fence(issued.warp.slot, cycle)

    def acknowledged(self, receipt: Receipt) -> None:
        self.cluster.acknowledged(receipt)
        if self.fences:
            self._pass_fence(receipt.issued.warp.slot, receipt.due)

    def _turn_of(self, issued: Issued, cycle: i64) -> i64:
        lanes = issued.lanes
        if issued.op.timing.port == timing.MIO_PORT or (lanes is not None and lanes.is_shared):
            return max(cycle, self.banks_free_at)
        cycle = max(cycle, self.tags_free_at)
        if lanes is None or lanes.is_remote:
            return cycle
        return max(cycle, self.l1.accepts_at(issued))

    def _shared(self, issued: Issued, lanes: Lanes, cycle: i64) -> None:
        if issued.op.timing.tries_once:  # It reads, and then writes.
            wavefronts = 2 * lanes.wavefronts(issued.base, timing.STORE)
        else:
            wavefronts = lanes.wavefronts(issued.base, issued.op.timing.action)
        least = (len(lanes.packed) * lanes.width + WAVEFRONT_BYTES - 1) // WAVEFRONT_BYTES
        issued.launch.count(_SHARED, self.sm, 1)
        issued.count(_SHARED_WAVEFRONTS, self.sm, wavefronts)
        issued.count(_CONFLICTS, self.sm, max(0, wavefronts - least))
        self._use_banks(issued, wavefronts, cycle, self.shared_latency)

    def _beyond_the_warp(self, issued: Issued, lanes: Lanes, cycle: i64) -> None:
        """A bulk copy, an operation on an mbarrier, or an access to other blocks' shared memory."""
        if issued.kind == timing.BULK_COPY:
            self.cluster.command(issued, cycle)
        elif issued.kind == timing.AFTER_COPIES:
            self._copies(issued).under_way.append(issued)
            self._retire_copies(issued, cycle)
        elif lanes.is_remote:
            self._remote(issued, lanes, cycle)
        else:
            start = self.data.take(issued, lanes.wavefronts(issued.base, timing.STORE), cycle)
            self.banks_free_at = self.data.direct.free_at
            self.cluster.signal(issued, start)
            if not self.cluster.waits(issued, start):
                self.data.answer(issued, 0, max(start, issued.done_at), self.shared_latency)

    def _remote(self, issued: Issued, lanes: Lanes, cycle: i64) -> None:
        outlet = self.blocks.outlet
        assert outlet is not None
        start = self.data.take(issued, self.cluster.access(issued, lanes, cycle), cycle)
        self.cluster.signal(issued, start)
        self.banks_free_at = self.data.direct.free_at
        if issued.op.timing.action is not timing.LOAD:
            self.banks_free_at = max(self.banks_free_at, outlet.port.free_at - self.data_queue)
        self.tags_free_at = max(self.tags_free_at, self.banks_free_at)
        if issued.remaining == 0:
            self.data.answer(issued, 0, start, issued.op.timing.latency)

    def _use_banks(self, issued: Issued, wavefronts: i64, cycle: i64, latency: i64) -> None:
        start = self.data.take(issued, wavefronts, cycle)
        self.banks_free_at = self.data.direct.free_at
        self.data.answer(issued, wavefronts, start, latency)

    def _global(self, issued: Issued, lanes: Lanes, cycle: i64) -> None:
        lookups = self.l1.tags.cycles(issued, lanes)
        self.tags_free_at = cycle + lookups
        action = issued.op.timing.action
        if action is timing.PREFETCH:
            self.l1.prefetch(issued, lanes, cycle)
            self.data.answer(issued, 0, cycle, self.l1_latency)
            return
        if lanes.is_local:  # A frame's words are interleaved, so each of its lines takes one pass.
            issued.wavefronts = len(lanes.lines(issued.base))
        elif action is not timing.ASYNC_COPY or not issued.op.timing.device_scope:  # That is only a fill.
            issued.wavefronts = max(lanes.wavefronts(issued.base, timing.STORE), lanes.width >> 2)
        if action is timing.LOAD or action is timing.ASYNC_COPY:
            if action is timing.ASYNC_COPY:
                self._copies(issued).under_way.append(issued)
            self.l1.load(issued, lanes, cycle)
            if issued.remaining == 0:
                self._loaded(issued, cycle)
                self._hold_tags()
            elif issued.wavefronts:  # Only hits are put together again after the tag stage.
                issued.wavefronts = max(issued.wavefronts, lookups)
            return
        self.data.take(issued, max(issued.wavefronts, lookups), cycle)
        self._hold_tags()
        if action is timing.STORE:
            self.l1.store(issued, lanes, cycle)
        else:
            self.l1.atomic(issued, lanes, cycle)
        if action is not timing.ATOMIC or issued.remaining == 0:
            self.data.answer(issued, 0, cycle, self.l1_latency)

    def _hold_tags(self) -> None:
        """What needs the data array at once waits in a short queue. Misses wait elsewhere."""
        self.tags_free_at = max(self.tags_free_at, self.data.direct.free_at - self.data_queue)

    def _without_address(self, issued: Issued, cycle: i64) -> None:
        kind = issued.kind
        if kind == timing.SHUFFLE:
            self._use_banks(issued, 1, cycle, self.shared_latency)
        elif kind == timing.TEXTURE:  # Traces hold no texture addresses, so every fetch hits.
            self._use_banks(issued, issued.op.result_words, cycle, self.texture_latency)
            self.tags_free_at = self.banks_free_at
        elif kind == timing.COMMIT:
            self._copies(issued).under_way.append(issued)
            self._retire_copies(issued, cycle)
        elif kind == timing.BULK_COMMIT and self.cluster.tma is not None:
            self.cluster.command(issued, cycle)
        elif kind == timing.FENCE and issued.op.timing.device_scope:
            self.l1.write_back_all(issued.launch, issued, cycle)
            self.fences[issued.warp.slot] = issued
            self._pass_fence(issued.warp.slot, cycle)
        else:
            if kind == timing.INVALIDATE:
                self.l1.invalidate(issued, cycle)
            elif kind == timing.MEMORY:  # With no active lane.
                self.data.take(issued, 1, cycle)
            is_lg = issued.op.timing.port == timing.LG_PORT
            self.data.answer(issued, 0, cycle, self.l1_latency if is_lg else self.shared_latency)

    def _arrived(self, miss: Packet, cycle: i64) -> None:
        assert isinstance(miss, Miss)
        issued = miss.issued
        if issued is not None:  # Nothing waits for a prefetch.
            issued.remaining -= 1
            if issued.remaining == 0:
                issued.has_missed = True
                self.l1.read_out(issued)
                self._loaded(issued, cycle)

    def _loaded(self, issued: Issued, cycle: i64) -> None:
        """All of a load's sectors are in the L1: read them out."""
        start = self.data.take(issued, issued.wavefronts, cycle)
        if issued.op.timing.action is timing.ASYNC_COPY:
            issued.done_at = start + issued.wavefronts
            self._retire_copies(issued, cycle)
        latency = self.texture_latency if issued.kind == timing.TEXTURE else self.l1_latency
        self.data.answer(issued, issued.wavefronts, start, latency)

    def _copies(self, issued: Issued) -> Copies:
        copies = self.copies[issued.warp.slot]
        if copies is None:
            copies = self.copies[issued.warp.slot] = Copies()
        return copies

    def _retire_copies(self, issued: Issued, cycle: i64) -> None:
        for commit in self._copies(issued).finished_groups():
            self.cluster.signal(commit, max(cycle, commit.done_at))
            self.data.answer(commit, 0, max(cycle, commit.done_at), self.l1_latency)

    def _pass_fence(self, slot: i64, cycle: i64) -> None:
        if (
            self.l1.writes.unacknowledged[slot] + self.cluster.unacknowledged[slot] == 0
            and slot in self.fences
        ):
            self.l1.flush(self.fences.pop(slot), cycle)
