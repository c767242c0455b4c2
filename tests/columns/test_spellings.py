"""What a cell's text means, against the values that it was written from."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voten.columns.spellings import meaning, parse_date, parse_number, parse_seconds

DAY_FORMS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%d.%m.%y", "%d %B %Y", "%d-%b-%y", "%a, %b %d, %Y"]


@given(st.datetimes(datetime(1931, 1, 1), datetime(2029, 1, 1)), st.integers(-48, 56))
def test_dates(moment, quarters):
    def read(own, form):
        return parse_date(own.strftime(form), "day_first", 1930)

    zoned = moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    for day in DAY_FORMS:
        assert read(moment, day) == datetime(moment.year, moment.month, moment.day)
        assert read(moment, f"{day} %I:%M %p") == moment.replace(second=0, microsecond=0)
        assert read(moment, f"{day}T%H:%M:%S.%fZ") == moment.replace(tzinfo=UTC)
        assert read(zoned, f"{day} %H:%M:%S.%f %z") == zoned
    assert parse_date(zoned.isoformat(), None) == zoned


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


@pytest.mark.parametrize(
    "text",
    ["2023-02-29", "2024-13-01", "2024-00", "31/04/2024", "13/13/2024", "2024-01-01 24:00", "2024-01-01 10:60", "x"],
)
def test_a_date_that_the_calendar_lacks_is_refused(text):
    with pytest.raises(ValueError, match=r"must be|range|not spelled"):
        parse_date(text, "day_first")


@given(st.integers(1, 10**9), st.sampled_from(".,"))
def test_numbers(cents, mark):
    size = cents / 100
    written = {
        size: [f"{size:.2f}", f"${size:,.2f}", f"{size:,.2f} €".replace(",", " "), f"{size:.11e}", f"{cents}%"],
        -size: [f"({size:.2f})", f"{size:,.2f}-", f"-${size:.2f}", f"\u2212{size:.2f}"],
        10 * cents: [f"{size:.2f}K", f"£{size:,.2f}k"],
        10_000 * cents: [f"${size:.2f}M", f"${size:.2f}m", f"{size:.2f} million"],
        10**7 * cents: [f"{size:.2f}bn", f"{size:.2f}B €"],
        cents: [f"{cents}.-", "".join(chr(ord(digit) + 0xFEE0) for digit in str(cents))],
    }
    for number, texts in written.items():
        for text in texts:
            assert parse_number(text.translate(str.maketrans(".,", ",.")) if mark == "," else text, mark) == number


@pytest.mark.parametrize("text", ["1-2", "1e", "--1", "1.2.3", ".", "1_000", "5m", "(5", "-5-", "1e3K", "12 34", "5²"])
def test_a_malformed_number_is_refused(text):
    with pytest.raises(ValueError, match="no number"):
        parse_number(text, ".")


def test_times():
    texts = ["5 min", "0:05", "300 seconds", "4m 60s", "PT5M", "12:05 am", "00.05.00", "300000 milliseconds"]
    assert [parse_seconds(text) for text in texts] == [300] * len(texts)
    assert parse_seconds("05:00", minutes_first=True) == 300
    assert {parse_seconds(x, zone="+02:00") for x in ["01:30", "23:30Z", "08:30:00+09:00", "6:30 pm -0500"]} == {5400}


def test_what_could_mean_two_things_is_refused():
    assert (parse_number("1,200", "."), parse_number("1,200", ","), parse_number("1,5", ".")) == (1200, 1.2, 1.5)
    with pytest.raises(ValueError, match="comma"):
        parse_number("1,200", None)
    with pytest.raises(ValueError, match="day or with the month"):
        parse_date("03/04/2024", None)


def test_a_level_means_the_same_however_it_was_typed():
    assert {meaning(x) for x in ["O'Neil Rd", "o\u2019neil\u00a0rd", "\uff2f'NEIL \t \uff32d"]} == {"o'neil rd"}
    assert {meaning(x) for x in ["20", "20.00", "2e1", "\uff12\uff10"]} == {20}
    assert meaning("2_0") != 20
