"""`voten ecd` and `voten ecs`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from voten.figures.structure import draw_bars, draw_dense_weights
from voten.progress import SILENT, Progress
from voten.runs.base import run_names
from voten.runs.image_run import ImageRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, selected_rows
from voten.structured.cnn import StructuredCnn
from voten.structured.estimates import Estimate, estimate
from voten.structured.measures import EVEN_SPREAD

MEANINGS = {"ecd": "ECD (higher: classes differ more)", "ecs": "ECS (higher: more on the majority tiles)"}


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
    estimates = []
    for run, model in zip(runs, names, strict=True):
        [images] = selected_rows(run, Selection(most=most), progress)
        estimates.append(estimate(run.network, images, methods, progress, f"{name.upper()}, {model}"))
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
