"""Sizes written in terms of a network's parameters, such as `3 * hidden`."""

import ast
import operator
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Final

from gpusim.config.validation import suggest

_OPERATORS: Final = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def evaluate(text: str, parameters: Mapping[str, int]) -> int:
    """Raises ValueError unless the value is a whole number."""
    malformed = ValueError(
        f"'{text[:60]}' is not a size. Use whole numbers, parameters, + - * / and brackets"
    )

    def value_of(node: ast.expr) -> Fraction:
        if isinstance(node, ast.Constant) and type(node.value) is int:
            return Fraction(node.value)
        if isinstance(node, ast.Name):
            if node.id not in parameters:
                raise ValueError(f"there is no parameter '{node.id}'. {remedy(node.id, parameters)}")
            return Fraction(parameters[node.id])
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return Fraction(_OPERATORS[type(node.op)](value_of(node.left), value_of(node.right)))
        raise malformed

    if not re.fullmatch(r"[\w +*/()-]{1,200}", text):
        raise malformed
    try:
        value = value_of(ast.parse(text.strip(), mode="eval").body)
    except SyntaxError:
        raise malformed from None
    except ZeroDivisionError:
        raise ValueError(f"'{text}' divides by zero. Change it or the parameters") from None
    if value.denominator != 1:
        raise ValueError(f"'{text}' is {value}, and not a whole number. Change it or the parameters")
    return int(value)


def remedy(name: str, parameters: Mapping[str, int]) -> str:
    return suggest(name, parameters, "parameters") if parameters else "Add it under `parameters`."
