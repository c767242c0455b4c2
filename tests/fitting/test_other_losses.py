"""Training under the other objectives, on synthetic tables whose truth is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

from builders import QUICK, WORDS, claims
from voten import VotenRegressor, load

POISSON = ["claims.csv", "--target", "count", "--objective", "poisson", "--exposure", "years"]


@pytest.mark.parametrize(
    "model",
    [WORDS, ["model=lightgbm"], ["model.hidden=[3]", "model.teacher.share=0.5"]],
    ids=["glass", "lightgbm", "layered"],
)
def test_poisson_finds_the_rates_and_exposure_multiplies_them(voten, model):
    claims()[0].to_csv("claims.csv", index=False)
    trained = voten.json("train", *POISSON, *model)
    assert voten.json("evaluate")["test"] == pytest.approx(trained["test"])
    new, rates = claims(1000, seed=1)
    new.to_csv("new.csv", index=False)
    voten("predict", "--input", "new.csv", "--output", "scored.csv")
    scored = pd.read_csv("scored.csv")
    assert np.abs(np.log(scored.rate / rates)).mean() < 0.12
    np.testing.assert_allclose(scored.prediction, scored.rate * new.years, rtol=1e-5)
    deviance = voten.json("evaluate", "--input", "new.csv")["test"]["deviance"]
    assert deviance == pytest.approx(mean_poisson_deviance(new["count"], scored.prediction), rel=1e-5)

    new.drop(columns="years").to_csv("new.csv", index=False)
    assert "exposure of 1" in voten("predict", "--input", "new.csv", "--output", "rates.csv").err
    np.testing.assert_allclose(pd.read_csv("rates.csv").prediction, scored.rate, rtol=1e-5)
    assert "years" in voten.refuses("evaluate", "--input", "new.csv")


def test_under_a_log_link_explanations_are_factors(voten):
    frame, _ = claims()
    frame.to_csv("claims.csv", index=False)
    model = load(voten.json("train", *POISSON, *WORDS)["run"])
    area = pd.read_csv(voten.json("effects")["output"]).set_index("level").factor
    assert area["town"] / area["land"] == pytest.approx(2, rel=0.08)

    table = pd.read_csv(voten.json("relevance", "--input", "claims.csv")["output"])
    product = table._base_prediction * table._factor_power * table._factor_area
    np.testing.assert_allclose(product * frame.years, model.predict(frame), rtol=1e-5)
    np.testing.assert_allclose(model.relevance(frame).factors.area, table._factor_area, rtol=1e-5)
    one = voten.json("relevance", "--row", 0)
    assert one["base_prediction"] * np.prod(list(one["factors"].values())) == pytest.approx(one["prediction"])

    pruned = voten.json("prune", "--keep", 0.7, "--finetune", "--cycles", 1, "--epochs", 2)
    assert pruned["test"]["before"] == pytest.approx(model.run_.metrics["test"])
    doubled = model.edit("area", "set", levels="town", value=2 * area["town"], why="Floods")
    np.testing.assert_allclose(doubled.predict(frame) / model.predict(frame), 1 + (frame.area == "town"), rtol=1e-4)


@pytest.mark.parametrize("layered", [{}, {"hidden": [3]}], ids=["glass", "layered"])
@pytest.mark.parametrize("objective", ["gamma", "tweedie", "huber", "quantile"])
def test_each_objective_finds_what_it_is_for(objective, layered):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.uniform(0, 2, 3000)})
    mean, noise = 500 * np.exp(X.x), random.normal(size=3000)
    y, truth = {
        "gamma": (random.gamma(3, mean / 3), mean),
        "tweedie": (random.gamma(random.poisson(mean / 600), 600), mean),
        "huber": (np.where(random.random(3000) < 0.01, 1e9, mean + 100 * noise), mean),
        "quantile": (mean * (1 + 0.3 * noise), mean * (1 + 0.3 * 1.2816)),
    }[objective]
    options = layered or {"settings": QUICK}
    model = VotenRegressor(objective=objective, quantile=0.9 if objective == "quantile" else None, **options).fit(X, y)
    assert np.abs(model.predict(X) / truth - 1).mean() < 0.08
    assert "guessing" not in [notice["kind"] for notice in model.run_.metrics["notices"]]


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        ({"count": -1}, POISSON, "labels from 0 up, but 'count' in claims.csv has '-1' (line 7)"),
        ({"years": 0}, POISSON, "above 0, but 'years' in claims.csv has '0' (line 7)"),
        ({"years": None}, POISSON, "has '' (line 7)"),
        ({}, [*POISSON[:4], "gamma"], "tweedie takes zeros"),
        ({}, [*POISSON[:3], "--exposure", "years"], "An exposure needs"),
        ({}, [*POISSON, "--quantile", "0.9"], "belongs to the objective quantile"),
        ({}, [*POISSON, "--task", "classification"], "is for a quantity"),
        ({}, [*POISSON, "model=forest"], "no objective but"),
        ({}, [*POISSON[:4], "tweedie", "--tweedie-power", "2.5"], "less than 2"),
    ],
)
def test_what_an_objective_cannot_take_is_refused(voten, change, words, message):
    frame, _ = claims(100)
    for name, value in change.items():
        frame.loc[5, name] = value
    frame.to_csv("claims.csv", index=False)
    assert message in voten.refuses("train", *words)
    assert not Path("outputs").exists()
