"""The SM's load-store unit: two in-order queues in front of shared memory and the L1."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware import op as ops
from gpusim.hardware.blocks import BlockTable
from gpusim.hardware.l1 import L1
from gpusim.hardware.queue import NEVER, Link, Queue
from gpusim.hardware.requests import ATOMIC, FLUSH, READ, Access, Packet
from gpusim.hardware.warp import Warp
from gpusim.trace.lanes import Lanes

_WAVEFRONT_BYTES: Final = 128
_WAVEFRONT_LATENCY: Final = 2  # What each wavefront after the first adds to a load's latency.


@final
class Client:
    """The LSU's connection to one sub-core."""

    def __init__(self, inbox: Queue, return_bytes: float) -> None:
        self.inbox = inbox
        self.return_bus = Link(_WAVEFRONT_BYTES / return_bytes)


@final
class Lsu:
    def __init__(
        self,
        config: Architecture,
        transit: i64,
        l1: L1,
        blocks: BlockTable,
        clients: list[Client],
        number: i64,
    ) -> None:
        self.l1 = l1
        self.blocks = blocks
        self.clients = vec[Client](clients)
        self.number = number
        self.transit = transit
        self.interval: i64 = config.mio.interval
        self.shared_delay: i64 = config.shared.latency - transit
        self.l1_delay: i64 = config.l1.latency - transit
        self.texture_delay: i64 = config.l1.texture_latency - transit
        self.tags_per_cycle: i64 = config.l1.tags_per_cycle
        self.data_queue: i64 = config.l1.data_queue
        self.data = Link(_WAVEFRONT_BYTES / config.l1.bytes_per_cycle)
        self.mio = vec[Access]()
        self.lg = vec[Access]()
        self.lg_is_next = False
        self.free_at: i64 = 0
        self.tags_free_at: i64 = 0
        self.banks_free_at: i64 = 0  # When the last shared-memory access is through the data array.

    def enqueue(self, access: Access) -> None:
        if access.is_lg:
            self.lg = append(self.lg, access)
        else:
            self.mio = append(self.mio, access)

    def next_start(self, cycle: i64) -> i64:
        """When the next instruction can start, and from which queue. NEVER until a message changes that."""
        cycle = max(cycle, self.free_at)
        mio_start = max(cycle, self.banks_free_at) if len(self.mio) else NEVER
        self.lg_is_next = False
        if len(self.lg) == 0:
            return mio_start
        start = max(cycle, self.tags_free_at)
        if self.lg[0].lanes is not None:
            if self.l1.credits <= 0 or len(self.l1.waiting):
                return mio_start
            start = max(start, max(self.l1.accepts_at, self.data.free_at - self.data_queue))
        self.lg_is_next = start < mio_start or (start == mio_start and self.lg[0].order < self.mio[0].order)
        return min(start, mio_start)

    def start(self, cycle: i64) -> None:
        if self.lg_is_next:
            self.lg, access = pop(self.lg, 0)
        else:
            self.mio, access = pop(self.mio, 0)
        assert access.credits is not None
        access.credits.give_back(cycle + self.transit)
        lanes = access.lanes
        if access.kind == ops.EXIT:
            self.blocks.exit(access.warp, cycle)
            return
        self.free_at = cycle + self.interval
        if lanes is None:
            self._without_address(access, cycle)
        elif lanes.is_shared:
            self._shared(access, lanes, cycle)
        else:
            self._global(access, lanes, cycle)

    def _shared(self, access: Access, lanes: Lanes, cycle: i64) -> None:
        wavefronts = lanes.wavefronts(access.base, access.op.action)
        counters = access.warp.launch.shared
        counters.requests.value += 1
        counters.wavefronts.value += wavefronts
        least = (len(lanes.offsets) * lanes.width + _WAVEFRONT_BYTES - 1) // _WAVEFRONT_BYTES
        counters.bank_conflicts.value += max(0, wavefronts - least)
        self._use_banks(access, wavefronts, cycle, self.shared_delay)

    def _use_banks(self, access: Access, wavefronts: i64, cycle: i64, delay: i64) -> None:
        start = self._use_data_array(access, wavefronts, cycle)
        self.banks_free_at = self.data.free_at
        self._return(access, wavefronts, start, delay)

    def _global(self, access: Access, lanes: Lanes, cycle: i64) -> None:
        lines = len(lanes.lines(access.base))
        self.tags_free_at = cycle + (lines + self.tags_per_cycle - 1) // self.tags_per_cycle
        action = access.op.action
        # A frame's words are interleaved, so each of its lines takes one pass.
        access.wavefronts = (
            lines if lanes.is_local else max(lanes.wavefronts(access.base, ops.LOAD), lanes.width >> 2)
        )
        if action is ops.LOAD or action is ops.ASYNC_COPY:
            if action is ops.ASYNC_COPY:
                access.warp.copies.append(access)
            self.l1.load(access, lanes, cycle)
            if access.remaining == 0:
                self._loaded(access, cycle)
            return
        self._use_data_array(access, access.wavefronts, cycle)
        if action is ops.STORE:
            self.l1.store(access, lanes, cycle)
        else:
            self.l1.atomic(access, lanes, cycle)
        if action is not ops.ATOMIC:
            self._return(access, 0, cycle, self.l1_delay)

    def _without_address(self, access: Access, cycle: i64) -> None:
        warp, kind = access.warp, access.kind
        if kind == ops.BARRIER or kind == ops.ARRIVE:
            self.blocks.arrive(access, cycle)
        elif kind == ops.SHUFFLE:
            self._use_banks(access, 1, cycle, self.shared_delay)
        elif kind == ops.TEXTURE:  # Traces hold no texture addresses, so every fetch hits.
            self._use_banks(access, access.op.result_words, cycle, self.texture_delay)
            self.tags_free_at = self.banks_free_at
        elif kind == ops.COMMIT:
            warp.copies.append(access)
            self._retire_copies(warp, cycle)
        elif kind == ops.FENCE and access.op.device_scope:
            warp.fence = access
            self._pass_fence(warp, cycle)
        else:
            if kind == ops.INVALIDATE:
                self.l1.cache.invalidate()
            self._return(
                access, 0, cycle, self.shared_delay if access.op.port == ops.MIO_PORT else self.l1_delay
            )

    def reply(self, packet: Packet) -> None:
        """Data or an acknowledgement has come back from the L2."""
        cycle = packet.due
        if packet.sync is None:
            self.l1.credits += 1
        access = packet.access
        assert access is not None
        if packet.kind == FLUSH:
            self._return(access, 0, cycle, self.l1_delay)
        elif packet.kind == READ:
            self._arrived(packet, cycle)
            line = packet.entry
            if line is not None:
                for waiter in line.fill(packet.sectors):
                    self._arrived(waiter, cycle)
        else:
            if packet.kind == ATOMIC:
                self._arrived(packet, cycle)
            access.warp.unacknowledged -= 1
            self._pass_fence(access.warp, cycle)

    def _arrived(self, packet: Packet, cycle: i64) -> None:
        access = packet.access
        assert access is not None
        access.remaining -= 1
        if access.remaining == 0:
            self._loaded(access, cycle)

    def _loaded(self, access: Access, cycle: i64) -> None:
        """All of a load's sectors are in the L1: read them out."""
        start = self._use_data_array(access, access.wavefronts, cycle)
        if access.op.action is ops.ASYNC_COPY:
            access.done_at = start + access.wavefronts
            self._retire_copies(access.warp, cycle)
        self._return(access, access.wavefronts, start, self.l1_delay)

    def _retire_copies(self, warp: Warp, cycle: i64) -> None:
        """A group of asynchronous copies ends when it and all earlier ones have landed."""
        while warp.copies and warp.copies[0].remaining == 0:
            access = warp.copies.pop(0)
            warp.copied_at = max(warp.copied_at, access.done_at)
            if access.kind == ops.COMMIT:
                self._return(access, 0, max(cycle, warp.copied_at), self.l1_delay)

    def _pass_fence(self, warp: Warp, cycle: i64) -> None:
        fence = warp.fence
        if fence is not None and warp.unacknowledged == 0:
            warp.fence = None
            self.l1.flush(fence, cycle)

    def _use_data_array(self, access: Access, wavefronts: i64, cycle: i64) -> i64:
        access.warp.launch.l1.wavefronts.value += wavefronts
        return self.data.book(cycle, wavefronts)

    def _return(self, access: Access, wavefronts: i64, cycle: i64, delay: i64) -> None:
        if not access.answered:
            return
        client = self._client(access.warp)
        if wavefronts:
            cycle = client.return_bus.book(cycle, min(wavefronts, access.op.result_words))
            delay += _WAVEFRONT_LATENCY * (wavefronts - 1)
        client.inbox.put(access, cycle, delay, self.number)

    def _client(self, warp: Warp) -> Client:
        return self.clients[warp.slot % len(self.clients)]
