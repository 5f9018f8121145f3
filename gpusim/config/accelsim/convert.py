"""Accel-Sim's options as a config file that extends the nearest preset."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gpusim.config.accelsim.options import Option, read_options
from gpusim.config.accelsim.rules import RULES
from gpusim.config.config import Config, dump_yaml
from gpusim.config.layers import overlay
from gpusim.config.loading import nearest_preset
from gpusim.config.units import parse_compute_capability
from gpusim.config.validation import validate
from gpusim.config.yaml_reader import Document, StrPath
from gpusim.errors import InputError
from gpusim.files import user_path

PACKED_OPTIONS_NOTE = (
    "Of the cache options, only the size, ways and replacement carry over, and of the DRAM timings only "
    "nbk, RCD, RP, RC, RRD and CL."
)
LATENCY_NOTE = (
    "Pipe latencies are copied as they are. Accel-Sim adds its pipeline's stages to them, whereas here they "
    "are the whole wait of a dependent instruction. Delete those lines to get the preset's."
)
OLDEST_MODELLED = 70


class Imported(NamedTuple):
    yaml: str
    left_out: list[str]  # The options that have no part in it.
    notes: list[str]


def convert(paths: Sequence[StrPath], name: str | None = None) -> Imported:
    options = read_options(paths)
    settings: dict[str, Any] = {}
    sources: dict[str, list[Option]] = {}
    used: set[str] = set()
    for rule in RULES:
        if all(each in options for each in rule.options):
            given = [options[each] for each in rule.options]
            for key, value in rule.settings(*given).items():
                settings[key], sources[key] = value, given
                used.update(rule.options)
    if "sm.count" not in settings:
        raise InputError(
            f"{', '.join(map(str, paths))}: -gpgpu_n_clusters or -gpgpu_n_cores_per_cluster is missing. "
            "Give gpgpusim.config as well as trace.config."
        )

    name = name or user_path(paths[0]).resolve().parent.name or "imported"
    base = _base(settings, sources)
    if settings["sm.count"] != base.sm.count:  # Or the preset's ports would cap a larger chip.
        settings["sm.gpcs"] = max(1, round(base.sm.gpcs * settings["sm.count"] / base.sm.count))
        sources["sm.gpcs"] = sources["sm.count"]
    origins = {(key,): f"{given[0].place}: {given[0].name}" for key, given in sources.items()}
    top = Document({"name": name, **settings}, str(paths[0]), dict(origins.items()))
    config = validate(Config, overlay(Document(base.model_dump(mode="json"), base.name), top))

    notes = [f"What Accel-Sim's options do not say comes from the {base.name} preset.", PACKED_OPTIONS_NOTE]
    has_latencies = any(key.startswith("pipes.") for key in settings)
    notes.append(LATENCY_NOTE if has_latencies else "No pipe timings were found. Give trace.config too.")
    if config.compute_capability < OLDEST_MODELLED:
        notes.append("This GPU is older than Volta. It gets its own sizes, but the design of Volta's SM.")
    notes += _incomplete_rules(options, used)
    left_out = [option for option in options.values() if option.name not in used]
    lines = [
        "# Imported from Accel-Sim's options. Each line names those that it comes from.",
        dump_yaml({"version": 1, "extends": base.name, "name": name}),
        *_setting_lines(settings, sources, list(base.settings())),
        "\n# Not carried over:",
        *(f"#   {option.name} {json.dumps(option.text)[1:-1]}" for option in left_out),
    ]
    return Imported("\n".join(lines) + "\n", [option.name for option in left_out], notes)


def _base(settings: Mapping[str, Any], sources: Mapping[str, list[Option]]) -> Config:
    try:
        return nearest_preset(parse_compute_capability(settings.get("compute_capability", 70)))
    except ValueError as error:
        raise sources["compute_capability"][0].error(f"{error}.") from None


def _incomplete_rules(options: Mapping[str, Option], used: set[str]) -> list[str]:
    """Among dozens of options that have no counterpart, these would go unnoticed."""
    notes = {}
    for rule in RULES:
        first, missing = rule.options[0], [each for each in rule.options if each not in options]
        if first in options and first not in used and missing:
            notes[first] = f"{first} carries over only together with {' and '.join(missing)}."
    return list(notes.values())


def _setting_lines(
    settings: Mapping[str, Any], sources: Mapping[str, list[Option]], order: list[str]
) -> list[str]:
    """In the schema's order, which keeps each section's keys together."""
    lines = []
    for key in sorted(settings, key=lambda key: order.index(key) if key in order else len(order)):
        line = dump_yaml({key: settings[key]}).strip()
        lines.append(f"{line:<36}  # {' '.join(option.name for option in sources[key])}")
    return lines
