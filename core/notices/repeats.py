"""Test rows that are copies of training rows."""

import numpy as np
import pandas as pd

from voten.data.dataset import Rows
from voten.metrics import Array
from voten.notices.statistics import row_keys

LEAST_SHARE = 0.1  # of the test rows
BEYOND_CHANCE = 3  # times


def copies(train: Rows, test: Rows, sampled: float = 1.0) -> Array:
    """Which test rows repeat a training row with its label. None do if they are few, or if chance explains them.

    In a table of a few small columns, different cases share a row. Shuffled columns then repeat too, or labels clash.
    `sampled` is the share of all training rows that `train` holds.
    """
    values, labels = test.values.flatten(1).numpy(), test.labels.numpy()
    known = pd.Series(train.labels.numpy()).groupby(row_keys(train.values.flatten(1).numpy())).agg(["min", "max"])

    def looked_up(values: Array) -> tuple[Array, int]:
        """The rows whose twins in training all have their label, and how many others have twins."""
        twins = known.reindex(row_keys(values))
        same = ((twins["min"] == labels) & (twins["max"] == labels)).to_numpy()
        return same, int(twins["min"].count() - same.sum())

    same, clashes = looked_up(values)
    if same.sum() < max(3, LEAST_SHARE * sampled * len(test)):
        return np.zeros_like(same)
    by_chance = looked_up(np.random.default_rng(0).permuted(values, axis=0))[0].sum()
    would_clash = (same.sum() + clashes) * (1 - pd.Series(labels).value_counts(normalize=True).pow(2).sum())
    return np.asarray(same & (same.sum() > BEYOND_CHANCE * by_chance) & (would_clash > BEYOND_CHANCE * clashes))
