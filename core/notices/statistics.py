"""Measures of how a column goes with the target, which need no model."""

import numpy as np
import pandas as pd

from voten.data.dataset import Rows
from voten.metrics import Array

MOST_CELLS, LEAST_ROWS = 4_000_000, 2000  # of the training rows that the measures look at


def looked_at(rows: Rows) -> Rows:
    return rows.spread(max(LEAST_ROWS, MOST_CELLS // rows.values.shape[1]))


def row_keys(values: Array) -> Array:
    """A number for each row or image, which equal ones share."""
    return np.fromiter((hash(row.tobytes()) for row in values), np.int64, len(values))


def ranks(values: Array) -> Array:
    """From 0 to 1, so that no outlier decides a measure. A missing value stands in the middle."""
    return np.asarray(pd.Series(values).rank(pct=True).fillna(0.5))


def group_means(groups: Array, values: Array) -> tuple[Array, Array, float]:
    """Each group's size and mean, in the groups' order, and the variance within them."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.bincount(group, values) / sizes
    return sizes, means, float(np.square(values - means[group]).sum()) / max(1, len(values) - len(sizes))
