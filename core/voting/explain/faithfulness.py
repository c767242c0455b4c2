"""Does a ranking of features hold? Silence them in its order and watch the score."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from voten.explaining.attribution import AttributedRows
from voten.training.tensors import as_tensors
from voten.voting.explain.explainer import Inputs, RuleExplainer
from voten.voting.explain.relevance import score_weights
from voten.voting.network import VotingNetwork

MOST_SILENCED = 30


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


def falls_by_rule(
    network: VotingNetwork, by_shapley: Iterable[AttributedRows], inputs: Inputs = np.asarray
) -> dict[str, Tensor]:
    """`deletion_falls` for each rule and for a random order, on rows that come with their Shapley values."""
    others = {rule: RuleExplainer(network, rule, inputs=inputs) for rule in ("stable", "paper")}
    generator = torch.Generator().manual_seed(0)
    falls: dict[str, list[Tensor]] = {}
    for part in by_shapley:
        values, classes = torch.from_numpy(inputs(part.rows.values)), torch.from_numpy(part.classes)
        found = {rule: explainer(part.rows.values, part.classes).values for rule, explainer in others.items()}
        orders = as_tensors(found | {"shapley": part.relevance.values})
        orders["random"] = torch.rand(values.shape, generator=generator)
        for rule, order in orders.items():
            falls.setdefault(rule, []).append(deletion_falls(network, values, classes, order, MOST_SILENCED))
    return {rule: torch.cat(parts) for rule, parts in falls.items()}
