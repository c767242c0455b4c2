"""Dates in an ONNX graph. Each field of the text is found by patterns."""

import math
import re
from functools import partial, reduce

import numpy as np

from voten.columns.readers import DatePart
from voten.export import dates
from voten.export.dates import DAY
from voten.export.onnx_graph import INT64, Graph, Value, escaped

TWO_DIGITS = {number: f"{number:02}" for number in range(100)}
UP_TO_TWO = {number: f"0?{number}" if number < 10 else str(number) for number in range(32)}
MONTHS = {month: "|".join(x for x, own in dates.MONTH_NAMES.items() if own == month) for month in range(1, 13)}
FIELDS = {  # of a day: a pattern for any value, and one for each
    "cc": (r"\d\d", {number + 1: digits for number, digits in TWO_DIGITS.items()}),
    "yy": (r"\d\d", TWO_DIGITS),
    "mm": (r"\d\d", TWO_DIGITS),
    "dd": (r"\d\d", TWO_DIGITS),
    "m": (r"\d\d?", UP_TO_TWO),
    "d": (r"\d\d?", UP_TO_TWO),
    "name": (f"(?:{'|'.join(dates.MONTH_NAMES)})", MONTHS),
}
WEEKDAY = f"(?:(?:{'|'.join(dates.WEEKDAY_NAMES)}),? )?"
FULL_YEAR = ["<cc><yy>[./-]<m>[./-]<d>", r"<cc><yy><mm><dd>(?:\.0)?", rf"{WEEKDAY}<name>\.? <d>,? <cc><yy>"]
WITHOUT_DAY = ["<cc><yy>-<mm>", rf"{WEEKDAY}<name>\.? <cc><yy>"]
NAMED = rf"{WEEKDAY}<d>\.?[ -]<name>\.?[ -]"
BEFORE_YEAR = {"day_first": "<d>[./-]<m>[./-]", "month_first": "<m>[./-]<d>[./-]", None: r"<d>\.<m>\."}
CLOCK = (
    r"(?:,?[ t](?:(?:[01]?\d|2[0-3])<rest> ?|(?:0?\d|1[0-2])<rest> ?[ap]\.?m\.? ?)"
    r"(?:z|utc|gmt|(?:utc|gmt)?[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?)?"
).replace("<rest>", r":[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?")


def date_parts(graph: Graph, reader: DatePart, text: Value) -> tuple[dict[str, Value], Value, Value]:
    """The parts, whether the date is missing, and whether it cannot be read."""
    year_last = [start + year for start in (NAMED, BEFORE_YEAR[reader.order]) for year in ("<yy>", "<cc><yy>")]
    forms = [*FULL_YEAR, *WITHOUT_DAY, *year_last]

    def pattern(own: list[str], field: str = "") -> str:
        return re.sub(r"<(\w+)>", lambda x: "<>" if x[1] == field else FIELDS[x[1]][0], f"(?:{'|'.join(own)}){CLOCK}")

    fields = {
        field: graph.which(text, values, pattern([x for x in forms if f"<{field}>" in x], field))
        for field, (_, values) in FIELDS.items()
    }
    in_full = graph.compute("100 * ({cc} - 1) + {yy}", **fields)
    short = graph.compute(dates.full_year(reader.first_year), year=fields["yy"])
    year = graph("Where", graph("Equal", fields["cc"], 0.0), short, in_full)
    month = graph.compute("{m} + {mm} + {name}", **fields)
    day = graph("Where", graph.matches(text, pattern(WITHOUT_DAY)), 1.0, graph.compute("{d} + {dd}", **fields))
    first, after = (dates.first_of_month(graph.compute, year, month, later) for later in (0, 1))
    real = [graph.matches(text, pattern(forms)), graph("Less", month, 13.0)]
    real += [
        graph("LessOrEqual", day, graph("Sub", after, first)),
        *(graph("Greater", x, 0.0) for x in (year, month, day)),
    ]

    midnight = graph.compute(f"({{first}} + {{day}} - 1) * {DAY}", first=first, day=day)
    moment = graph("Add", midnight, _seconds(graph, text))
    if reader.clocks:
        moment = graph(
            "Where", graph.matches(text, ".*:.*(?:z|utc|gmt|[+-]).*"), _moved(graph, reader, text, moment), moment
        )
        real.append(graph("Not", graph("IsNaN", moment)))
    readable = reduce(partial(graph, "And"), real)

    missing = graph.matches(text, "|".join(map(escaped, sorted(reader.blank_words))))
    for value in sorted(reader.missing_values):
        seconds = dates.seconds_of(value.replace(microsecond=0)) + bool(value.microsecond) / 2
        missing = graph("Or", missing, graph("And", readable, graph("Equal", moment, seconds)))
    parts = dates.parts_of(graph.compute, graph("Where", readable, moment, 0.0))
    return parts, missing, graph("Not", graph("Or", readable, missing))


def _seconds(graph: Graph, text: Value) -> Value:
    """Since midnight. Any fraction of a second counts as a half."""
    sixty = {x: TWO_DIGITS[x] for x in range(60)}
    hour = graph.which(text, UP_TO_TWO, "[^:]*[ t]<>:.*")
    half = graph.which(text, {1: "a", 2: "p"}, r".*:.*\d ?<>\.?m.*")
    of_half = graph.compute("{hour} - 12 * FLOOR({hour} / 12) + 12 * ({half} - 1)", hour=hour, half=half)
    return graph.compute(
        "3600 * {hour} + 60 * {minute} + {second} + {fraction} / 2",
        hour=graph("Where", graph("Equal", half, 0.0), hour, of_half),
        minute=graph.which(text, sixty, "[^:]*:<>.*"),
        second=graph.which(text, sixty, r"[^:]*:\d\d:<>.*"),
        fraction=graph.which(text, {1: "[1-9]"}, r".*:\d\d[.,]0*<>.*"),
    )


def _moved(graph: Graph, reader: DatePart, text: Value, moment: Value) -> Value:
    """From the text's own zone to the reader's. NaN where that zone's offset is not known."""
    assert reader.clocks
    utc = graph.compute(
        "{moment} - (1 - 2 * {minus}) * (3600 * {hours} + 60 * {minutes})",
        moment=moment,
        minus=graph.which(text, {1: "-"}, ".*:.*<>.*"),
        hours=graph.which(text, {x: TWO_DIGITS[x] for x in range(24)}, ".*:.*[+-]<>.*"),
        minutes=graph.which(text, {x: TWO_DIGITS[x] for x in range(60)}, r".*:.*[+-]\d\d:?<>"),
    )
    changes, offsets = dates.clock_changes(reader.clocks)
    starts = graph.constant(np.pad([-math.inf, *changes], (0, len(changes)), constant_values=math.inf))
    below = graph("Cast", graph("Mul", utc, 0.0), to=INT64)
    for step in (1 << bit for bit in reversed(range(len(changes).bit_length()))):
        further = graph("Add", below, step)
        below = graph("Where", graph("Less", utc, graph("Gather", starts, further)), below, further)
    return graph("Add", utc, graph("Gather", offsets, below))
