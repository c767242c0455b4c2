"""`voten predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from voten.errors import VotenError
from voten.runs.kinds import ANY, BY_FEATURE

from ..options import (
    CalibrationOption,
    IntervalOption,
    JsonFlag,
    Reading,
    RunArgument,
    ThresholdOption,
    VerbatimFlag,
    check_interval,
)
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
    reasons: Annotated[
        int, typer.Option(min=0, max=100, metavar="N", help="Add the N features that push hardest towards one class.")
    ] = 0,
    label: Annotated[
        str | None,
        typer.Option("--class", metavar="NAME", help="The class of the reasons. Default: the event, of two."),
    ] = None,
    threshold: ThresholdOption = None,
    level: IntervalOption = None,
    calibration: CalibrationOption = None,
    verbatim: VerbatimFlag = False,
    *,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Write each row's prediction and probabilities."""
    if label and not reasons:
        raise VotenError("--class belongs to --reasons. Add that, or leave it out.")
    check_interval(level, calibration)
    with Terminal(as_json) as terminal:
        from voten.runs.opening import find_run

        stored, file = find_run(folder, BY_FEATURE if reasons else ANY, terminal), reading.file(path)
        from voten.workflows import quick_predict

        options: dict[str, Any] = {"keep": keep or [], "verbatim": verbatim, "threshold": threshold}
        if not reasons and level is None and quick_predict.suits(stored, file):
            rows = quick_predict.predict(stored, file, output, terminal, **options)
        else:
            run = terminal.open(stored.folder)
            from voten.workflows import predict as workflow

            options |= {"level": level, "calibration": reading.file(calibration) if calibration else None}
            rows = workflow.predict(run, file, output, terminal, reason_count=reasons, label=label, **options)
    terminal.show(
        {"run": str(stored.folder), "synthetic": stored.manifest.synthetic, "output": output, "samples": rows},
        f"{stored.manifest.title}: wrote {rows:,} predictions to {output}",
    )
