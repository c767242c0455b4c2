"""Knots at a column's quantiles. Where too few rows share a value to hide its owner, a round number stands in."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voten.columns.rounding import on_grid, round_step

Array = NDArray[Any]


def choose_knots(values: Array, most: int, exact: int = 0, rarest: int = 1, weights: Array | None = None) -> Array:
    """Up to `most` rising knots that span the finite values, or one for each value if there are at most `exact`.

    None is a value that fewer than `rarest` rows have. A column with too few finite values gets the single knot 0.
    """
    finite = np.isfinite(values)
    distinct, counts = np.unique(values[finite], return_counts=True)
    if counts.sum() < rarest:
        return np.zeros(1, values.dtype)
    if len(distinct) <= max(most, exact):
        return _rounded(distinct, distinct, counts, rarest)
    if weights is None:
        places = np.searchsorted(counts.cumsum(), np.linspace(0, counts.sum() - 1, most).round(), side="right")
    else:
        below = np.bincount(np.searchsorted(distinct, values[finite]), weights[finite]).cumsum()
        places = np.append(np.searchsorted(below, np.linspace(0, below[-1], most)[:-1]), len(distinct) - 1)
    # Tied quantiles collapse. The knots that this frees are spread over the other values.
    knots = np.unique(distinct[places])
    others, freed = np.setdiff1d(distinct, knots), most - len(knots)
    knots = np.union1d(knots, others[((np.arange(freed) + 0.5) * len(others) / max(freed, 1)).astype(int)])
    return _rounded(knots, distinct, counts, rarest)


def _rounded(knots: Array, distinct: Array, counts: Array, rarest: int) -> Array:
    """Knots at rare values move, by up to half a gap. The two ends move outwards."""
    rare = distinct[counts < rarest]
    if not np.isin(knots, rare).any():
        return knots
    knots = _thinned(knots, counts.cumsum()[np.searchsorted(distinct, knots)], np.isin(knots, rare), rarest)
    gaps, moved = np.diff(knots.astype(float)), []
    usual = np.median(gaps)
    for place, (knot, is_rare) in enumerate(zip(knots.tolist(), np.isin(knots, rare), strict=True)):
        own = gaps[max(place - 1, 0) : place + 1]
        reach = own.clip(max=max(own.min(), usual)) / 2  # not far into the gap before an outlier
        if len(own) == 1:
            reach = np.array([own[0], 0] if place == 0 else [0, own[0]])
        moved.append(_roundest(knot, knot - reach[0], knot + reach[1], rare) if is_rare else knot)
    found = np.array(moved, knots.dtype)
    return np.unique(found[np.isfinite(found)]) if np.isfinite(found).any() else np.zeros(1, knots.dtype)


def _thinned(knots: Array, rows_up_to: Array, rare: Array, rarest: int) -> Array:
    """A knot for each rare value would give them all away, nearly. So `rarest` rows lie between two such."""
    kept = [0]
    for place in range(1, len(knots) - 1):
        room = min(rows_up_to[place] - rows_up_to[kept[-1]], rows_up_to[-1] - rows_up_to[place])
        if not rare[place] or room >= rarest:
            kept.append(place)
    return knots[[*kept, -1]]


def _roundest(value: float, low: float, high: float, barred: Array) -> float:
    """The number of fewest digits from `low` to `high` that is not barred, or NaN. Of several, that nearest `value`."""
    size = max(abs(low), abs(high))
    step, slack = round_step(2 * size), 1e-6 * size
    while step > (high - low) / 100:
        for steps in sorted({math.floor(value / step), math.ceil(value / step)}, key=lambda x: abs(x * step - value)):
            if not low - slack <= steps * step <= high + slack:  # as most are, and the exact test is slow
                continue
            with np.errstate(over="ignore"):
                number = barred.dtype.type(on_grid(steps, step))
            if low <= float(number) <= high and barred[min(barred.searchsorted(number), len(barred) - 1)] != number:
                return float(number)
        step = round_step(0.9 * step)
    return math.nan
