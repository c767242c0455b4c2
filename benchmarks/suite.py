"""voten beside its peers on 24 everyday tables, each split three times.

    python benchmarks/suite.py                       fit what is not yet in results/suite/, and report
    python benchmarks/suite.py catboost --splits 1   the same for some models or splits
    python benchmarks/suite.py voten_auto --again    after a change to voten
    python benchmarks/suite.py --report              report, and draw the ladder

The tables are those marked `suite` in $VOTEN_DATA/tables/index.json. Error is 1 − AUC for two classes, log loss for
more, and RMSE for a quantity.
"""

import argparse
import json
import os
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from suite_models import LADDER, OURS, PEERS
from voten import VotenClassifier, VotenRegressor
from voten.figures.canvas import NEUTRAL, SERIES, canvas

RESULTS = Path(__file__).parent / "results" / "suite"
FIGURE = Path(__file__).parents[1] / "docs" / "images" / "ladder.png"
MODELS = PEERS | OURS
SPLITS = [1, 2, 3]
MOST_ROWS = 20_000
TEST_SHARE = 0.25


def tables_folder():
    return Path(os.environ["VOTEN_DATA"], "tables")


def suite_tables():
    return [table for table in json.loads((tables_folder() / "index.json").read_text()) if table["suite"]]


def split_table(table, split):
    return split_frame(pd.read_parquet(tables_folder() / f"{table['name']}.parquet"), split)


def split_frame(frame, split):
    """The training rows and the test rows."""
    frame = frame.sample(frac=1, random_state=split).head(MOST_ROWS).reset_index(drop=True)
    training_rows = int(len(frame) * (1 - TEST_SHARE))
    return frame[:training_rows], frame[training_rows:]


def fitted_glass(name, seed=0):
    """The readable model on the first split, with the table's entry, and its training and test rows."""
    [table] = [table for table in suite_tables() if table["name"] == name]
    train, test = split_table(table, 1)
    kind = VotenRegressor if table["task"] == "regression" else VotenClassifier
    model = kind(settings={"model": "voten_glass"}, random_state=seed, device="cpu")
    return model.fit(train.drop(columns=table["target"]), train[table["target"]]), table, train, test


def error(task, labels, predicted, classes):
    if task == "regression":
        return root_mean_squared_error(labels, predicted)
    if task == "binary":
        return 1 - roc_auc_score(labels == classes[1], predicted[:, 1])
    return log_loss(labels, predicted, labels=classes)


def cpu_seconds():
    """Of this process, and of those that it has started and ended."""
    return sum(os.times()[:4])


def measure(model, table, split):
    train, test = split_table(table, split)
    target, task = table["target"], table["task"]
    with warnings.catch_warnings(action="ignore"):
        wall, cpu = time.perf_counter(), cpu_seconds()
        predict, facts = MODELS[model](train.drop(columns=target), train[target], task)
        seconds = {"seconds": round(time.perf_counter() - wall, 2), "cpu_seconds": round(cpu_seconds() - cpu, 2)}
        found = error(task, test[target], predict(test.drop(columns=target)), np.unique(train[target]))
    return {"error": float(f"{found:.6g}")} | seconds | facts


def read_results(model):
    path = RESULTS / f"{model}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def fill(model, split):
    """Measure the tables that have no result yet, and record each as it arrives."""
    for table in suite_tables():
        key = f"{table['name']}/{split}"
        if key in read_results(model):
            continue
        result = measure(model, table, split)
        print(model, key, result, flush=True)
        results = read_results(model) | {key: result}
        lines = [f" {json.dumps(name)}: {json.dumps(results[name])}" for name in sorted(results)]
        RESULTS.mkdir(parents=True, exist_ok=True)
        (RESULTS / f"{model}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def recorded(model):
    """A model's results, by table and split."""
    results = {tuple(key.split("/")): result for key, result in read_results(model).items()}
    return pd.DataFrame(list(results.values()), pd.MultiIndex.from_tuples(list(results), names=["table", "split"]))


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean())


def against(ours, peer):
    """Each table's error as a multiple of the peer's, over the splits that both have."""
    return (ours.error / peer.error).dropna().groupby("table").agg(geometric_mean)


def report():
    results = {model: recorded(model) for model in MODELS if read_results(model)}
    by_table = pd.DataFrame({model: against(own, results["lightgbm"]) for model, own in results.items()})
    by_table.loc["geometric mean"] = by_table.agg(geometric_mean)
    print("Error as a multiple of LightGBM's", by_table.drop(columns="lightgbm").round(3).to_string(), sep="\n")
    print("Fits recorded:", ", ".join(f"{model} {len(own)}" for model, own in results.items()))

    for model in [name for name in OURS if name in results]:
        own = results[model]
        readable = own[own.network == "glass"]
        counts = (own.network == "glass").groupby("split").sum()
        print(f"\n{model}: readable on {', '.join(map(str, counts))} tables, by split")
        if len(readable):
            turns = readable.turns.sum() / readable.curves.sum()
            print(f"  a median of {readable.interactions.median():g} interactions; a curve turns {turns:.2f} times")
        for peer in ("catboost", "ebm"):
            both = own.index.intersection(results[peer].index)
            ratios = against(own, results[peer])
            timed = [key for key in both if key[1] == "1"]  # CatBoost's first split is fitted beside voten's
            seconds = own.cpu_seconds[timed].sum(), results[peer].cpu_seconds[timed].sum()
            print(
                f"  against {peer}, on {len(both)} fits: error {geometric_mean(ratios):.3f}×, "
                f"worst {ratios.max():.3f}× ({ratios.idxmax()}); "
                f"CPU time {seconds[0] / seconds[1]:.2f}× ({seconds[0]:.0f} s and {seconds[1]:.0f} s)"
            )


def draw_ladder():
    """On the first split."""
    peer = recorded("catboost").xs("1", level="split", drop_level=False)
    lines = {
        "voten_glass": [*(f"voten_glass_{x}" for x in LADDER[:-1]), "voten_glass"],
        "EBM": [f"ebm_{x}" for x in LADDER],
    }
    with canvas(FIGURE, "What interactions buy, on 24 tables", 6, 3.8) as figure:
        axes = figure.subplots()
        for colour, (name, models) in zip(SERIES, lines.items(), strict=False):
            errors = [geometric_mean(against(recorded(model), peer)) for model in models]
            print(name, "with at most", dict(zip(LADDER, np.round(errors, 3).tolist(), strict=True)))
            axes.plot(LADDER, errors, "o-", color=colour, label=name)
        axes.axhline(1, color=NEUTRAL, linestyle=":", label="CatBoost")
        axes.set(xticks=LADDER, xlabel="interactions, at most", ylabel="test error against CatBoost (lower is better)")
        axes.yaxis.set_major_formatter("{x:.2f}×")
        axes.legend()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--splits", nargs="+", type=int, default=SPLITS)
    parser.add_argument("--again", action="store_true", help="forget these models' results first")
    parser.add_argument("--report", action="store_true", help="fit nothing")
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"Unknown model {unknown.pop()}. Choose from: {', '.join(MODELS)}.")
    for model in [] if options.report else options.models:
        if options.again:
            (RESULTS / f"{model}.json").unlink(missing_ok=True)
        if model in OURS:
            measure(model, suite_tables()[0], split=0)  # so that no recorded fit compiles the kernels
        for split in options.splits:
            fill(model, split)
    report()
    if options.report:
        draw_ladder()


if __name__ == "__main__":
    main()
