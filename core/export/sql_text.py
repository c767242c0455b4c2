"""Values, names and small expressions in the SQL that SQLite, DuckDB and PostgreSQL share.

Users' text enters a query only through `literal` and `identifier`.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from voten.errors import VotenError

TERMS_TOGETHER = 40  # databases limit an expression's depth, to which each term of a chain adds
BRANCHES = 8  # of one CASE, in a search
INFINITE = 1e260  # no spelling of infinity suits all three
UNREAD = "1e270"  # the value of a cell that cannot be read, since NULL is a missing one
DIGITS = "'0123456789'"
SQLITE_DIGITS = 15  # of a float, in its text
IN_SQLITE = "1 <> '1'"  # the others take the text for a number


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
    text = repr(math.copysign(INFINITE, value) if abs(value) >= 1e150 else float(value)).removesuffix(".0")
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


def look_up(value: str, cases: Mapping[str, object], otherwise: object = "NULL") -> str:
    whens = "".join(f" WHEN {key} THEN {result}" for key, result in cases.items())
    return f"CASE {value}{whens} ELSE {otherwise} END" if cases else str(otherwise)


def by_text(text: str, cases: Mapping[str, object], otherwise: object = "NULL") -> str:
    return look_up(text, {literal(word): result for word, result in cases.items()}, otherwise)


def among(text: str, words: Iterable[str]) -> str:
    return f"{text} IN ({', '.join(map(literal, dict.fromkeys(words)))})"


def replaced(text: str, changes: Mapping[str, str]) -> str:
    for old, new in changes.items():
        text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
    return text


def before(text: str, ending: str) -> str:
    """With LTRIM, this cuts a text in two. The three share neither regular expressions nor a search."""
    return f"SUBSTR({text}, 1, LENGTH({text}) - LENGTH({ending}))"


def count_in(text: str) -> str:
    """The number that a run of digits spells, or NULL. A bare CAST gives 0 for a word, or ends the query."""
    digits = f"LENGTH({text}) BETWEEN 1 AND 15 AND LTRIM({text}, {DIGITS}) = ''"
    return f"CASE WHEN {digits} THEN CAST({text} AS FLOAT8) END"


def holds_numbers(cell: str, sample: str) -> str:
    """Whether a cell is a number by its type, and not text. Each type that the column may have must take `sample`."""
    spaced = literal(f" {sample}")
    sorts_as_number = f"COALESCE({cell}, {cell}) < {spaced} AND CAST({cell} AS TEXT) >= {spaced}"
    return f"CASE WHEN {IN_SQLITE} THEN {sorts_as_number} ELSE {as_column_writes(cell, spaced)} <> {spaced} END"


def as_column_writes(cell: str, sample: str) -> str:
    """A literal, once it has been through the type of the cell's column."""
    return f"CAST(COALESCE(NULLIF({cell}, {cell}), {sample}) AS TEXT)"


def search(value: str, knots: Sequence[float], results: Sequence[float], first_cases: str = "") -> str:
    """The first result holds below the first knot, and each other from its knot up to the next."""
    if not knots:
        return number(results[0])
    size = math.ceil(len(results) / BRANCHES)
    starts = range(0, len(results), size)
    *earlier, last = (search(value, knots[x : x + size - 1], results[x : x + size]) for x in starts)
    last = double(results[-1]) if size == 1 else last
    gap = "\n      " if size > 1 else " "
    cases = (
        f"{gap}WHEN {value} < {number(knot)} THEN {x}" for knot, x in zip(knots[size - 1 :: size], earlier, strict=True)
    )
    return f"CASE{first_cases}{''.join(cases)}{gap}ELSE {last} END"
