"""From a table's columns and labels to the numbers that a model reads, and back to the user's words."""

from collections import Counter
from contextlib import suppress
from dataclasses import field, replace
from decimal import Decimal, InvalidOperation
from typing import Any, Literal, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic.dataclasses import dataclass

from voten.config import STRICT
from voten.errors import VotenError, listed, unknown

UNSEEN = -1
MISSING_WORDS = [
    "",
    "?",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "-",
]  # unless training saw them as levels


@dataclass(frozen=True, config=STRICT)
class Feature:
    """One voter of the first layer, as the training rows showed it."""

    name: str
    kind: Literal["numeric", "categorical"]
    missing: int = 0  # training rows without a value
    low: float | None = None
    high: float | None = None
    levels: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)  # training rows per level
    one_hot: dict[str, str] = field(default_factory=dict)  # column -> level: may stand in for the column `name`

    @classmethod
    def fit(cls, name: str, column: "pd.Series[Any]", one_hot: dict[str, str]) -> Self:
        missing = int(column.isna().sum())
        if pd.api.types.is_numeric_dtype(column):
            values = _single_precision(column)
            finite = values[np.isfinite(values)]
            low, high = (float(finite.min()), float(finite.max())) if len(finite) else (None, None)
            return cls(name, "numeric", missing, low, high)
        counts = {str(level): count for level, count in column.value_counts().items() if count}
        levels = sorted(counts, key=natural_order)
        return cls(name, "categorical", missing, levels=levels, counts=[counts[x] for x in levels], one_hot=one_hot)

    @property
    def level_count(self) -> int | None:
        return len(self.levels) if self.kind == "categorical" else None

    def encode(self, column: "pd.Series[Any]") -> NDArray[np.float32]:
        """Numbers as they are, levels as their numbers, NaN where missing and `UNSEEN` for a new level."""
        if self.kind == "numeric":
            return _single_precision(column)
        return _look_up(column, {level: number for number, level in enumerate(self.levels)})

    def show(self, value: float) -> str:
        """An encoded value in the user's terms."""
        if np.isnan(value):
            return "missing"
        if self.kind == "numeric":
            return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
        return self.levels[int(value)] if 0 <= value < len(self.levels) else "unseen level"


@dataclass(frozen=True, config=STRICT)
class Encoding:
    task: Literal["binary", "multiclass"]
    target: str
    classes: list[str]
    features: list[Feature]
    aliases: dict[str, str] = field(default_factory=dict)  # label in the publisher's files -> class
    layout: list[str] = field(default_factory=list)  # the columns of the publisher's files, which have no header
    unused: list[str] = field(default_factory=list)  # features that pruning has made needless

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def keep(self, names: list[str]) -> Self:
        features = [feature for feature in self.features if feature.name in names]
        return replace(self, features=features, unused=self.unused + [x for x in self.names if x not in names])

    def encode(self, frame: pd.DataFrame) -> NDArray[np.float32]:
        values = np.empty((len(frame), len(self.features)), np.float32)
        for column, feature in enumerate(self.features):
            values[:, column] = feature.encode(frame[feature.name])
        return values

    def encode_labels(self, column: "pd.Series[Any]") -> NDArray[np.int64]:
        """Each row's class number, or -1 where it has no label."""
        numbers = {name: number for number, name in enumerate(self.classes)}
        labels = _look_up(column, {label: numbers[name] for label, name in self.aliases.items()} | numbers)
        if (labels == UNSEEN).any():
            raise unknown(f"'{self.target}' label", str(column[labels == UNSEEN].iloc[0]), self.classes)
        return np.nan_to_num(labels, nan=-1).astype(np.int64)

    def class_number(self, name: str) -> int:
        return class_number(self.aliases.get(name, name) if name not in self.classes else name, self.classes)

    def surprises(self, values: NDArray[np.float32]) -> Counter[tuple[str, str]]:
        """Counts of cells unlike anything in training, by what is odd and by column. See `describe_surprises`."""
        found: Counter[tuple[str, str]] = Counter()
        for column, feature in zip(values.T, self.features, strict=True):
            if not feature.missing:
                found["missing where training had none, and cast the mean vote", feature.name] = np.isnan(column).sum()
            if feature.kind == "categorical":
                found["of a level that training never saw, and cast the mean vote", feature.name] = (column < 0).sum()
            elif feature.low is not None and feature.high is not None:
                span = feature.high - feature.low
                far = (column < np.float64(feature.low - span)) | (column > np.float64(feature.high + span))
                found["far outside the training range", feature.name] = far.sum()
        return +found


def class_number(name: str, classes: list[str]) -> int:
    number = _look_up(pd.Series([name]), {known: number for number, known in enumerate(classes)})[0]
    if not number >= 0:
        raise unknown("class", name, classes)
    return int(number)


def describe_surprises(found: Counter[tuple[str, str]]) -> list[str]:
    """One sentence for each kind of surprise."""
    sentences = []
    for kind in dict.fromkeys(kind for kind, _ in found):
        counts = {name: count for (what, name), count in found.items() if what == kind}
        total = sum(counts.values())
        columns = listed(f"{name} ({count:,})" for name, count in counts.items())
        sentences.append(f"{total:,} {'value was' if total == 1 else 'values were'} {kind}: {columns}.")
    return sentences


def fold_one_hot(flags: pd.DataFrame, levels: list[str]) -> "pd.Series[Any]":
    """Columns of zeros and ones as one column of levels. A row with no 1 is missing."""
    values = flags.to_numpy(np.float32, na_value=0.0)
    ones = (values == 1).sum(1)
    wrong = (ones > 1) | (ones != (values != 0).sum(1))
    if wrong.any():
        raise VotenError(
            f"The columns {flags.columns[0]} to {flags.columns[-1]} may hold one 1 a row and otherwise 0, "
            f"but data row {flags.index[wrong][0] + 1:,} does not."
        )
    codes = np.where(ones == 1, values.argmax(1), -1)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(levels)), index=flags.index)


def natural_order(text: str) -> tuple[bool, Decimal | str]:
    """A sort key: numbers first and by size, then words."""
    meaning = _meaning(text)
    return isinstance(meaning, str), meaning


def _meaning(text: str) -> Decimal | str:
    """What stays the same when a spreadsheet saves a level again: `1` as `1.0`, `True` as `TRUE`."""
    with suppress(InvalidOperation):
        if (number := Decimal(text)).is_finite():
            return number
    return normalize("NFC", text).strip().casefold()


def _look_up(column: "pd.Series[Any]", numbers: dict[str, int]) -> NDArray[np.float32]:
    codes, distinct = pd.factorize(column)
    loose: dict[Decimal | str, float] = dict.fromkeys(MISSING_WORDS, np.nan)
    loose |= {_meaning(text): number for text, number in numbers.items()}
    found = [numbers.get(text, loose.get(_meaning(text), UNSEEN)) for text in map(str, distinct)]
    return np.array([*found, np.nan], np.float32)[codes]


def _single_precision(column: "pd.Series[Any]") -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return column.to_numpy(np.float32, na_value=np.nan)
