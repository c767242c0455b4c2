"""What the estimators take: frames with their own types, and parameters from NumPy and pandas."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from voten import VotenClassifier, VotenError, VotenRegressor

STEPS = np.arange(60) % 12
Y = STEPS > 5
FRAME = pd.DataFrame(
    {
        "code": pd.Categorical((STEPS % 3).astype(str)),
        "wait": pd.to_timedelta(STEPS, "D"),
        "clock": [datetime.time(step, 30) for step in STEPS],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * (STEPS % 4), "D"),
        "price": [decimal.Decimal(f"{step + 1}.125") for step in STEPS],
        "count": pd.array([None, *STEPS[1:]], "Int64"),
        "tags": [["a"] * (step % 3) for step in STEPS],
        "blob": [bytes([255 - step]) for step in STEPS],
    }
)
FRAMES = {
    "pandas": FRAME,
    "unnamed": FRAME.set_axis(range(10, 18), axis=1),
    "mixed names": FRAME.rename(columns={"code": 0, "wait": ("a", 1)}),
    "polars": pl.from_pandas(FRAME),
    "arrow": pa.table(FRAME),
    "pandas on arrow": pa.table(FRAME).to_pandas(types_mapper=pd.ArrowDtype),
}


def fitted(X, y=Y, kind=VotenClassifier, **options):
    return kind(**{"epochs": 1, "hidden": [], "device": "cpu"} | options).fit(X, y)


@pytest.mark.parametrize("X", FRAMES.values(), ids=FRAMES)
def test_a_frames_own_types_count(X):
    with pytest.warns(UserWarning, match="is left out") as notices:
        model = fitted(X)
    reasons = [str(x.message).split("(")[1] for x in notices if "is left out" in str(x.message)]
    assert reasons == ["its cells hold lists).", "its cells hold bytes)."]
    assert model.relevance(X).data.iloc[5].tolist() == ["2", 5, 5.5, 8, 6.125, 5]


def test_every_column_that_is_left_out_gets_a_warning():
    X = pd.DataFrame({"a": STEPS, "user_id": 7 * np.arange(60), "same": 1, "empty": None, "Unnamed: 4": STEPS / 7})
    with pytest.warns(UserWarning, match="is left out") as notices:
        fitted(X)
    left_out = [str(x.message) for x in notices if "is left out" in str(x.message)]
    assert [message.split("'")[1] for message in left_out] == ["user_id", "same", "empty"]


def test_a_total_is_left_out_of_fitting_but_gets_its_prediction():
    X = pd.DataFrame([[["north", "south"][n % 2], n / 2, n % 5] for n in range(60)], columns=["shop", "n", "n"])
    X.loc[60] = ["Total", sum(range(60)) / 2, 0]
    with (
        pytest.warns(UserWarning, match="repeats the heading n"),
        pytest.warns(UserWarning, match="data row 61 is a total"),
    ):
        model = fitted(X, [*Y, True])
    assert model.feature_names_in_.tolist() == model.run_.encoding.names == ["shop", "n", "n.1"]
    with pytest.warns(UserWarning, match="value was"):
        assert len(model.predict(X)) == 61


def test_an_estimators_classes_are_exactly_those_of_y():
    y = np.array([" a", "a", "?", ""])[STEPS % 4]
    with pytest.warns(UserWarning, match="only in spelling"):
        model = fitted(STEPS[:, None], y)
    rows = model.run_.sample["train"]
    assert model.classes_[rows.labels].tolist() == y[rows.values[:, 0].astype(int)].tolist()


def test_a_duration_as_the_target_is_in_seconds():
    model = fitted(STEPS[:, None], pd.Series(pd.to_timedelta(100 + STEPS, "min")), VotenRegressor)
    assert model.predict(STEPS[:, None]).mean() == pytest.approx(60 * 105.5, rel=0.02)


NUMBERS = pd.DataFrame({"a": STEPS, "b": STEPS % 5})


@pytest.mark.parametrize(
    "choice",
    [np.array([0]), np.array([True, False]), NUMBERS.columns[:1], pd.Series({"b": False, "a": True}), "a", np.int8(-2)],
)
def test_columns_are_chosen_by_name_place_or_mask(choice):
    assert [x.kind for x in fitted(NUMBERS, categorical=choice).run_.encoding.features] == ["categorical", "numeric"]


@pytest.mark.parametrize(("choice", "cause"), [([2], "the column 2, but X has 2"), ([True], "mask of 1 values")])
def test_a_choice_that_does_not_fit_is_refused(choice, cause):
    with pytest.raises(VotenError, match=cause):
        fitted(NUMBERS, categorical=choice)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_parameters_may_come_from_numpy(generator):
    settings = {"model.feature_knots": np.int32(5)}
    options = {
        "hidden": np.array([3, 2]),
        "epochs": np.int64(1),
        "learning_rate": np.float32(0.5),
        "settings": settings,
    }
    one, other = (fitted(NUMBERS, random_state=generator(1), **options).run_.config for _ in range(2))
    assert (list(one.model.hidden), one.train.learning_rate, one.model.feature_knots) == ([3, 2], 0.5, 5)
    assert one.seed == other.seed != 0
