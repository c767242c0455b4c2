"""Prediction intervals, on synthetic rows whose noise grows with x."""

import pickle
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import claims
from voten import VotenError, VotenRegressor
from voten.data.dataset import Rows
from voten.data.encoding import Encoding, Feature
from voten.judging.intervals import Intervals
from voten.runs.arrays import from_bytes, to_bytes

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


def test_a_refitted_model_has_the_first_fits_intervals_but_what_is_made_of_it_needs_other_rows():
    model, (X, y) = VotenRegressor(**SMALL, refit=True).fit(*noisy(2000, 0), eval_set=noisy(1000, 1)), noisy(3000, 2)
    low, high = pickle.loads(pickle.dumps(model)).predict_interval(X).T
    assert y.between(low, high).mean() == pytest.approx(0.9, abs=0.03)
    pruned = model.prune(keep=0.9)
    with pytest.raises(VotenError, match="refitted"):
        pruned.predict_interval(X)
    low, high = pruned.predict_interval(X, calibration=noisy(1000, 3)).T
    assert y.between(low, high).mean() == pytest.approx(0.9, abs=0.03)


def totals(kind, years, seed):
    """Rows whose totals add up over the exposure. Under `scaled`, a row's own luck lasts however long that is."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 2, len(years))
    means = np.exp(0.7 * x - 0.5) * years
    labels = {
        "poisson": lambda: random.poisson(means),
        "gamma": lambda: random.gamma(2 * years, means / years / 2) + 1e-9,
        "scaled": lambda: means * random.gamma(3, 1 / 3, len(x)),
        "tweedie": lambda: random.gamma(2 * random.poisson(means), 0.5),
    }[kind]()
    values, labels, exposures = (part.astype(np.float32) for part in (x[:, None], labels, years))
    return Rows(values, labels, labels, exposures=exposures)


def planted(error=0.0):
    """The true rates, less a wave of this relative size."""
    return SimpleNamespace(logits=lambda x: 0.7 * x - 0.5 + error * 2**0.5 * np.sin(6 * x))


def encoding_of(**options):
    return Encoding("regression", "y", [], [Feature("x", "numeric")], rarest=3, **options)


def covered(intervals, model, rows, encoding, weights=None):
    low, high = intervals.around(encoding.objective.link(rows.logits_of(model))[:, 0], rows, 0.9)
    return np.average((low <= rows.labels) & (rows.labels <= high), weights=weights)


@pytest.mark.parametrize(("kind", "power"), [("poisson", 1), ("gamma", 2), ("scaled", 2), ("tweedie", 1.5)])
def test_intervals_follow_exposures_far_from_those_of_training(kind, power):
    encoding, model = encoding_of(loss="tweedie", loss_shape=power, exposure="years"), planted(error=0.06)
    years = np.random.default_rng(9).uniform(0.05, 3, 1000)
    fitted = Intervals.of(model, encoding, {"train": totals(kind, years, 0), "valid": totals(kind, years, 1)})
    intervals = Intervals.from_arrays(from_bytes(to_bytes({"": fitted.arrays()}))[""])
    for exposure in (0.1, 1, 10, 100):
        rows = totals(kind, np.full(4000, float(exposure)), 2)
        assert 0.85 < covered(intervals, model, rows, encoding) < 0.97


def test_under_a_log_link_large_and_small_predictions_are_covered_alike():
    def rows(count, seed):
        x = np.random.default_rng(seed).uniform(-4, 4, (count, 1))
        labels = np.exp(0.7 * x[:, 0] - 0.5) * np.random.default_rng(seed + 9).gamma(5, 0.2, count)
        return Rows(np.float32(x), np.float32(labels), labels)

    encoding, model, new = encoding_of(loss="gamma", loss_shape=2), planted(), rows(8000, 2)
    intervals = Intervals.of(model, encoding, {"train": rows(200, 0), "valid": rows(1000, 1)})
    for side in (new.values[:, 0] < -3, new.values[:, 0] > 3):
        assert covered(intervals, model, new[side], encoding) == pytest.approx(0.9, abs=0.05)


CELLS = st.sampled_from([0.0, 1.0, 2.0, -3.5, 1e30, -1e30, np.inf, np.nan])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.lists(st.tuples(CELLS, CELLS, st.sampled_from([0.0, 1.0, 1e30])), min_size=1, max_size=8),
    st.sampled_from([{}, {"loss": "gamma", "loss_shape": 2}, {"loss": "poisson", "loss_shape": 1, "exposure": "t"}]),
    st.sampled_from([1, 30]),
)
def test_no_model_and_no_rows_stop_a_run_from_getting_intervals(lines, options, repeats):
    values, logits, labels = np.tile(np.float32(lines), (repeats, 1)).T[:, :, None]
    rows = Rows(values, labels[:, 0], labels[:, 0], exposures=1 + labels[:, 0] if "exposure" in options else None)
    intervals = Intervals.fit(
        encoding_of(**options), {"train": rows, "valid": rows}, {"train": logits, "valid": logits}
    )
    assert np.isfinite(intervals.multiple(0.5))


def test_weights_count_in_the_coverage_but_make_no_more_rows():
    def rows(count, seed):
        noise = np.random.default_rng(seed).normal(size=count)
        heavy = np.arange(count) % 4 == 0
        labels = noise * np.where(heavy, 5, 1) - 0.5
        return Rows(np.zeros((count, 1)), labels, labels, own_weights=np.where(heavy, 12.0, 1.0))

    encoding, model, new = encoding_of(), planted(), rows(8000, 2)
    intervals = Intervals.of(model, encoding, {"train": rows(500, 0), "valid": rows(4000, 1)})
    assert covered(intervals, model, new, encoding, new.own_weights) == pytest.approx(0.9, abs=0.02)
    twenty = replace(new[:20], own_weights=np.full((20,), 10.0))
    with pytest.raises(VotenError, match=r"needs 99 rows.* there are 20"):
        intervals.recalibrated(encoding, twenty, twenty.logits_of(model)).multiple(0.99)


@pytest.mark.parametrize("count", [2, 30, 900])
def test_saved_intervals_hold_nobodys_error_or_value(count):
    random = np.random.default_rng(count)
    x = np.float32(random.lognormal(10, 1, (count, 1)))
    rows = Rows(x, x[:, 0] * np.float32(random.normal(size=count)), x[:, 0])
    model, encoding = SimpleNamespace(logits=np.zeros_like), encoding_of()
    intervals = Intervals.of(model, encoding, {"train": rows, "valid": rows})
    saved = np.concatenate([part.flatten() for part in intervals.arrays().values()])
    ratios = np.abs(rows.labels) / intervals.spread.sizes(x, np.zeros(count), None)
    assert len(saved) < 400
    assert not np.isclose(saved[:, None], np.concatenate([x[:, 0], ratios]), rtol=1e-7, atol=0).any()
    assert intervals.multiple(count / (count + 1)) >= ratios.max()
    ends = [x.around(np.zeros(count), rows, 0.5) for x in (intervals, Intervals.from_arrays(intervals.arrays()))]
    np.testing.assert_array_equal(*ends)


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

    Path("claims.csv").unlink()
    again = ["evaluate", "--input", "new.csv", "--interval", 0.8]
    assert voten.json(*again)["coverage"] == measured["coverage"]
    assert voten.json(*again, "--calibration", "new.csv")["coverage"]["covered"] == pytest.approx(0.8, abs=0.01)
