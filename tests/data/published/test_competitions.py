"""MR, RP, HG and AS, from raw files to rows. The files are synthetic, unless a test is marked as real."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from voten.config.composer import compose_config
from voten.data.published import large
from voten.data.published.mr import build_mr
from voten.data.published.rp import read_impressions, rp_features
from voten.data.published.synthetic import synthetic_folder
from voten.data.published.tables import load_table
from voten.progress import SILENT


def settings(name, *more):
    return compose_config([f"dataset={name}", *more]).dataset


def raw_folder(name):
    return synthetic_folder(settings(name, "dataset.synthetic=true", "dataset.synthetic_rows=1500"), SILENT)


def loaded(name, folder, *more):
    return load_table(
        settings(name, f"dataset.path={folder}", "dataset.verify=false", *more), None, SILENT, download=False
    )


@pytest.mark.parametrize(("name", "where"), [("MR", "dianshi"), ("RP", "tianchi"), ("HG", "uci.edu"), ("AS", "kaggle")])
def test_without_its_files_a_data_set_says_what_to_do(voten, name, where):
    message = voten.refuses("train", f"dataset={name}")
    assert all(part in message for part in (where, str(Path("data", name)), "dataset.synthetic=true"))


@pytest.mark.parametrize(("name", "features"), [("MR", 112), ("RP", 103), ("HG", 28), ("AS", 31)])
def test_synthetic_files_go_through_the_real_loader_and_say_what_they_are(voten, name, features):
    words = [f"dataset={name}", "dataset.synthetic=true", "dataset.synthetic_rows=12000"]
    layered = ["model=voten_auto", "model.networks=[layered]", "train.epochs=2", "train.batch_size=256"]
    done = voten("train", *words, *layered, "--json")
    trained = json.loads(done.out)
    assert (trained["synthetic"], "synthetic" in trained["run"], "synthetic" in done.err) == (True, True, True)
    assert len(json.loads(Path(trained["run"], "encoding.json").read_text())["features"]) == features
    assert trained["test"]["auc"] > 0.6
    assert f"{name} (synthetic)" in voten("evaluate").out


def test_only_those_four_have_synthetic_files(voten):
    assert "is for MR, RP, HG, AS" in voten.refuses("train", "dataset=CT", "dataset.synthetic=true")


def test_mr_by_hand():
    plans = [
        {"distance": 900, "price": "", "eta": 60, "transport_mode": 5},
        {"distance": 7, "price": 200, "eta": 9, "transport_mode": 11},
    ]
    times = ["2018-11-24 00:00:01", "2018-11-23 23:59:59", "2018-11-30 18:42:17", "2018-11-01 09:00:00"]
    files = {
        "queries": {"sid": [1, 2, 3, 4], "pid": ["7", "", "8", "7"], "req_time": times, "o": "116.41,39.92"},
        "plans": {"sid": [2, 1], "plans": [json.dumps(plans * 6), json.dumps(plans)]},
        "clicks": {"sid": [3, 2, 1], "click_mode": [1, 11, 5]},
        "profiles": {"pid": [7], **{f"p{n}": float(n == 3) for n in range(66)}},
    }
    for name, columns in files.items():
        pd.DataFrame(columns).to_csv(name, index=False, quoting=1)
    frame = build_mr(list(map(Path, files)), leaky=False)
    expected = {
        "click_mode": ["11", "5", "1"],
        "test": [False, True, True],
        "hour": [23, 0, 18],
        "weekday": ["Friday", "Saturday", "Friday"],
        "has profile": [0, 1, 0],
        "p3": [np.nan, 1, np.nan],
        "plan 1 price": [np.nan] * 3,
        "plan 2 price": [200, 200, np.nan],
        "plan 2 mode": ["11", "11", np.nan],
        "plan 11 distance": [900, np.nan, np.nan],
    }
    np.testing.assert_equal(frame[list(expected)].to_dict("list"), expected)
    assert set(build_mr(list(map(Path, files)), leaky=True)) - set(frame) == {"plan 1 mode"}


def check_rp_features_row_by_row(path, labelled):
    features = rp_features(read_impressions(path, labelled=labelled), leaky=True)
    raw = pd.read_csv(path, sep=" ")
    raw["day"] = pd.to_datetime(raw.context_timestamp, unit="s", utc=True).dt.tz_convert("Asia/Shanghai").dt.date
    raw["category"] = raw.item_category_list.str.split(";").str[1]
    for row in raw[::13].itertuples():
        past = raw[raw.day < row.day]
        alike = past[(past.category == row.category) & (past.user_age_level == row.user_age_level)]
        prices = past.item_price_level[(past.shop_id == row.shop_id) & (past.item_price_level != -1)]
        gaps = row.context_timestamp - raw.context_timestamp[raw.user_id == row.user_id]
        guesses = [entry.split(":") for entry in row.predict_category_property.split(";") if entry != "-1"]
        expected = {
            "impressions by item": (past.item_id == row.item_id).sum(),
            "conversion rate by category and age": alike.is_trade.mean()
            if labelled and row.user_age_level != -1
            else np.nan,
            "mean price by shop": prices.mean(),
            "seconds since the user's last impression": gaps[gaps > 0].min(),
            "seconds to the user's next impression": -gaps[gaps < 0].max(),
            "the user's impressions in the last day": gaps.between(1, 86_400).sum(),
            "predicted categories that the item has": sum(x in row.item_category_list.split(";") for x, _ in guesses),
            "predicted properties that the item has": sum(
                x in row.item_property_list.split(";") for _, xs in guesses for x in xs.split(",") if x != "-1"
            ),
        }
        assert {name: features[name][row.Index] for name in expected} == pytest.approx(expected, nan_ok=True)
        assert features["second category"][row.Index] == row.category


def test_rp_features_equal_their_definitions():
    check_rp_features_row_by_row(next(raw_folder("RP").iterdir()), labelled=True)


def test_no_rp_feature_changes_when_later_rows_go():
    table = read_impressions(next(raw_folder("RP").iterdir())).sort_by("context_timestamp")
    pd.testing.assert_frame_equal(
        pd.DataFrame(rp_features(table.slice(0, 900))).astype(str), pd.DataFrame(rp_features(table))[:900].astype(str)
    )


@pytest.mark.parametrize("name", ["MR", "RP"])
def test_the_test_days_labels_change_no_feature(name):
    before = loaded(name, shutil.copytree(raw_folder(name), "raw"))
    if name == "MR":
        frame = pd.read_csv(path := Path("raw/train_clicks.csv"))
        frame.loc[frame.click_time >= "2018-11-24", "click_mode"] = frame.click_mode % 11 + 1
    else:
        frame = pd.read_csv(path := next(Path("raw").iterdir()), sep=" ")
        frame.loc[frame.context_timestamp >= 1_537_200_000 + 6 * 86_400, "is_trade"] = 1 - frame.is_trade
    frame.to_csv(path, index=False, sep="," if name == "MR" else " ")
    after = loaded(name, "raw")
    for split, rows in before.splits.items():
        np.testing.assert_array_equal(after.splits[split].values, rows.values)
        assert (after.splits[split].labels != rows.labels).mean() == (split == "test")


def check_as_rows(folder, path):
    data, raw = loaded("AS", folder), pd.read_csv(path, na_values="?")
    values, labels = (
        np.concatenate([getattr(rows, part) for rows in data.splits.values()]) for part in ("values", "labels")
    )
    assert labels.tolist() == (raw.Claim_Amount > 0).tolist()
    assert len(data.splits["test"]) == round(len(raw) * 1_000_000 / 13_184_290)
    np.testing.assert_equal(values, data.encoding.encode(raw))
    assert data.encoding.features[5].name == "Cat1"
    assert data.encoding.features[5].missing == raw.Cat1[: len(data.splits["train"])].isna().sum()


def test_a_large_table_is_prepared_in_chunks_and_split_in_order(monkeypatch):
    monkeypatch.setattr(large, "BLOCK_BYTES", 20_000)
    check_as_rows(shutil.copytree(raw_folder("AS"), "raw"), "raw/train_set.csv")


def test_a_file_in_another_format_is_refused_and_leaves_no_cache(voten, tmp_path, monkeypatch):
    monkeypatch.setenv("VOTEN_CACHE", "cache")
    Path("train_set.csv").write_text("a,b\n1,2\n")
    assert "not in the publisher's format" in voten.refuses("train", "dataset=AS", "dataset.path=.")
    assert [path.suffix for path in Path("cache").iterdir()] in ([".lock"], [])


def test_training_is_the_same_when_rows_are_placed_a_batch_at_a_time(voten, monkeypatch):
    whole = voten.json("train", "train.epochs=2")
    monkeypatch.setattr("voten.fitting.batches.PLACED_CELLS", 0)
    assert voten.json("train", "train.epochs=2")["test"] == whole["test"]


@pytest.mark.real_data
def test_the_parsers_on_real_excerpts():
    samples = Path(os.environ["VOTEN_DATA"], "format-samples")
    if not samples.exists():
        pytest.skip("the excerpts of RP and AS may not be passed on")
    check_rp_features_row_by_row(samples / "ijcai18_test_a_head.txt.gz", labelled=False)
    assert read_impressions(samples / "ijcai18_test_a_head.txt.gz", labelled=False)["item_id"].type == pa.int64()
    check_as_rows(".", shutil.copy(samples / "allstate_train_set_sample.csv.gz", "train_set.csv.gz"))
