"""The estimators with no settings beside LightGBM with none, on six everyday tables and four larger ones."""

import os
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import torch
from sklearn import datasets
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

from harness import load, main, timed
from voten import VotenClassifier, VotenRegressor
from voten.fitting.models import fit_model, settled
from voten.progress import SILENT

SPLITS = 5
QUANTITIES = ("diabetes", "friedman (synthetic)")


def adult():
    folder, options = Path(os.environ["VOTEN_DATA"], "adult"), {"header": None, "skipinitialspace": True}
    parts = [pd.read_csv(folder / f"adult.{x}.gz", comment="|", na_values="?", **options) for x in ("data", "test")]
    frame = pd.concat(parts, ignore_index=True).rename(columns="c{}".format)
    return frame.iloc[:, :-1].astype(
        dict.fromkeys(frame.select_dtypes("str").columns[:-1], "category")
    ), frame.c14.str.rstrip(".")


def everyday_tables():
    bundled = {"cancer": "breast_cancer", "wine": "wine", "digits": "digits", "diabetes": "diabetes"}
    X, y = datasets.make_friedman1(5000, noise=1.0, random_state=0)
    return {
        "adult": adult(),
        **{name: getattr(datasets, f"load_{x}")(return_X_y=True, as_frame=True) for name, x in bundled.items()},
        "friedman (synthetic)": (pd.DataFrame(X).add_prefix("x"), pd.Series(y)),
    }


def scored(model, X, y, seed, quantity):
    """R² or macro AUC on a held-out fifth, and the seconds of the fit."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=seed, stratify=None if quantity else y)
    with warnings.catch_warnings(action="ignore"):
        _, seconds = timed(lambda: model.fit(X, y))
        if quantity:
            return r2_score(y_test, model.predict(X_test)), seconds
        chances = model.predict_proba(X_test)
    return roc_auc_score(y_test, chances[:, 1] if chances.shape[1] == 2 else chances, multi_class="ovr"), seconds


def larger():
    """Larger tables, as `voten train FILE` would size the model. LightGBM gets the validation rows too."""
    results = {}
    for name, most in [("HG_small", None), ("CT", 50_000), ("CI", None), ("CT", None)]:
        data, config = load(f"dataset={name}", "model=voten_auto", f"dataset.max_rows={most or 'null'}")
        rows, test = data.splits["train"].joined(data.splits["valid"]), data.splits["test"]
        network, seconds = timed(lambda: fit_model(data, settled(config, data, SILENT)).network)
        levels = [number for number, feature in enumerate(data.encoding.features) if feature.levels]
        peer = lightgbm.LGBMClassifier(verbose=-1)
        _, peer_seconds = timed(lambda: peer.fit(rows.values.numpy(), rows.labels.numpy(), categorical_feature=levels))
        chances = torch.from_numpy(peer.predict_proba(test.values.numpy()))
        results[f"{name}, {len(rows):,} rows"] = {
            "voten": {
                "auc": data.encoding.objective.score("auc", network.logits(test.values), test.labels),
                "fit_seconds": seconds,
            },
            "lightgbm": {
                "auc": data.encoding.objective.score("auc", chances.log(), test.labels),
                "fit_seconds": peer_seconds,
            },
        }
    return results


def untuned():
    results = {}
    for name, (X, y) in everyday_tables().items():
        quantity = name in QUANTITIES
        estimator = VotenRegressor if quantity else VotenClassifier
        models = {
            "voten": estimator(device="cpu"),
            "voten_tuned": estimator(device="cpu", settings={"model.name": "voten_tuned"}),
            "lightgbm": (lightgbm.LGBMRegressor if quantity else lightgbm.LGBMClassifier)(verbose=-1),
        }
        results[name] = {"metric": "r2" if quantity else "auc"}
        for peer, model in models.items():
            scores, seconds = zip(*(scored(model, X, y, seed, quantity) for seed in range(SPLITS)), strict=True)
            results[name][peer] = {"mean": np.mean(scores), "spread": np.std(scores), "fit_seconds": np.median(seconds)}
        ours, theirs = results[name]["voten"], results[name]["lightgbm"]
        results[name] |= {
            "lead": ours["mean"] - theirs["mean"],
            "time_ratio": ours["fit_seconds"] / theirs["fit_seconds"],
        }
    return results


if __name__ == "__main__":
    main([untuned, larger])
