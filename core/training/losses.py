"""The losses of `objectives.py` in torch, so that they have gradients."""

import torch
import torch.nn.functional as F
from torch import Tensor

from voten.objectives import Classes, Huber, Logged, Objective, Quantile, Tweedie


def row_losses(objective: Objective, logits: Tensor, labels: Tensor) -> Tensor:
    """As `objective.losses`."""
    match objective:
        case Logged():
            return row_losses(objective.plain, logits.exp(), labels)
        case Classes():
            return F.cross_entropy(_class_logits(logits), labels, reduction="none")
        case Tweedie():
            return _half_deviances(logits[:, 0], labels.to(logits), objective.power)
        case Huber():
            return F.huber_loss(logits[:, 0], labels.to(logits), reduction="none", delta=objective.delta)
        case Quantile():
            above = labels - logits[:, 0]
            return torch.maximum(objective.level * above, (objective.level - 1) * above)
    return (logits[:, 0] - labels).square() / 2


def imitation_losses(objective: Objective, logits: Tensor, taught: Tensor) -> Tensor:
    """As `objective.imitation_losses`."""
    match objective:
        case Classes():
            return row_losses(objective, logits, _class_logits(taught).softmax(1))
        case Tweedie():
            return row_losses(objective, logits, taught[:, 0].exp())
        case Quantile():
            return (logits - taught)[:, 0].abs() / 2
    return row_losses(objective, logits, taught[:, 0])


def _class_logits(logits: Tensor) -> Tensor:
    return F.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits


def _half_deviances(logs: Tensor, labels: Tensor, power: float) -> Tensor:
    if power == 1:
        return torch.xlogy(labels, labels) - labels * (logs + 1) + logs.exp()
    if power == 2:
        return labels * (-logs).exp() + logs - labels.log() - 1
    own: Tensor = labels ** (2 - power) / ((1 - power) * (2 - power))
    return own - labels * ((1 - power) * logs).exp() / (1 - power) + ((2 - power) * logs).exp() / (2 - power)
