"""The rule `exact`: a glass network's Shapley values against background rows, at a few look-ups a concept."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from voten.compiled.jit import kernel, share_of, threaded
from voten.explaining.attribution import Attribution
from voten.metrics import Array
from voten.scorer.background import Background
from voten.scorer.network import FIRST
from voten.scorer.shapley import MOST_HEARD, POINTS, shapley_weights
from voten.voting.explain.expectations import Expectations
from voten.voting.explain.relevance import attribution, score_weights
from voten.voting.knots import FeatureKnots
from voten.voting.network import VotingNetwork

BLOCK = 512  # rows that go through one table together, while it is in the cache


class Votes(NamedTuple):
    """The first layer."""

    curves: Array  # [node, slot], and a spare slot at the end
    offsets: Array  # [feature + 1]
    live: Array  # [node, feature]
    direct: Array  # [output]: the node of its direct votes, or -1
    means: Array  # [node, feature]: over the background


class Concepts(NamedTuple):
    """The concepts' own curves, less their mean votes."""

    nodes: Array  # [concept]
    constants: Array  # [node]
    knots: Array  # [node, knot]
    curves: Array  # [output, slot]
    offsets: Array  # [node + 1]


class Subsets(NamedTuple):
    """The tables for when some but not all of a concept's features are known, likewise centred."""

    owners: Array  # [subset]: its concept's node
    shares: Array  # [subset, feature heard]: Shapley's weights, which are positive for its members
    starts: Array  # [subset]
    steps: Array  # [subset]
    tables: Array  # [subset, output, point]


class ExactShapley:
    """Shapley's formula for each concept alone, plus each direct vote's distance from its mean."""

    rule, batch_rows = "exact", 8192

    @torch.no_grad()
    def __init__(self, network: VotingNetwork, background: Background) -> None:
        self.network = network.in_double()
        parts = Expectations(self.network, background)
        self.base = parts.second.constant + parts.mean_votes[1].sum(0)
        self.tables = _first_layer(parts), _second_layer(parts), _subsets(parts)

    @torch.no_grad()
    def __call__(self, values: Array, classes: Array) -> Attribution:
        weights = score_weights(self.network, torch.as_tensor(classes))
        placed = self.network.layers[0].basis.place(torch.as_tensor(values).double())
        relevance, above_base, base = torch.empty_like(placed), placed.new_zeros(len(placed)), weights @ self.base
        _share_out(relevance.numpy(), above_base.numpy(), placed.numpy(), weights.numpy(), *self.tables)
        return attribution(relevance, base, base + above_base)


def _first_layer(parts: Expectations) -> Votes:
    layer = parts.first
    return Votes(
        curves=np.pad(layer.table().numpy().T, [(0, 0), (0, 1)]).copy(),
        offsets=layer.basis.offsets.numpy(),
        live=layer.live.T.contiguous().numpy(),
        direct=np.array([parts.direct.get(output, -1) for output in range(len(parts.second.targets))]),
        means=parts.mean_votes[0].T.contiguous().numpy(),
    )


def _second_layer(parts: Expectations) -> Concepts:
    layer = parts.second
    assert isinstance(layer.basis, FeatureKnots)
    return Concepts(
        nodes=np.array([node for node, heard in parts.heard.items() if heard], np.int64),
        constants=parts.first.constant.numpy(),
        knots=layer.basis.knots.contiguous().numpy(),
        curves=(layer.table() - parts.mean_votes[1][layer.basis.owner]).T.contiguous().numpy(),
        offsets=layer.basis.offsets.numpy(),
    )


def _subsets(parts: Expectations) -> Subsets:
    owners = np.array([node for node, own in parts.tables.items() for _ in own.members], np.int64)
    shares, (starts, steps) = np.zeros((len(owners), MOST_HEARD), np.float32), np.empty((2, len(owners)))
    tables = np.empty((len(owners), len(parts.second.targets), POINTS), np.float32)
    for node, own in parts.tables.items():
        subsets = owners == node
        shares[subsets, : own.members.shape[1]] = shapley_weights(own.members)
        starts[subsets], steps[subsets] = own.starts, own.steps
        tables[subsets] = (own.tables - parts.mean_votes[1][node].numpy()).swapaxes(1, 2)
    return Subsets(owners, shares, starts, steps, tables)


@partial(threaded, _nrt=True)
def _share_out(
    thread: int,
    threads: int,
    relevance: Array,
    scores: Array,
    placed: Array,
    weights: Array,
    votes: Votes,
    concepts: Concepts,
    subsets: Subsets,
) -> None:
    """Within a block, arrays are transposed and inner loops run over the rows, so that they take whole vectors."""
    for block in range(*share_of((len(placed) + BLOCK - 1) // BLOCK, thread, threads)):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        columns, by_output = np.ascontiguousarray(placed[rows].T), np.ascontiguousarray(weights[rows].T)
        shares = np.zeros_like(columns)
        _add_direct_votes(shares, scores[rows], columns, by_output, votes)
        for node in concepts.nodes:
            _add_concept(shares, scores[rows], columns, by_output, node, votes, concepts, subsets)
        out = relevance[rows]
        for row in range(len(out)):
            for feature in range(len(shares)):
                out[row, feature] = shares[feature, row]


@kernel()
def _add_direct_votes(shares: Array, scores: Array, columns: Array, weights: Array, votes: Votes) -> None:
    cast = np.empty(len(scores))
    for output in np.flatnonzero(votes.direct >= 0):
        node = votes.direct[output]
        for feature in np.flatnonzero(votes.live[node]):
            _look_up(cast, votes.curves[node, votes.offsets[feature] :], columns[feature])
            mean = votes.means[node, feature]
            for row in range(len(scores)):
                share = weights[output, row] * (cast[row] - mean)
                shares[feature, row] += share
                scores[row] += share


@kernel()
def _add_concept(
    shares: Array,
    scores: Array,
    columns: Array,
    weights: Array,
    node: int,
    votes: Votes,
    concepts: Concepts,
    subsets: Subsets,
) -> None:
    features = np.flatnonzero(votes.live[node])
    cast = np.empty((len(features), len(scores)))
    for place, feature in enumerate(features):
        _look_up(cast[place], votes.curves[node, votes.offsets[feature] :], columns[feature])
    whole = _whole_vote(cast, weights, node, concepts)
    partial = _partial_terms(cast.astype(np.float32), weights.astype(np.float32), node, subsets)

    # The partial terms add up to 0. Taking off their rounding keeps the sum exact in double precision.
    for row in range(len(scores)):
        scores[row] += whole[row]
    for place in range(len(features)):
        for row in range(len(scores)):
            whole[row] -= partial[place, row]
    for place, feature in enumerate(features):
        for row in range(len(scores)):
            shares[feature, row] += partial[place, row] + whole[row] / len(features)


@kernel(fastmath=True)
def _whole_vote(cast: Array, weights: Array, node: int, concepts: Concepts) -> Array:
    """`[row]`: the concept's vote when all of its features are known."""
    first, count = concepts.offsets[node] + FIRST, cast.shape[1]
    knots = concepts.knots[node, : concepts.offsets[node + 1] - first]
    sums, position = np.full(count, concepts.constants[node]), np.zeros(count)
    for place in range(len(cast)):
        for row in range(count):
            sums[row] += cast[place, row]
    for knot in range(len(knots) - 1):
        low, scale = knots[knot], 1 / (knots[knot + 1] - knots[knot])
        for row in range(count):
            position[row] += min(max((sums[row] - low) * scale, 0.0), 1.0)
    vote, whole = np.empty(count), np.zeros(count)
    for output in range(len(weights)):
        _look_up(vote, np.append(concepts.curves[output, first : first + len(knots)], 0), position)
        for row in range(count):
            whole[row] += weights[output, row] * vote[row]
    return whole


@kernel(fastmath=True)
def _partial_terms(cast: Array, weights: Array, node: int, subsets: Subsets) -> Array:
    """`[feature heard, row]`: the terms of Shapley's formula in which some but not all of the features are known."""
    count, last = cast.shape[1], np.float32(POINTS - 1.001)
    terms, position, vote = np.zeros_like(cast), np.empty(count, np.float32), np.empty(count, np.float32)
    for subset in np.flatnonzero(subsets.owners == node):
        scale, shares = np.float32(1 / subsets.steps[subset]), subsets.shares[subset]
        position[:] = -subsets.starts[subset] / subsets.steps[subset]
        for place in range(len(cast)):
            if shares[place] > 0:
                for row in range(count):
                    position[row] += scale * cast[place, row]
        for row in range(count):
            position[row] = min(max(position[row], np.float32(0)), last)
        for output in range(len(weights)):
            _look_up(vote, subsets.tables[subset, output], position)
            for place in range(len(cast)):
                share = shares[place]
                for row in range(count):
                    terms[place, row] += share * weights[output, row] * vote[row]
    return terms


@kernel(fastmath=True)
def _look_up(out: Array, curve: Array, positions: Array) -> None:
    """Each position must lie before the curve's last point."""
    later = curve[1:]
    for row in range(len(out)):
        whole = np.floor(positions[row])
        below = np.uint32(np.int32(whole))
        out[row] = curve[below] + (positions[row] - whole) * (later[below] - curve[below])
