"""RP, IJCAI-18: whether a click on a sponsored item ends in a purchase.

No feature may see the future. Labels and aggregates come from earlier days, and a user's pace from earlier seconds.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from voten.data.published.reading import read_columns
from voten.errors import VotenError

Array = NDArray[Any]

HOUR, DAY, ZONE = 3600, 86_400, 8 * 3600  # seconds; days are counted in UTC+8
ROWS_AT_ONCE = 1 << 16  # of the long lists, whose pieces take several times their memory
IDS = {"user": "user_id", "item": "item_id", "brand": "item_brand_id", "shop": "shop_id"}
LEVELS = ["item_city_id", "user_gender_id", "user_occupation_id"]
LISTS = ["item_category_list", "item_property_list", "predict_category_property"]
AVERAGED = {
    "price": "item_price_level",
    "sales": "item_sales_level",
    "collections": "item_collected_level",
    "views": "item_pv_level",
    "age": "user_age_level",
    "gender": "user_gender_id",
}
NUMBERS = [
    *list(AVERAGED.values())[:5],
    *("user_star_level", "context_page_id", "shop_review_num_level", "shop_review_positive_rate", "shop_star_level"),
    *("shop_score_service", "shop_score_delivery", "shop_score_description"),
]
PAIRS = [("user", "item"), ("user", "category"), *((x, y) for x in ("item", "category") for y in ("age", "gender"))]


def read_impressions(path: Path, *, labelled: bool = True) -> pa.Table:
    """Ids have up to 19 digits, which only whole numbers hold."""
    whole = ["instance_id", *IDS.values(), *LEVELS, "context_timestamp"]
    if labelled:
        whole.append("is_trade")
    types = dict.fromkeys(whole, pa.int64()) | dict.fromkeys(NUMBERS, pa.float32())
    table = read_columns(path, types | dict.fromkeys(LISTS, pa.large_string()), " ")
    for name in (name for name in whole if table[name].null_count):
        raise VotenError(f"{path} has rows without {name}. In the publisher's format, -1 stands for a missing value.")
    return table


def build_rp(paths: list[Path], *, leaky: bool) -> pd.DataFrame:
    """All days but the first, which is history only, with the columns `time` and `test` beside the features."""
    table = read_impressions(paths[0])
    time = table["context_timestamp"].to_numpy()
    day = (time + ZONE) // DAY
    labels = _levels(table["is_trade"].to_numpy())
    columns = rp_features(table, leaky=leaky) | {"is_trade": labels, "time": time, "test": day == day.max()}
    order = np.argsort(time, kind="stable")
    kept = order[day[order] > day.min()]
    return pd.DataFrame({name: columns.pop(name).take(kept) for name in list(columns)}, copy=False)


def new_impressions(path: Path, history: Path, *, labelled: bool, leaky: bool) -> pd.DataFrame:
    """Each row of the file with its features, as if it had stood in the training file, `history`."""
    new, earlier = read_impressions(path, labelled=labelled), read_impressions(history)
    known = pc.index_in(new["instance_id"], earlier["instance_id"])
    labels = new["is_trade"] if labelled else earlier["is_trade"].take(known)  # null where it is not known
    earlier = earlier.filter(pc.invert(pc.is_in(earlier["instance_id"], new["instance_id"])))
    new = new.select([x for x in new.column_names if x != "is_trade"]).append_column("is_trade", labels)
    features = rp_features(pa.concat_tables([earlier, new.select(earlier.column_names)]), leaky=leaky)
    ids = new.select(["instance_id", *IDS.values(), "context_timestamp", "is_trade"]).to_pandas()
    return pd.concat([ids, pd.DataFrame({name: x[len(earlier) :] for name, x in features.items()})], axis=1)


def rp_features(table: pa.Table, *, leaky: bool = False) -> dict[str, Any]:
    with ThreadPoolExecutor(1) as pool:  # Arrow's work on the lists runs beside NumPy's on the rest
        overlaps = pool.map(_overlaps, [table.slice(x, ROWS_AT_ONCE) for x in range(0, len(table), ROWS_AT_ONCE)])
        numbers, levels = _from_ids(table, leaky=leaky)
        parts = list(overlaps)
    numbers |= {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return {name: numbers.pop(name).astype(np.float32, copy=False) for name in list(numbers)} | levels


def _from_ids(table: pa.Table, *, leaky: bool) -> tuple[dict[str, Array], dict[str, pd.Categorical]]:
    raw = {name: table[name].to_numpy() for name in table.column_names if name not in LISTS}
    number = {name: np.where(raw[name] == -1, np.nan, raw[name]) for name in [*NUMBERS, "user_gender_id"]}
    time = raw["context_timestamp"]
    day, hour = np.unique((time + ZONE) // DAY, return_inverse=True)[1], (time + ZONE) % DAY // HOUR
    categories = pc.split_pattern(pc.binary_join_element_wise(table[LISTS[0]], _text("-1"), _text(";")), ";")
    category = pc.list_element(categories, 1).cast(pa.int64()).to_numpy()

    features: dict[str, Any] = {name: number[name] for name in NUMBERS} | {"hour": hour}
    keys = {name: raw[column] for name, column in IDS.items()} | {"category": category, "hour": hour}
    keys = {name: _codes(x) for name, x in (keys | {x: raw[AVERAGED[x]] for x in ("age", "gender")}).items()}
    history = {name: keys[name] for name in (*IDS, "category", "hour")}
    for left, right in PAIRS:
        both = np.where(np.minimum(keys[left], keys[right]) < 0, -1, keys[left] * len(time) + keys[right])
        history[f"{left} and {right}"] = _codes(both)
    labels = raw.get("is_trade", np.full(len(time), np.nan))
    for name, key in history.items():
        trades, labelled = _earlier_days(key, day, labels)
        count = _earlier_days(key, day, np.zeros(len(time)))[1] if np.isnan(labels).any() else labelled
        features |= {f"impressions by {name}": count, f"conversion rate by {name}": _ratio(trades, labelled)}
    for group in ("brand", "category", "shop"):
        for name, column in AVERAGED.items():
            total, count = _earlier_days(keys[group], day, number[column])
            features[f"sum of {name} by {group}"] = total
            features[f"mean {name} by {group}"] = mean = _ratio(total, count)
            features[f"{name} above its {group}'s mean"] = number[column] - mean
    levels = {name: raw[name] for name in LEVELS} | {"second category": category}
    return features | _pace(keys["user"], time, leaky=leaky), {name: _levels(x) for name, x in levels.items()}


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _codes(ids: Array) -> Array:
    """Small numbers from 0 in place of ids; −1, for missing, stays."""
    return np.where(ids == -1, -1, pd.factorize(ids)[0])


def _levels(ids: Array) -> pd.Categorical:
    distinct = pd.Index(np.unique(ids[ids != -1]))
    return pd.Categorical.from_codes(distinct.get_indexer(pd.Index(ids)), distinct.astype("str"))


def _ratio(total: Array, count: Array) -> Array:
    return np.asarray(total / np.where(count > 0, count, np.nan))


def _earlier_days(key: Array, day: Array, values: Array) -> tuple[Array, Array]:
    """For each row, the sum and the count of the known values of its key on earlier days. NaN without a key."""
    days, keys, known = int(day.max()) + 2, int(key.max()) + 2, ~np.isnan(values)
    cell, results = day * keys + key + 1, []
    for weights in (np.where(known, values, 0), known):
        before = np.bincount(cell + keys, weights, days * keys).reshape(days, keys)  # each counts from the next day
        for earlier, later in pairwise(before):
            later += earlier
        before[:, 0] = np.nan
        results.append(before.take(cell))
    return results[0], results[1]


def _pace(user: Array, time: Array, *, leaky: bool) -> dict[str, Array]:
    span = int(np.ptp(time)) + DAY + 1  # so that the users' timelines lie apart on one axis
    moment = (user + 1) * 2 * span + (time - time.min())
    order = np.argsort(moment)  # searching for rising values is several times faster
    moment, back = moment[order], np.argsort(order)
    ordered = np.concatenate([[-2 * span], moment, [moment[-1] + 2 * span]])
    before, after = np.searchsorted(ordered, moment), np.searchsorted(ordered, moment, "right")
    gaps = {"seconds since the user's last impression": moment - ordered[before - 1]}
    if leaky:
        gaps["seconds to the user's next impression"] = ordered[after] - moment
    found = {name: np.where(gap < span, gap, np.nan) for name, gap in gaps.items()}
    for name, length in {"hour": HOUR, "day": DAY}.items():
        found[f"the user's impressions in the last {name}"] = before - np.searchsorted(ordered, moment - length)
    return {name: np.where(user < 0, np.nan, values[back]) for name, values in found.items()}


def _overlaps(table: pa.Table) -> dict[str, Array]:
    """How many of the query's predicted categories and properties the item has."""
    entries = pc.split_pattern(table[LISTS[2]].combine_chunks(), ";")
    halves = pc.split_pattern(pc.binary_join_element_wise(entries.flatten(), _text("-1"), _text(":")), ":")
    properties, row = pc.split_pattern(pc.list_element(halves, 1), ","), entries.value_parent_indices().to_numpy()
    predicted = {
        "categories": (row, pc.list_element(halves, 0)),
        "properties": (row[properties.value_parent_indices().to_numpy()], properties.flatten()),
    }
    found = {}
    for column, (name, (rows, texts)) in zip(LISTS, predicted.items(), strict=False):
        lists = table[column].dictionary_encode().combine_chunks()  # the items are far fewer than the rows
        own, ids = pc.split_pattern(lists.dictionary, ";"), texts.cast(pa.int64()).to_numpy()
        rows, codes = rows[ids != -1], pd.factorize(np.concatenate([own.flatten().cast(pa.int64()), ids[ids != -1]]))[0]
        own_codes, codes = np.split(codes, [len(own.flatten())])
        held = own.value_parent_indices().to_numpy() + own_codes * len(own)
        hits = pd.Series(lists.indices.to_numpy()[rows] + codes * len(own)).isin(held)
        found[f"predicted {name}"] = np.bincount(rows, minlength=len(table))
        found[f"predicted {name} that the item has"] = np.bincount(rows, hits, len(table))
    return found
