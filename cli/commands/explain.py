"""`voten explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voten.errors import VotenError

from ..options import (
    IMAGE_KINDS,
    ClassOption,
    HeatmapMethod,
    InputOption,
    JsonFlag,
    Reading,
    RowsOption,
    RunsArgument,
    Saving,
    about,
    find_run,
    open_image_runs,
    open_run,
    saved,
)

if TYPE_CHECKING:
    from voten.runs.image_run import ImageRun
    from voten.runs.results import Destination
    from voten.runs.rows import Selection
    from voten.runs.voting_run import Run

    from ..terminal import Terminal

TABLE_ROWS, IMAGES = 1000, 4  # explained by default
LISTED_LINES = 24


def explain(
    folders: RunsArgument = None,
    methods: Annotated[
        list[HeatmapMethod] | None,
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

    from ..terminal import Terminal

    names = [method.value for method in dict.fromkeys(methods or [HeatmapMethod.dtd])]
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

    from ..terminal import largest, table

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
    from voten.structured import explaining as workflow

    from ..terminal import table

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
