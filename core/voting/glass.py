"""Networks with direct votes: `score = constant + Σ g(feature) + Σ h(concept)`. A glass network is a sparse one.

They have two layers, and both have `FeatureKnots`. In the second, each node's outer knots lie beyond all sums that its
votes can make, so that its curve goes on straight. The curve of a node in `direct_nodes` is a line of slope 1.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from voten.additive.axes import FIRST, MEAN, MISSING, Array, Axis, Knots
from voten.additive.model import Additive
from voten.additive.terms import Term
from voten.voting.knots import FeatureKnots
from voten.voting.network import Layer, Table, VotingNetwork, direct_names, output_names


def has_straight_ends(network: VotingNetwork) -> bool:
    """Whether it is such a network. Pruning may have left it without any direct vote."""
    return len(network.layers) == 2 and isinstance(network.layers[1].basis, FeatureKnots)


def as_network(model: Additive, classes: list[str]) -> VotingNetwork:
    """A model of curves and concepts as such a network, with the votes' means and variances that it has measured."""
    outputs = output_names(classes, len(model.intercept))
    if not model.terms:
        return VotingNetwork([_layer({}, outputs, model.intercept, [])]).eval()
    concepts = {term: term.concept for term in model.interactions if term.concept}
    direct = sorted({output for curve in model.curves for output in curve.outputs}) or [0] * (not concepts)
    nodes = [direct_names(outputs)[output] for output in direct] + [term.name for term in concepts]

    inputs = [(curve, output, node) for node, output in enumerate(direct) for curve in model.curves]
    inputs += [(curve, 0, node) for node, x in enumerate(concepts.values(), len(direct)) for curve in x.inputs.terms]
    constants = np.array([0.0] * len(direct) + [x.inputs.intercept[0] for x in concepts.values()])
    first = _layer({curve.name: curve.axes[0] for curve in model.curves}, nodes, constants, inputs)
    first.mean = first.table.values[first.basis.offsets[:-1] + MEAN]

    lines = []
    for node, name in enumerate(nodes[: len(direct)]):
        mean, variance = (x[:, [node]].sum(0).numpy() for x in (first.mean, first.var))
        lines.append(Term(name, (Knots(name, (0.0, 1.0)),), np.eye(FIRST + 2)[:, -1:], mean=mean, variance=variance))
    votes = [(line, 0, output) for line, output in zip(lines, direct, strict=True)]
    votes += [(term, output, output) for term in concepts for output in term.outputs]
    second = _layer({term.name: term.axes[0] for term in [*lines, *concepts]}, outputs, model.intercept, votes)
    straighten(network := VotingNetwork([first, second]).eval())
    return network


def _layer(
    axes: dict[str, Axis], targets: list[str], constant: Array, channels: Sequence[tuple[Term, int, int]]
) -> Layer:
    """Each channel is a term that is named after its voter, the term's output that it carries, and its target."""
    voters, basis = list(axes), FeatureKnots.of(list(axes.values()))
    layer = Layer(
        basis, Table(torch.zeros(len(basis.owner), len(targets)), torch.zeros(0)), voters=voters, targets=targets
    )
    layer.constant, layer.live = torch.tensor(constant).float(), torch.zeros_like(layer.live)
    for term, output, target in channels:
        if output in term.outputs:
            voter, votes = voters.index(term.name), torch.tensor(term.table[:, output]).float()
            layer.table.values[basis.offsets[voter] : basis.offsets[voter + 1], target] = votes
            layer.live[voter, target] = True
            layer.mean[voter, target], layer.var[voter, target] = (
                float(np.asarray(x)[output]) for x in (term.mean, term.variance)
            )
            basis.has_missing[voter] |= bool(votes[MISSING] != votes[MEAN])
    layer.table = Table(layer.table.values, layer.live / layer.live.sum(0).clamp(min=1))
    return layer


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
