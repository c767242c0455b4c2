"""The readable model, on synthetic tables that follow known rules."""

import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from builders import QUICK, WORDS, claims, mixed_frame
from voten import VotenClassifier, VotenError, VotenRegressor, load, scorer
from voten.additive.axes import Batch, hat_weights

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GLASS = QUICK | {"model": "voten_glass"}


def planted(rule, rows=2000, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.lognormal(0, 0.5, (rows, 5)).round(3), columns=["a", "b", "c", "noise", "din"])
    X["kind"] = random.choice(list("pqr"), rows)
    curves = np.log(X.a) - 0.5 * X.b
    extra = {
        "none": curves,
        "ratio": 2 * np.exp(-np.square(np.log(X.a / X.b))),
        "pair": curves + (X.kind == "q") * np.cos(3 * X.a),
    }
    return X, np.sin(2 * X.c) + (X.kind == "p") + extra[rule] + random.normal(0, 0.4, rows)


def names(model):
    return [term.name for term in model.run_.model.terms]


@pytest.mark.parametrize(
    ("rule", "found"), [("none", [[]]), ("ratio", [["a / b"], ["b / a"]]), ("pair", [["a × kind"]])]
)
def test_it_has_the_planted_terms_and_no_others(rule, found):
    model = VotenRegressor(settings=GLASS).fit(*planted(rule))
    assert names(model)[:4] == ["a", "b", "c", "kind"]
    assert names(model)[4:] in found


def test_a_pair_is_pure_under_the_rows_weights():
    X, y = planted("pair")
    run = VotenRegressor(settings=GLASS).fit(X, y, np.where(X.a > 1, 3.3, 0.7)).run_
    [pair], rows = run.model.interactions, run.sample["train"]
    batch = Batch.of(run.encoding.names, rows.values)
    first, second = (hat_weights(axis, batch) for axis in pair.axes)
    weighted = (first.T * rows.own_weights) @ second * pair.table[..., 0] / rows.own_weights.sum()
    assert np.abs(weighted).max() > 1e-3
    np.testing.assert_allclose(np.append(weighted.sum(0), weighted.sum(1)), 0, atol=1e-7)


def test_curves_keep_a_step_and_a_spike_and_are_otherwise_calm():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(100, size=(4000, 3)), columns=["line", "step", "spike"])
    y = X.line / 100 + (X.step >= 40) + 3 * (X.spike == 70) + random.normal(0, 0.5, len(X))
    model = VotenRegressor(settings=GLASS).fit(X, y)
    line, step, spike = (
        np.diff(model.predict(X[:100].assign(line=0, step=0, spike=0).assign(**{x: range(100)}))) for x in X
    )
    assert line.min() > 0
    assert (step.argmax(), step.max()) == (39, pytest.approx(1, abs=0.15))
    assert spike[69:71] == pytest.approx([3, -3], abs=0.4)
    assert max(np.abs(np.delete(step, 39)).sum(), np.abs(np.delete(spike, [69, 70])).sum()) < 0.35


def test_a_step_in_one_group_leaves_the_other_group_flat():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"size": random.uniform(0, 10, 1000).round(1), "kind": random.choice(list("ppppq"), 1000)})
    model = VotenRegressor(settings=GLASS).fit(X, 4 * (X["size"] > 6) * (X.kind == "q") + random.normal(size=len(X)))
    flat, stepped = (model.predict(pd.DataFrame({"size": np.arange(100) / 10, "kind": kind})) for kind in "pq")
    assert np.abs(np.diff(flat)).sum() < 0.6
    assert np.abs(np.diff(stepped)).sum() == pytest.approx(4, abs=0.6)


@pytest.mark.parametrize("objective", [None, "huber", "quantile"])
def test_effects_that_multiply_get_a_log_link_and_every_predictor_knows(objective, voten):
    X, noise = planted("none")
    truth = 100 * X.a * X.b * np.where(X.kind == "p", 2, 1) / X.c
    model = VotenRegressor(objective=objective, settings=GLASS).fit(X, truth * np.exp((noise - noise.mean()) / 30))
    assert model.run_.encoding.log_link
    assert np.median(np.abs(model.predict(X) / truth - 1)) < 0.06
    assert "guessing" not in [notice["kind"] for notice in model.run_.metrics["notices"]]
    folder, why = model.save("run"), model.relevance(X[:20])
    np.testing.assert_allclose(scorer.load(folder).predict_many(X).prediction, load(folder).predict(X), rtol=1e-6)
    np.testing.assert_allclose(np.exp(why.base) * why.factors.prod(axis=1), model.predict(X[:20]), rtol=1e-5)
    tuned = model.prune(keep=0.9, finetune=True, cycles=1, epochs=1)
    assert tuned.predict(X).mean() == pytest.approx(truth.mean(), rel=0.3)


def test_effects_that_add_get_none_and_the_link_can_be_chosen():
    X, y = planted("none", 600)
    assert not VotenRegressor(settings=GLASS).fit(X, y + 5).run_.encoding.log_link
    assert VotenRegressor(settings=GLASS | {"model.glass.link": "log"}, refit=True).fit(X, y + 5).run_.encoding.log_link
    with pytest.raises(VotenError, match="labels above 0"):
        VotenRegressor(settings=GLASS | {"model.glass.link": "log"}).fit(X, y)


@pytest.mark.real_data
def test_labels_that_are_surely_zero_get_no_log_link_that_runs_away():
    frame = pd.read_parquet(Path(os.environ["VOTEN_DATA"], "tables", "pol.parquet"))
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    assert (y.median(), y.max()) == (0, 100)
    model = VotenRegressor(interactions=2, settings=GLASS).fit(X[:3000], y[:3000])
    shuffled = X.apply(np.random.default_rng(0).permutation)
    assert model.predict(shuffled).max() < 300


@pytest.mark.parametrize("price", ["concept_price", "channel_price"])
def test_a_higher_price_gives_a_smaller_model(price):
    assert (
        not VotenRegressor(settings=GLASS | {f"model.glass.{price}": 0.5}).fit(*planted("pair")).run_.model.interactions
    )


def test_interactions_is_a_parameter_and_a_method():
    model = clone(VotenRegressor(interactions=0, settings=GLASS))
    assert model.fit(*planted("pair")).interactions().empty
    assert pickle.loads(pickle.dumps(model.set_params(interactions=2))).get_params()["interactions"] == 2


def test_a_constraint_holds_through_a_pair_that_the_rows_would_break():
    X, _ = planted("none")
    y = X.a * X.kind.map({"p": 2.0, "q": 1.0, "r": -0.5}) + np.random.default_rng(0).normal(0, 0.3, len(X))
    model = VotenRegressor(increasing="a", settings=GLASS).fit(X, y)
    assert "a × kind" in names(model)
    grid = pd.DataFrame({"a": np.linspace(-1, 9, 300)}).join(X[:1].drop(columns="a"), how="cross")
    rises = {kind: np.diff(model.predict(grid.assign(kind=kind))) for kind in ("p", "q", "r", "new", None)}
    assert min(own.min() for own in rises.values()) > -1e-9
    assert rises["p"].sum() > 4 > 0.5 > rises["r"].sum()


def test_the_teacher_is_the_users_own_and_a_better_one_gives_a_better_model():
    class Knowing(DummyRegressor):
        def predict(self, X):
            return np.sin(2 * X.c) + np.log(X.a) - 0.5 * X.b

    (X, y), (new, _) = planted("none", 120), planted("none", seed=1)
    X, y, new = X[["a", "b", "c"]], y - (X.kind == "p"), new[["a", "b", "c"]]
    good, poor = (VotenRegressor(teacher=x, settings=GLASS).fit(X, y) for x in (Knowing(), DummyRegressor()))
    assert poor.run_.metrics["teacher"]["valid"] == pytest.approx(poor.run_.metrics["guessing"]["valid"], rel=1e-5)
    errors = [np.abs(model.predict(new) - Knowing().predict(new)).mean() for model in (good, poor)]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("teacher", [LogisticRegression(max_iter=2000), ExtraTreesClassifier(20, random_state=0)])
def test_any_classifier_teaches_from_levels_and_missing_values(teacher):
    frame = mixed_frame(400)
    model = VotenClassifier(teacher=teacher, settings=GLASS).fit(frame.drop(columns="label"), frame.label)
    assert model.run_.metrics["teacher"]["valid"]["auc"] > 0.85
    assert not hasattr(teacher, "classes_")


@pytest.mark.parametrize(
    "teacher", [HistGradientBoostingRegressor(loss="poisson", max_depth=2), KNeighborsRegressor(100)]
)
def test_a_teacher_of_counts_learns_rates_whether_or_not_it_takes_weights(teacher):
    frame, rates = claims()
    model = VotenRegressor(objective="poisson", exposure="years", teacher=teacher, settings=GLASS)
    metrics = model.fit(frame.drop(columns="count"), frame["count"]).run_.metrics
    assert metrics["teacher"]["valid"]["deviance"] < 1.1 * metrics["valid"]["deviance"]
    assert np.abs(np.log(model.predict(frame.assign(years=1)) / rates)).mean() < 0.1


def test_the_command_names_a_teacher_and_refuses_one_that_cannot_teach(voten):
    mixed_frame(300).to_csv("rows.csv", index=False)
    words = ["train", "rows.csv", "--target", "label", *WORDS, "--teacher"]
    assert voten.json(*words, "sklearn.naive_bayes:GaussianNB")["teacher"]["valid"]["auc"] > 0.7
    assert "Cannot find the teacher" in voten.refuses(*words, "sklearn.nowhere:Model")
    assert "`predict_proba`" in voten.refuses(*words, "sklearn.linear_model:Ridge")
    assert len(voten.json("runs")["runs"]) == 1
