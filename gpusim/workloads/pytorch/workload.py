"""`from_torch`: a PyTorch module as a network."""

import importlib.util
from collections.abc import Iterable, Mapping
from typing import Any, Final

from gpusim.config.yaml_reader import Document
from gpusim.errors import InputError
from gpusim.workloads.networks.network import Network
from gpusim.workloads.pytorch.table import OPERATORS

_SOURCE_NOTE: Final = (
    "from_torch lowered this model to gpusim's own kernels, and not to those of cuBLAS, cuDNN or PyTorch. "
    "It is one forward pass in eval mode, with f16 tensors and random values."
)


def from_torch(
    module: Any,
    example_inputs: Any,
    *,
    name: str | None = None,
    skip: str | Iterable[str] = (),
    simulate_once: bool = True,
) -> Network:
    """One forward pass of a PyTorch module as a workload, on gpusim's own kernels. It needs no GPU.

    Args:
        module: A torch.nn.Module. It may be on the meta device, as only the shapes of its weights are used.
        example_inputs: A tensor, a tuple of positional arguments, or a dict of keyword arguments.
        name: What tables and plots call it. The default is the module's class.
        skip: Operators that cannot be lowered, such as "_fft_r2c", to leave out. Each result names them.
        simulate_once: Whether the first of several identical layers stands for them all.
    """
    if importlib.util.find_spec("torch") is None:
        raise InputError(
            "from_torch needs PyTorch, and its CPU build will do. "
            "Run: pip install torch --index-url https://download.pytorch.org/whl/cpu"
        )
    import torch

    from gpusim.workloads.pytorch.export import export
    from gpusim.workloads.pytorch.graph import Lowering

    if not isinstance(module, torch.nn.Module):
        raise InputError(f"A {type(module).__name__} is not a model. Give a torch.nn.Module.")
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise InputError(f"name is {name!r:.60}. Give some text, or leave it out.")
    name = name or type(module).__name__
    lowering = Lowering(export(module, *_arguments(example_inputs), OPERATORS))
    notes = [_SOURCE_NOTE, *lowering.net.notes, *_skip_notes(name, lowering.refused, skip)]
    keys = lowering.net.document()
    if not any(layer.get("timed", True) for layer in keys["layers"]):
        raise InputError(f"{name} only takes views of its inputs, so there is no kernel to simulate.")
    network = Network(Document({"notes": notes, "simulate_once": simulate_once, **keys}, name), {})
    network.name = name
    return network


def _arguments(given: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(given, Mapping):
        return (), dict(given)
    return tuple(given) if isinstance(given, tuple | list) else (given,), {}


def _skip_notes(
    name: str, refused: Mapping[tuple[str, str], list[str]], skip: str | Iterable[str]
) -> list[str]:
    """Raises unless the user has named just the operators that were refused."""
    skipped = {str(each).removeprefix("aten.") for each in ([skip] if isinstance(skip, str) else skip)}
    operators = sorted({operator for operator, _ in refused})
    lines = {
        (operator, reason): f"{operator}, in {modules[0]}"
        + f" and {len(modules) - 1} more" * (len(modules) > 1)
        + f" ({reason})" * bool(reason)
        for (operator, reason), modules in refused.items()
    }
    if unnamed := [line for (operator, _), line in lines.items() if operator not in skipped]:
        raise InputError(
            f"{name} has operators that gpusim cannot lower:"
            + "".join(f"\n  {line}" for line in unnamed)
            + f"\nTo time the model without them, pass skip={operators}. "
            + "With a GPU, `gpusim capture` records any kernel."
        )
    if needless := sorted(skipped - {*operators}):
        raise InputError(
            f"skip names {', '.join(needless)}, but no such operator of {name} was refused. Leave it out."
        )
    return [f"These figures leave out the operator {line}." for line in lines.values()]
