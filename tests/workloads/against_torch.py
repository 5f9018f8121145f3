"""Runs a lowered module on its real weights and inputs, and compares the outputs with PyTorch's own."""

import math

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import gpusim
from gpusim.config.yaml_reader import Document
from gpusim.workloads.formulas.formula import Formula
from gpusim.workloads.launch.buffers import Buffer
from gpusim.workloads.model import Plan
from gpusim.workloads.networks.network import Network
from gpusim.workloads.pytorch.export import export, tensors_in
from gpusim.workloads.pytorch.graph import Lowering
from gpusim.workloads.pytorch.table import OPERATORS


class Calling(torch.nn.Module):
    def __init__(self, function, **modules):
        super().__init__()
        self.function, self.parts = function, torch.nn.ModuleDict(modules)

    def forward(self, *inputs):
        return self.function(*inputs, **self.parts)


def counted(module, *args, **kwargs):
    """The outputs, and PyTorch's count of FLOPs. It has none for the CPU's fused kernels."""
    with (
        sdpa_kernel(SDPBackend.MATH),
        torch.backends.mkldnn.flags(False, allow_tf32=None),
        FlopCounterMode(display=False) as counter,
    ):
        outputs = module.eval()(*args, **kwargs)
    return list(tensors_in(outputs)), counter.get_total_flops()


def by_numpy(network, arrays):
    """Each layer's own reference, which is what the emulator checks its kernel against."""
    for layer in network._file.layers:
        tensor = network._file.tensors[layer.name]
        arrays[layer.name] = np.zeros(tensor.shape, tensor.type)
        rows, columns = np.arange(math.prod(tensor.shape[:-1])), np.arange(tensor.shape[-1])
        if layer.op == "formula":
            values = layer._parsed.values(arrays.__getitem__, np.arange(len(rows) * len(columns)))
        else:
            values = layer._expected(arrays.__getitem__, rows, columns)
        with np.errstate(over="ignore"):
            arrays[layer.name][:] = values.reshape(tensor.shape)
    return arrays


def by_emulator(network, arrays, config):
    plan = Plan(gpusim.load_config(config))
    network._add(plan, network._file.layers)
    plan.buffers |= {name: Buffer.of(array) for name, array in arrays.items() if name in plan.buffers}
    return arrays | network._workload_of(plan).outputs(plan.config)


def agree(module, *args, on=None, tolerance=0.005, flops=None, **kwargs):
    """In the emulator if `on` names a GPU. `flops` is for what PyTorch does not count. Returns the layers."""
    module = module if isinstance(module, torch.nn.Module) else Calling(module)
    program = export(module, args, kwargs, OPERATORS)
    lowering, arrays = Lowering(program), {}
    assert not lowering.refused, lowering.refused
    network = Network(Document(lowering.net.document(), "test"), {})
    given, own = tensors_in((args, kwargs)), program.state_dict | program.constants
    for spec, value in zip(program.graph_signature.input_specs, lowering.inputs, strict=True):
        tensor = own[spec.target] if spec.target else next(given)
        arrays[value.strided[0]] = np.atleast_1d(tensor.detach().numpy().astype(value.type, order="C"))
    arrays = by_emulator(network, arrays, on) if on else by_numpy(network, arrays)

    expected, count = counted(module, *args, **kwargs)
    assert network.flops == (flops or count)
    for value, tensor in zip(lowering.outputs[-len(expected) :], expected, strict=True):
        found = Formula(value.expression, value.shape).values(arrays.__getitem__, np.arange(value.count))
        right = tensor.detach().double().numpy()
        largest = np.abs(right[np.isfinite(right)]).max()
        np.testing.assert_allclose(found.reshape(value.shape), right, atol=tolerance * largest)
    return network._file.layers
