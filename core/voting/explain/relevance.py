"""How much each feature adds to a class's score: what the rules share, the rule `paper`, and sensitivity.

Shape:
    values: `[row, feature]`; classes: `[row]`, the class to explain in each row
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from voten.additive.model import class_weights
from voten.explaining.attribution import Attribution
from voten.metrics import Array
from voten.training.tensors import as_arrays
from voten.voting.network import Layer, VotingNetwork

NEAR_ZERO = 0.01  # a divisor of the paper's rule that is this small beside the sum of its terms' sizes


def attribution(values: Tensor, base: Tensor, score: Tensor, **others: Tensor) -> Attribution:
    return Attribution(**as_arrays({"values": values, "base": base, "score": score, **others}))


def score_weights(network: VotingNetwork, classes: Tensor) -> Tensor:
    return torch.from_numpy(class_weights(classes.numpy(), len(network.outputs))).to(network.layers[0].constant)


def at_mean_votes(layer: Layer) -> Tensor:
    """The layer's targets `[1, target]` when every voter casts its mean votes."""
    return (layer.constant + layer.mean.sum(0))[None]


def base_and_score(network: VotingNetwork, values: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    base = network(at_mean_votes(network.layers[0]), start=1)
    return (weights * base).sum(1), (weights * network(values)).sum(1)


@torch.no_grad()
def paper(network: VotingNetwork, values: Tensor, classes: Tensor) -> Attribution:
    """The published rule (Sun et al., 2021): shares of 1, in proportion to each vote's distance from its mean.

    A divisor of exactly zero, which the publication leaves open, hands nothing down.
    """
    nodes, outputs = network.trace(values), len(network.outputs)
    relevance = F.one_hot(classes if outputs > 1 else torch.zeros_like(classes), outputs).to(values)
    near_zero = torch.zeros(len(values), dtype=torch.bool)
    for layer, voters in reversed(list(zip(network.layers, nodes, strict=False))):
        deviation = layer.votes(voters) - layer.mean  # [row, voter, target]
        divisor = deviation.sum(1)
        near_zero |= ((divisor.abs() <= NEAR_ZERO * deviation.abs().sum(1)) & (relevance != 0)).any(1)
        relevance = torch.einsum("rvt,rt->rv", deviation, torch.where(divisor == 0, 0.0, relevance / divisor))
    return attribution(
        relevance, *base_and_score(network, values, score_weights(network, classes)), near_zero=near_zero
    )


@torch.no_grad()
def sensitivity(network: VotingNetwork, values: Tensor, classes: Tensor) -> Attribution:
    """The score's squared gradient, per unit of each numeric feature. Levels and missing values get 0."""
    weights = score_weights(network, classes)
    gradient = gradient_of(network, values, weights).masked_fill(values.isnan(), 0.0)
    return attribution(gradient.square(), *base_and_score(network, values, weights))


def gradient_of(module: Layer | VotingNetwork, values: Tensor, weights: Tensor) -> Tensor:
    """The gradient of `Σ weights * module(values)`."""
    with torch.enable_grad():
        values = values.detach().requires_grad_()
        result = module(values)
        if not result.requires_grad:  # no voter is left
            return torch.zeros_like(values)
        # Handing `weights` to autograd instead would make torch import sympy, which takes seconds.
        return torch.autograd.grad((result * weights).sum(), values)[0]


def influence_of(network: VotingNetwork, sizes: list[Tensor]) -> list[Tensor]:
    """Each layer's `sizes` `[voter, target]`, as signed shares of their target's.

    Direct votes count one by one, beside the concepts' votes: the node that gathers them has all their sizes.
    """
    sizes = [size.clone() for size in sizes]
    for output, node in network.direct_nodes.items():
        sizes[1][node, output] = sizes[0][:, node].abs().sum()
    return [(size / size.abs().sum(0)).nan_to_num(0.0) for size in sizes]


def global_influence(network: VotingNetwork) -> list[Tensor]:
    """For each layer, `[voter, target]`: the channel's share of the variance of its target's votes."""
    return influence_of(network, [layer.var for layer in network.layers])


def global_relevance(network: VotingNetwork, outputs: Array | None = None) -> list[Tensor]:
    """The paper's global rule: each node layer's relevance, handed down from `outputs` (default: all alike)."""
    count = len(network.outputs)
    relevance = [network.layers[-1].var.new_full((count,), 1 / count) if outputs is None else torch.as_tensor(outputs)]
    for shares in reversed(global_influence(network)):
        relevance.insert(0, shares @ relevance[0].to(shares))
    return relevance
