"""Runs that a release saved still open whole, and give the results that they gave then.

`saved_runs/format<n>/` holds small runs on synthetic tables and on scikit-learn's digits. Never make them again.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from voten.runs.opening import open_run

SAVED = Path(__file__).parent / "saved_runs"
RUNS = sorted(path.parent for path in SAVED.glob("*/*/manifest.json"))


def new_rows(folder):
    return folder.parent / ("rows.csv" if folder.parent.name == "format1" else "new.csv")


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_saved_run_opens_and_scores_as_it_did(voten, folder):
    run = shutil.copytree(folder, "run")
    scores = json.loads((folder / "metrics.json").read_text())["test"]
    if folder == SAVED / "format1" / "forest":  # it saved the mean over both classes, 0.7037
        scores["ap"] = 0.6389
    assert voten.json("evaluate", run)["test"] == pytest.approx(scores, rel=1e-3)
    assert voten.json("report", run)["bytes"]
    if (folder / "predictions.csv").exists():
        voten("predict", run, "--input", new_rows(folder), "--output", "out.csv")
        pd.testing.assert_frame_equal(
            pd.read_csv("out.csv"), pd.read_csv(folder / "predictions.csv"), rtol=1e-6, atol=1e-6
        )


@pytest.mark.parametrize("folder", [x for x in RUNS if (x / "relevance.csv").exists()], ids=lambda folder: folder.name)
def test_a_saved_run_explains_as_it_did_and_has_its_rows(voten, folder):
    voten("relevance", folder, "--input", new_rows(folder), "--output", "out.csv", "--figure", "out.png")
    found, expected = pd.read_csv("out.csv"), pd.read_csv(folder / "relevance.csv")
    # The release's kernel rounded in single precision, and differs by up to 1.7e-6 of this from its own scorer.
    largest = expected.iloc[:, 4:].abs().max(axis=None)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=2e-6 * largest)
    run = open_run(folder)
    assert {split: len(rows) for split, rows in run.sample.items()} == run.manifest.rows
