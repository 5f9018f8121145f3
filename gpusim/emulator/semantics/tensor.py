"""Matrix multiply-accumulate, with fragments laid out as the PTX manual describes them.

A register holds an 8-row tile: lanes 4r to 4r+3 hold row r, their elements side by side. Products are summed
in float32 or float64, so results agree with the tensor cores to rounding, not bit for bit.
"""

from functools import cache
from typing import Final

import numpy as np

from gpusim.emulator.arrays import LANES, Array, joined, spread
from gpusim.emulator.operands import Op, Operand
from gpusim.emulator.semantics.convert import FLOATS
from gpusim.emulator.semantics.half import float_values, widened_pairs
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.warps import Warps

_PACKED_FP4: Final = "E2M1x2"  # OMMA's. QMMA has each value in bits 2 to 5 of a byte.
BITS: Final = {
    "TF32": 32,
    "F16": 16,
    "BF16": 16,
    "E4M3": 8,
    "E5M2": 8,
    "E3M2": 8,
    "E2M3": 8,
    "E2M1": 8,
    _PACKED_FP4: 4,
    "S8": 8,
    "U8": 8,
    "S4": 4,
    "U4": 4,
    "B1": 1,
}


def read_registers(w: Warps, operand: Operand, count: int) -> Array:
    """By [register, warp, lane]."""
    words = np.empty((count, w.count, LANES), np.uint32)
    for index in range(count):
        words[index] = w.raw(operand, index)
    return words


def decode_elements(words: Array, kind: str) -> Array:
    """The packed elements as float32, which lengthens the last axis."""
    if kind == "TF32":
        return np.asarray(words & 0xFFFFE000).view(np.float32)
    if kind in ("F16", "BF16"):
        return widened_pairs(words, FLOATS[kind])
    if kind == "E2M1":
        words = words >> 2
    if kind in FLOATS:
        return float_values(FLOATS[kind]).take(words.view(f"u{BITS[kind] // 8}"))
    if kind == "B1":
        return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little").astype(np.float32)
    packed = words.view(np.int8 if kind[0] == "S" else np.uint8)
    if BITS[kind] == 4:
        packed = np.stack([packed << 4 >> 4, packed >> 4], axis=-1).reshape(*words.shape[:-1], -1)
    return float_values(FLOATS["E2M1"]).take(packed) if kind == _PACKED_FP4 else packed.astype(np.float32)


def _matrix(w: Warps, operand: Operand, kind: str, rows: int, columns: int) -> Array:
    """By [warp, row, k]. Registers step down the rows first, then along k.

    A fragment feeds several MMAs in a row, and is decoded once while its registers stay the same.
    """
    down, along = rows // 8, columns * BITS[kind] // 128
    key, words = (operand.number, kind, rows, columns), w.sources(operand, down * along)
    matrix: Array | None = w.recall(key, words)
    if matrix is None:
        chunks = np.empty((w.count, down, 8, along), np.complex128)  # Each is four lanes' words.
        for index in range(down * along):
            bits = spread(w.raw(operand, index), w.count)
            bits = bits if bits.strides[1] == bits.itemsize else bits.copy()
            chunks[:, index % down, :, index // down] = bits.view(np.complex128)
        matrix = decode_elements(chunks.view(np.uint32), kind).reshape(w.count, rows, columns)
        w.remember(key, words, matrix)
    return matrix


def expand_sparse(packed: Array, kind: str, metadata: Array, selector: int) -> Array:
    """A 2:4 sparse matrix with its zeros. Each 2-bit index of the metadata places one unit of it."""
    unit = 2 if BITS[kind] == 4 else 1
    warps = len(packed)
    metadata = metadata.reshape(warps, 8, 4)
    indices = packed.shape[2] * (2 if kind == "TF32" else 1) // unit  # For each row.
    holders = indices // 8  # Lanes of each quad that hold the metadata of its two rows.
    held = np.ascontiguousarray(metadata[:, :, selector * holders :][:, :, :holders])
    by_row = held.view(np.uint16) if BITS[kind] >= 16 else held  # Rows r and r + 8 alternate.
    rows = np.ascontiguousarray(by_row.reshape(warps, 8, -1, 2).transpose(0, 3, 1, 2)).view(np.uint8)
    places = (rows.reshape(warps, 16, -1, 1) >> np.array([0, 2, 4, 6], np.uint8) & 3).reshape(warps, 16, -1)
    places = places + np.arange(indices) // 2 * 4
    if kind == "TF32":  # One element takes two indices.
        places = places[:, :, ::2] // 2
    units = packed.reshape(warps, 16, -1, unit)
    dense = np.zeros((warps, 16, 2 * units.shape[2], unit), np.float32)
    np.put_along_axis(dense, places[..., None], units, axis=2)
    return dense.reshape(warps, 16, -1)


def _scaled(w: Warps, op: Op, left: Array, right: Array) -> tuple[Array, Array]:
    """A and B times their scales, of which each row and column has one for each block along k.

    A uniform register says which lanes of a quad hold those, and from which byte on.
    """
    count = 4 if "4X" in op.has else 2 if op.name == "OMMA" else 1
    is_ue4m3, selector = "UE4M3" in op.has, w.raw(op.values[6]).astype(np.int64)[..., None]

    def scales(words: Array, lanes: Array, first_byte: Array) -> Array:
        held = np.take_along_axis(spread(words, w.count).reshape(w.count, 8, 4), lanes, axis=2)
        by_row = held.transpose(0, 2, 1).reshape(w.count, -1, 1) >> 8 * (first_byte + np.arange(count))
        values = float_values(FLOATS["E4M3" if is_ue4m3 else "E8"]).take(
            by_row & (0x7F if is_ue4m3 else 0xFF)
        )
        return np.asarray(values.astype(float).repeat(left.shape[2] // count, axis=2))

    of_a = scales(w.raw(op.values[4], "SP" in op.has), (selector >> 1 & 2) + np.arange(2), selector & 3)
    of_b = scales(w.raw(op.values[5]), selector >> 5 & 3, selector >> 3 & 3)
    return left * of_a, right * of_b.transpose(0, 2, 1)


_SHAPES: Final = "884 1684 1688 16816 16832 16864 168128 168256 8816 8832 88128"
_STEPS: Final = ("STEP0", "STEP1", "STEP2", "STEP3")
_OPTIONS: Final = ("SP", "SAT", "AND", "XOR", "POPC", "SF", "E8", "UE4M3", "1X", "2X", "4X")
_OF_FLOATS: Final = ("HMMA", "QMMA", "OMMA")


@cache
def _form(mnemonic: str) -> tuple[int, int, str, str, str]:
    """m and k, and the types of the accumulator, A and B. n is always 8."""
    name, shape, *types = (each for each in mnemonic.split(".") if each not in _OPTIONS)
    m, k = (16, int(shape[3:])) if shape.startswith("16") else (8, int(shape[2:]))
    accumulator = types.pop(0) if name in _OF_FLOATS else "S32"
    types = [_PACKED_FP4] if name == "OMMA" else types or ["B1" if name == "BMMA" else "F16"]
    return m, k, accumulator, types[0], types[-1]


@instruction("HMMA IMMA QMMA OMMA BMMA", " ".join([_SHAPES, *BITS, *_STEPS, *_OPTIONS, "F32"]))
def multiply_accumulate(w: Warps, op: Op) -> None:
    if "884" in op.has:
        _volta_step(w, op)
        return
    (m, k, accumulator, a_kind, b_kind), (dest, a, b, c) = _form(op.mnemonic), op.values[:4]
    left = _matrix(w, a, a_kind, m, k // 2 if "SP" in op.has else k)
    if "SP" in op.has:
        left = expand_sparse(left, a_kind, spread(w.raw(op.values[4]), w.count), op.values[-1].value)
    right = _matrix(w, b, b_kind, 8, k).swapaxes(1, 2)
    product = np.matmul(*_scaled(w, op, left, right)) if "SF" in op.has else left @ right
    if "XOR" in op.has:
        product = left.sum(axis=2, keepdims=True) + right.sum(axis=1, keepdims=True) - 2 * product
    pairs = product.reshape(w.count, m // 8, LANES, 2)
    if accumulator == "F16":
        sums = decode_elements(read_registers(w, c, m // 8), "F16").reshape(
            -1, w.count, LANES, 2
        ) + pairs.swapaxes(0, 1)
        results = list(sums.astype(np.float16, order="C").view(np.uint32)[..., 0])
    else:
        addend = w.recall(("tile", c.number), w.sources(c, m // 4))
        sums = _accumulate(op, _tile(w, c, pairs.shape) if addend is None else addend, pairs).view(np.uint32)
        results = [sums[:, i // 2, :, i % 2] for i in range(m // 4)]
        w.remember(("tile", dest.number), results, sums)  # The next MMA adds to them as they lie.
    w.write_all(dest, results)


def _tile(w: Warps, operand: Operand, shape: tuple[int, ...]) -> Array:
    """Accumulators by [warp, eight rows, lane, column of its pair], as a product has them."""
    tile = np.empty(shape, np.uint32)
    for i in range(2 * shape[1]):
        tile[:, i // 2, :, i % 2] = w.raw(operand, i)
    return tile


def _accumulate(op: Op, bits: Array, product: Array) -> Array:
    if op.name in _OF_FLOATS:
        return np.asarray(np.add(bits.view(np.float32), product, out=product), np.float32)
    if "SAT" not in op.has:
        sums = product.astype(np.int32)
        sums += bits.view(np.int32)
        return sums
    return np.asarray(
        np.clip(bits.view(np.int32) + product.astype(np.int64), -(1 << 31), (1 << 31) - 1), np.int32
    )


def _volta_step(w: Warps, op: Op) -> None:
    """Four pairs of quads each multiply 8x4 by 4x8. A step makes two registers of every lane's result."""
    dest, a, b, c = op.values

    def multiply() -> Array:
        left, right = _volta_matrices(w, a, a.suffix == "COL"), _volta_matrices(w, b, b.suffix == "ROW")
        return np.asarray(left @ right.swapaxes(2, 3)).reshape(w.count, -1)

    operands = [*w.sources(a, 2), *w.sources(b, 2)]
    product = w.remembered((a.suffix, b.suffix), operands, multiply)  # The steps of one MMA share it.
    places, of_addend = _volta_places(op.choice(_STEPS), op.modifiers[1])
    mine = product.take(places, axis=1, mode="wrap").swapaxes(0, 1)
    if op.modifiers[1] == "F16":
        sums = decode_elements(read_registers(w, c, 2), "F16").reshape(mine.shape) + mine
        w.write_all(dest, list(sums.astype(np.float16, order="C").view(np.uint32)[..., 0]))
    elif op.modifiers[2] == "F16":
        halves = decode_elements(np.ascontiguousarray(read_registers(w, c, 2).transpose(1, 2, 0)), "F16")
        w.write_all(dest, list(halves.reshape(w.count, -1).take(of_addend, axis=1).swapaxes(0, 1) + mine))
    else:
        w.write_all(dest, [w.raw(c, i).view(np.float32) + mine[i] for i in (0, 1)])


@cache
def _volta_places(name: str, accumulator: str) -> tuple[Array, Array]:
    """By [register, lane]: a step's results among the products, and an FP32 result's addends among halves."""
    step, lane, register = _STEPS.index(name), np.arange(LANES), np.arange(2)[:, None]
    pair, upper = lane >> 2 & 3, lane >> 4 << 2
    row, column = upper + (lane & 1) + 2 * (step & 1), 4 * (step >> 1) + (lane & 2) + register
    of_addend = 4 * (lane & ~3 | row & 3) + (lane & 2) + register  # Each lane has a row of those.
    if accumulator == "F16":  # A register holds two neighbours.
        first = 64 * pair + 8 * (upper + (lane & 3)) + 4 * step + 2 * register
        return first[..., None] + np.arange(2), of_addend
    return 64 * pair + 8 * row + column, of_addend


def _volta_matrices(w: Warps, operand: Operand, lanes_step_k: bool) -> Array:
    """By [warp, quad pair, row of A or column of B, k]."""

    def decode() -> Array:
        halves = spread(joined(words), w.count).view(np.uint16)
        blocks = halves.reshape(w.count, 2, 4, 4, 4)  # Half, pair, lane in quad, element.
        ordered = blocks.transpose((0, 2, 1, 4, 3) if lanes_step_k else (0, 2, 1, 3, 4))
        return decode_elements(np.ascontiguousarray(ordered).view(np.uint32), "F16").reshape(w.count, 4, 8, 4)

    words = w.words(operand, 2)
    return w.remembered((operand.number, lanes_step_k), words, decode)


@instruction("DMMA", "884 8x8x4 16x8x4 16x8x8 16x8x16")
def double_multiply_accumulate(w: Warps, op: Op) -> None:
    m, _, k = map(int, op.modifiers[0].replace("884", "8x8x4").split("x"))
    dest, a, b, c = op.values

    def doubles(operand: Operand, count: int) -> Array:
        words = read_registers(w, operand, 2 * count).reshape(count, 2, w.count, LANES).transpose(0, 2, 3, 1)
        values = np.ascontiguousarray(words).view(np.float64)[..., 0]
        return -values if operand.negated else values

    left = doubles(a, m * k // LANES).reshape(k // 4, m // 8, w.count, 8, 4).transpose(2, 1, 3, 0, 4)
    right = doubles(b, k // 4).reshape(k // 4, w.count, 8, 4).transpose(1, 0, 3, 2)
    pairs = (left.reshape(w.count, m, k) @ right.reshape(w.count, k, 8)).reshape(w.count, -1, LANES, 2)
    sums = doubles(c, m // 4) + pairs.transpose(1, 3, 0, 2).reshape(-1, w.count, LANES)
    for index, words in enumerate(np.ascontiguousarray(sums)[..., None].view(np.uint32)):
        w.write(dest, words[..., 0], 2 * index)
        w.write(dest, words[..., 1], 2 * index + 1)
