"""The L1 data cache: sectored, write-through, and merging misses to sectors that are on their way."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from gpusim.config.schema import Architecture
from gpusim.hardware import op as ops
from gpusim.hardware.cache import Cache, Replacement
from gpusim.hardware.hashing import Mix
from gpusim.hardware.queue import NEVER, TICK_BITS, Credits, Link, Queue
from gpusim.hardware.requests import ATOMIC, FLUSH, READ, REDUCTION, WRITE, Access, Packet, count_sectors
from gpusim.hardware.write_buffer import WriteBuffer
from gpusim.trace.block import Sync
from gpusim.trace.lanes import Lanes

# Each warp slot has a frame for its threads' stacks, above any global address.
_LOCAL_LINES: Final = 1 << 50
_FRAME_LINES: Final = (1 << 22) + 1031  # Room for 16 MiB stacks, skewed so that frames spread over banks.


@final
class L1:
    def __init__(
        self, config: Architecture, sm: i64, carveout: i64, policy: Replacement, inbox: Queue, crossbar: Queue
    ) -> None:
        lines: i64 = (config.l1.size - carveout) // 128
        sets: i64 = -(-lines // config.l1.ways)
        self.cache = Cache(sets, min(lines, config.l1.ways), 1, 1, Mix(), policy)
        self.writes = WriteBuffer(config.l1.write_buffer, config.l1.write_linger)
        self.sm = sm
        self.first_frame: i64 = sm * config.sm.max_warps
        self.inbox = inbox
        self.crossbar = crossbar
        self.port = Link(32 / config.crossbar.sm_request_bytes)
        self.miss_queue: i64 = config.l1.miss_queue * self.port.ticks_per_unit >> TICK_BITS
        self.slots = Credits(config.crossbar.request_slots, inbox)
        self.waiting = vec[Packet]()  # For a slot in the crossbar.
        self.accepts_at: i64 = 0  # When the miss queue has room for another instruction's requests.
        self.credits: i64 = config.l1.outstanding

    def load(self, access: Access, lanes: Lanes, cycle: i64) -> None:
        """Look up each line. Those that are not there are counted in `access.remaining`."""
        counters = access.warp.launch.l1
        counters.load_requests.value += 1
        first = self._first_line(access, lanes)
        total: i64 = 0
        for entry in lanes.lines(access.base):
            number, sectors = first + (entry >> 4), entry & 15
            total += count_sectors(sectors)
            if access.op.device_scope:
                self._load_directly(access, number, sectors, cycle)
                continue
            line = self.cache.touch(number)
            absent = sectors & ~line.valid
            counters.load_hits.value += count_sectors(sectors ^ absent)
            if absent == 0:
                continue
            merged = absent & line.pending
            if merged:
                counters.load_merged.value += count_sectors(merged)
                line.wait(self._packet(READ, access, number, merged))
            if merged != absent:
                counters.load_misses.value += count_sectors(absent ^ merged)
                line.pending |= absent
                packet = self._packet(READ, access, number, absent ^ merged)
                packet.entry = line
                self._send(packet, 1, cycle)
        if lanes.skewed and access.op.device_scope:
            # A sector that goes straight to shared memory cannot be shifted, so each half is fetched apart.
            for entry in lanes.skewed_lines(access.base):
                total += count_sectors(entry & 15)
                self._load_directly(access, first + (entry >> 4), entry & 15, cycle)
                access.wavefronts += 2
        counters.load_sectors.value += total
        if lanes.is_local:
            counters.local_load_sectors.value += total

    def _load_directly(self, access: Access, line: i64, sectors: i64, cycle: i64) -> None:
        access.warp.launch.l1.load_misses.value += count_sectors(sectors)
        self._send(self._packet(READ, access, line, sectors), 1, cycle)

    def store(self, access: Access, lanes: Lanes, cycle: i64) -> None:
        counters = access.warp.launch.l1
        counters.store_requests.value += 1
        first = self._first_line(access, lanes)
        lines = lanes.lines(access.base)
        total: i64 = 0
        for entry in lines:
            total += count_sectors(entry & 15)
        counters.store_sectors.value += total
        # Writes that leave gaps in their sectors also send a byte mask.
        mask_flits = 1 if len(lanes.offsets) * lanes.width < 32 * total else 0
        may_merge = mask_flits == 1 and access.sync is None
        if may_merge:
            self.writes.open(cycle, self.accepts_at)
        for entry in lines:
            number, sectors = first + (entry >> 4), entry & 15
            self.cache.touch(number).valid |= sectors
            if may_merge and self.writes.merges(access.warp.age, number, sectors):
                counters.store_merged.value += count_sectors(sectors)
                continue
            self._write(
                self._packet(WRITE, access, number, sectors), count_sectors(sectors) + mask_flits, cycle
            )

    def atomic(self, access: Access, lanes: Lanes, cycle: i64) -> None:
        kind = ATOMIC if access.op.action is ops.ATOMIC else REDUCTION
        first = self._first_line(access, lanes)
        repeats = lanes.repeats(access.base)
        for position, entry in enumerate(lanes.lines(access.base)):
            packet = self._packet(kind, access, first + (entry >> 4), entry & 15)
            packet.repeats = repeats[position]
            sectors = count_sectors(packet.sectors)
            access.warp.launch.l1.atomic_sectors.value += sectors
            # A lone operand fits in the request's header.
            has_data = sectors > 1 or len(lanes.offsets) >= 2 * len(repeats)
            self._write(packet, max(sectors, packet.repeats) + (1 if has_data else 0), cycle)

    def flush(self, access: Access, cycle: i64) -> None:
        """A fence's round trip to the L2."""
        self._send(self._packet(FLUSH, access, self.sm, 0), 1, cycle)

    def _first_line(self, access: Access, lanes: Lanes) -> i64:
        if lanes.is_local:
            return _LOCAL_LINES + (self.first_frame + access.warp.slot) * _FRAME_LINES + (access.base >> 2)
        return access.base >> 7

    def _packet(self, kind: i64, access: Access, line: i64, sectors: i64) -> Packet:
        packet = Packet(kind, line, sectors, access.warp.launch, self.inbox, self.sm)
        packet.access = access
        access.remaining += 1
        sync = access.sync
        if sync is not None:
            packet.sync = Sync(
                tuple([flag for flag in sync.signals if flag >> 7 == line]),
                tuple([wait for wait in sync.waits if wait[0] >> 7 == line]),
            )
        return packet

    def _write(self, packet: Packet, flits: i64, cycle: i64) -> None:
        assert packet.access is not None
        packet.access.warp.unacknowledged += 1
        packet.launch.unfinished += 1
        self._send(packet, flits, cycle)

    def _send(self, packet: Packet, flits: i64, cycle: i64) -> None:
        if packet.sync is None:  # A waiting poll stands for many short ones, so it holds nothing.
            self.credits -= 1
        packet.flits = flits
        packet.due = cycle
        if len(self.waiting) or not self._enter_crossbar(packet):
            self.waiting = append(self.waiting, packet)

    def send_waiting(self) -> None:
        while len(self.waiting) and self._enter_crossbar(self.waiting[0]):
            self.waiting, _ = pop(self.waiting, 0)

    def _enter_crossbar(self, packet: Packet) -> bool:
        slot_free_at = self.slots.take()
        if slot_free_at == NEVER:
            return False
        start = self.port.book(max(packet.due, slot_free_at), packet.flits)
        self.accepts_at = max(slot_free_at, self.port.free_at - self.miss_queue)
        self.crossbar.put(packet, start, 0, self.sm)
        return True
