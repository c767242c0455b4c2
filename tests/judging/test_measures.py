"""Thresholds, calibration, subgroups and the bootstrap, against peers and formulas. All rows are synthetic."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics as peer

from voten.judging.answers import Answers
from voten.judging.bootstrap import bootstrap
from voten.judging.subgroups import subgroups
from voten.objectives import Classes, Quantile, Quantity


def answers(seed, rows=400, threshold=None, weights=None):
    """Calibrated, and with ties."""
    random = np.random.default_rng(seed)
    logits = random.normal(0, 2, (rows, 1)).round(1)
    return Answers(Classes(2, threshold), logits, random.binomial(1, expit(logits[:, 0])), weights)


def flat(found):
    """Every figure that does not count rows."""
    lines = [found.scores(), found.event_scores(), found.balance(), *found.thresholds(), *found.calibration()]
    return [value for line in lines for key, value in line.items() if key != "rows"]


@given(st.integers(0, 999), st.sampled_from([0.13, 0.5, 0.8]), st.booleans())
def test_rates_and_ks_equal_their_peers(seed, threshold, weighted):
    counts = np.random.default_rng(seed).integers(1, 9, 400) if weighted else np.ones(400, int)
    found = answers(seed, threshold=threshold, weights=counts / 7 if weighted else None)
    chances, labels = expit(found.logits[:, 0]).repeat(counts), found.labels.repeat(counts)
    assert threshold in [line["threshold"] for line in found.thresholds()]
    for line in [*found.thresholds()[::3], found.event_scores() | {"threshold": threshold}]:
        selected = chances >= line["threshold"]
        assert line["precision"] == pytest.approx(
            peer.precision_score(labels, selected, zero_division=np.nan), nan_ok=True
        )
        assert line["recall"] == pytest.approx(peer.recall_score(labels, selected))
        assert line["false_positive_rate"] == pytest.approx(1 - peer.recall_score(labels, selected, pos_label=0))
        assert line["selection_rate"] == pytest.approx(selected.mean())
    assert found.event_scores()["ks"] == pytest.approx(ks_2samp(chances[labels == 1], chances[labels == 0]).statistic)
    assert found.scores()["accuracy"] == pytest.approx(peer.accuracy_score(labels, chances >= threshold))
    assert found.confusion() == pytest.approx(
        400 * peer.confusion_matrix(labels, chances >= threshold, normalize="all")
    )


def test_counts_give_the_figures_of_their_rows():
    counts = np.random.default_rng(0).integers(1, 6, 400)
    rolled = answers(0, weights=counts.astype(float))
    assert flat(rolled) == pytest.approx(flat(answers(0)[np.arange(400).repeat(counts)]), nan_ok=True)


def test_the_scale_of_weights_changes_nothing_and_narrows_no_range():
    plain, heavy = answers(0, 20), answers(0, 20, weights=np.full((20,), 10.0))
    assert flat(heavy) == pytest.approx(flat(plain), nan_ok=True)
    assert heavy.ranges(draws=50)["log_loss"] == pytest.approx(plain.ranges(draws=50)["log_loss"])


def test_a_perfect_score_on_a_handful_of_events_is_not_certain():
    labels = (np.arange(200) < 4).astype(int)
    ranges = Answers(Classes(2), 6.0 * labels[:, None] - 3, labels).ranges(draws=50)
    for name, rows in {"recall": 4, "auc": 4, "accuracy": 200}.items():
        assert ranges[name] == pytest.approx(binomtest(rows, rows).proportion_ci(method="wilson"))


def test_no_calibration_bin_is_one_heavy_row():
    logits, weights = np.arange(300.0)[:, None], np.where(np.isin(np.arange(300), [0, 150, 299]), 500.0, 1)
    sizes = [line["rows"] for line in Answers(Quantity(), logits, logits[:, 0], weights).calibration()]
    assert (min(sizes) >= 10, sum(sizes)) == (True, 300)


def test_calibration_shows_a_true_model_as_true_and_a_rash_one_as_rash():
    true = answers(0, 20_000)
    bins = pd.DataFrame(true.calibration())
    assert (len(bins), bins.rows.sum()) == (10, 20_000)
    assert (bins.predicted - bins.observed).abs().max() < 0.03
    rash = pd.DataFrame(Answers(true.objective, 3 * true.logits, true.labels).calibration())
    assert (rash.predicted - rash.observed).abs().max() > 0.15


def test_a_quantiles_calibration_is_about_that_quantile():
    [only] = Answers(Quantile(0.9), np.full((101, 1), 80.0), np.arange(101.0), offset=1000).calibration()
    assert only == {"rows": 101, "predicted": 1080, "observed": 1090}


@pytest.mark.parametrize("rows", [900, 200_000])
def test_the_interval_of_a_mean_is_the_textbooks(rows):
    values = np.random.default_rng(1).normal(size=rows)
    low, high = bootstrap(lambda some: {"mean": float(values[some].mean())}, rows, 1)["mean"]
    assert np.array([low, high]) - float(values.mean()) == pytest.approx(np.array([-1.96, 1.96]) / rows**0.5, rel=0.2)


def sizes(cells, **options):
    groups = subgroups(pd.Series(cells, dtype="str"), **options)
    assert (np.sum(list(groups.values()), 0) == 1).all()
    return {name: int(rows.sum()) for name, rows in groups.items()}


def test_small_subgroups_are_pooled_and_so_is_a_small_pool():
    common = ["10"] * 10 + ["9"] * 30
    assert sizes(common + [None] * 12) == {"9": 30, "10": 10, "(missing)": 12}
    assert sizes(common + ["Ann"] * 9 + [None]) == {"9": 30, "10": 10, "(others)": 10}
    assert sizes([*common, "Ann"]) == {"10": 10, "9 and (others)": 31}
    assert sizes(common + ["Ann"] * 9, rarest=15) == {"9": 30, "(others)": 19}
    assert sizes(["Ann", "Bo"]) == {"(others)": 2}
    assert sizes([f"shop {n}" for n in range(40)] * 10)["(others)"] == 100


def test_bands_have_round_edges():
    fifths = ["under 20", "20 to under 40", "40 to under 60", "60 to under 80", "80 and over"]
    assert sizes([str(n + 0.37) for n in range(100)]) == dict.fromkeys(fifths, 20)
    assert sizes(["0"] * 90 + [f"{n},5" for n in range(3, 18)]) == {"0": 90, "2 and over": 15}
    assert sizes(["100"] * 90 + [str(n) for n in range(15)]) == {"under 100": 15, "100": 90}


@given(st.integers(0, 999), st.integers(13, 300))
def test_no_band_is_small_or_named_after_somebodys_value(seed, rows):
    incomes = np.random.default_rng(seed).lognormal(10, 1, rows).round(2)
    found = sizes(incomes.astype(str))
    assert min(found.values()) >= 10
    assert not {f"{x:.15g}" for x in incomes} & set(" ".join(found).split())
