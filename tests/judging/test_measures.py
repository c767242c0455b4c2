"""Thresholds, calibration, subgroups and the bootstrap, against peers and formulas. All rows are synthetic."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn import metrics as peer

from voten.judging.answers import Answers
from voten.judging.bootstrap import bootstrap
from voten.judging.subgroups import subgroups
from voten.objectives import Classes, Quantile


def answers(seed, rows=400, threshold=None):
    """Calibrated, and with ties."""
    torch.manual_seed(seed)
    logits = (2 * torch.randn(rows, 1)).round(decimals=1)
    return Answers(Classes(2), ["no", "yes"], logits, torch.bernoulli(logits[:, 0].sigmoid()).long(), threshold)


@given(st.integers(0, 999), st.sampled_from([0.13, 0.5, 0.8]))
def test_rates_and_ks_equal_their_peers(seed, threshold):
    found = answers(seed, threshold=threshold)
    chances, labels = found.logits[:, 0].double().sigmoid().numpy(), found.labels.numpy()
    assert threshold in [line["threshold"] for line in found.thresholds()]
    for line in [*found.thresholds(), found.event_scores() | {"threshold": threshold}]:
        selected = chances >= line["threshold"]
        assert line["precision"] == pytest.approx(
            peer.precision_score(labels, selected, zero_division=np.nan), nan_ok=True
        )
        assert line["recall"] == pytest.approx(peer.recall_score(labels, selected))
        assert line["false_positive_rate"] == pytest.approx(1 - peer.recall_score(labels, selected, pos_label=0))
        assert line["selection_rate"] == selected.mean()
    assert found.event_scores()["ks"] == pytest.approx(ks_2samp(chances[labels == 1], chances[labels == 0]).statistic)
    assert found.scores()["accuracy"] == peer.accuracy_score(labels, chances >= threshold)
    assert found.confusion() == peer.confusion_matrix(labels, chances >= threshold).tolist()


def test_calibration_shows_a_true_model_as_true_and_a_rash_one_as_rash():
    true = answers(0, 20_000)
    bins = pd.DataFrame(true.calibration())
    assert (len(bins), bins.rows.sum()) == (10, 20_000)
    assert (bins.predicted - bins.observed).abs().max() < 0.03
    rash = pd.DataFrame(Answers(true.objective, true.classes, 3 * true.logits, true.labels).calibration())
    assert (rash.predicted - rash.observed).abs().max() > 0.15


def test_a_quantiles_calibration_is_about_that_quantile():
    [only] = Answers(Quantile(0.9), [], torch.full((101, 1), 80.0), torch.arange(101.0), offset=1000).calibration()
    assert only == {"rows": 101, "predicted": 1080, "observed": 1090}


@pytest.mark.parametrize("rows", [900, 200_000])
def test_the_interval_of_a_mean_is_the_textbooks(rows):
    values = torch.randn(rows, generator=torch.Generator().manual_seed(0))
    low, high = bootstrap(lambda some: {"mean": float(values[some].mean())}, rows, 1)["mean"]
    assert np.array([low, high]) - float(values.mean()) == pytest.approx(np.array([-1.96, 1.96]) / rows**0.5, rel=0.2)


def test_every_row_is_in_one_subgroup():
    def sizes(cells):
        groups = subgroups(pd.Series(cells, dtype="str"))
        assert (np.sum(list(groups.values()), 0) == 1).all()
        return {name: int(rows.sum()) for name, rows in groups.items()}

    assert sizes(["10", "9", None, "9"]) == {"9": 2, "10": 1, "(missing)": 1}
    fifths = {f"{start} to {start + 19}": 20 for start in range(0, 100, 20)}
    assert sizes([*map(str, range(100)), "unknown"]) == fifths | {"(others)": 1}
    assert sizes(["0"] * 80 + [f"{n},5" for n in range(20)]) == {"0": 80, "0.5 to 19.5": 20}
    assert sizes([f"shop {n}" for n in range(40)] + ["shop 39"])["(others)"] == 10
