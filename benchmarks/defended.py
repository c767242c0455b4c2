"""Constraints, the Poisson objective and intervals, on the splits of `suite.py`."""

import math
import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import mean_poisson_deviance, roc_auc_score

from harness import main
from suite import SPLITS, split_frame, split_table, suite_tables, tables_folder
from suite_models import text_columns
from voten import VotenClassifier, VotenRegressor

CODES = [-7, -8, -9]
# The risk of "Bad", wherever a column's meaning gives a direction.
RAISE_RISK = [
    "NumTrades60Ever/DerogPubRec",
    "NumTrades90Ever/DerogPubRec",
    "NumTradesOpeninLast12M",
    "NumInqLast6M",
    "NumInqLast6Mexcl7days",
    "NetFractionRevolvingBurden",
    "NetFractionInstallBurden",
    "NumBank/NatlTradesWHighUtilization",
]
LOWER_RISK = [
    "ExternalRiskEstimate",
    "MSinceOldestTradeOpen",
    "MSinceMostRecentTradeOpen",
    "AverageMInFile",
    "NumSatisfactoryTrades",
    "PercentTradesNeverDelq",
    "MSinceMostRecentDelq",
    "MaxDelq/PublicRecLast12M",
    "MaxDelqEver",
    "MSinceMostRecentInqexcl7days",
]
DIRECTIONS = dict.fromkeys(RAISE_RISK, 1) | dict.fromkeys(LOWER_RISK, -1)
ROUNDING = 1e-9  # of a probability
LEVEL = 0.9


def violations(model, rows):
    """The share of rows for which the risk goes the wrong way somewhere, as some column is swept over its range."""
    broken = np.zeros(len(rows), bool)
    for name, direction in DIRECTIONS.items():
        values = np.linspace(0, 1.5 * rows[name].max(), 60)
        swept = rows.loc[rows.index.repeat(len(values))].assign(**{name: np.tile(values, len(rows))})
        risk = model.predict_proba(swept)[:, 0].reshape(len(rows), -1)
        broken |= (direction * np.diff(risk) < -ROUNDING).any(1)
    return broken.mean()


def stopped_early(kind, frame, labels, weights=None, **settings):
    """LightGBM at its best: the rate is low, and five folds choose the size of its trees and their number."""
    rows = lightgbm.Dataset(frame, labels, weight=weights, free_raw_data=False)
    settings |= {"objective": kind, "learning_rate": 0.03, "feature_fraction": 0.7, "verbose": -1, "num_threads": 1}
    trials = []
    for leaves in (4, 8, 31, 63):
        stop = [lightgbm.early_stopping(50, verbose=False)]
        losses, _ = lightgbm.cv(
            settings | {"num_leaves": leaves}, rows, 3000, stratified=False, callbacks=stop
        ).values()
        trials.append((losses[-1], leaves, len(losses)))
    _, leaves, rounds = min(trials)
    return lightgbm.train(settings | {"num_leaves": leaves}, rows, rounds)


def codes_apart(frame):
    """So that LightGBM too has the special values off its constraints."""
    special = frame.isin(CODES)
    return pd.concat([frame.mask(special), frame.where(special, 0).add_suffix("_code")], axis=1)


def heloc():
    results = []
    for split in SPLITS:
        train, test = split_frame(pd.read_parquet(tables_folder() / "heloc.parquet"), split)
        (X, y), (new, truth) = ((x.drop(columns="RiskPerformance"), x.RiskPerformance) for x in (train, test))
        free = VotenClassifier(positive="Bad", special={"*": CODES}).fit(X, y)
        held = VotenClassifier(**free.get_params(deep=False) | {"increasing": RAISE_RISK, "decreasing": LOWER_RISK})
        held.fit(X, y)
        signs = [DIRECTIONS.get(name, 0) for name in codes_apart(X)]
        peer = {"monotone_constraints": signs, "monotone_constraints_method": "advanced"}
        plain = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1, **peer).fit(codes_apart(X), y == "Bad")
        risks = {
            "free": free.predict_proba(new)[:, 0],
            "constrained": held.predict_proba(new)[:, 0],
            "lightgbm": plain.predict_proba(codes_apart(new))[:, 1],
            "tuned_lightgbm": stopped_early("binary", codes_apart(X), y == "Bad", **peer).predict(codes_apart(new)),
        }
        results.append({f"{name}_auc": roc_auc_score(truth == "Bad", risk) for name, risk in risks.items()})
        results[-1] |= {"free_violations": violations(free, new), "constrained_violations": violations(held, new)}
        print(results[-1], flush=True)
    return pd.DataFrame(results).mean().to_dict()


def made_up_claims(rows=20_000):
    """Synthetic motor policies, with about one claim in ten years."""
    random = np.random.default_rng(0)
    age, power = random.integers(18, 90, rows), random.gamma(9, 10, rows).round()
    area, density = random.choice(list("ABCDEF"), rows), random.lognormal(6, 1.5, rows).round()
    frame = pd.DataFrame({"age": age, "power": power, "area": area, "density": density})
    frame["car_age"], frame["years"] = random.integers(0, 25, rows), random.uniform(0.02, 1, rows).round(2)
    young = np.exp(-(age - 18) / 8)
    logs = -3.1 + young * (0.6 + power / 90) + 0.3 * (age > 75) + 0.1 * np.log(density) - 0.02 * frame.car_age
    return frame.assign(claims=random.poisson(np.exp(logs + 0.3 * np.isin(area, ["E", "F"])) * frame.years))


def deviance_ratios(frame, target, exposure=None, *, refit=False):
    results = []
    for split in SPLITS:
        train, test = split_frame(frame, split)
        model = VotenRegressor(objective="poisson", exposure=exposure, refit=refit)
        ours = model.fit(train.drop(columns=target), train[target]).predict(test.drop(columns=target))
        X, new = (x.drop(columns=[target, exposure or target]) for x in (train, test))
        X, new = (x.astype(dict.fromkeys(text_columns(x), "category")) for x in (X, new))
        years, new_years = (x[exposure] if exposure else np.ones(len(x)) for x in (train, test))
        plain = lightgbm.LGBMRegressor(objective="poisson", verbose=-1, n_jobs=1)
        peers = {
            "lightgbm": plain.fit(X, train[target] / years, years),
            "tuned_lightgbm": stopped_early("poisson", X, train[target] / years, years),
        }
        theirs = {name: mean_poisson_deviance(test[target], x.predict(new) * new_years) for name, x in peers.items()}
        results.append({name: mean_poisson_deviance(test[target], ours) / own for name, own in theirs.items()})
        results[-1] |= {
            "readable": model.run_.metrics["readable"],
            "least": ours.min(),
            "balance": ours.sum() / test[target].sum(),
        }
        print(results[-1], flush=True)
    return pd.DataFrame(results).mean().to_dict()


def poisson():
    bikes = pd.read_parquet(tables_folder() / "bike_sharing.parquet")
    return {
        "bike_sharing": deviance_ratios(bikes, "cnt"),
        "bike_sharing_refit": deviance_ratios(bikes, "cnt", refit=True),
        "synthetic_claims": deviance_ratios(made_up_claims(), "claims", "years"),
    }


def interval_figures(table, split):
    train, test = split_table(table, split)
    (X, y), (new, truth) = ((x.drop(columns=table["target"]), x[table["target"]].to_numpy()) for x in (train, test))
    model = VotenRegressor(categorical=text_columns(X)).fit(X, y)
    low, high = model.predict_interval(new, LEVEL).T
    valid = model.run_.sample["valid"]
    predicted = model.run_.encoding.objective.link(valid.logits_of(model.run_.model))
    errors = np.sort(np.abs(predicted[:, 0] - valid.labels))
    constant = float(errors[math.ceil(LEVEL * (len(errors) + 1)) - 1])  # from the same rows
    covered, widths = (low <= truth) & (truth <= high), high - low
    hardest = widths >= np.quantile(widths, 0.8)
    return {
        "covered": covered.mean(),
        "width_against_constant": widths.mean() / (2 * constant),
        "hardest_fifth": covered[hardest].mean(),
        "hardest_fifth_by_constant": (np.abs(model.predict(new) - truth) <= constant)[hardest].mean(),
    }


def intervals():
    results = {}
    for table in (table for table in suite_tables() if table["task"] == "regression"):
        splits = pd.DataFrame([interval_figures(table, split) for split in SPLITS])
        results[table["name"]] = splits.mean().to_dict() | {"covered_by_split": splits.covered.tolist()}
        print(table["name"], results[table["name"]], flush=True)
    return results


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main([heloc, poisson, intervals])
