"""The kinds of file that users have."""

import gzip
import json
import os
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlwt

from small_tables import learn
from voten import VotenError

FRAME = pd.DataFrame(
    {"size": [1.5, None, 3.25, 4.0] * 6, "zip": ["007", "7", "12"] * 8, "y": [0, 1] * 12},
).assign(day=pd.date_range("2024-01-30", periods=24))


def write_xls(path):
    book = xlwt.Workbook()
    book.add_sheet("Read me").write(0, 0, "Made up")
    sheet, dated = book.add_sheet("Data"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, cells in enumerate([FRAME.columns, *FRAME.astype(object).where(FRAME.notna(), None).to_numpy()]):
        for place, cell in enumerate(cells):
            sheet.write(row, place, cell, *[dated] * (place == 3))
    book.save(path)


def write_arff(path):
    kinds = {"size": "integer", "'zip'": "{007, 7, 12}", "y": "{0,1}", "day": 'DATE "yyyy-MM-dd"'}
    header = "% made up\n@RELATION t\n" + "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    path.write_text(f"{header}@data\n{FRAME.to_csv(index=False, header=False, na_rep='?')}")


def write_parts(path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    for number, start in zip((2, 9, 10), (0, 8, 16), strict=True):
        FRAME[start : start + 8].iloc[:, :: 1 if number < 10 else -1].to_parquet(path / f"part-{number}.parquet")


WRITERS = {
    "xls": write_xls,
    "arff": write_arff,
    "parts": write_parts,
    "stata": lambda path: FRAME.astype({"zip": "category", "y": float}).to_stata(path, write_index=False, version=118),
    "old stata": lambda path: FRAME.to_stata(path, write_index=False, version=114),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_table_reads_as_its_csv_does(write):
    write(path := Path("table"))
    clean = learn(FRAME)
    pd.testing.assert_frame_equal(learn(path).source.frame.astype({"zip": "str"}), clean.source.frame)
    pd.testing.assert_frame_equal(clean.read(path)[0], clean.read(FRAME)[0])


@pytest.mark.parametrize("write", [write_xls, WRITERS["stata"], FRAME.to_parquet], ids=["xls", "stata", "parquet"])
def test_a_file_that_is_cut_short_is_refused(write):
    write(path := Path("table"))
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(VotenError, match="Cannot read table"):
        learn(path)


@pytest.mark.parametrize(("write", "module"), [(write_xls, "python_calamine"), (write_arff, "arff")])
def test_an_absent_extra_is_named_with_its_command(write, module, monkeypatch):
    write(Path("table"))
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(VotenError, match=r"pip install 'voten\[formats\]'"):
        learn(Path("table"))


def test_a_partitioned_folder_trains_with_its_keys_as_text(voten):
    FRAME.to_parquet("sales", partition_cols=["zip"])
    columns = voten.json("train", "sales", "--target", "y", "--dry-run")["columns"]
    assert (columns[-1]["column"], columns[-1]["kind"]) == ("zip", "categorical")
    assert sorted(learn(Path("sales")).source.frame.zip) == sorted(FRAME.zip)
    FRAME[["y"]].to_parquet("sales/other.parquet")
    assert "differ in the columns day, size, zip" in voten.refuses("train", "sales", "--target", "y")


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("train.csv", "a,y")
        archive.writestr("test.csv", "a,y")


OTHERS = {
    "JSON": (lambda path: FRAME.to_json(path, orient="records", date_format="iso"), "is JSON"),
    "JSON lines": (lambda path: path.write_bytes(gzip.compress(b'{"a": 1, "y": 2}\n' * 9)), "is JSON"),
    "HTML": (FRAME.to_html, "HTML"),
    "Feather": (FRAME.to_feather, "not a table in a format that voten reads"),
    "ORC": (FRAME.to_orc, "not a table in a format that voten reads"),
    "pickle": (lambda path: path.write_bytes(pickle.dumps([1])), "not a table in a format that voten reads"),
    "SPSS": (lambda path: path.write_bytes(b"$FL2@(#) SPSS DATA FILE\0\0"), "not a table in a format that voten reads"),
    "zip": (write_zip, "zip archive of several"),
}


@pytest.mark.parametrize(("write", "message"), OTHERS.values(), ids=OTHERS)
def test_a_format_that_is_not_read_is_refused(write, message):
    write(Path("table"))
    with pytest.raises(VotenError, match=message):
        learn(Path("table"))


@pytest.mark.parametrize("first", ["PAR1", "FEA1", "BMI", "ORC", "[a]"])
def test_a_heading_is_not_taken_for_a_formats_signature(first):
    assert learn(FRAME.rename(columns={"size": first})).encoding.names[0] == first


@pytest.mark.parametrize("names", [["y", "size", "zip"], ["size", "zip", "y", "day"]])
def test_the_data_sheet_is_chosen_over_its_codebook(names):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"number": range(len(names)), "name": names}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Rows", index=False)
    learned = learn(Path("book.xlsx"))
    assert len(learned.source.frame) == 24
    assert "the sheet 'Rows' is read, and not 'Notes'" in learned.notices[0]


def test_repeated_headings_are_numbered_in_training_and_later():
    text = "rate,rate.1,rate,rate,y\n" + "".join(f"{n},{n + 0.5},{-n},{2 * n},c{n % 2}\n" for n in range(2, 14))
    learned = learn(text)
    assert "rate, rate.2, rate.3" in learned.notices[0]
    values = learned.read("RATE,RATE,RATE,rate.1\n5,-6,7,8")[0]
    assert values.iloc[0].to_dict() == {"rate": 5, "rate.1": 8, "rate.2": -6, "rate.3": 7}
    with pytest.raises(VotenError, match="more than one column called 'rate'"):
        learned.read("rate,rate,rate,rate,rate.1\n1,2,3,4,5")
    assert learn(text, ignore=["rate"]).encoding.names == ["rate.1"]
    assert learn(text, ignore=["rate"], table={"numeric": ["rate.3"]}).encoding.names == ["rate.1", "rate.3"]


@pytest.mark.parametrize("name", ["big.csv", "big.parquet"])
def test_a_table_that_cannot_fit_is_refused_at_its_first_chunk(name, monkeypatch):
    frame = pd.DataFrame({"a": np.arange(20_000) % 10, "y": 1})
    frame.to_parquet(name) if "parquet" in name else Path(name).write_text(frame.to_csv(index=False) + "broken")
    monkeypatch.setattr("voten.data.files.tables.CHUNK_CELLS", 1000)
    monkeypatch.setattr("voten.data.files.text_tables.CHUNK_CELLS", 1000)
    monkeypatch.setenv("VOTEN_MEMORY", "0.001")
    with pytest.raises(VotenError, match=r"of some 20,0\d\d rows, would take about .* fewer rows or columns"):
        learn(Path(name))


@pytest.mark.real_data
def test_published_files_read_as_they_were_saved():
    folder = Path(os.environ["VOTEN_DATA"], "as-saved")
    if not folder.exists():
        pytest.skip("the files as their publishers saved them are absent")
    for about in json.loads((folder / "index.json").read_text()):
        options = {"missing": ["-200"]} if "Air" in about["file"] else {}
        options |= {"sheet": about["sheet"]} if "CTG" in about["file"] else {}
        learned = learn(folder / about["file"], target=about["target"], **options)
        assert (len(learned.source.frame), learned.encoding.task) == (about["rows_with_target"], about["task"])
        assert set(learned.kinds) - {""} == set(about["column_kinds"])
