import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from voten.metrics import auc


@given(st.lists(st.tuples(st.integers(-3, 3) | st.floats(-9, 9), st.booleans()), min_size=2, max_size=80))
def test_auc_equals_scikit_learn_with_ties(pairs):
    values, positive = np.array([x for x, _ in pairs], float), np.array([x for _, x in pairs])
    if positive.all() or not positive.any():
        assert math.isnan(auc(values, positive))
    else:
        assert auc(values, positive) == pytest.approx(peer.roc_auc_score(positive, values), abs=1e-12)


@pytest.mark.parametrize(("values", "expected"), [([0, 1, 2, 3], 1), ([3, 2, 1, 0], 0), ([1, 1, 1, 1], 0.5)])
def test_auc_at_its_extremes(values, expected):
    assert auc(np.array(values, np.float32), np.array([False, False, True, True])) == expected
