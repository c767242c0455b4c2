"""What one cell's text means. `data/files/` reads whole columns by the same words and patterns."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Literal
from unicodedata import normalize

Mark = Literal[".", ","]

# Unless training saw them as levels:
MISSING_WORDS = ["", "?", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
TRUTH = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], True) | dict.fromkeys(
    ["0", "0.0", "false", "f", "no", "n"], False
)
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}

NUMBER_WORDS = {"true": "1", "false": "0"}
CURRENCY = "[$€£¥₹]"
OTHER: dict[Mark, Mark] = {".": ",", ",": "."}  # which then separates thousands
NUMBER = {
    mark: rf"[+-]?(([1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}}|\d+)(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?"
    r"|[+-]?inf(inity)?"
    for mark, group in OTHER.items()
}
EITHER = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"  # as in 2.150
ORNAMENTS = [
    (rf"^([(+-]?){CURRENCY} ?([\d.,+-])", r"\1\2"),
    (f"(\\d)[ \u00a0\u202f]?(?:{CURRENCY}|%)(\\)?)$", r"\1\2"),
    (r"^\((\d.*)\)$", r"-\1"),  # ledgers write negatives in brackets,
    (r"^(\d.*)-$", r"-\1"),  # or with the sign last
]
GAP = "[ \u00a0\u202f'’]"
SPACED = rf"[+-]?\d{{1,3}}({GAP}\d{{3}})+([.,]\d*)?"

MONTH = rf"({'|'.join(MONTHS)})[a-z]*\.?"
CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)? ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?"


def name_key(name: str) -> str:
    """What two spellings of a column's name share."""
    visible = re.sub("[\u200b\ufeff]", "", normalize("NFKC", name))
    return " ".join(visible.casefold().replace("_", " ").split())


def meaning(text: str) -> Decimal | str:
    """What stays the same when a spreadsheet saves a level again: `1` as `1.0`, `True` as `TRUE`."""
    with suppress(InvalidOperation):
        if (number := Decimal(text)).is_finite():
            return number
    return " ".join(normalize("NFC", text).casefold().split())


def by_meaning(numbers: Mapping[str, int]) -> dict[Decimal | str, float]:
    """The levels' numbers, for cells that are spelled otherwise. A word for "missing" has NaN."""
    loose: dict[Decimal | str, float] = dict.fromkeys(MISSING_WORDS, math.nan)
    truths = {TRUTH.get(text.lower()): number for text, number in numbers.items() if text.lower() not in loose}
    if set(truths) == {True, False}:
        loose |= {meaning(word): truths[truth] for word, truth in TRUTH.items()}
    return loose | {meaning(text): number for text, number in numbers.items()}


def parse_number(written: str, usual: Mark | None) -> float:
    """`usual` is the decimal mark in training. It decides where the text does not."""
    text = written.lower().replace("−", "-")
    text = NUMBER_WORDS.get(text, text)
    if not re.fullmatch(NUMBER[usual or "."], text):
        for pattern, plain in ORNAMENTS:
            text = re.sub(pattern, plain, text)
        text = re.sub(GAP, "", text) if re.fullmatch(SPACED, text) else text
    if usual is None and "," in text and re.search(EITHER, text):
        raise ValueError("its comma may be a decimal mark or part thousands")
    for mark in (usual or ".", OTHER[usual or "."]):
        if re.fullmatch(NUMBER[mark], text):
            return float(text.replace(OTHER[mark], "").replace(",", ".")) / (100 if "%" in written else 1)
    raise ValueError("it is no number")


def parse_seconds(written: str, minutes_first: bool = False) -> float:
    """A duration or a time of day. `minutes_first` reads 45:12 as minutes and seconds."""
    found = re.fullmatch(rf"(?:(-?\d+) days?,? \+?|(-))?{CLOCK}", written.lower())
    if not found:
        raise ValueError("it is not spelled as 1:30:00, 1:30 pm or 2 days 01:30:00")
    days, minus, hours, minutes, seconds, half = found.groups()
    if minutes_first and not seconds and len(hours) <= 2 and not minus:
        hours, minutes, seconds = "0", hours, minutes
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    total = ((int(days or 0) * 24 + hour) * 60 + int(minutes)) * 60 + float(seconds or 0)
    return -total if minus else total


def parse_date(written: str, order: str | None) -> datetime:
    """To the hour, as the clock read: a zone is dropped. `order` is that of the day and the month in training."""
    text, hour = written.lower(), 0
    if clock := re.search(rf",?[ t]({CLOCK})$", text):
        text, hour = text[: clock.start()], int(parse_seconds(clock[1]) // 3600)
    return datetime(*_calendar_day(text, order), hour)


def _calendar_day(text: str, order: str | None) -> tuple[int, int, int]:
    for pattern in (r"(\d{4})[./-](\d\d?)[./-](\d\d?)", r"(\d{4})-(\d\d)()", r"(\d{4})(\d\d)(\d\d)"):
        if found := re.fullmatch(pattern, text):
            return int(found[1]), int(found[2]), int(found[3] or 1)
    if found := re.fullmatch(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)", text):
        day, month = int(found[1]), int(found[2])
        if month > 12 or (order == "month_first" and day <= 12):
            day, month = month, day
        elif order is None and day <= 12 and day != month and "." not in text:
            raise ValueError("it may start with the day or with the month")
    elif found := re.fullmatch(rf"(?:[a-z]{{3,9}},? )?(\d\d?)\.?[ -]{MONTH}[ -](\d{{4}}|\d\d)", text):
        day, month = int(found[1]), MONTHS.index(found[2]) + 1
    elif found := re.fullmatch(rf"(?:[a-z]{{3,9}},? )?{MONTH} (?:(\d\d?),? )?(\d{{4}})", text):
        day, month = int(found[2] or 1), MONTHS.index(found[1]) + 1
    else:
        raise ValueError("it is not spelled as 2024-03-31, 31/03/2024 or 31 March 2024")
    year = int(found[3])
    if len(found[3]) == 2:  # within a century from 1969, as POSIX has it; beside a month's name, the nearest
        earliest = 1969 if found[2].isdigit() else datetime.now().year - 50
        year = earliest + (year - earliest) % 100
    return year, month, day


def restored(number: str, offset: float) -> str:
    """An encoded number that has been rounded for show, with its offset and no further digits."""
    return f"{(Decimal(number) + Decimal(repr(offset))).normalize():f}" if offset else number
