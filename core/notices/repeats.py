"""Test rows that are copies of training rows."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from voten.data.dataset import Dataset, Rows
from voten.data.encoding import Feature
from voten.metrics import Array
from voten.notices.statistics import row_keys
from voten.progress import SILENT
from voten.runs.base import BaseRun
from voten.runs.rows import with_rows_if_found

LEAST_SHARE = 0.1  # of the test rows
BEYOND_CHANCE = 3  # times
MOST_SOUGHT = 100_000  # training rows, in a file that is scored


def copies_in_test(data: Dataset) -> Array:
    """Rare levels share a number, so the file's own cells tell their rows apart. Counted people are no copies."""
    train, test = data.splits["train"], data.splits["test"]
    if data.counted:
        return np.zeros(len(test), bool)
    found = copies(train, test)
    pooled = {place: x for place, x in enumerate(data.encoding.features) if x.pooled}
    if not (pooled and found.any()):
        return found
    values = np.concatenate([train.values, test.values])
    for place, feature in pooled.items():
        levels = np.arange(len(values))
        if data.cells and not (feature.one_hot or feature.date):
            levels = pd.factorize(pd.concat(data.cells(feature.name, split) for split in ("train", "test")))[0]
        values[:, place] = _unpooled(values[:, place], feature, levels)
    return copies(replace(train, values=values[: len(train)]), replace(test, values=values[len(train) :]))


def copies_in_input(run: BaseRun, rows: Rows) -> int:
    """How many of these rows surely repeat a training row. None can be found where the training rows are not."""
    if (known := with_rows_if_found(run, SILENT).sample.get("train")) is None:
        return 0
    known = known.spread(MOST_SOUGHT)
    own, given = (row_keys(np.column_stack([_flat(x), x.labels])) for x in (known, rows))
    if np.isin(own, given).all() and len(np.unique(own)) > len(own) / 2:  # the very training rows are among them
        return int(np.isin(given, own).sum())
    values = rows.values.copy()
    for place, feature in enumerate(getattr(run.encoding, "features", [])):
        if feature.pooled:
            values[:, place] = _unpooled(values[:, place], feature, np.arange(len(rows)))
    return int(copies(known, replace(rows, values=values), len(known) / run.manifest.rows["train"]).sum())


def _flat(rows: Rows) -> Array:
    """An image's pixels are its columns."""
    return rows.values.reshape(len(rows), math.prod(rows.values.shape[1:]))


def _unpooled(column: Array, feature: Feature, levels: Array) -> Array:
    """With numbers of their own, by `levels`, for the rows of the pool."""
    return np.where(column == len(feature.levels) - 1, len(feature.levels) + levels, column)


def copies(train: Rows, test: Rows, sampled: float = 1.0) -> Array:
    """Which test rows repeat a training row with its label. None do if they are few, or if chance explains them.

    In a table of a few small columns, different cases share a row. Shuffled columns then repeat too, or labels clash.
    `sampled` is the share of all training rows that `train` holds.
    """
    values, labels = _flat(test), test.labels
    known = pd.Series(train.labels).groupby(row_keys(_flat(train))).agg(["min", "max"])

    def looked_up(values: Array) -> tuple[Array, int]:
        """The rows whose twins in training all have their label, and how many others have twins."""
        twins = known.reindex(row_keys(values))
        same = ((twins["min"] == labels) & (twins["max"] == labels)).to_numpy()
        return same, int(twins["min"].count() - same.sum())

    same, clashes = looked_up(values)
    if same.sum() < max(3, LEAST_SHARE * sampled * len(test)):
        return np.zeros_like(same)
    by_chance = looked_up(np.random.default_rng(0).permuted(values, axis=0))[0].sum()
    would_clash = (same.sum() + clashes) * (1 - pd.Series(labels).value_counts(normalize=True).pow(2).sum())
    return np.asarray(same & (same.sum() > BEYOND_CHANCE * by_chance) & (would_clash > BEYOND_CHANCE * clashes))
