import gzip
import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voten import VotenError
from voten.config.schema import DatasetConfig, FileConfig, OneHotConfig
from voten.data.dataset import Source
from voten.data.preparing import prepare
from voten.data.published import tables as published
from voten.data.published.tables import load_source
from voten.data.splitting import split

TEXT = "".join(f"{n}.5, {['NA', '?', '7'][n % 3]},{n % 2},{1 - n % 2}, {n % 2 + 1}\n" for n in range(60)).encode()
PACKED = gzip.compress(TEXT)
CONFIG = DatasetConfig(
    name="toy",
    source="published",
    target="label",
    valid_share=0.2,
    files=[FileConfig("toy.gz", checksum=f"sha256:{hashlib.sha256(TEXT).hexdigest()}")],
    columns=["x", "kind", "area", "label"],
    categorical=["kind"],
    one_hot={"area": OneHotConfig(2, ["north", "south"])},
    classes={"1": "no", "2": "yes"},
)


def place(content, name="toy.gz"):
    Path("data/toy").mkdir(parents=True, exist_ok=True)
    Path("data/toy", name).write_bytes(content)


@pytest.mark.parametrize(("content", "name"), [(PACKED, "toy.gz"), (TEXT, "toy")])
def test_a_published_file_is_parsed_as_its_config_says(content, name):
    place(content, name)
    source = load_source(CONFIG)
    encoding = prepare(source, CONFIG).encoding
    assert [feature.levels for feature in encoding.features] == [[], ["7", "NA"], ["north", "south"]]
    np.testing.assert_equal(encoding.encode(source.frame[:3]), [[0.5, 1, 1], [1.5, np.nan, 0], [2.5, 0, 1]])
    assert encoding.encode_labels(source.frame["label"][:2]).tolist() == [0, 1]
    assert encoding.classes == ["no", "yes"]


def test_parsed_data_is_cached_until_the_file_changes(monkeypatch):
    place(PACKED)
    fingerprint = prepare(load_source(CONFIG), CONFIG).fingerprint
    with monkeypatch.context() as patch:
        patch.setattr(published, "_parse", lambda *_: pytest.fail("parsed again"))
        assert prepare(load_source(CONFIG), CONFIG).fingerprint == fingerprint
    place(TEXT.replace(b"59.5", b"59.25"))
    with pytest.raises(VotenError, match="checksum differs"):
        load_source(CONFIG)
    assert prepare(load_source(replace(CONFIG, verify=False)), CONFIG).fingerprint != fingerprint


def test_a_spoilt_or_unwritable_cache_does_no_harm(monkeypatch):
    place(PACKED)
    monkeypatch.setenv("VOTEN_CACHE", "cache")
    load_source(CONFIG)
    next(Path("cache").iterdir()).write_text("spoilt")
    assert len(load_source(CONFIG).frame) == 60
    monkeypatch.setenv("VOTEN_CACHE", "data/toy/toy.gz/cache")
    assert len(load_source(CONFIG).frame) == 60


@given(
    counts=st.lists(st.integers(1, 300), min_size=2, max_size=5).filter(lambda x: sum(x) > 9), seed=st.integers(0, 99)
)
def test_a_split_uses_each_row_once_and_keeps_the_class_shares(counts, seed):
    labels = np.repeat(np.arange(len(counts)), counts)
    parts = split(labels, 0, replace(CONFIG, split_seed=seed))
    assert sorted(np.concatenate(list(parts.values()))) == list(range(len(labels)))
    in_test = np.bincount(labels[parts["test"]], minlength=len(counts))
    assert np.abs(in_test - 0.2 * np.array(counts)).max() <= 2


def test_a_given_test_set_stays_as_it_is():
    assert split(np.arange(50) % 2, 10, CONFIG)["test"].tolist() == list(range(40, 50))


def test_the_encoding_sees_training_rows_only():
    frame = pd.DataFrame({"x": [1.0, 2.0] * 10 + [99, 99], "kind": ["a"] * 20 + ["b"] * 2, "label": ["1", "2"] * 11})
    data = prepare(Source(frame, given_test_rows=2), CONFIG)
    assert (data.encoding.features[0].high, data.encoding.features[1].levels) == (2, ["a"])
    assert data.splits["test"].values.tolist() == [[99, -1], [99, -1]]
