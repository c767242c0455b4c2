"""`voten functions`."""

from typing import Annotated

import typer

from voten.runs.kinds import VOTING

from ..options import JsonFlag, RunArgument, Saving, TopOption, about, files_of, saved
from ..terminal import Terminal, table


def functions(
    folder: RunArgument = None,
    voters: Annotated[
        list[str] | None, typer.Option("--from", metavar="NODE", help="A feature or concept. May be repeated.")
    ] = None,
    targets: Annotated[
        list[str] | None,
        typer.Option("--to", metavar="NODE", help="A concept, such as L1H3, or an output. May be repeated."),
    ] = None,
    top: TopOption = 12,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Draw the curves of the most influential channels, or of chosen ones."""
    with Terminal(as_json) as terminal:
        run = terminal.open(folder, VOTING)
        from voten.workflows import functions as workflow

        found = workflow.functions(run, voters or [], targets or [], top, saving.destination(), terminal)
    lines = ([x["from"], x["to"], f"{x['score']:.1%}", f"{x['relevance']:.2%}"] for x in found.records)
    terminal.show(
        {**about(run), "channels": found.records, **files_of(found)},
        table(
            f"{run.title}: voting functions", ["from", "to", "share of the target", "global relevance"], lines, words=2
        ),
        saved(*found.outputs.values(), *found.figures.values()),
    )
