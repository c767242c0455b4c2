"""Whatever users call their columns and classes stays text, wherever it is shown."""

import io
import os
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import mixed_frame, train_frame
from voten import VotenError
from voten.data.files import writing
from voten.data.files.writing import write_table
from voten.figures.canvas import draw_note
from voten.names import visible

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@pytest.fixture(scope="module")
def awkward_run(tmp_path_factory):
    frame = mixed_frame(200).set_axis(["size\x1b[31m", "价格 $x^$", "col\x9bour", "noise", "label"], axis=1)
    frame = frame.assign(label=frame.label.eq("top").map({False: "!no\x07", True: "$$ \\$\x08"}))
    return train_frame(frame.replace("red", "r\x00ed"), tmp_path_factory.mktemp("awkward"), "model.hidden=[2]").path


@pytest.mark.parametrize("command", [["paths"], ["relevance", "--row", 0], ["effects", "--feature", "col\x9bour"]])
def test_control_characters_and_dollars_are_shown_as_written(voten, awkward_run, command):
    result = voten(*command, awkward_run, "--figure", "figure.svg", "--output", "numbers.xlsx")
    assert not CONTROLS.search(result.out + result.err)
    assert r"$$ \$\x08" in " ".join(ElementTree.parse("figure.svg").getroot().itertext()) or "--row" in command
    cells = [str(x) for row in openpyxl.load_workbook("numbers.xlsx").active.values for x in row]
    assert any(re.search(r"size\\x1b\[31m|r\\x00ed", cell) for cell in cells)


def test_an_error_shows_control_characters_too(voten, awkward_run):
    assert r"no\x07" in voten.refuses("paths", awkward_run, "--class", "maybe")


def test_output_in_cp1252_spells_out_what_it_lacks(voten, awkward_run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", write_through=True))
    voten("paths", awkward_run, "--theta-s", 1, "--theta-r", 0)
    assert rb"\u4ef7\u683c $x^$" in written.getvalue()


@given(st.text(st.sampled_from("$\\^_{a \x1b\ufffe"), min_size=1, max_size=8))
def test_any_title_is_drawn_as_it_was_written(title):
    draw_note("", f"to {title} for", Path("note.svg"))
    drawn = "".join(ElementTree.parse("note.svg").getroot().itertext())
    assert " ".join(visible(f"to {title} for").split()) in drawn


@pytest.mark.parametrize(
    ("frame", "limit"),
    [
        (pd.DataFrame({"a": range(6)}), "10 rows"),
        (pd.DataFrame([range(4)]).add_prefix("x"), "3 columns"),
        (pd.DataFrame({"a": ["x" * 32_768, None]}), "32,767 characters"),
        (pd.DataFrame({"x" * 32_768: [1]}), "32,767 characters"),
    ],
)
def test_a_workbook_over_excels_limits_is_refused(monkeypatch, frame, limit):
    monkeypatch.setattr(writing, "SHEET_ROWS", 10)
    monkeypatch.setattr(writing, "SHEET_COLUMNS", 3)
    with pytest.raises(VotenError, match=f"{limit}.*Parquet"):
        write_table(Path("out.xlsx"), [frame, frame])
    assert not list(Path().iterdir())


def test_with_a_read_only_run_one_named_file_is_enough(voten, awkward_run, monkeypatch):
    run = Path(shutil.copytree(awkward_run, "run", ignore=shutil.ignore_patterns("results")))
    before = sorted(run.rglob("*"))
    # chmod does not stop root.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or "run" not in Path(path).parts)
    result = voten.json("functions", run, "--top", 1, "--output", "mine/numbers.csv")
    assert sorted(Path("mine").iterdir()) == [Path(result["figure"]), Path("mine/numbers.csv")]
    assert sorted(run.rglob("*")) == before
    for command in ("functions", "report"):
        assert "read-only. Name a file elsewhere with --output" in voten.refuses(command, run)
