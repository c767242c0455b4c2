"""Letting a frozen, pruned network learn again. Its tables are adjusted directly: the voters' networks are gone."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from voten.voting.knots import ConceptKnots, KnotBasis
from voten.voting.network import Layer, Table, VotingNetwork

FINE_STEP, COARSE_STEP = 0.1, 0.3  # how far each grid moves, beside the learning rate
STRIDE = 8  # knots to a cell of the coarse grid
MOST_CONCEPT_KNOTS = 65


class AdjustedTable(Table):
    """A trained table plus a change that starts at nothing. Pruned channels stay silent.

    The change has an entry for each slot, and a coarse grid on top that moves neighbouring knots together.
    """

    def __init__(self, layer: Layer) -> None:
        super().__init__(layer.table.values, layer.table.shares())
        basis = layer.basis
        knot = basis.knot_numbers()[1] if isinstance(basis, KnotBasis) else torch.full_like(basis.owner, -1)
        cells = (int(knot.max()) if len(knot) else 0) // STRIDE + 2
        below, fraction = basis.owner * cells + knot.clamp(min=0) // STRIDE, knot % STRIDE / STRIDE
        weights = torch.stack([1 - fraction, fraction], 1) * (knot >= 0)[:, None] * COARSE_STEP
        self.fine = nn.Parameter(torch.zeros_like(self.values))
        self.coarse = nn.Parameter(self.values.new_zeros(len(basis.sizes) * cells, len(layer.targets)))
        self.register_buffer("corners", torch.stack([below, below + 1], 1), persistent=False)
        self.register_buffer("weights", weights.to(self.values), persistent=False)
        self.register_buffer("live", layer.live[basis.owner], persistent=False)

    def forward(self) -> Tensor:
        corners, weights, live = map(self.get_buffer, ("corners", "weights", "live"))
        smooth = F.embedding_bag(corners, self.coarse, per_sample_weights=weights, mode="sum")
        return torch.addcmul(self.values, smooth.add(self.fine, alpha=FINE_STEP), live)


def adjustable(network: VotingNetwork) -> VotingNetwork:
    """A copy of a frozen network that computes the same, and can go on training."""
    learner = network.frozen()
    for layer in learner.layers:
        if isinstance(layer.basis, ConceptKnots):
            _refine(layer, layer.basis)
        layer.basis.requires_grad_(True)
        layer.table = AdjustedTable(layer)
    return learner


def _refine(layer: Layer, basis: ConceptKnots) -> None:
    """Put knots between the concepts' knots. Few channels need finer curves to do the work of many."""
    gaps = int(basis.sizes[0]) - 1
    knots = gaps * max(1, (MOST_CONCEPT_KNOTS - 1) // gaps) + 1
    curves = layer.table.values.unflatten(0, (len(layer.voters), gaps + 1)).mT  # [voter, target, knot]
    layer.table.values = F.interpolate(curves, knots, mode="linear", align_corners=True).mT.flatten(0, 1)
    layer.basis = ConceptKnots(sizes=torch.full_like(basis.sizes, knots), centre=basis.centre, scale=basis.scale)
