"""Bins of ordered values, none of which is so small that it tells of one person."""

import numpy as np

from voten.metrics import Array

LEAST_ROWS = 10


def equal_bins(values: Array, weights: Array | None, count: int, least: int) -> Array:
    """Each row's bin, of up to `count` with about the same weight. Equal values stay together."""
    step = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(step, weights)
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return merged((middles * count - 1e-9).astype(int)[step], least)


def merged(bins: Array, least: int) -> Array:
    """Bins numbered anew from 0, with each one of under `least` rows joined to a neighbour."""
    numbers, closed, held = [], 0, 0
    for size in np.bincount(bins):
        numbers.append(closed)
        if (held := held + size) >= least:
            closed, held = closed + 1, 0
    return np.asarray(np.minimum(numbers, max(closed - 1, 0))[bins])
