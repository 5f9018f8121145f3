"""Atomics. Those of one instruction take effect in order of warp, then lane."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any, Final

import ml_dtypes
import numpy as np

from gpusim.emulator.addressing import SPACES, Target, memory_operand, targets
from gpusim.emulator.arrays import Array, canonical, float_range, spread, word
from gpusim.emulator.faults import Fault
from gpusim.emulator.operands import PT, Kind, Op
from gpusim.emulator.plain_access import PlainAccess, plain_access
from gpusim.emulator.semantics.access import HINTS, read_words
from gpusim.emulator.semantics.compare import extreme
from gpusim.emulator.semantics.rounding import flushed
from gpusim.emulator.semantics.table import instruction
from gpusim.emulator.warps import Warps
from gpusim.isa.opcode import Space
from gpusim.trace.block import RANK_SHIFT


def _swap_if_equal(old: Array, expected: Array, new: Array) -> Array:
    return np.where(old == expected, new, old)


_UPDATES: Final[dict[str, Callable[..., Array]]] = {
    "ADD": np.add,
    "MIN": np.minimum,
    "MAX": np.maximum,
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "POPC": np.add,  # ATOMS.POPC.INC adds 1 for each lane.
    "INC": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "DEC": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "EXCH": lambda old, new: new,
    "CAS": _swap_if_equal,
    "CAST": _swap_if_equal,
}
# The same for plain integers.
_STEPS: Final[dict[str, Callable[[int, Any], int]]] = {
    "INC": lambda old, limit: 0 if old >= limit else old + 1,
    "DEC": lambda old, limit: limit if old == 0 or old > limit else old - 1,
    **dict.fromkeys(("CAS", "CAST"), lambda old, pair: pair[1] if old == pair[0] else old),
}
# Bytes at each address, and what they hold.
_TYPES: Final[dict[str, tuple[int, Any]]] = {
    "32": (4, np.uint32),
    "S32": (4, np.int32),
    "64": (8, np.uint64),
    "S64": (8, np.int64),
    "128": (16, np.dtype("V16")),
    "F32": (4, np.float32),
    "F32x2": (8, np.float32),
    "F32x4": (16, np.float32),
    "F64": (8, np.float64),
    **{f"F16x{count}": (2 * count, np.float16) for count in (2, 4, 8)},
    **{f"BF16x{count}": (2 * count, ml_dtypes.bfloat16) for count in (2, 4, 8)},
}


_SCALARS: Final = ("32", "S32", "64", "S64", "F32", "F64")


def atomic_width(op: Op) -> int:
    return _TYPES[op.choice(_TYPES, "32")][0]


@instruction("ATOM ATOMG ATOMS RED REDG", " ".join([*_UPDATES, *_TYPES, HINTS, "FTZ RN SPIN"]), accesses=True)
def atomic(w: Warps, op: Op) -> None:
    width = atomic_width(op)
    name, place = op.choice(_UPDATES), op.values.index(memory_operand(op))
    if _only_adds(w, op, place) and (plain := plain_access(w, SPACES[op.name], op.values[place], width)):
        addends = read_words(w, op.values[place + 1], width) if op.values[place + 1 :] else word(1)
        _add_all(w, op, plain, addends)
        return
    for target in targets(w, op, width):
        sources = [read_words(w, each, width) for each in op.values[place + 1 :]] or [word(1)]
        served = _served(w, op, target)
        result, changed = w.last_atomic = reduce_into(w, op, target, sources, served)
        if name in ("CAS", "EXCH"):
            w.futile_swaps[w.rows] = (w.futile_swaps[w.rows] + 1) * ~changed.any(axis=1)
        if name == "CAST":  # Compare and store: it returns whether it stored.
            result = (result == sources[0]).astype(result.dtype)
        for out in op.outs:
            w.set_flags(out, result != 0 if name == "CAST" and not place else served)
        if place:
            w.write_words(op.values[0], result)


def _only_adds(w: Warps, op: Op, place: int) -> bool:
    """Whether it is a sum of whole words or doubles, and nothing will ask what each lane found."""
    is_dropped = not op.sets_predicates and (not place or op.values[0].kind is Kind.IMMEDIATE)
    is_sum = _UPDATES[op.choice(_UPDATES)] is np.add and op.choice(_TYPES, "32") in _SCALARS
    return is_dropped and is_sum and not w.is_polled


def _add_all(w: Warps, op: Op, target: PlainAccess, addends: Array) -> None:
    """NumPy adds them in order. Floats that might turn subnormal or NaN on the way are left to the queues."""
    dtype = _TYPES[op.choice(_TYPES, "32")][1]
    at = slice(None) if w.full else np.flatnonzero(w.lanes)
    places, values = (spread(each, w.count).ravel()[at] for each in (target.places, addends))
    cells, numbers = target.cells.view(dtype), values.view(dtype)
    if cells.dtype.kind == "f" and not (_is_moderate(numbers) and _is_moderate(cells.take(places))):
        flush = "FTZ" in op.has and dtype is np.float32 and op.name != "ATOMS"
        w.grid.stores += bool(_apply(op, target.cells, places, dtype, [values], flush)[1].any())
    else:
        np.add.at(cells, places, numbers)
        w.grid.stores += bool(values.any())


def _is_moderate(values: Array) -> bool:
    sizes = np.abs(values)
    return bool(sizes.max() < 2.0**100 and not ((sizes < 2.0**-100) & (sizes != 0)).any())


def _served(w: Warps, op: Op, target: Target) -> Array:
    """A generic atomic that shared memory lacks says so in its predicate. The code then loops on a swap."""
    is_tested = op.name == "ATOM" and any(each.number != PT for each in op.outs)
    if not is_tested or target.space is Space.GLOBAL or op.choice(_UPDATES) in ("EXCH", "CAS", "CAST"):
        return w.lanes
    if target.space is not Space.CLUSTER or op.has & {"F32", "F64"}:
        return np.zeros_like(w.lanes)
    return np.asarray(w.lanes & (target.addresses >> RANK_SHIFT != w.block_ranks[w.rows, None]))


def reduce_into(w: Warps, op: Op, target: Target, sources: list[Array], lanes: Array) -> tuple[Array, Array]:
    """By [warp, lane]: what was there, and whether the lane changed it."""
    dtype = _TYPES[op.choice(_TYPES, "32")][1]
    at = slice(None) if lanes.all() else np.flatnonzero(lanes)
    places, *operands = (spread(each, w.count).ravel()[at] for each in (target.places, *sources))
    result, changed = np.zeros(w.lanes.shape, target.cells.dtype), np.zeros_like(w.lanes)
    flush = "FTZ" in op.has and dtype is np.float32 and target.space is Space.GLOBAL
    if len(places):
        result.ravel()[at], changed.ravel()[at] = _apply(op, target.cells, places, dtype, operands, flush)
    w.grid.stores += bool(changed.any())
    return result, changed


def combine(name: str, old: Array, new: Array, flush: bool) -> Array:
    """What a reduction leaves, element by element."""
    if old.dtype.kind in "iu":
        return _UPDATES[name](old, new).astype(old.dtype, copy=False)
    if name not in ("ADD", "MIN", "MAX"):
        raise Fault(f"reduces elements of {old.dtype} with {name}, which takes integers")
    return _update_floats(name, flush, old, new)


def _apply(
    op: Op, cells: Array, index: Array, dtype: Any, sources: list[Array], flush: bool
) -> tuple[Array, Array]:
    """Update memory. Returns what each lane found there, and whether it changed that."""
    name = op.choice(_UPDATES)
    update = _UPDATES[name]
    if any("F" in each for each in op.has & _TYPES.keys()):
        update = partial(_update_floats, name, flush)
    spare = len(index).bit_length()  # With its turn below each place, a plain sort keeps the order.
    turns = np.sort(index.astype(np.int64) << spare | np.arange(len(index)))
    index, order = turns >> spare, turns & (1 << spare) - 1
    operands = [each.take(order)[:, None].view(dtype) for each in sources]
    starts = np.flatnonzero(np.concatenate([[True], index[1:] != index[:-1]]))
    lengths = np.diff(starts, append=len(index))
    values = cells[index[starts]][:, None].view(dtype)
    found = np.empty((len(index), values.shape[1]), dtype)
    if update is np.add:  # Of integers, so one running total serves all the queues.
        totals = operands[0].cumsum(axis=0, dtype=dtype)
        earlier = totals - operands[0]
        values -= earlier[starts]
        found = earlier + values.repeat(lengths, axis=0)
        values += totals[starts + lengths - 1]
    elif not (len(starts) < lengths.max() and _scan(name, operands, starts, values, found)):
        # Many addresses, or values that need care: serve the next in every queue at once.
        queues = np.arange(len(starts))
        for turn in range(lengths.max()):
            queues = queues[lengths[queues] > turn]
            at = starts[queues] + turn
            found[at] = current = values[queues]
            values[queues] = update(current, *(each[at] for each in operands))
    before = found.view(cells.dtype)[:, 0]
    after = np.roll(before, -1)
    cells[index[starts]] = after[starts + lengths - 1] = values.view(cells.dtype)[:, 0]
    old, changed = np.empty_like(before), np.empty(len(index), bool)
    old[order], changed[order] = before, before != after
    return old, changed


def _update_floats(name: str, flush: bool, old: Array, new: Array) -> Array:
    if name != "ADD":
        wide = extreme(old.astype(np.float32), new.astype(np.float32), np.array([[name == "MIN"]]), False)
        result = wide.astype(old.dtype)
    else:
        result = flushed(flushed(old) + flushed(new)) if flush else old + new
    return result if old.itemsize == 8 else canonical(result).view(old.dtype)


def _scan(name: str, operands: list[Array], starts: Array, values: Array, found: Array) -> bool:
    """Serve a few long queues with a running total each, if that gives the same values."""
    update, is_integer = _UPDATES[name], values.dtype.kind in "iu"
    if not (is_integer or name == "ADD"):
        return False
    queues = zip(values, *(np.split(each, starts[1:]) for each in operands), strict=True)
    if isinstance(update, np.ufunc):
        histories = [update.accumulate(np.vstack(queue), dtype=values.dtype) for queue in queues]
    else:
        histories = [_history(name, *queue) for queue in queues]
    if not is_integer:
        sizes = np.abs(np.concatenate([operands[0], *histories]).astype(float))
        if not ((sizes == 0) | (sizes >= float_range(np.float32)[0])).all():  # Subnormal, or NaN.
            return False
    found[:] = np.concatenate([each[:-1] for each in histories])
    values[:] = [each[-1] for each in histories]
    return True


def _history(name: str, first: Array, *operands: Array) -> Array:
    """The values of one word as it serves its queue, for the updates that NumPy cannot accumulate."""
    if name == "EXCH":
        return np.vstack([first, operands[0]])
    columns = [each[:, 0].tolist() for each in operands]
    turns = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
    return np.fromiter(accumulate(turns, _STEPS[name], initial=int(first[0])), first.dtype)[:, None]
