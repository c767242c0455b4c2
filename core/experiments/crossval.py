"""Cross-validation: each fold is an ordinary run, and this is what their scores say together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import stats

from voten.data.files.writing import write_table
from voten.errors import VotenError
from voten.experiments.compare import HEADINGS, scored_runs
from voten.experiments.sweep import Job
from voten.figures.crossval import draw_crossval
from voten.metrics import LOSSES, merit
from voten.names import score_text
from voten.notices.review import data_notices, told
from voten.progress import Progress
from voten.workflows.train import load

LEVEL = 0.95


@dataclass(frozen=True)
class Crossvalidation:
    lines: pd.DataFrame  # as `summary` gives them
    shown: list[pd.DataFrame]  # for each data set, those of its main score
    files: dict[str, Path]


def fold_words(count: int) -> list[str]:
    return [f"dataset.folds={count}", f"dataset.fold=range({count})", "refit=false"]


def main_metrics(jobs: Sequence[Job], metric: str | None, progress: Progress) -> dict[str, str]:
    """The score to show for each data set. Reading each here tells its faults once, and not once for each job."""
    chosen = {}
    for config in {job.config.dataset.name: job.config for job in jobs if job.config}.values():
        config, data = load(config, progress)
        told(data_notices(data, config), progress)
        objective = data.encoding.objective
        objective.check_metric(metric or objective.main_metric, "--metric")
        chosen[config.dataset.name] = metric or ("accuracy" if config.structure else objective.main_metric)
    return chosen


def interval(values: "pd.Series[float]", overlap: float) -> tuple[float, float, float]:
    """The mean over the folds, and the ends of its interval. `overlap` is a fold's test rows over its other rows.

    Folds share training rows, so their scores agree more than fresh samples' would. The correction for that is
    Nadeau and Bengio's (2003).
    """
    count, mean = values.count(), float(values.mean())
    if count < 2:
        return mean, math.nan, math.nan
    reach = float(stats.t.ppf((1 + LEVEL) / 2, count - 1) * values.std() * math.sqrt(1 / count + overlap))
    return mean, mean - reach, mean + reach


def fold_scores(folders: Sequence[Path], progress: Progress) -> pd.DataFrame:
    """A line for each model and fold, with the mean over any seeds."""
    runs = scored_runs(folders, progress, "test")
    runs["name"] = (runs.model + " " + runs.settings).str.strip()
    keys = ["dataset", "data_name", "synthetic", "name", "model", "settings", "split_seed", "fold"]
    numbers = [*(name for name in HEADINGS if name in runs), "test_rows", "other_rows"]
    return runs.groupby(keys, sort=False)[numbers].mean().reset_index()


def summary(folds: pd.DataFrame) -> pd.DataFrame:
    """A line for each model and score. Each model is set against its data set's first, fold by fold."""
    lines = []
    for _, own in folds.groupby("dataset", sort=False):
        overlap = own.test_rows.sum() / own.other_rows.sum()
        models = {str(name): x.set_index(["split_seed", "fold"]) for name, x in own.groupby("name", sort=False)}
        first = next(iter(models))
        for name, model in models.items():
            for metric in (x for x in HEADINGS if x in model and model[x].notna().any()):
                line = {key: model[key].iloc[0] for key in ("dataset", "synthetic", "model", "settings")}
                line |= {"score": metric, "folds": int(model[metric].count())} | _level(model[metric], metric, overlap)
                if name != first:
                    line |= {"against": first} | _difference(model[metric] - models[first][metric], metric, overlap)
                lines.append(line)
    differences = ["against", "difference", "difference_low", "difference_high", "verdict"]
    return pd.DataFrame(lines, columns=list(dict.fromkeys([*lines[0], *differences])))


def _level(scores: "pd.Series[float]", metric: str, overlap: float) -> dict[str, float]:
    mean, low, high = interval(scores, overlap)
    least, most = -math.inf if metric == "r2" else 0.0, math.inf if metric in LOSSES else 1.0
    return {"mean": mean, "low": max(low, least), "high": min(high, most)}


def _difference(differences: "pd.Series[float]", metric: str, overlap: float) -> dict[str, Any]:
    mean, low, high = interval(differences, overlap)
    verdict = "within the noise"
    if low > 0 or high < 0:
        verdict = "different" if metric == "share_below" else "better" if merit(metric, mean) > 0 else "worse"
    return {"difference": mean, "difference_low": low, "difference_high": high, "verdict": verdict}


def conclude(folders: Sequence[Path], metrics: dict[str, str], root: Path, progress: Progress) -> Crossvalidation:
    folds = fold_scores(folders, progress)
    lines, panels = summary(folds), []
    for dataset, own in folds.groupby("dataset", sort=False):
        metric = metrics[own.data_name.iloc[0]]
        if len(shown := lines[(lines.dataset == dataset) & (lines.score == metric)]):
            panels.append((shown, own[own[metric].notna()]))
    if not panels:
        raise VotenError("No fold has that score, as none holds two classes. Choose another --metric, or fewer folds.")
    stem = "+".join(dict.fromkeys(folds.data_name))[:100]
    files = {"output": root / f"{stem}.csv", "figure": root / f"{stem}.png"}
    write_table(files["output"], [lines], progress)
    draw_crossval(panels, files["figure"])
    return Crossvalidation(lines, [shown for shown, _ in panels], files)


def as_text(lines: pd.DataFrame) -> pd.DataFrame:
    """`lines` are of one data set and one score."""
    metric = lines.score.iloc[0]

    def between(low: float, high: float) -> str:
        return f"{score_text(metric, low)} to {score_text(metric, high)}"

    text = pd.DataFrame({"model": (lines.model + " " + lines.settings).str.strip(), "folds": lines.folds.astype(str)})
    text[HEADINGS[metric]] = [score_text(metric, mean) for mean in lines["mean"]]
    text["95% interval"] = list(map(between, lines.low, lines.high))
    if len(others := lines[1:]):
        text["against the first"] = ["", *(score_text(metric, mean) for mean in others.difference)]
        text["its 95% interval"] = ["", *map(between, others.difference_low, others.difference_high)]
        text["so it is"] = ["", *others.verdict]
    return text
