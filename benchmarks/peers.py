"""Every model's accuracy, time to fit and time to explain, on CT, CI and HG_small. It takes over an hour.

`models` runs `voten reproduce tabular`, which skips finished runs. To time them anew, delete outputs/benchmarks/.
"""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

import optional_peers
from harness import HERE, RUNS, fresh, load, main, timed, voten
from treeshap import speeds_on
from voten.figures.canvas import NEUTRAL, PALE, canvas
from voten.runs.opening import open_run
from voten.runs.stored import StoredRun
from voten.voting.explain.explainer import classes_to_explain
from voten.workflows.relevance import explainer_for

DATASETS, SEEDS = ("CT", "CI", "HG_small"), (0, 1, 2)
QUICK = (
    "dataset=CT",
    "model=voten_tuned",
    "model.members=1",
    "train.epochs=4",
    "model.noise=0",
    "train.weight_decay=0.005",
)
EXPLAINING_SECONDS = 2.0
TREES = ("tree", "forest", "lightgbm")
LOOKS = {  # colour and marker; voting networks are warm, and all others cold
    "voten_tuned": ("#D55E00", "*"),
    "voten_tuned, 4 epochs": ("#E69F00", "*"),
    "voten": ("#D55E00", "o"),
    "voten_minus": ("#E69F00", "o"),
    "lightgbm": ("#0072B2", "s"),
    "forest": ("#56B4E9", "s"),
    "tree": ("#999999", "s"),
    "ebm": ("#009E73", "D"),
    "mlp": ("#000000", "^"),
    "nam": ("#009E73", "^"),
    "pykan": ("#CC79A7", "v"),
}


def models():
    """One job at a time, so that each has the machine to itself."""
    voten("train", "model=voten_tuned", "train.epochs=1", "--out", fresh("warm"))  # compiles the kernels
    done = voten("reproduce", "tabular", f"dataset={','.join(DATASETS)}", "device=cpu", "--out", RUNS / "tabular")
    runs = {}
    for folder in (Path(job["run"]) for job in done["jobs"]):
        manifest = StoredRun(folder).manifest
        runs.setdefault((manifest.dataset, manifest.model), []).append(folder)
    runs["CT", "voten_tuned, 4 epochs"] = [
        Path(voten("train", *QUICK, f"seed={seed}", "device=cpu", "--out", fresh(f"quick{seed}"))["run"])
        for seed in SEEDS
    ]
    results = {name: {} for name in DATASETS}
    for (name, model), folders in runs.items():
        metrics = [json.loads((folder / "metrics.json").read_text()) for folder in folders]
        seeds = [x["test"] | {"fit_seconds": x["seconds"]["fit"]} for x in metrics]
        results[name][model] = _summary(seeds)
        if model not in TREES:
            results[name][model]["explained_rows_a_second"] = _explaining_speed(folders[0])
    return results


def treeshap():
    """`voten_tuned` beside the fastest TreeSHAP of LightGBM. One epoch will do, as speed depends on the shape alone."""
    results = {}
    for name in DATASETS:
        run = voten("train", f"dataset={name}", "model=voten_tuned", "train.epochs=1", "--out", fresh("one-epoch"))
        data, config = load(f"dataset={name}", "model=lightgbm")
        speeds = speeds_on(data, config.model) | {"voten_tuned": _explaining_speed(run["run"])}
        results[name] = speeds | {"ratio": speeds["voten_tuned"] / speeds["fastest"]}
    return results


def optional():
    """Three seeds of each, or one if it takes over five minutes."""
    results = {name: {} for name in DATASETS}
    for name in DATASETS:
        data, _ = load(f"dataset={name}")
        train, test = data.splits["train"], data.splits["test"]
        for model, package, fit, most in [
            ("ebm", "interpret", optional_peers.fit_ebm, optional_peers.EBM_ROWS.get(name, len(train))),
            ("pykan", "kan", optional_peers.fit_kan, optional_peers.KAN_ROWS),
        ]:
            if not find_spec(package):
                print(f"Skipped {model}: pip install '.[peers]'")
                continue
            rows, seeds = train.spread(most), []
            for seed in SEEDS:
                (logits, explain), seconds = timed(lambda: fit(name, data, rows, seed))
                seeds.append(
                    data.encoding.objective.scores(logits(test.values), test.labels) | {"fit_seconds": seconds}
                )
                if seconds > 300:
                    break
            speed = _rows_a_second(lambda some: explain(some.values), test)
            results[name][model] = _summary(seeds) | {"training_rows": len(rows), "explained_rows_a_second": speed}
    return results


def _summary(seeds):
    frame = pd.DataFrame(seeds)[["accuracy", "auc", "fit_seconds"]]
    return frame.mean().to_dict() | {"by_seed": frame.to_dict("list")}


def _explaining_speed(folder):
    """By the rule `stable`."""
    run = open_run(Path(folder))
    explainer, rows = explainer_for(run, "stable"), run.sample["test"]
    return _rows_a_second(lambda some: explainer(some.values, classes_to_explain(run, some, None)), rows)


def _rows_a_second(explain, rows):
    """The best speed over batches that grow to 4,096 rows, or until one is slow."""
    speeds = []
    for count in 2 * 4 ** np.array([0, 0, 1, 2, 3, 4, 5, 5.5, 5.5]):
        _, seconds = timed(lambda: explain(rows[: int(count)]))
        speeds.append(count / seconds)
        if seconds > EXPLAINING_SECONDS and len(speeds) > 1:
            break
    return max(speeds)


def figure():
    """Draws what the other parts have recorded."""
    results = json.loads((HERE / "results" / "peers.json").read_text())
    path = HERE.parent / "docs" / "images" / "peers.png"
    with canvas(path, "Test scores against time: higher and further left is better", 12, 7.5) as drawing:
        for name, column in zip(DATASETS, drawing.subplots(2, len(DATASETS), sharey="col").T, strict=True):
            score = "accuracy" if name == "CT" else "auc"
            measured = results["models"][name] | results.get("optional", {}).get(name, {})
            speeds = {model: x["explained_rows_a_second"] for model, x in measured.items() if model not in TREES}
            speeds["lightgbm"] = speeds["voten_tuned"] / results["treeshap"][name]["ratio"]
            for model, found in measured.items():
                times = found["fit_seconds"], 1000 / speeds.get(model, np.nan)
                for axes, seconds in zip(column, times, strict=True):
                    axes.plot(seconds, found[score], **_look(model))
            for axes, label in zip(column, ["Seconds to fit", "Seconds to explain 1,000 rows"], strict=True):
                axes.set(xscale="log", xlabel=label, ylabel=score.replace("auc", "AUC"))
                axes.xaxis.set_major_formatter("{x:,g}")
                axes.xaxis.set_minor_formatter("")
                axes.grid(color=PALE, linewidth=0.6)
            column[0].set_title(name)
        handles = [Line2D([], [], label=model, **_look(model)) for model in LOOKS]
        drawing.legend(handles=handles, loc="outside lower center", ncols=6, labelcolor=NEUTRAL)
    return {"path": path.relative_to(HERE.parent).as_posix()}


def _look(model):
    colour, marker = LOOKS[model]
    return {"color": colour, "marker": marker, "markersize": 13 if marker == "*" else 7, "linestyle": ""}


if __name__ == "__main__":
    main([models, treeshap, optional, figure])
