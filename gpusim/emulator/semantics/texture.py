"""Texture fetches, and loads and stores of surfaces."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Final

import numpy as np

from gpusim.emulator.addressing import memory_operand, record_access, without_idle_lanes
from gpusim.emulator.arrays import LANES, Array, spread
from gpusim.emulator.faults import Fault, Unsupported
from gpusim.emulator.operands import Kind, Op, Operand
from gpusim.emulator.semantics.access import access_width, read_words, write_loaded
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.textures import Edge, Mipmap, Texture, cube_face
from gpusim.emulator.warps import Warps
from gpusim.isa.opcode import Space

_COORDINATES: Final = {"1D": 1, "2D": 2, "3D": 3, "CUBE": 3}
_CHANNELS: Final = ("R", "G", "B", "A")  # A further B says that the handle is in a register.
_SURFACES: Final = "D BA 1D 2D 3D 1D_ARRAY 2D_ARRAY U8 S8 U16 S16 64 128 STRONG WEAK CTA SM GPU SYS TRAP IGN"


def _each_lane(w: Warps, operand: Operand, index: int = 0) -> Array:
    return np.asarray(spread(w.raw(operand, index), w.count)[w.lanes])


def _handles(w: Warps, operands: list[Operand]) -> Array:
    """From a register, or from the bank and the word of constant memory that two numbers name."""
    if operands[-1].kind is Kind.UNIFORM:  # Blackwell has no slot after it.
        return _each_lane(w, operands[-1])
    if operands[0].kind is Kind.IMMEDIATE and len(operands) > 1:
        return _each_lane(w, Operand(Kind.CONSTANT, operands[0].value, 4 * operands[1].value))
    return _each_lane(w, operands[0])


def _objects(w: Warps, handles: Array) -> Iterator[tuple[Texture, Array, Array]]:
    """Each object that the lanes name, with its bytes and those lanes."""
    memory = w.grid.memory
    for handle in np.unique(handles).tolist():
        texture, own = memory.textures.get(handle), handles == handle
        if texture is None or not (home := memory.find(texture.address)):
            position = int(np.flatnonzero(w.lanes)[own.argmax()])
            raise Fault(
                "uses a texture or surface that does not exist (only a program can make one)", position
            )
        yield texture, memory.contents(home)[texture.address - home.address :], own


def _by_lane(w: Warps, values: Array) -> Array:
    whole = np.zeros((w.count, LANES), values.dtype)
    whole[w.lanes] = values
    return whole


def _record(w: Warps, addresses: Array, width: int) -> None:
    record_access(w, Space.GLOBAL, width, w.mask, without_idle_lanes(w, _by_lane(w, addresses)))


@instruction("TEX TLD", "SCR B LL LZ NODEP NDV", accesses=True)
@instruction("TLD4", "SCR B R G A NODEP NDV", accesses=True)
def fetch(w: Warps, op: Op) -> None:
    """`TEX R6, R4, coordinates, more, handle, 2D, channels`. Two channels go to R4 on, and the rest to R6."""
    at = next(index for index, each in enumerate(op.values) if each.kind is Kind.NAME)
    shape, sources = op.values[at].suffix, op.values[2:at]
    is_layered, count = shape.startswith("ARRAY_"), _COORDINATES.get(shape.removeprefix("ARRAY_"))
    if count is None or op.outs:
        raise Unsupported(f"fetches from a {shape} texture in a way that the emulator lacks")
    is_bindless = all(each.kind is not Kind.UNIFORM for each in sources) and len(sources) == 2
    # Two runs of registers hold the layer and coordinates, and the handle and level. SCR evens them out.
    first = is_layered + count
    total = first + is_bindless + ("LL" in op.has)
    first = -(-total // 2) if "SCR" in op.has else first
    words = [
        _each_lane(w, sources[index >= first], index - first * (index >= first)) for index in range(total)
    ]
    handles = words[is_layered + count] if is_bindless else _handles(w, sources[-2:])
    layers = (words[0] & 0xFFFF).astype(np.int64) * is_layered
    bits, addresses, width = np.zeros((len(handles), 4), np.uint32), np.zeros(len(handles), np.int64), 1
    for texture, data, own in _objects(w, handles):
        coordinates = [each[own] for each in words[is_layered:][:count]]
        read = partial(_read, op, shape, words=coordinates, layers=layers[own])
        if texture.mipmap:
            details = words[-1][own].view(np.float32) if "LL" in op.has else np.zeros(own.sum())
            bits[own], addresses[own] = _blend(texture.mipmap, data, details, read)
        else:
            bits[own], addresses[own] = read(texture, data)
        width = max(width, texture.texel_bytes)
    _record(w, addresses, width)
    wanted = op.values[at + 1].value if op.values[at + 1 :] else 15
    for rank, channel in enumerate(each for each in range(4) if wanted >> each & 1):
        w.write(op.values[rank < 2], _by_lane(w, bits[:, channel]), rank % 2)


def _blend(
    mipmap: Mipmap, data: Array, details: Array, read: Callable[[Texture, Array], tuple[Array, Array]]
) -> tuple[Array, Array]:
    """The addresses are those in the finer level."""
    finer, weights = mipmap.choose(details)
    bits, addresses = np.zeros((2, len(finer), 4), np.uint32), np.zeros(len(finer), np.int64)
    for number in np.union1d(finer, finer[weights > 0] + 1).tolist():
        level = mipmap.levels[number]
        texels, places = read(level, data[level.address - mipmap.levels[0].address :])
        for side in (0, 1):
            bits[side, finer + side == number] = texels[finer + side == number]
        addresses[finer == number] = places[finer == number]
    fine, coarse = bits.view(np.float32)
    mixed = (fine + weights[:, None] * (coarse - fine)).astype(np.float32).view(np.uint32)
    return np.where(weights[:, None] > 0, mixed, bits[0]), addresses


def _read(
    op: Op, shape: str, texture: Texture, data: Array, words: list[Array], layers: Array
) -> tuple[Array, Array]:
    if op.name == "TLD":
        indices = [each.view(np.int32).astype(np.int64) for each in words]
        return texture.fetch(
            data, indices + [np.zeros_like(layers), layers][len(words) - 1 :], [Edge.BORDER] * 3
        )
    coordinates = [each.view(np.float32) for each in words]
    if shape.endswith("CUBE"):
        faces, coordinates = cube_face(*coordinates)
        texture, layers = replace(texture, is_normalised=True), 6 * layers + faces
    elif (
        texture.size[1] == 1 and len(coordinates) == 2 and texture.is_array
    ):  # tex1D is a 2D fetch from row 0.
        texture = replace(texture, edges=(texture.edges[0], Edge.CLAMP, Edge.CLAMP))
    gathered = _CHANNELS.index(op.choice(_CHANNELS, "R")) if op.name == "TLD4" else None
    return texture.sample(data, coordinates, layers, gathered)


@instruction("SULD SUST", _SURFACES, accesses=True)
def access_surface(w: Warps, op: Op) -> None:
    """x counts bytes. Outside the surface it traps, is ignored, or is clamped."""
    shape, width = next(each for each in op.modifiers if each[1:2] == "D"), access_width(op)
    corner = memory_operand(op).terms or (Operand(Kind.IMMEDIATE),)
    given = [
        _each_lane(w, corner[0], index).view(np.int32).astype(np.int64)
        for index in range(int(shape[0]) + ("ARRAY" in shape))
    ]
    zeros = np.zeros_like(given[0])
    indices = np.stack([given[0], zeros, given[1]] if shape == "1D_ARRAY" else [*given, zeros, zeros][:3])
    is_store = op.name == "SUST"
    values = (
        np.asarray(spread(read_words(w, op.values[1], width), w.count)[w.lanes])
        if is_store
        else np.zeros(len(zeros), f"u{width}" if width < 16 else np.complex128)
    )
    cells, addresses = values[:, None].view(np.uint8), zeros.copy()
    for surface, data, own in _objects(w, _handles(w, op.values[2:])):
        limits = np.array(
            [surface.size[0] * surface.texel_bytes - width, surface.size[1] - 1, surface.size[2] - 1]
        )
        places = np.clip(indices, 0, np.maximum(limits, 0)[:, None])
        outside = own & (places != indices).any(axis=0)
        if (wrong := own & (indices[0] % width != 0) | outside & ("TRAP" in op.has)).any():
            place = indices[:, wrong.argmax()].tolist()
            problem = f"is out of bounds or misaligned at {place} of a surface of {list(surface.size)} texels"
            raise Fault(problem, int(np.flatnonzero(w.lanes)[wrong.argmax()]))
        addresses[own] = surface.cached_at(*places[:, own])
        own = own & ~outside if "IGN" in op.has else own
        offsets = surface.offsets(*places[:, own])[:, None] + np.arange(width)
        if is_store:
            data[offsets] = cells[own]
            w.grid.stores += 1
        else:
            cells[own] = data[offsets]
    _record(w, addresses, width)
    if not is_store:
        write_loaded(w, op, _by_lane(w, values))
