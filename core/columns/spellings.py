"""What one cell's text means. A text that means nothing raises a ValueError, which says why."""

import math
import re
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any, Literal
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

TYPOGRAPHY = str.maketrans(  # apostrophes, quotation marks, dashes and full-width forms
    "\u2018\u2019\u02bc\u00b4`\u201c\u201d\u201e\u2010\u2011\u2013\u2014\u2212", "'" * 5 + '"' * 3 + "-" * 5
) | {code + 0xFEE0: code for code in range(0x21, 0x7F)}
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,9})?")

NUMBER_WORDS = {"true": "1", "false": "0"}
CURRENCY = "[$€£¥₹]"
OTHER: dict[Mark, Mark] = {".": ",", ",": "."}  # which then separates thousands
DIGITS = {
    mark: re.compile(
        rf"(([1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}}|\d+)(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?|inf(inity)?"
    )
    for mark, group in OTHER.items()
}
EITHER = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"  # as in 2.150
GAP = "[ \u00a0\u202f'’]"
SPACED = rf"[+-]?\d{{1,3}}({GAP}\d{{3}})+([.,]\d*)?"
POWERS = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9, "tn": 12, "trillion": 12}
AMOUNT = re.compile(  # ledgers write negatives in brackets, or with the sign last
    rf"(?P<bracket>\()?(?P<sign>[+-]?)(?:(?P<currency>{CURRENCY})\s?(?P<inner>[+-]?))?"
    rf"(?P<digits>[\d.,]+(?:{GAP}[\d.,]+)*(?:e[+-]?\d+)?|inf(?:inity)?)"
    rf"(?:\s?(?P<power>{'|'.join(POWERS)}))?(?:\s?(?P<unit>{CURRENCY}|%))?(?(bracket)\))(?P<last>-?)"
)

ZONE = r"z|utc|gmt|(?:utc|gmt)?[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?"
CLOCK = rf"(\d+):([0-5]\d|\d(?=:))(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?({ZONE})?"
PIECE = r"(\d+(?:\.\d+)?) ?(days?|hours?|hrs?|minutes?|mins?|(?:milli|micro|nano)?seconds?|secs?|[dhms]) ?"
FRACTIONS = {"milliseconds": 1e-3, "microseconds": 1e-6, "nanoseconds": 1e-9}

MONTH = rf"({'|'.join(MONTHS)})[a-z]*\.?"
ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{6})?)?([+-]\d\d:[0-5]\d)?)?", re.ASCII)
DAY_AND_CLOCK = re.compile(rf"(.*?)(?:,?[ t]{CLOCK})?")
YEAR_FIRST = re.compile(r"(\d{4})(?:[./-](\d\d?)[./-](\d\d?)|-(\d\d)|(\d\d)(\d\d)(?:\.0)?)")
YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)")
DAY_THEN_NAME = re.compile(rf"(?:[a-z]{{3,9}},? )?(\d\d?)\.?[ -]{MONTH}[ -](\d{{4}}|\d\d)")
NAME_THEN_DAY = re.compile(rf"(?:[a-z]{{3,9}},? )?{MONTH} (?:(\d\d?),? )?(\d{{4}})")
FIRST_YEAR = 1969  # of the century of two-digit years, as POSIX has it


def name_key(name: str) -> str:
    """What two spellings of a column's name share."""
    return folded(name.replace("_", " "))


def typed_plainly(text: str) -> str:
    """Without what typesetting adds: curly quotes, odd spaces, the width of letters, and how accents are stored."""
    if not text.isascii() or "`" in text:
        text = normalize("NFKC", re.sub("[\u200b\ufeff]", "", text).translate(TYPOGRAPHY))
    return " ".join(text.split())


def folded(text: str) -> str:
    return typed_plainly(text).casefold()


def meaning(text: str) -> Decimal | str:
    """What stays the same when a level is typed or saved again: `1` as `1.0`, `True` as `TRUE`."""
    text = folded(text).removesuffix(" 00:00:00")
    return Decimal(text) if PLAIN_NUMBER.fullmatch(text) else text


def by_meaning(numbers: Mapping[str, int]) -> dict[Decimal | str, float]:
    """The levels' numbers, for cells that are spelled otherwise. A word for "missing" has NaN."""
    loose: dict[Decimal | str, float] = dict.fromkeys(MISSING_WORDS, math.nan)
    truths = {TRUTH.get(text.lower()): number for text, number in numbers.items() if text.lower() not in loose}
    if set(truths) == {True, False}:
        loose |= {meaning(word): truths[truth] for word, truth in TRUTH.items()}
    return loose | {meaning(text): number for text, number in numbers.items()}


def parse_number(written: str, usual: Mark | None, strict: bool = False) -> float:
    """`usual` is the column's decimal mark. It decides where the text does not, and if `strict`, always."""
    if usual != "," and PLAIN_NUMBER.fullmatch(written):
        return float(written)
    text = (written if written.isascii() else written.translate(TYPOGRAPHY)).lower()
    text = text[:-2] if text.endswith((".-", ",-")) else text  # a price with no cents
    found = AMOUNT.fullmatch(NUMBER_WORDS.get(text, text))
    if not found:
        raise ValueError("it is no number")
    bracket, sign, currency, inner, digits, power, unit, last = found.groups("")
    bare_letter = power in ("m", "b") and not (currency or unit) and written.islower()  # 5m may be metres
    if len(signs := bracket + sign + inner + last) > 1 or bare_letter or (power and ("e" in digits or unit == "%")):
        raise ValueError("it is no number")
    if not digits.replace(".", "").replace(",", "").isalnum() and re.fullmatch(SPACED, digits):
        digits = re.sub(GAP, "", digits)
    elif usual is None and "," in digits and re.search(EITHER, digits):
        raise ValueError("its comma may be a decimal mark or part thousands")
    for mark in [usual] if usual and strict else [usual or ".", OTHER[usual or "."]]:
        if DIGITS[mark].fullmatch(digits):
            size = float(digits.replace(OTHER[mark], "").replace(",", ".") + (power and f"e{POWERS[power]}"))
            return (size if signs in "+" else -size) / (100 if unit == "%" else 1)
    raise ValueError("it is no number")


def parse_seconds(written: str, minutes_first: bool = False, zone: str | None = None) -> float:
    """A duration, or a time of day on the clock of `zone`. `minutes_first` reads 45:12 as minutes and seconds."""
    text = re.sub(r"^([01]?\d|2[0-4])\.(\d\d)\.(\d\d)\b", r"\1:\2:\3", written.lower())
    text = re.sub(r"^(\d\d?:\d\d[.,]\d+)$", r"0:\1", text)  # only seconds have fractions
    if minutes_first and re.fullmatch(r"\d\d?:\d\d", text):
        text = f"0:{text}"
    if not (found := re.fullmatch(rf"(?:(-?\d+) days?,? \+?|(-))?{CLOCK}", text)):
        return _duration(text)
    days, minus, *clock, own_zone = found.groups()
    total = int(days or 0) * SECONDS["days"] + _on_the_clock(*clock)
    if own_zone and zone:
        total = (total + offset_of(zone) - offset_of(own_zone)) % SECONDS["days"]
    return -total if minus else total


def _on_the_clock(hours: str, minutes: str, seconds: str | None, half: str | None) -> float:
    if half and int(hours) > 12:
        raise ValueError("am and pm go with the hours up to 12")
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    return (hour * 60 + int(minutes)) * 60 + float((seconds or "0").replace(",", "."))


def _duration(text: str) -> float:
    """As 90 min, 1h 30m or PT1H. A lone 5m may be metres or millions."""
    iso = re.fullmatch(r"p(\d+d)?t((?:[\d.]+[hms])+)", text)
    rest = "".join(iso.groups("")) if iso else text.removeprefix("-")
    pieces = re.findall(PIECE, rest)
    if not (re.fullmatch(f"(?:{PIECE})+", rest) and (iso or len(pieces) > 1 or len(pieces[0][1]) > 1)):
        raise ValueError("it is not spelled as 1:30:00, 1:30 pm, 90 min or 2 days 01:30:00")
    sizes = {name[0]: size for name, size in SECONDS.items()}
    total = sum(float(count) * FRACTIONS.get(unit.rstrip("s") + "s", sizes.get(unit[0], 0)) for count, unit in pieces)
    return -total if text.startswith("-") else total


def offset_of(zone: str) -> int:
    """In seconds, of a zone such as Z, UTC or +05:30."""
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (-60 if "-" in zone else 60) * (int(digits[:2]) * 60 + int(digits[2:]))


def offset_name(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if seconds else "UTC"


def zone_named(name: str) -> tzinfo:
    """An offset such as +05:30, or a place such as Europe/Oslo."""
    if re.fullmatch(ZONE, name.lower()):
        return timezone(timedelta(seconds=offset_of(name)))
    from zoneinfo import ZoneInfo  # slow to import

    return ZoneInfo(name)


def parse_date(written: str, order: str | None, first_year: int = FIRST_YEAR, strict: bool = False) -> datetime:
    """With its zone, if it has one. A two-digit year is among the hundred from `first_year`.

    `order` is that of the column's days and months. It decides where the text does not, and if `strict`, always.
    """
    if ISO_MOMENT.fullmatch(written) and written[11:13] < "24":
        return datetime.fromisoformat(written)
    day, *clock, zone = day_and_clock(written)
    year, month, number = calendar_day(day, order, strict)
    if (seconds := _on_the_clock(*clock) if clock[0] else 0) >= SECONDS["days"]:
        raise ValueError("the hour must be below 24")
    full_year = first_year + (int(year) - first_year) % 100 if len(year) == 2 else int(year)
    midnight = datetime(full_year, month, number, tzinfo=zone_named(zone) if zone else None)
    return midnight + timedelta(microseconds=int(round(seconds * 1e9) // 1000))


def day_and_clock(written: str) -> tuple[Any, ...]:
    """The text of the day, and then the groups of `CLOCK`."""
    found = DAY_AND_CLOCK.fullmatch(" ".join(written.lower().split()))
    assert found
    return found.groups()


def calendar_day(text: str, order: str | None, strict: bool = False) -> tuple[str, int, int]:
    """The year as it is written, the month and the day, which the calendar may lack."""
    if found := YEAR_FIRST.fullmatch(text):
        year, month, day, *_ = *filter(None, found.groups()), "1"
        return year, int(month), int(day)
    if found := YEAR_LAST.fullmatch(text):
        first, second = int(found[1]), int(found[2])
        if max(first, second) > 12 and not (order and strict):
            order = "day_first" if first > 12 else "month_first"
        elif order is None and first != second and "." not in text:
            raise ValueError("it may start with the day or with the month")
        return (found[3], first, second) if order == "month_first" else (found[3], second, first)
    if found := DAY_THEN_NAME.fullmatch(text):
        return found[3], MONTHS.index(found[2]) + 1, int(found[1])
    if found := NAME_THEN_DAY.fullmatch(text):
        return found[3], MONTHS.index(found[1]) + 1, int(found[2] or 1)
    raise ValueError("it is not spelled as 2024-03-31, 31/03/2024 or 31 March 2024")


def restored(number: str, offset: float) -> str:
    """An encoded number that has been rounded for show, with its offset and no further digits."""
    return f"{(Decimal(number) + Decimal(repr(offset))).normalize():f}" if offset else number
