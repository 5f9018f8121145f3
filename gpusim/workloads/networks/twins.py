"""Finds the layers that do the same work, of which only the first is simulated."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Final

from gpusim.config import Config
from gpusim.emulator.memory import GLOBAL_BASE, MAX_BYTES
from gpusim.trace.block import Block
from gpusim.trace.kernel import Kernel, Span, Trace, Twin
from gpusim.workloads.launch.workload import LaunchWorkload
from gpusim.workloads.networks.file import NetworkFile

_UNUSED_ADDRESSES: Final = GLOBAL_BASE + MAX_BYTES
_ALIGNMENT: Final = 512


def first_twins(file: NetworkFile, config: Config) -> dict[str, str]:
    """For each timed layer, the first one that does the same, with the same inputs likely to be in the L2."""
    if not file.simulate_once:
        return {name: name for name in file.placements}
    capacity = config.l2.size if config.l2.between_kernels == "warm" else -1
    firsts: dict[Hashable, str] = {}
    last_used: dict[str, int] = {}
    found, traffic = {}, 0
    for layer in (each for each in file.layers if each.name in file.placements):
        reads = layer.reads()
        inputs = [
            (
                reads.index(name),
                tensor.shape,
                tensor.type,
                name in last_used and traffic - last_used[name] < capacity,
            )
            for name, tensor in zip(reads, map(file.tensors.__getitem__, reads), strict=True)
        ]
        found[layer.name] = firsts.setdefault((layer.work(), file.shapes[layer.name], *inputs), layer.name)
        used = dict.fromkeys((*reads, layer.name), traffic)
        last_used |= used
        traffic += sum(file.tensors[name].size for name in used)
    return found


class _Relabelled(Kernel):
    def __init__(self, kernel: Kernel, label: str) -> None:
        super().__init__(replace(kernel.header, label=label), kernel.origin)
        self.instructions, self.notes, self._kernel = kernel.instructions, kernel.notes, kernel

    def blocks(self, numbers: Sequence[int] | None = None) -> Iterator[Block]:
        return self._kernel.blocks(numbers)

    def out_of_turn(self) -> Kernel:
        return _Relabelled(self._kernel.out_of_turn(), self.header.label)

    def fingerprint(self) -> str:
        return self._kernel.fingerprint()


def with_twins(file: NetworkFile, distinct: LaunchWorkload, config: Config) -> Trace:
    """A kernel for every timed layer, from a workload that has only the first of each kind."""
    trace, firsts = distinct.trace(config), first_twins(file, config)
    kernels = {each.header.label: each for each in trace.kernels}
    numbers = {name: number for number, name in enumerate(firsts, 1)}
    addresses, unused = distinct.session(config).addresses(), _UNUSED_ADDRESSES
    twins = {}
    for layer in (each for each in file.layers if each.name in firsts):
        first = firsts[layer.name]
        sizes = {name: file.tensors[name].size for name in layer.reads()}
        for name, buffer in distinct.buffers.items():  # The weights that are a layer's own.
            if name.startswith(f"{first}."):
                sizes[layer.name + name.removeprefix(first)] = buffer.size
        sizes[layer.name] = file.tensors[layer.name].size
        for name in (each for each in sizes if each not in addresses):  # No simulated layer touches these.
            addresses[name] = unused
            unused += -(-sizes[name] // _ALIGNMENT) * _ALIGNMENT
        spans = tuple(Span(addresses[name], size, name == layer.name) for name, size in sizes.items())
        twins[numbers[layer.name]] = Twin(numbers[first], spans)
    commands = [kernels.get(name) or _Relabelled(kernels[first], name) for name, first in firsts.items()]
    return replace(trace, commands=[*commands], twins=twins)
