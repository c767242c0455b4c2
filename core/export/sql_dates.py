"""Dates in SQL, from a cell's text in lower case. Along the way, NULL marks what cannot be read."""

from itertools import product
from string import ascii_lowercase, digits

from voten.columns.readers import DatePart
from voten.export import dates
from voten.export.dates import DAY
from voten.export.sql_steps import Steps
from voten.export.sql_text import (
    DIGITS,
    among,
    as_column_writes,
    before,
    by_text,
    count_in,
    literal,
    look_up,
    number,
    search,
)
from voten.export.sql_times import NO_DIGITS, read_clock, runs_in


def in_iso_style(let: Steps, cell: str, text: str) -> str:
    """A cell's text. If PostgreSQL's DateStyle made it from a date or a timestamp, it is spelled anew."""

    def written(value: str, *types: str) -> str:
        for name in (*types, "TEXT"):
            value = f"CAST({value} AS {name})"
        return value

    style, midnight = (written("'2001-02-03'", name) for name in ("DATE", "TIMESTAMP"))
    own = as_column_writes(cell, "'20010203'")
    as_it_is = f"{style} LIKE '2001%' THEN NULL WHEN {own} = '20010203' OR LOWER({text}) LIKE '%infinity'"
    zoned = let(
        "zoned", f"CASE WHEN {as_it_is} OR {text} LIKE '%BC' THEN NULL ELSE {own} NOT IN ({style}, {midnight}) END"
    )
    # A zone's abbreviation may stand for several, so the session's own zone gives the offset.
    without_zone = f"RTRIM({text}, {literal(ascii_lowercase + ascii_lowercase.upper() + digits + '+-:')})"
    local = let("local", f"CASE WHEN {zoned} THEN {without_zone} WHEN NOT {zoned} THEN {text} END")
    instants = [f"CAST({local} AS TIMESTAMPTZ){x}" for x in ("", " - CAST('1 hour' AS INTERVAL)")]  # one may come twice
    offsets = "".join(f" WHEN {text} = {written(x)} THEN {written(x, 'TIMETZ')}" for x in instants)
    clock = f"CASE WHEN NOT {zoned} THEN {written(local, 'TIMESTAMP', 'TIME')}{offsets} ELSE '!' END"
    first, second, year = (f"SUBSTR({written(local, 'DATE')}, {x})" for x in ("1, 2", "4, 2", "7"))
    day = f"CASE WHEN {style} LIKE '02%' THEN {first} || '-' || {second} ELSE {second} || '-' || {first} END"
    return let(
        "text", f"CASE WHEN {local} IS NULL THEN {text}\n    ELSE {year} || '-' || {day}\n    || ' ' || {clock} END"
    )


def date_parts(let: Steps, reader: DatePart, text: str) -> tuple[dict[str, str], str]:
    """The parts, which are NULL for a missing date, and a test for a cell that cannot be read."""

    def compute(formula: str, **values: str) -> str:
        return let("calendar", formula.format(**values))

    from_colon = f"LTRIM({text}, {literal(NO_DIGITS + digits)})"
    to_hour = let("to_hour", f"CASE WHEN {from_colon} <> '' THEN RTRIM({before(text, from_colon)}, {DIGITS}) END")
    day_only = f"SUBSTR({to_hour}, 1, LENGTH({to_hour}) - CASE WHEN {to_hour} LIKE '%,_' THEN 2 ELSE 1 END)"
    parted = f"{to_hour} LIKE '% ' OR {to_hour} LIKE '%t'"
    year, month, day = _calendar_day(
        let, reader, let("day", f"CASE WHEN {to_hour} IS NULL THEN {text} WHEN {parted} THEN {day_only} END")
    )
    seconds, offset = read_clock(let, let("clock", f"COALESCE(SUBSTR({text}, LENGTH({to_hour}) + 1), '0:00')"))

    first, after = (dates.first_of_month(compute, year, month, later) for later in (0, 1))
    real = f"{year} >= 1 AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND {after} - {first} AND {seconds} < {DAY}"
    moment = let("moment", f"CASE WHEN {real} THEN ({first} + {day} - 1) * {DAY} + {seconds} END")
    if reader.clocks:
        utc = let("utc", f"{moment} - {offset}")
        there = f"{utc} + {search(utc, *dates.clock_changes(reader.clocks))}"
        moment = let("moment", f"CASE WHEN {offset} IS NULL THEN {moment} ELSE {there} END")
    fault = let("unread", f"{text} IS NOT NULL AND {moment} IS NULL")
    if missing := [number(dates.seconds_of(x)) for x in sorted(reader.missing_values)]:
        moment = let("moment", f"CASE WHEN {moment} NOT IN ({', '.join(missing)}) THEN {moment} END")
    return dates.parts_of(compute, moment), fault


def _calendar_day(let: Steps, reader: DatePart, text: str) -> tuple[str, str, str]:
    """The year, the month and the day as they are written, which the calendar may lack."""
    word = f"LTRIM({text}, {literal(ascii_lowercase)})"
    weekday = f"{among(before(text, word), dates.WEEKDAY_NAMES)} AND ({word} LIKE ' %' OR {word} LIKE ', %')"
    as_float = f"{text} LIKE '________.0' AND LTRIM({text}, {DIGITS}) = '.0' THEN SUBSTR({text}, 1, 8)"
    text = let("day", f"CASE WHEN {weekday} THEN LTRIM(SUBSTR({word}, 2)) WHEN {as_float} ELSE {text} END")
    runs, gaps = runs_in(let, text, 3)
    name = let("month", f"TRIM({gaps[0]} || {gaps[1]}, ' ,./-')")
    sizes = [f"CASE WHEN {run} = '' THEN '' ELSE CAST(LENGTH({run}) AS TEXT) END" for run in runs]
    pieces = " || ".join([*(x for pair in zip(gaps, sizes, strict=False) for x in pair), gaps[3]])
    layout = let("layout", f"REPLACE(REPLACE({pieces}, {name}, 'M'), 'M.', 'M')")
    first, second, third = (let("field", count_in(run)) for run in runs)
    named = let("month", by_text(name, dates.MONTH_NAMES))

    full_year = dates.full_year(reader.first_year)
    second_year, third_year = (
        f"CASE WHEN LENGTH({run}) = 2 THEN {full_year.format(year=year)} ELSE {year} END"
        for run, year in [(runs[1], second), (runs[2], third)]
    )

    # A layout has each number's length, and M for a month's name. It says where the year, month and day stand.
    year_first = [f"4{x}{m}{x}{d}" for x, m, d in product("./-", "12", "12")]
    year_last = [f"{a}{x}{b}{x}{y}" for x, a, b, y in product("./-" if reader.order else ".", "12", "12", "24")]
    day_and_name = [f"{d}{x}{y}" for d, x, y in product("12", [" M ", "-M-", ". M "], "24")]
    forms = [
        (year_first, first, second, third),
        (["4-2"], first, second, "1"),
        (["8"], *(count_in(f"SUBSTR({runs[0]}, {x})") for x in ("1, 4", "5, 2", "7, 2"))),
        (year_last, third_year, *((first, second) if reader.order == "month_first" else (second, first))),
        (day_and_name, second_year, named, first),
        (["M 1 4", "M 2 4", "M 1, 4", "M 2, 4"], second, named, first),
        (["M 4"], first, named, "1"),
    ]
    cases = "".join(f"\n    WHEN {among(layout, own[0])} THEN {place}" for place, own in enumerate(forms))
    form = let("form", f"CASE{cases} END")
    year, month, day = (
        let(hint, look_up(form, {str(place): own[field] for place, own in enumerate(forms)}))
        for field, hint in enumerate(("year", "month", "day"), 1)
    )
    return year, month, day
