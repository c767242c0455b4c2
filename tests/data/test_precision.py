"""Values that differ in the file stay apart in the model, and come back in the user's terms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from small_tables import learn
from voten import load
from voten.config.composer import compose_config
from voten.data.encoding import Feature
from voten.data.precision import offset_for
from voten.workflows.train import train


@given(
    start=st.integers(-(10**12), 10**12),
    steps=st.lists(st.integers(0, 9999), min_size=5, max_size=30, unique=True),
    digits=st.integers(0, 2),
    stray=st.sampled_from([[], [0], [np.nan, np.inf]]),
)
def test_values_stay_apart_and_are_stated_as_written(start, steps, digits, stray):
    numbers = [(start + step) / 10**digits for step in steps]
    column = pd.Series(numbers + stray, dtype=float)
    feature = Feature.fit("x", column, {}, offset=offset_for(column))
    encoded = feature.encode(column)[: len(steps)]
    assert len(set(encoded)) == len(steps)
    assert [float(feature.statement(x).removeprefix("x = ")) for x in encoded] == pytest.approx(numbers, rel=1e-7)


@pytest.mark.parametrize("values", [[1990, 2024], np.linspace(-3, 3, 999), np.geomspace(1, 1e12, 99), [5], [np.nan]])
def test_ordinary_columns_get_no_offset(values):
    assert offset_for(pd.Series(values, dtype=float)) == 0


def test_values_that_no_offset_keeps_apart_get_a_notice():
    frame = pd.DataFrame({"a": np.r_[np.arange(50) / 50, 1e9 + np.arange(40) / 50, 2e9 + np.arange(40) / 50]})
    assert "of the values of 'a' apart" in learn(frame).notices[0]


def test_whole_numbers_beyond_double_precision_are_codes(tmp_path):
    pd.DataFrame({"a": 2**60 + np.arange(40) % 4, "y": np.arange(40) % 2}).to_parquet(tmp_path / "table.parquet")
    assert learn(tmp_path / "table.parquet").encoding.features[0].levels == [str(2**60 + n) for n in range(4)]


@pytest.fixture(scope="module")
def meters(tmp_path_factory):
    folder, steps = tmp_path_factory.mktemp("meters"), np.random.default_rng(0).integers(40, size=400)
    frame = pd.DataFrame({"meter": 7e10 + steps / 4, "y": -3e9 + steps / 10})
    frame.to_csv(folder / "table.csv", index=False)
    words = ["dataset=table", "model.hidden=[]", "train.epochs=20", "train.learning_rate=0.1", "device=cpu"]
    return train(
        compose_config(words, {"dataset": {"path": str(folder / "table.csv"), "target": "y"}}), folder / "run"
    ), frame


def test_a_model_learns_behind_large_offsets_and_its_error_is_true(voten, meters):
    run, frame = meters
    frame.to_csv("next.csv", index=False)
    voten("predict", run.path, "--input", "next.csv", "--output", "out.csv")
    errors = pd.read_csv("out.csv").prediction - frame.y
    scores = voten.json("evaluate", run.path, "--input", "next.csv")["test"]
    assert scores["r2"] > 0.95
    assert scores["rmse"] == pytest.approx(np.sqrt(np.square(errors).mean()), abs=1e-5)
    np.testing.assert_allclose(load(run.path).predict(frame) - frame.y, errors, atol=1e-5)


def test_explanations_are_in_the_users_terms(meters):
    run, frame = meters
    model, rows = load(run.path), frame[:3]
    why = model.relevance(rows)
    assert why.data.meter.tolist() == rows.meter.tolist()
    np.testing.assert_allclose(why.base + why.values.sum(axis=1), model.predict(rows), rtol=0, atol=1e-4)
    points = model.effects().value.dropna()
    assert (points.min(), points.max()) == pytest.approx((7e10, 7e10 + 9.75), abs=0.5)
    assert float(model.paths(rows[:1]).note[0]) == rows.meter[0]


def test_the_rounding_of_double_precision_is_no_reason_for_an_offset():
    grades = [0, 12, 12.5, 13, 13.4, 14, 14.5]
    assert offset_for(pd.Series([*grades, 13.399999999999999])) == 0
    assert offset_for(pd.Series([*grades, 13.40000001])) != 0
