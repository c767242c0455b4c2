"""Letting a frozen, pruned network learn again. Its tables are adjusted directly: the voters' networks are gone."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from voten.voting.glass import straighten
from voten.voting.knots import ConceptKnots, KnotBasis
from voten.voting.learn.tables import GridTable, LearnedTable
from voten.voting.monotone import Directions, Held, held_curves, monotone
from voten.voting.network import Layer, Table, VotingNetwork

SMOOTHNESS = 0.5
MOST_CONCEPT_KNOTS = 65


class AdjustedTable(Table):
    """A trained table plus a learned change from nothing. Pruned channels stay silent, and `held` curves monotone."""

    def __init__(self, layer: Layer, held: list[Held]) -> None:
        super().__init__(layer.table.values, layer.table.shares())
        basis, self.held = layer.basis, held
        self.change: LearnedTable
        if isinstance(basis, KnotBasis):
            self.change, step = GridTable(basis, len(layer.targets), 0.0, SMOOTHNESS), 1.0
        else:
            self.change, step = LearnedTable(basis, torch.zeros_like(self.values)), 0.1
        self.register_buffer("steps", layer.live[basis.owner] * step, persistent=False)

    def forward(self) -> Tensor:
        return monotone(torch.addcmul(self.values, self.change.functions(), self.get_buffer("steps")), self.held)


def adjustable(network: VotingNetwork, directions: Directions, fixed: Sequence[Tensor] = ()) -> VotingNetwork:
    """A copy of a frozen network that computes the same, and can go on training.

    `fixed` masks each layer's channels `[voter, target]` that must stay as they are.
    """
    learner = network.frozen()
    straighten(learner, margin=1.0)  # room for the votes to grow
    for layer, held in zip(learner.layers, held_curves(learner, directions), strict=True):
        if isinstance(layer.basis, ConceptKnots):
            _refine(layer, layer.basis)
        layer.basis.requires_grad_(True)
        layer.table = AdjustedTable(layer, held)
    for node in learner.direct_nodes.values():  # its curve stays a line
        last = learner.layers[-1]
        last.table.get_buffer("steps")[last.basis.owner == node] = 0
    for layer, still in zip(learner.layers, fixed, strict=False):
        layer.table.get_buffer("steps")[still[layer.basis.owner]] = 0
    return learner


def _refine(layer: Layer, basis: ConceptKnots) -> None:
    """Put knots between the concepts' knots. Few channels need finer curves to do the work of many."""
    gaps = int(basis.sizes[0]) - 1
    knots = gaps * max(1, (MOST_CONCEPT_KNOTS - 1) // gaps) + 1
    curves = layer.table.values.unflatten(0, (len(layer.voters), gaps + 1)).mT  # [voter, target, knot]
    layer.table.values = F.interpolate(curves, knots, mode="linear", align_corners=True).mT.flatten(0, 1)
    layer.basis = ConceptKnots(sizes=torch.full_like(basis.sizes, knots), centre=basis.centre, scale=basis.scale)
