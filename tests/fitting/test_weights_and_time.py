"""Weights, groups and time in fitting, on synthetic tables that follow known rules."""

import numpy as np
import pandas as pd
import pytest

from builders import QUICK, WORDS
from voten import VotenClassifier, VotenRegressor, load
from voten.additive.axes import Batch
from voten.fitting import teacher
from voten.fitting.evidence import standard_error

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_rolled_up_table_gives_the_model_of_its_rows(voten):
    random = np.random.default_rng(0)
    cells = pd.DataFrame([(age, zone) for age in range(20, 70, 10) for zone in "abc"], columns=["age", "zone"])
    truth = 1 / (1 + np.exp(1 - (cells.age - 40) / 15 - 1.5 * (cells.zone == "a")))
    sizes = random.integers(300, 600, len(cells))
    events = (sizes * truth).round()
    table = pd.concat([cells.assign(y=1, n=events), cells.assign(y=0, n=sizes - events)], ignore_index=True)
    rows = table.loc[table.index.repeat(table.n)].sample(frac=1, random_state=0)
    rolled = VotenClassifier(settings=QUICK).fit(table[["age", "zone"]], table.y, table.n).predict_proba(cells)
    whole = VotenClassifier(settings=QUICK).fit(rows[["age", "zone"]], rows.y).predict_proba(cells)
    np.testing.assert_array_equal(rolled, whole)
    np.testing.assert_allclose(rolled[:, 1], truth, atol=0.06)

    table.to_csv("cells.csv", index=False)
    run = voten.json("train", "cells.csv", "--target", "y", "--weight", "n", *WORDS)["run"]
    np.testing.assert_allclose(load(run).predict_proba(cells)[:, 1], truth, atol=0.06)


def test_the_scale_of_weights_changes_nothing_and_adds_no_rows():
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(150, 2)), random.integers(1, 10, 150)
    y = X[:, 0] + random.normal(size=150)

    def answers(weights):
        model = VotenRegressor(settings=QUICK).fit(X, y, weights)
        assert sum(model.run_.manifest.rows.values()) == 150
        return np.c_[model.predict(X), model.predict_interval(X, 0.5)]

    expected = answers(weights)
    for scale in (1 / 7, 1000.5):
        np.testing.assert_allclose(answers(scale * weights), expected, atol=1e-6)
    np.testing.assert_array_equal(answers(np.full(150, 10)), answers(None))


def test_people_who_are_alike_on_a_grid_are_not_merged_into_rare_ones():
    street, meter = np.arange(600) % 30, np.arange(600) % 20
    X = pd.DataFrame({"meter": meter, "street": [f"street {x}" for x in street]})
    run = VotenRegressor(hidden=[], epochs=1).fit(X, meter / 2 + street).run_
    assert sum(run.manifest.rows.values()) == 600
    assert len(run.encoding.features[1].levels) > 25


def test_votes_are_centred_on_the_weighted_rows():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, (600, 1))
    model = VotenRegressor(settings=QUICK).fit(x, 10 * x[:, 0], np.where(x[:, 0] > 0.8, 20.5, 1))
    [curve], rows = model.run_.model.terms, model.run_.sample["train"]
    votes = curve.votes(Batch.of(curve.features, rows.values))[:, 0]
    assert np.average(votes, weights=rows.own_weights) == pytest.approx(0, abs=1e-4)
    assert votes.mean() < -2
    assert 0.6 < (np.array(curve.axes[0].knots) > 0.8).mean() < 0.9  # five sixths of the weight lie there


def test_rows_that_share_their_luck_count_once():
    luck = np.random.default_rng(0).normal(size=(2, 30))
    found = standard_error(luck.repeat(50, axis=1), np.arange(30).repeat(50))
    np.testing.assert_allclose(found, luck.std(1, ddof=1) / 30**0.5)


@pytest.fixture
def folds(monkeypatch):
    """The values and the folds that each bag of a teacher is given."""
    seen, fit_bag = [], teacher.fit_bag
    monkeypatch.setattr(teacher, "fit_bag", lambda *given: seen.append((given[0].values, given[1])) or fit_bag(*given))
    return seen


@pytest.mark.parametrize("split", ["groups", "group", "time"])
def test_groups_and_times_reach_the_inner_folds_of_both_fits(folds, split):
    unit = np.random.default_rng(0).integers(40, size=400)
    X, settings = pd.DataFrame({"x": unit}), QUICK
    if split != "groups":
        X, settings = X.assign(by=unit), settings | {f"dataset.table.{split}": "by"}
    VotenRegressor(settings=settings, refit=True).fit(X, unit % 7, groups=unit if split == "groups" else None)
    assert len(folds) == 2
    for values, fold in folds:
        by_unit = pd.Series(fold).groupby(values[:, 0])
        assert (by_unit.nunique() == 1).all()
        assert by_unit.first().is_monotonic_decreasing == (split == "time")


@pytest.mark.parametrize(("effect", "kept"), [("none", set()), ("weekend", {"weekday"}), ("season", {"month"})])
def test_a_date_teaches_what_lasts_and_not_each_days_luck(effect, kept):
    random, days = np.random.default_rng(4), 900 if effect == "season" else 150
    day, a = np.sort(random.integers(days, size=2500)), random.normal(size=2500)
    X = pd.DataFrame({"a": a, "on": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D")})
    lasting = {"none": 0, "weekend": 8 * (X.on.dt.day_of_week > 4), "season": 6 * X.on.dt.month.isin([6, 7, 8])}[effect]
    truth = 2 * X.a + lasting
    y = truth + random.normal(0, 3, days)[day] + random.normal(size=2500)
    model = VotenRegressor(settings=QUICK | {"dataset.table.time": "on"}).fit(X[:2000], y[:2000])
    assert {f"on ({part})" for part in kept} <= set(model.run_.encoding.names)
    assert np.sqrt(np.mean((model.predict(X[2000:]) - truth[2000:]) ** 2)) < 1.1  # a day's luck is 3
