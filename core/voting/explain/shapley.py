"""Shapley values of a class's score, where an absent feature casts its mean votes."""

from math import comb

import torch
from torch import Tensor

from voten.voting.explain.relevance import Attribution, at_mean_votes, base_and_score, score_weights
from voten.voting.network import ROWS_AT_ONCE, VotingNetwork

PERMUTATIONS = 32
FEW_FEATURES = 8


def is_exact(features: int, permutations: int) -> bool:
    """Whether every coalition is tried: when the features are few, or sampling would cost as much."""
    return features <= FEW_FEATURES or 2**features <= permutations * features


@torch.no_grad()
def shapley(network: VotingNetwork, values: Tensor, classes: Tensor, permutations: int = PERMUTATIONS) -> Attribution:
    """Exact, or from permutations in opposite pairs. All rows use the same ones, so batches do not matter."""
    first, weights = network.layers[0], score_weights(network, classes)
    rows, features = values.shape
    deviation = first.votes(values) - first.mean  # [row, feature, target]
    base, score = base_and_score(network, values, weights)

    def scores(shifts: Tensor) -> Tensor:
        """`[row, coalition]`, from the sum of each coalition's deviations `[row, coalition, target]`."""
        concepts = (shifts + at_mean_votes(first)).flatten(0, 1)
        logits = torch.cat([network(part, start=1) for part in concepts.split(ROWS_AT_ONCE)])
        return (logits.view(rows, -1, weights.shape[1]) * weights[:, None]).sum(2)

    if is_exact(features, permutations):
        result = torch.zeros_like(values)
        size_weight = values.new_tensor([1 / (features * comb(features - 1, k)) for k in range(features)] + [0])
        for codes in torch.arange(2**features).split(max(1, 8 * ROWS_AT_ONCE // rows)):
            member = (codes[:, None] >> torch.arange(features)) & 1 == 1  # [coalition, feature]
            size = member.sum(1, keepdim=True)
            effect = torch.where(member, size_weight[size - 1], -size_weight[size])
            result += (scores(member.to(values) @ deviation) - base[:, None]) @ effect
        return Attribution(result, base, score, error=torch.zeros_like(result))

    generator, pairs = torch.Generator().manual_seed(0), []
    everyone = deviation.sum(1, keepdim=True)
    for _ in range(max(2, (permutations + 1) // 2)):
        order = torch.randperm(features, generator=generator)
        leading = deviation[:, order[:-1]].cumsum(1)
        joining = torch.cat([base[:, None], scores(leading), score[:, None]], 1).diff(dim=1)
        leaving = torch.cat([score[:, None], scores(everyone - leading), base[:, None]], 1).diff(dim=1)
        pairs.append(((joining - leaving) / 2)[:, order.argsort()])
    samples = torch.stack(pairs)
    return Attribution(samples.mean(0), base, score, error=samples.std(0) / len(pairs) ** 0.5)
