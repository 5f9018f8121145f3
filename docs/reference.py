"""Rewrite the tables of config keys and counters from their declarations: python docs/reference.py"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from gpusim.config.schema import Architecture, MmaTiming, Pipe
from gpusim.run.record import counter_catalogue

DOCS = Path(__file__).parent
REPEATED: dict[str, tuple[str, type[BaseModel]]] = {
    "pipes": ("PIPE", Pipe),
    "tensor": ("TYPES.SHAPE", MmaTiming),
}


def section_of(annotation: object) -> type[BaseModel] | None:
    """Some sections are optional."""
    kinds = [annotation, *get_args(annotation)]
    return next((each for each in kinds if isinstance(each, type) and issubclass(each, BaseModel)), None)


def keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        key, section = prefix + name, section_of(field.annotation)
        if field.description:
            yield f"| `{key}` | {field.description} |"
        if section and section is not Pipe:
            yield from keys(section, f"{key}.")
        if key in REPEATED:
            placeholder, repeated = REPEATED[key]
            yield from keys(repeated, f"{key}.{placeholder}.")


def pages() -> dict[Path, str]:
    counters = [f"| `{name}` | {unit} | {meaning} |" for name, (unit, meaning) in counter_catalogue().items()]
    tables = {
        "configuration.md": ("keys", ["| Key | Meaning |", "|---|---|", *keys(Architecture)]),
        "counters.md": ("counters", ["| Counter | Unit | Meaning |", "|---|---|---|", *counters]),
    }
    return {
        DOCS / page: re.sub(
            f"(?s)(?<=<!-- {marker} -->\n).*?(?=<!-- /{marker} -->)",
            "\n".join([*rows, ""]),
            (DOCS / page).read_text("utf-8"),
        )
        for page, (marker, rows) in tables.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
