"""From a file to every kind of result. CI also runs this on the oldest libraries, with few others installed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from builders import WORDS, loans
from voten import scorer
from voten.runs.opening import open_run


def test_a_table_with_gaps_is_trained_on_explained_and_exported(voten):
    frame = loans(1200).assign(region=lambda x: x.region.replace("east", None))
    frame.to_csv("loans.csv", index=False)
    frame[:50].to_parquet("new.parquet")
    trained = voten.json("train", "loans.csv", "--target", "status", "model=voten_glass", *WORDS)
    assert trained["test"]["auc"] > 0.7
    [region] = [x for x in open_run(Path(trained["run"])).encoding.features if x.name == "region"]
    assert region.levels == ["north", "south"]
    assert region.missing

    voten("predict", "--input", "new.parquet", "--output", "answers.csv")
    expected = scorer.load(trained["run"]).predict_many(frame[:50]).p_bad
    assert pd.read_csv("answers.csv").p_bad.to_numpy() == pytest.approx(np.asarray(expected), abs=1e-5)
    for form, name in [("onnx", "model.onnx"), ("sql", "model.sql"), ("python", "model.py")]:
        voten("export", "--to", form, "--output", name)  # which checks it against the run
    for words in (["effects"], ["relevance", "--row", 0], ["report"], ["prune", "--keep", 0.5]):
        voten(*words)
