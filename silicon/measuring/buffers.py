"""What a buffer holds before a launch, and a fingerprint of what it holds afterwards."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Spec = dict[str, Any]

FINGERPRINT_VALUES = 64


def generate(spec: Spec) -> Array:
    """Return the flat initial contents of a buffer; bfloat16 comes back as its uint16 bits."""
    init, n = spec["init"], math.prod(spec["shape"])
    rng = np.random.default_rng(init.get("seed", 0))
    values: Array
    match init["kind"]:
        case "zeros":
            values = np.zeros(n, np.int8)
        case "full":
            values = np.full(n, init["value"])
        case "arange":
            values = init.get("start", 0) + init.get("step", 1) * np.arange(n)
        case "uniform":
            values = rng.uniform(init["low"], init["high"], n)
        case "integers":
            values = rng.integers(init["low"], init["high"], n)
        case "offsets":
            values = np.concatenate([[0], np.cumsum(rng.integers(init["low"], init["high"], n - 1))])
        case "permutation":
            values = rng.permutation(n)
        case "cycle":
            order = rng.permutation(n)
            values = np.empty(n, np.int64)
            values[order] = np.roll(order, -1)
        case kind:
            raise ValueError(f"unknown init kind {kind!r}")
    if spec["dtype"] == "bfloat16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(spec["dtype"])


def as_numbers(data: Array, dtype: str) -> Array:
    return (data.astype(np.uint32) << 16).view(np.float32) if dtype == "bfloat16" else data


def fingerprint(data: Array, dtype: str) -> Spec:
    numbers = as_numbers(data, dtype)
    indices = sorted({i * 2654435761 % data.size for i in range(FINGERPRINT_VALUES)})
    return {
        "sha256": hashlib.sha256(data.tobytes()).hexdigest(),
        "sum": float(numbers.sum(dtype=np.float64)),
        "abs_sum": float(np.abs(numbers.astype(np.float64)).sum()),
        "indices": indices,
        "values": numbers[indices].tolist(),
    }
