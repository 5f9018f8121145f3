"""The TMA unit's copies of bytes and of tensors' boxes. Each lands at once, and signals its mbarrier then.

Their operands are in uniform registers, so a warp makes one copy however many of its lanes execute.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Final, NamedTuple

import ml_dtypes
import numpy as np

from gpusim.emulator.addressing import ELEMENTS
from gpusim.emulator.arrays import LANES, Array
from gpusim.emulator.boxes import Box, linear_box, tensor_box
from gpusim.emulator.faults import Fault
from gpusim.emulator.operands import Kind, Op, Operand
from gpusim.emulator.semantics.atomic import combine
from gpusim.emulator.semantics.rounding import nearest_tf32
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.tensor_map import (
    CHUNK,
    FLOAT32_FTZ,
    MAP_ALIGNMENT,
    OUT_OF_BOUNDS,
    TensorMap,
    decode,
    pixel_offsets,
)
from gpusim.emulator.warps import Warps
from gpusim.isa.opcode import Space
from gpusim.trace.block import OFFSET_MASK, RANK_SHIFT, Async
from gpusim.trace.limits import MAX_ADDRESS
from gpusim.trace.signals import completion, ranks_in

_RANKS: Final = ("1D", "2D", "3D", "4D", "5D")
_TENSOR: Final = " ".join([*_RANKS, "IM2COL"])
_REDUCTIONS: Final = ("ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR")
_TYPES: Final[dict[str, Any]] = {
    **{"U32": np.uint32, "S32": np.int32, "U64": np.uint64, "S64": np.int64},
    **{"F16": np.float16, "BF16": ml_dtypes.bfloat16, "F32": np.float32, "F64": np.float64},
}
_BOX_ALIGNMENT: Final = 128  # In shared memory.

_Done = tuple[int, Box, Async]  # A copy's address on the far side, and what the trace says of it.


class _Issuer(NamedTuple):
    """The block of the warp that makes a copy."""

    w: Warps
    first_slot: int  # Of its cluster.
    rank: int

    def shared(self, rank: int, address: int, size: int, alignment: int) -> Array:
        """Bytes of a block of the cluster, which must be there."""
        w, offset = self.w, address & OFFSET_MASK
        if rank >= w.cluster_size:
            raise Fault(f"reaches the block of rank {rank} in a cluster of {w.cluster_size}")
        if offset % alignment:
            raise Fault(
                f"is misaligned: it needs a multiple of {alignment} bytes, and is at shared address {offset}"
            )
        if offset + size > w.grid.shared_end:
            raise Fault(
                f"is out of bounds at byte {offset + size - 1} of the block's shared memory "
                f"(see `shared_bytes`), which has {w.grid.shared_end}"
            )
        start = (self.first_slot + rank) * w.shared_stride + offset
        return w.shared[start : start + size]

    def far(self, address: int, box: Box) -> Array:
        """Global memory from the box's origin on, in its units."""
        memory = self.w.grid.memory
        if address % CHUNK:
            raise Fault(
                f"is misaligned: it needs a multiple of 16 bytes, and is at {memory.describe(address)}"
            )
        return np.asarray(memory.span(address + box.origin, box.extent).view(ELEMENTS[box.unit]))

    def tensor(self, op: Op, address: int, start: list[int], extra: int) -> tuple[TensorMap, int, Box]:
        memory = self.w.grid.memory
        try:
            if address % MAP_ALIGNMENT:
                raise ValueError(f"it is not at a multiple of {MAP_ALIGNMENT} bytes")
            tensor = decode(memory.span(address, MAP_ALIGNMENT).tobytes())
        except ValueError as error:
            raise Fault(f"has no valid tensor map at {memory.describe(address)}: {error}") from None
        if len(tensor.sizes) != len(start) or bool(tensor.corners) != ("IM2COL" in op.has):
            mode = "an im2col" if tensor.corners else "a tiled"
            raise Fault(f"has {mode} map of {len(tensor.sizes)} dimensions, which is not what it takes")
        offsets = pixel_offsets(extra, len(start)) if tensor.corners else ()
        return tensor, *tensor_box(tensor, [(each ^ 1 << 31) - (1 << 31) for each in start], offsets)

    def load(
        self, op: Op, near: list[int], extra: int, address: int, box: Box, tensor: TensorMap | None
    ) -> _Done:
        """`near` is the destination and its mbarrier. A multicast has a bit for each rank in `extra`."""
        values = self.far(address, box).take(box.far)
        if tensor and tensor.rounds_to_tf32:
            values = _as_tf32(values)
        ranks = ranks_in(extra >> 16) if "MULTICAST" in op.has else (near[0] >> RANK_SHIFT,)
        for rank in ranks:
            cells = self.shared(rank, near[0], box.room, _BOX_ALIGNMENT if tensor else CHUNK).view(
                values.dtype
            )
            inside, outside = box.near(near[0])
            cells[inside] = values
            if len(outside):
                is_nan = tensor and tensor.fills_nan
                cells[outside] = np.full(CHUNK // 2, OUT_OF_BOUNDS if is_nan else 0, np.uint16).view(
                    cells.dtype
                )[0]
        return address, box, self.complete(ranks, near[1], box.size)

    def store(self, op: Op, near: int, address: int, box: Box, tensor: TensorMap | None) -> _Done:
        cells = self.far(address, box)
        source = self.shared(self.rank, near, box.room, _BOX_ALIGNMENT if tensor else CHUNK)
        _deposit(op, cells, box.far, source.view(cells.dtype).take(box.near(near)[0]), tensor)
        return address, box, completion((), 0, box.size)

    def complete(self, ranks: tuple[int, ...], barrier: int, size: int) -> Async:
        self.shared(self.rank, barrier, 8, 8)
        done = completion(ranks, barrier, size)
        self.w.mbarriers.signal(self.first_slot, done.signals)
        return done


def _as_tf32(values: Array) -> Array:
    bits = values.view(np.uint32)
    return np.where(np.isnan(bits.view(np.float32)), bits | 1 << 22, nearest_tf32(bits)).view(values.dtype)


def _deposit(op: Op, cells: Array, places: Array, values: Array, tensor: TensorMap | None) -> None:
    if name := op.choice(_REDUCTIONS):
        dtype = tensor.dtype if tensor else _TYPES[op.choice(_TYPES, "U32")]
        flush = tensor is not None and tensor.type == FLOAT32_FTZ
        values = combine(name, cells.take(places).view(dtype), values.view(dtype), flush).view(cells.dtype)
    cells[places] = values


def _words(w: Warps, operand: Operand, count: int) -> list[list[int]]:
    """For each warp, the uniform registers from the one that an operand names."""
    first = operand.terms[0] if operand.terms else operand
    words = np.empty((w.count, count), np.uint32)
    for index in range(count):
        words[:, index] = w.raw(first, index)[:, 0]
    rows: list[list[int]] = words.tolist()
    return rows


def _for_each_warp(
    w: Warps, op: Op, counts: tuple[int, int], copy: Callable[[_Issuer, list[int], list[int], int], _Done]
) -> None:
    """`copy` takes that many words of the two bracketed operands, and the plain operand that follows them."""
    addresses = [each for each in op.values if each.kind is Kind.ADDRESS]
    plain = next((each for each in op.values if each.kind in (Kind.UNIFORM, Kind.IMMEDIATE)), None)
    columns = zip(
        w.first_slots[w.rows].tolist(),
        w.block_ranks[w.rows].tolist(),
        _words(w, addresses[0], counts[0]),
        _words(w, addresses[-1], counts[1]),
        _words(w, plain or Operand(Kind.IMMEDIATE), 1),
        strict=True,
    )
    done: list[_Done] = []
    try:
        for first_slot, rank, first, second, (extra,) in columns:
            done.append(copy(_Issuer(w, first_slot, rank), first, second, extra))
    except Fault as fault:
        fault.position = len(done) * LANES
        raise
    bases = np.array([address + box.first & MAX_ADDRESS for address, box, _ in done], np.int64)
    w.recorder.record_copies(w.ids, bases, [box.lanes for _, box, _ in done])
    w.recorder.record_asyncs(w.ids, [each for _, _, each in done])
    w.grid.stores += 1
    w.mbarriers.wake()


def _pointer(words: list[int]) -> int:
    return words[1] << 32 | words[0]


def _with_map(pointer: list[int], address: int, box: Box, done: Async) -> _Done:
    return address, box, _described(done, _pointer(pointer) & MAX_ADDRESS)


@lru_cache(maxsize=1 << 12)
def _described(done: Async, descriptor: int) -> Async:
    return done._replace(descriptor=descriptor)


def _rank(op: Op) -> int:
    return _RANKS.index(op.choice(_RANKS)) + 1


def _bytes(extra: int, space: Space = Space.GLOBAL) -> Box:
    """The operand counts chunks in its lower half."""
    return linear_box((extra & 0xFFFF) * CHUNK, space)


@instruction("UTMALDG", f"{_TENSOR} MULTICAST", accesses=True)
def load_tensor(w: Warps, op: Op) -> None:
    def copy(issuer: _Issuer, words: list[int], pointer: list[int], extra: int) -> _Done:
        tensor, address, box = issuer.tensor(op, _pointer(pointer), words[2:], extra)
        return _with_map(pointer, *issuer.load(op, words, extra, address, box, tensor))

    _for_each_warp(w, op, (2 + _rank(op), 2), copy)


@instruction("UTMASTG", _TENSOR, accesses=True)
@instruction("UTMAREDG", " ".join([_TENSOR, *_REDUCTIONS]), accesses=True)
def store_tensor(w: Warps, op: Op) -> None:
    def copy(issuer: _Issuer, words: list[int], pointer: list[int], extra: int) -> _Done:
        tensor, address, box = issuer.tensor(op, _pointer(pointer), words[1:], 0)
        return _with_map(pointer, *issuer.store(op, words[0], address, box, tensor))

    _for_each_warp(w, op, (1 + _rank(op), 2), copy)


@instruction("UTMAPF", f"{_TENSOR} L2", accesses=True)
def prefetch_tensor(w: Warps, op: Op) -> None:
    def copy(issuer: _Issuer, words: list[int], pointer: list[int], extra: int) -> _Done:
        _, address, box = issuer.tensor(op, _pointer(pointer), words, extra)
        return _with_map(pointer, address, box, completion((), 0, box.size))

    _for_each_warp(w, op, (_rank(op), 2), copy)


@instruction("UTMACCTL.PF", accesses=True)
def prefetch_map(w: Warps, op: Op) -> None:
    def copy(issuer: _Issuer, pointer: list[int], _: list[int], extra: int) -> _Done:
        return _with_map(pointer, _pointer(pointer), _bytes(0), Async())

    _for_each_warp(w, op, (2, 0), copy)


@instruction("UBLKPF", "L2", accesses=True)
def prefetch_bytes(w: Warps, op: Op) -> None:
    def copy(issuer: _Issuer, pointer: list[int], _: list[int], extra: int) -> _Done:
        return _pointer(pointer), _bytes(extra), completion((), 0, _bytes(extra).size)

    _for_each_warp(w, op, (2, 0), copy)


@instruction("UBLKCP", "S G MULTICAST", accesses=True)
@instruction("UBLKRED", " ".join(["S G RN", *_REDUCTIONS, *_TYPES]), accesses=True)
def copy_bytes(w: Warps, op: Op) -> None:
    """The first two modifiers are the spaces of the destination and the source."""

    def load(issuer: _Issuer, near: list[int], pointer: list[int], extra: int) -> _Done:
        return issuer.load(op, near, extra, _pointer(pointer), _bytes(extra), None)

    def store(issuer: _Issuer, pointer: list[int], near: list[int], extra: int) -> _Done:
        return issuer.store(op, near[0], _pointer(pointer), _bytes(extra), None)

    def send(issuer: _Issuer, far: list[int], near: list[int], extra: int) -> _Done:
        box, rank = _bytes(extra, Space.CLUSTER), far[0] >> RANK_SHIFT
        cells: Array = issuer.shared(rank, far[0], box.size, CHUNK).view(ELEMENTS[CHUNK])
        _deposit(
            op, cells, box.far, issuer.shared(issuer.rank, near[0], box.size, CHUNK).view(cells.dtype), None
        )
        return far[0], box, issuer.complete((rank,), far[1], box.size)

    to_global, from_global = (each == "G" for each in op.modifiers[:2])
    _for_each_warp(w, op, (2, 1 + from_global), store if to_global else load if from_global else send)


@instruction("UTMACMDFLUSH")
@instruction("UTMACCTL", "IV IVALL")
def only_timing(w: Warps, op: Op) -> None:
    """Copies land at once, and each reads its map afresh."""
