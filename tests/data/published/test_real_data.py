"""Short runs on the published data sets. `benchmarks/` has the full ones."""

import os
from pathlib import Path

import pandas as pd
import pytest

from voten.config.composer import compose_config
from voten.data.images.dataset import prepare_images
from voten.data.images.sources import load_images
from voten.data.preparing import prepare
from voten.data.published.tables import load_source

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize(
    ("name", "features", "classes", "train_and_valid", "test"),
    [("CT", 12, 7, 464_809, 116_203), ("CI", 39, 2, 199_523, 99_762), ("HG_small", 28, 2, 40_986, 10_247)],
)
def test_the_published_shapes_and_splits(name, features, classes, train_and_valid, test):
    config = compose_config([f"dataset={name}"]).dataset
    data = prepare(load_source(config), config)
    assert (len(data.encoding.features), len(data.encoding.classes)) == (features, classes)
    assert len(data.splits["train"]) + len(data.splits["valid"]) == train_and_valid
    assert len(data.splits["test"]) == test


@pytest.mark.parametrize(("name", "auc"), [("CT", 0.96), ("CI", 0.93), ("HG_small", 0.72)])
def test_a_short_run_learns(voten, name, auc):
    trained = voten.json("train", f"dataset={name}", "dataset.max_rows=40000", "train.epochs=3", "train.batch_size=512")
    assert trained["test"]["auc"] > auc
    assert voten.json("evaluate")["test"] == trained["test"]


def test_the_publishers_own_file_can_be_scored_and_predicted(voten):
    trained = voten.json("train", "dataset=CI", "model=voten_minus", "train.epochs=1")
    file = Path(os.environ["VOTEN_DATA"], "CI/census-income.test.gz")
    assert voten.json("evaluate", "--input", file)["test"] == pytest.approx(trained["test"])
    voten("predict", "--input", file, "--output", "out.parquet")
    assert pd.read_parquet("out.parquet").shape == (99_762, 3)


@pytest.mark.parametrize(
    ("name", "shape", "train_and_valid"), [("mnist", (1, 28, 28), 60_000), ("cifar10", (3, 32, 32), 50_000)]
)
def test_the_published_images(name, shape, train_and_valid):
    config = compose_config([f"dataset={name}"]).dataset
    data = prepare_images(load_images(config), config)
    assert (data.encoding.shape, len(data.encoding.classes)) == (shape, 10)
    assert (len(data.splits["train"]) + len(data.splits["valid"]), len(data.splits["test"])) == (
        train_and_valid,
        10_000,
    )


def test_a_short_run_on_mnist_learns(voten):
    trained = voten.json("train", "dataset=mnist", "dataset.max_rows=4000", "train.epochs=2")
    assert trained["test"]["accuracy"] > 0.85
