"""`voten ecd` and `voten ecs`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from voten.figures.structure import draw_bars, draw_dense_weights
from voten.progress import SILENT, Progress
from voten.runs.base import run_names
from voten.runs.image_run import ImageRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, selected_rows
from voten.structured.cnn import StructuredCnn
from voten.structured.estimates import Estimate, estimate_table, measure_terms
from voten.structured.measures import EVEN_SPREAD

MEANINGS = {"ecd": "ECD (higher: classes differ more)", "ecs": "ECS (higher: more on the majority tiles)"}


@dataclass(frozen=True)
class Measurement:
    names: list[str]
    estimates: list[dict[str, Estimate]]  # for each run, by method
    same_images: list[dict[str, Estimate]]  # likewise, on the images that count for all of several CNNs; or empty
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
    terms = []
    for run, model in zip(runs, names, strict=True):
        [images] = selected_rows(run, Selection(most=most), progress)
        terms.append(measure_terms(run.network, images, methods, progress, f"{name.upper()}, {model}"))
    estimates, same_images = [own.estimates() for own in terms], []
    table = estimate_table(names, estimates)
    panels = {"": table}
    if name == "ecd" and len(runs) > 1 and len({run.manifest.fingerprint for run in runs}) == 1:
        common = torch.stack([own.counted for own in terms]).all(0)
        same_images = [own.estimates(common) for own in terms]
        shared = estimate_table(names, same_images)
        panels = {"Each on its own images": table, f"On the {int(common.sum()):,} images that count for all": shared}
        table = table.join(shared.drop(columns=["model", "method"]).add_prefix("same_images_"))
    title, figures = ", ".join(dict.fromkeys(run.manifest.dataset for run in runs)), {name: saver.figure}
    line = ("spread evenly", EVEN_SPREAD) if name == "ecs" else None
    draw_bars(panels, MEANINGS[name], line, f"{name.upper()}: {title}", saver.figure)
    weights = {
        model: [weight.numpy() for weight in run.network.structured_weights()]
        for model, run in zip(names, runs, strict=True)
        if isinstance(run.network, StructuredCnn)
    }
    if weights:
        figures["weights"] = saver.further_figure("weights")
        draw_dense_weights(weights, f"The last dense layers: {title}", figures["weights"])
    return Measurement(names, estimates, same_images, figures, saver.save(table))
