"""Chooses between a kernel's control bits and the scoreboard."""

import functools

from gpusim.config import Config
from gpusim.config.derived import mma_shapes
from gpusim.config.loading import nearest_preset
from gpusim.errors import InputError
from gpusim.hardware.dependences import ControlBits, Dependences, Scoreboard
from gpusim.isa.opcode import Opcode
from gpusim.trace.kernel import Kernel


def choose_dependences(kernel: Kernel, config: Config) -> tuple[Dependences, str]:
    """The policy, and a note if control bits were passed over."""
    setting = config.sm.dependences
    has_bits = bool(kernel.instructions) and all(each.control is not None for each in kernel.instructions)
    if setting == "control_bits" and not has_bits:
        raise InputError(
            f"{kernel.origin}: sm.dependences is control_bits, but this trace has none. "
            "Set it to auto, or give the trace its cubin."
        )
    if setting != "auto" or not has_bits:
        return (ControlBits() if setting == "control_bits" else Scoreboard()), ""

    version = kernel.header.binary_version
    if version // 10 != config.compute_capability // 10 or version > config.compute_capability:
        return Scoreboard(), f"The stall counts of sm_{version} code do not hold on {config.name}."
    compiled_for = _compiled_latencies(config.compute_capability)
    used = ("sm.", *{_setting(each.opcode) for each in kernel.instructions})
    changed = [
        key
        for key, cycles in _fixed_latencies(config).items()
        if key.startswith(used) and compiled_for.get(key) != cycles
    ]
    if changed:
        return Scoreboard(), (
            f"The compiled stall counts would hide the change to {changed[0]}, so the scoreboard is used. "
            "To compare like with like, set sm.dependences to scoreboard in the baseline too."
        )
    return ControlBits(), ""


def _setting(opcode: Opcode) -> str:
    """The part of a config that holds this opcode's latency."""
    mma = opcode.mma
    return f"pipes.{opcode.unit.value}." if mma is None else f"tensor.{mma.inputs}_{mma.accumulator}."


@functools.cache
def _compiled_latencies(compute_capability: int) -> dict[str, int]:
    return _fixed_latencies(nearest_preset(compute_capability))


def _fixed_latencies(config: Config) -> dict[str, int]:
    """The latencies that a compiler covers with stall counts."""
    latencies = {f"pipes.{name}.latency": pipe.latency for name, pipe in config.pipes if not pipe.queue}
    for types in config.tensor:
        for shape, timing in mma_shapes(config, types).items():
            latencies[f"tensor.{types}.{shape}.latency"] = timing.latency
    return latencies | {"sm.predicate_latency": config.sm.predicate_latency}
