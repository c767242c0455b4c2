"""Prediction intervals, on synthetic rows whose noise grows with x."""

import numpy as np
import pandas as pd
import pytest

from builders import claims
from voten import VotenError, VotenRegressor
from voten.judging.intervals import Intervals

SMALL = {"hidden": [3], "epochs": 30}


def noisy(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"x": random.uniform(0, 1, rows), "z": random.normal(size=rows)})
    return X, 1e9 + 3 * X.z + (0.1 + X.x**2) * random.normal(size=rows)


@pytest.fixture(scope="module")
def model():
    return VotenRegressor(**SMALL).fit(*noisy(3000, 0), eval_set=noisy(2000, 1))


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_share_and_are_wider_where_the_noise_is(model, level):
    X, y = noisy(5000, 2)
    low, high = model.predict_interval(X, level).T
    assert y.between(low, high).mean() == pytest.approx(level, abs=0.03)
    assert (high - low)[X.x > 0.8].mean() > 3 * (high - low)[X.x < 0.2].mean()


def test_the_multiple_is_the_conformal_rank():
    intervals = Intervals(None, np.arange(20) / 19, np.arange(20.0), 19, 1.0, 0.0)
    assert [intervals.multiple(level) for level in (0.5, 0.9, 0.91, 0.95)] == pytest.approx([10, 18, 19, 19])
    for level, message in [(0.96, "needs 24 rows"), (90, "between 0 and 1")]:
        with pytest.raises(VotenError, match=message):
            intervals.multiple(level)


def test_a_refitted_model_needs_other_rows():
    model, (X, y) = VotenRegressor(**SMALL, refit=True).fit(*noisy(600, 0)), noisy(2000, 2)
    with pytest.raises(VotenError, match="refitted"):
        model.predict_interval(X)
    low, high = model.predict_interval(X, calibration=noisy(1000, 1)).T
    assert y.between(low, high).mean() == pytest.approx(0.9, abs=0.03)


def test_the_commands_write_and_measure_the_same_intervals(voten, mixed_run):
    claims()[0].to_csv("claims.csv", index=False)
    claims(2000, seed=1)[0].to_csv("new.csv", index=False)
    voten("train", "claims.csv", "--target", "count", "--objective", "poisson", "--exposure", "years", "model=lightgbm")
    voten("predict", "--input", "new.csv", "--output", "scored.csv", "--interval", 0.8, "--keep", "count")
    scored, measured = pd.read_csv("scored.csv"), voten.json("evaluate", "--input", "new.csv", "--interval", 0.8)
    assert "lightgbm, poisson" in voten("runs").out
    assert scored.low.min() == 0
    assert scored.prediction.between(scored.low, scored.high).all()
    assert measured["coverage"]["covered"] == pytest.approx(scored["count"].between(scored.low, scored.high).mean())
    assert measured["coverage"]["covered"] == pytest.approx(0.8, abs=0.06)
    assert "repeat a training row" in voten("evaluate", "--interval", 0.8, "--calibration", "claims.csv").err
    assert "for a quantity" in voten.refuses("evaluate", mixed_run.path, "--interval", 0.9)
