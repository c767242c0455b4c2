"""Levels in SQL."""

from decimal import Decimal

from voten.columns.readers import Level
from voten.columns.spellings import meaning
from voten.export.folding import ASCII, MIDNIGHT, Folding
from voten.export.sql_numbers import plain_number
from voten.export.sql_steps import Steps
from voten.export.sql_text import DIGITS, SQLITE_DIGITS, UNREAD, by_text, literal, look_up, number, replaced, whole

CHANGES_AT_ONCE = 16  # SQLite nests no more than some 25 calls


def level(let: Steps, reader: Level, fold: Folding, cell: str, text: str, return_: str, doubtful: str) -> str:
    """The level's number, or `UNREAD`. `return_` is a carriage return, and `doubtful` has the rarer variants."""
    key = _folded(let, fold, f"REPLACE({text}, {return_}, ' ')")
    settled = literal(ASCII + fold.settled)
    doubt = f"LTRIM({key}, {settled}) <> '' THEN CASE WHEN LTRIM({key}, {settled} || {doubtful}) = ''"
    unseen = reader.unseen
    new = f"CASE WHEN {doubt} THEN {UNREAD} ELSE {unseen} END ELSE {unseen} END"
    found = by_text(key, {word: whole(x) for word, x in fold.words.items()}, new)
    if fold.numbers or reader.missing_values:
        value = let("number", plain_number(key, cell if any(map(_outlasts_text, fold.numbers)) else None))
        found = f"CASE WHEN {value} <> {UNREAD} THEN {_numbered(let, reader, fold, key, value)}\n    ELSE {found} END"
    return let("level", by_text(text, fold.exact | {x: own for x, own in reader.numbers.items() if _is_odd(x)}, found))


def _is_odd(word: str) -> bool:
    """Whether it is surer to look for a level as it is written."""
    return not word.isascii() or (isinstance(meaning(word), Decimal) and (len(word) > 100 or "e" in word.lower()))


def _outlasts_text(level: Decimal) -> bool:
    """Whether a float of it may lose digits as text. A column of such levels is no boolean, so it can be cast."""
    return level != level.to_integral_value() or level.adjusted() >= SQLITE_DIGITS


def _folded(let: Steps, fold: Folding, text: str) -> str:
    changes = [(old, new) for old, new in fold.variants.items() if len(old) == 1] + [("I", "i")]  # in Turkish too
    later = [(old, new) for old, new in fold.variants.items() if len(old) > 1]
    ascii_changes = {old: new for old, new in changes if old.isascii() and old != "\r"}
    text = let("folded", replaced(text, ascii_changes))
    for group, last in [([x for x in changes if not x[0].isascii()], "LOWER"), (later, "")]:
        for start in range(0, len(group), CHANGES_AT_ONCE):
            changed = replaced(text, dict(group[start : start + CHANGES_AT_ONCE]))
            text = let("folded", f"CASE WHEN {_is_ascii(text)} THEN {text} ELSE {changed} END")
        text = f"{last}({text})" if last else text
    text = let("folded", f"TRIM({replaced(text, {'  ': ' ' + chr(9), chr(9) + ' ': '', chr(9): ''})})")
    at_midnight = f"{text} LIKE {literal(f'%{MIDNIGHT}')} THEN SUBSTR({text}, 1, LENGTH({text}) - {len(MIDNIGHT)})"
    return let("folded", f"CASE WHEN {at_midnight} ELSE {text} END")


def _is_ascii(text: str) -> str:
    return f"LTRIM({text}, {literal(ASCII + ASCII[:26].upper())}) = ''"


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
