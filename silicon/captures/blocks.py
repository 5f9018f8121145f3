"""Runs small pieces of PyTorch work, each once to warm up and once between the profiler's start and stop.

python silicon/captures/blocks.py NAME ...

A piece gives its step, and the tensors that it has beforehand. Each prints the bytes of those and of all that
the step allocates.
"""

import sys

import torch
from torch import nn
from torch.nn import functional as F

PIECES = {}


def piece(function):
    PIECES[function.__name__] = function
    return function


def both_ways(model, *shape, dtype=torch.float32, layout=torch.contiguous_format, call=None):
    model = model.to("cuda", dtype).to(memory_format=layout)
    x = torch.randn(shape).to("cuda", dtype, memory_format=layout).requires_grad_()
    forward = call or model
    with torch.no_grad():
        gradient = torch.randn_like(forward(x))

    def step():
        model.zero_grad()
        x.grad = None
        with torch.cuda.nvtx.range("forward"):
            y = forward(x)
        with torch.cuda.nvtx.range("backward"):
            y.backward(gradient)

    return step, [*model.parameters(), x, gradient]


@piece
def transformer():
    layer = nn.TransformerEncoderLayer(384, 6, 1536, activation="gelu", batch_first=True, norm_first=True)
    return both_ways(layer, 1, 256, 384, dtype=torch.bfloat16)


@piece
def resnet():
    from torchvision.models.resnet import BasicBlock

    return both_ways(BasicBlock(64, 64), 1, 64, 40, 40)


@piece
def resnet16():
    from torchvision.models.resnet import BasicBlock

    return both_ways(BasicBlock(128, 128), 1, 128, 28, 28, dtype=torch.half, layout=torch.channels_last)


@piece
def transformer32():
    return both_ways(nn.TransformerEncoderLayer(128, 2, 512, batch_first=True), 1, 128, 128)


@piece
def bert_layer():
    """One layer of a whole model, whose other weights share its allocations."""
    import transformers as hf

    model = hf.BertModel(hf.BertConfig()).to("cuda", torch.half).eval().requires_grad_(False)
    x = model(torch.randint(30_000, (1, 128), device="cuda")).last_hidden_state
    return lambda: model.encoder.layer[5](x), [*model.encoder.layer[5].parameters(), x]


@piece
def lstm():
    model = nn.LSTM(64, 64)
    return both_ways(model, 4, 16, 64, call=lambda x: model(x)[0])


@piece
def language_model():
    """An embedding, cross-entropy, clipping and a step of Adam."""
    model = nn.Sequential(nn.Embedding(500, 64), nn.RMSNorm(64), nn.Linear(64, 500)).cuda()
    optimiser, tokens = torch.optim.AdamW(model.parameters()), torch.randint(500, (129,), device="cuda")

    def step():
        optimiser.zero_grad()
        F.cross_entropy(model(tokens[:-1]), tokens[1:]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()

    return step, [tokens, *3 * list(model.parameters())]  # Adam has two moments of each.


@piece
def mobilenet():
    from torchvision.models.mobilenetv2 import InvertedResidual

    model = nn.Sequential(InvertedResidual(16, 24, 2, 4), nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1))
    return both_ways(model, 2, 16, 28, 28, dtype=torch.half)


@piece
def convolution():
    """Wide enough for Hopper's own kernels."""
    model = nn.Conv2d(128, 256, 3, padding=1, bias=False)
    return both_ways(model, 8, 128, 14, 14, dtype=torch.bfloat16, layout=torch.channels_last)


@piece
def compiled():
    """Triton's kernels."""
    model = nn.Sequential(nn.LayerNorm(256), nn.GELU(), nn.Softmax(-1))
    return both_ways(model, 128, 256, call=torch.compile(model))


@piece
def streams():
    a, b, side = *torch.randn(2, 256, 256, device="cuda").half(), torch.cuda.Stream()

    def step():
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            left = (a @ b).tanh()
        right = (b @ a.T).sigmoid()
        torch.cuda.current_stream().wait_stream(side)
        return left + right

    return step, [a, b]


@piece
def algorithms():
    x, keys = torch.randn(16, 512, device="cuda"), torch.randint(100, (8192,), device="cuda")

    def step():
        x.topk(8), x.cumsum(1), x.argmax(1), x.median(1), x.softmax(1).multinomial(2), x[x > 1]
        keys.sort(), keys.unique(), keys.bincount(), x.new_zeros(100).index_add_(0, keys, x.ravel())

    return step, [x, keys]


@piece
def libraries():
    """cuFFT, cuSOLVER, cuSPARSE, and cuBLAS in other types."""
    x = torch.randn(64, 64, device="cuda")
    square, sparse = x @ x.T + torch.eye(64, device="cuda"), x.relu().to_sparse_csr()
    small, narrow, one = x.to(torch.int8), x.to(torch.float8_e4m3fn), x.new_ones(())

    def step():
        torch.fft.irfft2(torch.fft.rfft2(x)), torch.linalg.cholesky(square), torch.linalg.solve(square, x)
        sparse @ x, sparse @ x[0], x @ x[0], x.double() @ x.double(), x.cfloat() @ x.cfloat()
        torch._int_mm(small, small.T), torch._scaled_mm(narrow, narrow.T, one, one, out_dtype=torch.half)

    return step, [x, square, small, narrow]


def run(name):
    torch.manual_seed(0)
    step, tensors = PIECES[name]()
    step()
    torch.cuda.synchronize()
    before = torch.cuda.memory_stats()["allocated_bytes.all.allocated"]
    torch.cuda.profiler.start()
    with torch.cuda.nvtx.range(name):
        step()
    torch.cuda.synchronize()
    torch.cuda.profiler.stop()
    made = torch.cuda.memory_stats()["allocated_bytes.all.allocated"] - before
    print("tensor bytes", made + sum(each.nbytes for each in tensors))


if __name__ == "__main__":
    for each in sys.argv[1:]:
        run(each)
