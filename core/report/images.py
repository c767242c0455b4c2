"""Image runs for the page. Pictures are addresses that hold their own data."""

import base64
import io
from dataclasses import asdict
from typing import Any

import numpy as np
from PIL import Image

from voten.data.dataset import Rows
from voten.figures.heatmaps import drawn_heatmaps
from voten.metrics import Array
from voten.progress import Progress
from voten.report.cases import in_turns
from voten.report.record import training
from voten.runs.base import run_names
from voten.runs.image_run import ImageRun, check_alike
from voten.runs.rows import Selection, selected_rows
from voten.structured.estimates import measure_terms
from voten.structured.explaining import class_heatmaps
from voten.structured.heatmaps import METHODS
from voten.structured.measures import EVEN_SPREAD

MEASURED_IMAGES = 2000
EXAMPLES, MOST_CLASSES = 2, 20  # of each class, in the gallery


def image_data(runs: list[ImageRun], shown: int | None, progress: Progress) -> dict[str, Any]:
    """The gallery has `shown` images, or else a few of each class. Without images, there are only the saved scores."""
    check_alike(runs)
    first, split, described = runs[0], runs[0].held_out, []
    for run, name in zip(runs, run_names(runs), strict=True):
        described.append({"name": name, "scores": run.metrics["test"], **training(run)})
    found = {"runs": described, "rows": first.manifest.rows["test"], "measure": first.network.measure, "examples": []}
    if not all(run.sample for run in runs):
        return found
    for run, own in zip(runs, described, strict=True):
        [images] = selected_rows(run, Selection(most=MEASURED_IMAGES, split=run.held_out), progress)
        estimates = measure_terms(run.network, images, METHODS, progress, f"Measuring {own['name']}").estimates()
        own["estimates"] = {method: asdict(x) for method, x in estimates.items()}
    sample = first.sample[split]
    chosen = np.concatenate(
        [np.flatnonzero(sample.labels == n)[:EXAMPLES] for n in np.unique(sample.labels)[:MOST_CLASSES]]
    )
    chosen = chosen if shown is None else in_turns(np.arange(len(sample)), sample.labels)[:shown]
    return found | {
        "given": split != "test",
        "guessing": _guessing(first, sample) if split == "test" else None,
        "sampled": len(sample) < first.manifest.rows[split],
        "even": EVEN_SPREAD if first.network.tiles > 1 else None,
        "examples": _examples(runs, sample[chosen]) if len(chosen) else [],
    }


def _guessing(run: ImageRun, images: Rows) -> dict[str, float]:
    """By these images' own shares of the classes: those in the small sample of training images are mostly chance."""
    objective = run.encoding.objective
    return objective.scores(np.tile(objective.prior(images.labels, None), (len(images), 1)), images.labels)


def _examples(runs: list[ImageRun], images: Rows) -> list[dict[str, Any]]:
    classes = runs[0].encoding.classes
    examples: list[dict[str, Any]] = [
        {"label": classes[label], "row": int(row), "image": _image_address(image), "views": []}
        for image, label, row in zip(images.values, images.labels, images.numbers, strict=True)
    ]
    for run in runs:
        view, predicted = class_heatmaps(run.network, images, METHODS), run.network.logits(images.values).argmax(1)
        for number, example in enumerate(examples):
            heatmaps = [
                {
                    "method": x.method,
                    "rank": x.rank,
                    "image": _png(x.colours) if x.values.any() else None,
                    "steps": None if x.steps is None else x.steps.tolist(),
                }
                for x in drawn_heatmaps(run.network, classes, view, number)
            ]
            ranked = {"classes": [classes[x] for x in view.classes[number]], "scores": view.scores[number].tolist()}
            example["views"].append({"predicted": classes[predicted[number]], "heatmaps": heatmaps, **ranked})
    return examples


def _image_address(image: Array) -> str:
    """Of bytes `[channel, height, width]`."""
    return _png(np.broadcast_to(image, (3, *image.shape[1:])).transpose(1, 2, 0))


def _png(colours: Array) -> str:
    Image.fromarray(np.ascontiguousarray(colours)).save(content := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
