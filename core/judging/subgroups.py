"""Dividing rows by the values of a column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from voten.data.encoding import natural_order
from voten.data.files.numbers import loose_numbers
from voten.metrics import Array

MOST_GROUPS, MOST_NUMBERS, BANDS = 30, 12, 5
MISSING, OTHERS = "(missing)", "(others)"


def subgroups(cells: "pd.Series[Any]", codes: Sequence[float] = ()) -> dict[str, Array]:
    """By name, each group's rows. Many numbers make bands, and the rarest of many levels make one group.

    Each of the special `codes` is a group of its own.
    """
    counts = cells.value_counts()
    numbers = loose_numbers(cells, ".").to_numpy(np.float64, na_value=np.nan) if len(counts) > MOST_NUMBERS else None
    if numbers is not None and np.isfinite(numbers).sum() > counts.sum() / 2:
        groups = {f"{code:.15g}": numbers == code for code in sorted(codes) if code in numbers}
        groups |= _bands(np.where(np.isin(numbers, codes), np.nan, numbers))
    else:
        groups = {name: cells.isin([name]).to_numpy() for name in sorted(counts.index[:MOST_GROUPS], key=natural_order)}
    absent = cells.isna().to_numpy()
    rest = [(OTHERS, ~np.any([absent, *groups.values()], 0)), (MISSING, absent)]
    return groups | {name: rows | groups.get(name, False) for name, rows in rest if rows.any()}


def _bands(numbers: Array) -> dict[str, Array]:
    """With about as many rows in each, and named by the values that it has."""
    if not (known := np.isfinite(numbers)).any():
        return {}
    tops = np.unique(np.quantile(numbers[known], np.arange(1, BANDS + 1) / BANDS, method="inverted_cdf"))
    bands = {}
    for place, top in enumerate(tops):
        rows = known & (np.searchsorted(tops, numbers) == place)
        least = numbers[rows].min()
        bands[f"{least:.12g}" if least == top else f"{least:.12g} to {top:.12g}"] = rows
    return bands
