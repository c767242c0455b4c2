"""`explain`, `faithfulness`, `ecd` and `ecs`: heatmaps, and how far to trust them."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voten.errors import VotenError

from .decisions import largest
from .options import (
    IMAGE_KINDS,
    ClassOption,
    InputOption,
    JsonFlag,
    MostOption,
    Reading,
    RowsOption,
    RunArgument,
    RunsArgument,
    Saving,
    about,
    find_run,
    open_any_run,
    open_image_runs,
    open_run,
    saved,
)

if TYPE_CHECKING:
    from voten.runs.image_run import ImageRun
    from voten.runs.voting_run import Run
    from voten.workflows.destination import Destination
    from voten.workflows.rows import Selection

    from .terminal import Terminal

TABLE_ROWS, IMAGES = 1000, 4  # explained by default
LISTED_LINES = 24


class Method(StrEnum):
    sa = "sa"
    gb = "gb"
    dtd = "dtd"


MethodsOption = Annotated[
    list[Method] | None, typer.Option("--method", metavar="sa|gb|dtd", help="May be repeated. Default: all three.")
]


def explain(
    folders: RunsArgument = None,
    methods: Annotated[
        list[Method] | None,
        typer.Option(
            "--method",
            metavar="sa|gb|dtd",
            help="Sensitivity, guided backprop or deep Taylor (the default). May be repeated.",
        ),
    ] = None,
    path: InputOption = None,
    rows: RowsOption = None,
    most: Annotated[
        int | None,
        typer.Option("--max-rows", min=1, metavar="N", help="Take the first N. Default: 1,000 rows, or 4 test images."),
    ] = None,
    label: ClassOption = None,
    *,
    saving: Saving,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Draw heatmaps of relevance and save their raw values.

    Several image runs or methods give a comparison grid. For a voting network, dtd runs the stable rule.
    """
    from voten.runs.manifest import read_manifest

    from .terminal import Terminal

    names = [method.value for method in dict.fromkeys(methods or [Method.dtd])]
    with Terminal(as_json) as terminal:
        folders = folders or [find_run(None, terminal, ["voting", *IMAGE_KINDS])]
        target = saving.destination()
        if len(folders) == 1 and read_manifest(folders[0]).kind not in IMAGE_KINDS:
            if len(names) > 1:
                raise VotenError("A voting network is explained by one --method at a time.")
            run = open_run(folders[0], terminal)
            _explain_table(
                run, reading.selection(run, path, rows, most or TABLE_ROWS, label), names[0], target, terminal
            )
        else:
            runs = open_image_runs(folders, terminal, IMAGE_KINDS)
            chosen = reading.selection(runs[0], path, rows, most or (TABLE_ROWS if path else IMAGES), label)
            _explain_images(runs, chosen, names, target, terminal)


def _explain_table(run: "Run", chosen: "Selection", method: str, target: "Destination", terminal: "Terminal") -> None:
    from voten.workflows import explain as workflow

    from .terminal import table

    result = workflow.explain(run, chosen, method, target, terminal)
    lines = ([name, f"{result.sizes[name]:.4g}"] for name in largest(result.sizes))
    title = f"{run.title}: {result.method}, {result.samples:,} rows"
    terminal.show(
        {**about(run), **{key: getattr(result, key) for key in ("method", "samples", "figure", "values", "output")}},
        table(title, ["feature", f"mean size of {result.unit}"], lines),
        saved(result.values, result.output, result.figure),
    )


def _explain_images(
    runs: "list[ImageRun]", chosen: "Selection", methods: list[str], target: "Destination", terminal: "Terminal"
) -> None:
    from voten.workflows.images import explain as workflow

    from .terminal import table

    result = workflow.explain(runs, chosen, methods, target, terminal)
    values = [Path(str(part["values"])) for part in result.results]
    lines = (
        [x["model"], x["method"], x["image"], x["class"], x["runner_up"], f"{x['score']:.3f}", f"{x['relevance']:.4g}"]
        for x in result.table[:LISTED_LINES].to_dict("records")
    )
    files = {"figure": result.figure, "values": values[0], "output": result.output, "results": result.results}
    terminal.show(
        {**about(runs[0]), "method": methods[0], "samples": result.samples, **files},
        table(
            f"{runs[0].manifest.dataset}: {result.samples:,} explained",
            ["model", "method", "image", "class", "runner-up", "logit", "Σ relevance"],
            lines,
            words=5,
        ),
        saved(*values, result.output, result.figure),
    )


def faithfulness(
    folder: RunArgument = None,
    path: InputOption = None,
    most: MostOption = 1000,
    label: ClassOption = None,
    *,
    saving: Saving,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Check explanations by removing the features or pixels that they rank first.

    For images, also check that heatmaps change when the weights are randomised.
    """
    from .terminal import Terminal, number, table

    with Terminal(as_json) as terminal:
        run = open_any_run(folder, terminal, ["voting", *IMAGE_KINDS])
        from voten.runs.image_run import ImageRun
        from voten.runs.voting_run import Run
        from voten.workflows import faithfulness as for_tables
        from voten.workflows.images import faithfulness as for_images

        chosen, target = reading.selection(run, path, None, most, label), saving.destination()
        result: for_tables.Faithfulness
        if isinstance(run, ImageRun):
            result = for_images.faithfulness(run, chosen, target, terminal)
            steps = {f"top {x}%": place for place, x in enumerate(result.percents) if x in (1, 5, 10, 20, 50)}
            likeness = ([method, *(number(x, ".2f") for x in by.values())] for method, by in result.randomised.items())
            checks: list[Any] = [
                table(
                    "Rank correlation with the heatmap after randomising", ["", "last layer", "all layers"], likeness
                ),
                "Near 1, a heatmap does not depend on those weights.",
            ]
        elif isinstance(run, Run):
            result, checks = for_tables.faithfulness(run, chosen, target, terminal), []
            steps = {f"top {count}": count for count in (1, 2, 3, 5, 10) if count < len(result.falls["random"])}
    lines = ([rule, *(f"{falls[place]:.3f}" for place in steps.values())] for rule, falls in result.falls.items())
    terminal.show(
        {**about(run), **vars(result)},
        table(f"{run.title}: mean fall of the score, {result.samples:,} samples", ["order", *steps], lines),
        "The more the score falls when an order's top inputs are removed, the more faithful it is.",
        *checks,
        saved(result.output, result.figure),
    )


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
    methods: list[Method] | None,
    most: int | None,
    target: "Destination",
    as_json: bool,
) -> None:
    from .terminal import Terminal, number, table

    with Terminal(as_json) as terminal:
        runs = open_image_runs(folders, terminal, [kind])
        from voten.workflows.images.measure import measure

        result = measure(name, runs, [x.value for x in dict.fromkeys(methods or Method)], most, target, terminal)
    records, lines = [], []
    for run, model, estimates in zip(runs, result.names, result.estimates, strict=True):
        fullest = max(estimates.values(), key=lambda estimate: estimate.used)
        means = {method: estimate.mean for method, estimate in estimates.items()}
        counts = {"samples": fullest.used, "skipped": fullest.skipped}
        records.append({**about(run), name: means, **counts, "methods": {m: asdict(x) for m, x in estimates.items()}})
        for method, x in estimates.items():
            interval = f"{number(x.low)} to {number(x.high)}"
            lines.append([model, method, number(x.mean), interval, *(f"{n:,}" for n in (x.used, x.skipped, x.empty))])
    notes = {
        "ecd": "Images without evidence for two classes, or with an empty heatmap, are skipped.",
        "ecs": "An empty heatmap scores 0. Relevance that is spread evenly scores 0.816.",
    }
    files = {"figure": result.figures[name], "figures": result.figures, "output": result.output}
    terminal.show(
        {**records[0], "runs": records, **files},
        table(
            f"{name.upper()} on the test set",
            ["model", "method", name.upper(), "95% interval", "used", "skipped", "empty"],
            lines,
            words=2,
        ),
        notes[name],
        saved(result.output, *result.figures.values()),
    )
