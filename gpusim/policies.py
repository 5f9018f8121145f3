"""The policies that a configuration can name, and how to add your own."""

from collections.abc import Callable
from typing import Any, TypeVar

from gpusim.config.schema import Architecture
from gpusim.errors import InputError
from gpusim.hardware.cache import Fifo, Lru, Random, Replacement
from gpusim.hardware.dram_model import DramModel, FrFcfs
from gpusim.hardware.hashing import AddressHash, Mix, Modulo
from gpusim.hardware.policies import Policies
from gpusim.hardware.scheduler import (
    GreedyThenOldest,
    GreedyThenYoungest,
    LooseRoundRobin,
    Scheduler,
    TwoLevel,
)

__all__ = ["AddressHash", "DramModel", "Replacement", "Scheduler", "register"]

Policy = TypeVar("Policy", bound=type)

_BUILT_IN: dict[type, dict[str, type]] = {
    Scheduler: {
        "gty": GreedyThenYoungest,
        "gto": GreedyThenOldest,
        "lrr": LooseRoundRobin,
        "two-level": TwoLevel,
    },
    Replacement: {"lru": Lru, "fifo": Fifo, "random": Random},
    AddressHash: {"mix": Mix, "modulo": Modulo},
    DramModel: {"fr-fcfs": FrFcfs, "fcfs": DramModel},
}
_registered: dict[type, dict[str, type]] = {base: {} for base in _BUILT_IN}


def register(name: str) -> Callable[[Policy], Policy]:
    """Class decorator: let configurations use a Scheduler, Replacement, AddressHash or DramModel by name.

    Registering a name again replaces the class, so a notebook cell can be edited and run again.
    """
    if not isinstance(name, str):
        raise InputError('register needs a name: write @gpusim.register("my-policy") above the class.')

    def add(policy: Policy) -> Policy:
        base = next((base for base in _BUILT_IN if issubclass(policy, base)), None)
        if base is None:
            bases = ", ".join(f"gpusim.{base.__name__}" for base in _BUILT_IN)
            raise InputError(f"{policy.__name__} must be a subclass of one of {bases}.")
        if _spelling(name) in _BUILT_IN[base]:
            raise InputError(f"{name!r} is the name of a built-in {base.__name__}. Choose another.")
        _registered[base][name] = policy
        return policy

    return add


def _spelling(name: str) -> str:
    return name.lower().replace("_", "-")


def _settings(config: Architecture) -> list[tuple[str, type, str]]:
    """In the order of the fields of Policies."""
    return [
        ("sm.scheduler", Scheduler, config.sm.scheduler),
        ("l1.replacement", Replacement, config.l1.replacement),
        ("l2.replacement", Replacement, config.l2.replacement),
        ("l2.hash", AddressHash, config.l2.hash),
        ("dram.model", DramModel, config.dram.model),
    ]


def check_policies(config: Architecture) -> Policies:
    """The classes that a configuration names."""
    classes: list[Any] = []
    for key, base, name in _settings(config):
        policy = _registered[base].get(name) or _BUILT_IN[base].get(_spelling(name))
        if policy is None:
            known = ", ".join([*_BUILT_IN[base], *_registered[base]])
            raise InputError(
                f"{config.name}: {key} is {name!r}, which is not a known policy. Use one of {known}, "
                f"or register your own gpusim.{base.__name__} with @gpusim.register({name!r})."
            )
        classes.append(policy)
    return Policies(*classes)


def custom_policies(config: Architecture) -> dict[str, type]:
    """The user's own classes among those, by name."""
    return {name: _registered[base][name] for _, base, name in _settings(config) if name in _registered[base]}
