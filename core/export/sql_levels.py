"""Levels in SQL."""

from decimal import Decimal

from voten.columns.readers import Level
from voten.export.folding import ASCII, MIDNIGHT, Folding
from voten.export.sql_numbers import plain_number
from voten.export.sql_steps import Steps
from voten.export.sql_text import (
    DIGITS,
    SQLITE_DIGITS,
    UNREAD,
    before,
    by_text,
    literal,
    look_up,
    number,
    replaced,
    whole,
)

CHANGES_AT_ONCE = 16  # SQLite nests no more than some 25 calls
ONE_SPACE = {"  ": " \t", "\t ": "", "\t": ""}  # for any run of them, in a text without tabs


def level(let: Steps, reader: Level, fold: Folding, cell: str, text: str, carriage_return: str, doubtful: str) -> str:
    """The level's number, or `UNREAD`. `doubtful` has the rarer variants of characters."""
    listed = let("level", by_text(text, reader.numbers))
    key = _folded(let, fold, f"CASE WHEN {listed} IS NULL THEN REPLACE({text}, {carriage_return}, ' ') END")
    settled, unseen = literal(ASCII + fold.settled), reader.unseen
    new = f"CASE WHEN LTRIM({key}, {settled}) = '' THEN {unseen}"
    new += f" WHEN LTRIM({key}, {settled} || {doubtful}) = '' THEN {UNREAD} ELSE {unseen} END"
    found = by_text(key, {word: whole(x) for word, x in fold.words.items()}, new)
    if fold.numbers or reader.missing_values:
        value = let("number", plain_number(key, cell if any(map(_outlasts_text, fold.numbers)) else None))
        found = f"CASE WHEN {value} <> {UNREAD} THEN {_numbered(let, reader, fold, key, value)}\n    ELSE {found} END"
    return let("level", f"CASE WHEN {listed} IS NULL THEN {found} ELSE CAST({listed} AS FLOAT8) END")


def _outlasts_text(level: Decimal) -> bool:
    """Whether a float of it may lose digits as text. A column of such levels is no boolean, so it can be cast."""
    return level != level.to_integral_value() or level.adjusted() >= SQLITE_DIGITS


def _folded(let: Steps, fold: Folding, text: str) -> str:
    def changed(text: str, changes: dict[str, str]) -> str:
        pairs = list(changes.items())
        for start in range(0, len(pairs), CHANGES_AT_ONCE):
            text = replaced(let("folded", text) if start else text, dict(pairs[start : start + CHANGES_AT_ONCE]))
        return text

    characters = {old: new for old, new in fold.variants.items() if len(old) == 1 and old != "\r"}
    text = let("folded", f"LOWER({changed(text, characters | {'I': 'i'})})")  # Turkish has another small I
    sequences = {old: new for old, new in fold.variants.items() if len(old) > 1}
    text = let("folded", f"TRIM({changed(text, sequences | ONE_SPACE)})")
    at_midnight = f"{text} LIKE {literal(f'%{MIDNIGHT}')} THEN {before(text, literal(MIDNIGHT))}"
    return let("folded", f"CASE WHEN {at_midnight} ELSE {text} END")


def _numbered(let: Steps, reader: Level, fold: Folding, text: str, value: str) -> str:
    """By a number's digits, which tell long codes apart, and then by its double."""
    unsigned = f"LTRIM(LTRIM({text}, '+-'), '0')"
    digits = f"CASE WHEN {text} LIKE '%.%' THEN RTRIM(RTRIM({unsigned}, '0'), '.') ELSE {unsigned} END"
    digits = let("digits", f"CASE WHEN {value} < 0 THEN '-' ELSE '' END || {digits}")
    floats = {number(x): UNREAD if own is None else whole(own) for x, own in reader.floats.items() if abs(x) < 1e150}
    floats |= {"0e0": UNREAD} if 0 in reader.floats else {}  # 1e-999 and 0e0 are alike here
    unseen = reader.unseen
    by_float = f"CASE WHEN LTRIM({unsigned}, {DIGITS}) = '' THEN {unseen} ELSE {look_up(value, floats, unseen)} END"
    found = by_text(
        digits, {_digits(x): whole(own) for x, own in fold.numbers.items() if abs(x.adjusted()) < 100}, by_float
    )
    if missing := ", ".join(map(number, sorted(reader.missing_values))):
        code = f"{text} LIKE '0_%' AND LTRIM({text}, {DIGITS}) = ''"
        return f"CASE WHEN {value} IN ({missing}) AND NOT ({code}) THEN NULL ELSE {found} END"
    return found


def _digits(level: Decimal) -> str:
    text = f"{level.copy_abs():f}".lstrip("0")
    return "-" * (level < 0) + (text.rstrip("0").rstrip(".") if "." in text else text)
