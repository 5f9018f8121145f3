"""Multiplying settings, whatever their units."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gpusim.config import Config, units

_QUANTITIES = (
    (units.parse_size, lambda size: units.format_size(round(size))),
    (units.parse_duration, units.format_duration),
    (units.parse_frequency, units.format_frequency),
)


def scaled(config: Config, factors: Mapping[str, float]) -> dict[str, Any]:
    """The settings that the factors change. A name does not, nor does halving one cycle."""
    settings = config.settings()
    products = {key: _times(key, settings[key], factor) for key, factor in factors.items()}
    return {key: value for key, value in products.items() if value != settings[key]}


def _times(key: str, value: Any, factor: float) -> Any:
    if isinstance(value, list):
        return [_times(key, each, factor) for each in value]
    if type(value) is int:
        return math.ceil(value * factor)
    if isinstance(value, float):
        return max(value * factor, 1.0) if key.startswith("tensor.") else value * factor
    for parse, spell in _QUANTITIES:
        with suppress(ValueError):
            return spell(parse(value) * factor)
    return value
