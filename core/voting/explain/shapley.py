"""Shapley values of a class's score, where an absent feature casts its mean votes, or those of a background row."""

from math import comb

import numpy as np
import torch
from torch import Tensor

from voten.explaining.attribution import PERMUTATIONS, Attribution
from voten.metrics import Array
from voten.voting.explain.relevance import attribution, score_weights
from voten.voting.network import ROWS_AT_ONCE, VotingNetwork

FEW_FEATURES = 8


def is_exact(features: int, permutations: int) -> bool:
    """Whether every coalition is tried: when the features are few, or sampling would cost as much."""
    return features <= FEW_FEATURES or 2**features <= permutations * features


def shapley_against(
    network: VotingNetwork, values: Tensor, classes: Tensor, background: Tensor, permutations: int = PERMUTATIONS
) -> Attribution:
    """The mean of the values against each background row. The permutations are shared out among those rows."""
    each = max(4, permutations // len(background))
    if is_exact(values.shape[1], permutations):
        each = permutations
    absent = network.layers[0].votes(background)
    parts = [shapley(network, values, classes, each, votes, seed) for seed, votes in enumerate(absent)]
    found, base, errors = (np.stack([getattr(x, name) for x in parts]) for name in ("values", "base", "error"))
    return Attribution(found.mean(0), base.mean(0), parts[0].score, error=np.linalg.norm(errors, axis=0) / len(parts))


@torch.no_grad()
def shapley(
    network: VotingNetwork,
    values: Tensor,
    classes: Tensor,
    permutations: int = PERMUTATIONS,
    absent: Tensor | None = None,
    seed: int = 0,
) -> Attribution:
    """Exact, or from permutations in opposite pairs. All rows use the same ones, so batches do not matter.

    `absent` `[feature, target]` are the votes of absent features; by default their means.
    """
    first, weights = network.layers[0], score_weights(network, classes)
    rows, features = values.shape
    absent = first.mean if absent is None else absent
    deviation, start = first.votes(values) - absent, first.constant + absent.sum(0)  # [row, feature, target]
    base, score = ((weights * logits).sum(1) for logits in (network(start[None], start=1), network(values)))

    def scores(shifts: Tensor) -> Tensor:
        """`[row, coalition]`, from the sum of each coalition's deviations `[row, coalition, target]`."""
        concepts = (shifts + start).flatten(0, 1)
        logits = torch.cat([network(part, start=1) for part in concepts.split(ROWS_AT_ONCE)])
        return (logits.view(rows, -1, weights.shape[1]) * weights[:, None]).sum(2)

    if is_exact(features, permutations):
        result = torch.zeros_like(values)
        for codes in torch.arange(2**features).split(max(1, 8 * ROWS_AT_ONCE // rows)):
            member = (codes[:, None] >> torch.arange(features)) & 1 == 1  # [coalition, feature]
            shares = torch.from_numpy(shapley_weights(member.cpu().numpy())).to(values)
            result += (scores(member.to(values) @ deviation) - base[:, None]) @ shares
        return attribution(result, base, score, error=torch.zeros_like(result))

    generator, pairs = torch.Generator().manual_seed(seed), []
    everyone = deviation.sum(1, keepdim=True)
    for _ in range(max(2, (permutations + 1) // 2)):
        order = torch.randperm(features, generator=generator)
        leading = deviation[:, order[:-1]].cumsum(1)
        joining = torch.cat([base[:, None], scores(leading), score[:, None]], 1).diff(dim=1)
        leaving = torch.cat([score[:, None], scores(everyone - leading), base[:, None]], 1).diff(dim=1)
        pairs.append(((joining - leaving) / 2)[:, order.argsort()])
    samples = torch.stack(pairs)
    return attribution(samples.mean(0), base, score, error=samples.std(0) / len(pairs) ** 0.5)


def shapley_weights(members: Array) -> Array:
    """What each feature gets of each coalition's score. Both are `[coalition, feature]`."""
    features, size = members.shape[1], members.sum(1, keepdims=True)
    by_size = np.array([1 / (features * comb(features - 1, k)) for k in range(features)] + [0])
    return np.asarray(np.where(members, by_size[size - 1], -by_size[size]))
