"""A glass network's expected votes against background rows. `scorer/shapley.py` says how they are tabulated."""

import numpy as np
import torch
from torch import Tensor

from voten.scorer.network import FIRST
from voten.scorer.shapley import POINTS, Expected, tabulate
from voten.voting.glass import vote_ranges
from voten.voting.kernels import lookup
from voten.voting.knots import FeatureKnots
from voten.voting.network import VotingNetwork
from voten.voting.statistics import measure_votes


class Expectations:
    """The tables of each concept that hears a feature, for a network and a background in double precision."""

    def __init__(self, network: VotingNetwork, background: Tensor) -> None:
        self.first, self.second = first, second = network.layers
        self.direct = network.direct_nodes
        self.heard = {node: tuple(first.live[:, node].nonzero()[:, 0].tolist()) for node in network.concepts(1)}
        measure_votes(measured := network.frozen(), background)
        self.mean_votes = [layer.mean for layer in measured.layers]

        least, greatest = vote_ranges(first)
        self.tables: dict[int, Expected] = {}
        for node, heard in self.heard.items():
            if heard:
                concept = second.one_voter(node)
                assert isinstance(concept.basis, FeatureKnots)
                curve, votes = concept.table()[FIRST:], self.votes(node, background[:, heard])
                parts = concept.basis.knots[0, : len(curve)], curve, least[heard, node], greatest[heard, node], votes
                self.tables[node] = tabulate(float(first.constant[node]), *(x.detach().numpy() for x in parts))

    def votes(self, node: int, columns: Tensor) -> Tensor:
        """From the values of a concept's features to their votes for it: both `[row, feature heard]`."""
        return self.first.select(torch.tensor(self.heard[node]), torch.tensor([node])).votes(columns)[..., 0]

    def expected(self, node: int, some: tuple[int, ...], sums: Tensor) -> Tensor:
        """The concept's mean vote `[row, output]`, when these features' votes add up to `sums` `[row]`."""
        if some == self.heard[node]:
            return self.second.one_voter(node).forward((self.first.constant[node] + sums)[:, None])
        members, starts, steps, tables = self.tables[node]
        subset = (members == np.isin(self.heard[node], some)).all(1).argmax()
        position = (sums - starts[subset]) / steps[subset]
        return lookup.total(torch.from_numpy(tables[subset]), torch.tensor([0, POINTS]), position[:, None])
