"""Trees of a user's data split at round numbers, and mean by them what they learned."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from builders import frame_config
from voten.baselines.bins import Bins
from voten.fitting.models import fit_model


def test_a_threshold_parts_the_values_as_it_parted_their_bins():
    values = np.float32(np.r_[np.random.default_rng(0).normal(size=200), [0.25] * 20, np.nan])[:, None]
    bins = Bins.of(values, [], 16, 3)
    among = np.r_[-1, np.arange(0.5, 19, 0.5), 1e300]
    thresholds = bins.thresholds(np.zeros(len(among), int), among)
    np.testing.assert_array_equal(values <= thresholds, bins.numbers(values) <= among)


@pytest.mark.parametrize("model", ["lightgbm", "tree"])
def test_a_model_holds_no_income_and_still_finds_a_step_a_level_and_the_missing(model):
    random = np.random.default_rng(0)
    income = np.where(random.random(1500) < 0.1, np.nan, random.lognormal(10.5, 0.6, 1500).round(2))
    frame = pd.DataFrame({"income": income, "job": random.choice(list("abc"), 1500)})
    frame["label"] = (income > 40_000) + 2.0 * np.isnan(income) + 4 * (frame.job == "b")
    data, config = frame_config(frame, f"model={model}")
    trees = fit_model(replace(data, encoding=replace(data.encoding, rarest=3)), config).model
    if model == "tree":
        saved = trees.thresholds
    else:
        saved = re.findall(r"\d+\.?\d*", " ".join(re.findall(r"(?:feature_infos|threshold)=.*", trees.text)))
    amounts = [x for x in map(float, saved) if 1000 < x < 1e9]
    assert amounts
    assert all(x % 1 == 0 for x in amounts)
    assert not np.isin(np.float32(amounts), np.float32(income)).any()
    new = np.float32([[38_000, 0], [42_000, 0], [1e9, 1], [-5, 2], [np.nan, 2]])
    assert trees.logits(new)[:, 0].tolist() == pytest.approx([0, 1, 5, 0, 2], abs=0.05)
