"""Lowered operators give PyTorch's own outputs and FLOPs.

Compiling takes seconds, so by default most run on NumPy alone. `-m slow` runs the rest, and the emulator.
"""

import pytest

torch = pytest.importorskip("torch")

from torch import nn  # noqa: E402
from torch.nn import functional as F  # noqa: E402
from workloads.against_torch import Calling, agree  # noqa: E402

attend = F.scaled_dot_product_attention


def random(*shape):
    """Numbers that are halves, so that PyTorch compares the same ones."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).half().float()


def whole(limit, *shape):
    return torch.randint(limit, shape, generator=torch.Generator().manual_seed(limit))


def activations(x):
    kinds = (F.relu, F.relu6, F.gelu, F.silu, F.mish, F.elu, F.selu, F.softplus, F.leaky_relu, F.hardswish)
    others = (F.hardsigmoid, torch.tanh, torch.sigmoid, F.logsigmoid, F.glu)
    return torch.cat([each(x) for each in (*kinds, *others)] + [F.gelu(x, approximate="tanh")], -1)


def arithmetic(x, y):
    positive = x.abs() + 1
    return (
        torch.sub(x, y, alpha=2) * (1 - x) / positive + x**2 + positive**y + 2**y + positive**-0.5,
        x.sin() + y.cos() + x.atan() + positive.log() + x.expm1() + positive.sqrt() + positive.log2(),
        x.floor() + x.ceil() + x.round() + x.trunc() + x.sign() + x % 0.75 + x.fmod(0.75) + x.long() // -2,
        torch.where((x > y) & ~(x > 1) | (y == 0), x.clamp(-1, 0.5), torch.max(x, y)).masked_fill(y < -1, 3),
        x.div(0.3, rounding_mode="trunc") + x.double().type_as(y) + x.bool(),
    )


def in_place(x, y):
    z = x * 2
    z += y
    z[:, 1:7:2] = y[1:7:2]
    z[1] = 5
    z[z > 2] = 0
    return z.relu_().index_copy_(0, torch.tensor([2, 0]), x[:2])


def views(x):
    a, b = (x + 1).split([3, 5], -1)
    return (
        (x.mT + 1).as_strided((5, 7), (9, 2), 3),
        x.transpose(0, 2).reshape(4, -1)[1:, ::5].flip(1) * 2,
        torch.cat([b, a.exp(), b[..., :1]], -1).roll(2, 1).tril(1),
        torch.stack(x.unbind(1)).repeat(2, 1, 1, 2).diagonal(1, 1, 3),
        F.pad(x, (2, -1, 0, 3), value=7).unfold(1, 3, 2).repeat_interleave(2, 0) + 1,
        F.pad(x, (3, 2), "reflect") + F.pad(x, (1, 4), "replicate") + F.pad(x, (5, 0), "circular"),
    )


def gathers(x, ids):
    return (
        x[ids - 2],
        x[:, ids, ids + 1],
        x[ids, :, ids],
        x.gather(2, ids[None]),
        x.index_select(1, ids[0]),
        F.one_hot(ids, 4),
    )


def reductions(x):
    return (
        *(x.sum(), x.mean((0, 2)), x.amax(1, keepdim=True), x.prod(0), x.var(1), x.std((1, 2), correction=0)),
        *(
            *x.min(2),
            x.argmax(),
            (x > 1).any(1),
            (x > -1).all(0),
            (x > 0).sum(-1),
            x.cumsum(1),
            x.norm(dim=1),
        ),
        *(x.softmax(0), x[..., :7].softmax(-1), x.log_softmax(1), x.logsumexp(2)),
    )


def routing(x, ids):
    weights, chosen = x.topk(3)
    return (
        *(weights, chosen, *x.sort(0, descending=False), *ids.flatten().sort(stable=True, descending=True)),
        *(torch.zeros_like(x).scatter(1, chosen, weights), x.scatter(0, ids[:1, :5], 2.0)),
        *(x.scatter_add(0, ids, x), x.histc(5, -1, 1.5)),
    )


def bags(weights, ids, shares):
    weighted = F.embedding_bag(ids, weights, mode="sum", per_sample_weights=shares)
    return weighted, F.embedding_bag(ids, weights), F.embedding_bag(ids, weights, mode="max")


def pools(x):
    return (
        *(
            F.max_pool2d(x, 3, 2, 1),
            F.max_pool2d(x, (2, 3), 2, dilation=2, ceil_mode=True),
            F.avg_pool2d(x, 2),
        ),
        *(F.avg_pool2d(x, 3, 2, 1, count_include_pad=False), F.avg_pool2d(x, 4, 3, 1, ceil_mode=True)),
        *(F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, (4, 5)), F.adaptive_max_pool2d(x, 3)),
        *(F.max_pool1d(x[0], 2), F.avg_pool3d(x[None], 2)),
    )


def resampling(x):
    bilinear = F.interpolate(x, (13, 7), mode="bilinear")
    return F.interpolate(x, scale_factor=2), bilinear, F.pixel_shuffle(x, 2), F.unfold(x, 3, padding=1)


def products(a, b):
    return (
        a @ b,
        a @ a.mT,
        a[:, :1] @ b,
        a[0] @ b[0],
        F.linear(a, a[0, 0]) + a @ a[1, 0],
        a[..., :1] @ b[:, :1],
        torch.baddbmm(a[..., :1], a, b, alpha=2),
    )


def with_statistics(norm):
    for tensor in (norm.running_mean, norm.running_var, norm.weight.data, norm.bias.data):
        tensor.uniform_(0.5, 2)
    return norm


def heads(tokens, count=4, size=32):
    return random(2, tokens, count, size).transpose(1, 2)


def qkv(queries, keys, shared=4, size=32):
    return heads(queries, 4, size), heads(keys, shared, size).flip(0), heads(keys, shared, size).flip(3)


torch.manual_seed(0)
# An export takes up to two seconds, so these are left to `-m slow`.
LONG = ("resampling", "recurrent", "arithmetic", "in place", "encoder", "norms", "transposed", "grouped")
LONG += ("three sides", "one side", "odd heads", "biased attention", "long sum", "one row", "pools")
LONG += ("bags", "decoder")
BLOCK, IMAGE = random(4, 6, 8), random(2, 16, 9, 10)
CASES = {
    "activations": (activations, 3 * random(5, 16)),
    "arithmetic": (arithmetic, random(5, 8), random(8)),
    "in place": (in_place, random(3, 8), random(8)),
    "views": (views, BLOCK),
    "gathers": (gathers, BLOCK, whole(4, 2, 3)),
    "embedding": (nn.Embedding(50, 24, padding_idx=0), whole(50, 2, 7)),
    "bags": (bags, random(50, 24), whole(50, 2, 7), random(2, 7)),
    "routing": (routing, random(6, 8), whole(6, 4, 8)),
    "reductions": (reductions, BLOCK),
    "long sum": (lambda x: x.abs().mean(), random(192, 256)),
    "column sums": (lambda x: x.sum(0), random(300, 24)),
    "pools": (pools, IMAGE),
    "resampling": (resampling, IMAGE),
    "batch norm": (with_statistics(nn.BatchNorm2d(16)), IMAGE),
    "norms": (
        nn.Sequential(
            nn.GroupNorm(4, 16), nn.PReLU(16), nn.InstanceNorm2d(16), nn.LayerNorm([9, 10]), nn.RMSNorm(10)
        ),
        IMAGE,
    ),
    "linear": (
        nn.Sequential(nn.Linear(8, 40), nn.Dropout(), nn.Linear(40, 11, bias=False), nn.Linear(11, 2)),
        BLOCK,
    ),
    "one row": (nn.Sequential(nn.Linear(8, 13), nn.Linear(13, 16)), random(8)),
    "products": (products, random(3, 12, 16), random(3, 16, 24)),
    "convolution": (nn.Conv2d(16, 24, (2, 3), (2, 1), (0, 2), (1, 2)), IMAGE),
    "odd channels": (nn.Conv2d(10, 5, 3, padding="same"), IMAGE[:, :10]),
    "stem": (nn.Conv2d(3, 16, 7, 2, 3), IMAGE[:, :3]),
    "depthwise": (
        nn.Sequential(nn.Conv2d(16, 16, 3, 2, 1, groups=16), nn.Conv2d(16, 32, 3, groups=16)),
        IMAGE,
    ),
    "grouped": (
        nn.Sequential(
            nn.Conv2d(16, 16, 3, groups=2), nn.Conv2d(16, 16, 3, groups=4), nn.Conv2d(16, 4, 1, groups=2)
        ),
        IMAGE,
    ),
    "transposed": (
        nn.Sequential(nn.ConvTranspose2d(16, 8, 3, 2, 1, 1), nn.ConvTranspose2d(8, 4, 2, 2, groups=2)),
        IMAGE,
    ),
    "one side": (nn.Conv1d(16, 8, 3, 2, 1), IMAGE[:, :, 0]),
    "three sides": (nn.Conv3d(8, 8, 2), IMAGE.reshape(2, 8, 2, 9, 10)),
    "causal attention": (
        lambda q, k, v: attend(q, k, v, is_causal=True, enable_gqa=True),
        *qkv(150, 70, shared=2),
    ),
    "masked attention": (
        lambda q, k, v, m: attend(q, k, v, m > 0, scale=0.3),
        *qkv(20, 141),
        random(2, 1, 1, 141),
    ),
    "biased attention": (attend, *qkv(70, 9, size=48), random(4, 70, 9)),
    "decoding": (
        lambda q, k, v, m: attend(q, k, v, m, enable_gqa=True),
        *qkv(1, 77, shared=1),
        random(2, 1, 1, 77),
    ),
    "odd heads": (
        lambda q, k, v: attend(q, k, v, is_causal=True, enable_gqa=True),
        *qkv(16, 16, shared=2, size=24),
    ),
    "encoder": (nn.TransformerEncoderLayer(64, 2, 32, batch_first=True), random(2, 10, 64)),
    "decoder": (
        nn.TransformerDecoder(nn.TransformerDecoderLayer(32, 2, 32), 1),
        *(random(10, 2, 32), random(7, 2, 32), nn.Transformer.generate_square_subsequent_mask(10)),
    ),
    "recurrent": (Calling(lambda x, lstm: lstm(x)[0], lstm=nn.LSTM(8, 8)), BLOCK[:2]),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in LONG)) for name in CASES]
)
def test_the_layers_compute_what_pytorch_does(name):
    agree(*CASES[name])


QUICK = ("column sums", "masked attention", "decoding")
ON_EVERY_GPU = ("convolution", "products", "causal attention", "masked attention")


@pytest.mark.parametrize(
    ("name", "config"),
    [
        *(pytest.param(name, "ada", marks=[pytest.mark.slow] * (name not in QUICK)) for name in CASES),
        *(
            pytest.param(name, gpu, marks=pytest.mark.slow)
            for name in ON_EVERY_GPU
            for gpu in ("volta", "turing", "hopper")
        ),
    ],
)
def test_the_kernels_compute_what_pytorch_does(name, config):
    agree(*CASES[name], on=config)


@pytest.mark.parametrize(("rows", "experts_used"), [(24, 4), (22, 4), (2, 2)])
def test_rows_are_dealt_out_evenly_among_experts(rows, experts_used):
    each = -(-rows // experts_used)
    x, weights = random(rows, 16), random(4, 8, 16)
    ends = (each * torch.arange(1, 5, dtype=torch.int32)).clamp(max=rows)
    experts = Calling(lambda x, w, ends: F.grouped_mm(x.bfloat16(), w.bfloat16().mT, offs=ends))
    agree(experts, x, weights, ends, tolerance=0.02, flops=2 * rows * 16 * 8)


def test_a_written_out_causal_mask_is_recognised():
    def causal(q, k, v):
        return attend(q, k, v, torch.arange(12)[:, None] >= torch.ones(12).cumsum(0) - 1)

    (layer,) = agree(causal, heads(12), heads(12) + 1, heads(12) - 1)
    assert layer.causal and layer.mask is None
