"""Each export in its real runtimes, against `voten predict`."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pytest

from awkward import FLAGS, QUOTED, assert_same, new_rows, predicted
from voten.export import sql, sql_reading

FORMAT_1 = Path(__file__).parents[1] / "saved_runs" / "format1"
SQL_TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_hours(frame):
    return frame.assign(wait=frame.wait.dt.total_seconds() / 3600) if "wait" in frame else frame


def in_database(connection, mark, path, frame, table="input"):
    frame = in_hours(frame).assign(id=range(len(frame)))
    types = ", ".join(f"{quoted(name)} {SQL_TYPES.get(cells.dtype.kind, 'TEXT')}" for name, cells in frame.items())
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("datetime"), "str"))
    with closing(connection):
        connection.execute(f"CREATE TEMPORARY TABLE {quoted(table)} ({types})")
        for row in frame.astype(object).where(frame.notna(), None).to_numpy().tolist():
            connection.execute(f"INSERT INTO {quoted(table)} VALUES ({', '.join([mark] * len(row))})", row)
        found = connection.execute(path.read_text("utf-8"))
        found = pd.DataFrame(found.fetchall(), columns=[column[0] for column in found.description])
    return found.sort_values("id").drop(columns="id")


def postgres():
    if not (address := os.environ.get("VOTEN_TEST_POSTGRES")):
        pytest.skip("set VOTEN_TEST_POSTGRES to a server's address, or run under .ci/with-postgres")
    return psycopg.connect(address)


def in_onnxruntime(path, frame):
    session, frame = onnxruntime.InferenceSession(path), in_hours(frame)
    feed = {}
    for given in session.get_inputs():
        cells = frame[given.name.removesuffix("_")]
        text = cells.astype("str").to_numpy(object, na_value="")
        feed[given.name] = text if given.type == "tensor(string)" else cells.to_numpy(float)
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


def in_bare_python(path, frame):
    program = "import json, runpy, sys; f = runpy.run_path(sys.argv[1])['predict']"
    program += "; print(json.dumps([f(row) for row in json.load(sys.stdin)]))"
    rows = json.dumps(frame.to_dict("records"), default=str)
    command = [sys.executable, "-I", "-S", "-c", program, path]  # -S: no installed package can be imported
    return json.loads(subprocess.run(command, input=rows, stdout=subprocess.PIPE, text=True, check=True).stdout)


RUNTIMES = {
    "sqlite": ("sql", lambda *given: in_database(sqlite3.connect(":memory:"), "?", *given)),
    "duckdb": ("sql", lambda *given: in_database(duckdb.connect(), "?", *given)),
    "postgres": ("sql", lambda *given: in_database(postgres(), "%s", *given)),
    "onnxruntime": ("onnx", in_onnxruntime),
    "python": ("python", in_bare_python),
}


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
def exported(voten, made):
    """Exports a run for a runtime, once for each form, and gives a function from rows to predictions."""

    def export(runtime, folder, *options):
        form, run = RUNTIMES[runtime]
        if (key := (form, folder, options)) not in made:
            keep = ["--keep", "id"] if form == "sql" else []
            record = voten.json("export", folder, "--to", form, "--output", "model", *keep, *options)
            assert 0 <= record["largest_difference"] < 1e-6
            made[key] = Path(record["output"]).absolute()
        return lambda *given: run(made[key], *given)

    return export


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", ["binary glass", "multiclass", "quantity", "counts", "multiclass glass pruned"])
def test_an_export_predicts_what_the_command_writes(awkward, exported, runtime, name):
    assert_same(exported(runtime, awkward(name))(new_rows()), predicted(awkward(name), new_rows()))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_threshold(awkward, exported, runtime):
    folder, rows = awkward("binary glass"), new_rows()
    assert_same(exported(runtime, folder, "--threshold", 0.9)(rows), predicted(folder, rows, "--threshold", 0.9))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_run_of_format_1(exported, runtime):
    rows = pd.read_csv(FORMAT_1 / "rows.csv", na_values="?", parse_dates=["joined"], dayfirst=True)
    assert_same(exported(runtime, FORMAT_1 / "pruned")(rows), predicted(FORMAT_1 / "pruned", rows))


@pytest.mark.parametrize("runtime", ["sqlite", "duckdb", "postgres"])
def test_a_table_of_text_as_a_csv_import_leaves_it(awkward, exported, runtime):
    rows = new_rows()
    text = rows.astype(dict.fromkeys(rows.columns.drop("wait"), "str")).fillna({QUOTED: "", "when": "NA", "t0": " "})
    assert_same(exported(runtime, awkward("binary glass"))(text), predicted(awkward("binary glass"), rows))


@pytest.mark.parametrize("runtime", ["sqlite", "duckdb", "postgres", "onnxruntime"])
def test_a_row_that_cannot_be_read_gets_no_prediction(awkward, exported, runtime):
    rows = new_rows()[10:18].reset_index(drop=True).astype({"when": "str", "age": "str"})
    rows.loc[0, "when"], rows.loc[1, "when"], rows.loc[2, FLAGS] = "31/03/2024", "2024-03-31 02:00 PM", 1
    rows.loc[3, "years"], rows.loc[4, "years"] = 0, np.nan
    unread = [0, 1, 2, 3, 4]
    if runtime != "onnxruntime":  # whose numbers are typed
        rows.loc[5, "age"], unread = "$1,200", [*unread, 5]
    found = pd.DataFrame(exported(runtime, awkward("counts"))(rows))
    assert found.index[found.prediction.isna()].tolist() == unread
    found = pd.DataFrame(exported(runtime, awkward("binary glass"))(rows[:2]))
    assert found.prediction.fillna("").tolist() == ["", ""]
    assert found.drop(columns="prediction").isna().all(axis=None)


def test_onnx_has_standard_operators_and_takes_any_number_of_rows(awkward, exported, made):
    predict = exported("onnxruntime", awkward("binary glass"))
    assert [len(predict(new_rows()[:count])["prediction"]) for count in (0, 1)] == [0, 1]
    model = onnx.load(made["onnx", awkward("binary glass"), ()], "protobuf")
    assert {node.domain for node in model.graph.node} == {"", "ai.onnx.ml"}
    assert "'prediction' is the input 'prediction_'" in model.doc_string
    assert "Doubles that count hours, with NaN for a missing value: 'wait'" in model.doc_string


def test_a_table_of_any_name(awkward, exported):
    name, folder = 'my "table"; --', awkward("binary glass")
    assert_same(exported("sqlite", folder, "--table", f"temp.{name}")(new_rows(), name), predicted(folder, new_rows()))


def test_an_absent_column_is_an_error_in_sqlite(awkward, exported):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        exported("sqlite", awkward("binary glass"))(new_rows().drop(columns="t0"))


def test_postgres_plans_too_little_work_to_compile_the_query(awkward, exported, made):
    exported("postgres", awkward("binary glass"))
    columns = ", ".join(f"1 AS {quoted(name)}" for name in [*new_rows(), "id"])
    with postgres() as database:
        database.execute(f"CREATE TEMPORARY TABLE input AS SELECT {columns} FROM generate_series(1, 100000)")
        database.execute("ANALYZE input")
        query = made["sql", awkward("binary glass"), ()].read_text("utf-8")
        [[[plan]]] = database.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchall()
        assert plan["Plan"]["Total Cost"] < float(database.execute("SHOW jit_above_cost").fetchone()[0])


def test_an_export_that_fails_its_check_is_not_written(voten, awkward, monkeypatch):
    monkeypatch.setattr(sql_reading, "SPLITTER", 2**40 + 1)
    message = voten.refuses("export", awkward("binary glass"), "--to", "sql", "--output", "model.sql")
    assert "differs from the run" in message
    assert not Path("model.sql").exists()


def test_without_its_runtime_an_export_says_that_it_is_unchecked(voten, awkward, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    words = "export", awkward("binary glass"), "--to", "onnx", "--output", "model.onnx"
    assert voten.json(*words)["largest_difference"] is None
    assert "unchecked, since onnxruntime is not installed" in voten(*words).out
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "voten[onnx]" in voten.refuses(*words)


def test_refusals_name_their_cause(voten, awkward, monkeypatch):
    folder = awkward("binary glass")
    for words, message in [
        ([FORMAT_1 / "direct", "--to", "python"], "direct engine"),
        ([FORMAT_1 / "forest", "--to", "python"], "needs a voting network"),
        ([folder, "--to", "onnx", "--keep", "id"], "belong to --to sql"),
        ([folder, "--to", "sql", "--keep", "prediction"], "the predictions use that name"),
        ([awkward("counts"), "--to", "sql", "--threshold", 0.5], "for two classes"),
    ]:
        assert message in voten.refuses("export", *words, "--output", "model")
    assert "part of" in voten.refuses("export", folder, "--to", "sql", "--output", folder / "encoding.json")
    for limit in ("MOST_VOTES", "MOST_COLUMNS"):
        with monkeypatch.context() as patch:
            patch.setattr(sql, limit, 10)
            assert "voten prune" in voten.refuses("export", folder, "--to", "sql", "--output", "model")
    assert not Path("model").exists()
