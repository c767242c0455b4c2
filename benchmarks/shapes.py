"""The default model on tables of awkward shapes, and on large ones beside CatBoost and the layered network.

    python benchmarks/shapes.py [PART ...]

voten runs as `voten train FILE --test FILE`, and the peer gets all rows of the first file. Error is as in `suite.py`.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from harness import main, voten
from suite import cpu_seconds, error, tables_folder
from suite_models import fit_catboost, fit_lightgbm, text_columns
from voten.config.composer import compose_config
from voten.data.published.tables import load_source

TEST_SHARE = 0.2


def synthetic(rows, columns):
    """Four columns follow a known rule, and the others are noise."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(-1, 1, (rows, columns))).add_prefix("x")
    truth = 2 * frame.x0 * frame.x1 + np.sin(3 * frame.x2) + frame.x3
    return frame.assign(y=truth + random.normal(0, 0.5, rows))


def everyday(name, target):
    return pd.read_parquet(tables_folder() / f"{name}.parquet").rename(columns={target: "y"})


def published(name):
    config = compose_config([f"dataset={name}"]).dataset
    frame = load_source(config).frame.rename(columns={config.target: "y"})
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), "str"))


def compared(frame, task, runs, peer=None):
    """`runs` holds the settings of each run of voten, by name."""
    frame = frame.sample(frac=1, random_state=0)
    test, train = frame[: int(TEST_SHARE * len(frame))], frame[int(TEST_SHARE * len(frame)) :]
    features, results = train.drop(columns="y"), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train.to_parquet(folder / "train.parquet", index=False)
        test.to_parquet(folder / "test.parquet", index=False)
        words = ["train", folder / "train.parquet", "--target", "y", "--test", folder / "test.parquet", "device=cpu"]
        words += [f"--categorical={column}" for column in text_columns(features)]
        for run, settings in runs.items():
            started = cpu_seconds()
            results[run] = summary(voten(*words, *settings, "--out", folder / run), task)
            results[run]["command_cpu_seconds"] = cpu_seconds() - started
    if peer:
        started = cpu_seconds()
        predict, _ = peer(features, train.y, task)
        seconds = cpu_seconds() - started
        found = error(task, test.y, predict(test.drop(columns="y")), np.unique(train.y))
        results[peer.__name__.removeprefix("fit_")] = {"error": found, "cpu_seconds": seconds}
    return results


def summary(result, task):
    scores = result["test"]
    errors = {
        "regression": scores.get("rmse"),
        "binary": 1 - scores.get("auc", 0),
        "multiclass": scores.get("log_loss"),
    }
    facts = {"network": result["network"], "error": errors[task], "accuracy": scores.get("accuracy")}
    if result["readable"]:
        facts["interactions"] = len(result["concepts"])
    return facts | {"seconds": result["seconds"]["fit"], "peak_gb": result["peak_gb"]}


DEFAULT = {"voten_auto": []}
AND_LAYERED = DEFAULT | {"layered": ["model.networks=[layered]", "dataset.valid_share=0.15"]}


def odd():
    tables = {
        "30 rows (synthetic)": (synthetic(38, 6), "regression"),
        "2,000 columns (synthetic)": (synthetic(2500, 2000), "regression"),
        "letter": (everyday("letter", "class"), "multiclass"),
        "amazon_employee_access": (everyday("amazon_employee_access", "ACTION"), "binary"),
    }
    return {name: compared(frame, task, DEFAULT, fit_lightgbm) for name, (frame, task) in tables.items()}


def growth():
    return {
        f"{rows:,} rows (synthetic)": compared(synthetic(rows, 12), "regression", DEFAULT)
        for rows in (2500, 25_000, 250_000)
    }


def give_me_some_credit():
    return compared(everyday("give_me_some_credit", "SeriousDlqin2yrs"), "binary", AND_LAYERED, fit_catboost)


def higgs():
    return compared(published("HG_small"), "binary", AND_LAYERED, fit_catboost)


def census():
    return compared(published("CI"), "binary", AND_LAYERED)


def covertype():
    return compared(published("CT"), "multiclass", AND_LAYERED)


def covertype_refit():
    return compared(published("CT"), "multiclass", {"voten_tuned": ["model=voten_tuned", "--refit"]})


if __name__ == "__main__":
    if torch.get_num_threads() > 1:
        raise SystemExit("The peers run on one thread, so set OMP_NUM_THREADS=1.")
    compared(synthetic(100, 4), "regression", AND_LAYERED)  # compiles the kernels
    main([odd, growth, give_me_some_credit, higgs, census, covertype, covertype_refit])
