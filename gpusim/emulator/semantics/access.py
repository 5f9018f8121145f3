"""Loads, stores, asynchronous copies and matrix loads."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Final

import numpy as np

from gpusim.emulator.addressing import (
    ELEMENTS,
    SPACES,
    WINDOWS,
    Target,
    address_of,
    check_range,
    constant_offsets,
    locate,
    memory_operand,
    record_access,
    record_constant,
    targets,
    without_idle_lanes,
)
from gpusim.emulator.arrays import LANES, Array, either, joined, pack_lanes, spread
from gpusim.emulator.faults import Fault
from gpusim.emulator.operands import Op, Operand
from gpusim.emulator.plain_access import PlainAccess, Spill, plain_access, spill, split_address
from gpusim.emulator.registers import CONSTANT_BANK_BYTES
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.vocabulary import ACCESSES
from gpusim.emulator.warps import Warps
from gpusim.isa.opcode import Space
from gpusim.isa.table import lookup
from gpusim.trace.block import RANK_SHIFT
from gpusim.trace.lanes import SECTOR_BYTES
from gpusim.trace.limits import MAX_ADDRESS

_WIDTHS: Final = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "32": 4, "64": 8, "128": 16}
_SIZES: Final = " ".join(_WIDTHS)
_PACKED_ROWS: Final = {"U4x16P64TO8": 4, "U6x16P32TO8": 6}
_ODD_LANES: Final = np.uint32(0xAAAAAAAA)
_LINE_BYTES: Final = 128
_WIDEST: Final = "256 ENL2 EFL2 ELL2"
HINTS: Final = "E U EF EL EN EU LU NA CONSTANT PRIVATE WEAK STRONG MMIO CTA SM GPU SYS LTC64B LTC128B LTC256B"


@lru_cache(maxsize=1 << 12)
def access_width(op: Op) -> int:
    return 32 if "256" in op.has else _WIDTHS[op.choice(_WIDTHS, "32")]


def read_words(w: Warps, operand: Operand, width: int) -> Array:
    """A value of `width` bytes from consecutive registers."""
    if width <= 4:
        return w.raw(operand).astype(f"u{width}", copy=False)
    return joined(w.words(operand, width // 4))


def write_loaded(w: Warps, op: Op, values: Array) -> None:
    if values.itemsize < 4:
        values = values.view(f"i{values.itemsize}") if op.has & {"S8", "S16"} else values
        w.write(op.values[0], values.astype(np.int32))
    elif values.itemsize == 32:
        words = values[..., None].view(np.uint32)
        for at, operand, index in _words_of_256_bits(op, op.values[1], op.values[0]):
            w.write(operand, words[..., at], index)
    else:
        w.write_words(op.values[0], values)


def _words_of_256_bits(op: Op, lower: Operand, upper: Operand) -> Iterator[tuple[int, Operand, int]]:
    """Each word that the closing mask names, with its register. A half leaves no gaps between those."""
    mask = op.values[3].value if len(op.values) > 3 else 0xFF
    for first, operand in ((0, lower), (4, upper)):
        for index, at in enumerate(at for at in range(first, first + 4) if mask >> at & 1):
            yield at, operand, index


def _targets(w: Warps, op: Op, width: int) -> Iterable[Target | PlainAccess | Spill]:
    space, operand = SPACES[op.name], memory_operand(op)
    plain = spill(w, operand, width) if space is Space.LOCAL else plain_access(w, space, operand, width)
    return (plain,) if plain else targets(w, op, width)


def _target(
    w: Warps, space: Space, operand: Operand, width: int, record: bool = True
) -> Target | PlainAccess:
    return plain_access(w, space, operand, width, record) or locate(
        w, space, address_of(w, operand, space), width, w.mask if record else None
    )


@instruction("LD LDG LDS LDL", f"{_SIZES} {_WIDEST} {HINTS}", accesses=True)
def load(w: Warps, op: Op) -> Array | None:
    if op.ins:
        return _load_or_zero(w, op)
    for target in _targets(w, op, access_width(op)):
        write_loaded(w, op, target.load())
    return None


def _load_or_zero(w: Warps, op: Op) -> Array | None:
    """Lanes whose input predicate is false get zeros and touch no memory."""
    values, silent = _fetch(w, memory_operand(op), access_width(op), w.mask & w.predicate(op.ins[0]))
    write_loaded(w, op, values)
    return silent


def _fetch(
    w: Warps, operand: Operand, width: int, masks: Array, is_partial: bool = False
) -> tuple[Array, Array | None]:
    """Read global memory in the lanes of `masks`, and give zeros in the others."""
    ids, mask, full = w.ids, w.mask, w.full
    if full and not is_partial and not np.count_nonzero(~masks):
        return _target(w, Space.GLOBAL, operand, width).load(), None
    some = masks != 0
    values = np.zeros((1, 1), ELEMENTS[width])
    if some.any():
        w.select_some(ids, masks)
        loaded = (
            _fetch_partly(w, operand, width)
            if is_partial
            else _target(w, Space.GLOBAL, operand, width).load()
        )
        values = loaded if w.full else np.where(w.lanes, loaded, values)
        if w.count < len(ids):
            loaded, values = values, np.zeros((len(ids), values.shape[1]), values.dtype)
            values[some] = loaded
        w.select(ids, mask, full)
    return values, np.where(some, 0, ACCESSES)


def _fetch_partly(w: Warps, operand: Operand, width: int) -> Array:
    """The addresses' low bits say how many bytes to leave out."""
    marked = without_idle_lanes(w, address_of(w, operand, Space.GLOBAL))
    addresses, sizes = marked & -width, width - (marked & width - 1)
    w.grid.memory.check(addresses, sizes)
    w.recorder.record_access(w.ids, Space.GLOBAL, width, w.mask, addresses)
    dtype = f"u{width}" if width < 16 else np.complex128
    loaded: Array = w.grid.memory.data.view(dtype).take(w.grid.memory.offsets(addresses) // width)
    loaded[..., None].view(np.uint8)[np.arange(width) >= sizes[..., None]] = 0
    return loaded


@instruction("CCTL.PF1 CCTL.PF2 CCTL.PML2", "E", accesses=True)
def prefetch(w: Warps, op: Op) -> None:
    """It changes no value, and no address makes it fault."""
    addresses = address_of(w, memory_operand(op), Space.GLOBAL) & MAX_ADDRESS
    record_access(w, Space.GLOBAL, 1, w.mask, without_idle_lanes(w, addresses))


@instruction("ST STG STS STL", f"{_SIZES} {_WIDEST} {HINTS}", accesses=True)
def store(w: Warps, op: Op) -> None:
    width = access_width(op)
    for target in _targets(w, op, width):
        if width < 32:
            target.store(w, read_words(w, op.values[1], width))
            continue
        values = target.load()
        for at, operand, index in _words_of_256_bits(op, op.values[1], op.values[2]):
            values[..., None].view(np.uint32)[..., at] = w.raw(operand, index)
        target.store(w, values)


@instruction("UMEMSETS", "64")
def clear_shared(w: Warps, op: Op) -> None:
    """st.bulk. It takes no access, so its time does not depend on its size."""
    starts, sizes = address_of(w, op.values[0], Space.SHARED)[:, :1], 8 * w.raw(op.values[2]).astype(np.int64)
    for ends in (starts, starts + sizes):
        check_range(spread(ends, w.count), 0, w.grid.shared_end, "the block's shared memory")
    for start, size in np.broadcast(starts + w.slots[w.rows, None] * w.shared_stride, sizes):
        w.shared[start : start + size] = 0
    w.grid.stores += 1


@instruction("LDGSTS", f"{_SIZES} {HINTS} BYPASS ZFILL", accesses=True)
def copy_to_shared(w: Warps, op: Op) -> Array | None:
    """The copy lands at once, which is one of the moments that the program must allow for."""
    width, masks = access_width(op), w.mask & w.predicate(op.ins[0]) if op.ins else w.mask
    is_partial, w.recorder.landing = _copy_form(w, op, width)
    values, silent = _fetch(w, op.values[1], width, masks, is_partial)
    w.recorder.landing = None
    _target(w, Space.SHARED, op.values[0], width, record=False).store(w, values)
    return silent


def _copy_form(w: Warps, op: Op, width: int) -> tuple[bool, bytes | None]:
    """Whether any lane copies fewer bytes, and how they land. That follows from the addresses' low bits."""
    (near, near_arrays), (far, far_arrays) = (
        split_address(w, op.values[0], True),
        split_address(w, op.values[1], False),
    )
    key = op, near.base % _LINE_BYTES, far.base % _LINE_BYTES
    sources = [near.spread, far.spread, *(bits for bits, _ in near_arrays + far_arrays)]
    return w.remembered(key, sources, lambda: _work_out_copy(w, op, width))


def _work_out_copy(w: Warps, op: Op, width: int) -> tuple[bool, bytes | None]:
    destination, source = address_of(w, op.values[0], Space.SHARED), address_of(w, op.values[1], Space.GLOBAL)
    is_partial = "ZFILL" in op.has and either(source) & width - 1 != 0
    # Which lanes share a sector, or a line, with their neighbour in the source alone.
    differing = [_unlike_the_last(each) for each in (source, destination)]
    skewed, cuts = (
        pack_lanes((differing[0] < size) & (differing[1] >= size)) for size in (SECTOR_BYTES, _LINE_BYTES)
    )
    skewed = (skewed & _ODD_LANES) | (skewed & _ODD_LANES) >> 1  # Lanes go in pairs.
    if not (skewed.any() or cuts.any()):
        return is_partial, None
    masks = np.zeros((w.total, 2), np.int64)
    masks[w.rows] = np.stack([skewed, cuts], axis=1)
    return is_partial, masks.tobytes()


def _unlike_the_last(addresses: Array) -> Array:
    """The bits in which each lane's differs from that of the lane before."""
    flat = addresses.ravel().view(f"u{addresses.itemsize}")
    bits = np.empty_like(flat)
    np.bitwise_xor(flat[1:], flat[:-1], out=bits[1:])
    bits[::LANES] = 0
    return bits.reshape(addresses.shape)


@instruction("ULDC", _SIZES)
def load_uniform_constant(w: Warps, op: Op) -> None:
    dest, source, width = *op.values[:2], access_width(op)
    if width >= 4 and not source.terms and 0 <= source.value <= CONSTANT_BANK_BYTES - width:  # A parameter.
        w.write_all(dest, w.words(source, width // 4))
        return
    bank, offsets = source.number, constant_offsets(w, source)
    if bank not in w.banks:
        raise Fault(f"reads constant bank {bank}, which the cubin does not define")
    check_range(offsets, width, CONSTANT_BANK_BYTES, f"constant bank {bank}")
    w.check_set(bank, offsets, width)
    write_loaded(w, op, w.banks[bank].view(ELEMENTS[width]).take(offsets // width))


@instruction("LDC LDCU", _SIZES, accesses=True)
def load_constant(w: Warps, op: Op) -> None:
    offsets = constant_offsets(w, op.values[1])  # It may overwrite its own index.
    load_uniform_constant(w, op)
    record_constant(w, op.values[1], offsets, access_width(op))


def _matrix_rows(w: Warps, op: Op) -> tuple[Array, Array]:
    """Shared memory as rows of 16 bytes, and the rows that the first eight lanes per matrix name."""
    lanes = 8 * lookup(op.mnemonic).matrices
    ids, mask, full = w.ids, w.mask, w.full
    givers = w.remembered(("rows", lanes), [], lambda: np.full_like(mask, (1 << lanes) - 1))
    w.select(ids, givers, lanes == LANES)
    target = _target(w, Space.SHARED, memory_operand(op), 16)
    w.select(ids, mask, full)
    return target.cells, target.places[:, :lanes]


def _transposed(op: Op, words: Array) -> Array:
    """Matrices by [warp, matrix, lane], each turned over if the instruction says so."""
    columns: Array
    if "MT1616" in op.has:
        columns = words.view(np.uint8).reshape(-1, 16, 16).transpose(0, 2, 1)
    elif "MT168" in op.has:  # A lane has two neighbours from each of two rows.
        columns = words.view(np.uint8).reshape(-1, 8, 4, 2, 2).transpose(0, 2, 4, 3, 1)
    elif "MT88" in op.has:
        columns = words.view(np.uint16).reshape(-1, 8, 8).transpose(0, 2, 1)
    else:
        return words
    return columns.reshape(len(words), -1).view(np.uint32).reshape(words.shape)


def _as_bytes(op: Op, rows: Array) -> Array:
    """Rows that pack 16 values of 4 or 6 bits, with a byte for each value."""
    width = _PACKED_ROWS.get(op.modifiers[0])
    if width is None:
        return rows
    bits = np.unpackbits(rows[..., None].view(np.uint8), axis=-1, count=16 * width, bitorder="little")
    return np.packbits(bits.reshape(*rows.shape, 16, width), axis=-1, bitorder="little").reshape(
        len(rows), -1
    )


@instruction("LDSM", f"8 16 {' '.join(_PACKED_ROWS)} M88 MT88 M816 MT1616 2 4", accesses=True)
def load_matrices(w: Warps, op: Op) -> None:
    cells, index = _matrix_rows(w, op)
    words = _transposed(
        op, _as_bytes(op, cells.take(index, mode="wrap")).view(np.uint32).reshape(w.count, -1, LANES)
    )
    w.write_all(op.values[0], list(words.swapaxes(0, 1)))


@instruction("STSM", "8 16 M88 MT88 MT168 2 4", accesses=True)
def store_matrices(w: Warps, op: Op) -> None:
    cells, index = _matrix_rows(w, op)
    words = np.stack(
        [spread(w.raw(op.values[1], each), w.count) for each in range(index.shape[1] // 8)], axis=1
    )
    cells[index] = _transposed(op, words).reshape(w.count, -1).view(cells.dtype)


@instruction("QSPC", "E G S L D")
def query_space(w: Warps, op: Op) -> None:
    addresses = address_of(w, memory_operand(op), Space.GENERIC)
    shared, local = (addresses >> 32 == base >> 32 for base in WINDOWS.values())
    if "S" in op.has:  # D takes any block of the cluster.
        shared &= addresses >> RANK_SHIFT & 0xFF == w.block_ranks[w.rows, None]
    inside = shared if op.has & {"S", "D"} else local if "L" in op.has else ~(shared | local)
    w.set_flags(op.outs[0], inside)
    w.write(op.values[0], -inside.astype(np.int32))
