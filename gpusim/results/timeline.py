"""A Perfetto trace of kernels, of blocks on every SM, and of the chosen SMs' warps."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from gpusim.config.yaml_reader import StrPath
from gpusim.errors import InputError
from gpusim.extras import import_extra
from gpusim.files import atomic_path
from gpusim.results.names import kernel_title
from gpusim.results.records import KernelRecord

SEQUENCE = 1  # Perfetto wants each packet to name its writer.


class Slice(NamedTuple):
    start: int
    end: int
    name: str
    details: dict[str, int | str]


class Track(NamedTuple):
    sm: int  # -1 for the track of kernels.
    slot: int  # -1 for an SM's blocks.


def perfetto_protos() -> ModuleType:
    return import_extra("perfetto.protos.perfetto.trace.perfetto_trace_pb2", "export", "A timeline")


def save_timeline(records: Sequence[KernelRecord], path: StrPath) -> None:
    """One nanosecond in the viewer is one SM cycle."""
    if not any(record.block_spans for record in records):
        raise InputError(
            "This result has no timeline. Simulate again with --timeline FILE, or timeline=[0] in Python."
        )
    tracks: dict[Track, list[Slice]] = {}
    for record in records:
        for track, piece in _slices(record):
            tracks.setdefault(track, []).append(piece)

    writer = _Writer(perfetto_protos())
    for sm, members in itertools.groupby(sorted(tracks), key=lambda track: track.sm):
        group = writer.add_track("GPU" if sm < 0 else f"SM {sm:03}")
        for track in members:
            name = "kernels" if sm < 0 else "blocks" if track.slot < 0 else f"warp slot {track.slot:02}"
            for lane in _lanes(tracks[track]):
                writer.add_slices(writer.add_track(name, group), lane)
    with atomic_path(path) as scratch:
        scratch.write_bytes(writer.trace.SerializeToString())


def _slices(record: KernelRecord) -> Iterator[tuple[Track, Slice]]:
    end, origin = record.start_cycle + record.cycles, record.start_cycle + record.launch_cycles
    facts: dict[str, int | str] = {"stream": record.stream, "launch_cycles": record.launch_cycles}
    yield Track(-1, -1), Slice(record.start_cycle, end, kernel_title(record, 100), facts)
    for block in record.block_spans:
        name = f"block {block.block}"
        yield (
            Track(block.sm, -1),
            Slice(origin + block.start, origin + block.end, name, {"kernel": record.number}),
        )
    listing = {instruction.pc: instruction.text for instruction in record.instructions}
    for warp in record.warp_spans:
        facts = {"block": warp.block, "at": f"{warp.pc:04x} {listing.get(warp.pc, '')}"}
        yield Track(warp.sm, warp.slot), Slice(origin + warp.start, origin + warp.end, warp.state, facts)


def _lanes(slices: list[Slice]) -> list[list[Slice]]:
    """Slices on one track must not overlap, so those that do go on tracks side by side."""
    lanes: list[list[Slice]] = []
    free_at: list[tuple[int, int]] = []
    for piece in sorted(slices, key=lambda piece: (piece.start, piece.end)):
        if free_at and free_at[0][0] <= piece.start:
            _, lane = heapq.heappop(free_at)
        else:
            lane = len(lanes)
            lanes.append([])
        lanes[lane].append(piece)
        heapq.heappush(free_at, (piece.end, lane))
    return lanes


class _Writer:
    def __init__(self, protos: ModuleType) -> None:
        self.event_types = protos.TrackEvent
        self.trace = protos.Trace()
        self.ids = itertools.count(1)

    def add_track(self, name: str, parent: int | None = None) -> int:
        track = self.trace.packet.add().track_descriptor
        track.uuid, track.name = next(self.ids), name
        if parent is not None:
            track.parent_uuid = parent
        return int(track.uuid)

    def add_slices(self, track: int, slices: list[Slice]) -> None:
        for piece in slices:
            event = self._event(track, piece.start, self.event_types.TYPE_SLICE_BEGIN)
            event.name = piece.name
            for name, value in piece.details.items():
                event.debug_annotations.add(name=name, string_value=str(value))
            self._event(track, piece.end, self.event_types.TYPE_SLICE_END)

    def _event(self, track: int, cycle: int, kind: int) -> Any:
        event = self.trace.packet.add(timestamp=cycle, trusted_packet_sequence_id=SEQUENCE).track_event
        event.type, event.track_uuid = kind, track
        return event
