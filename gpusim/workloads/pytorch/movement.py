"""Views, and the operators that gather and join. Each only changes which element is read."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Final

from gpusim.workloads.formulas.expression import (
    Affine,
    Expression,
    Shape,
    affine,
    all_of,
    call,
    coordinates,
    row_major,
)
from gpusim.workloads.pytorch.builder import Builder
from gpusim.workloads.pytorch.pointwise import convert
from gpusim.workloads.pytorch.table import lowers
from gpusim.workloads.pytorch.values import CannotLower, Value, broadcast_shape, leading

_MOST_JOINED: Final = 32  # By one kernel.
_MEAN, _MAX = 1, 2  # Modes of an embedding bag.


@lowers("alias clone detach lift_fresh_copy")
def _same(net: Builder, x: Value) -> Value:
    return x


@lowers("view _unsafe_view squeeze unsqueeze")
def _view(net: Builder, x: Value, shape: Shape, size: object = None, dim: object = None) -> Value:
    return net.reshaped(x, shape)


@lowers("permute")
def _permute(net: Builder, x: Value, dims: list[int]) -> Value:
    return x.permuted(*dims)


@lowers("expand")
def _expand(net: Builder, x: Value, shape: Shape, size: object) -> Value:
    return x.expanded(shape)


@lowers("slice")
def _slice(net: Builder, x: Value, dim: int, start: int | None, end: int | None, step: int) -> Value:
    taken = range(x.shape[dim])[start:end:step]
    return x.sliced(x.axis(dim), taken.start, len(taken), step)


@lowers("select")
def _select(net: Builder, x: Value, dim: int, index: int, shape: Shape) -> Value:
    return net.reshaped(x.sliced(x.axis(dim), index % x.shape[dim], 1), shape)


@lowers("split_with_sizes")
def _split(net: Builder, x: Value, split_sizes: list[int], dim: int) -> list[Value]:
    starts = accumulate(split_sizes, initial=0)
    return [x.sliced(x.axis(dim), start, size) for start, size in zip(starts, split_sizes, strict=False)]


@lowers("flip")
def flip(net: Builder, x: Value, dims: Sequence[int]) -> Value:
    for dim in dims:
        x = x.sliced(x.axis(dim), x.shape[dim] - 1, x.shape[dim], -1)
    return x


@lowers("repeat")
def _repeat(net: Builder, x: Value, repeats: list[int], shape: Shape) -> Value:
    added = len(shape) - x.rank
    parts = zip(coordinates(len(shape))[added:], x.shape, repeats[added:], strict=True)
    return x.viewed(shape, [place if times == 1 else place % size for place, size, times in parts])


@lowers("diagonal")
def _diagonal(net: Builder, x: Value, offset: int, dim1: int, dim2: int, shape: Shape) -> Value:
    *outer, along = coordinates(len(shape))
    x = x.with_last(x.axis(dim1), x.axis(dim2))
    return x.viewed(shape, [*outer, along + max(0, -offset), along + max(0, offset)])


@lowers("unfold")
def _unfold(net: Builder, x: Value, dimension: int, size: int, step: int, shape: Shape) -> Value:
    *places, tap = coordinates(len(shape))
    places[dimension] = places[dimension] * step + tap
    return x.viewed(shape, places)


@lowers("as_strided")
def _as_strided(
    net: Builder, x: Value, size: list[int], stride: list[int], storage_offset: int | None, x_strides: Shape
) -> Value:
    """The strides refer to the layout that PyTorch would have given `x`."""
    order = sorted(range(x.rank), key=lambda axis: -x_strides[axis])
    laid = x.permuted(*order)
    index = affine(
        storage_offset or 0, [step * (count > 1) for step, count in zip(stride, size, strict=True)]
    )
    own = affine(0, [x_strides[axis] * (x.shape[axis] > 1) for axis in order])
    if own != row_major(laid.shape) or not index.is_within(x.count, tuple(size)):
        raise CannotLower("it looks between the elements of a view")
    return net.reshaped(laid, [x.count]).viewed(size, [index])


@lowers("constant_pad_nd")
def _pad(net: Builder, x: Value, pad: list[int], value: float, shape: Shape) -> Value:
    before = pad[::2][::-1]
    return x.padded([*[0] * (x.rank - len(before)), *before], shape, value)


@lowers("cat")
def _join(net: Builder, x: list[Value], dim: int, shape: Shape, type: str) -> Value:
    parts, axis = [convert(net, each, type) for each in x if each.count], dim % len(shape)
    while len(parts) > _MOST_JOINED:
        groups = (parts[first:][:_MOST_JOINED] for first in range(0, len(parts), _MOST_JOINED))
        parts = [net.stored(_joined(group, axis, type)) for group in groups]
    return _joined(parts, axis, type) if parts else Value.of(0).expanded(shape)


def _joined(parts: Sequence[Value], axis: int, type: str) -> Value:
    if len(parts) == 1:
        return replace(parts[0], type=type)
    first, second = (
        _joined(parts[: len(parts) // 2], axis, type),
        _joined(parts[len(parts) // 2 :], axis, type),
    )
    border, place = first.shape[axis], coordinates(axis + 1)[axis]
    second = second.moved(axis, border + second.shape[axis], place - border)
    expression = call("where", call("lt", place, border), first.expression, second.expression)
    return Value(second.shape, expression, leading([first.origin, second.origin]), type)


@lowers("slice_scatter")
def _slice_scatter(
    net: Builder, x: Value, src: Value, dim: int, start: int | None, end: int | None, step: int
) -> Value:
    axis, taken = x.axis(dim), range(x.shape[dim])[start:end:step]
    place = coordinates(axis + 1)[axis]
    guards = [call("ge", place, taken.start)] * (taken.start > 0)
    guards += [call("lt", place, taken.stop)] * (taken.stop < x.shape[axis])
    guards += [call("eq", (place - taken.start) % step, 0)] * (step > 1)
    inside = src.moved(
        axis, x.shape[axis], (place - taken.start) // step if step > 1 else place - taken.start
    )
    expression = call("where", all_of(guards), inside.expression, x.expression)
    return Value(x.shape, expression, leading([x.origin, src.origin])) if taken else x


@lowers("select_scatter")
def _select_scatter(net: Builder, x: Value, src: Value, dim: int, index: int) -> Value:
    axis, start = x.axis(dim), index % x.shape[dim]
    src = net.reshaped(src, [*x.shape[:axis], 1, *x.shape[axis + 1 :]])
    return _slice_scatter(net, x, src, axis, start, start + 1, 1)


def _wrapped(index: Expression, size: int, shape: Shape) -> Expression:
    """A negative index counts from the end, and a random one stays within the tensor."""
    return index if isinstance(index, Affine) and index.is_within(size, shape) else index % size


def _gathered(net: Builder, x: Value, indices: Sequence[Value | None], shape: Shape) -> Value:
    """As NumPy indexes with arrays."""
    chosen = [axis for axis, each in enumerate(indices) if each is not None]
    arrays = [each for each in indices if each is not None]
    if any(each.type == "uint8" for each in arrays):
        raise CannotLower("it picks by a mask, so the shape of its result depends on the data")
    common = broadcast_shape(arrays)
    first = chosen[0] if chosen[-1] - chosen[0] == len(chosen) - 1 else 0
    places = coordinates(len(shape))
    own = places[first : first + len(common)]
    del places[first : first + len(common)]
    for axis, index in zip(chosen, arrays, strict=True):
        places.insert(axis, _wrapped(index.expanded(common).at(own), x.shape[axis], shape))
    origin = leading([x.origin, *(each.origin for each in arrays), net.origin])
    return replace(x.viewed(shape, places), origin=origin)


@lowers("index _unsafe_index")
def _index(net: Builder, x: Value, indices: list[Value | None], shape: Shape) -> Value:
    return _gathered(net, x, indices, shape)


@lowers("embedding", "embedding")
def _embed(net: Builder, x: Value, indices: Value, shape: Shape, padding_idx: int) -> Value:
    return _gathered(net, x, [replace(indices, type="int32")], shape)


@lowers("embedding_bag", "embedding")
def _embed_bags(
    net: Builder,
    x: Value,
    indices: Value,
    offsets: Value,
    mode: int,
    per_sample_weights: Value | None,
    shape: Shape,
    include_last_offset: bool,
) -> list[Value | None]:
    starts, bags = net.constant(offsets), (shape[0], length := indices.count // shape[0])
    if (
        starts is None
        or indices.count % shape[0]
        or [*starts] != [each * length for each in range(len(starts))]
    ):
        raise CannotLower("the sizes of its bags depend on the data. Give the indices as a matrix")
    rows = _gathered(net, x, [net.reshaped(indices, bags)], (*bags, x.shape[1]))
    weights = net.reshaped(per_sample_weights, (*bags, 1)) if per_sample_weights else 1
    terms = net.compute("x * weights", x=rows, weights=1 / length if mode == _MEAN else weights)
    return [net.reshaped(net.reduced(terms, [1], "max" if mode == _MAX else "sum"), shape), None, None, None]


@lowers("index_select")
def _index_select(net: Builder, x: Value, dim: int, index: Value, shape: Shape) -> Value:
    return _gathered(net, x, [*[None] * x.axis(dim), net.reshaped(index, [index.count])], shape)


@lowers("gather")
def gather(net: Builder, x: Value, dim: int, index: Value) -> Value:
    places = coordinates(x.rank)
    places[dim] = _wrapped(index.expression, x.shape[dim], index.shape)
    return replace(x.viewed(index.shape, places), origin=leading([x.origin, index.origin, net.origin]))
