"""`voten explain`: heatmaps of images, and the same methods as far as they suit a voting network."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from voten.data.dataset import Rows
from voten.data.images.dataset import Images
from voten.data.images.files import find_images, read_images
from voten.errors import VotenError
from voten.explaining.attribution import Rule, gathered
from voten.figures.canvas import NO_FEATURES, draw_note
from voten.figures.heatmaps import Line, draw_heatmaps, drawn_heatmaps
from voten.figures.relevance import draw_heatmap
from voten.memory import check_memory
from voten.progress import SILENT, Progress
from voten.runs.base import run_names
from voten.runs.image_run import ImageRun, check_alike
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, attribute_selection, picked, selected_rows
from voten.runs.voting_run import VotingRun
from voten.structured.explaining import ClassHeatmaps, class_heatmaps
from voten.workflows.relevance import DRAWN_ROWS

DRAWN_LINES = 20
HEATMAP_BYTES = 8  # for each value of an image: a float for each of two classes


@dataclass(frozen=True)
class TableExplanation:
    method: str  # the one that ran
    samples: int
    unit: str
    sizes: dict[str, float]  # by feature: the mean size of what the figure shows
    figure: Path
    values: Path
    output: Path


def explain_table(
    run: VotingRun, selection: Selection, method: str, destination: Destination, progress: Progress = SILENT
) -> TableExplanation:
    if method == "gb":
        raise VotenError(
            "Guided backprop clips gradients at ReLU units, and a voting network's nodes are sums of curves with "
            "no such unit. Use --method sa or --method dtd."
        )
    explainer = run.explainer(Rule("sa" if method == "sa" else None))
    if explainer.rule != method:
        progress.notice(f"{method}: this network's score is shared out by the `{explainer.rule}` rule, so that runs.")
        method = explainer.rule
    saver = Saver(
        run, destination, progress, "explain", method, *selection.name_parts(), input=selection.path, of_rows=True
    )
    found = gathered(attribute_selection(run, selection, explainer, progress))
    relevance, score, base = found.relevance.values, found.relevance.score, found.relevance.base
    names, rows, relevance = run.encoding.explained, found.rows.numbers, run.encoding.widened(relevance)
    classes = np.array(run.encoding.subjects)[found.classes]

    values = saver.save_arrays(
        None, relevance=relevance, score=score, base=base, rows=rows, classes=classes, features=np.array(names, str)
    )
    own = pd.DataFrame({"_row": rows, "_class": classes, "_score": score})
    output = saver.save(pd.concat([own, pd.DataFrame(relevance, columns=names)], axis=1))

    unit = "relevance"
    if method == "sa":  # gradients per metre and per degree cannot share a colour scale
        relevance = relevance * run.encoding.widened(np.array([profile.variance for profile in run.profiles]))
        unit = "squared gradient × the feature's variance"
    if run.encoding.features:
        title = f"{method}, {selection.describe(min(len(rows), DRAWN_ROWS))}\n{run.title}"
        draw_heatmap(names, relevance[:DRAWN_ROWS], list(classes[:DRAWN_ROWS]), unit, title, saver.figure)
    else:
        draw_note(NO_FEATURES, run.title, saver.figure)
    sizes = dict(zip(names, np.abs(relevance).mean(0).tolist(), strict=True))
    return TableExplanation(method, len(rows), unit, sizes, saver.figure, values, output)


@dataclass(frozen=True)
class ImageExplanation:
    samples: int
    table: pd.DataFrame
    results: list[dict[str, object]]  # run, method and the file of its values
    figure: Path
    output: Path


def explain_images(
    runs: Sequence[ImageRun],
    selection: Selection,
    methods: Sequence[str],
    destination: Destination,
    progress: Progress = SILENT,
    against: str | None = None,
) -> ImageExplanation:
    """The images come from the first run's test set, or from the selection's file or folder."""
    check_alike(runs)
    first, names, classes = runs[0], run_names(runs), np.array(runs[0].encoding.classes)
    chosen, rival = selection.class_number(first), None if against is None else first.encoding.class_number(against)
    if rival is not None and rival == chosen:
        raise VotenError(f"--class and --against both name {against}. Set it against another class.")
    stem = ["explain", *methods, "compared" if len(runs) > 1 else None, *selection.name_parts()]
    saver = Saver(
        first, destination, progress, *stem, against and f"against-{against}", input=selection.path, of_rows=True
    )
    if selection.path and saver.figure.resolve().is_relative_to(selection.path.resolve()):
        raise VotenError(f"{saver.figure} would be among the input. Draw the figure somewhere else.")
    files = find_images(selection.path, progress) if selection.path else None
    chunks = (
        picked(read_images(files, first.encoding, progress), selection)
        if files
        else selected_rows(first, selection, progress)
    )
    images = Rows.joined(*chunks)
    check_memory(
        HEATMAP_BYTES * images.values.size * (1 + len(runs) * len(methods)),
        f"Explaining {len(images):,} images",
        "Take fewer with --max-rows.",
    )
    sources = [files[number].name if files else f"row {number}" for number in images.numbers.tolist()]

    views, results, frames = [], [], []
    for done, (run, name) in enumerate(zip(runs, names, strict=True), 1):
        view = class_heatmaps(run.network, images, methods, chosen, rival)
        scores = view.scores - view.scores.flip(1) if view.opposed else view.scores
        views.append(view)
        for method, relevance in view.relevance.items():
            own, other = (classes[column] for column in view.classes.T.numpy())
            values = saver.save_arrays(
                f"{done}-{method}" if len(runs) * len(methods) > 1 else None,
                relevance=relevance[:, 0],
                score=scores[:, 0],
                classes=own,
                runner_up_relevance=relevance[:, 1],
                runner_up_score=scores[:, 1],
                runner_up_classes=other,
                rows=images.numbers,
            )
            results.append({"run": run.path, "method": method, "values": values})
            about = {"model": name, "method": method, "image": sources, "class": own, "score": scores[:, 0]}
            sums = {
                "relevance": relevance[:, 0].sum((1, 2, 3)),
                "runner_up": other,
                "runner_up_score": scores[:, 1],
            }
            frames.append(
                pd.DataFrame({key: np.asarray(x) if torch.is_tensor(x) else x for key, x in (about | sums).items()})
            )
        progress.update("Explaining", done, len(runs))

    drawn = min(len(images), max(1, DRAWN_LINES // len(runs)))
    if drawn < len(images):
        progress.notice(f"The figure shows the first {drawn} images. The values are saved for all {len(images):,}.")
    lines = [
        _line(run, view, images, number, f"{sources[number]}\n{name}" if len(runs) > 1 else sources[number])
        for number in range(drawn)
        for run, view, name in zip(runs, views, names, strict=True)
    ]
    title = first.title if len(runs) == 1 else first.manifest.dataset
    draw_heatmaps(lines, first.network.tiles, f"Heatmaps: {title}", saver.figure)
    table = pd.concat(frames)
    return ImageExplanation(len(images), table, results, saver.figure, saver.save(table))


def _line(run: ImageRun, view: ClassHeatmaps, images: Rows, number: int, name: str) -> Line:
    classes, label = run.encoding.classes, int(images.labels[number])
    maps = drawn_heatmaps(run.network, classes, view, number)
    majority = images.majority[number].tolist() if isinstance(images, Images) else []
    return Line(name, images.values[number], f"true: {classes[label]}" if label >= 0 else "", majority, maps)
