"""Every model's accuracy, time to fit and time to explain, on CT, CI and HG_small. It takes over an hour.

`voting` and `baselines` run `voten reproduce tabular`, which skips finished runs. To time them anew, delete
outputs/benchmarks/.
"""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

import optional_peers
from harness import HERE, ONE_MEMBER, RUNS, fresh, load, main, timed, voten
from treeshap import speeds_on
from voten.explaining.attribution import classes_to_explain
from voten.figures.canvas import NEUTRAL, PALE, canvas
from voten.runs.opening import open_run
from voten.runs.stored import StoredRun
from voten.workflows.relevance import explainer_for

DATASETS, SEEDS = ("CT", "CI", "HG_small"), (0, 1, 2)
VOTING, MEMBER = ("voten_tuned", "voten", "voten_minus"), "voten_tuned, one member"
EXPLAINING_SECONDS = 2.0
LOOKS = {  # colour and marker; voting networks are warm, and all others cold
    "voten_tuned": ("#D55E00", "*"),
    MEMBER: ("#E69F00", "*"),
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


def voting():
    """Beside a LightGBM of their own, as the unit of time. CT's bag is slow, so CT has one seed."""
    voten("train", "model=voten_tuned", "train.epochs=1", "train.muon_rate=0.02", "--out", fresh("warm"))  # compiles
    models = (*VOTING, "lightgbm")
    results = {name: _fitted("voting", name, models, SEEDS[:1] if name == "CT" else SEEDS) for name in DATASETS}
    member = voten("train", "dataset=CT", "model=voten_tuned", *ONE_MEMBER, "device=cpu", "--out", fresh("member"))
    results["CT"][MEMBER] = _summary([_scores(member)])
    return results


def baselines():
    return {name: _fitted("baselines", name, ("tree", "forest", "lightgbm", "mlp", "nam"), SEEDS) for name in DATASETS}


def _fitted(part, dataset, models, seeds):
    """One job at a time, so that each has the machine to itself."""
    words = [f"dataset={dataset}", f"model={','.join(models)}", f"seed={','.join(map(str, seeds))}", "device=cpu"]
    runs = [StoredRun(Path(x["run"])) for x in voten("reproduce", "tabular", *words, "--out", RUNS / part)["jobs"]]
    return {
        model: _summary([_scores(x.json("metrics.json")) for x in runs if x.manifest.model == model])
        for model in models
    }


def _scores(metrics):
    return metrics["test"] | {"fit_seconds": metrics["seconds"]["fit"]}


def explaining():
    """Rows a second."""
    return {name: {model: _explaining_speed(name, model) for model in (*VOTING, "mlp", "nam")} for name in DATASETS}


def treeshap():
    """`voten_tuned` beside the fastest TreeSHAP of LightGBM."""
    results = {}
    for name in DATASETS:
        data, config = load(f"dataset={name}", "model=lightgbm")
        speeds = speeds_on(data, config.model) | {"voten_tuned": _explaining_speed(name, "voten_tuned")}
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
    frame = pd.DataFrame(seeds)[["accuracy", "auc", "log_loss", "fit_seconds"]]
    return frame.mean().to_dict() | {"by_seed": frame.to_dict("list")}


def _explaining_speed(dataset, model):
    """By the rule `stable`, and of one member. One epoch will do, as speed depends on the shape alone."""
    words = [
        f"dataset={dataset}",
        f"model={model}",
        "train.epochs=1",
        *(["model.members=1"] if model in VOTING else []),
    ]
    run = open_run(voten("train", *words, "--out", fresh("one-epoch"))["run"])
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
            for model, (found, times) in _points(results, name).items():
                for axes, time in zip(column, times, strict=True):
                    axes.plot(time, found[score], zorder=3 if model.startswith("voten") else 2, **_look(model))
            for axes, label in zip(
                column, ["Time to fit, against LightGBM's", "Seconds to explain 1,000 rows"], strict=True
            ):
                axes.set(xscale="log", xlabel=label, ylabel=score.replace("auc", "AUC"))
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
                axes.xaxis.set_major_formatter("{x:,g}")
                axes.xaxis.set_minor_formatter("")
                axes.grid(color=PALE, linewidth=0.6)
            column[0].set_title(name)
        handles = [Line2D([], [], label=model, **_look(model)) for model in LOOKS]
        drawing.legend(handles=handles, loc="outside lower center", ncols=6, labelcolor=NEUTRAL)
    return {"path": path.relative_to(HERE.parent).as_posix()}


def _points(results, name):
    """By model: its scores, and its times to fit and to explain."""
    optional = results.get("optional", {}).get(name, {})
    speeds = results["explaining"][name] | {model: x["explained_rows_a_second"] for model, x in optional.items()}
    speeds["lightgbm"] = speeds["voten_tuned"] / results["treeshap"][name]["ratio"]
    if name == "CT":
        speeds[MEMBER] = speeds.pop("voten_tuned")
    return {
        model: (x, (x["fit_seconds"] / part["lightgbm"]["fit_seconds"], 1000 / speeds.get(model, np.nan)))
        for part in (results["voting"][name], results["baselines"][name] | optional)
        for model, x in part.items()
    }


def _look(model):
    colour, marker = LOOKS[model]
    return {"color": colour, "marker": marker, "markersize": 13 if marker == "*" else 7, "linestyle": ""}


if __name__ == "__main__":
    main([voting, baselines, explaining, treeshap, optional, figure])
