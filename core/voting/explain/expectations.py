"""A glass network's expected votes against background rows. `scorer/shapley.py` says how they are tabulated."""

import numpy as np
import torch
from torch import Tensor

from voten.metrics import Array
from voten.scorer.background import Background, pooled_shifts
from voten.scorer.network import FIRST
from voten.scorer.shapley import POINTS, Expected, tabulate
from voten.voting.glass import vote_ranges
from voten.voting.kernels import lookup
from voten.voting.knots import FeatureKnots
from voten.voting.network import Layer, VotingNetwork
from voten.voting.statistics import measure_votes


@torch.no_grad()
def measure_background(
    network: VotingNetwork, values: Array, weights: Array | None = None, least_rows: int = 1
) -> Background:
    measured, rows = network.in_double().frozen(), torch.as_tensor(values).double()
    measure_votes(measured, rows, weights=weights)
    first, second = measured.layers
    shares = None if weights is None else np.asarray(weights, float)
    shifts = {
        node: pooled_shifts(_votes(first, node, rows[:, _heard(first, node)]).numpy(), shares, least_rows)
        for node in measured.concepts(1)
        if _heard(first, node)
    }
    return Background(first.mean.numpy(), second.mean.numpy(), shifts)


def _heard(layer: Layer, node: int) -> tuple[int, ...]:
    return tuple(layer.live[:, node].nonzero()[:, 0].tolist())


def _votes(layer: Layer, node: int, columns: Tensor) -> Tensor:
    return layer.select(torch.tensor(_heard(layer, node)), torch.tensor([node])).votes(columns)[..., 0]


class Expectations:
    """The tables of each concept that hears a feature, for a network in double precision."""

    def __init__(self, network: VotingNetwork, background: Background) -> None:
        self.first, self.second = first, second = network.layers
        self.direct = network.direct_nodes
        self.heard = {node: _heard(first, node) for node in network.concepts(1)}
        self.mean_votes = [torch.tensor(background.first), torch.tensor(background.second)]

        least, greatest = vote_ranges(first)
        self.tables: dict[int, Expected] = {}
        for node, heard in self.heard.items():
            if heard:
                concept = second.one_voter(node)
                assert isinstance(concept.basis, FeatureKnots)
                curve = concept.table()[FIRST:]
                knots, curve, low, high = (
                    x.detach().numpy()
                    for x in (concept.basis.knots[0, : len(curve)], curve, least[heard, node], greatest[heard, node])
                )
                shifts = background.shifts[node]
                self.tables[node] = tabulate(float(first.constant[node]), knots, curve, low, high, shifts)

    def votes(self, node: int, columns: Tensor) -> Tensor:
        """From the values of a concept's features to their votes for it: both `[row, feature heard]`."""
        return _votes(self.first, node, columns)

    def expected(self, node: int, some: tuple[int, ...], sums: Tensor) -> Tensor:
        """The concept's mean vote `[row, output]`, when these features' votes add up to `sums` `[row]`."""
        if some == self.heard[node]:
            return self.second.one_voter(node).forward((self.first.constant[node] + sums)[:, None])
        members, starts, steps, tables = self.tables[node]
        subset = (members == np.isin(self.heard[node], some)).all(1).argmax()
        position = (sums - starts[subset]) / steps[subset]
        return lookup.total(torch.from_numpy(tables[subset]), torch.tensor([0, POINTS]), position[:, None])
