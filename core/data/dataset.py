"""A labelled table, split into training, validation and test rows."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from voten.config import DatasetConfig
from voten.data.encoding import Encoding, Feature, natural_order
from voten.errors import VotenError

SPLITS = ("train", "valid", "test")


@dataclass(frozen=True)
class Rows:
    values: Tensor  # [row, feature], encoded
    labels: Tensor  # [row]: class numbers, -1 where unknown
    numbers: Tensor  # [row]: each row's place in its split or its file, from 0

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, which: Tensor | slice | list[int]) -> Self:
        return type(self)(**{name: part[which] for name, part in vars(self).items()})

    def joined(self, *others: Self) -> Self:
        return type(self)(**{name: torch.cat([getattr(x, name) for x in (self, *others)]) for name in vars(self)})

    def batches(self, size: int) -> Iterator[Self]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def spread(self, most: int) -> Self:
        """At most `most` rows, evenly spaced."""
        return self if len(self) <= most else self[torch.arange(most) * len(self) // most]


@dataclass(frozen=True)
class Source:
    """A table as it was read: numeric columns hold floats, and all others text."""

    frame: pd.DataFrame  # the features and the target
    given_test_rows: int = 0  # at the frame's end, if the publisher chose them
    one_hot: dict[str, dict[str, str]] = field(default_factory=dict)  # feature -> column -> level
    layout: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Dataset:
    encoding: Encoding
    splits: dict[str, Rows]
    fingerprint: str  # of the table and of its split


def prepare(source: Source, config: DatasetConfig, encoding: Encoding | None = None) -> Dataset:
    """Split and encode a table. Without `encoding`, one is fitted on the training rows."""
    frame, target = source.frame, source.frame[config.target]
    if target.isna().any():
        raise VotenError(f"{target.isna().sum():,} rows of {config.name} have no '{config.target}'. Remove them.")
    parts = split(pd.factorize(target)[0], source.given_test_rows, config)
    encoding = encoding or _fit_encoding(source, parts["train"], config)
    values, labels = (
        torch.from_numpy(encoding.encode(frame)),
        torch.from_numpy(encoding.encode_labels(target)),
    )
    splits = {name: Rows(values[rows], labels[rows], torch.arange(len(rows))) for name, rows in parts.items()}
    return Dataset(encoding, splits, _fingerprint(frame, parts))


def split(labels: NDArray[Any], given_test_rows: int, config: DatasetConfig) -> dict[str, NDArray[np.intp]]:
    """Row numbers for each split. Classes keep their shares; rows are shuffled, except a given test set's."""
    # RandomState, unlike Generator, promises the same numbers in every NumPy release.
    rows = np.random.RandomState(config.split_seed).permutation(len(labels))
    if config.max_rows:
        rows, _ = _take(rows, labels, config.max_rows)
    if given_test_rows:
        given = rows >= len(labels) - given_test_rows
        test, rows = np.sort(rows[given]), rows[~given]
    else:
        test, rows = _take(rows, labels, math.ceil(config.test_share * len(rows)))
    valid, train = _take(rows, labels, math.ceil(config.valid_share * len(rows)))
    parts = {"train": train, "valid": valid, "test": test}
    if empty := [name for name, rows in parts.items() if len(rows) < 2]:
        raise VotenError(f"Too few rows: the {empty[0]} split of {config.name} would have fewer than 2.")
    return parts


def _take(rows: NDArray[np.intp], labels: NDArray[Any], count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """`count` of the rows, the same share of each class, and the rest."""
    own = labels[rows]
    place_in_class = (pd.Series(own).groupby(own).cumcount().to_numpy() + 0.5) / np.bincount(own)[own]
    taken = np.zeros(len(rows), bool)
    taken[np.argsort(place_in_class, kind="stable")[:count]] = True
    return rows[taken], rows[~taken]


def _fit_encoding(source: Source, train: NDArray[np.intp], config: DatasetConfig) -> Encoding:
    labels = sorted(map(str, source.frame[config.target].unique()), key=natural_order)
    classes = list(dict.fromkeys(config.classes.values())) or labels
    if len(labels) < 2:
        raise VotenError(f"'{config.target}' is '{labels[0]}' in every row. A model needs two classes or more.")
    features = [
        Feature.fit(name, source.frame[name].iloc[train], source.one_hot.get(name, {}))
        for name in source.frame.columns.drop(config.target)
    ]
    task: Any = "binary" if len(classes) == 2 else "multiclass"
    return Encoding(task, config.target, classes, features, config.classes, source.layout)


def _fingerprint(frame: pd.DataFrame, parts: dict[str, NDArray[np.intp]]) -> str:
    digest = hashlib.sha256()
    for _, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            digest.update(column.to_numpy("<f4").tobytes())
        else:
            codes, levels = pd.factorize(column)
            digest.update(codes.astype("<i8").tobytes() + "\0".join(map(str, levels)).encode())
    for rows in parts.values():
        digest.update(rows.astype("<i8").tobytes() + b"end")
    return f"sha256:{digest.hexdigest()}"
