"""One cell at a time, against the readers of whole columns."""

from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voten.columns.spellings import parse_date, parse_number, parse_seconds
from voten.data.files.dates import parse_dates
from voten.data.files.numbers import loose_numbers
from voten.data.files.times import seconds

DATE_FORMS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%Y-%m",
    "%d/%m/%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%d-%b-%y",
    "%a, %b %d, %Y",
]
CLOCK_FORMS = ["", " %H:%M", "T%H:%M:%S.%fZ", " %H:%M:%S+02:00", " %I:%M %p"]


@given(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)))
def test_dates(moment):
    forms = [*DATE_FORMS, *("%Y-%m-%d" + clock for clock in CLOCK_FORMS), "%d/%m/%Y %H:%M"]
    texts = [moment.strftime(form) for form in forms]
    expected = parse_dates(pd.Series(texts, dtype="str"), "day_first").dt.floor("h")
    assert [parse_date(text, "day_first") for text in texts] == expected.tolist()


@pytest.mark.parametrize(
    ("text", "order", "month"),
    [
        ("03/04/2024", "month_first", 3),
        ("13/04/2024", "month_first", 4),
        ("04/13/2024", None, 4),
        ("3.4.2024", None, 4),
    ],
)
def test_the_order_in_training_decides_where_a_date_does_not(text, order, month):
    assert parse_date(text, order).month == month


@given(st.floats(-1e7, 1e7), st.sampled_from(".,"))
def test_numbers(number, mark):
    size = abs(number)
    texts = [f"{number:.2f}", f"{number:,.2f}", f"${size:,.1f}", f"({size:.1f})", f"{size:.1f}-", f"{number:.1f} %"]
    texts += [f"{number:.3e}", f"{number:,.1f} €".replace(",", " "), "TRUE", "-inf"]
    texts = [text.translate(str.maketrans(".,", ",.")) for text in texts] if mark == "," else texts
    expected = loose_numbers(pd.Series(texts, dtype="str"), mark)
    assert [parse_number(text, mark) for text in texts] == pytest.approx(expected.tolist())


@pytest.mark.parametrize("minutes_first", [False, True])
def test_times(minutes_first):
    texts = ["1:30:00", "45:12", "0:00:01.5", "2 days 01:30:00", "1 day, 0:00:05", "-1:30:00", "-1 days +23:00:00"]
    texts += ["12:05 am", "1:30:10 PM", "100:15", "10:00:00Z"]
    expected = seconds(pd.Series(texts, dtype="str"), minutes_first=minutes_first)
    assert [parse_seconds(text, minutes_first) for text in texts] == expected.tolist()


def test_what_could_mean_two_things_is_refused():
    assert (parse_number("1,200", "."), parse_number("1,200", ","), parse_number("1,5", ".")) == (1200, 1.2, 1.5)
    with pytest.raises(ValueError, match="comma"):
        parse_number("1,200", None)
    with pytest.raises(ValueError, match="day or with the month"):
        parse_date("03/04/2024", None)
