"""What is particular to the exports. `test_agreement.py` holds their answers to those of `voten predict`."""

import sqlite3
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from runtimes import ENGINES, connect, in_bare_python, in_database, in_onnxruntime, quoted

from awkward import assert_same, new_rows, predicted
from voten import VotenClassifier
from voten.export import sql, sql_numbers, sql_reading

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMAT_1 = Path(__file__).parents[1] / "saved_runs" / "format1"
RUNTIMES = {"sql": lambda *given: in_database("sqlite", *given), "onnx": in_onnxruntime, "python": in_bare_python}


@pytest.fixture
def exported(voten):
    def export(form, folder, *options):
        keep = ["--keep", "id"] if form == "sql" else []
        record = voten.json("export", folder, "--to", form, "--output", "model", *keep, *options)
        assert 0 <= record["largest_difference"] < 1e-6
        return Path(record["output"])

    return export


@pytest.mark.parametrize("form", RUNTIMES)
def test_a_run_of_format_1(exported, form):
    rows = pd.read_csv(FORMAT_1 / "rows.csv", na_values="?", parse_dates=["joined"], dayfirst=True)
    assert_same(RUNTIMES[form](exported(form, FORMAT_1 / "pruned"), rows), predicted(FORMAT_1 / "pruned", rows))


def test_a_query_with_a_threshold_a_table_of_any_name_and_durations_as_numbers(awkward, exported):
    folder, rows, name = awkward("binary glass"), new_rows(), 'my "table"; --'
    path = exported("sql", folder, "--threshold", 0.9, "--table", f"temp.{name}")
    found = in_database("sqlite", path, rows.assign(wait=rows.wait.dt.total_seconds() / 3600), name)
    assert_same(found, predicted(folder, rows, "--threshold", 0.9))
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_database("sqlite", path, rows.drop(columns="t0"), name)


def test_onnx_has_a_threshold_standard_operators_and_any_number_of_rows(awkward, exported):
    path = exported("onnx", folder := awkward("binary glass"), "--threshold", 0.9)
    assert_same(in_onnxruntime(path, new_rows()), predicted(folder, new_rows(), "--threshold", 0.9))
    assert [len(in_onnxruntime(path, new_rows()[:count])) for count in (0, 1)] == [0, 1]
    model = onnx.load(path, "protobuf")
    assert {node.domain for node in model.graph.node} == {"", "ai.onnx.ml"}
    assert "'prediction' is the input 'prediction_'" in model.doc_string
    assert "Doubles that count hours, with NaN for a missing value: 'wait'" in model.doc_string


LONG = "ж" * 32
TWINS = ["t", "T", f"{LONG}1", f"{LONG}2", "text_2", "xmin"]
RENAMED = {"T": "upper", f"{LONG}2": "long", "p_a": "p_lower", "prediction": "class", "xmin": "x_min"}


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(80, len(TWINS))), columns=TWINS)
    model = VotenClassifier(settings={"model": "voten", "model.initial_spread": 1}, hidden=[1], epochs=1)
    return model.fit(rows, ["a", "A"] * 40).save(tmp_path_factory.mktemp("twins") / "run"), rows


def renaming(names):
    return [word for name in names for word in ("--rename", f"{name}={RENAMED[name]}")]


@pytest.mark.parametrize("name", list(RENAMED)[:4])
def test_names_that_sql_takes_for_one_must_be_told_apart(voten, twins, name):
    options = "--keep", "Prediction", *renaming(RENAMED.keys() - {name})
    assert f"--rename '{name}=NAME'" in voten.refuses("export", twins[0], "--to", "sql", "--output", "model", *options)


@pytest.mark.parametrize("engine", ENGINES)
def test_columns_under_other_names_and_under_the_querys_own(exported, twins, engine):
    folder, rows = twins
    path = exported("sql", folder, "--table", "voten_1", "--keep", "Prediction", "--keep", "text_2", *renaming(RENAMED))
    found = in_database(engine, path, rows.rename(columns=RENAMED).assign(Prediction="old"), "voten_1")
    assert_same(found, predicted(folder, rows).rename(columns=RENAMED).assign(Prediction="old", text_2=rows.text_2))


def test_postgres_does_not_read_a_system_column_for_an_absent_one(exported, twins):
    folder, rows = twins
    path = exported("sql", folder, *renaming(RENAMED.keys() - {"xmin"}))
    with pytest.raises(Exception, match="xmin does not exist"):
        in_database("postgres", path, rows.rename(columns=RENAMED))


def test_postgres_plans_too_little_work_to_compile_the_query(awkward, exported):
    columns = ", ".join(f"1 AS {quoted(name)}" for name in [*new_rows(), "id"])
    with connect("postgres") as database:
        database.execute(f"CREATE TEMPORARY TABLE input AS SELECT {columns} FROM generate_series(1, 100000)")
        database.execute("ANALYZE input")
        query = exported("sql", awkward("binary glass")).read_text("utf-8")
        [[[plan]]] = database.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchall()
        assert plan["Plan"]["Total Cost"] < float(database.execute("SHOW jit_above_cost").fetchone()[0])


@pytest.mark.parametrize(
    ("module", "name", "fault"),
    [
        (sql_reading, "SPLITTER", 2**40 + 1),  # rounds too much
        (sql_reading, "SPACES", " "),  # misreads a level with a tab after it
        (sql_numbers, "DIGITS", "'0123456789.'"),  # gives a score for 1.2.3
    ],
)
def test_an_export_that_fails_its_check_is_not_written(voten, awkward, monkeypatch, module, name, fault):
    monkeypatch.setattr(module, name, fault)
    message = voten.refuses("export", awkward("binary glass"), "--to", "sql", "--output", "model.sql")
    assert "differs from the run" in message
    assert not Path("model.sql").exists()


def test_rows_of_the_users_table_that_the_export_cannot_read_are_told(voten):
    days = pd.date_range("2020-01-01", periods=60).strftime("%Y-%m-%d").tolist()
    pd.DataFrame({"day": [*days[:-2], "2020-03.01", "2020-03.02"], "y": range(60)}).to_csv("table.csv", index=False)
    voten("train", "table.csv", "--target", "y", "model.hidden=[1]", "train.epochs=1", "--out", "run")
    assert "no prediction for 2 of 60 rows" in voten("export", "run", "--to", "sql", "--output", "model.sql").err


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
        ([folder, "--to", "sql", "--keep", "prediction"], "would share a name"),
        ([folder, "--to", "sql", "--rename", "agee=years"], "Did you mean 'age'"),
        ([folder, "--to", "sql", "--rename", "age"], "takes a column and its name"),
        ([awkward("counts"), "--to", "sql", "--threshold", 0.5], "for two classes"),
    ]:
        assert message in voten.refuses("export", *words, "--output", "model")
    assert "part of" in voten.refuses("export", folder, "--to", "sql", "--output", folder / "encoding.json")
    for limit in ("MOST_VOTES", "MOST_COLUMNS"):
        with monkeypatch.context() as patch:
            patch.setattr(sql, limit, 10)
            assert "voten prune" in voten.refuses("export", folder, "--to", "sql", "--output", "model")
    assert not Path("model").exists()
