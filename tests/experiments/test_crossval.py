"""Folds, and what their scores say together."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voten import VotenError
from voten.config.schema import DatasetConfig
from voten.data.splitting import split
from voten.experiments.crossval import interval
from voten.progress import SILENT
from voten.runs.opening import open_run
from voten.runs.rows import with_rows

CONFIG = DatasetConfig("toy", "file", "y", 0.2)


def each_fold(count, labels, given_rows=0, seed=0, **keys):
    configs = (replace(CONFIG, folds=count, fold=fold, split_seed=seed) for fold in range(count))
    return [split(labels, given_rows, config, **keys) for config in configs]


@given(counts=st.lists(st.integers(10, 90), min_size=2, max_size=4), folds=st.integers(2, 7), seed=st.integers(0, 99))
def test_each_row_tests_once_with_its_classs_share_and_a_given_test_set_never(counts, folds, seed):
    labels = np.repeat(np.arange(len(counts)), counts)
    parts = each_fold(folds, np.append(labels, [0, 1, 0]), 3, seed)
    assert sorted(np.concatenate([x["test"] for x in parts])) == list(range(len(labels)))
    for part in parts:
        assert sorted(np.concatenate(list(part.values()))) == list(range(len(labels)))
        assert np.abs(np.bincount(labels[part["test"]]) - np.array(counts) / folds).max() < 1


@given(folds=st.integers(2, 5), seed=st.integers(0, 99))
def test_groups_stay_whole_and_no_fold_sees_its_future(folds, seed):
    random = np.random.default_rng(seed)
    labels, keys = random.integers(2, size=400), random.integers(60, size=400)
    for part in each_fold(folds, labels, seed=seed, groups=keys):
        assert sum(len(set(keys[rows])) for rows in part.values()) == len(set(keys))
    parts = each_fold(folds, labels, seed=seed, times=keys)
    for part in parts:
        assert keys[part["train"]].max() < keys[part["valid"]].min() <= keys[part["valid"]].max()
        assert len(part["train"]) + len(part["valid"]) == (keys < keys[part["test"]].min()).sum()
    assert keys[parts[-1]["test"]].max() == keys.max()


@pytest.mark.parametrize(("key", "message"), [("groups", "fewer groups than folds"), ("times", "different times")])
def test_too_few_groups_or_times_are_refused(key, message):
    with pytest.raises(VotenError, match=message):
        each_fold(5, np.arange(40) % 2, **{key: np.arange(40) // 10})


def test_an_interval_worked_by_hand():
    # A variance of 2.5, and t = 2.776 for four degrees of freedom.
    reach = 2.7764451052 * (2.5 * (1 / 5 + 1 / 4)) ** 0.5
    assert interval(pd.Series([1.0, 2, 3, 4, 5]), 1 / 4) == pytest.approx((3, 3 - reach, 3 + reach))


def test_models_share_folds_and_only_a_real_difference_counts(voten, in_process):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.normal(size=400), "b": random.normal(size=400)})
    frame = frame.assign(y=frame.a * 3 + frame.b + random.normal(size=400) / 9, b=frame.b.mask(frame.b > 1))
    frame.to_csv("rows.csv", index=False)
    words = ["crossval", "rows.csv", "--target", "y", "--folds", 3, "model=tree", "model.least_leaf_rows=3"]
    done = voten.json(*words, "model.depth=30,31,1")
    first, same, stump = (x for x in done["rows"] if x["score"] == "r2")
    assert [x["verdict"] for x in (first, same, stump)] == [None, "within the noise", "worse"]
    assert {x["verdict"] for x in done["rows"] if x["settings"] == "model.depth=1"} == {"worse"}

    runs = [open_run(job["run"]) for job in done["jobs"]]
    scores = np.array([run.metrics["test"]["r2"] for run in runs]).reshape(3, 3)
    mean, low, high = interval(pd.Series(scores[2] - scores[0]), 1 / 2)
    assert (first["mean"], first["folds"]) == (pytest.approx(scores[0].mean()), 3)
    assert [stump[f"difference{end}"] for end in ("", "_low", "_high")] == pytest.approx([mean, low, high])
    assert [run.manifest.fingerprint for run in runs[:3]] == [run.manifest.fingerprint for run in runs[6:]]
    for run in runs[:3]:  # the fold's own training rows gave its statistics
        assert run.encoding.features[1].missing == np.isnan(with_rows(run, SILENT).sample["train"].values[:, 1]).sum()
    assert len({run.encoding.features[1].missing for run in runs[:3]}) > 1

    assert "within the noise" in voten(*words, "model.depth=30,31").out
    assert len(voten.json("runs")["runs"]) == 9
    assert Path(done["figure"]).is_file()
    assert "does not score" in voten.refuses(*words, "--metric", "auc")


def test_compare_averages_over_splits(voten, in_process):
    jobs = voten.json("sweep", "model=tree", "dataset.split_seed=0,1,2")["jobs"]
    [line] = voten.json("compare")["rows"]
    assert (line["seeds"], line["splits"], line["settings"]) == (1, 3, "")
    assert line["auc"] == pytest.approx(np.mean([open_run(job["run"]).metrics["test"]["auc"] for job in jobs]))
    assert "same rows" not in voten("compare").err
    voten("train", "model=tree", "model.depth=1")
    assert "not all scored on the same rows" in voten("compare").err
