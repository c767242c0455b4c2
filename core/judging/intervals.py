"""Prediction intervals for a quantity, by split conformal prediction.

Small boosted trees learn from the training rows how large a row's error tends to be. Rows that the model never saw then
set the multiple of that size which covers the share asked for.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from voten.baselines.boosting import Process, finished
from voten.baselines.fast_trees import FastTrees
from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.errors import VotenError
from voten.metrics import Array

ROUNDS, STOPPING_SHARE = 300, 4  # one in so many of the training rows stops the trees
TREES = {
    "objective": "gamma",
    "num_leaves": 8,
    "learning_rate": 0.05,
    "min_data_in_leaf": 30,
    "feature_fraction_bynode": 0.5,
    "early_stopping_round": 20,
    "seed": 0,
}
POWERS = np.linspace(0, 1, 9)  # how closely widths follow the expected size: from not at all to in proportion
USUAL_LEVELS = np.linspace(0.8, 0.95, 16)


@dataclass(frozen=True)
class Intervals:
    encoding: Encoding
    trees: FastTrees
    power: float
    ratios: Array  # of the unseen rows' errors to their expected sizes, in rising order

    @classmethod
    def fit(cls, model: Any, encoding: Encoding, training: Rows, unseen: Rows) -> Self:
        def errors(rows: Rows) -> tuple[Array, Array]:
            predicted = encoding.objective.link(rows.logits_of(model))[:, 0].numpy()
            return _inputs(rows, predicted), np.abs(rows.labels.numpy() - predicted)

        trees, (inputs, sizes) = _size_model(encoding, *errors(training)), errors(unseen)
        expected = _expected_sizes(trees, inputs)
        power = _power(sizes, expected)
        return cls(encoding, trees, power, np.sort(sizes / expected**power))

    def multiple(self, level: float) -> float:
        if not 0 < level < 1:
            raise VotenError(f"An interval's level lies between 0 and 1, such as 0.9, unlike {level}.")
        rank = math.ceil(round(level * (len(self.ratios) + 1), 9))
        if rank > len(self.ratios):
            raise VotenError(
                f"A {level:g} interval needs {math.ceil(round(level / (1 - level), 9)):,} rows that the model has not "
                f"learned from, and there are {len(self.ratios):,}. Ask for a lower level, or give calibration rows."
            )
        return float(self.ratios[rank - 1])

    def around(self, predicted: Array, rows: Rows, level: float) -> tuple[Array, Array]:
        """The low and the high ends. Like `predicted`, they lack the target's offset."""
        reach = self.multiple(level) * _expected_sizes(self.trees, _inputs(rows, predicted)) ** self.power
        low = predicted - reach
        return low.clip(min=0) if self.encoding.objective.has_factors else low, predicted + reach


def _inputs(rows: Rows, predicted: Array) -> Array:
    return np.column_stack([rows.values.numpy(), predicted]).astype(np.float32)


def _expected_sizes(trees: FastTrees, inputs: Array) -> Array:
    return np.asarray(np.exp(2 * trees.logits(inputs)[:, 0].astype(float)))


def _power(sizes: Array, expected: Array) -> float:
    """The highest that keeps half of the greatest saving in mean width.

    A high one covers hard rows as often as easy ones. But errors on training rows may overstate how easy those are.
    """
    widths = np.array([(expected**x).mean() * np.quantile(sizes / expected**x, USUAL_LEVELS).mean() for x in POWERS])
    return float(POWERS[widths <= (widths.min() + widths[0]) / 2].max())


def _size_model(encoding: Encoding, inputs: Array, sizes: Array) -> FastTrees:
    roots = np.sqrt(sizes / (sizes.mean() or 1)) + 0.01  # roots tame wild errors, and the gamma loss takes no 0
    stopping = np.arange(len(roots)) % STOPPING_SHARE == 0
    splits = [(inputs[rows], roots[rows], None) for rows in (~stopping, stopping)]
    return FastTrees(finished(Process(threads=1).fit(encoding, TREES, ROUNDS, splits), ROUNDS))
