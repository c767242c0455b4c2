"""Monotone constraints on the tables of a readable model's network.

The score never falls as a feature rises if none of the feature's own curves falls, and nor does the curve of any node
that reads it. For a decreasing feature, its own curves never rise. Missing and special values lie off the curves.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from voten.voting.glass import has_straight_ends
from voten.voting.knots import FeatureKnots
from voten.voting.network import Layer, VotingNetwork

Directions = Mapping[str, int]  # by feature: 1 or -1


class Held(NamedTuple):
    """The curves of one voter, which may only go one way."""

    slots: slice
    direction: int


def curve_slots(layer: Layer, voter: int) -> slice:
    """Those of its knots, or of its levels."""
    basis = layer.basis
    assert isinstance(basis, FeatureKnots)
    return slice(int(basis.offsets[voter] + basis.first_slots()[voter]), int(basis.offsets[voter + 1]))


def held_curves(network: VotingNetwork, directions: Directions) -> list[list[Held]]:
    """For each layer. A feature that the network does not hear has no curve to hold."""
    features = {n: directions[name] for n, name in enumerate(network.features) if name in directions}
    if not features:
        return [[] for _ in network.layers]
    assert has_straight_ends(network)
    first, second = network.layers
    nodes = first.live[list(features)].any(0).nonzero()[:, 0].tolist()
    return [
        [Held(curve_slots(first, feature), direction) for feature, direction in features.items()],
        [Held(curve_slots(second, node), 1) for node in nodes],
    ]


def monotone(table: Tensor, held: list[Held]) -> Tensor:
    """A copy in which a held curve that turns back runs halfway between its two envelopes. Others stay as they are."""
    result = table.clone()
    for slots, direction in held:
        curves = direction * table[slots]
        result[slots] = direction * (curves.cummax(0).values + curves.flip(0).cummin(0).values.flip(0)) / 2
    return result


def hold(network: VotingNetwork, directions: Directions) -> None:
    """Take out of a frozen network, in place, the dips that rounding leaves."""
    for layer, held in zip(network.layers, held_curves(network, directions), strict=True):
        layer.table.values = monotone(layer.table.values, held)


def unproved(network: VotingNetwork, directions: Directions) -> Iterator[str]:
    """The features for which the tables do not prove the direction. There is no tolerance."""
    for name, direction in directions.items():
        curves = zip(network.layers, held_curves(network, {name: direction}), strict=True)
        steps = [way * layer.table()[slots].diff(dim=0) for layer, held in curves for slots, way in held]
        if not all(bool(torch.all(own >= 0)) for own in steps):
            yield name
