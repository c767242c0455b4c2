"""Dates and durations in SQL, from a cell's text in lower case. Along the way, NULL marks what cannot be read."""

from itertools import product
from string import ascii_lowercase, digits

from voten.columns.readers import DatePart, Time
from voten.columns.spellings import FRACTIONS, SECONDS, offset_of
from voten.export import dates
from voten.export.dates import DAY
from voten.export.sql_numbers import plain_number
from voten.export.sql_steps import Steps
from voten.export.sql_text import (
    DIGITS,
    UNREAD,
    among,
    as_column_writes,
    before,
    by_text,
    count_in,
    holds_numbers,
    literal,
    look_up,
    number,
    replaced,
    search,
)

NO_DIGITS = ascii_lowercase + " ,./+-"
HALVES = {"": 0, " ": 0} | {
    f"{gap}{half}{dot}m{dot}{end}": hours
    for gap, dot, end in product(["", " "], ["", "."], ["", " "])
    for half, hours in [("a", 0), ("p", 12)]
}
UNITS = {name[:size] + plural: x for name, x in SECONDS.items() for size, plural in [(-1, ""), (-1, "s"), (1, "")]}
UNITS |= {name + plural: x for name, x in [("hr", 3600), ("min", 60), ("sec", 1)] for plural in ("", "s")}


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
    seconds, offset = _clock(let, let("clock", f"COALESCE(SUBSTR({text}, LENGTH({to_hour}) + 1), '0:00')"))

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


def duration(let: Steps, reader: Time, cell: str, text: str) -> str:
    """In the reader's unit, or `UNREAD`. A number by its type counts that unit already."""
    shape = let("layout", replaced(text, dict.fromkeys(digits[:9], "9") | {",": "."}))
    dotted = f"{shape} = '9.99.99' OR ({shape} = '99.99.99' AND SUBSTR({text}, 1, 2) <= '24')"
    no_hours = (
        f"RTRIM({shape}, '9') IN ('9:99.', '99:99.')" + f" OR {shape} IN ('9:99', '99:99')" * reader.minutes_first
    )
    clock = f"CASE WHEN {dotted} THEN REPLACE({text}, '.', ':') WHEN {no_hours} THEN '0:' || {text} ELSE {text} END"
    clock = let("text", clock)
    from_colon = f"LTRIM({clock}, {literal(NO_DIGITS + digits)})"
    lead = let("lead", f"RTRIM({before(clock, from_colon)}, {DIGITS})")
    seconds, offset = _clock(let, let("clock", f"SUBSTR({clock}, LENGTH({lead}) + 1)"))
    minus = f"CASE WHEN {lead} LIKE '-%' THEN -1 ELSE 1 END"
    unsigned = f"SUBSTR({lead}, CASE WHEN {lead} LIKE '-%' THEN 2 ELSE 1 END)"
    word = f"LTRIM({unsigned}, {DIGITS})"
    spellings = (" day" + "".join(x) for x in product(["", "s"], [" ", ", "], ["", "+"]))
    days = f"CASE WHEN {unsigned} = '' THEN 0 WHEN {among(word, spellings)} THEN {count_in(before(unsigned, word))} END"
    total = let("seconds", f"{minus} * {DAY} * {days} + {seconds}")
    if reader.zone:
        moved = f"({total} + {offset_of(reader.zone)} - {offset})"
        total = f"COALESCE({moved} - {DAY} * FLOOR({moved} / {DAY}), {total})"
    on_clock = f"CASE WHEN {lead} = '-' THEN -1 ELSE 1 END * {total}"

    plain = let("number", plain_number(text))
    counted = f"CASE WHEN {plain} <> {UNREAD} THEN CASE WHEN {holds_numbers(cell, '000000')} THEN {plain} END END"
    spelled = f"COALESCE({on_clock}, {_in_pieces(let, text)}) / {SECONDS[reader.unit]}"
    return let("number", f"CASE WHEN {text} IS NOT NULL THEN COALESCE({counted}, {spelled}, {UNREAD}) END")


def _runs(let: Steps, text: str, count: int, figures: str = digits) -> tuple[list[str], list[str]]:
    """The first runs of `figures`, and the text before, between and after them."""
    runs, gaps, others = [], [], literal("".join(x for x in NO_DIGITS if x not in figures))
    for _ in range(count):
        start = f"LTRIM({text}, {others})"
        rest = f"LTRIM({start}, {literal(figures)})"
        gaps.append(let("gap", before(text, start)))
        runs.append(let("run", before(start, rest)))
        text = let("rest", rest)
    return runs, [*gaps, text]


def _calendar_day(let: Steps, reader: DatePart, text: str) -> tuple[str, str, str]:
    """The year, the month and the day as they are written, which the calendar may lack."""
    word = f"LTRIM({text}, {literal(ascii_lowercase)})"
    weekday = f"{among(before(text, word), dates.WEEKDAY_NAMES)} AND ({word} LIKE ' %' OR {word} LIKE ', %')"
    as_float = f"{text} LIKE '________.0' AND LTRIM({text}, {DIGITS}) = '.0' THEN SUBSTR({text}, 1, 8)"
    text = let("day", f"CASE WHEN {weekday} THEN LTRIM(SUBSTR({word}, 2)) WHEN {as_float} ELSE {text} END")
    runs, gaps = _runs(let, text, 3)
    name = let("month", f"TRIM({gaps[0]} || {gaps[1]}, ' ,./-')")
    sizes = [f"CASE WHEN {run} = '' THEN '' ELSE CAST(LENGTH({run}) AS TEXT) END" for run in runs]
    pieces = " || ".join([*(x for pair in zip(gaps, sizes, strict=False) for x in pair), gaps[3]])
    layout = let("layout", f"REPLACE(REPLACE({pieces}, {name}, 'M'), 'M.', 'M')")
    first, second, third = (let("field", count_in(run)) for run in runs)
    named = let("month", by_text(name, dates.MONTH_NAMES))

    def ending(run: str, year: str) -> str:
        return (
            f"CASE WHEN LENGTH({run}) = 2 THEN {dates.full_year(reader.first_year).format(year=year)} ELSE {year} END"
        )

    day_and_month = (second, first) if reader.order == "month_first" else (first, second)
    marks = "./-" if reader.order else "."
    fields = [
        ([f"4{x}{m}{x}{d}" for x, m, d in product("./-", "12", "12")], first, second, third),
        (["4-2"], first, second, "1"),
        (["8"], *(count_in(f"SUBSTR({runs[0]}, {x})") for x in ("1, 4", "5, 2", "7, 2"))),
        (
            [f"{a}{x}{b}{x}{y}" for x, a, b, y in product(marks, "12", "12", "24")],
            ending(runs[2], third),
            *day_and_month[::-1],
        ),
        (
            [f"{d}{x}{y}" for d, x, y in product("12", [" M ", "-M-", ". M "], "24")],
            ending(runs[1], second),
            named,
            first,
        ),
        ([f"M {d}{x}4" for d, x in product("12", [" ", ", "])], second, named, first),
        (["M 4"], first, named, "1"),
    ]
    form = let(
        "form", "CASE" + "".join(f"\n    WHEN {among(layout, x[0])} THEN {n}" for n, x in enumerate(fields)) + " END"
    )
    year, month, day = (
        let(hint, f"CASE {form}" + "".join(f" WHEN {n} THEN {x[place]}" for n, x in enumerate(fields)) + " END")
        for place, hint in enumerate(("year", "month", "day"), 1)
    )
    return year, month, day


def _clock(let: Steps, text: str) -> tuple[str, str]:
    """Of a text such as 2:30:00 pm +01:00: the seconds, and the zone's offset, which is NULL if there is none."""
    from_colon = f"LTRIM({text}, {DIGITS})"
    tail = f"LTRIM({from_colon}, '0123456789:.,')"
    hours, body = let("hours", count_in(before(text, from_colon))), before(from_colon, tail)
    body = let("minutes", f"CASE WHEN {body} LIKE ':_:%' THEN ':0' || SUBSTR({body}, 2) ELSE {body} END")
    zone = let("zone", f"LTRIM({tail}, ' apm.')")
    half = let("half", before(tail, f"LTRIM({tail}, ' apm.')"))

    def sixtieths(place: int) -> str:
        count = count_in(f"SUBSTR({body}, {place}, 2)")
        return f"CASE WHEN LTRIM(SUBSTR({body}, {place}, 1), '012345') = '' THEN {count} END"

    fraction = f"{count_in(f'SUBSTR({body}, 8)')} / POWER(10e0, LENGTH(SUBSTR({body}, 8, 16)))"
    seconds = (
        f"CASE WHEN {body} LIKE ':__' THEN 0 WHEN {body} LIKE ':__:__' THEN {sixtieths(5)}"
        f"\n    WHEN {body} LIKE ':__:__.%' OR {body} LIKE ':__:__,%' THEN {sixtieths(5)} + {fraction} END"
    )
    hour = (
        f"CASE WHEN TRIM({half}) = '' THEN {hours} WHEN {hours} = 12 THEN 0 WHEN {hours} < 12 THEN {hours} END"
        f" + {by_text(half, HALVES)}"
    )
    figures = f"LTRIM({zone}, 'utcgmz+-')"
    sign = by_text(before(zone, figures), {x + y: f"{y}1" for x in ("", "utc", "gmt") for y in "+-"})
    parted = f"SUBSTR({figures}, 1, 2) || SUBSTR({figures}, 4)"
    sizes = {"2": f"{figures} || '00'", "4": figures, "5": f"CASE WHEN {figures} LIKE '__:%' THEN {parted} END"}
    hhmm = let("zone", look_up(f"LENGTH({figures})", sizes))
    zone_hours, zone_minutes = (let("zone", count_in(f"SUBSTR({hhmm}, {x}, 2)")) for x in (1, 3))
    offset = let(
        "offset",
        f"CASE WHEN {zone} IN ('z', 'utc', 'gmt') THEN 0 WHEN {zone_hours} < 24 AND {zone_minutes} < 60"
        f"\n    THEN {sign} * (3600 * {zone_hours} + 60 * {zone_minutes}) END",
    )
    total = let("seconds", f"3600 * ({hour})\n    + 60 * {sixtieths(2)}\n    + {seconds}")
    return let("seconds", f"CASE WHEN {zone} = '' OR {offset} IS NOT NULL THEN {total} END"), offset


def _in_pieces(let: Steps, text: str) -> str:
    """The seconds of a text such as 90 min, 1h 30m or P1DT2H."""
    runs, (lead, *words) = _runs(let, text, 4, digits + ".")
    with_days = f"{words[0]} = 'dt' AND {runs[0]} NOT LIKE '%.%' AND {runs[1]} <> ''"
    iso = f"CASE {lead} WHEN 'p' THEN {with_days} WHEN 'pt' THEN {runs[0]} <> '' AND {words[0]} <> 'dt' END"
    units = UNITS | FRACTIONS | {name[:-1]: x for name, x in FRACTIONS.items()}
    terms = []
    for place, (run, word) in enumerate(zip(runs, words, strict=True)):
        letter = by_text(word, {"h": 3600, "m": 60, "s": 1} | ({} if place else {"dt": DAY}))
        spelled = by_text(f"TRIM({word})", {name: number(x) for name, x in units.items()})
        size = f"CASE WHEN {iso} THEN {letter} WHEN {word} NOT LIKE '%  %' THEN {spelled} END"
        shaped = f"LENGTH({run}) BETWEEN 1 AND 20 AND TRIM({run}, {DIGITS}) IN ('', '.') AND TRIM({run}, '.') = {run}"
        value = f"CASE WHEN {run} || {word} = '' THEN 0 WHEN {shaped} THEN CAST({run} AS FLOAT8) * {size} END"
        terms.append(let("seconds", value))
    clear = f"{lead} IN ('', '-') AND ({runs[1]} <> '' OR LENGTH(TRIM({words[0]})) > 1)"  # a lone 5m may be metres
    return f"CASE WHEN {iso} OR {clear} THEN CASE {lead} WHEN '-' THEN -1 ELSE 1 END * ({' + '.join(terms)}) END"
