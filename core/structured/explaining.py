"""Heatmaps of chosen images, for one or several runs and methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.data.images.dataset import TILES, Images
from voten.data.images.files import find_images
from voten.errors import VotenError
from voten.figures.heatmaps import Heatmap, Line, draw_heatmaps
from voten.progress import SILENT, Progress
from voten.runs.folder import run_names
from voten.runs.image_run import ImageRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, selected_rows
from voten.structured.heatmaps import heatmaps
from voten.structured.measures import by_column, runner_up
from voten.structured.network import IMAGES_AT_ONCE, to_pixels
from voten.structured.recurrent import Recurrent

DRAWN_LINES = 20


@dataclass(frozen=True)
class Explained:
    """One run's view of some images. The first class is the one in question, and the second the best other."""

    classes: Tensor  # [image, 2]
    scores: Tensor  # [image, 2]: their logits
    relevance: dict[str, Tensor]  # by method: [image, 2, channel, height, width]


@dataclass(frozen=True)
class ImageExplanation:
    samples: int
    table: pd.DataFrame
    results: list[dict[str, object]]  # run, method and the file of its values
    figure: Path
    output: Path


def classes_in_question(images: Rows, logits: Tensor, chosen: int | None) -> Tensor:
    """The class that the user named, or else the true one, or else the predicted one."""
    if chosen is not None:
        return torch.full((len(images),), chosen)
    return torch.where(images.labels >= 0, images.labels, logits.argmax(1))


def explain_images(run: ImageRun, images: Rows, methods: Sequence[str], label: str | None = None) -> Explained:
    logits = run.network.logits(images.values)
    first = classes_in_question(images, logits, None if label is None else run.encoding.class_number(label))
    classes = torch.stack([first, runner_up(logits, first)], 1)
    batches = list(zip(images.values.split(IMAGES_AT_ONCE), classes.split(IMAGES_AT_ONCE), strict=True))
    relevance = {
        method: torch.cat([torch.stack(heatmaps(run.network, to_pixels(x), method, *y.T), 1) for x, y in batches])
        for method in methods
    }
    return Explained(classes, logits.gather(1, classes), relevance)


def check_alike(runs: Sequence[ImageRun]) -> None:
    for run in runs:
        if run.encoding != runs[0].encoding:
            raise VotenError(
                f"{runs[0].path} and {run.path} differ in their images' size or classes. Explain each alone."
            )


def explain(
    runs: Sequence[ImageRun],
    selection: Selection,
    methods: Sequence[str],
    destination: Destination,
    progress: Progress = SILENT,
) -> ImageExplanation:
    """The images come from the first run's test set, or from the selection's file or folder."""
    check_alike(runs)
    first, names, classes = runs[0], run_names(runs), np.array(runs[0].encoding.classes)
    stem = ["explain", *methods, "compared" if len(runs) > 1 else None, *selection.name_parts()]
    saver = Saver(first, destination, progress, *stem, input=selection.path)
    if selection.path and saver.figure.resolve().is_relative_to(selection.path.resolve()):
        raise VotenError(f"{saver.figure} would be among the input. Draw the figure somewhere else.")
    images = Rows.joined(*selected_rows(first, selection, progress))
    files = find_images(selection.path, SILENT) if selection.path else None
    sources = [files[number].name if files else f"row {number}" for number in images.numbers.tolist()]

    views, results, frames = [], [], []
    for done, (run, name) in enumerate(zip(runs, names, strict=True), 1):
        view = explain_images(run, images, methods, selection.label)
        views.append(view)
        for method, relevance in view.relevance.items():
            own, other = (classes[column] for column in view.classes.T.numpy())
            values = saver.save_arrays(
                f"{done}-{method}" if len(runs) * len(methods) > 1 else None,
                relevance=relevance[:, 0],
                score=view.scores[:, 0],
                classes=own,
                runner_up_relevance=relevance[:, 1],
                runner_up_score=view.scores[:, 1],
                runner_up_classes=other,
                rows=images.numbers,
            )
            results.append({"run": run.path, "method": method, "values": values})
            about = {"model": name, "method": method, "image": sources, "class": own, "score": view.scores[:, 0]}
            sums = {
                "relevance": relevance[:, 0].sum((1, 2, 3)),
                "runner_up": other,
                "runner_up_score": view.scores[:, 1],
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
    draw_heatmaps(lines, TILES if first.manifest.kind == "rnn" else 1, f"Heatmaps: {title}", saver.figure)
    table = pd.concat(frames)
    return ImageExplanation(len(images), table, results, saver.figure, saver.save(table))


def drawn_heatmaps(run: ImageRun, view: Explained, number: int) -> list[Heatmap]:
    """For one image and each method: a CNN's two classes, or a recurrent network's one with its time steps."""
    classes, network, maps = run.encoding.classes, run.network, []
    for method, relevance in view.relevance.items():
        for rank in range(1 if isinstance(network, Recurrent) else 2):
            own = relevance[number, rank]
            steps = None
            if isinstance(network, Recurrent):
                steps = by_column(own[None], own.shape[2] // network.slice_width)[0].numpy()
            caption = f"{classes[view.classes[number, rank]]} ({view.scores[number, rank]:.1f})"
            maps.append(Heatmap(f"{method}, runner-up" if rank else method, caption, own.sum(0).numpy(), steps))
    return maps


def _line(run: ImageRun, view: Explained, images: Rows, number: int, name: str) -> Line:
    classes, label, maps = run.encoding.classes, int(images.labels[number]), drawn_heatmaps(run, view, number)
    majority = images.majority[number].tolist() if isinstance(images, Images) else []
    return Line(name, images.values[number].numpy(), f"true: {classes[label]}" if label >= 0 else "", majority, maps)
