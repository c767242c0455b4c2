"""A glass network's Shapley values against background rows.

When only some of a concept's features are known, and the others come from a background row, its expected vote is a
function of one number: the sum of the known features' votes. That function is tabulated once for each such subset.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from voten.scorer.background import Background, pooled_shifts, subsets_of
from voten.scorer.network import Array, Layer, Voter

MOST_HEARD = 8  # features to a concept: each further one doubles the work of explaining it exactly
POINTS = 1025  # in each table


class Expected(NamedTuple):
    """One concept's mean vote, for each subset that has some but not all of its features."""

    members: Array  # [subset, feature heard]
    starts: Array  # [subset]: the least sum of its members' votes
    steps: Array  # [subset]
    tables: Array  # [subset, point, output]


def tabulate(constant: float, knots: Array, curve: Array, least: Array, greatest: Array, shifts: Array) -> Expected:
    """`curve` is the concept's, `[knot, output]`. Its features' votes have these bounds, and these pooled shifts."""
    members = subsets_of(len(least))
    starts = members @ least
    steps = np.maximum(members @ greatest - starts, 1e-9) / (POINTS - 1)
    tables = np.empty((len(members), POINTS, curve.shape[1]))
    for table, groups, start, step in zip(tables, shifts.astype(float), starts, steps, strict=True):
        table[:] = _mean_over_shifts(knots, curve, constant + start + step * np.arange(POINTS), *groups.T)
    return Expected(members, starts, steps, tables)


def _mean_over_shifts(knots: Array, curve: Array, sums: Array, shifts: Array, shares: Array) -> Array:
    """`[sum, output]`: the mean of the curve at `sum + shift` over the rising shifts, without trying each.

    A broken line is a sum of hinges, and a hinge's mean needs only the share and the total of the shifts beyond it.
    """
    slopes = np.pad(np.diff(curve, axis=0) / np.diff(knots)[:, None], [(1, 1), (0, 0)])  # flat beyond the ends
    totals_from, shares_from = (np.append(x[::-1].cumsum()[::-1], 0) for x in (shifts * shares, shares))
    needed = knots[:, None] - sums  # [knot, sum]: the shift that reaches the knot
    beyond = np.searchsorted(shifts, needed)
    hinges = totals_from[beyond] - shares_from[beyond] * needed
    return np.asarray(curve[0] + hinges.T @ np.diff(slopes, axis=0))


def shapley_weights(members: Array) -> Array:
    """What each feature gets of each coalition's score. Both are `[coalition, feature]`."""
    features, size = members.shape[1], members.sum(1, keepdims=True)
    by_size = np.array([1 / (features * comb(features - 1, k)) for k in range(features)] + [0])
    return np.asarray(np.where(members, by_size[size - 1], -by_size[size]))


class _Concept(NamedTuple):
    node: int
    features: list[int]
    mean: Array  # [output]: its vote over the background
    expected: Expected
    shares: Array  # [subset, feature heard]


class Shapley:
    """Shapley's formula for each concept alone, plus each direct vote's distance from its mean."""

    def __init__(self, first: Layer, second: Layer, background: Background) -> None:
        self.first, self.second, self.outputs = first, second, list(range(len(second.targets)))
        self.base = second.constant + background.second.sum(0)
        self.direct: list[tuple[int, int, int, float]] = []  # feature, node, output and mean vote
        self.concepts: list[_Concept] = []
        for node, own in enumerate(second.voters):
            features = heard_by(first, node)
            if is_direct(own):
                self.direct += [(x, node, y, background.first[x, node]) for x in features for y in own.targets]
            elif features:
                least, greatest = np.array([np.quantile(first.voters[x].votes[:, node], [0, 1]) for x in features]).T
                curve = np.array(own.knots), own.votes[own.first :]
                expected = tabulate(first.constant[node], *curve, least, greatest, background.shifts[node])
                shares = shapley_weights(expected.members)
                self.concepts.append(_Concept(node, features, background.second[node], expected, shares))

    def __call__(self, values: Array, weights: Array) -> Array:
        """`[row, feature]`, for the score that weighs each row's logits by `weights` `[row, output]`."""
        relevance, cast = np.zeros(values.shape), self._cast(values)
        for feature, node, output, mean_vote in self.direct:
            relevance[:, feature] += weights[:, output] * (cast[feature][node] - mean_vote)
        for node, features, mean, (members, starts, steps, tables), shares in self.concepts:
            votes = np.column_stack([cast[x][node] for x in features])
            positions = ((votes @ members.T - starts) / steps).clip(0, POINTS - 1)  # [row, subset]
            below, subsets = np.minimum(positions.astype(np.intp), POINTS - 2), np.arange(len(members))
            low, high = tables[subsets, below], tables[subsets, below + 1]
            partial = np.einsum("rso,ro->rs", low + (positions - below)[..., None] * (high - low), weights)
            whole = ((self._whole_vote(node, votes) - mean) * weights).sum(1, keepdims=True)
            relevance[:, features] += partial @ shares + whole / len(features)
        return relevance

    def _cast(self, values: Array) -> list[dict[int, Array]]:
        """Each feature's votes `[row]`, by node."""
        voters = zip(self.first.voters, values.T, strict=True)
        return [dict(zip(voter.targets, voter.cast(x, voter.targets), strict=True)) for voter, x in voters]

    def _whole_vote(self, node: int, votes: Array) -> Array:
        """From all the votes that a concept hears to its own: `[row, output]`."""
        return self.second.voters[node].cast(self.first.constant[node] + votes.sum(1), self.outputs).T


def background_of(first: Layer, second: Layer, rows: Array, weights: Array | None) -> Background:
    """For a run that holds its rows."""

    def votes(layer: Layer, values: Array) -> list[Array]:
        return [voter.cast(x, range(len(layer.targets))) for voter, x in zip(layer.voters, values.T, strict=True)]

    cast, shifts = votes(first, rows), {}
    for node, own in enumerate(second.voters):
        if not is_direct(own) and (features := heard_by(first, node)):
            shifts[node] = pooled_shifts(np.column_stack([cast[x][node] for x in features]), weights)
    means = (np.array([np.average(x, 1, weights) for x in own]) for own in (cast, votes(second, first(rows))))
    return Background(next(means), next(means), shifts)


def is_direct(node: Voter) -> bool:
    """Whether it only gathers the features' direct votes for one output."""
    return node.name.partition(":")[0] == "direct"


def heard_by(layer: Layer, node: int) -> list[int]:
    return [number for number, voter in enumerate(layer.voters) if node in voter.targets]
