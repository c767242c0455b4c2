"""Scores of predictions. Labels that are floats are quantities, and all others are class numbers.

AUC and average precision are one-against-rest, averaged over classes.
"""

from math import nan
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from voten.errors import VotenError, listed
from voten.jit import kernel

Array = NDArray[Any]

CLASS_METRICS, QUANTITY_METRICS = ("accuracy", "auc", "ap", "log_loss"), ("rmse", "mae", "r2")
LOSSES = ("loss", "log_loss", "rmse", "mae")  # lower is better


def class_logits(logits: Tensor) -> Tensor:
    """One column per class. A binary task's single output is the second class's lead over the first."""
    return F.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits


def probabilities(logits: Tensor) -> Tensor:
    return class_logits(logits.double()).softmax(1)


def row_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, or half the squared error."""
    if labels.is_floating_point():
        return (logits[:, 0] - labels).square() / 2
    return F.cross_entropy(class_logits(logits), labels, reduction="none")


def imitation_losses(logits: Tensor, taught: Tensor, *, quantity: bool) -> Tensor:
    """As `row_losses`, against another model's logits."""
    if quantity:
        return row_losses(logits, taught[:, 0])
    return F.cross_entropy(class_logits(logits), class_logits(taught).softmax(1), reduction="none")


def metrics_for(labels: Tensor) -> tuple[str, ...]:
    return QUANTITY_METRICS if labels.is_floating_point() else CLASS_METRICS


def check_metric(metric: str, labels: Tensor, option: str) -> None:
    if metric not in ("loss", *metrics_for(labels)):
        target = "a quantity" if labels.is_floating_point() else "classes"
        raise VotenError(f"{metric} does not score {target}. For {option}, choose from: {listed(metrics_for(labels))}.")


def scores(logits: Tensor, labels: Tensor) -> dict[str, float]:
    return {metric: score(metric, logits, labels) if len(labels) else nan for metric in metrics_for(labels)}


def score(metric: str, logits: Tensor, labels: Tensor) -> float:
    """One metric. AUC and AP pass over classes that have no row or every row, and are NaN if all do."""
    return _measure(metric, logits.double(), labels, _members(labels))


class Merit:
    """Scores many sets of logits for the same rows, so that higher is better and ties are true ties.

    Logits that were updated rather than worked out afresh carry rounding noise. It would rank rows that are in
    truth tied, so they are first snapped to a grid far coarser than that noise.
    """

    def __init__(self, metric: str, labels: Tensor) -> None:
        self.metric, self.labels, self.members = metric, labels, _members(labels)

    def __call__(self, logits: Tensor) -> float:
        if self.metric in ("accuracy", "auc", "ap"):
            logits = torch.from_numpy(_snapped(logits.contiguous().numpy(), torch.finfo(logits.dtype).eps ** 0.5)).T
        return round(merit(self.metric, _measure(self.metric, logits, self.labels, self.members)), 12)


@kernel()
def _snapped(logits: Array, grid: float) -> Array:
    """`[row, output]` to `[output, row]`, in multiples of `grid`."""
    out = np.empty(logits.shape[::-1], logits.dtype)
    step, steps = logits.dtype.type(grid), logits.dtype.type(1 / grid)
    for output in range(logits.shape[1]):
        for row in range(logits.shape[0]):
            out[output, row] = np.rint(logits[row, output] * steps) * step
    return out


def _members(labels: Tensor) -> dict[int, Array]:
    """For each class that some rows have and others lack, which rows have it."""
    present = [] if labels.is_floating_point() else labels.unique().tolist()
    return {label: (labels == label).numpy() for label in present} if len(present) > 1 else {}


def _measure(metric: str, logits: Tensor, labels: Tensor, members: dict[int, Array]) -> float:
    if metric == "log_loss":
        return float(row_losses(logits.double(), labels).mean())
    if metric == "mae":
        return float((logits[:, 0].double() - labels).abs().mean())
    if metric in ("rmse", "r2"):
        error, variance = float((logits[:, 0].double() - labels).square().mean()), labels.double().var(correction=0)
        return error**0.5 if metric == "rmse" else 1 - error / float(variance) if variance else nan
    if metric == "accuracy":
        return float((class_logits(logits).argmax(1) == labels).double().mean())
    if not members:
        return nan
    measure = {"auc": auc, "ap": average_precision}[metric]
    if logits.shape[1] == 2:  # trees give both classes a logit, but are scored on the second as all others are
        logits = logits.diff(dim=1)
    if logits.shape[1] == 1:  # the logit has the probability's order, and never saturates
        return measure(logits[:, 0].contiguous().numpy(), members[1])
    chances = logits.T.contiguous().softmax(0).numpy()
    return sum(measure(chances[label], positive) for label, positive in members.items()) / len(members)


def merit(metric: str, value: float) -> float:
    """The score turned so that higher is better. It is its own inverse."""
    return -value if metric in LOSSES else value


def auc(values: Array, positive: Array) -> float:
    """The exact area under the ROC curve: the share of pairs in the right order, a tie counting half."""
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


def average_precision(values: Array, positive: Array) -> float:
    """The mean, over positive rows, of the precision at that row's value."""
    positives, negatives = np.sort(values[positive]), np.sort(values[~positive])
    hits = len(positives) - np.searchsorted(positives, positives)
    false_alarms = len(negatives) - np.searchsorted(negatives, positives)
    return float(np.mean(hits / (hits + false_alarms)))


def confusion(logits: Tensor, labels: Tensor) -> Tensor:
    """Counts `[true class, predicted class]`."""
    logits = class_logits(logits)
    classes = logits.shape[1]
    return torch.bincount(labels * classes + logits.argmax(1), minlength=classes**2).view(classes, classes)
