"""The readers, for whole columns at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voten.columns.readers import Level, Number, OneHot, Reader, cell_of
from voten.errors import VotenError

Array = NDArray[Any]


class Columns(dict[Any, Any]):
    """A frame of pandas, polars or Arrow, or a dict of sequences, by column."""

    def __init__(self, frame: Any) -> None:
        names = getattr(frame, "column_names", None) or getattr(frame, "columns", None)
        if names is None and not hasattr(frame, "keys"):
            raise VotenError(f"Give a data frame or a dict of columns, not a {type(frame).__name__}.")
        super().__init__({name: frame[name] for name in (frame if names is None else names)})
        if any(isinstance(cells, str) or not hasattr(cells, "__len__") for cells in self.values()):
            raise VotenError("Give a list of cells for each column. `predict` takes a single row.")
        if len(lengths := {len(cells) for cells in self.values()}) > 1:
            raise VotenError(f"The columns differ in length, from {min(lengths):,} to {max(lengths):,}.")
        self.rows: int = lengths.pop() if lengths else 0


def read_column(reader: Reader, columns: Columns) -> Array:
    if isinstance(reader, OneHot) and reader.comes_spread(columns):
        flags = np.nan_to_num([read_column(flag, columns) for flag in reader.flags])
        if ((ones := (flags == 1).sum(0)) > 1).any() or (ones != (flags != 0).sum(0)).any():
            raise reader.refusal()
        return np.where(ones, np.take([reader.read(x) for x in reader.members.values()], flags.argmax(0)), np.nan)
    return read_cells(reader, cell_of(columns, reader.column))


def read_cells(reader: Reader, column: Any) -> Array:
    cells = _as_array(column, exact=isinstance(reader, Level))
    if cells.ndim != 1:
        raise VotenError(f"The column '{reader.column}' must be there once, with one cell a row.")
    if cells.dtype.kind in "biuf" and type(reader) is Number:
        with np.errstate(over="ignore"):
            values = ((numbers := cells.astype(np.float64)) - reader.offset).astype(np.float32)
        for code, encoded in reader.codes.items():
            values[numbers == code] = encoded
        return values
    if cells.dtype != object:
        distinct, places = np.unique(cells, return_inverse=True)
        plain = distinct.astype(f"{cells.dtype.kind}8[us]").tolist() if cells.dtype.kind in "mM" else distinct
        return np.array([reader.read(cell) for cell in plain])[places]
    known: dict[Any, float] = {}

    def read(cell: Any) -> float:
        if (kind := type(cell)) not in (str, int, float):  # equal cells of other types may be spelled differently
            return reader.read(cell)
        if (key := cell if kind is str else (kind, cell)) not in known:
            known[key] = reader.read(cell)
        return known[key]

    return np.array([known[cell] if type(cell) is str and cell in known else read(cell) for cell in cells])


def _as_array(cells: Any, *, exact: bool) -> Array:
    """NumPy would make text of a list of mixed types, drop zones, and make floats of `exact` numbers with gaps."""
    kind = getattr(cells, "dtype", getattr(cells, "type", None))
    zoned = getattr(kind, "tz", None) or getattr(kind, "time_zone", None)
    if not isinstance(kind, np.dtype | None) and (exact or zoned or hasattr(kind, "index_type")):
        cells = cells.to_pylist() if hasattr(cells, "to_pylist") else getattr(cells, "to_list", lambda: list(cells))()
    return np.array(cells, object) if isinstance(cells, list | tuple) else np.asarray(cells)
