"""What the file holds: no person, and numbers that count each row by its weight."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from report.reading import data_of, numbers_in
from sklearn import metrics

from builders import QUICK
from voten import VotenClassifier, VotenError, VotenRegressor
from voten.workflows.report import report


def staff(rows=600):
    """Synthetic. Each wage, debt and bonus is one person's, and so are six jobs. Two bonuses are wild."""
    random = np.random.default_rng(0)
    job = random.choice(["nurse", "clerk", "pilot"], rows).astype(object)
    job[:6] = [f"Zelda's job {number}" for number in range(6)]
    wage, debt = random.permutation(8000)[:rows] * 10 + 20_003.25, np.exp(random.normal(8, 2, rows)).round() + 0.375
    debt += debt.argsort().argsort()  # so that no two are the same
    bonus = wage * np.where(job == "pilot", 0.6, 0.1) + 2 * wage * (debt > 3000) + random.normal(0, 2000, rows)
    bonus[[50, 60]] = 1_234_567, 1_345_678
    weights = random.uniform(0.5, 1.5, rows) * np.where(wage > 70_000, 8, 1)
    return pd.DataFrame({"job": job, "wage": wage, "debt": debt}), bonus.round() + 0.125, weights


@pytest.fixture(scope="module")
def bonus_model():
    X, bonus, weights = staff()
    with pytest.warns(UserWarning, match="wild"):
        return VotenRegressor(settings=QUICK).fit(X, bonus, sample_weight=weights)


def people_in(path):
    X, bonus, _ = staff()
    return {*X.wage, *X.debt, *bonus} & set(numbers_in(data_of(path)))


def test_no_value_of_a_person_is_in_the_page_but_those_of_the_rows_asked_for(bonus_model):
    for model, by in [(bonus_model, ["job", "wage", "debt"]), (pickle.loads(pickle.dumps(bonus_model)), [])]:
        path = model.report("report.html", by=by)
        assert people_in(path) == set()
        assert "zelda" not in path.read_text().lower()
        assert str(Path.cwd()) not in path.read_text()
        assert any("2 wild values" in notice for notice in data_of(path)["notices"])
    with pytest.raises(VotenError, match="holds none"):
        model.report("report.html", rows=3)
    X, bonus, _ = staff()
    quality = data_of(model.report("given.html", by="job", data=(X, bonus)))["quality"]
    assert quality["scores"]["mae"] == pytest.approx(metrics.mean_absolute_error(bonus, model.predict(X)), rel=1e-5)
    assert (quality["unweighted"], len(quality["by"][0][1]), people_in("given.html")) == (True, 3, set())
    for asked, held in [(3, 3), (True, 16), (False, 0)]:
        assert len(people_in(bonus_model.report("rows.html", rows=asked))) == 3 * held


def test_residuals_and_guessing_are_weighted_and_no_band_ends_at_a_row(bonus_model):
    quality, (train, rows, _) = data_of(bonus_model.report("report.html"))["quality"], bonus_model.run_.sample.values()
    true, weights = rows.labels.astype(float), rows.own_weights
    guess = np.full(len(rows), np.average(train.labels, weights=train.own_weights))
    assert quality["guessing"]["mae"] == pytest.approx(metrics.mean_absolute_error(true, guess, sample_weight=weights))

    predicted = bonus_model.run_.model.logits(rows.values)[:, 0].astype(float)
    order = predicted.argsort()
    for found in quality["residuals"]:
        means = np.cumsum((predicted * weights)[order]) / np.cumsum(weights[order])
        own, order = np.split(order, [1 + np.abs(means - found["predicted"]).argmin()])
        residuals = (true - predicted)[own]
        assert len(own) >= 10
        assert found["residual"] == pytest.approx(np.average(residuals, weights=weights[own]), abs=0.1)
        assert np.average((found["low"] <= residuals) & (residuals <= found["high"]), weights=weights[own]) >= 0.8
        assert found["low"] % 10 == found["high"] % 10 == 0
    assert not len(order)


def test_the_roc_curve_and_the_errors_are_weighted_and_no_step_is_one_row(page):
    X, bonus, weights = staff()
    high = np.where(bonus + np.random.default_rng(1).normal(0, 9000, len(X)) > 22_000, "yes", "no")
    model = VotenClassifier(hidden=[], epochs=10, learning_rate=0.05).fit(X, high, sample_weight=weights)
    quality, rows = data_of(page.report(model.run_).path)["quality"], model.run_.sample["valid"]
    scores, weights = model.run_.model.logits(rows.values)[:, 0], rows.own_weights
    *rates, cuts = metrics.roc_curve(rows.labels, scores, sample_weight=weights, drop_intermediate=False)
    distances = np.abs(np.array(quality["roc"][0]["points"])[:, None] - np.transpose(rates)).sum(2)
    assert distances.min(1).max() < 1e-4
    passed = (scores >= cuts[distances.argmin(1), None]).sum(1)
    assert (passed[0], passed[-1], np.diff(passed).min()) == (0, len(rows), 3)
    expected = metrics.confusion_matrix(rows.labels, scores > 0, sample_weight=weights / weights.mean())
    assert quality["confusion"] == pytest.approx(expected, rel=1e-5)
    assert "Weighted: each row counts by its weight" in page.text("#quality")
    assert page.lines("Where it errs")["yes"][1] == f"{expected[1, 1]:.0f}"


def test_a_model_that_holds_peoples_values_says_so(page, bonus_model):
    run = bonus_model.run_
    page.report(replace(run, encoding=replace(run.encoding, rarest=1)))
    assert "can be single rows' values" in page.texts("header .notice")[-1]
    assert "wild" not in page.text("body")


def test_published_data_keeps_its_cases(mixed_run):
    assert [report([mixed_run], Path("report.html"), rows=rows).rows for rows in (None, 0)] == [16, 0]


def test_a_users_images_are_shown_only_on_purpose(page, voten):
    random = np.random.default_rng(0)
    for number in range(40):
        Path("scans", str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (8, 8), np.uint8)).save(f"scans/{number % 2}/{number}.png")
    small = ["structure.stages=[[2]]", "structure.dense=[4,4]", "structure.layers=1", "dataset.images.size=[8,8]"]
    voten("train", "scans", *small, "train.epochs=1", "--out", "run")
    page.open(voten.json("report", "run")["output"])
    assert "data:image/png" not in page.path.read_text()
    assert "ECD" in page.text("#ecd")

    Path("scans").rename("elsewhere")
    page.open(voten.json("report", "run")["output"])
    assert "not at hand" in page.text("#quality")
    page.open(voten.json("report", "run", "--input", "elsewhere", "--rows", 3)["output"])
    assert len(data_of(page.path)["images"]["examples"]) == 3
    assert "3 real images" in page.text("header .notice")
