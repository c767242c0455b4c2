"""How many rows validate, and folds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voten.config.composer import compose_config
from voten.data.splitting import folds, split


@pytest.mark.parametrize(
    ("rows", "positives", "words", "valid"),
    [
        (1000, 500, [], 100),  # a tenth at most
        (90_000, 45_000, [], 2100),  # 7 √rows
        (90_000, 1800, [], 5000),  # enough for 100 positives
        (90_000, 45_000, ["dataset.valid_share=0.15"], 13_500),
    ],
)
def test_a_users_table_holds_back_no_more_rows_than_the_scores_need(rows, positives, words, valid):
    config = compose_config(["dataset=table", "dataset.test_share=0", *words]).dataset
    labels = (np.arange(rows) < positives).astype(int)
    assert len(split(labels, 0, config)["valid"]) == pytest.approx(valid, abs=1)


@given(st.integers(2, 200), st.integers(2, 8), st.integers(0, 100))
def test_folds_share_each_class_evenly_and_keep_groups_whole(rows, count, seed):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    fold = folds(labels, np.arange(rows), count, random)
    assert all(np.ptp(np.bincount(fold[labels == label], minlength=count)) <= 1 for label in range(3))

    groups = np.append([0, 1], random.integers(12, size=rows - 2))
    fold = folds(labels, groups, count, random)
    assert all(len(set(fold[groups == group])) == 1 for group in groups)
    assert set(fold) == set(range(min(count, len(set(groups)))))
