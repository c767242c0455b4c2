"""AdamW, and Muon for the matrices that a model names."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from voten.config.schema import TrainConfig
from voten.training.muon import muon_step
from voten.training.stacks import Stack, flat, gathered

Tensors = dict[str, Tensor]

ADAMW: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "amsgrad": False,
    "max_exp_avg_sqs": [],
    "maximize": False,
    "fused": True,
}


class Optimiser:
    """With `config.muon_rate`, the stacks step along their orthogonalised momentum. All else is AdamW's.

    It calls torch's function for AdamW, because making any of torch's optimisers costs seconds of imports.
    """

    def __init__(self, parameters: list[Tensor], stacks: Sequence[Stack], config: TrainConfig) -> None:
        self.parameters, self.config, self.stacks = parameters, config, stacks if config.muon_rate else []
        stacked = {part for stack in self.stacks for part in stack}
        self.others = [parameter for parameter in parameters if parameter not in stacked]
        self.matrices = [gathered(stack).view(-1, stack[0].shape[-1]) for stack in self.stacks]
        self.state = {f"muon.{number}": torch.zeros_like(matrix) for number, matrix in enumerate(self.matrices)}
        for number, parameter in enumerate(self.others):
            self.state |= {f"{number}.{name}": torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.state[f"{number}.step"] = torch.zeros((), device=parameter.device)

    @torch.no_grad()
    def step(self, factor: float) -> None:
        """Use up the gradients, at the share `factor` of the full rates."""
        rate = self.config.learning_rate * factor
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
        for number, (stack, matrix) in enumerate(zip(self.stacks, self.matrices, strict=True)):
            gradient = flat([torch.zeros_like(x) if x.grad is None else x.grad for x in stack]).view_as(matrix)
            rates = self.config.muon_rate * factor, rate * self.config.weight_decay
            muon_step(matrix, gradient, self.state[f"muon.{number}"], *rates)
        for parameter in self.parameters:
            parameter.grad = None

    def arrays(self) -> Tensors:
        return {name: value.cpu().clone() for name, value in self.state.items()}

    def load(self, arrays: Tensors) -> None:
        for name, value in arrays.items():
            self.state[name].copy_(value)
