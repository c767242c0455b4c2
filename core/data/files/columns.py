"""Deciding what each column of a user's table is."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from voten.data.encoding import MISSING_WORDS, TRUTH, Decision
from voten.data.files.dates import is_date
from voten.data.files.numbers import is_number, tidied
from voten.data.files.tables import as_text

Groups = dict[str, dict[str, str]]  # feature -> one-hot column -> level

MOSTLY = 0.9  # of a column's cells: the others are then strays
ENOUGH_ROWS = 20  # to tell that values do not repeat
FEW_VALUES = 20  # whole numbers up to so many are classes, if they are the target
ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z](Id|ID)$|^(?i:id)[\W_]|^(?i:index|key)$")
ROW_NUMBERS = re.compile(r"Unnamed: \d+|__index_level_\d+__")  # as pandas names them


def decide(name: str, cells: "pd.Series[Any]", missing: Sequence[str] = ()) -> Decision:
    """Numbers with a few stray words are still numeric: reading them then names the strays."""
    if ROW_NUMBERS.fullmatch(name):
        return Decision(name, "left out", "row numbers")
    typed = pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells)
    counts = (cells if typed else as_text(cells)).value_counts()
    if len(counts) + (counts.sum() < len(cells)) < 2:
        return Decision(name, "left out", "constant" if len(counts) else "empty")
    if isinstance(cells.dtype, pd.CategoricalDtype) and counts.sum() > len(counts):
        return Decision(name, "categorical")
    if typed:
        values = counts.index.to_numpy(np.float64)
        return _decide_numbers(name, values[np.isfinite(values)], int(counts.sum()), len(cells))

    text = pd.Series(counts.index, dtype="str")
    known = ~text.str.lower().isin([*MISSING_WORDS, *(word.lower() for word in missing)]).to_numpy()
    text, weights = text[known], counts.to_numpy()[known]
    if len(text) < 2 and (len(counts) > 1 or not len(text)):  # all that varies is a word such as NA
        return Decision(name, "categorical") if len(counts) > 1 else Decision(name, "left out", "empty")
    if set(text.str.lower()) <= set(TRUTH) and text.str.lower().map(TRUTH).nunique() == 2:
        return Decision(name, "boolean")
    tidy = tidied(text, missing)
    numbers = is_number(tidy).to_numpy()
    share = np.average(numbers, weights=weights)
    if np.average(is_date(text), weights=weights) >= MOSTLY:
        return Decision(name, "date")
    coded = tidy.str.fullmatch(r"0\d+|\d{16,}", na=False).any() and not tidy.str.contains("[.,]", na=False).any()
    if not coded and (share >= MOSTLY or (share >= 0.5 and (~numbers).sum() <= 3 and numbers.sum() > 10)):
        values = pd.to_numeric(tidy[numbers], errors="coerce").to_numpy(np.float64)
        return _decide_numbers(name, values, int(weights.sum()), len(cells))
    if weights.sum() >= ENOUGH_ROWS and len(text) >= 0.5 * weights.sum():
        if np.average(text.str.count(r"\s"), weights=weights) >= 3:
            return Decision(name, "left out", "free text")
        if len(text) >= MOSTLY * weights.sum():
            return Decision(name, "left out", "an id or a name: nearly every row has its own")
    return Decision(name, "categorical", "codes" if coded else "numbers mixed with words" if share >= 0.5 else "")


def _decide_numbers(name: str, distinct: Any, known: int, rows: int) -> Decision:
    if set(distinct) == {0, 1}:
        return Decision(name, "boolean")
    if len(distinct) and (distinct == distinct.round()).all():
        counter = len(distinct) == rows >= ENOUGH_ROWS and np.ptp(distinct) == rows - 1 and distinct.min() in (0, 1)
        if counter or (ID_NAME.search(name) and len(distinct) >= MOSTLY * known):
            return Decision(name, "left out", "an id: nearly every row has its own")
        if ID_NAME.search(name):
            return Decision(name, "categorical", "codes")
    return Decision(name, "numeric")


def is_continuous(cells: "pd.Series[Any]", missing: Sequence[str]) -> bool:
    """Whether a target is a quantity: numbers with fractions, or with too many values to be classes."""
    if decide("", cells, missing).kind in ("categorical", "boolean", "date"):
        return False
    tidy = tidied(as_text(cells), missing).dropna()
    distinct = pd.Series(tidy.unique(), dtype="str")
    if len(distinct) <= 2 or is_number(tidy).mean() < 0.5 or distinct.str.fullmatch(r"\d{16,}").any():
        return False
    fractions = distinct.str.contains(r"[.,]\d*[1-9]").any()
    return bool(fractions or len(distinct) > min(FEW_VALUES, len(tidy) / 2))


def one_hot_groups(flags: pd.DataFrame, taken: set[str]) -> Groups:
    """Groups of boolean columns that share a prefix and are never true together."""
    by_prefix: Groups = defaultdict(dict)
    for column in map(str, flags.columns):
        for gap in re.finditer(r"[_=.: -]+|(?<=[^\W\d_])(?=\d+$)", column):
            if gap.start() and gap.end() < len(column):
                by_prefix[column[: gap.start()]][column] = column[gap.end() :]
    groups: Groups = {}
    used: set[str] = set()
    for prefix, members in sorted(by_prefix.items(), key=lambda item: (-len(item[1]), -len(item[0]))):
        if len(set(members.values())) < max(2, len(members)) or prefix in taken or used & set(members):
            continue
        own = flags[list(members)].to_numpy()
        ones, shares = own.sum(1), own.mean(0)
        # Where some rows have no 1, flags that are merely rare could be apart by chance.
        clashes_by_chance = len(own) * (shares.sum() ** 2 - np.square(shares).sum()) / 2
        if ones.max() == 1 and (ones.min() == 1 or clashes_by_chance > 10):
            groups[prefix] = members
            used |= set(members)
    return groups
