"""Glass networks' explanations and pruning, on the tables in $VOTEN_DATA/tables. It needs the extra `.[peers]`."""

import warnings

import lightgbm
import numpy as np
import pandas as pd
import shap
import torch

from harness import main, timed
from suite import error, fitted_glass, suite_tables
from treeshap import treeshap_speeds
from voten.voting.explain.exact import ExactShapley
from voten.voting.explain.expectations import measure_background
from voten.voting.explain.explainer import choose_explainer

REASONS = 4
TIMED_ROWS = 100_000
COMPARED_ROWS, BACKGROUND_ROWS = 20, 100


def accuracy():
    """The largest difference from shap's brute force, as a share of the score's standard deviation."""
    results = {}
    for name in ("airfoil", "california_housing", "phoneme", "adult"):
        run = fitted_glass(name)[0].run_
        network, rows = run.network.in_double(), run.sample["valid"].values.astype(float)
        background, explained = run.sample["train"].spread(BACKGROUND_ROWS).values.astype(float), rows[:COMPARED_ROWS]
        peer = shap.explainers.Exact(lambda x: network.logits(x)[:, 0], background)
        expected = peer(explained, silent=True).values
        found = ExactShapley(network, measure_background(network, background))(
            explained, np.ones(len(explained), int)
        ).values
        results[name] = float(np.abs(found - expected).max() / network.logits(rows).std())
    return results


def speed():
    """Rows a second, beside the model's own predictions and the TreeSHAP of a LightGBM that stops early."""
    results = {}
    for name in ("adult", "heloc", "california_housing"):
        model, table, train, test = fitted_glass(name)
        run, target, task = model.run_, table["target"], table["task"]
        rows = run.sample["train"].values
        rows = np.tile(rows, (TIMED_ROWS // len(rows) + 1, 1))[:TIMED_ROWS]
        explainer, setup_seconds = timed(lambda: choose_explainer(run))
        batches = [(x, np.ones(len(x), int)) for x in np.split(rows, range(0, len(rows), explainer.batch_rows)[1:])]
        speeds = {
            "exact": TIMED_ROWS / timed(lambda: [explainer(*batch) for batch in batches], repeats=5)[1],
            "predict": TIMED_ROWS / timed(lambda: run.model.logits(rows), repeats=5)[1],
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


def _early_stopped(frame, labels, task):
    labels = labels if task == "regression" else labels == np.unique(labels)[1]
    cut = len(frame) * 9 // 10
    train, valid = lightgbm.Dataset(frame[:cut], labels[:cut]), lightgbm.Dataset(frame[cut:], labels[cut:])
    settings = {"objective": task, "learning_rate": 0.05, "early_stopping_round": 50, "verbose": -1}
    return lightgbm.train(settings | {"num_threads": torch.get_num_threads()}, train, 3000, [valid])


def stability():
    """On heloc, for the test rows that two seeds both decline: how often they give the same reasons."""
    fits = [fitted_glass("heloc", seed) for seed in (0, 1)]
    test = fits[0][3]
    declined = test[np.all([model.predict(test) == "Bad" for model, *_ in fits], axis=0)]
    first, second = (np.argsort(-x.relevance(declined, label="Bad").values.to_numpy())[:, :REASONS] for x, *_ in fits)
    return {
        "rows": len(declined),
        "same_reasons": float((np.sort(first) == np.sort(second)).all(1).mean()),
        "same_first": float((first[:, 0] == second[:, 0]).mean()),
    }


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
            "channels": smaller.run_.network.channels / model.run_.network.channels,
            "loss": after / before,
        }
    return results


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main([accuracy, speed, stability, pruning])
