"""The sparsity penalty that makes a network's paths short."""

import torch
from torch import Tensor

from voten.voting.network import Layer

HARDEST_ROWS = 128  # of each batch, and at most half of it
PHASE_IN = 0.7  # of training, over which the penalty rises to its full weight
SMALL = 0.1  # logits


def hardest_rows(losses: Tensor) -> Tensor:
    """Those on which the penalty is measured.

    Over all rows, a network would meet it by inflating one vote on rows that are settled anyway, while all its
    other votes still decided.
    """
    return losses.detach().topk(min(HARDEST_ROWS, (len(losses) + 1) // 2)).indices


def penalty(layers: list[Layer], tables: list[Tensor], placed: list[Tensor]) -> Tensor:
    """By each channel's spread σ over some rows, which each layer's basis has `placed`."""
    terms = []
    for layer, table, own in zip(layers, tables, placed, strict=True):
        last = layer is layers[-1]
        if last and table.shape[1] > 1:
            table = table - table.mean(1, keepdim=True)
        _, variance = layer.basis.moments(own.detach(), table)
        spread = (variance + 1e-12).sqrt()  # the addend keeps the root's gradient finite
        terms.append(log_lasso(spread) if last else crowding(spread))
    return torch.stack(terms).sum()


def phased_in(legibility: float, done: float) -> float:
    """The penalty's weight when the share `done` of training is behind.

    At full weight from the start, it settles each concept on a voter before the data has had a say.
    """
    return legibility * min(1.0, done / PHASE_IN)


def crowding(spread: Tensor) -> Tensor:
    """The mean over concepts of `Σσ / √Σσ²`: 1 when one voter decides, √n when n share the decision evenly."""
    return (spread.sum(0) / spread.square().sum(0).sqrt()).mean()


def log_lasso(spread: Tensor) -> Tensor:
    """The mean over outputs of `Σ q log(1 + σ/q)`: a lasso on small channels that goes easy on large ones.

    `crowding` will not do for outputs. Their scale is free, so a network meets it by blowing one vote up where
    the softmax is saturated: its paths then show one channel while all the others still decide.
    """
    return SMALL * (spread / SMALL).log1p().sum(0).mean()
