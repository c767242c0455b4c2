"""A column's format is fitted once and reused, and a streamed file has one from start to end."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from small_tables import learn
from voten import VotenError
from voten.data.files import text_tables


def table(*rows, header="a;b;y"):
    return "\n".join([header, *(f"{row}{header[-2]}c{n % 2}" for n, row in enumerate(rows * 10))])


GERMAN = table("1.250,5;3,5", "980;4,25", "2.150;7")
DAY_FIRST = table("25/03/2024,13/01/2024", "02/04/2024,14/02/2024", header="a,b,y")


@pytest.fixture
def row_by_row(monkeypatch):
    monkeypatch.setattr(text_tables, "BLOCK_BYTES", 1)


@pytest.mark.parametrize("content", ["a;b\n2.150;4", "a,b\n2.150,4", "a\tb\n2.150\t4"])
def test_a_lone_number_is_read_as_training_wrote_it(content):
    values, notices = learn(GERMAN).read(content)
    assert (values.a[0], notices) == (2150, [])


def test_a_lone_date_is_read_as_training_wrote_it():
    values, notices = learn(DAY_FIRST).read("a,b\n03/04/2024,01/02/2024")
    assert (values["a (month)"][0], values["b (month)"][0]) == (4, 2)
    assert not any("is read so" in notice for notice in notices)


def test_the_option_given_in_training_is_kept():
    assert learn(table("1.250;3", "2.150;4"), decimal=",").read("a;b\n1.500;3")[0].a[0] == 1500


@pytest.mark.usefixtures("row_by_row")
@pytest.mark.parametrize("later", ["2.5;4", "7;4.5"], ids=["its own column", "another column"])
def test_a_last_row_that_shows_another_mark_holds_for_the_first_too(later):
    values, notices = learn(GERMAN).read(f"a;b\n2.125;4\n3;4\n{later}")
    assert values.a[0] == 2.125
    assert "has the decimal mark '.' in a" in notices[0]


@pytest.mark.usefixtures("row_by_row")
@pytest.mark.parametrize("later", ["03/25/2024,01/01/2024", "03/03/2024,01/25/2024"])
def test_a_last_row_that_shows_another_order_holds_for_the_first_too(later):
    values, notices = learn(DAY_FIRST).read(f"a,b\n03/04/2024,01/01/2024\n{later}")
    assert values["a (month)"][0] == 3
    assert "has its dates month first in a" in notices[0]


@pytest.mark.usefixtures("row_by_row")
@pytest.mark.parametrize(("rows", "stray"), [("2,5;4\n2.5;4", "2.5"), ("$2;4\n€3;4", "€3")])
def test_a_format_that_changes_midway_is_refused(rows, stray):
    with pytest.raises(VotenError, match=rf"'{stray}' \(line 3\)"):
        learn(GERMAN).read(f"a;b\n{rows}")


def test_each_column_has_its_own_mark():
    learned = learn(table("1.250,5;3.5", "980;4.25"))
    values, notices = learned.read("a;b\n1.125;4.125")
    assert (values.iloc[0].tolist(), notices) == ([1125, 4.125], [])
    assert learned.read("a;b\n1.125;4.5")[0].a[0] == 1125


def test_a_programs_file_is_not_taken_to_separate_thousands_that_training_never_did():
    learned = learn(table("1,5;3", "2,25;4"))
    values, notices = learned.read("a,b\n2.125,3")
    assert (values.a[0], len(notices)) == (2.125, 1)
    assert learned.read('a,b\n"2,125",3')[0].a[0] == 2.125


def test_a_workbooks_numbers_are_not_read_by_a_format(tmp_path):
    pd.DataFrame({"a": [2.125, "1.250,5"], "b": [3.125, 4]}).to_excel(tmp_path / "next.xlsx", index=False)
    assert learn(GERMAN).read(tmp_path / "next.xlsx")[0].to_numpy().tolist() == [[2.125, 3.125], [1250.5, 4]]


def test_another_currency_gets_a_notice():
    assert "'a' is in € in next.csv, but was in $" in learn(table("$1;3", "$2;4")).read("a;b\n€1;3")[1][0]


def test_the_test_file_is_read_by_the_training_files_formats(tmp_path):
    (tmp_path / "test.csv").write_text("a;b;y\n1.500;4;c0\n1.750;4;c1")
    assert learn(GERMAN, table={"test_path": "test.csv"}).source.frame.a.tolist()[-2:] == [1500, 1750]


@settings(max_examples=8)
@given(eighths=st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=4), decimals=st.sampled_from([0, 3]))
def test_a_number_in_trainings_format_does_not_depend_on_its_neighbours(eighths, decimals):
    numbers = [x / 8 if decimals else x for x in eighths]
    cells = [f"{x:,.{decimals}f}".translate(str.maketrans(",.", ".,")) for x in numbers]
    assert learn(GERMAN).read("a;b\n" + "\n".join(f"{x};4" for x in cells))[0].a.tolist() == numbers


@pytest.mark.parametrize(
    ("training", "later"),
    [
        (table("1,5;3,5", "2,25;4"), 'a,b\n2.001,"3,5"'),
        (table("1.5,3", "2.25,4", header="a,b,y"), "a;b;unused\n2.001;3;0,5"),
    ],
)
def test_decimal_commas_anywhere_in_a_file_make_a_point_part_thousands(training, later):
    assert learn(training).read(later)[0].a[0] == 2001


def test_they_do_so_in_levels_too():
    learned = learn(table("2001,0.5", "2002,1.5", header="a id,b,y"))
    values, notices = learned.read("a id;b\n2.002;1,5")
    assert (values["a id"][0], len(notices)) == (1, 2)


@pytest.mark.parametrize(
    ("training", "later", "feature", "value"),
    [
        (["1", "2", "3"], "a;b\n2.001;1\n3,5;1", "a", 2001),
        (["2024-01-15", "2024-06-15"], "a;b\n03.04.2024;1\n03.25.2024;1", "a (month)", 3),
    ],
)
def test_a_cell_that_would_read_otherwise_alone_gets_a_notice(training, later, feature, value):
    values, notices = learn(pd.DataFrame({"a": training * 10})).read(later)
    assert values[feature][0] == value
    assert "is read so" in notices[0]
