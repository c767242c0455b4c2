"""The readers, for whole columns at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voten.columns.readers import Number, OneHot, Reader, cell_of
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
    cells = _as_array(cell_of(columns, reader.column))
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
    known = {text: reader.read(text) for text in {cell for cell in cells if type(cell) is str}}
    return np.array([known[cell] if type(cell) is str else reader.read(cell) for cell in cells])


def _as_array(cells: Any) -> Array:
    """NumPy would make floats of whole numbers with gaps, and text of a list of mixed types."""
    if isinstance(cells, list | tuple):
        return np.array(cells, object)
    return np.asarray(cells)
