"""What the analyses of single nodes and channels share."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import torch
from torch import Tensor

from voten.additive.terms import Sum
from voten.data.dataset import Rows
from voten.errors import unknown
from voten.explaining.attribution import Predictor
from voten.explaining.curves import Curve, sample_curve
from voten.explaining.histograms import Histograms
from voten.metrics import Array
from voten.voting.network import VotingNetwork

Node = tuple[int, int]  # depth, number
Item = TypeVar("Item")


class Fitted(Predictor, Protocol):
    """What an explanation needs of a run."""

    @property
    def network(self) -> VotingNetwork: ...
    @property
    def sample(self) -> dict[str, Rows]: ...
    @property
    def histograms(self) -> list[Histograms]: ...
    @property
    def bands(self) -> Sum | None: ...
    @property
    def importances(self) -> Array: ...
    @property
    def signs(self) -> list[Array]: ...
    @property
    def interactions(self) -> dict[str, tuple[str, ...]]: ...
    def inputs(self, values: Array) -> Array: ...


def in_turns(rankings: list[list[Item]], top: int) -> list[Item]:
    """`top` items in all, shared evenly among the rankings as far as they reach, and in the rankings' order."""
    places = sorted((place, which) for which, ranking in enumerate(rankings) for place in range(len(ranking)))
    return [rankings[which][place] for place, which in sorted(places[:top], key=lambda pair: pair[1])]


def find_node(network: VotingNetwork, name: str, depths: range) -> Node:
    """The node of this name in one of these node layers. An output also answers to its class's name."""
    layers = [network.features, *(layer.targets for layer in network.layers)]
    nodes = {known: (depth, number) for depth in reversed(depths) for number, known in enumerate(layers[depth])}
    nodes = {
        known: node for known, node in nodes.items() if node[0] != 1 or node[1] not in network.direct_nodes.values()
    }
    for spelling in (name, f"O:{name}"):
        if spelling in nodes:
            return nodes[spelling]
    raise unknown("node", name, sorted(nodes, key=nodes.__getitem__))


@torch.no_grad()
def node_curve(run: Fitted, node: Node, function: Callable[[Tensor], Tensor], series: list[str]) -> Curve:
    depth, number = node
    feature = None if depth else run.encoding.features[number]
    about = run.network.layers[depth].voters[number], series, feature, run.histograms[depth], number
    return sample_curve(lambda values: function(torch.from_numpy(values)).numpy(), *about)


def concept_nodes(network: VotingNetwork) -> list[Node]:
    return [(depth, node) for depth in range(1, len(network.layers)) for node in network.concepts(depth)]
