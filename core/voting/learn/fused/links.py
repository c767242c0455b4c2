"""What the fused step's links mean for arrays of logits `[row, output]`."""

import numpy as np

from voten.voting.learn.fused.curves import Array
from voten.voting.learn.fused.kernels import IDENTITY, LOGISTIC, apply_link


def expected(link: int, logits: Array) -> Array:
    """The targets that these logits stand for: probabilities, or the quantity itself."""
    targets = logits.astype(np.float32, order="C")
    apply_link(link, targets)
    return targets


def losses(link: int, logits: Array, targets: Array) -> Array:
    """Each row's cross-entropy, or half its squared error."""
    logits = logits.astype(np.float64)
    if link == IDENTITY:
        return np.asarray(np.square(logits - targets).sum(1) / 2)
    if link == LOGISTIC:
        return np.asarray((np.logaddexp(0, logits) - targets * logits).sum(1))
    logits -= logits.max(1, keepdims=True)
    return np.asarray(np.log(np.exp(logits).sum(1)) - (targets * logits).sum(1))


def cost_of_change(link: int, targets: Array, change: Array) -> Array:
    """To second order, the loss that is added to logits that expect `targets[row, output]`, if they change.

    `change` is `[output, row, case]`, and the result `[row, case]`.
    """
    if link == IDENTITY:
        return np.asarray(np.square(change).sum(0) / 2)
    chances = targets.T[:, :, None]
    return np.asarray(((chances * np.square(change)).sum(0) - np.square((chances * change).sum(0))) / 2)
