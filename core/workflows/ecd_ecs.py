"""ECD and ECS over a test set."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from voten.data.images.dataset import Images
from voten.figures.structure import draw_bars, draw_dense_weights
from voten.progress import SILENT, Progress
from voten.runs.folder import run_names
from voten.runs.image_run import ImageRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, selected_rows
from voten.structured.cnn import StructuredCnn
from voten.structured.heatmaps import heatmaps
from voten.structured.measures import EVEN_SPREAD, cosine_distance, cosine_similarity, runner_up
from voten.structured.network import IMAGES_AT_ONCE, to_pixels

Z_95 = 1.96
MEANINGS = {"ecd": "ECD (higher: classes differ more)", "ecs": "ECS (higher: more on the majority tiles)"}


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float  # with `high`, a 95% confidence interval over the test images
    high: float
    used: int
    skipped: int
    empty: int  # heatmaps: ECD skips such an image, and ECS scores it 0


@dataclass(frozen=True)
class Measurement:
    names: list[str]
    estimates: list[dict[str, Estimate]]  # for each run, by method
    figures: dict[str, Path]
    output: Path


def measure(
    name: str,
    runs: Sequence[ImageRun],
    methods: Sequence[str],
    most: int | None,
    destination: Destination,
    progress: Progress = SILENT,
) -> Measurement:
    """`name` is "ecd" for CNNs, or "ecs" for recurrent networks."""
    saver, names = Saver(runs[0], destination, progress, name, "compared" if len(runs) > 1 else None), run_names(runs)
    estimates = [
        estimate(run, methods, most, progress, f"{name.upper()}, {x}") for run, x in zip(runs, names, strict=True)
    ]
    table = pd.DataFrame(
        {"model": model, "method": method, **asdict(found)}
        for model, by_method in zip(names, estimates, strict=True)
        for method, found in by_method.items()
    )
    title, figures = ", ".join(dict.fromkeys(run.manifest.dataset for run in runs)), {name: saver.figure}
    draw_bars(table, MEANINGS[name], EVEN_SPREAD if name == "ecs" else None, f"{name.upper()}: {title}", saver.figure)
    weights = {
        model: [weight.numpy() for weight in run.network.structured_weights()]
        for model, run in zip(names, runs, strict=True)
        if isinstance(run.network, StructuredCnn)
    }
    if weights:
        figures["weights"] = saver.further_figure("weights")
        draw_dense_weights(weights, f"The last dense layers: {title}", figures["weights"])
    return Measurement(names, estimates, figures, saver.save(table))


def estimate(
    run: ImageRun, methods: Sequence[str], most: int | None, progress: Progress = SILENT, task: str = ""
) -> dict[str, Estimate]:
    """A CNN's ECD or a recurrent network's ECS, by method."""
    [images] = selected_rows(run, Selection(most=most), progress)
    assert isinstance(images, Images)
    terms: dict[str, list[Tensor]] = {method: [torch.empty(0)] for method in methods}
    for batch in images.batches(IMAGES_AT_ONCE):
        for method, found in (_distances if run.manifest.kind == "cnn" else _similarities)(run, batch, methods):
            terms[method].append(found)
        progress.update(task, min(len(images), int(batch.numbers[-1]) + 1), len(images))
    estimates = {}
    for method, parts in terms.items():
        every = pd.Series(torch.cat(parts).numpy())
        used = every.dropna() if run.manifest.kind == "cnn" else every.fillna(0.0)
        mean, margin = float(used.mean()), Z_95 * float(used.std()) / math.sqrt(max(1, len(used)))
        empty = int(every.isna().sum())
        estimates[method] = Estimate(mean, mean - margin, mean + margin, len(used), len(images) - len(used), empty)
    return estimates


def _distances(run: ImageRun, images: Images, methods: Sequence[str]) -> Iterator[tuple[str, Tensor]]:
    """For the images with evidence for both the true class and the runner-up."""
    logits = run.network.logits(images.values)
    classes = torch.stack([images.labels, runner_up(logits, images.labels)], 1)
    if (both := (logits.gather(1, classes) > 0).all(1)).any():
        for method in methods:
            yield (
                method,
                cosine_distance(*heatmaps(run.network, to_pixels(images.values[both]), method, *classes[both].T)),
            )


def _similarities(run: ImageRun, images: Images, methods: Sequence[str]) -> Iterator[tuple[str, Tensor]]:
    for method in methods:
        [relevance] = heatmaps(run.network, to_pixels(images.values), method, images.labels)
        yield method, cosine_similarity(relevance, images.majority)
