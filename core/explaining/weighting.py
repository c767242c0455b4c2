"""Explanations describe the training rows as their weights count them."""

import numpy as np

from voten.data.dataset import Rows
from voten.metrics import Array


def mean_over_rows(values: Array, weights: Array | None) -> Array:
    """From `[row, column]` to `[column]`, added up in double precision."""
    exact = np.asarray(values, float)
    mean = exact.mean(0) if weights is None else weights @ exact / weights.sum(dtype=float)
    return np.asarray(mean, values.dtype)


def spread_by_weight(rows: Rows, most: int) -> Array:
    """The values of up to `most` rows that can be taken as equals. A heavy row comes several times."""
    if rows.own_weights is None:
        return rows.spread(most).values
    reached = rows.own_weights.astype(float).cumsum(0)
    return np.asarray(rows.values[np.searchsorted(reached, (np.arange(most) + 0.5) / most * reached[-1])])
