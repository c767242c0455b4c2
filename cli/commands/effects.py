"""`voten effects`."""

from typing import Annotated

import typer

from voten.runs.kinds import VOTING

from ..options import JsonFlag, RunArgument, Saving, about, files_of, saved
from ..terminal import Terminal, table


def effects(
    folder: RunArgument = None,
    features: Annotated[
        list[str] | None,
        typer.Option("--feature", metavar="NAME", help="Only its effect and its interactions. May be repeated."),
    ] = None,
    concepts: Annotated[
        list[str] | None, typer.Option("--concept", metavar="NAME", help="Only this interaction. May be repeated.")
    ] = None,
    label: Annotated[str | None, typer.Option("--class", metavar="NAME", help="Default: a page for each.")] = None,
    *,
    saving: Saving,
    as_json: JsonFlag = False,
) -> None:
    """Draw the model on one page: each feature's effect, and each interaction."""
    with Terminal(as_json) as terminal:
        run = terminal.open(folder, VOTING)
        from voten.workflows import effects as workflow

        found, files = workflow.effects(run, features or [], concepts or [], label, saving.destination(), terminal)
    singles = [{"feature": x.curve.node, "share": x.share, "sentence": x.sentence} for x in found.effects]
    joint = [
        {
            "concept": x.name if found.exact else None,
            "features": [run.encoding.names[n] for n in x.features],
            "share": x.share,
            "sentence": x.sentence,
        }
        for x in found.interactions
    ]
    terms = [(x.curve.node, x.share, x.sentence) for x in found.effects]
    terms += [(x.name, x.share, x.sentence) for x in found.interactions]
    lines = ([name, f"{share:.1%}", sentence] for name, share, sentence in sorted(terms, key=lambda x: -x[1]))
    terminal.show(
        {
            **about(run),
            "readable": run.manifest.readable,
            "exact": found.exact,
            "explained": found.explained,
            "unexplained": found.unexplained,
            "effects": singles,
            "interactions": joint,
            **files_of(files),
        },
        workflow.completeness(found, whole=not (features or concepts)),
        table(run.manifest.title, ["term", "share", ""], lines, words=3),
        saved(*files.outputs.values(), *files.figures.values()),
    )
