"""Values and names as SQL. Users' text enters a query only through `literal` and `identifier`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from voten.errors import VotenError

TERMS_TOGETHER = 40  # databases limit an expression's depth, to which each term of a chain adds


class Step(NamedTuple):
    name: str
    columns: dict[str, str]  # name -> expression
    carried: Sequence[str] = ()  # columns of the step before


def literal(text: str) -> str:
    return _quoted(text, "'")


def identifier(name: str) -> str:
    return _quoted(name, '"')


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise VotenError(f"SQL cannot spell {text!r}, which holds the character NUL. Export to onnx or python.")
    return quote + text.replace(quote, quote * 2) + quote


def number(value: float) -> str:
    """With an exponent, without which DuckDB would compute in decimals. NaN is NULL."""
    text = repr(float(value)).removesuffix(".0")
    return "NULL" if math.isnan(value) else text if "e" in text else f"{text}e0"


def double(value: float) -> str:
    """One such result gives a whole CASE its type. Otherwise PostgreSQL converts a decimal for each row."""
    return f"CAST({number(value)} AS FLOAT8)"


def whole(value: float) -> str:
    return "NULL" if math.isnan(value) else str(int(value))


def plus(expression: str, value: float) -> str:
    return f"{expression} {'-' if value < 0 else '+'} {number(abs(value))}" if value else expression


def joined(terms: list[str], operator: str) -> str:
    if len(terms) <= TERMS_TOGETHER:
        return operator.join(terms)
    groups = (terms[start : start + TERMS_TOGETHER] for start in range(0, len(terms), TERMS_TOGETHER))
    return joined([f"({operator.join(group)})" for group in groups], operator)
