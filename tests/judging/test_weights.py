"""Weights and the stored threshold in all that is reported, from a file to a moved run. All rows are synthetic."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as peer

from builders import loans

QUICK = ["model=lightgbm", "model.rounds=40"]


def sampled(rows, seed):
    """Every bad loan, and one in five of the good ones, which so stands for five."""
    frame = loans(rows, seed).assign(w=lambda x: np.where(x.status == "bad", 0.7, 3.5))
    return frame[(frame.status == "bad") | (frame.index % 5 == 0)]


def test_every_score_of_a_weighted_model_is_weighted_and_at_its_threshold(voten):
    sampled(2000, 0).to_csv("rows.csv", index=False)
    (new := sampled(1000, 1)).to_csv("new.csv", index=False)
    options = ["--target", "status", "--positive", "bad", "--weight", "w", "--threshold", 0.3, "--test", "new.csv"]
    trained = voten.json("train", "rows.csv", *options, *QUICK, "--out", "run")
    voten("predict", "run", "--input", "new.csv", "--output", "scored.csv")
    bad, chances = (new.status == "bad").to_numpy(), pd.read_csv("scored.csv").p_bad.to_numpy()
    expected = {
        "accuracy": peer.accuracy_score(bad, chances >= 0.3, sample_weight=new.w),
        "auc": peer.roc_auc_score(bad, chances, sample_weight=new.w),
        "ap": peer.average_precision_score(bad, chances, sample_weight=new.w),
        "log_loss": peer.log_loss(bad, chances, sample_weight=new.w),
    }
    assert trained["test"] == pytest.approx(expected, abs=1e-5)
    assert voten.json("evaluate", "run")["test"] == pytest.approx(expected, abs=1e-5)

    shutil.move("run", "moved")
    Path("rows.csv").unlink()
    found = voten.json("evaluate", "moved", "--input", "new.csv", "--by", "region")
    assert (found["threshold"], found["notices"]) == (0.3, [])
    assert found["test"] == pytest.approx(expected, abs=1e-5)
    assert found["precision"] == pytest.approx(peer.precision_score(bad, chances >= 0.3, sample_weight=new.w))
    for group, (_, rows) in zip(found["by"]["region"], new.groupby("region"), strict=True):
        assert group["observed"] == pytest.approx(np.average(rows.status == "bad", weights=rows.w))


def test_a_rolled_up_file_is_scored_as_its_people(voten):
    people = loans(3000).assign(debt=lambda x: x.debt // 2)[["debt", "region", "status"]]
    people.value_counts().reset_index(name="people").to_csv("rolled.csv", index=False)
    people.to_csv("people.csv", index=False)
    voten("train", "rolled.csv", "--target", "status", "--weight", "people", *QUICK)
    rolled, plain = (voten.json("evaluate", "--input", name) for name in ("rolled.csv", "people.csv"))
    assert rolled["samples"] == 3000
    assert rolled["test"] == pytest.approx(plain["test"])
    assert rolled["confusion"] == plain["confusion"]
    assert rolled["ranges"]["auc"] == pytest.approx(plain["ranges"]["auc"], abs=0.01)
    assert not {"guessing", "few_test_rows"} & {notice["kind"] for notice in rolled["notices"]}
