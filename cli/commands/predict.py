"""`voten predict`."""

from pathlib import Path
from typing import Annotated

import typer

from ..options import JsonFlag, Reading, RunArgument, VerbatimFlag, about
from ..terminal import Terminal


def predict(
    path: Annotated[
        Path,
        typer.Option(
            "--input",
            metavar="FILE",
            help="A table, whose columns are matched by name; or an image, or a folder of them.",
        ),
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv, .tsv, .parquet or .xlsx.")],
    folder: RunArgument = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column, such as an id. May be repeated.")
    ] = None,
    verbatim: VerbatimFlag = False,
    *,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Write each row's prediction and probabilities."""
    with Terminal(as_json) as terminal:
        run = terminal.open(folder)
        from voten.workflows import predict as workflow

        rows = workflow.predict(run, reading.file(path), output, terminal, keep=keep or [], verbatim=verbatim)
    terminal.show(
        {**about(run), "output": output, "samples": rows},
        f"{run.title}: wrote {rows:,} predictions to {output}",
    )
