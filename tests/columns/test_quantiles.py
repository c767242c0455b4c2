"""Knots that follow the weights and give no value away."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from voten.columns.quantiles import choose_knots


@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([3, 7, 40, 2000]),
    scale=st.sampled_from([1e-9, 1, 30, -5e4, 1e30]),
    whole=st.booleans(),
    rarest=st.sampled_from([2, 3]),
)
def test_no_knot_is_a_rare_value_and_together_they_span_all_values(seed, rows, scale, whole, rarest):
    values = np.random.default_rng(seed).lognormal(size=rows) * scale
    values = (values.round() if whole else values).astype(np.float32)
    knots = choose_knots(values, 32, 100, rarest)
    distinct, counts = np.unique(values, return_counts=True)
    assert not np.isin(knots, distinct[counts < rarest]).any()
    assert (np.diff(knots) > 0).all()
    assert knots[0] <= values.min() <= values.max() <= knots[-1]
    assert len(knots) <= 2 + rows / rarest


def test_incomes_get_round_knots_near_their_quantiles_and_a_spike_keeps_its_own():
    incomes = np.random.default_rng(0).lognormal(10.5, 0.6, 5000).round(2)
    values = np.r_[incomes, [15024.0] * 400, 9_876_543.21].astype(np.float32)
    knots = choose_knots(values, 33, rarest=3)
    assert 15024 in knots
    assert all(knot == float(f"{knot:.3g}") for knot in knots if abs(knot - 15024) > 100)
    assert np.histogram(values[values != 15024], knots)[0].max() < 2 * len(values) / 32


def test_knots_lie_at_weighted_quantiles():
    random = np.random.default_rng(0)
    values, weights = random.normal(size=500), random.lognormal(size=500)
    expected = np.quantile(values, np.linspace(0, 1, 9), weights=weights, method="inverted_cdf")
    np.testing.assert_array_equal(choose_knots(values, 9, weights=weights), expected)
