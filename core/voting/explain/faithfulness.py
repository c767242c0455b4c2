"""Does a ranking of features hold? Silence them in its order and watch the score."""

import torch
from torch import Tensor

from voten.voting.explain.relevance import score_weights
from voten.voting.network import VotingNetwork


@torch.no_grad()
def deletion_falls(network: VotingNetwork, values: Tensor, classes: Tensor, relevance: Tensor, most: int) -> Tensor:
    """`[row, k]`: the score's fall once the k most relevant features cast their mean votes, for k = 0 to `most`."""
    first, weights = network.layers[0], score_weights(network, classes)
    deviation, concepts = first.votes(values) - first.mean, first(values)
    scores: list[Tensor] = [(weights * network(concepts, start=1)).sum(1)]
    for feature in relevance.argsort(dim=1, descending=True, stable=True).T[:most]:
        concepts = concepts - deviation[torch.arange(len(values)), feature]
        scores.append((weights * network(concepts, start=1)).sum(1))
    return scores[0][:, None] - torch.stack(scores, 1)
