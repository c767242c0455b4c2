"""A query's steps from raw columns to the first layer's values. They go by text, which every type has."""

import math
from collections.abc import Mapping

from voten.columns.readers import UNSEEN, DatePart, Level, Number, OneHot, Reader
from voten.columns.spellings import NUMBER_WORDS, WEEKDAYS
from voten.export.inputs import MONTH_SHIFTS, exposure_of, inputs, level_spellings, missing_spellings
from voten.export.sql_text import Step, identifier, joined, literal, number, plus, whole
from voten.scorer.loading import Model

INFINITIES = {"inf": "1e39", "infinity": "1e39", "-inf": "-1e39", "-infinity": "-1e39"}  # SQLite reads them as 0
DIGITS = {"year": (1, 4), "month": (6, 2), "day": (9, 2), "hour": (12, 2)}  # of an ISO date: the first, and how many
SPLITTER = 2**29 + 1  # by Veltkamp's method, it rounds a double to the 24 bits of single precision


def reading_steps(model: Model) -> list[Step]:
    """The last one has `x1` and on, `readable`, which is 1 or NULL, and any `exposure`."""
    readers = inputs(model)
    names = {column: f"c{place}" for place, column in enumerate(readers, 1)}
    texts = {names[column]: _text(reader) for column, reader in readers.items()}
    values = {names[column]: _value(reader, names[column]) for column, reader in readers.items()}
    strays = [f"NOT ({test})" for column, x in readers.items() if (test := _well_formed(x, names[column]))]

    features = {f"x{place}": _feature(reader, names) for place, reader in enumerate(model.readers, 1)}
    faults = ["readable IS NULL", *(_many_flags(x, names) for x in model.readers if isinstance(x, OneHot))]
    if exposure := exposure_of(model):
        features["exposure"] = _feature(exposure, names)
        faults.append(f"COALESCE({features['exposure']}, 0) NOT BETWEEN 1e-38 AND 1e38")
    return [
        Step("texts", texts or {"c0": "0"}),
        Step("cells", values | {"readable": _unless(strays)}),
        Step("features", features | {"readable": _unless(faults)}),
    ]


def _unless(faults: list[str]) -> str:
    return f"CASE WHEN {joined(faults, ' OR ')} THEN NULL ELSE 1 END" if faults else "1"


def _look_up(value: str, cases: Mapping[str, str], otherwise: str) -> str:
    whens = "".join(f" WHEN {key} THEN {result}" for key, result in cases.items())
    return f"CASE {value}{whens} ELSE {otherwise} END" if cases else otherwise


def _text(reader: Reader) -> str:
    text = f"TRIM(CAST(source.{identifier(reader.column)} AS TEXT))"
    if not isinstance(reader, Number | DatePart):
        return f"COALESCE({text}, '')"
    words = (NUMBER_WORDS | INFINITIES) if isinstance(reader, Number) else {}
    cases = {literal(word): literal(meant) for word, meant in words.items()}
    cases |= {literal(word): "NULL" for word in missing_spellings(reader)}
    return _look_up(f"LOWER({text})", cases, f"LOWER({text})")


def _well_formed(reader: Reader, text: str) -> str:
    """Unchecked, SQLite would read any word as 0."""
    if isinstance(reader, DatePart):
        shaped = f"SUBSTR({text} || ' 00:', 1, 14) LIKE '____-__-_____:'"
        return f"{shaped} AND SUBSTR({text}, 6, 2) BETWEEN '01' AND '12' AND RTRIM({text}, 'm.') = {text}"
    return f"LTRIM({text}, '0123456789.+-e') = ''" if isinstance(reader, Number) else ""


def _value(reader: Reader, text: str) -> str:
    if isinstance(reader, Level):
        spellings = level_spellings(reader)
        lower = {word: whole(x) for word, x in spellings.items() if word == word.lower()}
        # LOWER knows only ASCII in SQLite, and two levels may differ in case alone.
        exact = {
            word: whole(reader.read(word))
            for word in [*reader.levels, *spellings]
            if not word.isascii() or lower.get(word.lower(), whole(reader.unseen)) != whole(reader.read(word))
        }
        loosely = _look_up(f"LOWER({text})", {literal(word): x for word, x in lower.items()}, whole(reader.unseen))
        return _look_up(text, {literal(word): x for word, x in exact.items()}, loosely)
    value = f"{text} || ' 00'" if isinstance(reader, DatePart) else f"CAST({text} AS FLOAT8)"
    return f"CASE WHEN {_well_formed(reader, text)} THEN {value} END"


def _feature(reader: Reader, names: Mapping[str, str]) -> str:
    if isinstance(reader, OneHot):
        cases = (f" WHEN {names[column]} = 1 THEN {whole(reader.read(x))}" for column, x in reader.members.items())
        return f"CASE{''.join(cases)} END"
    cell = names[reader.column]
    if isinstance(reader, DatePart):
        return _weekday(reader, cell) if reader.part == "weekday" else _part(cell, reader.part)
    if not isinstance(reader, Number):
        return cell
    value = f"({plus(cell, -reader.offset)})" if reader.offset else cell
    rounded = f"{value} * {SPLITTER} - ({value} * {SPLITTER} - {value})"
    codes = (
        f" WHEN {cell} = {number(code)} THEN {number(x)}" for code, x in reader.codes.items() if math.isfinite(code)
    )
    return f"CASE{''.join(codes)} WHEN ABS({value}) > 1e38 THEN {value} ELSE {rounded} END"


def _many_flags(group: OneHot, names: Mapping[str, str]) -> str:
    flags = [f"COALESCE({_feature(x, names) if x.codes else names[x.column]}, 0)" for x in group.flags]
    return joined([f"CASE {flag} WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE 2 END" for flag in flags], " + ") + " > 1"


def _part(date: str, part: str) -> str:
    first, count = DIGITS[part]
    return f"CAST(SUBSTR({date}, {first}, {count}) AS FLOAT8)"


def _weekday(reader: DatePart, date: str) -> str:
    """By Sakamoto's rule, since the three databases share no function of dates."""
    month = _part(date, "month")
    year = f"({_part(date, 'year')} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)"
    shift = _look_up(month, {str(place): str(x) for place, x in enumerate(MONTH_SHIFTS, 1)}, "NULL")
    leaps = f"FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
    days = f"({year} + {leaps} + {shift} + {_part(date, 'day')} - 1)"  # since a Monday
    levels = {name: place for place, name in enumerate(reader.levels)}
    cases = {str(place): str(levels.get(name, UNSEEN)) for place, name in enumerate(WEEKDAYS)}
    return _look_up(f"{days} - 7 * FLOOR({days} / 7)", cases, "NULL")
