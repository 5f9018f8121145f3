"""The element types, under cutlass_profiler's names."""

from typing import Any, Final, NamedTuple

import numpy as np

from gpusim.workloads.launch.buffers import DTYPES


class Element(NamedTuple):
    cpp: str
    dtype: "np.dtype[Any]"
    family: str  # Its name in a config's `tensor` section.
    accumulators: tuple[str, ...] = ()  # As an input. The first of each is the default.
    outputs: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return self.dtype.itemsize

    @property
    def epsilon(self) -> float:
        return 0.0 if self.dtype.kind == "i" else float(np.spacing(self.dtype.type(1)))


_WIDER: Final = ("f32", "f16", "bf16")
ELEMENTS: Final = {
    "f16": Element("half_t", DTYPES["float16"], "f16", ("f32", "f16"), ("f16", "f32")),
    "bf16": Element("bfloat16_t", DTYPES["bfloat16"], "bf16", ("f32",), ("bf16", "f32")),
    "tf32": Element("tfloat32_t", DTYPES["float32"], "tf32", ("f32",), ("f32",)),
    "f32": Element("float", DTYPES["float32"], "tf32", ("f32",), ("f32",)),
    "f64": Element("double", DTYPES["float64"], "f64", ("f64",), ("f64",)),
    "s8": Element("int8_t", DTYPES["int8"], "s8", ("s32",), ("s32",)),
    "fe4m3": Element("float_e4m3_t", DTYPES["float8_e4m3fn"], "fp8", ("f32",), _WIDER),
    "fe5m2": Element("float_e5m2_t", DTYPES["float8_e5m2"], "fp8", ("f32",), _WIDER),
    "s32": Element("int32_t", DTYPES["int32"], "s32"),
}
INPUTS: Final = tuple(name for name, each in ELEMENTS.items() if each.accumulators)
