"""A glass network's expected votes against background rows.

When only some of a concept's features are known, and the others come from a background row, its expected vote is a
function of one number: the sum of the known features' votes. That function is tabulated once for each such subset.
"""

from itertools import combinations

import torch
import torch.nn.functional as F
from torch import Tensor

from voten.voting.basis import FIRST
from voten.voting.glass import vote_ranges
from voten.voting.kernels import lookup
from voten.voting.knots import FeatureKnots
from voten.voting.network import Layer, VotingNetwork
from voten.voting.statistics import measure_votes

POINTS = 1025  # in each table

Subset = tuple[int, tuple[int, ...]]  # a concept's node, and some of its features


class Expectations:
    """The tables, for a network and a background in double precision. `known` lists their subsets."""

    def __init__(self, network: VotingNetwork, background: Tensor) -> None:
        self.first, self.second = first, second = network.layers
        self.direct = network.direct_nodes
        self.heard = {node: tuple(first.live[:, node].nonzero()[:, 0].tolist()) for node in network.concepts(1)}
        self.known: list[Subset] = [
            (node, some)
            for node, heard in self.heard.items()
            for size in range(1, len(heard))
            for some in combinations(heard, size)
        ]
        measure_votes(measured := network.frozen(), background)
        self.mean_votes = [layer.mean for layer in measured.layers]

        least, greatest = vote_ranges(first)
        self.starts = torch.tensor([least[some, node].sum() for node, some in self.known], dtype=torch.float64)
        ends = torch.tensor([greatest[some, node].sum() for node, some in self.known], dtype=torch.float64)
        self.steps = (ends - self.starts).clamp(min=1e-9) / (POINTS - 1)
        self.tables = first.constant.new_zeros(len(self.known), POINTS, len(second.targets))
        for node, heard in self.heard.items():
            votes = self.votes(node, background[:, heard])
            for number in (n for n, subset in enumerate(self.known) if subset[0] == node):
                others = [place for place, feature in enumerate(heard) if feature not in self.known[number][1]]
                sums = self.starts[number] + self.steps[number] * torch.arange(POINTS)
                shifts = first.constant[node] + votes[:, others].sum(1)
                self.tables[number] = _mean_over_shifts(second.one_voter(node), sums, shifts)

    def votes(self, node: int, columns: Tensor) -> Tensor:
        """From the values of a concept's features to their votes for it: both `[row, feature heard]`."""
        return self.first.select(torch.tensor(self.heard[node]), torch.tensor([node])).votes(columns)[..., 0]

    def expected(self, node: int, some: tuple[int, ...], sums: Tensor) -> Tensor:
        """The concept's mean vote `[row, output]`, when these features' votes add up to `sums` `[row]`."""
        if some == self.heard[node]:
            return self.second.one_voter(node).forward((self.first.constant[node] + sums)[:, None])
        number = self.known.index((node, some))
        position = (sums - self.starts[number]) / self.steps[number]
        return lookup.total(self.tables[number], torch.tensor([0, POINTS]), position[:, None])


def _mean_over_shifts(curve: Layer, sums: Tensor, shifts: Tensor) -> Tensor:
    """`[sum, output]`: the mean of `curve(sum + shift)` over the shifts, without trying each.

    A broken line is a sum of hinges, and a hinge's mean needs only the count and the total of the shifts beyond it.
    """
    assert isinstance(curve.basis, FeatureKnots)
    votes = curve.table()[FIRST:]
    knots = curve.basis.knots[0, : len(votes)]
    slopes = F.pad(votes.diff(dim=0) / knots.diff()[:, None], (0, 0, 1, 1))  # flat beyond the ends
    shifts = shifts.sort().values
    totals_from = F.pad(shifts.flip(0).cumsum(0).flip(0), (0, 1))
    needed = knots - sums[:, None]  # [sum, knot]: the shift that reaches the knot
    beyond = torch.searchsorted(shifts, needed)
    hinges = (totals_from[beyond] - (len(shifts) - beyond) * needed) / len(shifts)
    return torch.addmm(votes[0], hinges, slopes.diff(dim=0))
