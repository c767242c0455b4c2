"""The event, thresholds and subgroups, from the command line. All rows are synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from builders import loans

TRAIN = [
    "train",
    "loans.csv",
    "--target",
    "status",
    "--positive",
    "bad",
    "--ignore",
    "branch",
    "model.hidden=[3]",
    "train.epochs=5",
]


def test_scores_and_decisions_are_about_the_event(voten):
    loans(1000).to_csv("loans.csv", index=False)
    voten(*TRAIN)
    voten(
        "predict",
        "--input",
        "loans.csv",
        "--output",
        "s.csv",
        "--threshold",
        0.2,
        "--keep",
        "status",
        "--keep",
        "branch",
    )
    scored = pd.read_csv("s.csv")
    assert (scored.prediction == np.where(scored.p_bad >= 0.2, "bad", "good")).all()
    found = voten.json("evaluate", "--input", "loans.csv", "--threshold", 0.2, "--by", "branch", "--figure", "e.svg")
    bad = scored.status == "bad"
    assert (found["positive"], found["threshold"]) == ("bad", 0.2)
    assert found["test"]["ap"] == pytest.approx(average_precision_score(bad, scored.p_bad))
    assert found["recall"] == pytest.approx((scored.prediction[bad] == "bad").mean())
    assert found["ranges"]["auc"][0] < found["test"]["auc"] < found["ranges"]["auc"][1]
    assert set(found["ranges"]) >= {*found["test"], "ks", "precision"}
    for group, (name, rows) in zip(found["by"]["branch"], scored.groupby("branch"), strict=True):
        assert (group["group"], group["rows"]) == (name, len(rows))
        assert group["scores"]["auc"] == pytest.approx(roc_auc_score(rows.status == "bad", rows.p_bad))
    assert "share of status = bad" in Path("e.svg").read_text()


def test_test_rows_are_divided_by_a_column_that_the_model_never_read(voten):
    frame = loans(1000).assign(branch=lambda x: x.status.str.upper())
    frame.loc[::9, "status"] = None  # so that the model's rows are not the file's
    frame.to_csv("loans.csv", index=False)
    rows = voten.json(*TRAIN)["rows"]["test"]
    groups = voten.json("evaluate", "--by", "branch")["by"]["branch"]
    assert {x["group"]: x["observed"] for x in groups} == {"BAD": 1, "GOOD": 0}
    assert sum(x["rows"] for x in groups) == rows
    assert "Did you mean 'branch'" in voten.refuses("evaluate", "--by", "brunch")

    assert "from 0 to 1" in voten.refuses("evaluate", "--threshold", 20)

    Path("loans.csv").unlink()
    for column in ("region", "branch"):
        assert "--input" in voten.refuses("evaluate", "--by", column)


def test_a_threshold_needs_two_classes(voten, mixed_run):
    assert "for two classes" in voten.refuses("evaluate", mixed_run.path, "--threshold", 0.3)
    assert "predicted class is right" in voten("evaluate", mixed_run.path, "--by", "colour").out


def test_subgroups_keep_codes_and_missing_values_apart_and_take_dates_by_year(voten):
    frame = loans(600).assign(opened=pd.date_range("2020-01-01", periods=600, freq="2D").strftime("%d/%m/%Y"))
    frame.loc[::10, "income"] = -999
    frame.to_csv("loans.csv", index=False)
    voten(*TRAIN, "--special", "age=-7", "--missing", "-999")
    by = voten.json("evaluate", "--by", "age", "--by", "income", "--by", "opened")["by"]
    names = {column: [x["group"] for x in groups] for column, groups in by.items()}
    assert names["age"][0] == "-7"
    assert names["income"][-1] == "(missing)"
    assert not [name for name in names["age"][1:] + names["income"] if name.startswith("-")]
    assert names["opened"] == ["2020", "2021", "2022", "2023"]
