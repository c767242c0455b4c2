"""Numbers in SQL, from a cell's text in lower case. Each function gives a double, NULL for NULL, or `UNREAD`."""

from contextlib import suppress
from itertools import product
from string import ascii_lowercase, digits

from voten.columns.readers import Number
from voten.columns.spellings import NUMBER_WORDS, OTHER, POWERS, parse_number
from voten.export.sql_steps import Steps
from voten.export.sql_text import (
    DIGITS,
    INFINITE,
    UNREAD,
    among,
    before,
    by_text,
    holds_numbers,
    literal,
    number,
    replaced,
)

WORDS = NUMBER_WORDS | {sign + word: f"{sign}1e999" for sign in ("", "+", "-") for word in ("inf", "infinity")}
PLAINER = {"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "’": "'"}
THOUSANDS = [
    "9" * first + ",99" * pairs + ",999" * threes
    for first in (1, 2, 3)
    for pairs, threes in [*((0, x) for x in range(1, 7)), *((x, 1) for x in range(1, 5))]  # pairs, as in India
]


def plain_number(text: str, cell: str | None = None) -> str:
    """As 12, -1.5 or 1e-3. Given the `cell`, it has a float's every digit, where SQLite's text has only 15."""
    usual = f"LENGTH({text}) <= 100 AND {text} NOT IN ('', '.') AND TRIM({text}, {DIGITS}) IN ('', '.')"  # a short cut
    unsigned = f"LTRIM({text}, '+-')"
    exponent = f"LTRIM({unsigned}, '0123456789.')"
    shape = f"TRIM({before(unsigned, exponent)}, {DIGITS})"
    mantissa = f"{shape} IN ('', '.') AND LTRIM({unsigned}, '.') <> {exponent}"
    power = f"CAST(SUBSTR({exponent}, 2) AS FLOAT8)"
    has_power = f"RTRIM({exponent}, {DIGITS}) IN ('e', 'e+', 'e-') AND RTRIM({text}, {DIGITS}) <> {text}"
    value = f"CAST({text} AS FLOAT8)"
    if cell:
        value = f"CASE WHEN LOWER(CAST({cell} AS TEXT)) = {text} THEN CAST({cell} AS FLOAT8) ELSE {value} END"
    # Nested, since only CASE keeps a database from a cast that would end the query.
    return (
        f"CASE WHEN {text} IS NULL THEN NULL WHEN {usual} THEN {value}"
        f"\n    WHEN LENGTH({text}) > 100 OR LENGTH({text}) > LENGTH({unsigned}) + 1 OR NOT ({mantissa}) THEN {UNREAD}"
        f"\n    WHEN {exponent} = '' THEN {value} WHEN NOT ({has_power}) THEN {UNREAD}"
        f"\n    WHEN ABS({power}) < 150 THEN {value}"
        f"\n    WHEN {power} < 0 THEN 0 ELSE SIGN(CAST({before(text, exponent)} AS FLOAT8)) * {number(INFINITE)} END"
    )


def written_number(let: Steps, reader: Number, currency: str | None, cell: str, written: str, text: str) -> str:
    """As the training table spelled it, or as a numeric type does. `written` is the text in its own case.

    `currency` is None if that table's numbers were plain, and empty if they had other signs or separators.
    """
    plain, divisor = _with_point(text, reader), None
    if currency is not None:
        plain, divisor = _amount(let, reader, currency, written, text)
    if reader.decimal == ",":  # where the text 2.001 is two thousand and one
        typed = let("typed", f"CASE WHEN {text} LIKE '%.%' THEN {holds_numbers(cell, '0')} END")
        plain = f"CASE WHEN {typed} THEN {text} ELSE {plain} END"
    plain = plain if plain == text else let("plain", plain)
    value = let("number", plain_number(plain, cell if reader.offset else None))
    if divisor is None:
        return value
    failed = f"{value} = {UNREAD} OR {divisor} IS NULL"
    return let("number", f"CASE WHEN {text} IS NULL THEN NULL WHEN {failed} THEN {UNREAD} ELSE {value} / {divisor} END")


def _with_point(text: str, reader: Number) -> str:
    return replaced(text, {".": "!", ",": "."}) if reader.decimal == "," else text


def _amount(let: Steps, reader: Number, currency: str, written: str, text: str) -> tuple[str, str]:
    """The plain text of an amount such as ($1,200.50), 12% or $56.7M, and what to divide it by."""
    group, letters = OTHER[reader.decimal or "."], literal(ascii_lowercase)
    text = replaced(text, PLAINER)
    no_cents = f"SUBSTR({text}, LENGTH({text}) - 1) IN ('.-', ',-')"
    text = let("text", f"CASE WHEN {no_cents} THEN SUBSTR({text}, 1, LENGTH({text}) - 2) ELSE {text} END")
    rest = f"LTRIM({text}, {literal(f'(+- {currency}')})"
    core = let("digits", f"RTRIM({rest}, {literal(f'{ascii_lowercase} )%-{currency}')})")
    trail = let("trail", f"SUBSTR({rest}, LENGTH({core}) + 1)")
    spaced = f"{trail} LIKE ' _%' AND LTRIM(SUBSTR({trail}, 2, 1), {letters}) = ''"
    signs = let("signs", f"LTRIM(CASE WHEN {spaced} THEN SUBSTR({trail}, 2) ELSE {trail} END, {letters})")
    word, shape = f"LTRIM({before(trail, signs)})", f"{before(text, rest)} || '#' || {signs}"

    bare = f"{written} = LOWER({written})" + f" AND {text} NOT LIKE {literal(f'%{currency}%')}" * bool(currency)
    unclear = f"({word} IN ('m', 'b') AND {bare}) OR ({word} <> '' AND {signs} <> REPLACE({signs}, '%', ''))"
    divisor = let("divisor", f"CASE WHEN NOT ({unclear}) THEN {by_text(shape, _divisors(currency))} END")
    power = by_text(word, {"": "''"} | {name: f"'e{size}'" for name, size in POWERS.items()}, "'!'")

    gaps = {"'": " ", group: ","} if reader.decimal else {"'": " "}
    fraction = let("fraction", f"LTRIM({core}, {literal(digits + ' ' + ''.join(gaps))})")
    whole = before(core, fraction)
    layout = let("layout", replaced(whole, dict.fromkeys(digits[:9], "9") | gaps))
    layouts = [x.replace(",", " ") for x in THOUSANDS if ",99," not in x] + THOUSANDS
    grouped = f"{among(layout, layouts)} AND {core} NOT LIKE '0%' AND {fraction} NOT LIKE '%e%'"
    joined = f"{replaced(whole, dict.fromkeys([' ', *gaps], ''))} || {_with_point(fraction, reader)} || {power}"
    return f"CASE WHEN LTRIM({layout}, '9') = '' OR ({grouped}) THEN {joined} ELSE '!' END", divisor


def _divisors(currency: str) -> dict[str, int]:
    """For each way to set signs around a number, which is the #."""
    marks = ["#", "#%", "# %", *(x.replace("$", currency) for x in ("$#", "$ #", "$-#", "$ -#", "$+#", "#$", "# $"))]
    divisors = {}
    for sign, mark in product(["#", "+#", "-#", "(#)", "#-"], marks):
        with suppress(ValueError):
            shape = sign.replace("#", mark)
            divisors[shape] = round(1 / parse_number(shape.replace("#", "1"), "."))
    return divisors
