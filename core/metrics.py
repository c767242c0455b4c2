"""Measures of a ranking, and which way each score is better."""

from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voten.compiled.jit import kernel
from voten.names import IN_TARGET_UNITS

Array = NDArray[Any]

LOSSES = ("loss", "log_loss", *IN_TARGET_UNITS)  # lower is better


@kernel()
def snapped(logits: Array, grid: float) -> Array:
    """`[row, output]` to `[output, row]`, in multiples of `grid`."""
    out = np.empty(logits.shape[::-1], logits.dtype)
    step, steps = logits.dtype.type(grid), logits.dtype.type(1 / grid)
    for output in range(logits.shape[1]):
        for row in range(logits.shape[0]):
            out[output, row] = np.rint(logits[row, output] * steps) * step
    return out


def merit(metric: str, value: float) -> float:
    """The score turned so that higher is better. It is its own inverse."""
    return -value if metric in LOSSES else value


def effective_rows(weights: Array) -> float:
    """Kish's: how many rows of equal weight would be as much evidence."""
    return round(float(weights.sum() ** 2 / np.square(weights).sum()), 6) if weights.any() else 0.0


def weights_by_value(values: Array, positive: Array, weights: Array | None) -> tuple[Array, Array]:
    """The weight of the positive rows, and of the others, at each distinct value in rising order."""
    step, own = np.unique(values, return_inverse=True)[1], 1.0 if weights is None else weights
    return np.bincount(step, own * positive), np.bincount(step, own * ~positive)


def auc(values: Array, positive: Array, weights: Array | None = None) -> float:
    """The exact area under the ROC curve: the share of pairs in the right order, a tie counting half."""
    if weights is not None:
        events, others = weights_by_value(values, positive, weights)
        every = events.sum() * others.sum()
        return float((events * (others.cumsum() - others / 2)).sum() / every) if every else nan
    positives, negatives, settled, pairs = _contested(values, positive)
    positives.sort()  # NumPy's vectorised sort is several times faster than Numba's
    negatives.sort()
    return float((settled + _ordered_pairs(positives, negatives)) / pairs) if pairs else nan


@kernel(fastmath={"nnan", "nsz"})
def _contested(values: Array, positive: Array) -> tuple[Array, Array, int, int]:
    """The positives and negatives where the two overlap, the pairs that need no sorting, and all pairs."""
    far = values.dtype.type(np.inf)
    lowest_positive, highest_negative, count = far, -far, 0
    for row in range(len(values)):
        value, is_positive = values[row], positive[row]
        as_positive, as_negative = value if is_positive else far, -far if is_positive else value
        lowest_positive = as_positive if as_positive < lowest_positive else lowest_positive
        highest_negative = as_negative if as_negative > highest_negative else highest_negative
        count += is_positive
    # Each entry is written always and kept sometimes, which avoids branches.
    rows, found = np.empty(len(values) + 1, np.uint32), np.uint64(0)
    for row in range(len(values)):
        rows[found] = row
        found += np.uint64((lowest_positive <= values[row]) & (values[row] <= highest_negative))
    positives, negatives = np.empty(int(found) + 1, values.dtype), np.empty(int(found) + 1, values.dtype)
    low = high = 0
    for row in rows[:found]:
        positives[low] = negatives[high] = values[row]
        low, high = low + positive[row], high + (not positive[row])
    pairs = count * (len(values) - count)
    return positives[:low], negatives[:high], pairs - low * high, pairs


@kernel()
def _ordered_pairs(positives: Array, negatives: Array) -> float:
    below = up_to = twice = 0
    for value in positives:
        while below < len(negatives) and negatives[below] < value:
            below += 1
        up_to = max(up_to, below)
        while up_to < len(negatives) and negatives[up_to] == value:
            up_to += 1
        twice += below + up_to
    return twice / 2


def average_precision(values: Array, positive: Array, weights: Array | None = None) -> float:
    """The mean, over positive rows, of the precision at that row's value."""
    if weights is not None:
        events, others = (x[::-1] for x in weights_by_value(values, positive, weights))
        met = events > 0
        return float(np.average(events.cumsum()[met] / (events + others).cumsum()[met], weights=events[met]))
    positives, negatives = np.sort(values[positive]), np.sort(values[~positive])
    hits = len(positives) - np.searchsorted(positives, positives)
    false_alarms = len(negatives) - np.searchsorted(negatives, positives)
    return float(np.mean(hits / (hits + false_alarms)))
