"""Explanations describe the training rows as their weights count them."""

import torch
from torch import Tensor

from voten.data.dataset import Rows


def mean_over_rows(values: Tensor, weights: Tensor | None) -> Tensor:
    """From `[row, column]` to `[column]`."""
    return values.mean(0) if weights is None else weights.to(values) @ values / weights.to(values).sum()


def spread_by_weight(rows: Rows, most: int) -> Tensor:
    """The values of up to `most` rows that can be taken as equals. A heavy row comes several times."""
    if rows.own_weights is None:
        return rows.spread(most).values
    reached = rows.own_weights.double().cumsum(0)
    return rows.values[torch.searchsorted(reached, (torch.arange(most) + 0.5) / most * reached[-1])]
