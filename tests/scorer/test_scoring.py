"""The scorer against `voten predict` and the estimators, which share with it neither readers nor a forward pass."""

import io
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import voten as package
from awkward import CLASSES, FLAGS, assert_same, new_rows, predicted
from builders import loans
from voten import VotenError
from voten.progress import SILENT
from voten.scorer import load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMAT_1 = Path(__file__).parents[1] / "saved_runs" / "format1"


def one_by_one(scorer, frame, **options):
    return [scorer.predict(row, **options) for row in frame.to_dict("records")]


@pytest.mark.parametrize("name", ["binary", "multiclass glass", "quantity", "counts terms", "binary pruned"])
def test_it_predicts_what_the_command_writes(awkward, name):
    rows, scorer = new_rows(), load(awkward(name))
    expected = predicted(awkward(name), rows)
    assert_same(one_by_one(scorer, rows), expected)
    assert_same(scorer.predict_many(rows), expected)
    text = pd.read_csv(io.StringIO(rows.to_csv(index=False)), dtype=object, keep_default_na=False)
    assert_same(one_by_one(scorer, text), expected)


def test_the_table_has_every_kind_of_feature(awkward):
    encoding = package.load(awkward("quantity")).run_.encoding
    for trait in ("offset", "special", "unmet", "date", "one_hot", "levels"):
        assert any(getattr(feature, trait) for feature in encoding.features), trait
    assert encoding.target_offset
    assert encoding.formats["wait"].unit


@pytest.mark.parametrize("kind", [pl.from_pandas, pa.table, lambda frame: frame.to_dict("list")])
def test_other_frames_give_a_dict_of_arrays(awkward, kind):
    rows, scorer = new_rows(), load(awkward("binary"))
    found = scorer.predict_many(kind(rows))
    assert isinstance(found, dict)
    assert_same(found, scorer.predict_many(rows))


def test_a_frame_keeps_its_index_and_may_be_empty(awkward):
    rows, scorer = new_rows(), load(awkward("binary glass"))
    assert scorer.predict_many(rows[5:2:-1]).index.tolist() == [5, 4, 3]
    assert scorer.predict_many(rows[:0], reasons=1).shape == (0, 4)
    assert scorer.predict(rows.iloc[7]) == scorer.predict(rows.iloc[7].to_dict())


def test_the_threshold_and_an_absent_exposure_act_as_in_the_command(awkward):
    rows, folder = new_rows(), awkward("binary glass")
    expected = predicted(folder, rows, "--threshold", 0.9)
    assert (expected.prediction != predicted(folder, rows).prediction).any()
    assert_same(one_by_one(load(folder, threshold=0.9), rows), expected)
    assert_same(load(folder, threshold=0.9).predict_many(rows), expected)

    rows, folder = rows.drop(columns="years"), awkward("counts")
    assert_same(one_by_one(load(folder), rows), predicted(folder, rows))
    assert_same(load(folder).predict_many(rows), predicted(folder, rows))


def test_a_one_hot_group_may_come_folded_and_names_match_loosely(awkward):
    rows, folder = new_rows()[2:], awkward("binary")
    [group] = [feature for feature in package.load(folder).run_.encoding.features if feature.one_hot]
    folded = rows.drop(columns=FLAGS).assign(**{group.name: rows[FLAGS].idxmax(axis=1).map(group.one_hot)})
    assert_same(one_by_one(load(folder), folded.rename(columns={"age": " AGE"})), predicted(folder, rows))


@pytest.mark.parametrize(("name", "label"), [("binary", None), ("multiclass", CLASSES[2]), ("quantity", None)])
def test_reasons_and_relevance_are_the_engines(awkward, name, label):
    rows, folder = new_rows(), awkward(f"{name} glass")
    scorer, expected = load(folder), predicted(folder, rows, "--reasons", 20, *(["--class", label] if label else []))
    assert_same(scorer.predict_many(rows, reasons=20, label=label), expected)
    assert_same(one_by_one(scorer, rows[:5], reasons=20, label=label), expected[:5])

    found, engine = scorer.relevance_many(rows), package.load(folder).relevance(rows)
    assert_same(found["values"], engine.values, within=1e-4)  # the engine looks up in single precision
    assert_same(
        {key: found[key] for key in ("base", "score")}, pd.DataFrame({"base": engine.base, "score": engine.score})
    )
    assert found["label"].tolist() == engine.label.tolist()
    one = json.loads(json.dumps(scorer.relevance(rows.iloc[9].to_dict())))
    assert one["values"] == pytest.approx(engine.values.iloc[9].to_dict(), abs=1e-4)


def test_a_trained_model_with_features_left_out(credit_model):

    rows, scorer = loans(40, seed=3), load(credit_model.save("run"))
    assert_same(
        scorer.relevance_many(rows, label="good")["values"], credit_model.relevance(rows, label="good").values, 1e-4
    )
    assert_same(scorer.predict_many(rows, reasons=2), predicted("run", rows, "--reasons", 2))


@pytest.mark.parametrize("name", ["table", "pruned", "quantity"])
def test_runs_of_format_1_predict_as_they_did(name):
    rows = pd.read_csv(FORMAT_1 / "rows.csv", dtype=object, keep_default_na=False)
    expected = pd.read_csv(FORMAT_1 / name / "predictions.csv", dtype={"prediction": "str"} if name == "table" else {})
    pd.testing.assert_frame_equal(load(FORMAT_1 / name).predict_many(rows), expected, rtol=1e-4, check_dtype=False)


def test_it_needs_no_other_package_and_no_sample(awkward):
    shutil.copytree(awkward("binary glass"), "run")
    assert not Path("run/sample.safetensors").exists()
    program = """
import json, sys
before = set(sys.modules)
import voten.scorer
row = json.loads(sys.argv[1])
scorer = voten.scorer.load("run")
scorer.predict(row, reasons=1), scorer.predict_many({name: [cell] for name, cell in row.items()})
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    row = json.dumps(new_rows().iloc[9].to_dict(), default=str)
    done = subprocess.run([sys.executable, "-c", program, row], capture_output=True, text=True, check=True)
    assert set(done.stdout.split()) == {"numpy", "safetensors", "voten"}


def test_it_can_be_sent_to_another_process(awkward):
    scorer, row = load(awkward("binary glass")), new_rows().iloc[9].to_dict()
    assert pickle.loads(pickle.dumps(scorer)).predict(row, reasons=2) == scorer.predict(row, reasons=2)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"age": "old"}, "Cannot read 'old' in the column 'age'"),
        ({"when": "2023-02-30"}, "in the column 'when'"),
        ({"wait": 5}, "1:30:00"),
        ({"soil_1": 1, "soil_2": 1}, "one 1 a row"),
        ({"soil_1": 0.5}, "one 1 a row"),
        ({"years": 0}, "must be a number above 0"),
        ({"years": None}, "must be a number above 0"),
    ],
)
def test_a_cell_that_the_command_refuses_is_refused(awkward, cells, message):
    scorer, row = load(awkward("counts")), new_rows().iloc[9].to_dict() | cells
    with pytest.raises(VotenError, match=message):
        scorer.predict(row)
    with pytest.raises(VotenError, match=message):
        scorer.predict_many(pd.DataFrame([row]))


def test_wrong_calls_name_their_cause(awkward):
    rows, layered, glass = new_rows(), load(awkward("binary")), load(awkward("multiclass glass"))
    row = rows.iloc[9].to_dict()
    for call, message in [
        (lambda: layered.predict({}), "needs the column"),
        (lambda: layered.predict(rows), "predict_many"),
        (lambda: layered.predict_many(row), "single row"),
        (lambda: layered.predict_many([row]), "dict of columns"),
        (lambda: layered.predict_many(pd.concat([rows, rows.age], axis=1)), "there once"),
        (lambda: layered.predict(row, reasons=1), "explains glass models"),
        (lambda: glass.predict(row, reasons=1), "label="),
        (lambda: glass.relevance(row, label="unsure"), "Did you mean 'ünsure'"),
        (lambda: load(awkward("multiclass glass"), threshold=0.5), "for two classes"),
        (lambda: load("nowhere"), "not a run"),
        (lambda: load(FORMAT_1 / "direct"), "direct engine"),
        (lambda: load(FORMAT_1 / "forest"), "kind 'trees'"),
    ]:
        with pytest.raises(VotenError, match=message):
            call()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("encoding.json", b'"age"', b'"aged"', "damaged: cannot read encoding.json"),
        ("manifest.json", b'"format_version": 3', b'"format_version": 99', "Upgrade voten"),
        ("manifest.json", b'"finished"', b'"other"', "unfinished"),
    ],
)
def test_a_changed_run_is_refused(awkward, name, old, new, message):
    path = shutil.copytree(awkward("binary"), Path("run")) / name
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(VotenError, match=message):
        load("run")


@pytest.mark.parametrize("name", ["binary", "counts"])
def test_the_estimator_reads_a_few_rows_as_it_reads_many(awkward, name):
    model, rows = package.load(awkward(name)), new_rows()
    assert model.run_.few_rows.read(rows, SILENT)
    many = pd.concat([rows] * 5)
    assert not model.run_.few_rows.read(many, SILENT)
    for part, few in model._rows(rows).arrays().items():
        np.testing.assert_array_equal(few, model._rows(many).arrays()[part][: len(rows)])
    with pytest.warns(UserWarning, match="never saw"):
        model.predict(rows[:1])
