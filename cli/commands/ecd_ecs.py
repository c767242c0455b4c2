"""`ecd` and `ecs`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..options import HeatmapMethod, JsonFlag, MethodsOption, MostOption, RunsArgument, Saving, about, saved
from ..terminal import Terminal, number, table

if TYPE_CHECKING:
    from voten.runs.results import Destination


def ecd(
    folders: RunsArgument = None,
    methods: MethodsOption = None,
    most: MostOption = None,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Measure how much a CNN's heatmaps differ between two classes.

    The expected cosine distance, over test images with evidence for both the true class and the runner-up.
    """
    _measure("ecd", "cnn", folders, methods, most, saving.destination(), as_json)


def ecs(
    folders: RunsArgument = None,
    methods: MethodsOption = None,
    most: MostOption = None,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Measure how well a recurrent network's heatmaps find the right tiles.

    The expected cosine similarity, over test mosaics. Relevance that is spread evenly scores 0.816.
    """
    _measure("ecs", "rnn", folders, methods, most, saving.destination(), as_json)


def _measure(
    name: str,
    kind: str,
    folders: list[Path] | None,
    methods: list[HeatmapMethod] | None,
    most: int | None,
    target: "Destination",
    as_json: bool,
) -> None:
    with Terminal(as_json) as terminal:
        runs = terminal.open_all(folders, [kind])
        from voten.workflows.ecd_ecs import measure

        result = measure(name, runs, HeatmapMethod.named(methods), most, target, terminal)
    records, lines = [], []
    for run, model, estimates in zip(runs, result.names, result.estimates, strict=True):
        records.append({**about(run), "methods": {method: asdict(x) for method, x in estimates.items()}})
        for method, x in estimates.items():
            interval = f"{number(x.low)} to {number(x.high)}"
            lines.append([model, method, number(x.mean), interval, *(f"{n:,}" for n in (x.used, x.skipped, x.empty))])
    comparison = []
    for record, estimates in zip(records, result.same_images, strict=False):
        record["same_images"] = {method: asdict(x) for method, x in estimates.items()}
    if same := result.same_images:
        compared = [
            [model, *(number(x.mean) for x in own.values())] for model, own in zip(result.names, same, strict=True)
        ]
        count = max(x.used for x in same[0].values())
        comparison = [table(f"On the {count:,} images that count for all", ["model", *same[0]], compared)]
    notes = {
        "ecd": "Images without evidence for two classes, or with an empty heatmap, are skipped.",
        "ecs": "An empty heatmap scores 0. Relevance that is spread evenly scores 0.816.",
    }
    files = {"figure": result.figures[name], "figures": result.figures, "output": result.output}
    terminal.show(
        {"runs": records, **files},
        table(
            f"{name.upper()} on the test set",
            ["model", "method", name.upper(), "95% interval", "used", "skipped", "empty"],
            lines,
            words=2,
        ),
        notes[name],
        *comparison,
        saved(result.output, *result.figures.values()),
    )
