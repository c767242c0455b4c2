"""The rule `exact`: a glass network's Shapley values against background rows, at a few look-ups a concept."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from voten.jit import follow_torch_threads, kernel
from voten.metrics import Array
from voten.voting.explain.expectations import POINTS, Expectations
from voten.voting.explain.relevance import Attribution, score_weights
from voten.voting.explain.shapley import shapley_weights
from voten.voting.glass import MOST_HEARD
from voten.voting.network import VotingNetwork

BLOCK = 512  # rows that go through one table together, while it is in the cache


class ExactShapley:
    """Shapley's formula for each concept alone, plus each direct vote's distance from its mean."""

    rule, batch_rows = "exact", 8192

    @torch.no_grad()
    def __init__(self, network: VotingNetwork, background: Tensor) -> None:
        self.network = network.in_double()
        self.parts = parts = Expectations(self.network, background.double())
        nodes, features = len(parts.first.targets), len(parts.first.voters)
        self.base = parts.second.constant + parts.mean_votes[1].sum(0)

        # What each feature gets of a concept's vote when all of its features are known, or none, or some.
        self.of_all = torch.zeros(nodes, features, dtype=torch.float64)
        self.heard = torch.full((nodes, MOST_HEARD), -1)
        for node, heard in parts.heard.items():
            self.of_all[node, heard] = 1 / len(heard)
            self.heard[node, : len(heard)] = torch.tensor(heard)
        self.to_direct = torch.zeros(len(network.outputs), nodes, dtype=torch.float64)
        for output, node in parts.direct.items():
            self.to_direct[output, node] = 1
        self.of_none = self.to_direct @ parts.mean_votes[0].T + parts.mean_votes[1].T @ self.of_all
        self.of_some = torch.zeros(len(parts.known), MOST_HEARD)
        for number, (node, some) in enumerate(parts.known):
            member = torch.tensor([[feature in some for feature in parts.heard[node]]])
            self.of_some[number, : member.shape[1]] = shapley_weights(member)[0]

        self.owners = torch.tensor([node for node, _ in parts.known], dtype=torch.int64)
        self.tables = parts.tables.mT.float().contiguous()

    @torch.no_grad()
    def __call__(self, values: Tensor, classes: Tensor) -> Attribution:
        parts, weights = self.parts, score_weights(self.network, classes)
        features, concepts = self.network.tallies(values.double())
        relevance = parts.first.basis.weighted(features.placed, features.table, weights @ self.to_direct)
        relevance.addmm_(parts.second.basis.weighted(concepts.placed, concepts.table, weights), self.of_all)
        relevance.addmm_(weights, self.of_none, alpha=-1)
        votes = features.table, parts.first.basis.offsets, self.heard
        subsets = self.owners, self.of_some, parts.starts, parts.steps, self.tables
        follow_torch_threads()
        _add_subsets(
            relevance.numpy(), features.placed.numpy(), weights.float().numpy(), _arrays(votes), _arrays(subsets)
        )
        return Attribution(relevance, weights @ self.base, (weights * concepts.totals).sum(1))


def _arrays(tensors: tuple[Tensor, ...]) -> tuple[Array, ...]:
    return tuple(tensor.numpy() for tensor in tensors)


@kernel(parallel=True)
def _add_subsets(relevance: Array, placed: Array, weights: Array, votes: Any, subsets: Any) -> None:
    """Add the terms of Shapley's formula in which some but not all of a concept's features are known."""
    table, offsets, heard = votes
    owners, of_some, starts, steps, tables = subsets
    for block in prange((len(placed) + BLOCK - 1) // BLOCK):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        by_output = np.ascontiguousarray(weights[rows].T)
        for node in np.unique(owners):
            features = heard[node][heard[node] >= 0]
            cast = _votes(placed[rows], table, offsets, features, node)
            shares = np.zeros_like(cast)
            for subset in np.flatnonzero(owners == node):
                _add_subset(shares, cast, by_output, of_some[subset], starts[subset], steps[subset], tables[subset])
            own = relevance[rows]
            for row in range(len(own)):
                # These terms add up to 0. Taking off their rounding keeps the sum exact in double precision.
                rounding = 0.0
                for place in range(len(features)):
                    rounding += shares[place, row] / len(features)
                for place in range(len(features)):
                    own[row, features[place]] += shares[place, row] - rounding


@kernel()
def _votes(placed: Array, table: Array, offsets: Array, features: Array, node: int) -> Array:
    """`[feature, row]`: these features' votes for one node."""
    cast = np.empty((len(features), len(placed)), np.float32)
    for place, feature in enumerate(features):
        curve = np.append(table[offsets[feature] : offsets[feature + 1], node], 0)
        for row in range(len(placed)):
            below = np.uint32(placed[row, feature])
            cast[place, row] = curve[below] + (placed[row, feature] - below) * (curve[below + 1] - curve[below])
    return cast


@kernel(fastmath=True)
def _add_subset(
    shares: Array, cast: Array, weights: Array, of_some: Array, start: float, step: float, table: Array
) -> None:
    """Each loop runs over the rows, so that it takes whole vectors. A subset's members have the positive weights."""
    count, scale, last = cast.shape[1], np.float32(1 / step), np.float32(POINTS - 1)
    position, scores = np.full(count, np.float32(-start / step)), np.zeros(count, np.float32)
    for place in range(len(cast)):
        if of_some[place] > 0:
            for row in range(count):
                position[row] += scale * cast[place, row]
    below = np.empty(count, np.uint32)
    for row in range(count):
        inside = min(max(position[row], np.float32(0)), last)
        below[row] = np.uint32(min(inside, last - np.float32(1)))
        position[row] = inside - np.float32(below[row])
    for output in range(len(table)):
        curve, later = table[output], table[output, 1:]
        for row in range(count):
            low = curve[below[row]]
            scores[row] += weights[output, row] * (low + position[row] * (later[below[row]] - low))
    for place in range(len(cast)):
        weight = of_some[place]
        for row in range(count):
            shares[place, row] += weight * scores[row]
