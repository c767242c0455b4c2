"""Running an export as its users will. Each function gives the predictions by runtime, for those installed.

A row without a prediction has NaN.
"""

import math
import sqlite3
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from voten.columns.readers import Number, is_blank
from voten.errors import VotenError
from voten.export.inputs import input_names, inputs, output_names
from voten.export.sql_text import identifier
from voten.runs.portable import Portable

Results = dict[str, pd.DataFrame]
CHECKED_TABLE = "input"


def in_python(content: bytes, model: Portable, cells: pd.DataFrame) -> Results:
    namespace: dict[str, Any] = {}
    exec(content, namespace)

    def answer(row: dict[Any, Any]) -> dict[str, Any]:
        try:
            return dict(namespace["predict"](row))
        except ValueError:
            return {}

    rows = [dict(zip(cells, row, strict=True)) for row in cells.to_numpy(object)]
    return {"Python": pd.DataFrame(map(answer, rows), columns=output_names(model))}


def in_onnxruntime(content: bytes, model: Portable, cells: pd.DataFrame) -> Results:
    """The graph takes numbers as doubles, so a row with a cell that is no number never reaches it."""
    if not find_spec("onnxruntime"):
        return {}
    import onnxruntime

    session, names = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]), input_names(model)
    feed, reaches = {}, np.ones(len(cells), bool)
    for column, reader in inputs(model).items():
        if not isinstance(reader, Number):
            feed[names[column]] = np.array(["" if is_blank(x) else str(x) for x in cells[column]], object)
            continue
        feed[names[column]] = numbers = np.full(len(cells), math.nan)
        for row, cell in enumerate(cells[column]):
            try:
                numbers[row] = reader.value_of(cell)
            except VotenError:
                reaches[row] = False
    found = pd.DataFrame(dict(zip(output_names(model), session.run(output_names(model), feed), strict=True)))
    return {"onnxruntime": found[reaches].reindex(found.index)}


def in_sqlite(content: bytes, model: Portable, cells: pd.DataFrame) -> Results:
    """`cells` has the query's own names, and last the column that it keeps, which numbers the rows."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("WITH one AS MATERIALIZED (SELECT EXP(0)) SELECT * FROM one")
        except sqlite3.OperationalError:  # too old, or built without mathematics
            return {}
        database.execute(f"CREATE TABLE {CHECKED_TABLE} ({', '.join(map(identifier, cells.columns))})")
        rows = [list(map(_stored, row)) for row in cells.to_numpy(object)]
        database.executemany(f"INSERT INTO {CHECKED_TABLE} VALUES ({', '.join('?' * cells.shape[1])})", rows)
        found = sorted(database.execute(content.decode()), key=lambda row: row[-1])
        return {"SQLite": pd.DataFrame([row[:-1] for row in found], columns=output_names(model))}


def _stored(cell: Any) -> float | str | None:
    if is_blank(cell):
        return None
    return cell if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 2**63) else str(cell)
