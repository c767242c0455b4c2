"""All that exact Shapley values need of the background rows. No row can be told from it."""

from collections.abc import Mapping
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from voten.scorer.network import Array

FILE = "background.safetensors"
BINS, FINE_BINS = 1024, 65_536  # the second where no group needs more than one row


class Background(NamedTuple):
    first: Array  # [feature, node]: the mean votes
    second: Array  # [node, output]
    shifts: dict[int, Array]  # by concept's node: see `pooled_shifts`

    def arrays(self) -> dict[str, Array]:
        return {"means/first": self.first, "means/second": self.second} | {
            f"shifts/{node}": shifts for node, shifts in self.shifts.items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        shifts = {int(key.removeprefix("shifts/")): x for key, x in arrays.items() if key.startswith("shifts/")}
        return cls(arrays["means/first"], arrays["means/second"], shifts)


def subsets_of(features: int) -> Array:
    """`[subset, feature]`: those with some but not all of a concept's features."""
    return np.array(list(product([False, True], repeat=features)), bool)[1:-1]


def pooled_shifts(votes: Array, weights: Array | None, least_rows: int = 1) -> Array:
    """What the features outside each subset add to a concept, from their `votes` `[row, feature heard]`.

    `[subset, group, 2]`: for rising groups of at least `least_rows`, that sum's mean and their share of the weight.
    """
    shares = np.full(len(votes), 1 / len(votes)) if weights is None else weights / weights.sum()
    groups = [_pooled(votes[:, ~known].sum(1), shares, least_rows) for known in subsets_of(votes.shape[1])]
    shifts = np.zeros((len(groups), max(map(len, groups), default=0), 2))
    for padded, own in zip(shifts, groups, strict=True):
        padded[: len(own)], padded[len(own) :, 0] = own, own[-1, 0]
    return shifts.astype(np.float32) if least_rows > 1 else shifts


def _pooled(values: Array, shares: Array, least_rows: int) -> Array:
    """In narrow bins, which join until they have enough rows. Only a bend of a curve within a group is lost."""
    order = values.argsort()
    values, shares = values[order], shares[order]
    bins = ((values - values[0]) / (np.ptp(values) or 1) * (BINS if least_rows > 1 else FINE_BINS)).astype(int)
    starts = [0]
    for start in (np.flatnonzero(np.diff(bins)) + 1).tolist():
        if starts[-1] + least_rows <= start <= len(values) - least_rows:
            starts.append(start)
    totals = np.add.reduceat(shares, starts)
    return np.column_stack([np.add.reduceat(values * shares, starts) / totals, totals])
