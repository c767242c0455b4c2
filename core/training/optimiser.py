"""AdamW, and Muon for the matrices that a model names."""

from collections.abc import Sequence
from math import sqrt
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.adamw import adamw

from voten.config.schema import TrainConfig

Tensors = dict[str, Tensor]
Stack = list[Tensor]  # parameters `[..., column]` whose rows make one matrix

ADAMW: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "max_exp_avg_sqs": [],
    "maximize": False,
    "fused": True,
}
MOMENTUM = 0.85
COLUMNS_AT_ONCE = 64  # the time grows with their cube
NEWTON_SCHULZ, ROUNDS = (3.4445, -4.775, 2.0315), 3  # the coefficients are from Jordan et al., 2024


class Optimiser:
    """With `config.muon_rate`, the stacks step along their orthogonalised momentum. All else is AdamW's.

    It calls torch's function for AdamW, because making any of torch's optimisers costs seconds of imports.
    """

    def __init__(self, parameters: list[Tensor], stacks: Sequence[Stack], config: TrainConfig) -> None:
        self.parameters, self.config, self.stacks = parameters, config, stacks if config.muon_rate else []
        stacked = {part for stack in self.stacks for part in stack}
        self.others = [parameter for parameter in parameters if parameter not in stacked]
        self.state = {f"muon.{number}": torch.zeros_like(_matrix(stack)) for number, stack in enumerate(self.stacks)}
        for number, parameter in enumerate(self.others):
            self.state |= {f"{number}.{name}": torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.state[f"{number}.step"] = torch.zeros((), device=parameter.device)

    @torch.no_grad()
    def step(self, pace: float) -> None:
        """Use up the gradients, at the share `pace` of the full rates."""
        rate = self.config.learning_rate * pace
        gradients = {number: x.grad for number, x in enumerate(self.others) if x.grad is not None}
        adamw(
            [self.others[number] for number in gradients],
            list(gradients.values()),
            exp_avgs=[self.state[f"{number}.exp_avg"] for number in gradients],
            exp_avg_sqs=[self.state[f"{number}.exp_avg_sq"] for number in gradients],
            state_steps=[self.state[f"{number}.step"] for number in gradients],
            lr=rate,
            weight_decay=self.config.weight_decay,
            **ADAMW,
        )
        for number, stack in enumerate(self.stacks):
            gradient = _matrix([torch.zeros_like(part) if part.grad is None else part.grad for part in stack])
            momentum = self.state[f"muon.{number}"].lerp_(gradient, 1 - MOMENTUM)
            direction = orthogonalised(gradient.lerp_(momentum, MOMENTUM))
            size = self.config.muon_rate * pace * sqrt(max(len(direction), min(direction.shape[1], COLUMNS_AT_ONCE)))
            for part, own in zip(stack, direction.split([part.shape[:-1].numel() for part in stack]), strict=True):
                part.mul_(1 - rate * self.config.weight_decay).sub_(own.reshape(part.shape), alpha=size)
        for parameter in self.parameters:
            parameter.grad = None

    def arrays(self) -> Tensors:
        return {name: value.cpu().clone() for name, value in self.state.items()}

    def load(self, arrays: Tensors) -> None:
        for name, value in arrays.items():
            self.state[name].copy_(value)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Each group of columns with its singular vectors kept, and its larger singular values brought near 1.

    The iteration runs on the small matrix of the columns' products.
    """
    (rows, columns), (a, b, c) = matrix.shape, NEWTON_SCHULZ
    width = min(columns, COLUMNS_AT_ONCE)
    padded = F.pad(matrix, (0, -columns % width)) if columns % width else matrix
    groups = padded.view(rows, -1, width).transpose(0, 1)  # [group, row, column]
    products = groups.mT @ groups
    squared_norm = products.diagonal(0, 1, 2).sum(1)[:, None, None] + 1e-24
    products, identity = products / squared_norm, torch.eye(width, dtype=matrix.dtype, device=matrix.device)
    change = identity * squared_norm.rsqrt()
    for left in reversed(range(ROUNDS)):
        factor = torch.baddbmm(a * identity + b * products, products, products, alpha=c)
        change = change @ factor
        if left:
            products = factor @ products @ factor
    return (groups @ change).transpose(0, 1).flatten(1)[:, :columns]


def _matrix(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat([part.detach().flatten(0, -2) for part in parts])
