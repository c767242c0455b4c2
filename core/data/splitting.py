"""Dividing rows among training, validation and testing."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from voten.config.schema import DatasetConfig
from voten.errors import VotenError

Numbers = NDArray[Any]


def split(
    labels: Numbers,
    given_test_rows: int,
    config: DatasetConfig,
    groups: Numbers | None = None,
    times: Numbers | None = None,
) -> dict[str, Numbers]:
    """Row numbers for each split. Rows are shuffled, except a given test set's, which stands last.

    Classes keep their shares, and a group stays whole. With `times`, the latest rows are taken instead.
    """

    def take(rows: Numbers, share: float) -> tuple[Numbers, Numbers]:
        count = max(2, math.ceil(share * len(rows))) if share else 0
        if not count or not len(rows):
            return rows[:0], rows
        taken = _fair(labels[rows], count, None if groups is None else groups[rows])
        if times is not None:
            taken = times[rows] >= np.sort(times[rows])[-min(count, len(rows))]
        return rows[taken], rows[~taken]

    # RandomState, unlike Generator, promises the same numbers in every NumPy release.
    rows = np.random.RandomState(config.split_seed).permutation(len(labels))
    if config.max_rows:
        rows = rows[_fair(labels[rows], config.max_rows, None)]
    if given_test_rows:
        given = rows >= len(labels) - given_test_rows
        test, rows = np.sort(rows[given]), rows[~given]
    else:
        test, rows = take(rows, config.test_share)
    valid, train = take(rows, config.valid_share)
    if min(len(train), len(valid)) < 2:
        what = "different times" if times is not None else "groups" if groups is not None else "rows"
        raise VotenError(f"Too few {what} in {config.name} to set some aside for validation and still train.")
    return {"train": train, "valid": valid, "test": test}


def _fair(labels: Numbers, count: int, groups: Numbers | None) -> Numbers:
    """Which rows to take: `count` of them, or whole groups up to that, with the same share of each class."""
    group = np.arange(len(labels)) if groups is None else pd.factorize(groups)[0]
    if groups is not None:
        labels = labels[np.unique(group, return_index=True)[1]]
    place_in_class = (pd.Series(labels).groupby(labels).cumcount().to_numpy() + 0.5) / np.bincount(labels)[labels]
    order = np.argsort(place_in_class, kind="stable")
    sizes = np.bincount(group)[order]
    taken = np.zeros(len(labels), bool)
    taken[order] = np.cumsum(sizes) - sizes < count
    return taken[group]
