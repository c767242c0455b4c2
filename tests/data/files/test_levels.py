"""Levels and ranges that name no one, ordered categories, and the notices about new rows."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from small_tables import learn
from voten import VotenRegressor
from voten.data.encoding import Feature

GRADES = ["low", "mid", "high", "top"]


def fitted(cells, **options):
    return Feature.fit("a", pd.Series(cells), {}, **{"rarest": 3} | options)


def test_the_encoding_holds_no_ones_name_or_income():
    income = np.random.default_rng(0).lognormal(11, 0.4, 200).round() + 0.25
    frame = pd.DataFrame({"who": [f"Zelda {n}" for n in range(30)] + ["a", "b"] * 85, "income": income})
    learned = learn(frame)
    text = json.dumps(asdict(learned.encoding))
    assert "Zelda" not in text
    assert not any(str(int(x)) in text for x in income)
    values, notices = learned.read("who,income\nZelda 3,60000\nnew,60000\na,60000")
    assert values.who.tolist() == [2, 2, 0]
    assert notices == [
        "2 values were of a level that training never saw or seldom saw, and cast the vote of (rare): who (2)."
    ]


def test_a_few_rare_rows_teach_no_vote():
    feature = fitted(["a"] * 20 + ["b"] * 3 + ["c", "c", "d"])
    assert (feature.levels, feature.counts, feature.unnamed) == (["a", "b"], [20, 3], 2)
    assert feature.encode(pd.Series(["c", "new", "b"])).tolist() == [-1, -1, 1]
    assert fitted(["a"] * 20 + ["c"], rarest=1).levels == ["a", "c"]
    assert fitted(["no"] * 20 + ["yes"]).levels == ["no", "yes"]


def test_other_spellings_join_their_level():
    feature = fitted(["O'Neil"] * 9 + ["O\u2019Neil"] * 5 + ["o'neil", "NA"] + ["b"] * 4)
    assert (feature.levels, feature.counts, feature.missing, feature.unnamed) == (["b", "O'Neil"], [4, 15], 1, 0)


def test_a_number_well_beyond_the_range_gets_a_notice():
    learned = learn(pd.DataFrame({"a": np.linspace(0, 100, 200)}))
    assert learned.read("a\n-10\n110")[1] == []
    [notice] = learned.read("a\n50\n150\n-40")[1]
    assert notice.startswith("2 values were far outside the training range: a (2).")
    assert "flat" in notice


@pytest.mark.parametrize("kind", ["pandas", "polars", "stata"])
def test_an_ordered_category_keeps_its_order(kind):
    frame = pd.DataFrame({"a": pd.Categorical(GRADES[::-1] * 10, GRADES, ordered=True), "y": [0, 1] * 20})
    if kind == "stata":
        frame.to_stata("table", write_index=False)
    elif kind == "polars":
        enum = pl.Series(frame.a.tolist(), dtype=pl.Enum(GRADES))
        pl.DataFrame({"a": enum, "y": frame.y.tolist()}).write_parquet("table")
    else:
        frame.to_parquet("table")
    [feature] = learn(Path("table"), table={"decreasing": ["a"]}).encoding.features
    assert (feature.levels, feature.direction) == (GRADES, -1)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_constraint_on_an_ordered_category_holds_against_the_data():
    random = np.random.default_rng(0)
    codes = random.integers(4, size=300)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, GRADES, ordered=True), "z": random.normal(size=300)})
    model = VotenRegressor(increasing="grade").fit(X, np.array([0, 3, 2, 6])[codes] + X.z)
    assert model.effects("grade").level.dropna().tolist() == GRADES
    predicted = model.predict(pd.DataFrame({"grade": GRADES, "z": 0.0}))
    assert (np.diff(predicted) >= 0).all()
    assert predicted[-1] - predicted[0] > 4
