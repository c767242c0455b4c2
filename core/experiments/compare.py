"""One table of many runs, in which runs that differ only by their seed or their split share a line."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from voten.config.schema import flattened
from voten.data.files.markup import MARKUPS
from voten.data.files.writing import write_table
from voten.errors import VotenError
from voten.experiments.sweep import essentials
from voten.figures.canvas import figure_format
from voten.figures.comparison import draw_comparison
from voten.files import write_text
from voten.integrity import MANIFEST, reading
from voten.names import METRIC_NAMES, score_text
from voten.progress import Progress
from voten.runs.folder import check_not_part_of_run
from voten.runs.stored import StoredRun, run_folders

# These change what a score means, so they show even where they differ only between models.
OF_THE_TABLE = ("objective", "tweedie_power", "quantile", "huber_delta", "weight")
SCORING_KEYS = [*(f"dataset.table.{key}" for key in OF_THE_TABLE), "threshold"]
HEADINGS = METRIC_NAMES | {"ap": "AP"}  # these tables are wide
KEYS = ["dataset", "model", "settings"]


@dataclass(frozen=True)
class Comparison:
    numbers: pd.DataFrame  # each score's mean, and its standard deviation over the runs as `<score>_spread`
    text: pd.DataFrame  # the same, for people
    split: str  # whose rows gave the scores


def find_runs(places: Sequence[Path], progress: Progress) -> list[Path]:
    """Each place is a run, or a folder with runs in it."""
    folders = []
    for place in places:
        if (place / MANIFEST).exists() or not run_folders(place):
            if not StoredRun(place).manifest.finished:
                raise VotenError(f"{place} is unfinished.")
            folders.append(place)
            continue
        for folder in run_folders(place):
            try:
                if StoredRun(folder).manifest.finished:
                    folders.append(folder)
            except VotenError as error:
                progress.notice(f"Left out: {error}")
    if not folders:
        raise VotenError("None of these runs has finished.")
    return list({folder.resolve(): folder for folder in folders}.values())


def scored_runs(folders: Sequence[Path], progress: Progress, split: str) -> pd.DataFrame:
    """A line for each run. Its `settings` are those that tell it from others of its model, the seed and split apart."""
    runs = pd.DataFrame([_record(folder, split) for folder in folders])
    runs["settings"] = ""
    for _, same in runs.groupby(["dataset", "model"]):
        # What a run's size decided is shown only beside a run for which it decided nothing.
        flat = pd.DataFrame(list(same["chosen" if same.sized.all() else "settled"]), same.index).fillna("null")
        beside = pd.DataFrame(list(runs.chosen[runs.dataset == same.dataset.iloc[0]])).fillna("null")
        scoring = [key for key in SCORING_KEYS if key in beside and beside[key].nunique() > 1]
        differing = flat.loc[:, (flat.nunique() > 1) | flat.columns.isin(scoring)]
        runs.loc[same.index, "settings"] = [
            " ".join(f"{x}={y}" for x, y in row.items()) for _, row in differing.iterrows()
        ]
    for dataset, same in runs.groupby("dataset"):
        changed = same.groupby(["split_seed", "fold"]).fingerprint.nunique().max() > 1
        if changed or len({frozenset(line.fingerprint) for _, line in same.groupby(KEYS)}) > 1:
            progress.notice(f"The runs on {dataset} were not all scored on the same rows.")
    scores = dict.fromkeys((name for name in HEADINGS if name in runs), float)
    return runs.drop_duplicates([*KEYS, "seed", "fingerprint"], keep="last").astype(scores)


def compare(folders: Sequence[Path], progress: Progress, split: str = "test") -> Comparison:
    runs = scored_runs(folders, progress, split)
    scores, groups = [name for name in HEADINGS if name in runs], runs.groupby(KEYS, sort=False)
    numbers = pd.concat(
        [
            groups["seed"].nunique().rename("seeds"),
            groups["fingerprint"].nunique().rename("splits"),
            groups[scores].mean(),
            groups[scores].std().add_suffix("_spread"),
            groups[["fit_seconds", "size"]].mean(),
            groups["synthetic"].first(),
        ],
        axis=1,
    ).reset_index()
    numbers = numbers.sort_values("dataset", kind="stable", ignore_index=True)

    text = numbers[[*KEYS, "seeds", *(["splits"] if numbers.splits.max() > 1 else [])]].astype(str)
    for name in scores:
        pairs = zip(numbers[name], numbers[f"{name}_spread"], strict=True)
        text[HEADINGS[name]] = [" ± ".join(score_text(name, x) for x in pair if pd.notna(x)) for pair in pairs]
    text["fit (s)"] = ["" if pd.isna(seconds) else f"{seconds:,.1f}" for seconds in numbers.fit_seconds]
    text["size"] = numbers["size"].map("{:,.0f}".format)
    return Comparison(numbers, text if numbers.settings.any() else text.drop(columns="settings"), split)


def _record(folder: Path, split: str) -> dict[str, Any]:
    stored = StoredRun(folder)
    manifest, config, metrics = stored.manifest, stored.config, stored.json("metrics.json")

    def flat(*, settled: bool) -> dict[str, str]:
        settings = essentials(config, settled=settled)
        del settings["seed"], settings["dataset"]["split_seed"], settings["dataset"]["fold"]
        settings["prune"] = {key: x for key, x in metrics.get("pruning", {}).items() if key != "scored_rows"}
        settings["edit"] = {str(number): x["edit"] for number, x in enumerate(metrics.get("edits", []), 1)}
        return {key: _as_typed(value) for key, value in flattened(settings)}

    with reading(folder / "metrics.json"):
        return {
            "dataset": manifest.data_title,
            "data_name": manifest.dataset,
            "model": manifest.model,
            **{key: getattr(manifest, key) for key in ("seed", "synthetic", "fingerprint")},
            "split_seed": config.dataset.split_seed,
            "fold": config.dataset.fold,
            "test_rows": manifest.rows["test"],
            "other_rows": manifest.rows["train"] + manifest.rows["valid"],
            **metrics[split],
            "fit_seconds": metrics["seconds"].get("fit", float("nan")),
            "size": metrics["parameters"],
            "sized": bool(config.sizes),
            "chosen": flat(settled=False),
            "settled": flat(settled=True),
        }


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def save_comparison(comparison: Comparison, outputs: Sequence[Path], figure: Path, progress: Progress) -> None:
    figure_format(figure)
    for path in outputs:
        if path.suffix.lower() not in (*MARKUPS, ".csv"):
            raise VotenError(f"Cannot tell how to write {path}. End its name with .md, .csv or .tex.")
        check_not_part_of_run(path)
    for path in outputs:
        if markup := MARKUPS.get(path.suffix.lower()):
            write_text(path, markup(comparison.text))
        else:
            write_table(path, [comparison.numbers], progress)
    draw_comparison(comparison.numbers, comparison.split, figure)
