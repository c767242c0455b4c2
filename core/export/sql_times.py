"""Durations and clocks in SQL, from a cell's text in lower case. Along the way, NULL marks what cannot be read."""

from itertools import product
from string import ascii_lowercase, digits

from voten.columns.readers import Time
from voten.columns.spellings import FRACTIONS, SECONDS, offset_of
from voten.export.dates import DAY
from voten.export.sql_numbers import plain_number
from voten.export.sql_steps import Steps
from voten.export.sql_text import (
    DIGITS,
    UNREAD,
    among,
    before,
    by_text,
    count_in,
    holds_numbers,
    literal,
    look_up,
    number,
    replaced,
)

NO_DIGITS = ascii_lowercase + " ,./+-"
HALVES = {"": 0, " ": 0} | {
    f"{gap}{half}{dot}m{dot}{end}": hours
    for gap, dot, end in product(["", " "], ["", "."], ["", " "])
    for half, hours in [("a", 0), ("p", 12)]
}
UNITS = {name[:size] + plural: x for name, x in SECONDS.items() for size, plural in [(-1, ""), (-1, "s"), (1, "")]}
UNITS |= {name + plural: x for name, x in [("hr", 3600), ("min", 60), ("sec", 1)] for plural in ("", "s")}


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
    seconds, offset = read_clock(let, let("clock", f"SUBSTR({clock}, LENGTH({lead}) + 1)"))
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


def read_clock(let: Steps, text: str) -> tuple[str, str]:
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
    runs, (lead, *words) = runs_in(let, text, 4, digits + ".")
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


def runs_in(let: Steps, text: str, count: int, figures: str = digits) -> tuple[list[str], list[str]]:
    """The first runs of `figures`, and the text before, between and after them."""
    runs, gaps, others = [], [], literal("".join(x for x in NO_DIGITS if x not in figures))
    for _ in range(count):
        start = f"LTRIM({text}, {others})"
        rest = f"LTRIM({start}, {literal(figures)})"
        gaps.append(let("gap", before(text, start)))
        runs.append(let("run", before(start, rest)))
        text = let("rest", rest)
    return runs, [*gaps, text]
