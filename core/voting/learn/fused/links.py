"""What the fused step's links mean for arrays of logits `[row, output]`."""

from collections.abc import Callable

import numpy as np
import torch

from voten.objectives import Huber, Objective, Quantile, Tweedie
from voten.voting.learn.fused.curves import Array
from voten.voting.learn.fused.kernels import HUBER, IDENTITY, LOG, LOGISTIC, PINBALL, apply_link

SHAPED: dict[int, Callable[[float], Objective]] = {LOG: Tweedie, HUBER: Huber, PINBALL: Quantile}


def expected(link: int, logits: Array) -> Array:
    """The targets that these logits stand for: probabilities, or the quantity itself."""
    targets = logits.astype(np.float32, order="C")
    apply_link(link, targets)
    return targets


def losses(link: int, logits: Array, targets: Array, shape: float = 0.0) -> Array:
    """`[row]`."""
    logits = logits.astype(np.float64)
    if link in SHAPED:
        return SHAPED[link](shape).losses(torch.from_numpy(logits), torch.from_numpy(targets[:, 0])).numpy()
    if link == IDENTITY:
        return np.asarray(np.square(logits - targets).sum(1) / 2)
    if link == LOGISTIC:
        return np.asarray((np.logaddexp(0, logits) - targets * logits).sum(1))
    logits -= logits.max(1, keepdims=True)
    return np.asarray(np.log(np.exp(logits).sum(1)) - (targets * logits).sum(1))


def cost_of_change(link: int, targets: Array, change: Array, shape: float = 0.0) -> Array:
    """To second order, the loss that is added to logits that expect `targets[row, output]`, if they change.

    `change` is `[output, row, case]`, and the result `[row, case]`.
    """
    if link == LOG:
        return np.asarray(targets ** (2 - shape) * np.square(change[0]) / 2)
    if link in (IDENTITY, HUBER):
        return np.asarray(np.square(change).sum(0) / 2)
    chances = targets.T[:, :, None]
    return np.asarray(((chances * np.square(change)).sum(0) - np.square((chances * change).sum(0))) / 2)
