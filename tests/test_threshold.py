"""The threshold is a part of the model."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from builders import loans
from voten import VotenClassifier, load, scorer

SMALL = {"hidden": [3], "epochs": 10}


def test_every_predictor_of_a_run_uses_its_threshold(voten):
    frame = loans(400)
    frame.to_csv("loans.csv", index=False)
    words = ["loans.csv", "--target", "status", "--positive", "bad", "model.hidden=[3]", "train.epochs=10"]
    voten("train", *words, "--threshold", "0.3", "--out", "run")
    for options in ([], ["--reasons", "1"]):  # the first is read without torch
        voten("predict", "run", "--input", "loans.csv", "--output", "out.csv", *options)
        found = pd.read_csv("out.csv")
        expected = np.where(found.p_bad >= 0.3, "bad", "good")
        assert found.p_bad.between(0.3, 0.5).sum() > 20
        assert (found.prediction == expected).all()

    voten("export", "run", "--to", "python", "--output", "model.py")
    exec(Path("model.py").read_text(), exported := {})
    voten("relevance", "run", "--input", "loans.csv", "--output", "why.csv")
    for decided in (
        scorer.load("run").predict_many(frame).prediction,
        load("run").predict(frame),
        [exported["predict"](row)["prediction"] for row in frame.to_dict("records")],
        pd.read_csv("why.csv")["_class"],
    ):
        assert (decided == expected).all()
    assert voten.json("evaluate", "run")["threshold"] == 0.3
    assert (scorer.load("run", threshold=0.5).predict_many(frame).prediction != expected).any()


def test_a_threshold_is_refused_before_training_where_there_are_not_two_classes(voten):
    loans(100).to_csv("loans.csv", index=False)
    assert "two classes" in voten.refuses("train", "loans.csv", "--target", "debt", "--threshold", "0.3")
    assert not Path("outputs").exists()


@pytest.mark.parametrize("after_the_fit", [False, True])
def test_an_estimator_keeps_its_threshold(after_the_fit):
    frame = loans(400)
    X = frame.drop(columns="status")
    model = VotenClassifier(positive="bad", threshold=None if after_the_fit else 0.3, **SMALL).fit(X, frame.status)
    expected = np.where(model.set_params(threshold=0.3).predict_proba(X)[:, 0] >= 0.3, "bad", "good")
    for kept in (model, load(model.save("run")), pickle.loads(pickle.dumps(model))):
        assert (kept.predict(X) == expected).all()
        assert kept.threshold == 0.3
    assert (scorer.load("run").predict_many(X).prediction == expected).all()
    assert (load("run").set_params(threshold=None).predict(X) != expected).any()


@pytest.mark.parametrize("classes", [["no", "Yes"], ["9", "10x"], ["b", "a", "C"]])
def test_loaded_classes_are_sorted_as_scikit_learn_expects(voten, classes):
    x = np.random.default_rng(0).uniform(0, len(classes), 300)
    frame = pd.DataFrame({"x": x, "y": np.array(classes)[x.astype(int)]})
    frame.to_csv("table.csv", index=False)
    voten("train", "table.csv", "--target", "y", "model.hidden=[3]", "train.epochs=30", "--out", "run")
    model = load("run")
    assert model.classes_.tolist() == sorted(classes)
    assert (model.classes_[model.predict_proba(frame).argmax(1)] == frame.y).mean() > 0.8
    assert (model.predict(frame) == frame.y).mean() > 0.8
