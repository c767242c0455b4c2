"""MR, KDD Cup 2019: which mode of transport a user of a map service clicks on."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from voten.columns.spellings import WEEKDAYS
from voten.data.published.reading import read_columns
from voten.errors import VotenError

SLOTS, FLAGS, TEST_DAYS = 11, [f"p{number}" for number in range(66)], 7
PLAN = {"transport_mode": "mode", "distance": "distance", "eta": "eta", "price": "price"}


def build_mr(paths: list[Path], *, leaky: bool) -> pd.DataFrame:
    """The queries that have a click, in the order of time, with the columns `time` and `test` beside the features."""
    queries, plans, clicks, profiles = paths
    rows = _queries(queries, clicks).sort_values("req_time", kind="stable", ignore_index=True)
    features, day = _features(rows, plans, profiles), rows.req_time.dt.normalize()
    if not leaky:
        features = features.drop(columns="plan 1 mode")  # it nearly gives the label away
    last = {
        "click_mode": rows.click_mode.astype("str").astype("category"),
        "time": rows.req_time,
        "test": day > day.max() - pd.Timedelta(days=TEST_DAYS),
    }
    return pd.concat([features, pd.DataFrame(last)], axis=1)


def new_queries(queries: Path, plans: Path, clicks: Path | None, profiles: Path) -> pd.DataFrame:
    """Each query with its features, in the file's order. With `clicks`, only those that have one."""
    rows = _queries(queries, clicks)
    return pd.concat([rows.astype({"pid": "Int64"}), _features(rows, plans, profiles)], axis=1)


def _queries(path: Path, clicks: Path | None) -> pd.DataFrame:
    types = {"sid": pa.int64(), "pid": pa.float64(), "req_time": pa.timestamp("s")}
    rows: pd.DataFrame = read_columns(path, types).to_pandas()
    if clicks is None:
        return rows
    clicked = read_columns(clicks, {"sid": pa.int64(), "click_mode": pa.int64()}).to_pandas()
    return rows.merge(clicked.drop_duplicates("sid"), on="sid")


def _features(rows: pd.DataFrame, plans_path: Path, profiles_path: Path) -> pd.DataFrame:
    plans = read_columns(plans_path, {"sid": pa.int64(), "plans": pa.string()})
    profiles = read_columns(profiles_path, {"pid": pa.float64(), **dict.fromkeys(FLAGS, pa.float32())}).to_pandas()
    profiles = profiles.dropna(subset="pid").drop_duplicates("pid").set_index("pid")
    if not rows.sid.isin(plans["sid"].to_numpy()).any():
        raise VotenError(f"{plans_path} has a plan for none of the queries. Do the files belong together?")
    shown = _slots(plans["plans"]).set_axis(plans["sid"].to_numpy())
    shown = shown[~shown.index.duplicated()].reindex(rows.sid).reset_index(drop=True)
    own = {
        "hour": rows.req_time.dt.hour.astype("float32"),
        "weekday": pd.Categorical.from_codes(rows.req_time.dt.day_of_week.fillna(-1).astype(int), pd.Index(WEEKDAYS)),
        "has profile": rows.pid.isin(profiles.index).astype("float32"),
    }
    return pd.concat([pd.DataFrame(own), profiles.reindex(rows.pid).reset_index(drop=True), shown], axis=1)


def _slots(plans: pa.ChunkedArray) -> pd.DataFrame:
    """Each JSON list of plans as one row. Empty slots and empty prices are missing."""
    with ThreadPoolExecutor() as pool:
        lists = pa.concat_arrays(list(pool.map(_parsed, filter(len, plans.chunks))))
    row = lists.value_parent_indices().to_numpy()
    slot = np.arange(len(row)) - lists.offsets.to_numpy()[row]
    values = np.full((SLOTS, len(PLAN), len(lists)), np.nan, np.float32)
    for place, field in enumerate(lists.flatten().flatten()):
        values[slot[slot < SLOTS], place, row[slot < SLOTS]] = field.to_numpy(zero_copy_only=False)[slot < SLOTS]
    columns = {
        f"plan {number} {name}": _levels(column) if name == "mode" else column
        for number, fields in enumerate(values, 1)
        for name, column in zip(PLAN.values(), fields, strict=True)
    }
    return pd.DataFrame(columns)


def _parsed(plans: pa.Array) -> pa.Array:
    """Arrow reads JSON objects, one to a line. A string array keeps its texts end to end, so it is such a file."""
    filled = pc.if_else(pc.equal(plans, ""), "[]", pc.replace_substring(plans, '""', "null"))
    *_, text = pc.binary_join_element_wise('{"plans":', filled, "}\n", "").buffers()
    schema = pa.schema({"plans": pa.list_(pa.struct(dict.fromkeys(PLAN, pa.float32())))})
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    return pyarrow.json.read_json(pa.BufferReader(text), parse_options=options)["plans"].combine_chunks()


def _levels(numbers: np.ndarray) -> pd.Categorical:
    codes, distinct = pd.factorize(numbers)
    return pd.Categorical.from_codes(codes, pd.Index([f"{number:g}" for number in distinct], dtype="str"))
