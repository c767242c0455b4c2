"""Dividing rows among training, validation and testing."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from voten.config.schema import DatasetConfig
from voten.errors import VotenError

Numbers = NDArray[Any]

MOST_REPEATS = 10


def split(
    labels: Numbers,
    given_test_rows: int,
    config: DatasetConfig,
    groups: Numbers | None = None,
    times: Numbers | None = None,
) -> dict[str, Numbers]:
    """Row numbers for each split. Rows are shuffled, except a given test set's, which stands last.

    Classes keep their shares, and a group stays whole. With `times`, the latest rows are taken instead.
    With `config.folds`, one fold tests, and a given test set takes no part.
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
    random = np.random.RandomState(config.split_seed)
    rows = random.permutation(len(labels) - (given_test_rows if config.folds else 0))
    if config.max_rows:
        rows = rows[_fair(labels[rows], config.max_rows, None)]
    if config.folds and times is not None:
        block = blocks_of_time(times[rows], config.folds + 1)
        if block.max() < config.folds:
            raise VotenError(f"Too few different times in {config.name} for {config.folds} folds. Ask for fewer.")
        test, rows = rows[block == config.fold + 1], rows[block <= config.fold]
    elif config.folds:
        own = rows if groups is None else groups[rows]
        if len(np.unique(own)) < config.folds:
            raise VotenError(f"{config.name} has fewer {'rows' if groups is None else 'groups'} than folds.")
        tests = folds(labels[rows], own, config.folds, random) == config.fold
        test, rows = rows[tests], rows[~tests]
    elif given_test_rows:
        given = rows >= len(labels) - given_test_rows
        test, rows = np.sort(rows[given]), rows[~given]
    else:
        test, rows = take(rows, config.test_share)
    valid, train = take(rows, _valid_share(labels[rows], config))
    if min(len(train), len(valid)) < 2:
        what = "different times" if times is not None else "groups" if groups is not None else "rows"
        raise VotenError(f"Too few {what} in {config.name} to set some aside for validation and still train.")
    return {"train": train, "valid": valid, "test": test}


def _valid_share(labels: Numbers, config: DatasetConfig) -> float:
    if config.valid_share:
        return config.valid_share
    needs, rows = config.valid_needs, max(len(labels), 1)
    assert needs
    minority = len(labels) - np.bincount(labels).max(initial=0)  # none for a quantity
    for_classes = needs.minority_rows / minority if minority else 0
    return float(min(needs.most_share, max(needs.per_root / math.sqrt(rows), for_classes)))


def folds(labels: Numbers, groups: Numbers, count: int, random: np.random.Generator | np.random.RandomState) -> Numbers:
    """Each row's fold. Every class, or range of a quantity, is dealt out evenly, and a group stays whole.

    With fewer groups than `count` there are fewer folds. A single group is dealt out row by row.
    """
    _, firsts, group = np.unique(groups, return_index=True, return_inverse=True)
    if len(firsts) < 2:
        firsts = group = np.arange(len(labels))
    shuffled = random.permutation(len(firsts))
    order = shuffled[np.argsort(labels[firsts[shuffled]], kind="stable")]
    return np.asarray((np.argsort(order) % count)[group])


def blocks_of_time(times: Numbers, count: int) -> Numbers:
    """Each row's block, of up to `count`. They follow each other, are of about one size, and part no equal times."""
    _, moment, sizes = np.unique(times, return_inverse=True, return_counts=True)
    blocks = ((np.cumsum(sizes) - sizes / 2) * count / len(times)).astype(int)
    return np.asarray(np.unique(blocks, return_inverse=True)[1][moment])


def repeats(keys: "pd.Series[int]") -> Numbers:
    """Groups of the rows with equal hashes. A very common row makes many groups, so that it is in every split."""
    return np.asarray(keys.to_numpy() + (keys.groupby(keys).cumcount() // MOST_REPEATS).to_numpy("u8"))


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
