"""Our own evaluation of LightGBM's trees against LightGBM's, on synthetic rows."""

from dataclasses import replace

import numpy as np
import pytest

from builders import frame_config, mixed_frame
from voten.baselines.boosting import Boosted
from voten.baselines.fast_trees import FastTrees
from voten.progress import SILENT


@pytest.mark.parametrize("task", ["multiclass", "binary", "regression", "too few rows to split"])
def test_the_logits_are_lightgbms_with_missing_values_and_unseen_levels(task):
    frame = mixed_frame(20 if task.startswith("too few") else 1500)
    frame["code"] = [f"c{number % 70}" for number in range(len(frame))]
    frame.loc[frame.code.str.endswith("7"), "label"] = "top"
    if task == "binary":
        frame["label"] = frame.label.where(frame.label == "top", "other")
    if task == "regression":
        frame["label"] = (frame.label == "top") + frame.noise
    data, config = frame_config(frame, "model=lightgbm")
    model = Boosted.fit(data, replace(config.model, rounds=30), 0, SILENT)

    values = data.splits["train"].values.copy()
    odd = np.random.default_rng(0).random(values.shape)
    for share, value in [(0.2, np.nan), (0.1, -1.0), (0.06, 500.0), (0.03, np.inf)]:
        values[odd < share] = value
    np.testing.assert_allclose(FastTrees(model.text).logits(values), model.logits(values), atol=1e-5)


def test_trees_of_many_leaves_and_no_rows_at_all():
    frame = mixed_frame(3000).assign(label=lambda rows: rows.noise * 3)
    data, config = frame_config(frame, "model=lightgbm")
    model = Boosted.fit(
        data, replace(config.model, rounds=1, leaves=201, least_leaf_rows=1, feature_share=1.0, l2=0.0), 0, SILENT
    )
    assert model.leaves[0] > 128
    trees, values = FastTrees(model.text), data.splits["train"].values
    np.testing.assert_allclose(trees.logits(values), model.logits(values), atol=1e-5)
    assert trees.logits(values[:0]).shape == (0, 1)
