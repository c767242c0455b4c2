"""Notices about scores, and where notices appear."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from builders import mixed_frame
from voten import VotenClassifier
from voten.data.dataset import Rows
from voten.judging.answers import scored
from voten.notices.review import score_notices
from voten.notices.scores import Trial, guess_from

QUICK = ["train.epochs=10", "model.hidden=[2]"]


def kinds(result):
    return [notice["kind"] for notice in result["notices"]]


def notices_of(run, logits, labels, weights=None):
    rows = Rows(logits, labels, labels, own_weights=weights)
    trial = Trial(run, "test row", rows, logits, scored(run.encoding.objective, rows, logits))
    return {notice["kind"]: notice["message"] for notice in score_notices(trial)}


def test_scores_that_mislead_get_a_notice_and_good_ones_none(mixed_run):
    rows = mixed_run.sample["test"]
    logits, labels = mixed_run.model.logits(rows.values), rows.labels
    assert not notices_of(mixed_run, logits, labels)
    assert "only 20 test rows" in notices_of(mixed_run, logits[:20], labels[:20])["few_test_rows"]
    assert "model is worse than guessing" in notices_of(mixed_run, -logits, labels)["guessing"]
    assert "better than guessing" in notices_of(mixed_run, np.roll(logits, 1, 0) / 100, labels)["guessing"]
    assert "as probabilities its answers are worse" in notices_of(mixed_run, logits * 1e9, labels)["guessing"]
    shy = notices_of(mixed_run, logits - np.array([0, 99, 0]), labels)["never_predicted"]
    assert f"the class 'mid/dle' (true of {(labels == 1).sum()})" in shy


def test_a_quantity_is_compared_with_the_training_mean(mixed_run):
    labels = 50 + np.random.default_rng(0).normal(size=200)
    train = replace(mixed_run.sample["train"][:200], labels=labels)
    run = replace(mixed_run, encoding=replace(mixed_run.encoding, task="regression", classes=[]), sample={})
    run = replace(run, metrics={"guess": guess_from(run, train)})
    assert not notices_of(run, (labels[:, None] + 50) / 2, labels)
    assert "no better than guessing" in notices_of(run, np.full((200, 1), 50.2), labels)["guessing"]


def test_a_model_of_weighted_rows_is_compared_with_guessing_on_weighted_rows(mixed_run):
    """Each cell has a row for each class, so that only the weights hold the truth."""
    logits, labels = np.tile(np.linspace(-4, 4, 100), 2)[:, None], np.arange(200) // 100
    shares = expit((2 * labels - 1) * logits[:, 0])
    run = replace(mixed_run, encoding=replace(mixed_run.encoding, task="binary", classes=["no", "yes"]))
    run = replace(run, metrics={"guess": [0.0]})
    assert "worse than guessing" in notices_of(run, logits, labels)["guessing"]
    for scale in (0.001, 1000):
        assert not notices_of(run, logits, labels, scale * shares)
        assert "worse than guessing" in notices_of(run, -logits, labels, scale * shares)["guessing"]
    assert "only about 2 of the 200" in notices_of(run, logits, labels, 1 + 1e4 * (logits[:, 0] == 4))["few_test_rows"]


def test_the_saved_guess_is_nobodys_label(mixed_run):
    labels = 50_000 + 9000 * np.random.default_rng(0).normal(size=201)
    encoding = replace(mixed_run.encoding, task="regression", classes=[], loss="quantile", loss_shape=0.5)
    [guess] = guess_from(replace(mixed_run, encoding=encoding), Rows(labels, labels, labels))
    assert guess % 100 == 0
    assert guess == pytest.approx(np.median(labels), abs=300)


def test_a_notice_is_in_the_terminal_the_json_the_run_and_all_that_comes_of_it(voten):
    frame = mixed_frame(300)
    frame.assign(outcome=frame.label.str.upper()).to_csv("rows.csv", index=False)
    command = ["train", "rows.csv", "--target", "label"]
    result = voten(*command, *QUICK, "--out", "run", "--json")
    [notice] = json.loads(result.out)["notices"]
    assert notice["kind"] == "leak"
    assert notice["message"] in result.err
    assert json.loads(Path("run/metrics.json").read_text())["notices"] == [notice]
    for later in ([*command, "--dry-run"], ["evaluate", "run"], ["prune", "run", "--keep", 0.9]):
        assert voten.json(*later)["notices"] == [notice]
    assert "--ignore outcome" in Path(voten.json("report", "run")["output"]).read_text()
    assert kinds(voten.json("evaluate", "run", "--input", "rows.csv")) == ["repeated_rows"]
    assert not kinds(voten.json(*command, "--ignore", "outcome", "--dry-run"))


def test_outliers_are_cited_by_the_lines_of_their_own_file(voten):
    frame = mixed_frame(100).rename(columns={"noise": "y"})
    frame.assign(y=frame.y.mask(frame.index == 2).mask(frame.index == 9, 8888)).to_csv("train.csv", index=False)
    frame[:20].assign(y=frame.y.mask(frame.index == 3, -777), colour="red").to_csv("test.csv", index=False)
    told = voten("train", "train.csv", "--test", "test.csv", "--target", "y", "--dry-run").err
    assert "see line 11, line 5 of test.csv." in told


def test_an_estimator_warns_in_its_own_terms():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"a": random.normal(size=400), "postcode": random.integers(1000, 1040, 400)})
    with pytest.warns(UserWarning, match="codes|guessing|never predicts") as caught:
        model = VotenClassifier(hidden=[2], epochs=2).fit(rows, random.random(400) < 0.05)
    told = " ".join(str(warning.message) for warning in caught)
    assert "categorical=['postcode']" in told
    assert "class_weight=" in told
    assert "--" not in told
    assert kinds(model.run_.metrics) == ["codes", "guessing", "never_predicted"]
