"""Shuffles, votes, matches and reductions across a warp."""

from typing import Final

import numpy as np

from gpusim.emulator.arrays import LANE_IDS, LANES, Array, all_equal, pack_lanes, spread, unpack_lanes
from gpusim.emulator.operands import Kind, Op
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.warps import Warps

_REDUCTIONS: Final[dict[str, np.ufunc]] = {
    "SUM": np.add,
    "MIN": np.minimum,
    "MAX": np.maximum,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "AND": np.bitwise_and,
}


def _participants(w: Warps, values: Array) -> tuple[Array, Array]:
    """The lanes that take part and their values, with those of paths that joined from elsewhere."""
    values, masks = spread(values, w.count), w.mask
    if w.paths.exchanges:
        values, masks = values.copy(), masks.copy()
        for at, key in enumerate(zip(w.ids.tolist(), w.mask.tolist(), strict=True)):
            if key in w.paths.exchanges:
                masks[at], values[at] = w.paths.exchanges.pop(key)
    return masks, values


@instruction("ENDCOLLECTIVE")
def end_collective(w: Warps, op: Op) -> None:
    _participants(w, LANE_IDS)  # Drops an exchange that nothing used.


@instruction("SHFL", "IDX UP DOWN BFLY")
def shuffle(w: Warps, op: Op) -> None:
    dest, source, selector, bounds = op.values
    lanes, index, control = LANE_IDS.view(np.int32), w.s32(selector) & 31, w.s32(bounds)
    segment = control >> 8 & 31
    edge = lanes & segment | control & 31 & ~segment
    mode = op.modifiers[0]
    if mode == "IDX":
        wanted = lanes & segment | index & ~segment
    else:
        wanted = lanes ^ index if mode == "BFLY" else lanes + index if mode == "DOWN" else lanes - index
    valid = wanted >= edge if mode == "UP" else wanted <= edge
    origin, values = np.where(valid, wanted, lanes), w.raw(source)
    if values.shape[1] > 1 or w.paths.exchanges:
        values = _participants(w, values)[1]
        if len(origin) > 1:
            values = np.take_along_axis(values, origin, 1)
        else:
            values = values.take(origin[0, :1] if all_equal(origin[0]) else origin[0], axis=1, mode="wrap")
    w.write(dest, values)
    w.set_flags(op.outs[0], valid)


@instruction("VOTE VOTEU", "ALL ANY EQ")
def vote(w: Warps, op: Op) -> None:
    *dests, out, source = op.operands
    masks, flags = _participants(w, w.flags(source))
    ballot = pack_lanes(flags) & masks
    everyone, anyone = ballot == masks, ballot != 0
    result = everyone if "ALL" in op.has else anyone if "ANY" in op.has else everyone | ~anyone
    for dest in dests:
        w.write(dest, ballot[:, None])
    w.set_flags(out, result[:, None])


@instruction("MATCH", "ALL ANY U64")
def match(w: Warps, op: Op) -> None:
    dest, source = op.values
    masks, values = _participants(w, w.raw64(source) if "U64" in op.has else w.raw(source))
    equal = (values[:, :, None] == values[:, None, :]).reshape(-1, LANES)
    peers = pack_lanes(equal).reshape(-1, LANES) & masks[:, None]
    if "ALL" in op.has:
        same = (w.leader(peers) == masks)[:, None]
        peers = masks[:, None] * same
        for out in op.outs:
            w.set_flags(out, same)
    w.write(dest, peers)


@instruction("REDUX CREDUX", f"{' '.join(_REDUCTIONS)} S32 U32")
def reduce(w: Warps, op: Op) -> None:
    masks, values = _participants(w, w.integer(op.values[1], "S32" in op.has))
    name = op.choice(_REDUCTIONS, "AND")
    idle = w.leader(values)[:, None] if name in ("MIN", "MAX", "AND") else 0
    values = np.where(unpack_lanes(masks), values, idle)
    w.write(op.values[0], _REDUCTIONS[name].reduce(values, axis=1, dtype=values.dtype, keepdims=True))


@instruction("ELECT")
def elect(w: Warps, op: Op) -> None:
    for operand in op.operands[:2]:
        if operand.kind is Kind.PREDICATE:
            w.set_predicate(operand, w.mask & -w.mask)
        else:
            w.write(operand, w.leader(LANE_IDS)[:, None])


@instruction("MOVM.U4TO8", "M832")
def widen_nibbles(w: Warps, op: Op) -> None:
    """From the fragment of an 8 x 32 matrix of nibbles to that of bytes."""
    packed = np.ascontiguousarray(spread(w.raw(op.values[1]), w.count)).view(np.uint8)
    words = np.stack([packed & 15, packed >> 4], axis=-1).reshape(w.count, 8, 2, 16).view(np.uint32)
    for index in range(2):
        w.write(op.values[0], words[:, :, index].reshape(w.count, LANES), index)


@instruction("MOVM", "16 MT88")
def transpose(w: Warps, op: Op) -> None:
    matrices = np.ascontiguousarray(spread(w.raw(op.values[1]), w.count)).view(np.uint16).reshape(-1, 8, 8)
    w.write(op.values[0], matrices.transpose(0, 2, 1).reshape(w.count, -1).view(np.uint32))
