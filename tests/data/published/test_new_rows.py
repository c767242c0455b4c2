"""MR and RP score raw files as they scored their own test rows. The files are synthetic."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from voten.config.composer import compose_config
from voten.data.published.rp import DAY, new_impressions
from voten.data.published.synthetic import synthetic_folder
from voten.progress import SILENT
from voten.runs.opening import open_run


def trained(voten, name):
    """The run, and its probabilities for its test rows."""
    config = compose_config([f"dataset={name}", "dataset.synthetic=true", "dataset.synthetic_rows=1500"]).dataset
    shutil.copytree(synthetic_folder(config, SILENT), f"data/{name}")
    run = open_run(voten.json("train", f"dataset={name}", "train.epochs=2", "model.voter_network=[4]")["run"])
    return run, run.encoding.objective.link(run.model.logits(run.sample["test"].values))


def predicted(voten, path, key):
    voten("predict", "--input", path, "--output", "out.csv", "--keep", key)
    return pd.read_csv("out.csv", index_col=key).filter(like="p_")


def test_mr_scores_new_queries(voten):
    run, expected = trained(voten, "MR")
    queries, clicks = (pd.read_csv(f"data/MR/train_{name}.csv") for name in ("queries", "clicks"))
    new = queries[queries.req_time >= "2018-11-24"]
    Path("new").mkdir()
    new.to_csv("new/test_queries.csv.gz", index=False)
    assert "also need test_plans.csv, test_clicks.csv" in voten.refuses("evaluate", "--input", "new")
    shutil.copy("data/MR/train_plans.csv", "new/test_plans.csv")

    found = predicted(voten, "new", "sid")
    assert found.index.tolist() == new.sid.tolist()
    clicked = new[new.sid.isin(clicks.sid)].sort_values("req_time", kind="stable")
    np.testing.assert_allclose(found.loc[clicked.sid], expected, atol=1e-6)
    clicks.to_csv("new/test_clicks.csv", index=False)
    assert voten.json("evaluate", "--input", "new/test_queries.csv.gz")["test"] == pytest.approx(run.metrics["test"])


def test_rp_scores_new_impressions_from_the_training_files_history(voten):
    run, expected = trained(voten, "RP")
    [history] = Path("data/RP").iterdir()
    rows = pd.read_csv(history, sep=" ").sort_values("context_timestamp", kind="stable")
    day = (rows.context_timestamp - 1_537_200_000) // DAY
    rows[day == 6].to_csv("labelled.txt", sep=" ", index=False)
    rows[day == 6].drop(columns="is_trade").to_csv("new.txt", sep=" ", index=False)
    assert voten.json("evaluate", "--input", "labelled.txt")["test"] == pytest.approx(run.metrics["test"])
    np.testing.assert_allclose(predicted(voten, "new.txt", "instance_id"), expected, atol=1e-6)  # counted once
    rows[day < 6].to_csv(history, sep=" ", index=False)
    np.testing.assert_allclose(predicted(voten, "new.txt", "instance_id"), expected, atol=1e-6)

    # A day without labels adds to the impressions, and leaves the rates alone.
    rows[day < 5].to_csv(history, sep=" ", index=False)
    rows[day >= 5].drop(columns="is_trade").to_csv("two days.txt", sep=" ", index=False)
    last = new_impressions(Path("two days.txt"), history, labelled=False, leaky=False).iloc[-1]
    hour = rows.context_timestamp % DAY // 3600
    alike = hour == hour.iloc[-1]
    assert last["impressions by hour"] == (alike & (day < 6)).sum()
    assert last["conversion rate by hour"] == pytest.approx(rows.is_trade[alike & (day < 5)].mean())
    history.unlink()
    assert "need the training file too" in voten.refuses("predict", "--input", "new.txt", "--output", "out.csv")
