"""Rows that add up other rows are left out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from small_tables import learn
from voten.data.files import text_tables


def sales(rows=30, seed=0):
    random = np.random.default_rng(seed)
    columns = {"units": random.integers(1, 99, rows), "y": random.gamma(4, 99, rows).round(2)}
    return pd.DataFrame({"shop": random.choice(["north", "south"], rows), "open": np.arange(rows) % 2, **columns})


def total(frame, label="Total"):
    return pd.DataFrame([{"shop": label, **frame.drop(columns="shop").sum().round(1)}], dtype=object)


WITH_TOTALS = {
    "last": lambda x: [x, total(x)],
    "first": lambda x: [total(x, "Grand total:"), x],
    "another language": lambda x: [x, total(x, "合計")],
    "one sum": lambda x: [x, total(x).assign(open=None, units=x.units.mean())],
    "subtotals": lambda x: [x[:9], total(x[:9], "A Total"), x[9:], total(x[9:], "Subtotal"), total(x)],
}


@pytest.mark.parametrize(
    "parts", [*WITH_TOTALS.values(), lambda x: [x, total(x, None)]], ids=[*WITH_TOTALS, "no label"]
)
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}], ids=["comma", "semicolon"])
def test_training_leaves_totals_out_with_a_notice(parts, style):
    frame = pd.concat(parts(sales())).astype({"y": float, "units": float})
    learned, clean = learn(frame.to_csv(index=False, float_format="%.12g", **style)), learn(sales())
    pd.testing.assert_frame_equal(learned.source.frame, clean.source.frame)
    assert "of other rows" in learned.notices[0]


@pytest.mark.parametrize("parts", WITH_TOTALS.values(), ids=WITH_TOTALS)
def test_a_streamed_file_loses_its_totals_too(parts, monkeypatch):
    learned = learn(sales())
    monkeypatch.setattr(text_tables, "BLOCK_BYTES", 100)
    values, notices = learned.read(pd.concat(parts(sales())))
    assert values.units.tolist() == sales().units.tolist()
    assert "of other rows" in notices[0]


def test_the_label_may_stand_in_a_column_of_numbers():
    frame = pd.concat([sales().assign(shop=2000 + np.arange(30) % 5), total(sales())])
    assert learn(frame).notices == ["In table.csv, line 32 is a total of other rows, and is left out."]


@settings(max_examples=8)
@given(seed=st.integers(0, 999), named=st.sampled_from([0, 1, 3, 15]))
def test_a_row_that_is_only_called_total_stays(seed, named):
    frame = sales(seed=seed)
    frame.loc[30 - named :, "shop"] = "Total"
    assert len(learn(frame).source.frame) == 30
