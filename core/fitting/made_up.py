"""Made-up rows near the training rows, on which a student imitates its teacher."""

import numpy as np
import pandas as pd

from voten.config.distilling import TransferConfig
from voten.fitting.training_set import MADE_UP, TrainingSet
from voten.voting.learn.fused.curves import Array

MOST_CELLS = 1 << 24  # so that a wide table's rows fit in memory
NEIGHBOURS = 15  # a donor is about as near as so many rows are, unless the pool is at its largest
LEAST_POOL, LARGEST_POOL = 8, 512
ROWS_AT_ONCE = 256
# For the distance between rows, in which a number counts by its rank from 0 to 1:
MISSING_RANK, LEVEL_SIZE, COMMON_LEVELS = -0.25, 0.35, 8


def made_up_rows(training: TrainingSet, config: TransferConfig) -> tuple[Array, Array]:
    """Their values `[row, feature]`, and the number of the training row that each is a changed copy of.

    Each takes some cells from a row that is like it, since a small student cannot afford to learn impossible rows.
    Rows give cells as often as their own weights ask.
    """
    random, features = training.random(MADE_UP), training.values.shape[1]
    count = min(config.count(len(training)), MOST_CELLS // features)
    sources = random.permutation(training.drawn(count, random))
    swapped = random.random((count, features), np.float32) < random.uniform(0, config.swap, (count, 1))
    return np.where(swapped, training.values[_donors(training, sources, random)], training.values[sources]), sources


def _donors(training: TrainingSet, sources: Array, random: np.random.Generator) -> Array:
    """For each, the nearest other row of a random pool."""
    points, size = _points(training), np.clip(len(training) // NEIGHBOURS, LEAST_POOL, LARGEST_POOL)
    lengths, donors = np.square(points).sum(1), []
    for rows in np.split(sources, range(ROWS_AT_ONCE, len(sources), ROWS_AT_ONCE)):
        pool = random.choice(sources, size)
        distances = lengths[pool] - points[rows] @ (2 * points[pool].T)
        distances[rows[:, None] == pool] = np.inf
        donors.append(pool[distances.argmin(1)])
    return np.concatenate(donors)


def _points(training: TrainingSet) -> Array:
    """Small whole numbers, whose sums are exact in any order."""
    columns = []
    for values, feature in zip(training.values.T, training.encoding.features, strict=True):
        if feature.kind == "numeric":
            columns.append(pd.Series(values).rank(pct=True).fillna(MISSING_RANK).to_numpy())
        else:
            common = np.argsort(feature.counts, kind="stable")[-COMMON_LEVELS:]
            columns.append(LEVEL_SIZE * (values[:, None] == common))
    return (100 * np.column_stack(columns)).round().astype(np.float32)
