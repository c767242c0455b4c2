"""`voten compare`."""

from pathlib import Path
from typing import Annotated

import typer

from voten.runs.kinds import ANY

from ..options import JsonFlag, saved
from ..terminal import Terminal, text_table


def compare(
    places: Annotated[
        list[Path] | None, typer.Argument(metavar="RUN", help="Runs, or folders of runs. Default: outputs/.")
    ] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", metavar="FILE", help=".md, .csv or .tex. May be repeated. Default: outputs/compare.md."
        ),
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help=".png, .svg or .pdf. Default: beside the table.")
    ] = None,
    valid: Annotated[
        bool, typer.Option("--valid", help="Show validation scores, by which to choose settings.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Put runs in one table, with the mean and spread over seeds and splits, fit time and size."""
    from voten.runs.opening import newest_run
    from voten.runs.stored import OUTPUTS

    if not places:
        newest_run(ANY)  # says so if there is none
    outputs = outputs or [OUTPUTS / "compare.md"]
    figure = figure or outputs[0].with_suffix(".png")
    with Terminal(as_json) as terminal:
        from voten.experiments import compare as workflow

        found = workflow.compare(
            workflow.find_runs(places or [OUTPUTS], terminal), terminal, "valid" if valid else "test"
        )
        workflow.save_comparison(found, outputs, figure, terminal)
    terminal.show(
        {"rows": found.numbers.to_dict("records"), "output": outputs[0], "figure": figure},
        text_table(f"{'Validation' if valid else 'Test'} scores: mean ± standard deviation", found.text),
        saved(*outputs, figure),
    )
