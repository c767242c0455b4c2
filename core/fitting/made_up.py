"""Made-up rows near the training rows, on which a student imitates its teacher."""

import numpy as np

from voten.config.distilling import TransferConfig
from voten.fitting.training_set import MADE_UP, TrainingSet
from voten.voting.learn.fused.curves import Array

MOST_CELLS = 1 << 24  # so that a wide table's rows fit in memory


def made_up_rows(training: TrainingSet, config: TransferConfig) -> tuple[Array, Array]:
    """Their values `[row, feature]`, and the number of the training row that each is a changed copy of.

    Every value is one that its column has in training. Rows give cells as often as their own weights ask.
    """
    random, (rows, features) = training.random(MADE_UP), training.values.shape
    count = min(config.count(rows), MOST_CELLS // features)
    sources = random.permutation(training.drawn(count, random))
    givers = np.arange(rows) if training.own_weights is None else sources
    chances = random.uniform(0, config.swap, count)
    values = np.empty((count, features), np.float32)
    for feature, column in enumerate(training.values.T):
        donors = np.where(random.random(count) < chances, givers[random.integers(len(givers), size=count)], sources)
        values[:, feature] = column[donors]
    return values, sources
