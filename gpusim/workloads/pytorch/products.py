"""Matrix products and convolutions. Each states the FLOPs that PyTorch counts for it."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gpusim.workloads.formulas.expression import (
    Shape,
    all_of,
    call,
    coordinates,
    row_major,
    step_along,
)
from gpusim.workloads.networks.layer import VECTOR
from gpusim.workloads.networks.products import MOST_GEMV_ROWS, MOST_MATRICES, MOST_TAPS
from gpusim.workloads.pytorch.builder import Builder
from gpusim.workloads.pytorch.movement import flip
from gpusim.workloads.pytorch.pointwise import by_channel
from gpusim.workloads.pytorch.reductions import each_side
from gpusim.workloads.pytorch.table import lowers
from gpusim.workloads.pytorch.values import CannotLower, Value, undone, windows


def multiply(net: Builder, a: Value, b: Value, bias: Value | None = None, flops: int | None = None) -> Value:
    """[..., m, k] by [k, n], or by [..., k, n]. `flops` is needed if the operands have been padded."""
    if (a.type, b.type) != ("float16", "float16"):
        raise CannotLower("it multiplies matrices of whole numbers")
    *rows, k = a.shape
    n, outer = b.shape[-1], b.rank - 2
    if all(step_along(b.expression, axis) == 0 for axis in range(outer)):  # All are the same matrix.
        b = b.viewed((k, n), [*[0] * outer, *coordinates(2)])
    m, shape = math.prod(rows) if b.rank == 2 else rows[-1], (*rows, n)
    if net.origin.kind == "matmul" and net.is_weight(b):
        net.origin = net.origin._replace(kind="linear")
    across = b.with_last(b.rank - 2)
    reads_across = net.is_weight(b) or not (b.strided and b.strided[1] == row_major(b.shape))
    is_linear = b.rank == 2 and reads_across
    has_kernel = m > MOST_GEMV_ROWS or (is_linear and k % VECTOR == 0)
    if (
        not has_kernel
        or k < VECTOR
        or (n < VECTOR and m > MOST_GEMV_ROWS)
        or b.count // (k * n) > MOST_MATRICES
    ):
        left, right = net.stored(a), _as_weights(net, across)
        terms = net.compute(
            "a * b",
            a=net.reshaped(left, [*rows, 1, k]),
            b=net.reshaped(right, [*b.shape[:-2], 1, n, k][b.rank == 2 :]),
        )
        y = net.reshaped(net.reduced(terms, [-1], flops=flops or 2 * a.count * n), shape)
    elif is_linear:
        keys, weights = net.operand(a), net.packed(across, exact=True, ahead=True)
        added = net.packed(bias, exact=True, ahead=True) if bias and bias.shape == (n,) else None
        reads = [keys["input"], weights, *filter(None, [added])]
        y = net.add_layer(
            "linear", shape, reads, **keys, features=n, weights=weights, bias=added, flops=flops
        )
        bias = None if added else bias
    else:
        transposed = net.is_weight(b) or b.memory_order()[-1] != b.rank - 1
        keys = net.operand(net.reshaped(a, [m, k]) if b.rank == 2 else a)
        by = _matrices(net, across if transposed else b)
        y = net.add_layer(
            "matmul",
            (m, n) if b.rank == 2 else shape,
            [keys["input"], by],
            **keys,
            by=by,
            transposed=transposed or None,
            flops=flops,
        )
        y = net.reshaped(y, shape)
    return y if bias is None else net.compute("y + bias", y=y, bias=bias)


def _as_weights(net: Builder, value: Value) -> Value:
    if not net.is_weight(value):
        return net.stored(value)
    return Value.stored(net.packed(value, ahead=True), value.shape)


def _matrices(net: Builder, value: Value) -> str:
    """A tensor whose last two sizes are this one's."""
    name = net.packed(value, ahead=True)
    return (
        name
        if net.tensors[name].shape[-2:] == value.shape[-2:]
        else net.packed(value, exact=True, ahead=True)
    )


@lowers("linear", "linear")
def _linear(net: Builder, x: Value, weight: Value, bias: Value | None, shape: Shape) -> Value:
    if weight.rank == 1:  # PyTorch counts no FLOPs for a product with a vector.
        sums = net.reshaped(net.reduced(net.compute("x * w", x=x, w=weight), [-1]), shape)
        return net.compute("y + bias", y=sums, bias=bias or 0)
    rows = x if x.rank > 1 else x.expanded([1, *x.shape])
    return net.reshaped(multiply(net, rows, weight.permuted(1, 0), bias), shape)


@lowers("mm bmm", "matmul")
def _product(net: Builder, x: Value, mat2: Value) -> Value:
    return multiply(net, x, mat2)


@lowers("addmm", "matmul")
def _product_and_sum(net: Builder, x: Value, mat1: Value, mat2: Value, beta: float, alpha: float) -> Value:
    if alpha == beta == 1:
        return multiply(net, mat1, mat2, x)
    return net.compute("alpha * y + beta * x", y=multiply(net, mat1, mat2), x=x, alpha=alpha, beta=beta)


@lowers("_grouped_mm transformers.grouped_mm_fallback", "linear")
def _by_experts(
    net: Builder, x: Value, offs: Value | None, mat2: Value | None = None, weight: Value | None = None
) -> Value:
    """Each of several matrices multiplies a run of the rows. Only the data would say how long each run is."""
    experts = mat2 or weight
    if experts is None or offs is None or (x.rank, experts.rank) != (2, 3):
        raise CannotLower("it takes one matrix of rows, and a stack of weights")
    net.add_output(offs)
    net.notes["Its router is taken to deal the tokens out evenly among the experts."] = None
    (rows, k), n = x.shape, experts.shape[2]
    used = min(rows, experts.shape[0])
    dealt = net.reshaped(x.padded_to(0, used), [used, -(-rows // used), k])
    y = multiply(net, dealt, experts.sliced(0, 0, used), flops=2 * x.count * n)
    return net.reshaped(y, [y.count // n, n]).sliced(0, 0, rows)


@lowers("convolution", "convolution")
def _convolve(
    net: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    shape: Shape,
) -> Value:
    size, sides = weight.shape[2:], x.rank - 2
    stride, padding, dilation = (each_side(each, sides) for each in (stride, padding, dilation))
    flops = 2 * x.shape[0] * math.prod((x.shape if transposed else shape)[2:]) * weight.count
    if transposed:
        reach = [gap * (taps - 1) for gap, taps in zip(dilation, size, strict=True)]
        x = _spread(x, stride).padded(
            [0, 0, *(far - pad for far, pad in zip(reach, padding, strict=True))],
            [*x.shape[:2], *(side + far for side, far in zip(shape[2:], reach, strict=True))],
            0,
        )
        weight, stride, padding = _reversed_filters(net, weight, groups), [1] * sides, [0] * sides
    features, channels = weight.shape[0] // groups, weight.shape[1]
    if groups == 1 and sides <= 2 and channels >= VECTOR and max(size) <= MOST_TAPS:
        return _implicit_gemm(net, x, weight, bias, (stride, padding, dilation), shape, flops)
    # The rest gather their windows, as [batch, group, channel, *pixels, *taps].
    is_direct = features < VECTOR or (groups > 1 and channels < VECTOR)
    x = _channels_last(net, x) if is_direct or channels >= VECTOR else net.stored(x)
    grouped = net.reshaped(x, [x.shape[0], groups, channels, *x.shape[2:]])
    taken = windows(grouped, shape[2:], size, stride, padding, dilation, 0)
    filters = net.reshaped(weight, [groups, features, channels, *size])
    y = (_directly if is_direct else _by_columns)(net, taken, filters, flops)
    y = net.reshaped(y, [shape[0], *shape[2:], shape[1]]).permuted(0, -1, *range(1, sides + 1))
    return y if bias is None else net.compute("y + bias", y=y, bias=by_channel(net, bias, y))


def _channels_last(net: Builder, x: Value) -> Value:
    laid = x.with_last(1)
    return Value.stored(net.packed(laid), laid.shape).permuted(0, -1, *range(1, x.rank - 1))


def _spread(x: Value, stride: Sequence[int]) -> Value:
    """With zeros between the pixels. A transposed convolution is a plain one of that."""
    places, shape, guards = coordinates(x.rank), list(x.shape), []
    for axis, step in enumerate(stride, 2):
        if step > 1:
            guards.append(call("eq", places[axis] % step, 0))
            places[axis], shape[axis] = places[axis] // step, (shape[axis] - 1) * step + 1
    return x.with_expression(call("where", all_of(guards), x.at(places), 0), shape)


def _reversed_filters(net: Builder, weight: Value, groups: int) -> Value:
    channels, features, *size = weight.shape
    grouped = net.reshaped(
        flip(net, weight, range(2, weight.rank)), [groups, channels // groups, features, *size]
    )
    swapped = _as_weights(net, grouped.permuted(0, 2, 1, *range(3, grouped.rank)))
    return net.reshaped(swapped, [groups * features, channels // groups, *size])


def _implicit_gemm(
    net: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    steps: Sequence[list[int]],
    shape: Shape,
    flops: int,
) -> Value:
    """CUTLASS's kernel, on two sides and with channels in multiples of 8."""
    if x.rank == 3:
        x, weight = (net.reshaped(each, [*each.shape[:2], 1, each.shape[2]]) for each in (x, weight))
        steps = [[first, *each] for first, each in zip((1, 0, 1), steps, strict=True)]
    filters = weight.padded_to(0, VECTOR).padded_to(1, VECTOR).with_last(1)
    keys, features = net.operand(x.padded_to(1, VECTOR).with_last(1)), filters.shape[0]
    named = {"weights": filters} | ({"bias": bias.padded_to(0, VECTOR)} if bias else {})
    keys |= {key: net.packed(each, exact=True, ahead=True) for key, each in named.items()}
    stride, padding, dilation = steps
    pixels = (shape[0], *(1, *shape[2:])[-2:])
    y = net.add_layer(
        "convolution",
        (*pixels, features),
        [keys[key] for key in ("input", *named)],
        **keys,
        features=features,
        size=[*filters.shape[1:3]],
        stride=stride,
        padding=padding,
        dilation=None if dilation == [1, 1] else dilation,
        flops=None if flops == 2 * math.prod(pixels) * filters.count else flops,
    )
    return net.reshaped(y.sliced(3, 0, shape[1]).permuted(0, 3, 1, 2), shape)


def _directly(net: Builder, taken: Value, filters: Value, flops: int) -> Value:
    """[batch, *pixels, group, feature], with no tensor core: each output has too few inputs or neighbours."""
    sides = filters.rank - 3
    pixels, taps = range(3, 3 + sides), range(3 + sides, taken.rank)
    taken = taken.permuted(0, *pixels, 1, *taps, 2)
    taken = net.reshaped(taken, [*taken.shape[: sides + 2], 1, *taken.shape[sides + 2 :]])
    # The filters lie with the group and the feature innermost, or else the channel, as the vectors run.
    laid = [*range(3, 3 + sides), 2, 0, 1] if filters.shape[2] < VECTOR else [0, 1, *range(3, 3 + sides), 2]
    filters = _as_weights(net, filters.permuted(*laid)).permuted(*undone(laid)).with_last(2)
    return net.reduced(net.compute("x * w", x=taken, w=filters), range(-sides - 1, 0), flops=flops)


def _by_columns(net: Builder, taken: Value, filters: Value, flops: int) -> Value:
    """[batch, *pixels, group, feature], as a GEMM for each group over a copy of its windows."""
    groups, features, channels, *size = filters.shape
    pixels, taps = range(3, 3 + len(size)), range(3 + len(size), taken.rank)
    inner = [*taps, 2] if channels >= VECTOR else [2, *taps]
    columns = taken.permuted(1, 0, *pixels, *inner)
    filters = filters.with_last(2) if channels >= VECTOR else filters
    multiple = VECTOR // math.gcd(VECTOR, math.prod(filters.shape[2:-1]))  # So that k is one of 8.
    columns, filters = columns.padded_to(-1, multiple), filters.padded_to(-1, multiple)
    k = math.prod(filters.shape[2:])
    a = Value.stored(
        net.packed(replace(columns, origin=net.origin)), (groups, columns.count // groups // k, k)
    )
    b = net.reshaped(_as_weights(net, filters), [groups, features, k]).with_last(1)
    y = multiply(net, a, b, flops=flops)
    return net.reshaped(y, [groups, *columns.shape[1 : 2 + len(size)], features]).with_last(0, 2 + len(size))
