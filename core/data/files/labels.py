"""The target of a user's own table."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from voten.columns.spellings import meaning
from voten.data.encoding import respelled
from voten.data.files.tables import RawTable
from voten.errors import VotenError, listed, unknown
from voten.progress import Progress

MOST_CLASSES = 1000


def with_labels(frame: pd.DataFrame, table: RawTable, target: str, progress: Progress) -> pd.DataFrame:
    labels = frame[target]
    if pd.api.types.is_numeric_dtype(labels):
        absent = ~(labels.abs() < np.finfo(np.float32).max)
    else:  # among words, "None" may be a class
        words = labels.dropna().drop_duplicates()
        known = words[~words.str.lower().isin(["?", "na", "n/a", "#n/a", "nan", "null", "none"])]
        plain = known.str.fullmatch(r"[+-]?[\d.]+").all() or known.str.lower().isin(["true", "false"]).all()
        absent = ~labels.isin(known if plain else words[words != "?"])
    if absent.all():
        raise VotenError(f"No row of {table.name} has a value in '{target}'.")
    if absent.any():
        first = table.where(int(labels.index[absent][0]))
        progress.notice(
            f"{absent.sum():,} rows of {table.name} have no '{target}' and are left out; the first is {first}."
        )
    return frame[~absent]


def class_labels(labels: "pd.Series[Any]", own_rows: int, progress: Progress) -> "pd.Series[Any]":
    """Each spelling in the table's `own_rows` is a class. The test rows, after those, may spell them otherwise."""
    counts = labels[:own_rows].value_counts()
    if len(counts) > MOST_CLASSES:
        raise VotenError(
            f"'{labels.name}' has {len(counts):,} different values. The limit is {MOST_CLASSES:,} classes. "
            "Is it the right column? If it is a quantity, add --task regression."
        )
    if own_rows < len(labels):
        labels = respelled(labels, list(counts.index))
    if len(strange := labels[~labels.isin(counts.index)]):
        raise VotenError(
            f"The test file has a class that training lacks. {unknown('class', strange.iloc[0], counts.index)}"
        )
    spellings = defaultdict(list)
    for name in sorted(counts.index):
        spellings[meaning(name)].append(f"'{name}'")
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        progress.notice(f"These classes are kept apart, though they differ only in spelling: {listed(alike)}.")
    if len(counts) > 1 and len(rare := counts[counts < 3]):
        names = listed(f"{name} ({count})" for name, count in rare.items())
        progress.notice(f"These classes have too few rows to be both learned and scored: {names}.")
    return labels
