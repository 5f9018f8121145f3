"""Puts a network together. A value gets a layer only once something needs it in memory."""

import keyword
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

import numpy as np

from gpusim.emulator.arrays import Array
from gpusim.workloads.formulas.expression import Shape, loads, reshape, row_major, walk
from gpusim.workloads.formulas.formula import Formula
from gpusim.workloads.formulas.text import is_reserved, parse, spell
from gpusim.workloads.networks.file import MOST_ELEMENTS
from gpusim.workloads.networks.layer import Tensor
from gpusim.workloads.pytorch.values import CannotLower, Origin, Value, broadcast_shape, leading, undone

_LARGEST_CHAIN: Final = 400  # Nodes of an expression. A longer chain is cut.
_FEW_OUTPUTS, _MANY_TERMS, _MOST_PARTS = 64, 1 << 15, 256  # Such a reduction takes two kernels.
_MOST_CONSTANT_TERMS: Final = 1 << 27


class Builder:
    def __init__(self) -> None:
        self.origin = Origin("copy", "")  # Of the operator that is being lowered.
        self.tensors: dict[str, Tensor] = {}
        self.notes: dict[str, None] = {}  # What the lowering had to assume.
        self._inputs: list[str] = []
        self._weights: set[str] = set()
        self._layers: dict[str, dict[str, Any]] = {}
        self._formulas: dict[str, Formula] = {}
        self._computed: dict[Formula, str] = {}
        self._needed: set[str] = set()

    def add_input(self, wanted_name: str, tensor: Tensor, is_weight: bool = False) -> Value:
        name = self._define(wanted_name, tensor, check=False)
        self._inputs.append(name)
        self._weights |= {name} if is_weight else set()
        return Value.stored(name, tensor.shape, tensor.type)

    def add_layer(self, op: str, shape: Shape, reads: Sequence[str], **keys: Any) -> Value:
        """Keys that are None are left out."""
        self._needed.update(reads)
        name = self._add(op, Tensor(shape), self.origin, keys)
        self._needed.add(name)
        return Value.stored(name, shape)

    def add_output(self, value: Value) -> Value:
        value = self.stored(value) if value.count else value
        self._needed.update(each.tensor for each in loads(value.expression))
        return value

    def document(self) -> dict[str, Any]:
        """The inputs and the layers of a network file, without those that nothing turned out to need."""
        needed = set(self._needed)
        for name in reversed(self._formulas):
            needed.update(self._formulas[name].tensors if name in needed else ())
        inputs = {name: _input_keys(self.tensors[name]) for name in self._inputs if name in needed}
        return {"inputs": inputs, "layers": [keys for name, keys in self._layers.items() if name in needed]}

    def compute(self, formula: str, /, **operands: Value | float) -> Value:
        """Element by element, with broadcasting."""
        values = {name: Value.of(each) for name, each in operands.items()}
        for name, value in values.items():
            if len(re.findall(rf"\b{name}\b", formula)) * len([*walk(value.expression)]) > _LARGEST_CHAIN:
                values[name] = self.stored(value)
        shape = broadcast_shape([*values.values()])
        expression = parse(
            formula, {name: each.expanded(shape).expression for name, each in values.items()}, {}
        )
        return Value(shape, expression, leading([*(each.origin for each in values.values()), self.origin]))

    def reshaped(self, value: Value, shape: Sequence[int]) -> Value:
        if not value.count:
            return replace(value, shape=tuple(shape))
        if (expression := reshape(value.expression, value.shape, tuple(shape))) is None:
            return Value.stored(self.packed(value), tuple(shape), value.type)
        return replace(value, shape=tuple(shape), expression=expression)

    def stored(self, value: Value) -> Value:
        """As a plain view of a tensor, laid out like those that it reads."""
        if value.strided and self.tensors[value.strided[0]].type == value.type:
            return value
        order = value.memory_order()
        laid = value.permuted(*order)
        return Value.stored(self.packed(laid), laid.shape, value.type).permuted(*undone(order))

    def packed(self, value: Value, *, exact: bool = False, ahead: bool = False) -> str:
        """A tensor with just these elements, in row-major order, and if `exact`, with this shape.

        With `ahead`, weights that only need rearranging have that done before the run.
        """
        if value.strided and value.strided[1] == row_major(value.shape):
            name, tensor = value.strided[0], self.tensors[value.strided[0]]
            fits = tensor.shape == value.shape if exact else math.prod(tensor.shape) == value.count
            if fits and tensor.type == value.type:
                return name
        formula = Formula(value.expression, value.shape, type=value.type)
        is_timed = not (ahead and self.is_weight(value))
        return self._add_formula(formula, value.origin or self.origin._replace(kind="copy"), is_timed)

    def operand(self, value: Value) -> dict[str, Any]:
        """The keys that make it a layer's main input."""
        name = self.packed(value)
        return {"input": name, "reshape": None if self.tensors[name].shape == value.shape else [*value.shape]}

    def is_weight(self, value: Value) -> bool:
        """Whether it is only the model's own tensors or numbers, moved about."""
        is_computed = value.origin is not None and value.origin.kind != "copy"
        return not is_computed and all(each.tensor in self._weights for each in loads(value.expression))

    def reduced(self, value: Value, dims: Sequence[int], how: str = "sum", flops: int | None = None) -> Value:
        """The reduced axes keep a size of 1."""
        axes = {value.axis(dim) for dim in dims} & {*range(value.rank)}
        kept, over = (
            [axis for axis in value.memory_order() if (axis in axes) == each] for each in (False, True)
        )
        laid = value.permuted(*kept, *over)
        shape, terms = laid.shape[: len(kept)], laid.shape[len(kept) :]
        if math.prod(shape) < _FEW_OUTPUTS and math.prod(terms) > _MANY_TERMS:
            laid, flops = self._partly_reduced(laid, shape, how, flops), None
            terms = laid.shape[len(kept) :]
        name = self._add_reduction(laid, len(kept), how, flops)
        result = Value.stored(name, (*shape, *[1] * len(over)), self.tensors[name].type)
        return result.permuted(*undone(kept + over))

    def constant(self, value: Value) -> Array | None:
        """Its elements, if they follow from the shapes alone, as a causal mask's do."""
        known: dict[str, Array] = {}

        def values_of(formula: Formula | None) -> Array | None:
            if formula is None or math.prod(formula.shape + formula.over) > _MOST_CONSTANT_TERMS:
                return None
            for name in (each for each in formula.tensors if each not in known):
                if (found := values_of(self._formulas.get(name))) is None:
                    return None
                known[name] = found.astype(self.tensors[name].type)
            return formula.values(known.__getitem__, np.arange(math.prod(formula.shape))).reshape(
                formula.shape
            )

        return values_of(Formula(value.expression, value.shape, type=value.type))

    def _partly_reduced(self, laid: Value, shape: Shape, how: str, flops: int | None) -> Value:
        """[*shape, parts], so that more than a few blocks have work."""
        terms = [size for size in laid.shape[len(shape) :] if size > 1]
        most = min(_MOST_PARTS, math.isqrt(math.prod(terms)))
        parts = max(count for count in range(1, most + 1) if terms[0] % count == 0)
        split = self.reshaped(laid, [*shape, parts, terms[0] // parts, *terms[1:]])
        name = self._add_reduction(split, len(shape) + 1, how, flops)
        return Value.stored(name, (*shape, parts), self.tensors[name].type)

    def _add_reduction(self, laid: Value, kept: int, how: str, flops: int | None) -> str:
        type = "int32" if laid.type == "uint8" else laid.type
        shape, over = laid.shape[:kept], laid.shape[kept:]
        formula = Formula(laid.expression, shape, over, how if over else "sum", type)
        return self._add_formula(formula, self.origin, True, flops)

    def _add_formula(self, formula: Formula, origin: Origin, is_timed: bool, flops: int | None = None) -> str:
        if formula in self._computed and flops is None:
            return self._computed[formula]
        if not all(formula.over):
            raise CannotLower("it reduces an empty tensor")
        laid = Value(formula.shape + formula.over, formula.expression)
        laid = laid if formula.shape else laid.expanded((1, *laid.shape))  # A layer has at least one axis.
        keys = {
            "formula": spell(laid.expression),
            "shape": [*formula.shape] or [1],
            "over": [*formula.over] or None,
            "reduce": formula.reduce if formula.over else None,
            "type": None if formula.type == "float16" else formula.type,
            "timed": None if is_timed else False,
            "flops": flops,
        }
        name = self._computed[formula] = self._add(
            "formula", Tensor(formula.shape, formula.type), origin, keys
        )
        self._formulas[name] = formula
        self._weights |= set() if is_timed else {name}
        self._needed |= {name} if flops else set()
        return name

    def _add(self, op: str, tensor: Tensor, origin: Origin, keys: Mapping[str, Any]) -> str:
        stem = origin.module + "_copy" * (origin.kind == "copy") if origin.module else origin.kind
        name = self._define(stem, tensor)
        every = {"name": name, "op": op, **keys, "module": origin.module or None, "kind": origin.kind}
        self._layers[name] = {key: value for key, value in every.items() if value is not None}
        return name

    def _define(self, wanted: str, tensor: Tensor, check: bool = True) -> str:
        """Under a name that a formula can use."""
        if check and not 0 < math.prod(tensor.shape) <= MOST_ELEMENTS:
            raise CannotLower(
                f"it needs a tensor of {list(tensor.shape)}, and gpusim's have 1 to 2^31 - 1 elements"
            )
        name = stem = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        if stem[0].isdigit() or keyword.iskeyword(stem) or is_reserved(stem):
            name = stem = f"_{stem}"
        count = 1
        while name in self.tensors:
            count += 1
            name = f"{stem}_{count}"
        self.tensors[name] = tensor._replace(shape=tensor.shape or (1,))
        return name


def _input_keys(tensor: Tensor) -> Any:
    keys: dict[str, Any] = {"shape": [*tensor.shape]}
    keys |= {} if tensor.type == "float16" else {"type": tensor.type}
    keys |= {"range": [float(f"{each:.3g}") for each in tensor.range]} if tensor.range else {}
    return keys if len(keys) > 1 else keys["shape"]
