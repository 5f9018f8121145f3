"""What a result remembers of the GPU that produced it."""

from dataclasses import dataclass
from typing import Any

from gpusim.config import Config
from gpusim.config.derived import dram_bandwidth, pipe_peak, tensor_peak


@dataclass(frozen=True)
class Gpu:
    """Plain data, so that a saved result still opens after the config schema has changed."""

    name: str
    settings: dict[str, Any]  # The whole config, as its YAML file would hold it.
    sm_count: int
    warp_slots: int  # Of the whole chip.
    dram_bandwidth: float  # Bytes a second.
    peaks: dict[str, float]  # Operations a second, under "fp32", "tensor f16_f32" and so on.


def describe_gpu(config: Config) -> Gpu:
    peaks = {pipe: pipe_peak(config, pipe) for pipe in ("fp16", "fp32", "fp64")}
    for types in config.tensor:
        peaks[f"tensor {types}"] = tensor_peak(config, types)
        peaks[f"tensor {types} sparse"] = tensor_peak(config, types, sparse=True)
    return Gpu(
        name=config.name,
        settings=config.model_dump(mode="json"),
        sm_count=config.sm.count,
        warp_slots=config.sm.count * config.sm.max_warps,
        dram_bandwidth=dram_bandwidth(config),
        peaks={name: peak for name, peak in peaks.items() if peak},
    )
