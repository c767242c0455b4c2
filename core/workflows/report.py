"""`voten report`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from voten.data.dataset import Rows
from voten.errors import VotenError
from voten.figures.heatmaps import drawn_heatmaps
from voten.files import write_text
from voten.progress import SILENT, Progress
from voten.report.page import render
from voten.report.pictures import heatmap_address, image_address
from voten.report.summary import MOST_CLASSES, summary
from voten.report.voting import network_data, offered_rows
from voten.runs.base import TableRun, run_names
from voten.runs.folder import check_output
from voten.runs.image_run import ImageRun, check_alike
from voten.runs.results import default_place
from voten.runs.rows import Selection, learned_from, own_rows, selected_rows
from voten.runs.voting_run import VotingRun
from voten.structured.estimates import estimate
from voten.structured.explaining import class_heatmaps
from voten.structured.heatmaps import METHODS
from voten.structured.measures import EVEN_SPREAD
from voten.voting.explain.explainer import choose_explainer, classes_to_explain

RELEVANCE_ROWS, MEASURED_IMAGES, EXAMPLES = 2000, 2000, 2  # the last is for each class


def report(
    runs: Sequence[TableRun | ImageRun], output: Path | None, *, rows: bool = True, progress: Progress = SILENT
) -> Path:
    """Several runs must all be image runs. Without `rows`, the file holds no row or image of the data."""
    first, images = runs[0], [run for run in runs if isinstance(run, ImageRun)]
    output = output or default_place(first.path / ("report-compared.html" if len(runs) > 1 else "report.html"))
    if output.suffix.lower() not in (".html", ".htm"):
        raise VotenError(f"The report is an HTML file. End the name {output} with .html.")
    if len(runs) > max(1, len(images)):
        raise VotenError("Only image runs go side by side in a report. Give one run, or use `voten compare`.")
    check_output(output, *first.config.dataset.own_files)
    data = _images(images, rows, progress) if isinstance(first, ImageRun) else _table(first, rows, progress)
    data["notices"][:0] = [
        notice["message"] if len(runs) == 1 else f"{name}: {notice['message']}"
        for run, name in zip(runs, run_names(runs), strict=True)
        for notice in run.metrics.get("notices", [])
        if rows or notice["kind"] != "outliers"  # which cites rows
    ]
    if first.manifest.synthetic:
        data["notices"].insert(0, "The data is synthetic. These results say nothing about the real task.")
    title = first.title if len(runs) == 1 else f"{first.manifest.dataset}: {', '.join(run_names(runs))}"
    write_text(output, render({"title": title, **data}))
    return output


def _table(run: TableRun, with_rows: bool, progress: Progress) -> dict[str, Any]:
    encoding, held_out, sample = run.encoding, own_rows(run, progress)[run.held_out], run.sample[run.held_out]
    about = {
        "target": encoding.target,
        "features": len(encoding.features),
        "columns": list(map(asdict, encoding.decisions)),
    }
    data: dict[str, Any] = {
        "summary": summary(run, held_out),
        "about": about | {"size": run.size},
        "notices": [],
    }
    if learned_from(run, run.held_out):
        data["notices"].append(
            "The scores are from before this model was refitted on the held-out rows too. "
            "The other checks and the sample rows are of rows that it has learned from, and flatter it."
        )
    data["notices"] += [f"Edited by hand: {x['edit']}. Why: {x['why']}" for x in run.metrics.get("edits", [])]
    if not isinstance(run, VotingRun):
        return data
    some = sample.spread(RELEVANCE_ROWS)
    sizes = choose_explainer(run)(some.values, classes_to_explain(run, some, None)).values.abs().mean(0)
    data["about"] |= {
        "size": f"{run.network.channels:,} channels, each a curve of one variable",
        "relevance": {
            "sizes": list(zip(encoding.names, sizes.tolist(), strict=True)),
            "unit": encoding.unit,
            "rows": len(some),
        },
    }
    offered = offered_rows(run, sample) if with_rows else []
    held = f"{len({row['number'] for row in offered})} sample rows of the data" if offered else "no rows of the data"
    data["notices"].append(
        f"This report contains {held}. It holds the whole model, and each column's range and levels."
    )
    return data | {"network": network_data(run, progress), "rows": offered}


def _images(runs: list[ImageRun], with_rows: bool, progress: Progress) -> dict[str, Any]:
    check_alike(runs)
    sample, described = runs[0].sample["test"], []
    for run, name in zip(runs, run_names(runs), strict=True):
        [images] = selected_rows(run, Selection(most=MEASURED_IMAGES), progress)
        estimates = estimate(run.network, images, METHODS, progress, f"Measuring {name}")
        described.append(
            summary(run, run.sample["test"])
            | {"name": name, "estimates": {method: asdict(found) for method, found in estimates.items()}}
        )
    chosen = torch.cat([(sample.labels == n).nonzero()[:EXAMPLES, 0] for n in sample.labels.unique()[:MOST_CLASSES]])
    examples = _examples(runs, sample[chosen]) if with_rows else []
    measure = {"measure": runs[0].network.measure, "even": EVEN_SPREAD if runs[0].network.tiles > 1 else None}
    notice = f"This report contains {len(examples) or 'no'} sample images of the data."
    return {"images": {"runs": described, "examples": examples, **measure}, "notices": [notice]}


def _examples(runs: list[ImageRun], images: Rows) -> list[dict[str, Any]]:
    classes = runs[0].encoding.classes
    examples: list[dict[str, Any]] = [
        {"label": classes[label], "row": int(row), "image": image_address(image), "views": []}
        for image, label, row in zip(images.values, images.labels, images.numbers, strict=True)
    ]
    for run in runs:
        view, predicted = class_heatmaps(run.network, images, METHODS), run.network.logits(images.values).argmax(1)
        for number, example in enumerate(examples):
            heatmaps = [
                {
                    "image": heatmap_address(x.values),
                    "caption": f"{x.column}: {x.caption}",
                    "steps": None if x.steps is None else x.steps.tolist(),
                }
                for x in drawn_heatmaps(run.network, classes, view, number)
            ]
            example["views"].append({"predicted": classes[predicted[number]], "heatmaps": heatmaps})
    return examples
