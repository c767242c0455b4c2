"""Networks with direct votes: `score = constant + Σ g(feature) + Σ h(concept)`. A glass network is a sparse one.

They have two layers, and both have `FeatureKnots`. In the second, each node's outer knots lie beyond all sums that its
votes can make, so that its curve goes on straight. The curve of a node in `direct_nodes` is a line of slope 1.
"""

import torch
from torch import Tensor

from voten.scorer.network import FIRST
from voten.scorer.shapley import MOST_HEARD
from voten.voting.knots import FeatureKnots
from voten.voting.network import Layer, VotingNetwork


def has_straight_ends(network: VotingNetwork) -> bool:
    """Whether it is such a network. Pruning may have left it without any direct vote."""
    return len(network.layers) == 2 and isinstance(network.layers[1].basis, FeatureKnots)


def is_glass(network: VotingNetwork) -> bool:
    """Whether its concepts also hear few enough features to be explained exactly."""
    return has_straight_ends(network) and all(len(x) <= MOST_HEARD for x in heard_features(network).values())


def heard_features(network: VotingNetwork) -> dict[str, list[str]]:
    """By concept of the first hidden layer: the features that it hears, loudest first."""
    first, heard = network.layers[0], {}
    for node in network.concepts(1) if len(network.layers) > 1 else []:
        order = first.var[:, node].argsort(descending=True, stable=True).tolist()
        heard[first.targets[node]] = [first.voters[feature] for feature in order if first.live[feature, node]]
    return heard


def vote_ranges(layer: Layer) -> tuple[Tensor, Tensor]:
    """The least and the greatest vote of each channel of a layer with knots: both `[voter, target]`."""
    blocks = layer.table().split(layer.basis.sizes.tolist())
    return torch.stack([x.amin(0) for x in blocks]), torch.stack([x.amax(0) for x in blocks])


@torch.no_grad()
def straighten(network: VotingNetwork, margin: float = 0.05) -> None:
    """Restore that form in place, after the votes were scaled or trained. Vote statistics must be measured again.

    The outer knots move along their lines, to the share `margin` of a node's range beyond it.
    """
    if not has_straight_ends(network):
        return
    first, second = network.layers
    assert isinstance(second.basis, FeatureKnots)
    counts, starts = second.basis.knot_counts().tolist(), (second.basis.offsets[:-1] + FIRST).tolist()
    knots = [second.basis.knots[node, :count] for node, count in enumerate(counts)]
    curves = [second.table.values[start : start + count] for start, count in zip(starts, counts, strict=True)]

    for output, node in network.direct_nodes.items():
        line = curves[node][:, output]
        slope = float(line.cpu().double().diff() / knots[node].cpu().double().diff())
        second.constant[output] += line[0] - slope * knots[node][0]
        first.table.values[:, node] *= slope
        first.constant[node] *= slope
    if len(direct := list(network.direct_nodes.values())) == len(network.outputs) > 1:
        whole = first.live[:, direct].all(1)[first.basis.owner, None]  # the softmax ignores what all classes get alike
        first.table.values[:, direct] -= whole * first.table.values[:, direct].mean(1, keepdim=True)

    least, greatest = (first.constant + votes.sum(0) for votes in vote_ranges(first))
    spare = margin * (greatest - least) + 1e-3 * (1 + greatest.abs())
    for output, node in network.direct_nodes.items():
        knots[node][:] = curves[node][:, output] = torch.stack(
            [least[node] - spare[node], greatest[node] + spare[node]]
        )
    for node in network.concepts(1):
        for outer, inner, end in [(0, 1, least[node] - spare[node]), (-1, -2, greatest[node] + spare[node])]:
            stretch = ((end - knots[node][inner]) / (knots[node][outer] - knots[node][inner])).clamp(min=1)
            for points in (knots[node], curves[node]):
                points[outer] = points[inner] + stretch * (points[outer] - points[inner])
