"""Which weights are counts, and what becomes of a table that has some. All rows are synthetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from voten.config.schema import DatasetConfig, TableConfig
from voten.data.dataset import Source
from voten.data.preparing import prepare
from voten.data.weights import MOST_PEOPLE, are_copies, as_people, copies

CONFIG = DatasetConfig(name="made", source="memory", target="y", valid_share=0.25, table=TableConfig())


def people(rows, levels=4, columns=2, outcomes=2, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(levels, size=(rows, columns)), dtype=float).add_prefix("x")
    return frame.assign(y=random.integers(outcomes, size=rows).astype(str))


def rolled_up(frame):
    counts = frame.value_counts().sort_index()
    return counts.index.to_frame(index=False), counts.to_numpy(float)


@pytest.mark.parametrize("shape", [(500, 2, 1, 2), (500, 2, 2, 2), (3000, 9, 2, 5), (400, 6, 4, 2)])
def test_a_rolled_up_table_becomes_its_people(shape):
    frame = people(*shape)
    table, counts = rolled_up(frame)
    source = as_people(Source(table, weights=counts), "y")
    assert source.counted
    assert source.weights is None
    pd.testing.assert_frame_equal(source.frame, frame.sort_values(list(frame), ignore_index=True))
    np.testing.assert_array_equal(copies(table, counts), counts)
    assert not are_copies(frame)


@pytest.mark.parametrize(
    "frame",
    [people(300), people(300, levels=10**6), people(300, outcomes=10**9), people(20, levels=10**6)],
    ids=["few cells", "no cell twice", "no outcome twice", "few rows"],
)
def test_whole_weights_of_single_people_are_no_counts(frame):
    for weights in (np.arange(len(frame)) % 4 + 1.0, np.r_[1500.0, np.ones(len(frame) - 1)]):
        data = prepare(Source(frame, weights=weights), CONFIG)
        assert sum(map(len, data.splits.values())) == len(frame)
        assert float(data.splits["train"].own_weights.mean()) == pytest.approx(1)
        assert copies(frame, weights) is None


def test_equal_weights_are_none_and_copies_are_told_from_chance():
    table, _ = rolled_up(people(500))
    source = as_people(Source(table, weights=np.full(len(table), 10.0)), "y")
    assert (len(source.frame), source.weights) == (len(table), None)
    assert are_copies(pd.concat([people(300, columns=6)] * 3))


def test_millions_keep_their_shares_in_a_bounded_number_of_rows():
    table, counts = rolled_up(people(500))
    counts = np.r_[1, counts[1:] * 1e7]
    source = as_people(Source(table, weights=counts, groups=np.arange(len(table)) // 2), "y")
    assert MOST_PEOPLE <= len(source.frame) <= MOST_PEOPLE + len(table)
    np.testing.assert_allclose(np.bincount(source.groups, source.weights), counts.reshape(-1, 2).sum(1))
    np.testing.assert_allclose(source.frame.assign(n=source.weights).groupby(list(table)).n.sum(), counts)


def test_a_table_of_shares_keeps_each_cells_outcomes_together():
    table, counts = rolled_up(people(5000, levels=8))
    data = prepare(Source(table, weights=counts / counts.sum()), CONFIG)
    cells = [set(map(tuple, rows.values.tolist())) for rows in data.splits.values()]
    assert sum(map(len, cells)) == len(set.union(*cells)) == 64


def test_a_rows_own_weight_is_kept_apart_from_its_classs():
    frame, config = people(200), replace(CONFIG, table=TableConfig(class_weights={"1": 5.0}))
    rows = prepare(Source(frame, weights=frame.x0.to_numpy() + 0.5), config).splits["train"]
    own = rows.values[:, 0] + 0.5
    both = own * (1 + 4 * rows.labels)
    np.testing.assert_allclose((rows.own_weights, rows.weights), (own / own.mean(), both / both.mean()), rtol=1e-6)
    assert prepare(Source(frame), config).splits["train"].own_weights is None
