"""A query's steps from raw columns to the first layer's values. They go by text, which every type has."""

from collections.abc import Mapping

from voten.columns.readers import DatePart, Level, Number, OneHot, Reader, Time
from voten.columns.spellings import ISO_MOMENT
from voten.export.dates import weekday_levels
from voten.export.folding import SPACES, folding
from voten.export.inputs import currency_of, exposure_of, inputs
from voten.export.sql_dates import date_parts, in_iso_style
from voten.export.sql_levels import level
from voten.export.sql_numbers import WORDS, written_number
from voten.export.sql_steps import Steps
from voten.export.sql_text import (
    IN_SQLITE,
    INFINITE,
    SQLITE_DIGITS,
    UNREAD,
    among,
    by_text,
    joined,
    literal,
    look_up,
    number,
    plus,
    whole,
)
from voten.export.sql_times import duration
from voten.runs.portable import Portable

# A text file may lose a raw one. SQLite reads this as the column e, and the others as an escape.
CARRIAGE_RETURN = r"(SELECT e'\r' FROM (SELECT CAST(x'0d' AS TEXT) AS e) AS t)"
SPLITTER = 2**29 + 1  # by Veltkamp's method, it rounds a double to the 24 bits of single precision
SINGLE_RANGE = 2.0**-150, 2.0**128 - 2.0**103  # outside it, single precision has 0 and infinity


def read_features(let: Steps, model: Portable, sources: Mapping[str, str]) -> tuple[list[str], str, str | None]:
    """The features; what is 1 for a row that can be read, and otherwise NULL; and the exposure."""
    readers = inputs(model)
    folds = {column: folding(reader) for column, reader in readers.items() if isinstance(reader, Level)}
    carriage_return = let.constant("carriage_return", CARRIAGE_RETURN)
    spaces = let.constant("spaces", literal(SPACES.replace("\r", "")) + f" || {CARRIAGE_RETURN}")
    doubtful = let.constant("rare_variants", literal("".join(sorted({c for x in folds.values() for c in x.doubtful}))))

    values, dates, faults = {}, {}, []
    for column, reader in readers.items():
        cell, text = let("cell", sources[column]), f"TRIM(CAST({sources[column]} AS TEXT), {spaces})"
        if isinstance(reader, Level):
            text = let("text", f"COALESCE({text}, '')")
            if any(map(ISO_MOMENT.fullmatch, reader.levels)):
                text = in_iso_style(let, cell, text)
            values[column] = level(let, reader, folds[column], cell, text, carriage_return, doubtful)
        elif isinstance(reader, DatePart):
            text = _lowered(let, reader, in_iso_style(let, cell, let("text", text)))
            dates[column], fault = date_parts(let, reader, text)
            faults.append(fault)
        elif isinstance(reader, Time):
            text = _lowered(let, reader, let("text", text))
            values[column] = _encoded(let, reader, duration(let, reader, cell, text))
        else:
            assert isinstance(reader, Number)
            text, currency = let("text", text), currency_of(model, column)
            value = written_number(let, reader, currency, cell, text, _lowered(let, reader, text))
            values[column] = _encoded(let, reader, value)
    faults += [f"{value} = {UNREAD}" for value in values.values()]

    features = []
    for reader in model.readers:
        if isinstance(reader, OneHot):
            flags = {values[column]: whole(reader.read(name)) for column, name in reader.members.items()}
            features.append(let("level", look_up("1", flags)))
            raised = [f"CASE COALESCE({x}, 0) WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE 2 END" for x in flags]
            faults.append(f"{joined(raised, ' + ')} > 1")
        elif not isinstance(reader, DatePart):
            features.append(values[reader.column])
        elif reader.part == "weekday":
            levels = {str(day): place for day, place in enumerate(weekday_levels(reader))}
            features.append(let("level", look_up(dates[reader.column]["weekday"], levels)))
        else:
            features.append(dates[reader.column][reader.part])
    exposure = values[own.column] if (own := exposure_of(model)) else None
    if exposure:
        faults.append(f"COALESCE({exposure}, 0) NOT BETWEEN 1e-45 AND 1e39")
    return features, let("readable", f"CASE WHEN {joined(faults or ['1 = 0'], ' OR ')} THEN NULL ELSE 1 END"), exposure


def _lowered(let: Steps, reader: Reader, text: str) -> str:
    """NULL for a missing value. LOWER may know only ASCII."""
    words = {word: literal(meant) for word, meant in WORDS.items() if type(reader) is Number}
    blanks = [y.encode().lower().decode() for x in sorted(reader.blank_words) for y in (x, x.upper(), x.capitalize())]
    lowered, cases = f"LOWER({text})", [*words, *blanks]
    meant = {word: x for word, x in words.items() if word not in blanks}
    return let("text", f"CASE WHEN {among(lowered, cases)} THEN {by_text(lowered, meant)} ELSE {lowered} END")


def _encoded(let: Steps, reader: Number, cell: str) -> str:
    value, (least, most) = f"({plus(cell, -reader.offset)})" if reader.offset else cell, map(number, SINGLE_RANGE)
    codes = "".join(f" WHEN {cell} = {number(code)} THEN {number(x)}" for code, x in reader.codes.items())
    for code, x in reader.codes.items():
        if (short := float(f"{code:.{SQLITE_DIGITS}g}")) not in reader.codes:
            codes += f" WHEN {IN_SQLITE} AND {cell} = {number(short)} THEN {number(x)}"
    return let(
        "value",
        f"CASE WHEN {cell} = {UNREAD} THEN {cell}{codes} WHEN ABS({value}) <= {least} THEN 0"
        f"\n    WHEN ABS({value}) >= {most} THEN SIGN({value}) * {number(INFINITE)}"
        f"\n    ELSE {value} * {SPLITTER} - ({value} * {SPLITTER} - {value}) END",
    )
