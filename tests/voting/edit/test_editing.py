"""Edits, checked against the model's own predictions. All rows are synthetic."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from builders import frame_for, glass_run, loans, worst_turn
from voten import VotenError, load
from voten.runs.opening import open_run
from voten.voting.edit.editing import edited
from voten.voting.edit.options import Edit
from voten.voting.explain.relevance import across_classes
from voten.voting.monotone import unproved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X = loans().drop(columns="status")
PRICE = "price, $_$"


def log_odds(model, rows):
    return -np.diff(np.log(model.predict_proba(rows)))[:, 0]


@pytest.fixture(scope="module")
def random_runs(tmp_path_factory):
    return {task: glass_run(frame_for(task), tmp_path_factory.mktemp(task)) for task in ("binary", "multiclass")}


def test_a_flattened_range_makes_no_difference_to_any_row_and_other_rows_keep_their_scores(credit_model):
    flat = credit_model.edit("debt", "flatten", low=3.1, high=7.3, why="The dip is an artefact")
    inside = [log_odds(flat, X[:100].assign(debt=debt)) for debt in (3.1, 5, 6.123, 7.3)]
    np.testing.assert_allclose(np.ptp(inside, axis=0), 0, atol=1e-9)
    outside = X[~X.debt.between(3.1, 7.3)]
    np.testing.assert_allclose(log_odds(flat, outside), log_odds(credit_model, outside), atol=1e-5)
    assert np.ptp([log_odds(credit_model, X[:100].assign(debt=debt)) for debt in (3.1, 5)], axis=0).min() > 0.01
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(flat)).predict_proba(X), flat.predict_proba(X))


@given(task=st.sampled_from(["binary", "multiclass"]), low=st.floats(1000, 2500), value=st.floats(-3, 3))
def test_an_effect_that_is_set_has_that_value_by_brute_force(random_runs, task, low, value):
    run, label = random_runs[task], "top" if task == "multiclass" else None
    sample = run.sample["train"][:60]
    network, _ = edited(run.network, run.encoding, sample, Edit(PRICE, "set", "why", value, low=low, label=label))

    def dependence(network, price):
        return float(across_classes(network.logits(sample.values.index_fill(1, torch.tensor(1), price)))[:, -1].mean())

    base = np.mean([dependence(run.network, price) for price in sample.values[:, 1].tolist()])
    assert [dependence(network, low + beyond) - base for beyond in (0, 777)] == pytest.approx([value] * 2, abs=5e-3)
    for untouched in (low - 0.01, np.nan):
        assert dependence(network, untouched) == pytest.approx(dependence(run.network, untouched), abs=1e-4)


def test_levels_and_special_values_can_be_merged_or_set(credit_model):
    merged = credit_model.edit("region", "flatten", levels=["NORTH", "south"], why="One market")
    north, south, east = (log_odds(merged, X[:50].assign(region=name)) for name in ("north", "south", "east"))
    np.testing.assert_allclose(north, south, rtol=0, atol=1e-12)
    np.testing.assert_allclose(east, log_odds(credit_model, X[:50].assign(region="east")), atol=1e-5)

    neutral = credit_model.edit("age", "set", value=0, levels=-7, why="No file is no evidence")
    change = log_odds(neutral, X) - log_odds(credit_model, X)
    effect = credit_model.effects("age").query("level == 'special'").effect.item()
    np.testing.assert_allclose(change, np.where(X.age == -7, -effect, 0), atol=1e-4)


def test_a_feature_made_monotone_is_so_for_every_row_and_stays_so(credit_model):
    rising = credit_model.edit("debt", "increasing", why="Policy")
    assert worst_turn(rising, X, "debt", 1) < 1e-12 < worst_turn(credit_model, X, "debt", 1)
    assert np.corrcoef(log_odds(rising, X), log_odds(credit_model, X))[0, 1] > 0.8
    tuned = rising.prune(keep=0.8, finetune=True, cycles=1, epochs=3)
    assert max(worst_turn(tuned, X, "debt", 1), worst_turn(tuned, X, "income", -1)) < 1e-12
    assert [edit["why"] for edit in tuned.run_.metrics["edits"]] == ["Policy"]


@pytest.mark.parametrize("action", ["increasing", "decreasing"])
def test_any_glass_network_can_be_made_monotone_and_a_missing_value_keeps_its_effect(random_runs, action):
    run = random_runs["binary"]
    network, encoding = edited(run.network, run.encoding, run.sample["train"], Edit(PRICE, action, "why"))
    assert list(unproved(run.network, encoding.directions)) == [PRICE]
    assert not list(unproved(network, encoding.directions))
    absent = run.sample["train"].values.index_fill(1, torch.tensor(1), np.nan)
    assert (network.logits(absent) - run.network.logits(absent)).mean().abs() < 1e-4


def test_a_removed_feature_is_not_needed_and_the_mean_probability_stays(credit_model):
    without = credit_model.edit("debt", "remove", why="Not allowed")
    assert "debt" in without.run_.encoding.unused
    assert all("debt" not in concept["features"] for concept in without.run_.metrics["concepts"])
    np.testing.assert_array_equal(without.predict_proba(X.drop(columns="debt")), without.predict_proba(X))
    assert without.predict_proba(X).mean(0) == pytest.approx(credit_model.predict_proba(X).mean(0), abs=0.005)
    assert (without.relevance(X[:5]).values.debt == 0).all()

    # By brute force: the parent's mean log-odds over other rows' debts.
    averaged = np.mean([log_odds(credit_model, X[:200].assign(debt=debt)) for debt in X.debt[:150]], axis=0)
    assert np.std(log_odds(without, X[:200]) - averaged) < 0.1 * np.std(averaged)


def test_each_edit_is_a_new_run_that_names_its_parent_and_all_reasons(credit_model, voten):
    credit_model.save("first")
    before = {path: path.read_bytes() for path in Path("first").iterdir()}
    voten("edit", "first", "--feature", "debt", "--flatten", "--from", 8, "--why", "=Few $rows$", "--out", "second")
    shown = voten.json("edit", "second", "--feature", "region", "--remove", "--why", "Fairness", "--out", "third")
    assert before == {path: path.read_bytes() for path in Path("first").iterdir()}
    assert shown["parent"] == open_run("third").manifest.parent == "second"
    assert [(x["edit"], x["why"]) for x in shown["edits"]] == [
        ("flatten debt from 8", "=Few $rows$"),
        ("remove region", "Fairness"),
    ]
    assert shown["valid"] == {
        "before": open_run("second").metrics["valid"],
        "after": open_run("third").metrics["valid"],
    }
    assert Path(shown["figure"]).stat().st_size > 5000

    curve = pd.read_csv("second/results/edit.csv").dropna(subset="value")
    assert np.ptp(curve.after[curve.value >= 8]) < 1e-6 < np.ptp(curve.before[curve.value >= 8])
    again = ["edit", "third", "--feature", "debt", "--flatten", "--why", "x", "--from", 1, "--to"]
    assert "overlaps edit 1" in voten(*again, 9).err
    assert "overlaps" not in voten(*again, 7).err
    assert load("third").predict(X[:3]).shape == (3,)
    assert "Prune first" in voten.refuses("prune", "third", "--finetune")


@pytest.mark.parametrize(
    ("feature", "action", "options", "message"),
    [
        ("income", "set", {"value": 5, "low": 7}, "no longer be decreasing"),
        ("income", "increasing", {}, "decreasing already"),
        ("region", "increasing", {}, "Only a numeric feature"),
        ("region", "flatten", {"low": 1}, "holds levels"),
        ("region", "flatten", {"levels": ["north"]}, "only one value"),
        ("region", "set", {"levels": ["nort"], "value": 0}, "Did you mean 'north'"),
        ("debt", "flatten", {"levels": [3]}, "--from and --to"),
        ("debt", "flatten", {"low": 3, "high": 2}, "upwards"),
        ("debt", "remove", {"low": 3}, "whole feature"),
        ("debt", "set", {}, "needs a value"),
        ("debt", "flatten", {"why": " "}, "reason"),
        ("dept", "remove", {}, "Did you mean 'debt'"),
    ],
)
def test_a_bad_edit_is_refused(credit_model, feature, action, options, message):
    with pytest.raises(VotenError, match=message):
        credit_model.edit(feature, action, **{"why": "why"} | options)


def test_only_a_glass_network_is_edited(mixed_run, voten):
    assert "Only a glass" in voten.refuses("edit", mixed_run.path, "--feature", "noise", "--remove", "--why", "x")
    assert "Give one of" in voten.refuses("edit", mixed_run.path, "--feature", "noise", "--why", "x")
