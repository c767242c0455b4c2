"""`voten report`."""

from pathlib import Path
from typing import Annotated

import typer

from voten.runs.kinds import IMAGES, VOTING

from ..options import ByOption, JsonFlag, RunsArgument, about
from ..terminal import Terminal


def report(
    folders: RunsArgument = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: report.html in the run.")] = None,
    rows: Annotated[bool, typer.Option(help="Whether the file may hold sample rows or images of the data.")] = True,
    by: ByOption = None,
    coarsen: Annotated[
        int,
        typer.Option(
            metavar="N", help="Show no value or level of fewer than N rows. That leaves out the rows and the model."
        ),
    ] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Write one HTML file that tells how good the model is, what it does, and why.

    Several image runs go side by side.
    """
    with Terminal(as_json) as terminal:
        runs = terminal.open_all(folders)
        from voten.workflows import report as workflow

        path = workflow.report(runs, output, rows=rows, by=by or [], coarsen=coarsen, progress=terminal)
    size, rows = path.stat().st_size, rows and not coarsen and runs[0].manifest.kind in VOTING + IMAGES
    terminal.show(
        {**about(runs[0]), "output": path, "bytes": size, "sample_rows": rows},
        "It contains sample rows of the data. --no-rows leaves them out." if rows else None,
        f"{runs[0].title}: wrote the report ({size / 1e6:.1f} MB) to {path}",
    )
