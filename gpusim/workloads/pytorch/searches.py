"""Sorts, histograms and scatters. A formula writes each element once, so each looks for what belongs there.

That takes work in proportion to the square of an axis, which suits a router's tensors and no large ones.
"""

from functools import partial
from typing import Final

from gpusim.workloads.formulas.expression import Expression, Shape, all_of, call, coordinates
from gpusim.workloads.pytorch.builder import Builder
from gpusim.workloads.pytorch.movement import gather
from gpusim.workloads.pytorch.table import lowers
from gpusim.workloads.pytorch.values import CannotLower, Value, leading

_MOST_SEARCHED: Final = 1 << 28


def _search(net: Builder, shape: Shape, candidates: int, term: Expression, how: str, type: str) -> Value:
    """`term` has one more coordinate than `shape`, which counts the candidates."""
    terms = Value((), term, type=type).with_expression(term, (*shape, candidates))
    if terms.count > _MOST_SEARCHED:
        raise CannotLower("gpusim has no kernel that does this to so large a tensor")
    return net.reshaped(net.reduced(terms, [-1], how), shape)


def _candidate(x: Value, axis: int) -> Expression:
    """The element that is being tried, along this axis."""
    *places, tried = coordinates(x.rank + 1)
    return x.at([*places[:axis], tried, *places[axis + 1 :]])


def _ranked(net: Builder, x: Value, dim: int, descending: bool, shape: Shape) -> list[Value]:
    """The first elements in order, and their positions. Equal ones keep their order."""
    x, axis = net.stored(x), x.axis(dim)
    *places, tried = coordinates(x.rank + 1)
    own, other, size = x.expression, _candidate(x, axis), x.shape[axis]
    tie = call("and", call("eq", other, own), call("lt", tried, places[axis]))
    is_before = call("or", call("gt" if descending else "lt", other, own), tie)
    ranks = _search(net, x.shape, size, is_before, "sum", "int32")
    has_rank = call("where", call("eq", _candidate(ranks, axis), places[axis]), tried, 0)
    positions = _search(net, shape, size, has_rank, "max", "int32")
    return [gather(net, x, axis, positions), positions]


@lowers("sort", "sorting")
def _sort(net: Builder, x: Value, dim: int, descending: bool, stable: bool = True) -> list[Value]:
    return _ranked(net, x, dim, descending, x.shape)


@lowers("topk", "sorting")
def _topk(net: Builder, x: Value, k: int, dim: int, largest: bool, sorted: bool, shape: Shape) -> list[Value]:
    return _ranked(net, x, dim, largest, shape)


@lowers("histc", "reduction")
def _histogram(net: Builder, x: Value, bins: int, min: float, max: float, type: str) -> Value:
    if min == max:
        raise CannotLower("its range depends on the data")
    x = net.stored(net.reshaped(x, [x.count]))
    value = _candidate(x, 0)
    number = call("min", call("floor", call("div", (value - min) * bins, max - min)), bins - 1)
    is_in_bin = call("and", call("eq", number, coordinates(1)[0]), call("le", value, max))
    return _search(net, (bins,), x.count, is_in_bin, "sum", type)


def _scatter(
    adds: bool, net: Builder, x: Value, dim: int, index: Value, src: Value | None = None, value: float = 0
) -> Value:
    axis, index = x.axis(dim), net.stored(index)
    *places, tried = coordinates(x.rank + 1)
    src = Value.of(value).expanded(index.shape) if src is None else src
    shorter = [each for each in range(x.rank) if each != axis and index.shape[each] < x.shape[each]]
    is_inside = all_of([call("lt", places[each], index.shape[each]) for each in shorter])
    names_it = call("where", is_inside, call("eq", _candidate(index, axis) % x.shape[axis], places[axis]), 0)
    search = partial(_search, net, x.shape, index.shape[axis])
    if adds:
        sums = search(call("where", names_it, _candidate(src, axis), 0), "sum", x.type)
        return net.compute("x + sums", x=x, sums=sums)
    source = search(call("where", names_it, tried, -1), "max", "int32").expression
    taken = src.at([*places[:axis], call("min", source, index.shape[axis] - 1), *places[axis + 1 :]])
    expression = call("where", call("ge", source, 0), taken, x.expression)
    return Value(x.shape, expression, leading([x.origin, src.origin, net.origin]))


lowers("scatter")(partial(_scatter, False))
lowers("scatter_add")(partial(_scatter, True))


@lowers("index_put")
def _index_put(net: Builder, x: Value, indices: list[Value | None], values: Value) -> Value:
    chosen = [axis for axis, each in enumerate(indices) if each is not None]
    axis, index = chosen[0], indices[chosen[0]]
    assert index is not None
    if len(chosen) == 1 and index.type == "uint8" and values.count == 1:
        mask = net.reshaped(index, [*index.shape, *[1] * (x.rank - axis - index.rank)])
        return net.compute("where(mask, value, x)", mask=mask, value=net.reshaped(values, []), x=x)
    if len(chosen) > 1 or index.type == "uint8" or index.rank != 1:
        raise CannotLower("it takes one list of indices, or a mask and one value")
    size, (place, tried) = x.shape[axis], coordinates(2)
    names_it = call("where", call("eq", _candidate(index, 0) % size, place), tried, -1)
    source = _search(net, (size,), index.count, names_it, "max", "int32").at(coordinates(axis + 1)[axis:])
    values = values.expanded([*x.shape[:axis], index.count, *x.shape[axis + 1 :]])
    taken = values.moved(axis, size, call("min", source, index.count - 1))
    expression = call("where", call("ge", source, 0), taken.expression, x.expression)
    return Value(x.shape, expression, leading([x.origin, values.origin, net.origin]))
