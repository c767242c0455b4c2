"""Raw rows on which to try an export: the run's own sample, turned back into cells."""

from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from voten.columns.readers import UNSEEN
from voten.data.encoding import Encoding, Feature
from voten.metrics import Array


def raw_cells(encoding: Encoding, values: Array, exposures: Array | None) -> pd.DataFrame:
    """A time comes as its number. Two more rows have every value missing, and every level new."""
    levels = np.array([feature.kind == "categorical" for feature in encoding.features], bool)
    values = np.vstack([values, np.full_like(values[0], np.nan), np.where(levels, np.float32(UNSEEN), values[0])])
    cells: dict[str, Any] = {}
    dates: dict[str, dict[str, Array]] = {}
    for feature, column in zip(encoding.features, values.T, strict=True):
        if feature.date:
            dates.setdefault(feature.date.column, {})[feature.date.part] = column
        elif feature.kind == "numeric":
            cells[feature.name] = _numbers(feature, column)
        else:
            texts = np.array([None if np.isnan(x) else feature.show(x) for x in column], object)
            flags = {member: (texts == level).astype(float) for member, level in feature.one_hot.items()}
            cells |= flags or {feature.name: texts}
    cells |= {column: [_date(row) for _, row in pd.DataFrame(parts).iterrows()] for column, parts in dates.items()}
    if encoding.exposure:
        cells[encoding.exposure] = np.resize(1.0 if exposures is None else exposures, len(values)).astype(float)
    return pd.DataFrame(cells, range(len(values)))


def _numbers(feature: Feature, column: Array) -> Array:
    numbers = column.astype(np.float64) + feature.offset
    for code, encoded in zip(feature.special, feature.codes, strict=True):
        numbers[column == encoded] = code
    return numbers


def _date(parts: "pd.Series[float]") -> str | None:
    """One with these parts. If the day is not among them, it varies with the weekday."""
    if parts.isna().any():
        return None
    days = parts["day"] - 1 if "day" in parts else abs(parts.get("weekday", 0.0))
    month = datetime(int(parts.get("year", 2001)), int(parts.get("month", 1)), 1)
    return str(month + timedelta(days=float(days), hours=float(parts.get("hour", 0))))
