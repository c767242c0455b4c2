"""Made-up files in the raw formats of the data sets that are hard to get, each with a planted signal.

They exercise the loaders and the training at any size. Scores on them say nothing about the real tasks.
"""

import csv
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.random import RandomState  # unlike Generator, it promises the same numbers in every NumPy release

from voten.config.schema import DatasetConfig
from voten.data.published import mr, rp
from voten.data.published.cache import built_once, cache_path
from voten.errors import VotenError
from voten.progress import Progress

CHUNK_ROWS = 100_000
Columns = dict[str, Any]


def synthetic_folder(config: DatasetConfig, progress: Progress) -> Path:
    """In the cache, where the files can never be mistaken for the real ones."""
    if config.path:
        raise VotenError("dataset.synthetic=true makes its own files. Leave out dataset.path.")
    progress.notice(
        f"These are {config.synthetic_rows:,} synthetic rows. Scores on them say nothing about {config.name}."
    )

    def sizes() -> Iterator[int]:
        for start in range(0, config.synthetic_rows, CHUNK_ROWS):
            yield (count := min(CHUNK_ROWS, config.synthetic_rows - start))
            progress.update("Making synthetic files", start + count, config.synthetic_rows)

    folder = cache_path(f"synthetic-{config.name}", [], config.synthetic_rows)
    return built_once(folder, partial(WRITERS[config.format], config, sizes(), RandomState(0)))


def _chance(random: RandomState, logit: Any) -> Any:
    return (random.logistic(size=len(logit)) < logit).astype(np.int64)


def _append(path: Path, columns: Columns, *, header: bool = True, separator: str = ",") -> None:
    with path.open("ab") as file:
        if header and not file.tell():
            file.write((separator.join(columns) + "\n").encode())
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def _write_hg(config: DatasetConfig, sizes: Iterator[int], random: RandomState, folder: Path) -> None:
    for count in sizes:
        x = random.standard_normal((len(config.columns) - 1, count)).astype(np.float32).round(4)
        label = _chance(random, 1.5 * x[0] * x[5] + 2 * np.cos(2 * x[25]) + x[27])
        _append(folder / "HIGGS.csv", dict(zip(config.columns, [label, *x], strict=True)), header=False)


def _write_as(config: DatasetConfig, sizes: Iterator[int], random: RandomState, folder: Path) -> None:
    letters, start = np.array([*"ABCDEFG", "?"]), 1
    for count in sizes:
        made: Columns = {
            name: letters[random.randint(8, size=count)] if name in config.categorical else random.randn(count).round(4)
            for name in config.columns
        }
        made |= {"Row_ID": np.arange(count) + start, "Household_ID": (np.arange(count) + start) // 2}
        for name, (low, high) in {"Vehicle": (1, 5), "Calendar_Year": (2005, 2008), "Model_Year": (1985, 2009)}.items():
            made[name] = random.randint(low, high, count)
        made["OrdCat"] = pa.array(random.randint(1, 8, count), mask=random.rand(count) < 0.01)
        claimed = _chance(random, made["Var1"] + 1.5 * (made["Cat1"] == "B") + np.abs(made["NVVar2"]) - 5)
        made["Claim_Amount"], start = (claimed * (1 + random.exponential(200, count))).round(2), start + count
        _append(folder / "train_set.csv", made)


def _write_mr(config: DatasetConfig, sizes: Iterator[int], random: RandomState, folder: Path) -> None:
    def append(name: str, frame: pd.DataFrame) -> None:
        frame.to_csv(folder / name, mode="a", header=not (folder / name).exists(), index=False, quoting=csv.QUOTE_ALL)

    flags, start = random.rand(max(10, config.synthetic_rows // 8), len(mr.FLAGS)) < 0.2, 1
    append("profiles.csv", pd.DataFrame(flags.astype(float), columns=mr.FLAGS).reset_index(names="pid"))
    for count in sizes:
        sid, pid, start = np.arange(count) + start, random.randint(len(flags), size=count), start + count
        time = pd.Timestamp("2018-10-01") + pd.to_timedelta(random.randint(61 * 86_400, size=count), "s")
        places = {x: [f"{a:.2f},{b:.2f}" for a, b in random.rand(count, 2) + np.array([116, 39.5])] for x in "od"}
        known = np.where(random.rand(count) < 1 / 3, "", pid.astype(str))
        append("train_queries.csv", pd.DataFrame({"sid": sid, "pid": known, "req_time": time, **places}))

        modes, shown = random.rand(count, 11).argsort(1)[:, :7] + 1, random.randint(2, 8, count)
        distance = (random.lognormal(9, 0.8, (count, 1)) * random.uniform(1, 1.3, (count, 7))).astype(int)
        eta, price = (distance / (1.5 + modes) + 60).astype(int), 100 * (modes % 4) * (1 + distance // 5000)
        # People take the first plans and the quick ones, and those with the flag p0 like mode 2.
        liking = (
            -1.5 * np.arange(7) - 2 * np.log(eta) + 3 * (modes == 2) * flags[pid, :1] + random.gumbel(size=eta.shape)
        )
        click = modes[np.arange(count), np.where(np.arange(7) < shown[:, None], liking, -np.inf).argmax(1)]
        plans = [
            json.dumps([{"distance": d, "price": p or "", "eta": e, "transport_mode": m} for d, p, e, m in row[:size]])
            for row, size in zip(np.stack([distance, price, eta, modes], 2).tolist(), shown, strict=True)
        ]
        luck = random.rand(count)
        append("train_plans.csv", pd.DataFrame({"sid": sid, "plan_time": time, "plans": plans})[luck < 0.982])
        append("train_clicks.csv", pd.DataFrame({"sid": sid, "click_time": time, "click_mode": click})[luck < 0.907])


def _write_rp(config: DatasetConfig, sizes: Iterator[int], random: RandomState, folder: Path) -> None:
    def ids(count: int) -> Any:
        return random.randint(10**17, 9 * 10**18, count, dtype=np.int64)

    def level(low: int, high: int, count: int) -> Any:
        return np.where(random.rand(count) < 0.01, -1, random.randint(low, high, count))

    items, users = max(20, config.synthetic_rows // 48), max(20, config.synthetic_rows * 2 // 5)
    categories, properties = ids(14).astype(str).tolist(), ids(300).astype(str)
    category, shop, appeal = random.randint(1, 14, items), random.randint(items // 2, size=items), random.randn(items)
    item: Columns = {
        "item_id": ids(items),
        "item_category_list": np.array([f"{categories[0]};{categories[number]}" for number in category]),
        "item_property_list": np.array([";".join(random.choice(properties, 35, False)) for _ in range(items)], object),
        "item_brand_id": random.choice([-1, *ids(items // 5)], items),
        "item_city_id": random.choice(ids(30), items),
        **{name: level(0, 18, items) for name in list(rp.AVERAGED.values())[:4]},
    }
    shops = {"shop_id": ids(items), "shop_review_num_level": level(0, 25, items)}
    shops |= {"shop_review_positive_rate": random.uniform(0.9, 1, items), "shop_star_level": level(4999, 5020, items)}
    shops |= {name: random.uniform(0.9, 1, items) for name in rp.NUMBERS[-3:]}
    user = {"user_id": ids(users), "user_gender_id": level(0, 3, users), "user_age_level": level(1000, 1008, users)}
    user |= {"user_occupation_id": level(2002, 2006, users), "user_star_level": level(3000, 3011, users)}
    guesses = [
        ";".join(
            f"{name}:{','.join(random.choice(properties, random.randint(3))) or -1}"
            for name in random.choice(categories, 5, False)
        )
        for _ in range(5000)
    ]
    for count in sizes:
        which, who = random.randint(items, size=count), random.randint(users, size=count)
        made = {"instance_id": ids(count), **{name: x[which] for name, x in item.items()}}
        made |= {name: x[who] for name, x in user.items()} | {"context_id": ids(count)}
        made["context_timestamp"] = 1_537_200_000 + random.randint(7 * rp.DAY, size=count)  # from midnight, UTC+8
        made["context_page_id"] = random.randint(4001, 4021, count)
        made["predict_category_property"] = np.array([*guesses, "-1"], object)[random.randint(5001, size=count)]
        made |= {name: x[shop[which]] for name, x in shops.items()}
        made["is_trade"] = _chance(
            random, appeal[which] + (made["item_sales_level"] - made["item_price_level"]) / 6 - 4
        )
        _append(folder / config.files[0].name, made, separator=" ")


WRITERS: dict[str, Callable[..., None]] = {
    "baidu": _write_mr,
    "alimama": _write_rp,
    "higgs": _write_hg,
    "allstate": _write_as,
}
