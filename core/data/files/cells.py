"""The readers of single cells, put to the columns of a table."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from voten.columns.readers import Level, Number, Reader
from voten.data.files.tables import as_text, as_written
from voten.errors import VotenError

SAMPLE = 5000  # cells that tell what a column is

AnyReader = TypeVar("AnyReader", bound=Reader)


def values_of(reader: Reader, cells: "pd.Series[Any]", kind: pa.DataType) -> tuple["pd.Series[Any]", "pd.Series[Any]"]:
    """Each cell's value, read once for each distinct text; and the cells that were refused, which have none."""
    codes, distinct = pd.factorize(as_written(cells))
    values, refused = [], []
    for code, cell in enumerate(distinct.tolist()):
        try:
            values.append(reader.value_of(cell))
        except VotenError:
            values.append(None)
            refused.append(code)
    found = pa.array([*values, None], kind).to_numpy(zero_copy_only=False)[codes]
    return pd.Series(found, cells.index, name=cells.name), cells[np.isin(codes, refused)]


def strictly(reader: AnyReader, strict: bool = True) -> AnyReader:
    reader.strict = strict
    return reader


def sample_of(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    known = cells.dropna()
    return known.iloc[:: max(1, len(known) // SAMPLE)]


def without_missing(cells: "pd.Series[Any]", words: Sequence[str], *, by_value: bool = True) -> "pd.Series[Any]":
    """A column of any kind, without the user's words for a missing value. `by_value`, -200 is also -200.0."""
    if not words:
        return cells
    if cells.dtype.kind in "iuf":
        absent = cells.astype("float64").isin(list(Number("", words).codes))
        return (cells if cells.dtype.kind == "f" else cells.convert_dtypes()).mask(absent)
    text, reader = as_text(cells), Level("", words)
    distinct = text.dropna().unique().tolist()
    found = [x for x in distinct if (reader.means_missing(x) if by_value else x.lower() in reader.missing_words)]
    return cells.mask(text.isin(found)) if found else cells
