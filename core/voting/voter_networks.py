"""The hidden layers of many one-input MLPs, run side by side."""

from collections.abc import Callable
from itertools import pairwise
from math import sqrt

import torch
from torch import Tensor

REACH = sqrt(3)  # inputs spread evenly over ±REACH have unit variance


def initial_layers(voters: int, widths: list[int]) -> list[tuple[Tensor, Tensor]]:
    """Normal weights `[voter, in, out]` and biases `[voter, 1, out]`. The first kinks cover the inputs' range."""
    slope = torch.randn(voters, 1, widths[0])
    kink = REACH * ((torch.arange(widths[0]) + torch.rand_like(slope)) * 2 / widths[0] - 1)
    return [(slope, -slope * kink)] + [
        (torch.randn(voters, narrow, wide) * sqrt(2 / narrow), torch.zeros(voters, 1, wide))
        for narrow, wide in pairwise(widths)
    ]


def run_layers(inputs: Tensor, layers: list[tuple[Tensor, Tensor]], activate: Callable[[Tensor], Tensor]) -> Tensor:
    """`[voter, input]` to the last hidden units `[voter, input, unit]`."""
    units = inputs[..., None]
    for weight, bias in layers:
        multiply = torch.addcmul if weight.shape[1] == 1 else torch.baddbmm
        units = activate(multiply(bias, units, weight))
    return units
