"""`voten evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..options import JsonFlag, Reading, RunArgument, about
from ..terminal import Terminal, score_table, table

MOST_CONFUSION_CLASSES = 12


def evaluate(
    folder: RunArgument = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="FILE", help="A labelled table, or a folder of class subfolders. Default: the test set."
        ),
    ] = None,
    *,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Score a run on its test rows, or on a labelled file."""
    with Terminal(as_json) as terminal:
        run = terminal.open(folder)
        from voten.workflows import evaluate as workflow

        result = workflow.evaluate(run, reading.file(path) if path else None, terminal)
    classes = run.encoding.classes
    lines = (
        [f"{n + 1}. {classes[n]}", *(f"{count:,}" for count in counts)] for n, counts in enumerate(result.confusion)
    )
    confusion = table(
        "Rows by true and predicted class",
        ["true \\ predicted", *(f"{n + 1}." for n in range(len(classes)))],
        lines,
    )
    terminal.show(
        {
            **about(run),
            "test": result.scores,
            "samples": result.rows,
            "classes": classes,
            "confusion": result.confusion,
            "notices": result.notices,
        },
        score_table(run.title, {f"{path.name if path else 'test'} ({result.rows:,} rows)": result.scores}),
        confusion if 0 < len(classes) <= MOST_CONFUSION_CLASSES else None,
        "--json gives the confusion matrix." if len(classes) > MOST_CONFUSION_CLASSES else None,
    )
