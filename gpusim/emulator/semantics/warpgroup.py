"""Hopper's warpgroup MMA: four warps multiply 64 rows of A by a B in shared memory.

Operands are read when it issues, as 16-byte chunks. Layouts and descriptors are the PTX manual's.
"""

from functools import cache, lru_cache, partial
from typing import Final, NamedTuple

import numpy as np

from gpusim.emulator.arrays import LANES, Array, all_equal, rows_of, spread, word
from gpusim.emulator.boxes import swizzled
from gpusim.emulator.faults import Fault, Unsupported
from gpusim.emulator.operands import Kind, Op, Operand
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.semantics.tensor import BITS, decode_elements, expand_sparse, read_registers
from gpusim.emulator.tensor_map import CHUNK
from gpusim.emulator.warps import Warps
from gpusim.isa.mma import WARPGROUP_WARPS
from gpusim.trace.block import FULL_MASK

_M: Final = 64
_SHAPES: Final = " ".join(f"64x{n}x{k}" for n in range(8, 257, 8) for k in (8, 16, 32, 64, 256))
_SWIZZLES: Final = (0, 128, 64, 32)  # By a descriptor's two highest bits.
_CHAIN_K: Final = 256  # Sums of this many products of bytes are exact in float32.
_GROUPS_AT_ONCE: Final = 4  # Their operands and results stay in the host's cache.


class _Form(NamedTuple):
    n: int
    k: int
    accumulator: str
    kinds: tuple[str, str]  # Of A and B.
    transposed: tuple[bool, bool]
    negated: bool
    sparse: bool
    saturates: bool

    @property
    def registers(self) -> int:
        return self.n // (4 if self.accumulator == "F16" else 2)


@cache
def _form(mnemonic: str, flags: str, negated: bool) -> _Form:
    name, *modifiers = mnemonic.split(".")
    shape, *types = (each for each in modifiers if each not in ("SP", "SAT", "AND", "POPC"))
    _, n, k = map(int, shape.split("x"))
    accumulator = types.pop(0) if name in ("HGMMA", "QGMMA") else "S32"
    types = types or ["B1" if name == "BGMMA" else "F16"]
    has = set(filter(None, flags.split(".")))
    if unknown := has - {"tnspA", "tnspB", "negA", "negB"}:
        raise Unsupported(f"has .{min(unknown)} on its descriptors, which the emulator does not know")
    negated ^= ("negA" in has) ^ ("negB" in has)
    transposed = "tnspA" in has, "tnspB" in has
    return _Form(
        n, k, accumulator, (types[0], types[-1]), transposed, negated, "SP" in modifiers, "SAT" in modifiers
    )


@instruction("WARPGROUP", "ARRIVE DEPBAR LE WAIT")
@instruction("USETSHMSZ", "FLUSH")
def only_timing(w: Warps, op: Op) -> None:
    """An MMA's result is there whenever it is read."""


@instruction("USETMAXREG", "TRY_ALLOC DEALLOC CTAPOOL")
def set_register_count(w: Warps, op: Op) -> None:
    """Every warp has all the registers that the code names, so asking for more succeeds at once."""
    for out in op.outs:
        w.set_predicate(out, word(FULL_MASK)[0])


@instruction("HGMMA IGMMA QGMMA BGMMA", " ".join([_SHAPES, *BITS, "F32 SP SAT AND POPC"]))
def multiply(w: Warps, op: Op) -> None:
    if not w.full or w.count % WARPGROUP_WARPS:
        raise Fault("executes a warpgroup's MMA without all 128 threads of its group")
    at = next(index for index, each in enumerate(op.values) if each.kind is Kind.DESCRIPTORS)
    dest, a, descriptors, c, *rest = op.values[0], op.values[at - 1], *op.values[at:]
    form = _form(op.mnemonic, descriptors.suffix, at == 2 and a.negated)
    row_bytes = form.k * BITS[form.kinds[1]] // 8
    if at == 2:
        left = _from_registers(w, a)
    else:
        left = _from_shared(w, descriptors.number, "A", _M, row_bytes >> form.sparse, form.transposed[0])
    right = _from_shared(w, descriptors.number + 2, "B", form.n, row_bytes, form.transposed[1])
    if form.sparse:
        selector = rest[1].value if rest[1:] and rest[1].kind is Kind.IMMEDIATE else 0
        packed = _matrices([left], form.kinds[0], form.transposed[0]).reshape(w.count, 16, -1)
        left = expand_sparse(packed, form.kinds[0], spread(w.raw(rest[0]), w.count), selector)
        left = left.reshape(-1, _M, form.k)

    registers = (1 << form.registers) - 1 << dest.number
    _start_from(w, op, dest, c, form.registers, registers)
    add = partial(_add_product, w.general.stored(dest.number, form.registers), w.ids, form)
    chain = w.accumulators.chain(form, w.ids, registers, add)
    chain.left.append(left)
    chain.right.append(right)
    # Narrow or saturating accumulators show each step.
    if len(chain.left) * form.k >= _CHAIN_K or form.accumulator == "F16" or form.saturates:
        w.accumulators.settle(w.rows, registers)


def _start_from(w: Warps, op: Op, dest: Operand, c: Operand, count: int, registers: int) -> None:
    """Make the destination hold the addend: C, or zero in the warps whose predicate says so."""
    keeps = [w.predicate(each) != 0 for each in op.outs + op.ins]
    if c.kind is not Kind.REGISTER or c.number != dest.number or not all(each.all() for each in keeps):
        w.accumulators.settle(w.rows, registers | (1 << count) - 1 << c.number)
        addend = w.general.stored(c.number, count)[:, w.rows] if c.kind is Kind.REGISTER else word(0)
        w.general.stored(dest.number, count)[:, w.rows] = addend * keeps[0][:, None] if keeps else addend


def _from_registers(w: Warps, operand: Operand) -> Array:
    """Chunks by [group, row, k]. Four lanes hold one, and registers step down the rows first."""
    tiles = read_registers(w, operand, 4).view(np.complex128).reshape(2, 2, w.count, 8)
    return tiles.transpose(2, 1, 3, 0).reshape(-1, _M, 2)


def _from_shared(w: Warps, register: int, name: str, rows: int, row_bytes: int, transposed: bool) -> Array:
    """Chunks by [group, row, k], or by [group, k, rows] if transposed."""
    descriptors = w.leader(w.raw64(Operand(Kind.UNIFORM, register))).reshape(-1, WARPGROUP_WARPS)
    if (descriptors != descriptors[:, :1]).any():
        position = int((descriptors != descriptors[:, :1]).argmax()) * LANES
        raise Fault(f"has another descriptor of {name} than the first warp of its group", position)
    distinct, kinds = (
        (descriptors[:1, 0], 0) if all_equal(descriptors) else np.unique(descriptors[:, 0], False, True)
    )
    layouts = [_layout(each, rows, row_bytes, transposed) for each in distinct.tolist()]
    for descriptor, (_, end) in zip(distinct.tolist(), layouts, strict=True):
        if end > w.grid.shared_end:
            raise Fault(
                f"has the descriptor {descriptor:#018x} for {name}, which reaches byte {end} of the block's "
                f"shared memory (see `shared_bytes`), which has {w.grid.shared_end}",
                int((descriptors == descriptor).argmax()) * LANES,
            )
    starts = w.slots[w.ids[::WARPGROUP_WARPS], None, None] * (w.shared_stride // CHUNK)
    chunks: Array = w.shared.view(np.complex128).take(np.stack([each for each, _ in layouts])[kinds] + starts)
    return chunks


@lru_cache(maxsize=1 << 10)
def _layout(descriptor: int, rows: int, row_bytes: int, transposed: bool) -> tuple[Array, int]:
    """Where a matrix's chunks are, and the byte at which they end."""
    start, leading, stride = ((descriptor >> at & 0x3FFF) * CHUNK for at in (0, 16, 32))
    width = _SWIZZLES[descriptor >> 62]
    # A line is what is contiguous: a row, or of a transposed matrix, which has 16-bit elements, one k.
    lines, chunks = (row_bytes // 2, rows // 8) if transposed else (rows, row_bytes // CHUNK)
    line, chunk = np.arange(lines)[:, None], np.arange(chunks)
    if not width:
        down, along = (leading, stride) if transposed else (stride, leading)
        offsets = line % 8 * CHUNK + line // 8 * down + chunk * along
    elif transposed or row_bytes <= width:
        panel, within = np.divmod(chunk * CHUNK, width)
        offsets = line % 8 * width + line // 8 * stride + panel * leading + within
    else:
        raise Unsupported(f"has rows of {row_bytes} bytes in a swizzle of {width}, whose layout is not known")
    addresses = swizzled(start + offsets, width, descriptor >> 49 & 7)
    return addresses // CHUNK, int(addresses.max()) + CHUNK


def _matrices(parts: list[Array], kind: str, transposed: bool) -> Array:
    """Chunks that follow each other along k, as numbers by [group, row, k]."""
    values = decode_elements(np.concatenate(parts, axis=1 if transposed else 2).view(np.uint32), kind)
    return values.swapaxes(1, 2) if transposed else values


def _add_product(registers: Array, ids: Array, form: _Form, left: list[Array], right: list[Array]) -> None:
    for first in range(0, len(left[0]), _GROUPS_AT_ONCE):
        some = slice(first, first + _GROUPS_AT_ONCE)
        a_parts, b_parts = [each[some] for each in left], [each[some] for each in right]
        a = (
            np.concatenate(a_parts, 2)
            if form.sparse
            else _matrices(a_parts, form.kinds[0], form.transposed[0])
        )
        product = (-a if form.negated else a) @ _matrices(
            b_parts, form.kinds[1], form.transposed[1]
        ).swapaxes(1, 2)
        warps = rows_of(ids[first * WARPGROUP_WARPS :][: len(a) * WARPGROUP_WARPS])
        registers[:, warps] = _sum(form, registers[:, warps], product)


def _sum(form: _Form, addend: Array, product: Array) -> Array:
    """By [register, warp, lane]. Registers step through a pair of columns, the two halves, then along n."""
    warps = addend.shape[1]
    rows = product.view("V32").reshape(warps, 2, 8, form.n // 8)  # Warp, half, row, tile: four lanes' pairs.
    pairs = np.ascontiguousarray(rows.transpose(3, 1, 0, 2)).view(np.float32).reshape(-1, warps, LANES, 2)
    if form.accumulator == "F16":  # A register holds the pair.
        halves = pairs.reshape(-1, warps, 2 * LANES) + np.ascontiguousarray(addend).view(np.float16)
        return np.asarray(halves.astype(np.float16, order="C").view(np.uint32))
    values = pairs.transpose(0, 3, 1, 2).reshape(addend.shape)
    if form.accumulator == "F32":
        return np.asarray((values + addend.view(np.float32)).view(np.uint32))
    total = values.astype(np.int64) + addend.view(np.int32)
    return np.asarray(np.clip(total, -(1 << 31), (1 << 31) - 1) if form.saturates else total).astype(
        np.uint32
    )
