"""Voting networks in training: where their tables come from."""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from voten.config.schema import ModelConfig
from voten.metrics import Array
from voten.voting.basis import Basis
from voten.voting.direct import DirectBasis
from voten.voting.knots import ConceptKnots, FeatureKnots, KnotBasis
from voten.voting.learn.mixing import Mixing
from voten.voting.network import Layer, Table, VotingNetwork, concept_names
from voten.voting.voter_networks import REACH, initial_layers, run_layers


class LearnedTable(Table):
    """A table of `a * f`. Each slot's `f` is a parameter, unless a subclass works it out."""

    def __init__(self, basis: Basis, free: Tensor) -> None:
        voters, targets = len(basis.sizes), free.shape[1]
        super().__init__(free.new_empty(0, targets), torch.full((voters, targets), 1 / voters))
        self.free = nn.Parameter(free)
        self.share_logits: nn.Parameter | None = None
        self.volumes: nn.Parameter | None = None
        self.gain = sqrt(voters)  # part of f: with it, a concept starts at the size of one vote
        self.register_buffer("owner", basis.owner, persistent=False)

    def learn_shares(self) -> None:
        self.share_logits = nn.Parameter(torch.zeros_like(self.shares()))

    def learn_volumes(self, rate: float) -> None:
        """Give each `f` a factor of its own, which starts at 1 and moves `rate` times as fast as other weights.

        Useful channels then grow large and idle ones stay small, so more of them can be pruned.
        """
        self.volumes, self.volume_rate = nn.Parameter(torch.zeros_like(self.shares())), rate

    def shares(self) -> Tensor:
        return super().shares() if self.share_logits is None else self.share_logits.softmax(0)

    def stack(self) -> list[Tensor]:
        """The parameters whose rows make one matrix with a column for each target, if they are all that there is."""
        return []

    def functions(self, factor: float = 1.0) -> Tensor:
        """`f` times the factor."""
        return self.free * factor

    def forward(self) -> Tensor:
        if self.share_logits is None and self.volumes is None:
            return self.functions(1 / self.gain)
        factors = self.shares() * self.gain
        if self.volumes is not None:
            factors = factors * (1 + self.volume_rate * self.volumes)
        return self.functions() * factors.index_select(0, self.get_buffer("owner"))


class KnotTable(LearnedTable):
    """Works out the votes at each numeric voter's knots. Levels and missing values have free votes."""

    places: Tensor  # [numeric voter, knot], from 0 to 1, and beyond that up to the most knots that any voter has
    order: Tensor  # [slot]: where it stands among all of those knots followed by the free votes
    mixing: Mixing  # from the rows of `sources` to the slots

    def __init__(self, basis: KnotBasis, targets: int, spread: float) -> None:
        knots, knot = basis.knot_numbers()
        computed = knot >= 0
        super().__init__(basis, torch.randn(int((~computed).sum()), targets) * spread)
        self.counts, most = knots[knots > 0], int(knots.max())
        places = torch.arange(most) / (self.counts[:, None] - 1).clamp(min=1)
        among_computed = ((knots > 0).cumsum(0) - 1)[basis.owner] * most + knot
        order = torch.where(computed, among_computed, places.numel() + (~computed).cumsum(0) - 1)
        self.register_buffer("places", places, persistent=False)
        self.register_buffer("order", order, persistent=False)

    def sources(self) -> list[Tensor]:
        """Each is `[..., target]`."""
        raise NotImplementedError

    def functions(self, factor: float = 1.0) -> Tensor:
        return self.mixing.forward(torch.cat([part.flatten(0, -2) for part in self.sources()]), factor)


class NetworkTable(KnotTable):
    """Runs each numeric voter's network on its knots: a few dozen inputs a step, however large the batch."""

    def __init__(self, basis: KnotBasis, targets: int, spread: float, widths: list[int]) -> None:
        super().__init__(basis, targets, spread)
        voters = len(self.counts)
        last = torch.randn(voters, widths[-1], targets) * spread / sqrt(widths[-1])
        layers = [*initial_layers(voters, widths), (last, torch.zeros(voters, 1, targets))]
        self.weights = nn.ParameterList(weight for weight, _ in layers)
        self.biases = nn.ParameterList(bias for _, bias in layers)
        slots, rows = len(self.order), self.places.numel() + len(self.free)
        self.mixing = Mixing(torch.arange(slots), self.order, torch.ones(slots), (slots, rows))

    def sources(self) -> list[Tensor]:
        *hidden, (weight, bias) = zip(self.weights, self.biases, strict=True)
        units = run_layers((self.places * 2 - 1) * REACH, hidden, F.leaky_relu)
        return [torch.baddbmm(bias, units, weight), self.free]


class GridTable(KnotTable):
    """Each curve is a sum of broken lines with 1, 4, 16, ... pieces, and a last one that bends at every knot.

    A line with n pieces is scaled by `n ** -smoothness`, so coarse shapes are learned first and detail last.
    """

    def __init__(
        self, basis: KnotBasis, targets: int, spread: float, smoothness: float, level_scale: float = 1.0
    ) -> None:
        super().__init__(basis, targets, spread)
        voters, knots = self.places.shape
        pieces = [4**level for level in range(6) if level == 0 or 2 * 4**level < knots]
        self.coarse = nn.Parameter(torch.randn(voters, sum(pieces) + len(pieces), targets) * spread)
        self.fine = nn.Parameter(torch.zeros(voters, knots, targets))

        # Each slot has a row of `fine` or of `free`, and each knot lies between two corners of each coarser line.
        corners, slots = self.coarse.shape[:2].numel(), torch.arange(len(self.order))
        scales = (self.counts - 1.0).clamp(min=1).repeat_interleave(knots) ** -smoothness
        entries = [(slots, corners + self.order, F.pad(scales, (0, len(self.free)), value=level_scale)[self.order])]
        slots = slots[self.order < self.places.numel()]
        places, first = (
            self.places.flatten()[self.order[slots]],
            self.order[slots] // max(knots, 1) * self.coarse.shape[1],
        )
        for count in pieces:
            below = (places * count).floor().clamp(max=count - 1)
            way, corner, scale = places * count - below, first + below.long(), count**-smoothness
            entries += [(slots, corner, scale * (1 - way)), (slots, corner + 1, scale * way)]
            first = first + count + 1
        results, sources, weights = map(torch.cat, zip(*entries, strict=True))
        self.mixing = Mixing(results, sources, weights, (len(self.order), corners + len(scales) + len(self.free)))

    def stack(self) -> list[Tensor]:
        return [self.coarse, self.fine, self.free]

    def sources(self) -> list[Tensor]:
        return self.stack()


def stacks(network: VotingNetwork) -> list[list[Tensor]]:
    """The matrices for Muon. The outputs' table is left out: its few columns differ in size as the classes do."""
    found = (layer.table.stack() for layer in network.layers[:-1] if isinstance(layer.table, LearnedTable))
    return list(filter(None, found))


def build_network(
    config: ModelConfig,
    rows: Tensor,
    levels: list[int | None],
    features: list[str],
    outputs: list[str],
    codes: Sequence[Array] = (),
    rarest: int = 1,
    weights: Array | None = None,
) -> VotingNetwork:
    """An untrained network for these training rows. `levels` counts each feature's levels; None is numeric."""
    names = [
        features,
        *(concept_names(depth, width) for depth, width in enumerate(config.hidden, 1)),
        outputs,
    ]
    layers = []
    for depth, (voters, targets) in enumerate(pairwise(names)):
        basis: Basis
        table: LearnedTable
        if config.engine == "table":
            if depth:
                basis = ConceptKnots.fresh(len(voters), config.concept_knots)
            else:
                basis = FeatureKnots.fit(rows, levels, config.feature_knots, 0, codes, rarest, weights)
            if config.curves == "grids":
                table = GridTable(basis, len(targets), config.initial_spread, config.smoothness, config.level_scale)
            else:
                table = NetworkTable(basis, len(targets), config.initial_spread, config.voter_network)
        else:
            if depth:
                basis = DirectBasis.fresh([None] * len(voters), config.voter_network)
            else:
                basis = DirectBasis.fit(rows, levels, config.voter_network, rarest=rarest)
            free = torch.randn(len(basis.owner), len(targets)) * config.initial_spread
            free[~basis.categorical[basis.owner]] /= sqrt(config.voter_network[-1])
            table = LearnedTable(basis, free)
        if config.shares == "learned":
            table.learn_shares()
        if config.volume_rate:
            table.learn_volumes(config.volume_rate)
        layers.append(Layer(basis, table, voters=voters, targets=targets))
    return VotingNetwork(layers)
