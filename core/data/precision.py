"""Keeping numbers apart in single precision, which holds about seven digits."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NEAR, FAR = 4, 10_000  # times the spread: nearer to 0 an offset gains nothing, and further out it is always worth it
ROUNDING = 1e-14  # of a value: 13.4 and 13.399999999999999 are one number, computed in two ways


def single_precision(column: "pd.Series[Any]", offset: float = 0.0) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return (column.to_numpy(np.float64, na_value=np.nan) - offset).astype(np.float32)


def with_offset(values: NDArray[Any], offset: float) -> NDArray[Any]:
    """In double precision, if there is an offset to put back."""
    return values.astype(np.float64) + offset if offset else values


def offset_for(column: "pd.Series[Any]") -> float:
    """A round number to take from all values, if their size would crowd out their differences. Otherwise 0."""
    distinct = _distinct(column)
    if len(distinct) < 2:
        return 0.0
    middle = float(np.quantile(distinct, 0.5, method="higher"))
    gaps = np.abs(distinct - middle)
    spread = float(np.quantile(gaps[gaps > 0], 0.5, method="lower"))  # which a stray 0 does not widen
    if abs(middle) > FAR * spread or (abs(middle) > NEAR * spread and _some_merge(distinct)):
        offset = round(middle, -math.floor(math.log10(spread)))
        return offset if share_apart(column, offset) >= share_apart(column) else 0.0
    return 0.0


def share_apart(column: "pd.Series[Any]", offset: float = 0.0) -> float:
    """Of the distinct values, the share that stay distinct."""
    distinct = pd.Series(_distinct(column))
    return len(np.unique(single_precision(distinct, offset))) / len(distinct) if len(distinct) else 1.0


def _some_merge(distinct: NDArray[np.float64]) -> bool:
    narrow = single_precision(pd.Series(distinct))
    return bool(((narrow[1:] == narrow[:-1]) & (np.diff(distinct) > ROUNDING * np.abs(distinct[1:]))).any())


def _distinct(column: "pd.Series[Any]") -> NDArray[np.float64]:
    values = np.unique(column.to_numpy(np.float64, na_value=np.nan))
    return np.asarray(values[np.isfinite(values)])
