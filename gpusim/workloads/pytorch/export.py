"""Has PyTorch export a module's graph, with the operators that gpusim lowers left whole."""

import copy
import io
import logging
import traceback
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch

from gpusim.errors import InputError

_WRAPPED = "model"  # What the wrapper adds in front of every path.
# An export leaves these whole unless it is asked.
_DECOMPOSED = (
    *("upsample_nearest1d", "upsample_nearest2d", "upsample_nearest3d", "_upsample_nearest_exact2d"),
    *("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d", "upsample_bicubic2d"),
    *("linalg_vector_norm", "grid_sampler_2d"),
)


def tensors_in(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """Also those inside objects that PyTorch cannot take apart, such as a cache of keys and values."""
    seen = set() if seen is None else seen
    if id(value) in seen or isinstance(value, type | torch.nn.Module):
        return
    seen.add(id(value))
    if isinstance(value, torch.Tensor):
        yield value
        return
    is_sequence = isinstance(value, list | tuple)
    parts = (
        value
        if is_sequence
        else (value if isinstance(value, Mapping) else getattr(value, "__dict__", {})).values()
    )
    for part in parts:
        yield from tensors_in(part, seen)


class _Wrapper(torch.nn.Module):  # type: ignore[misc]
    """Takes and returns plain tensors."""

    def __init__(self, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        super().__init__()
        self.model = model
        self._call: Callable[[], Any] = lambda: (args, kwargs)  # A closure hides them from the export.

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        examples = self._call()
        traced = {id(example): each for example, each in zip(tensors_in(examples), inputs, strict=True)}
        args, kwargs = copy.deepcopy(examples, traced)
        outputs = self.model(*args, **kwargs)
        # A call may leave its results in an argument, as it does with a cache.
        return tuple(
            each for each in tensors_in((outputs, args, kwargs)) if all(each is not own for own in inputs)
        )


def without_wrapper(path: str) -> str:
    return path.removeprefix(_WRAPPED).removeprefix(".")


@contextmanager
def _for_inference(module: Any) -> Iterator[None]:
    modes = [(each, each.training) for each in module.modules()]
    fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # It would make a whole encoder layer one operator.
    module.eval()
    # nn.Transformer would look at a mask's values, which an export does not have.
    trusting = patch(
        "torch.nn.modules.transformer._detect_is_causal_mask",
        lambda mask, is_causal=None, size=None: bool(is_causal),
        create=True,
    )
    try:
        with torch.no_grad(), trusting:
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
        for each, mode in modes:
            each.training = mode


@contextmanager
def _quietly() -> Iterator[None]:
    """PyTorch warns of its own deprecations as it exports, and prints the whole graph if it fails."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(level)


def _place_of(error: Exception) -> str:
    """The model's own line that was running."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename != __file__]
    own = [each for each in frames if not Path(each.filename).is_relative_to(Path(torch.__file__).parent)]
    return f" at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""


def export(module: Any, args: tuple[Any, ...], kwargs: dict[str, Any], whole: Collection[str]) -> Any:
    """An ExportedProgram with no operator that works in place."""
    is_meta = any(each.is_meta for each in module.parameters())
    inputs = tuple(each.to("meta") if is_meta else each for each in tensors_in((args, kwargs)))
    if not inputs:
        raise InputError("example_inputs holds no tensor. Give the arguments of one call of the module.")
    table = torch.export.default_decompositions()
    for operator in [each for each in table.keys() if operator_name(each) in whole]:  # noqa: SIM118 (It is no dict.)
        table.pop(operator)
    table.update(torch._decomp.get_decompositions([getattr(torch.ops.aten, name) for name in _DECOMPOSED]))
    with _for_inference(module), _quietly():
        try:
            return torch.export.export(
                _Wrapper(module, args, kwargs), inputs, strict=False
            ).run_decompositions(table)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"torch.export cannot trace {type(module).__name__}{_place_of(error)} "
                f"({type(error).__name__}: {cause}). "
                "Check that the module runs on these inputs, and that no branch depends on their values."
            ) from error


def operator_name(target: Any) -> str:
    """Such as "add" for aten.add.Tensor. Another library's operator keeps its prefix."""
    name = (
        str(target.overloadpacket)
        if hasattr(target, "overloadpacket")
        else getattr(target, "__name__", str(target))
    )
    return name.removeprefix("aten.")
