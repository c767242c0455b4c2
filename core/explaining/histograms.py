"""Where the training rows' values lie, in bins that tell of no single row."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from voten.columns.rounding import on_grid, round_step
from voten.metrics import Array

BINS = 64
TAIL = 0.001  # of the rows at either end fall in the outermost bins, so that outliers do not squeeze the rest


@dataclass(frozen=True)
class Histograms:
    """The distributions of some nodes, such as the features. Missing and special values are not counted."""

    edges: Array  # [node, BINS + 1]
    counts: Array  # [node, BINS]

    @classmethod
    def of(cls, values: Array, weights: Array | None = None, rarest: int = 1) -> Self:
        """`values` is `[row, node]`, with NaN for special ones. Weighted counts add up to the number of rows.

        Above a `rarest` of 1, the edges are round, and a bin is empty or holds so many rows.
        """
        weights = np.ones(len(values)) if weights is None else weights / weights.mean(dtype=float)
        edges = np.tile(np.arange(BINS + 1.0) - 1, (values.shape[1], 1))
        counts = np.zeros((values.shape[1], BINS), np.int64)
        for node, column in enumerate(values.T):
            finite = column[known := np.isfinite(column)].astype(float)
            if len(finite) >= rarest:
                low, high = _range(finite, rarest)
                start, width = _bins(
                    low, high, whole=bool((finite == finite.round()).all()), in_round_numbers=rarest > 1
                )
                edges[node] = start + width * np.arange(BINS + 1.0)
                bins = ((finite.clip(low, high) - start) / width).astype(int).clip(max=BINS - 1)
                counts[node] = np.bincount(pooled(bins, rarest), weights[known], BINS).round()
        return cls(edges, counts)

    def quantiles(self, node: int, count: int) -> Array:
        """So many values that are spread as the node's are, each in the middle of its bin."""
        edges, reached = self.edges[node], self.counts[node].cumsum()
        bins = np.searchsorted(reached, (np.arange(count) + 0.5) / count * reached[-1])
        return np.asarray((edges[bins] + edges[bins + 1]) / 2, np.float32)


def _range(values: Array, rarest: int) -> tuple[float, float]:
    skipped = min(max(int(TAIL * len(values)), rarest - 1), (len(values) - 1) // 2)
    low, high = np.partition(values, ends := [skipped, len(values) - 1 - skipped])[ends].tolist()
    if low < high:
        return low, high
    if rarest == 1:
        return float(values.min()) - 0.5, float(values.max()) + 0.5
    if 0 < rarest - 1 < skipped:  # nearly all rows have one value
        return _range(np.sort(values)[[*range(rarest), *range(-rarest, 0)]], rarest)
    return low, low + max(1, abs(low))


def _bins(low: float, high: float, *, whole: bool, in_round_numbers: bool) -> tuple[float, float]:
    """Where they start, and their width. Whole numbers get whole bins, or the counts would zigzag."""
    if not in_round_numbers:
        return (low - 0.5, math.ceil((high - low + 1) / BINS)) if whole else (low, (high - low) / BINS)
    width = max(round_step(2.5 * (high - low) / (BINS - 1)), whole)
    return on_grid(math.floor(low / width), width) - (0.5 if whole and width < 10 else 0), width


def pooled(bins: Array, rarest: int) -> Array:
    """From either end, too few rows for a bin move on towards the fullest."""
    sizes, homes = np.bincount(bins, minlength=BINS).tolist(), np.arange(BINS)
    fullest = sizes.index(max(sizes))
    for side in (range(fullest + 1), range(BINS - 1, fullest - 1, -1)):
        waiting = []
        for place in side:
            waiting.append(place)
            if place == fullest or sum(sizes[x] for x in waiting) >= rarest:
                homes[waiting], waiting = place, []
    return homes[bins]
