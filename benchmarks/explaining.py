"""The relevance rules on CT: speed beside TreeSHAP, agreement with exact Shapley values, and legibility."""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from harness import load, main, timed, trained, voten
from treeshap import speeds_on
from voten.explaining.attribution import classes_to_explain
from voten.voting.explain.coverage import with_only
from voten.voting.explain.explainer import BATCH_ROWS, RuleExplainer
from voten.voting.explain.faithfulness import deletion_falls
from voten.voting.explain.paths import decision_paths, local_influence
from voten.voting.explain.relevance import global_influence

COMPARED_ROWS = 1000
EVERY_COALITION = 10**6  # permutations: so many that all 4,096 coalitions are tried instead


def _explain(run, explainer, rows):
    """As the command does it: in batches, finding each row's predicted class first."""
    size = BATCH_ROWS[explainer.rule]
    batches = (rows[start : start + size] for start in range(0, len(rows), size))
    return [explainer(batch.values, classes_to_explain(run, batch, None)) for batch in batches]


def rules():
    run, (data, config) = trained("voten"), load("dataset=CT", "model=lightgbm")
    test, results = data.splits["test"], {"treeshap": speeds_on(data, config.model)}

    some = test[:COMPARED_ROWS]
    classes = classes_to_explain(run, some, None)
    exact = np.concatenate(
        [part.values for part in _explain(run, RuleExplainer(run.model, "shapley", EVERY_COALITION), some)]
    )

    def compared(values):
        size = np.linalg.norm(values, axis=1) / np.linalg.norm(exact, axis=1)
        rows, subjects, own, true = map(torch.from_numpy, (some.values, classes, values, exact))
        return {
            "cosine": float(torch.cosine_similarity(own.float(), true).mean()),
            "median_size": float(np.median(size)),
            "worst_size": float(size.max()),
            "fall_top_2": float(deletion_falls(run.model, rows, subjects, own, 2)[:, 2].mean()),
        }

    for rule, explainer, rows in [
        ("stable", RuleExplainer(run.model, "stable"), test),
        ("stable --no-halfway", RuleExplainer(run.model, "stable", halfway=False), test),
        ("shapley", RuleExplainer(run.model, "shapley"), test[:5000]),
        ("paper", RuleExplainer(run.model, "paper"), test[:20_000]),
    ]:
        _explain(run, explainer, rows[:10])  # compiles the kernels
        parts, seconds = timed(lambda explainer=explainer, rows=rows: _explain(run, explainer, rows))
        results[rule] = compared(np.concatenate([part.values for part in parts])[:COMPARED_ROWS]) | {
            "rows": len(rows),
            "rows_a_second": len(rows) / seconds,
            "speed_ratio": len(rows) / seconds / results["treeshap"]["fastest"],
        }
        if rule == "paper":
            results[rule]["near_zero_share"] = float(np.concatenate([part.near_zero for part in parts]).mean())
        else:
            results[rule]["largest_gap"] = max(float(np.abs(x.base + x.values.sum(1) - x.score).max()) for x in parts)
    noise = torch.randn(exact.shape, generator=torch.Generator().manual_seed(0)).numpy()
    return results | {"exact": compared(exact), "random": compared(noise)}


def streaming():
    """The whole command, file to file. The longer file is the test rows several times over."""
    run, (data, _) = trained("voten"), load("dataset=CT")
    frame = pd.DataFrame(data.splits["test"].values, columns=data.encoding.names)
    for feature in data.encoding.features:
        if feature.levels:
            frame[feature.name] = pd.Categorical.from_codes(frame[feature.name].astype(int), feature.levels)
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        rows, out, figure = (Path(folder, name) for name in ("rows.csv", "out.csv", "out.png"))
        for copies in (2, 16):
            pd.concat([frame] * copies).to_csv(rows, index=False)
            done, seconds = timed(
                lambda: voten("relevance", run.path, "--input", rows, "--output", out, "--figure", figure)
            )
            results[done["samples"]] = {"seconds": seconds, "peak_gb": done["peak_gb"]}
    return results


def legibility():
    return {"voten": _paths(trained("voten"))}


def legible_seeds():
    return {seed: _paths(trained("voten_legible", seed)) for seed in range(3)}


def _paths(run):
    drawn, rows = voten("paths", run.path), run.sample["test"][:100]
    counts = {name: len(own["channels"]) for name, own in drawn["classes"].items()}
    local = [
        len(decision_paths(local_influence(run.model, torch.from_numpy(row)), int(label), 0.8, 0.1))
        for row, label in zip(rows.values, classes_to_explain(run, rows, None), strict=True)
    ]
    figures = {"median_global": statistics.median(counts.values()), "median_local": statistics.median(local)}
    figures |= {"global": counts, "coverage": drawn["coverage"], "paths_alone": _paths_alone(run)}
    print(figures, flush=True)
    return run.metrics["test"] | figures


def _paths_alone(run):
    """How much of the model its global paths hold: the score when every other channel casts its mean."""
    network, influence, test = run.model, global_influence(run.model), load("dataset=CT")[0].splits["test"]
    kept = {x for output in range(len(network.outputs)) for x in decision_paths(influence, output, 0.8, 0.1)}
    logits = with_only(network, kept).logits(test.values)
    return {"channels": len(kept), "auc": run.encoding.objective.score("auc", logits, test.labels)}


if __name__ == "__main__":
    main([rules, streaming, legibility, legible_seeds])
