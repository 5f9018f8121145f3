"""Rewrite the tables of config keys and counters from their declarations: python docs/reference.py"""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from gpusim.config.schema import Architecture, MmaTiming, Pipe
from gpusim.run.record import counter_catalogue

DOCS = Path(__file__).parent
REPEATED: dict[str, tuple[str, type[BaseModel]]] = {
    "pipes": ("PIPE", Pipe),
    "tensor": ("TYPES.SHAPE", MmaTiming),
}


def keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        if name in REPEATED:
            placeholder, section = REPEATED[name]
            yield from keys(section, f"{name}.{placeholder}.")
        elif isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from keys(field.annotation, f"{name}.")
        else:
            yield f"| `{prefix}{name}` | {field.description} |"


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
