"""Walks an exported graph, and lowers one operator after another."""

import math
from dataclasses import replace
from typing import Any, Final

import torch

from gpusim.workloads.formulas.expression import loads
from gpusim.workloads.networks.file import MOST_ELEMENTS
from gpusim.workloads.networks.layer import Tensor, weight_range
from gpusim.workloads.pytorch import attention, movement, pointwise, products, reductions, searches  # noqa: F401
from gpusim.workloads.pytorch.builder import Builder
from gpusim.workloads.pytorch.export import operator_name, without_wrapper
from gpusim.workloads.pytorch.table import OPERATORS
from gpusim.workloads.pytorch.values import CannotLower, Origin, Value

# These change no value, or only its type, which the graph records.
_PASSIVE_ARGUMENTS: Final = {
    *("dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking", "implicit"),
    *("scale_grad_by_freq", "sparse", "sparse_grad"),
}
_DEFAULTS: Final = {"alpha": 1}  # Some overloads lack it.
_ASSERTIONS: Final = ("_assert", "sym_constrain_range")


class Lowering:
    """`refused` has the modules where an operator could not be lowered, by its name and the reason."""

    def __init__(self, program: Any) -> None:
        self.net = Builder()
        self.refused: dict[tuple[str, str], list[str]] = {}
        self.inputs: list[Value] = []  # One for each of the graph's, weights included.
        self.outputs: list[Value] = []
        self._values: dict[Any, Any] = {}
        self._specs = {spec.arg.name: spec for spec in program.graph_signature.input_specs}
        for node in program.graph.nodes:
            if node.op == "placeholder":
                self.inputs.append(self._values.setdefault(node, self._input(node)))
            elif node.op == "output":
                self._finish(node)
            elif node.op == "call_function" and not _is_assertion(node):
                self._values[node] = self._call(node)

    def _input(self, node: Any) -> Any:
        spec, example = self._specs[node.name], node.meta["val"]
        if not isinstance(example, torch.Tensor):
            return example
        tensor, is_weight = _tensor_like(example), spec.kind.name != "USER_INPUT"
        if is_weight and tensor.type == "float16":  # A vector may be a variance, so it is positive.
            tensor = tensor._replace(
                range=weight_range(math.prod(tensor.shape[1:]) or 1)
                if len(tensor.shape) > 1
                else (0.25, 0.75)
            )
        return self.net.add_input(without_wrapper(spec.target) if is_weight else node.name, tensor, is_weight)

    def _finish(self, node: Any) -> None:
        for result in node.all_input_nodes:
            if isinstance(value := self._values[result], Value):
                self.net.origin = Origin("copy", _module_of(result)[0])
                self.outputs.append(self.net.add_output(value))

    def _call(self, node: Any) -> Any:
        name, (module, module_class) = operator_name(node.target), _module_of(node)
        try:
            if name == "getitem":
                source, number = node.args
                name, result = operator_name(source.target), self._values[source][number]
                if result is None and node.users and _is_plain(node.meta.get("val")):
                    raise CannotLower(f"its output number {number + 1} is used")
            elif name not in OPERATORS:
                raise CannotLower
            else:
                kind = OPERATORS[name].kind
                is_in_norm = kind in ("elementwise", "reduction") and "Norm" in module_class
                self.net.origin = Origin("normalisation" if is_in_norm else kind, module)
                result = self._lower(name, node)
            return self._settled(result, node) if isinstance(result, Value) else result
        except CannotLower as reason:
            self.refused.setdefault((name, str(reason)), []).append(module or "the top module")
            for value in (self._values.get(each) for each in node.all_input_nodes):
                if isinstance(value, Value) and value.count <= MOST_ELEMENTS:
                    self.net.add_output(value)  # What leads up to it still runs.
            return self._stand_in(node.name, node.meta.get("val"))

    def _lower(self, name: str, node: Any) -> Any:
        operator, example = OPERATORS[name], node.meta["val"]
        first = example[0] if isinstance(example, list | tuple) else example
        tensors = [each.meta.get("val") for each in (node, *node.all_input_nodes)]
        if not all(
            _is_plain(each)
            for value in tensors
            for each in (value if isinstance(value, list | tuple) else [value])
        ):
            raise CannotLower("it has complex numbers, or a shape or a number that depends on the data")
        result = _tensor_like(first)
        arguments = {key: value for key, value in _DEFAULTS.items() if key in operator.parameters}
        for place, parameter in enumerate(node.target._schema.arguments):
            default = parameter.default_value
            given = node.args[place] if place < len(node.args) else node.kwargs.get(parameter.name, default)
            if (key := parameter.name if place else "x") in operator.parameters:
                arguments[key] = torch.fx.node.map_arg(given, self._values.__getitem__)
            elif given != default and key not in _PASSIVE_ARGUMENTS:
                raise CannotLower(f"it has {parameter.name}={given}")
        arguments |= {key: getattr(result, key) for key in ("shape", "type") if key in operator.parameters}
        if "x_strides" in operator.parameters:
            arguments["x_strides"] = node.args[0].meta["val"].stride()
        try:
            return operator.lower(self.net, **arguments)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            # ATen has thousands of overloads and corner cases. The user is to learn which one this is.
            raise CannotLower(f"gpusim fails on this use of {node.target}: {error!r}") from error

    def _settled(self, value: Value, node: Any) -> Value:
        """With its type, and stored if several operators would otherwise each compute it."""
        tensor = _tensor_like(node.meta["val"])
        if value.shape != tensor.shape:
            raise CannotLower(f"gpusim makes its result {list(value.shape)}, and not {list(tensor.shape)}")
        value = replace(value, type=tensor.type)
        if value.strided:
            return replace(value, origin=None)
        is_shared = sum(not _is_assertion(user) for user in node.users) > 1
        return self.net.stored(value) if is_shared and value.count and loads(value.expression) else value

    def _stand_in(self, name: str, example: Any) -> Any:
        """An input in place of a result, so that the walk can go on and name every such operator."""
        if isinstance(example, list | tuple):
            return [self._stand_in(name, each) for each in example]
        is_tensor = isinstance(example, torch.Tensor) and _is_plain(example)
        return self.net.add_input(name, _tensor_like(example)) if is_tensor else None


def _is_assertion(node: Any) -> bool:
    return operator_name(node.target).startswith(_ASSERTIONS)


def _is_plain(example: Any) -> bool:
    if not isinstance(example, torch.Tensor):
        return not isinstance(example, torch.SymInt | torch.SymFloat | torch.SymBool)
    return not example.is_complex() and all(isinstance(size, int) for size in example.shape)


def _tensor_like(example: Any) -> Tensor:
    type = "float16" if example.is_floating_point() else "uint8" if example.dtype == torch.bool else "int32"
    return Tensor(tuple(example.shape), type)


def _module_of(node: Any) -> tuple[str, str]:
    """The path and the class of the innermost module that ran it."""
    path, module_class = [("", ""), *node.meta.get("nn_module_stack", {}).values()][-1]
    return without_wrapper(path), str(module_class).rpartition(".")[2]
