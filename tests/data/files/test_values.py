"""Cells count by what they mean: times, lookalikes of dates, labels, and the words for a missing value."""

import numpy as np
import pandas as pd
import pytest

from small_tables import learn
from voten import VotenError
from voten.data.files.times import seconds


def column(*cells, **others):
    return pd.DataFrame({"a": cells * 8, **{name: x * 8 for name, x in others.items()}})


def test_a_time_reads_the_same_however_it_was_written():
    cells = ["13:30", "13:30:00", "13.30.00", "1:30 PM", "01:30:00 p.m.", "0 days 13:30:00", "13h 30m", "810 mins"]
    assert seconds(pd.Series([*cells, "PT13H30M", "13:30:00+02:00", "13:30:00,0"])).tolist() == [13.5 * 3600] * 11
    cells = ["12:15 AM", "12:15 pm", "-0:30", "100:00", "1 day, 0:00:01", "-1 days +23:00:00", "1:02.5"]
    assert seconds(pd.Series(cells)).tolist() == [900, 44100, -1800, 360000, 86401, -3600, 62.5]
    assert seconds(pd.Series(["5m", "7", "1:75", "13:30 PM", "25.00.00", None])).isna().all()


@pytest.mark.parametrize(
    ("cells", "unit", "later", "value"),
    [
        (["00.00.00", "06.30.00", "18.00.00", "NA"], "hours", "6:15 PM", 18.25),
        (["0 days 03:00:00", "12 days 00:00:00"], "days", "36:00:00", 1.5),
        (["45:30", "58:00", "1:02:00"], "minutes", "50:15", 50.25),
    ],
)
def test_times_are_quantities_in_a_unit_that_is_kept(cells, unit, later, value):
    learned = learn(column(*cells))
    assert (learned.kinds["a"], learned.encoding.formats["a"].unit) == ("numeric", unit)
    assert learned.read(f"a\n{later}")[0].a[0] == value
    with pytest.raises(VotenError, match=r"holds times.*'7' \(line 2\)"):
        learned.read("a\n7")


def test_a_time_may_be_the_target_or_the_order_of_the_split():
    frame = pd.DataFrame({"a": [f"{n}:00" for n in range(20)], "y": [f"0:{n:02}:30" for n in range(20)]})
    source = learn(frame, table={"time": "a"}).source
    assert (source.regression, source.frame.y[1], source.times.tolist()) == (True, 90, list(range(20)))


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.10", "1.0.12", "2.14.31", "3.1.11"],
        ["20-45-77", "30-96-26", "08-92-99"],
        ["01-02-03", "04-05-06"],
        ["2009-10", "2010-11", "2011-12", "2012-13"],
        ["1234-56-78", "4410-20-10"],
        ["2024.1.0", "2024.1.1", "2024.2.3"],
        ["99/99/99", "45/67/89"],
    ],
)
def test_what_only_looks_like_dates_is_levels(cells):
    assert learn(column(*cells)).encoding.features[0].levels == sorted(cells)


@pytest.mark.parametrize("cells", [["15.03.24", "01.04.24"], ["2024-03", "2024-04"], ["3-15-24", "4-1-24"]])
def test_short_dates_are_dates(cells):
    assert learn(column(*cells)).source.frame["a (month)"].tolist()[:2] == [3, 4]


def test_an_impossible_day_among_dates_is_named():
    with pytest.raises(VotenError, match=r"'2024-02-30' \(line 30\)"):
        learn(pd.DataFrame({"a": [f"2024-02-{day:02}" for day in range(2, 31)]}))


@pytest.mark.parametrize(
    "classes", [["007", "7"], ["1", "1.0", "2"], ["1.1", "1.10", "1.2"], ["1000", "1e3"], ["TRUE", "true"]]
)
def test_labels_that_training_tells_apart_stay_apart(classes):
    learned = learn(column(*range(2, 2 + len(classes)), y=classes))
    assert sorted(learned.encoding.classes) == classes
    assert [learned.encoding.classes[n] for n in learned.encoding.encode_labels(pd.Series(classes))] == classes
    assert "differ only in spelling" in learned.notices[0]


def test_a_test_file_may_spell_a_label_otherwise(tmp_path):
    (tmp_path / "test.csv").write_text("a,y\n2,1.0\n3,2.0")
    assert learn(column(2, 3, y=[1, 2]), table={"test_path": "test.csv"}).source.frame.y.tolist()[-2:] == ["1", "2"]


@pytest.mark.parametrize(
    ("cells", "word"),
    [
        (["-200,0", "1,5", "2,5"], "-200"),
        (["-200", "1.5", "2.5"], "-200.0"),
        (["9,999", "1,250.5", "2"], "9999"),
        (["99.0", "red", "blue", "green", "099"], "99"),
        (["UNKNOWN", "red", "blue"], "unknown"),
        (["-1.0", "0", "1"], "-1"),
        (["31/12/9999", "15/03/2024", "16/04/2024"], "9999-12-31"),
        (["00:00:00", "08:00:00", "09:30:00"], "0:00"),
    ],
)
def test_a_word_for_missing_stands_for_its_value(cells, word):
    learned, expected = learn(column(*cells), missing=[word]), [True] + [False] * (len(cells) - 1)
    assert learned.source.frame.iloc[: len(cells), 0].isna().tolist() == expected
    assert learned.read(column(*cells))[0].iloc[: len(cells), 0].isna().tolist() == expected


def test_a_word_for_missing_reaches_typed_columns_and_the_target(tmp_path):
    frame = column(*np.float32([-999.9, 1.5, 2.5, 3.5]), y=[1, 2, 1, -9]).astype({"a": "float32"})
    frame.to_parquet(tmp_path / "table.parquet")
    learned = learn(tmp_path / "table.parquet", missing=["-999.9", "-9.0"])
    assert (learned.source.frame.a.isna().sum(), learned.encoding.classes) == (8, ["1", "2"])


@pytest.mark.parametrize("end", ["<1", "> 20", ">=21", "≥21", "21+"])
def test_a_scale_with_an_open_end_is_levels_but_measurements_with_one_are_refused(end):
    [feature] = learn(column(end, *map(str, range(1, 21)))).encoding.features
    assert (feature.kind, len(feature.levels)) == ("categorical", 21)
    with pytest.raises(VotenError, match="holds numbers, but also"):
        learn(column(end, *(str(n / 10) for n in range(100))))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["MALE", "FEMALE", "NA", "n/a", "NULL", "-", "nan"], ["FEMALE", "MALE"]),
        (["yes", "no", "None"], ["no", "yes"]),
        (["None", "Mild", "Severe", "NA"], ["Mild", "None", "Severe"]),
        (["EU", "NA", "APAC", "N/A"], ["APAC", "EU", "NA"]),
        (["+", "-", "?"], ["+", "-"]),
        (["won't", "will", "won't", "won\u2019t"], ["will", "won't"]),
    ],
)
def test_a_word_for_missing_is_a_class_only_in_company_that_makes_it_one(labels, classes):
    assert learn(column(*range(2, 2 + len(labels)), y=labels)).encoding.classes == classes


def test_amounts_with_a_suffix_are_numbers():
    cells = ["$56.7M", "$537K", "$1.2bn", "$950", "-"]
    frame = learn(column(*cells, y=cells)).source.frame
    assert frame.a.tolist()[:4] == frame.y.tolist()[:4] == [56.7e6, 537e3, 1.2e9, 950]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["4K", "8K", "2K"], "categorical"),
        (["12B", *map(str, range(1, 40))], "categorical"),
        ([f"{n}K" for n in range(20, 60)], "numeric"),
        (["0450", *map(str, range(100, 9000, 150))], "numeric"),
        (["0450", *map(str, range(1000, 9000, 100))], "numeric"),
        ([f"{n:05}" for n in range(1000, 99000, 1500)], "categorical"),
    ],
)
def test_letters_and_leading_zeros_make_codes_only_where_they_are_no_amounts(cells, kind):
    assert learn(column(*cells)).kinds["a"] == kind
