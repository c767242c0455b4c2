"""The exports in their real runtimes, as a user would run them. Each gives a frame, with NaN for no prediction."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal

import duckdb
import onnxruntime
import pandas as pd
import psycopg
import pytest

ENGINES = ["sqlite", "duckdb", "postgres"]
TYPES = {
    bool: "BOOLEAN",
    int: "BIGINT",
    float: "DOUBLE PRECISION",
    Decimal: "DECIMAL(24, 2)",
    datetime: "TIMESTAMP",
    timedelta: "INTERVAL",
    str: "TEXT",
}
BARE_PYTHON = """
import json, runpy, sys
predict = runpy.run_path(sys.argv[1])["predict"]
def answer(row):
    try:
        return predict(row)
    except ValueError:
        return {}
print(json.dumps(list(map(answer, json.load(sys.stdin)))))
"""


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def connect(engine):
    if engine != "postgres":
        return sqlite3.connect(":memory:") if engine == "sqlite" else duckdb.connect(config={"threads": 1})
    if not (address := os.environ.get("VOTEN_TEST_POSTGRES")):
        pytest.skip("set VOTEN_TEST_POSTGRES to a server's address, or run under .ci/with-postgres")
    return psycopg.connect(address)


def plain_cells(column):
    cells = column.astype(object).where(column.notna(), None)
    convert = {pd.Timestamp: pd.Timestamp.to_pydatetime, pd.Timedelta: pd.Timedelta.to_pytimedelta}
    return [convert[type(x)](x) if type(x) in convert else x for x in cells]


def in_database(engine, path, frame, table="input", settings=(), types=()):
    """Each column has the type of its cells, unless `types` has another. The query must keep the column `id`."""
    columns, declared = {name: plain_cells(x) for name, x in frame.assign(id=range(len(frame))).items()}, {}
    for name, cells in columns.items():
        first = next((x for x in cells if x is not None), "")
        declared[name] = TYPES[type(first)] + "TZ" * bool(getattr(first, "tzinfo", None))
        if engine == "sqlite" and isinstance(first, Decimal | datetime | timedelta):
            columns[name] = [None if x is None else str(x) for x in cells]
    definitions = ", ".join(f"{quoted(name)} {kind}" for name, kind in (declared | dict(types)).items())
    row = "(" + ", ".join(["%s" if engine == "postgres" else "?"] * len(columns)) + ")"
    with closing(connect(engine)) as database:
        database.execute(f"CREATE TEMPORARY TABLE {quoted(table)} ({definitions})")
        cells = [cell for own in zip(*columns.values(), strict=True) for cell in own]
        database.execute(f"INSERT INTO {quoted(table)} VALUES {', '.join([row] * len(frame))}", cells)
        for setting in settings:
            database.execute(f"SET {setting}")
        found = database.execute(path.read_text("utf-8"))
        found = pd.DataFrame(found.fetchall(), columns=[column[0] for column in found.description])
    return found.sort_values("id").drop(columns="id").reset_index(drop=True)


def in_onnxruntime(path, frame, numbers=None):
    """The inputs that are doubles come from `numbers`, if it is given. A duration counts hours."""
    session, feed = onnxruntime.InferenceSession(path), {}
    for given in session.get_inputs():
        name = given.name.removesuffix("_")
        if given.type == "tensor(string)":
            feed[given.name] = frame[name].astype("str").to_numpy(object, na_value="")
        else:
            cells = (frame if numbers is None else numbers)[name]
            feed[given.name] = (cells.dt.total_seconds() / 3600 if cells.dtype.kind == "m" else cells).to_numpy(float)
    found = dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))
    return pd.DataFrame(found).replace({"prediction": {"": None}})


def in_bare_python(path, frame):
    rows = [dict(zip(frame, x, strict=True)) for x in zip(*(plain_cells(frame[x]) for x in frame), strict=True)]
    command = [sys.executable, "-I", "-S", "-c", BARE_PYTHON, path]  # -S: no installed package can be imported
    done = subprocess.run(command, input=json.dumps(rows, default=str), stdout=subprocess.PIPE, text=True, check=True)
    return pd.DataFrame(json.loads(done.stdout))
