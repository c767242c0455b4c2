"""Running an export as its users will. Each function gives the predictions' columns by runtime, for those installed."""

import sqlite3
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from voten.columns.readers import Number
from voten.export.inputs import input_names, inputs
from voten.export.sql_text import identifier
from voten.scorer.loading import Model

Results = dict[str, pd.DataFrame]
CHECKED_TABLE = "input"


def in_python(content: bytes, cells: pd.DataFrame) -> Results:
    namespace: dict[str, Any] = {}
    exec(content, namespace)
    return {"Python": pd.DataFrame([namespace["predict"](dict(row)) for _, row in cells.iterrows()])}


def in_onnxruntime(content: bytes, model: Model, cells: pd.DataFrame) -> Results:
    if not find_spec("onnxruntime"):
        return {}
    import onnxruntime

    session, names = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"]), input_names(model)
    feed = {
        names[column]: cells[column].to_numpy(np.float64)
        if isinstance(reader, Number)
        else cells[column].to_numpy(object, na_value="")
        for column, reader in inputs(model).items()
    }
    outputs = [output.name for output in session.get_outputs()]
    return {"onnxruntime": pd.DataFrame(dict(zip(outputs, session.run(outputs, feed), strict=True)))}


def in_sqlite(content: bytes, cells: pd.DataFrame) -> Results:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("WITH one AS MATERIALIZED (SELECT EXP(0)) SELECT * FROM one")
        except sqlite3.OperationalError:  # too old, or built without mathematics
            return {}
        database.execute(f"CREATE TABLE {CHECKED_TABLE} ({', '.join(map(identifier, cells.columns))})")
        rows = cells.astype(object).where(cells.notna(), None).to_numpy().tolist()
        database.executemany(f"INSERT INTO {CHECKED_TABLE} VALUES ({', '.join('?' * cells.shape[1])})", rows)
        found = database.execute(content.decode())
        return {"SQLite": pd.DataFrame(found.fetchall(), columns=[column[0] for column in found.description])}
