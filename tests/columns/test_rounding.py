import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voten.columns.rounding import round_range, round_step


@pytest.mark.parametrize(("most", "step"), [(1, 1), (0.19, 0.1), (0.3, 0.2), (7000, 5000), (999.99, 500), (1e-7, 1e-7)])
def test_a_round_step(most, step):
    assert round_step(most) == step


def test_an_end_of_a_range_stays_only_if_enough_rows_share_it():
    ages = np.array([18, 18, 18, 40, 41, 83.0])
    assert round_range(ages, rarest=3) == (18, 85)
    assert round_range(ages, rarest=4) == (15, 85)
    assert round_range(ages, rarest=1) == (18, 83)
    assert round_range(np.array([0.123, 0.271]), rarest=3) == (0.12, 0.28)


@given(st.lists(st.floats(-1e9, 1e9, width=32), min_size=1))
def test_a_round_range_holds_every_value(values):
    low, high = round_range(np.array(values), rarest=3)
    assert low <= min(values) <= max(values) <= high
