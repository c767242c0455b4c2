"""Reading users' files and writing results."""

import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path
from unicodedata import normalize

import numpy as np
import openpyxl
import pandas as pd
import pytest

from small_tables import Notices
from voten import VotenError
from voten.config.schema import ReadingConfig
from voten.data.encoding import DatePart, Encoding, Feature
from voten.data.files import text_tables
from voten.data.files.dates import DateReader
from voten.data.files.inputs import InputFile, encoded_chunks, open_for
from voten.data.files.opening import open_table
from voten.data.files.tables import FrameTable
from voten.data.files.writing import write_table
from voten.progress import SILENT

ENCODING = Encoding(
    "binary",
    "label",
    ["no", "yes"],
    [
        Feature("größe", "numeric", missing=1, low=-10, high=2000),
        Feature("kind", "categorical", levels=["1", "NA", "a b"], one_hot={"k1": "1", "k2": "NA", "k3": "a b"}),
    ],
    layout=["größe", "k1", "k2", "k3", "label"],
)
CLEAN = "größe,kind\n1234.5,1\n,NA\n-2,a b\n"
EXPECTED = [[1234.5, 0], [np.nan, 1], [-2, 2]]


def read(content, notices=None, **options):
    Path("in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    file, notices = InputFile(Path("in.csv"), ReadingConfig(**options)), Notices() if notices is None else notices
    chunks = encoded_chunks(open_for(ENCODING, file, notices), file.reading, ENCODING, notices)
    return np.concatenate([rows.values for rows, _ in chunks])


def workbook(**sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def zipped(text):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", text)
    return content.getvalue()


SAME_TABLE = {
    "zip": zipped(CLEAN),
    "xlsx": workbook(
        notes=[["Read me"]], data=[["Title"], [], ["größe", "kind"], [1234.5, 1], [None, "NA"], [-2, "a b"]]
    ),
    "currency": 'größe,kind\n"$1,234.50",1\n,NA\n-$2,a b\n',
    "percent": "größe,kind\n123450%,1\n,NA\n-200 %,a b\n",
    "space before quotes": 'größe, kind, note\n1234.5, "1", "x, y"\n, "NA", 5" tall\n-2, "a b", ""\n',
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    **{f"ends {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,\n", "\n \n")},
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", " , ")},
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "DOS": CLEAN + "\x1a",
    "xz": lzma.compress(CLEAN.encode()),
    "parquet": pd.DataFrame({"kind": ["1", "NA", "a b"], "größe": [1234.5, None, -2]}).to_parquet(),
    "title rows": "Report, May\n\nsep=,\n" + CLEAN,
    "other case": CLEAN.replace("kind", " KIND"),
    "reordered, extra": 'id,kind,größe\n"x\ny",1,1234.5\n2,NA,\n3,a b,-2',
    "decimal comma": "größe;kind\n1.234,5;1\nNULL;NA\n−2;a b\n",
    "thousands": 'größe,kind\n"1,234.5",1.0\n?,NA\n-2,A B\n',
    "spaced thousands": "größe;kind\n1\u202f234,5;1\nn/a;NA\n-2;a b\n",
    "ledger": CLEAN.replace("-2", "(2)"),
    "decomposed accents": normalize("NFD", CLEAN),
    "one-hot": "größe,k1,k2,k3\n1234.5,1,0,0\n,FALSE,TRUE,FALSE\n-2,0,0,1.0\n",
    "the publisher's layout": "1234.5,1,0,0,no\n,0,1,0,no\n-2,0,0,1,yes\n",
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(content):
    notices = Notices()
    np.testing.assert_equal(read(content, notices=notices), EXPECTED)
    assert all("read as cp1252" in notice for notice in notices)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["город", "Москва", "Нижний Новгород"]),
        ("cp932", ["都市", "東京", "さいたま"]),
        ("cp1252", ["Größe", "São", "été"]),
        ("cp1252", ["país", "España", "£5 – m²"]),
        ("cp1252", ["shop", "Café", "Bar"]),
        ("cp1252", ["price", "£5", "£7"]),
        ("gb18030", ["城市", "北京", "上海"]),
        ("utf-8", ["é", "a😀", "\x1b[1mé"]),
        ("utf-16", ["都市", "上海", "Москва"]),
        ("utf-32", ["a", "é", "b"]),
    ],
)
def test_windows_encodings_are_told_apart(encoding, words):
    Path("in.csv").write_bytes(f"{words[0]},y\n{words[1]},1\n{words[2]},0\n".encode(encoding))
    table = open_table(Path("in.csv"), ReadingConfig(), ["y"], (), SILENT)
    assert [table.columns[0], *next(table.chunks())[0]] == words


def test_the_first_accent_may_come_late():
    Path("in.csv").write_bytes(("name,y\n" + "plain,1234567890\n" * 70_000 + "Zürich,0\n").encode("cp1252"))
    table = open_table(Path("in.csv"), ReadingConfig(), ["y"], (), SILENT)
    assert table.whole(SILENT)[0].iloc[-1] == "Zürich"


@pytest.mark.parametrize("name", ["plain.csv.gz", "plain.xls"])
def test_a_misleading_name_does_no_harm(name):
    Path(name).write_text(CLEAN, encoding="utf-8")
    assert open_table(Path(name), ReadingConfig(), [], (), SILENT).columns == ["größe", "kind"]


def read_dates(*cells, order=None, usual=None):
    column = pd.Series(cells, name="when")
    formats, options = {"when": DatePart("when", "year", usual)}, ReadingConfig(dates=order)
    return DateReader(FrameTable.of(column.to_frame()), lambda: [{"when": column}], formats, options).read(column)


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-02-01", "2024-03-15 18:30"),
        ("2024/2/1", "2024-03-15T18:30:00+05:30"),
        ("01/02/2024", "15/03/2024 18:30:00"),
        ("2/1/24", "3/15/24 6:30 PM"),
        ("1 Feb 2024", "March 15, 2024 18:30"),
        ("01-Feb-24", "15.03.2024, 18:30"),
    ],
)
def test_a_date_reads_the_same_however_it_was_written(cells):
    assert read_dates(*cells, "", "NA").tolist() == [
        pd.Timestamp(2024, 2, 1),
        pd.Timestamp(2024, 3, 15, 18, 30),
        pd.NaT,
        pd.NaT,
    ]


def test_a_date_that_reads_two_ways_is_never_guessed():
    with pytest.raises(VotenError, match="--dates day_first"):
        read_dates("01/02/2024")
    with pytest.raises(VotenError, match=r"'03/15/2024' \(data row 3\)"):
        read_dates("15/03/2024", "16/03/2024", "03/15/2024")
    assert read_dates("01/02/2024", order="month_first", usual="day_first")[0].month == 1
    assert read_dates("01/02/2024", usual="day_first")[0].month == 2


def test_a_level_matches_with_decomposed_accents():
    assert Feature("x", "categorical", levels=["grün"]).encode(pd.Series([normalize("NFD", "grün")])).tolist() == [0]


def test_chunks_do_not_cut_a_quoted_field(monkeypatch):
    monkeypatch.setattr(text_tables, "BLOCK_BYTES", 40)
    assert read("note,größe,kind\n" + "".join(f'"a\nb",{n},1\n' for n in range(50)))[:, 0].tolist() == list(range(50))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("größe,kind\n", "no rows"),
        ("größe,kinds\n1,1\n", "needs: kind. Is 'kinds' meant"),
        ("größe,kind,kind\n1,1,1\n", "more than one column called 'kind'"),
        ("größe,kind\n1,1\ntall,1\n", r"'größe'.*'tall' \(line 3\)"),
        ('größe,kind\n"1,234",1\n', "--decimal"),
        ("größe;kind\n1.234;1\n", "--decimal"),
        ("größe;kind\n1,5;1\n2.5;1\n3.5;1\n", r"'1,5' \(line 2\)"),
        ("größe,kind\n1,1\n2,1,7\n", "Expected 2 columns, got 3"),
        ("größe,k1,k2,k3\n1,1,1,0\n", "k1 to k3.*data row 1"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "Cannot read"),
        (b"PK\x03\x04rest", "Cannot read"),
        (b"\xd0\xcf\x11\xe0rest", "Cannot read"),
        (gzip.compress(CLEAN.encode() * 99, mtime=0).replace(b"\0\0\0\0\2", b"\0\0\0\0\2\xff\xff", 1), "Cannot read"),
        ("größe,kind\n1,1\n\n2\n", "line 4 of in.csv: Expected 2 columns, got 1"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is not a table"),
        ('größe,kind\n1,"a b\n2,1\n', "never closed"),
        ('"größe,kind\n1,1\n', "line 1 is never closed"),
        ("größe,kind\n$1,1\n$2,1\n€3,1\n", r"'€3' \(line 4\)"),
        pytest.param("größe,kind\n1," + "x" * 1_000_001, "1,000,000 characters", id="long line"),
        pytest.param("größe,kind\n" + "1,1\n" * 999 + "1," + "x" * 999_999 + "\n1,1", "Line 1,001 .* limit", id="late"),
        pytest.param("größe,kind" + ",x" * 10_000 + "\n", "The limit is 10,000", id="wide"),
        pytest.param(workbook(a=[["größe", "kind"]], b=[["kind", "größe"]]), "a, b. Choose with --sheet", id="sheets"),
        pytest.param(workbook(a=[["größe", "kind"], [], ["x", 1]]), r"'x' \(row 3\)", id="sheet row"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, message):
    with pytest.raises(VotenError, match=message):
        read(content)


@pytest.mark.parametrize(("decimal", "value"), [(".", 1234), (",", 1.234)])
def test_an_option_settles_an_ambiguous_number(decimal, value):
    assert read("größe;kind\n1,234;1\n", decimal=decimal)[0, 0] == np.float32(value)


def test_values_unlike_training_are_counted_once():
    notices = Notices()
    values = read("größe,kind\ninf,new\n1e99,newer\n5,\n", notices=notices)
    np.testing.assert_equal(values, [[np.inf, -1], [np.inf, -1], [5, np.nan]])
    assert sorted(notices) == [
        "1 value was missing where training had none, and cast the mean vote: kind (1).",
        "2 values were far outside the training range: größe (2). "
        "The default model's curves are flat there, so no trend goes on.",
        "2 values were of a level that training never saw, and cast the mean vote: kind (2).",
    ]


def test_text_stays_text_in_a_spreadsheet():
    frame, notices = pd.DataFrame({"=name": ["=1+1", "-1", '@a,"b"', "plain"], "x": [-1.5, 2, 3, 4]}), Notices()
    write_table(Path("safe.csv"), [frame], notices)
    write_table(Path("raw.tsv"), [frame], verbatim=True)
    write_table(Path("raw.parquet"), [frame[:2], frame[2:]])
    assert pd.read_csv("safe.csv").to_dict("list") == {
        "'=name": ["'=1+1", "-1", '\'@a,"b"', "plain"],
        "x": list(frame.x),
    }
    assert len(notices) == 1
    write_table(Path("safe.xlsx"), [frame[:2], frame[2:]])
    cells = openpyxl.load_workbook("safe.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=name", *frame["=name"]]]
    pd.testing.assert_frame_equal(pd.read_csv("raw.tsv", sep="\t"), frame)
    pd.testing.assert_frame_equal(pd.read_parquet("raw.parquet"), frame)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def chunks():
        yield pd.read_csv(io.StringIO(CLEAN))
        raise VotenError("bad row")

    Path("out.csv").write_text("old")
    with pytest.raises(VotenError, match="bad row"):
        write_table(Path("out.csv"), chunks())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}
