"""The readable model's explanations and pruning, on the tables in $VOTEN_DATA/tables. It needs the extra `.[peers]`."""

import warnings
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import shap
import torch
from sklearn.base import clone

from harness import main, timed
from suite import error, fitted_glass, suite_tables
from treeshap import treeshap_speeds
from voten.additive.measuring import with_background
from voten.additive.shapley import Shapley
from voten.api.many_rows import explainer_for, model_for

REASONS, REFITS = 4, 6
TIMED_ROWS = 100_000
COMPARED_ROWS, BACKGROUND_ROWS = 20, 100


def accuracy():
    """The largest difference from shap's brute force, as a share of the score's standard deviation."""
    results = {}
    for name in ("airfoil", "california_housing", "phoneme", "adult"):
        run = fitted_glass(name)[0].run_
        model, rows = run.model, run.sample["valid"].values.astype(float)
        background, explained = run.sample["train"].spread(BACKGROUND_ROWS).values.astype(float), rows[:COMPARED_ROWS]
        expected = shap.explainers.Exact(lambda x: model.logits(x)[:, 0], background)(explained, silent=True).values
        found = Shapley(with_background(model, background))(explained, np.ones((len(explained), 1)))
        results[name] = float(np.abs(found - expected).max() / model.logits(rows).std())
    return results


def speed():
    """Rows a second, beside the model's own predictions and the TreeSHAP of a LightGBM that stops early."""
    results = {}
    for name in ("adult", "heloc", "california_housing"):
        model, table, train, test = fitted_glass(name)
        run, target, task = model.run_, table["target"], table["task"]
        rows = run.sample["train"].values
        rows = np.tile(rows, (TIMED_ROWS // len(rows) + 1, 1))[:TIMED_ROWS]
        explainer, setup_seconds = timed(lambda: _explainer(run))
        batches = [(x, np.ones(len(x), int)) for x in np.split(rows, range(0, len(rows), explainer.batch_rows)[1:])]
        speeds = {
            "exact": TIMED_ROWS / timed(lambda: [explainer(*batch) for batch in batches], repeats=5)[1],
            "predict": TIMED_ROWS / timed(lambda: model_for(len(rows), run.model).logits(rows), repeats=5)[1],
        }

        coded = pd.concat([train, test]).drop(columns=target)
        coded = coded.assign(**{x: pd.factorize(coded[x])[0] for x in coded.select_dtypes("str")}).astype(float)
        booster = _early_stopped(coded[: len(train)], train[target], task)
        treeshap = treeshap_speeds(booster, coded)

        theirs, classes = booster.predict(coded[len(train) :]), np.unique(train[target])
        ours = model.predict(test) if task == "regression" else model.predict_proba(test)
        theirs = theirs if task == "regression" else np.c_[1 - theirs, theirs]
        results[name] = {
            "rows_a_second": speeds,
            "setup_seconds": setup_seconds,
            "treeshap": treeshap,
            "against_predicting": speeds["exact"] / speeds["predict"],
            "against_treeshap": speeds["exact"] / treeshap["fastest"],
            "error_against_lightgbm": error(task, test[target], ours, classes)
            / error(task, test[target], theirs, classes),
        }
    return results


def _explainer(run):
    model = with_background(run.model, run.sample["train"].values)
    return explainer_for(TIMED_ROWS, replace(run, model=model).explainer())


def _early_stopped(frame, labels, task):
    labels = labels if task == "regression" else labels == np.unique(labels)[1]
    cut = len(frame) * 9 // 10
    train, valid = lightgbm.Dataset(frame[:cut], labels[:cut]), lightgbm.Dataset(frame[cut:], labels[cut:])
    settings = {"objective": task, "learning_rate": 0.05, "early_stopping_round": 50, "verbose": -1}
    return lightgbm.train(settings | {"num_threads": torch.get_num_threads()}, train, 3000, [valid])


def stability():
    """On heloc. For the test rows that a model and a refit on 80% of its rows both decline: how often reasons agree."""
    model, table, train, test = fitted_glass("heloc")

    def decided(model):
        reasons = np.argsort(-model.relevance(test, label="Bad").values.to_numpy())[:, :REASONS]
        return model.predict(test) == "Bad", reasons

    (declined, reasons), shares = decided(model), []
    for seed in range(REFITS):
        rows = train.sample(frac=0.8, random_state=seed)
        again, others = decided(clone(model).fit(rows.drop(columns=table["target"]), rows[table["target"]]))
        first, second = reasons[declined & again], others[declined & again]
        shares.append([(first[:, 0] == second[:, 0]).mean(), (np.sort(first) == np.sort(second)).all(1).mean()])
    return dict(zip(["same_first", "same_reasons"], np.mean(shares, 0), strict=True))


def pruning():
    """A prune with no goal: the share of channels left, and the test log loss or RMSE as a multiple of the model's."""
    results = {}
    for name in (table["name"] for table in suite_tables()):
        model, table, train, test = fitted_glass(name)
        smaller, labels, classes = model.prune(), test[table["target"]], np.unique(train[table["target"]])
        if table["task"] == "regression":
            before, after = (error("regression", labels, x.predict(test), classes) for x in (model, smaller))
        else:
            before, after = (error("multiclass", labels, x.predict_proba(test), classes) for x in (model, smaller))
        results[name] = {
            "channels": len(smaller.run_.channel_sizes) / len(model.run_.channel_sizes),
            "loss": after / before,
        }
    return results


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main([accuracy, speed, stability, pruning])
