"""`voten concepts`."""

from typing import Annotated

import typer

from voten.runs.kinds import VOTING

from ..options import JsonFlag, OwnRowsOption, Reading, RunArgument, Saving, TopOption, about, files_of, saved
from ..terminal import Terminal, table


def concepts(
    folder: RunArgument = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--concept", metavar="NODE", help="Such as L1H3. May be repeated. Default: the most relevant."),
    ] = None,
    top: TopOption = 8,
    path: OwnRowsOption = None,
    *,
    saving: Saving,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Show what the important concepts do to the outcome."""
    with Terminal(as_json) as terminal:
        run = terminal.open(folder, VOTING)
        from voten.workflows import concepts as workflow

        found = workflow.concepts(
            run, names or [], top, saving.destination(), terminal, reading.file(path) if path else None
        )
    lines = ([x["concept"], x["description"], f"{x['relevance']:.1%}"] for x in found.records)
    listing = table(f"{run.title}: concepts", ["concept", "what it does", "relevance"], lines, words=2)
    terminal.show(
        {**about(run), "concepts": found.records, **files_of(found)},
        listing if found.records else workflow.NO_CONCEPTS,
        saved(*found.outputs.values(), *found.figures.values()),
    )
