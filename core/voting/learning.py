"""Voting networks in training: where their tables come from."""

from itertools import pairwise
from math import sqrt

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from voten.config import ModelConfig
from voten.voting.basis import Basis
from voten.voting.direct import DirectBasis
from voten.voting.knots import ConceptKnots, FeatureKnots, KnotBasis
from voten.voting.network import Layer, Table, VotingNetwork, concept_names
from voten.voting.voter_networks import REACH, initial_layers, run_layers


class LearnedTable(Table):
    """A table of `a * f`. Each slot's `f` is a parameter, unless a subclass works it out."""

    def __init__(self, basis: Basis, free: Tensor, *, learn_shares: bool) -> None:
        voters, targets = len(basis.sizes), free.shape[1]
        super().__init__(free.new_empty(0, targets), torch.full((voters, targets), 1 / voters))
        self.free = nn.Parameter(free)
        self.share_logits = nn.Parameter(torch.zeros(voters, targets)) if learn_shares else None
        self.gain = sqrt(voters)  # part of f: with it, a concept starts at the size of one vote
        self.register_buffer("owner", basis.owner, persistent=False)

    def shares(self) -> Tensor:
        return super().shares() if self.share_logits is None else self.share_logits.softmax(0)

    def functions(self) -> Tensor:
        return self.free

    def forward(self) -> Tensor:
        if self.share_logits is None:
            return self.functions() / self.gain
        return self.functions() * (self.shares() * self.gain).index_select(0, self.get_buffer("owner"))


class NetworkTable(LearnedTable):
    """Runs each numeric voter's network on its knots: a few dozen inputs a step, however large the batch."""

    def __init__(self, basis: KnotBasis, targets: int, widths: list[int], *, spread: float, learn_shares: bool) -> None:
        knots, knot = basis.knot_numbers()
        computed = knot >= 0
        free = torch.randn(int((~computed).sum()), targets) * spread
        super().__init__(basis, free, learn_shares=learn_shares)

        counts, most = knots[knots > 0], int(knots.max())
        inputs = (torch.arange(most) / (counts[:, None] - 1).clamp(min=1) * 2 - 1) * REACH
        last = torch.randn(len(counts), widths[-1], targets) * spread / sqrt(widths[-1])
        layers = [*initial_layers(len(counts), widths), (last, torch.zeros(len(counts), 1, targets))]
        self.weights = nn.ParameterList(weight for weight, _ in layers)
        self.biases = nn.ParameterList(bias for _, bias in layers)

        # Where each slot stands among the networks' outputs followed by the free votes.
        in_networks = ((knots > 0).cumsum(0) - 1)[basis.owner] * most + knot
        order = torch.where(computed, in_networks, len(counts) * most + (~computed).cumsum(0) - 1)
        self.register_buffer("inputs", inputs, persistent=False)
        self.register_buffer("order", order, persistent=False)

    def functions(self) -> Tensor:
        *hidden, (weight, bias) = zip(self.weights, self.biases, strict=True)
        units = run_layers(self.get_buffer("inputs"), hidden, F.leaky_relu)
        computed = torch.baddbmm(bias, units, weight).flatten(0, 1)  # [numeric voter * knot, target]
        if not len(self.free):
            return computed
        return torch.cat([computed, self.free]).index_select(0, self.get_buffer("order"))


def build_network(
    config: ModelConfig, rows: Tensor, levels: list[int | None], features: list[str], outputs: list[str]
) -> VotingNetwork:
    """An untrained network for these training rows. `levels` counts each feature's levels; None is numeric."""
    names = [
        features,
        *(concept_names(depth, width) for depth, width in enumerate(config.hidden, 1)),
        outputs,
    ]
    layers, learn_shares = [], config.shares == "learned"
    for depth, (voters, targets) in enumerate(pairwise(names)):
        basis: Basis
        if config.engine == "table":
            if depth:
                basis = ConceptKnots.fresh(len(voters), config.concept_knots)
            else:
                basis = FeatureKnots.fit(rows, levels, config.feature_knots)
            table: Table = NetworkTable(
                basis, len(targets), config.voter_network, spread=config.initial_spread, learn_shares=learn_shares
            )
        else:
            if depth:
                basis = DirectBasis.fresh([None] * len(voters), config.voter_network)
            else:
                basis = DirectBasis.fit(rows, levels, config.voter_network)
            free = torch.randn(len(basis.owner), len(targets)) * config.initial_spread
            free[~basis.categorical[basis.owner]] /= sqrt(config.voter_network[-1])
            table = LearnedTable(basis, free, learn_shares=learn_shares)
        layers.append(Layer(basis, table, voters=voters, targets=targets))
    return VotingNetwork(layers)
