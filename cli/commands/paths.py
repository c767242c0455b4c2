"""`voten paths`."""

from typing import Annotated, Any

import typer
from rich.text import Text
from rich.tree import Tree

from voten.names import visible
from voten.runs.kinds import VOTING

from ..options import JsonFlag, Reading, RunArgument, Saving, TableOption, about, saved
from ..terminal import Terminal, console

THICKET = 60  # channels; beyond it, each node shows only its strongest
THICKET_BRANCHES = 3
COLOURS = {1: "dark_orange", -1: "dodger_blue2", 0: "none"}
ARROWS, PLAIN_ARROWS = {1: "↗", -1: "↘", 0: "·"}, {1: "up", -1: "down", 0: "."}


def paths(
    folder: RunArgument = None,
    row: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Trace this row, counted from 0. Default: global paths.")
    ] = None,
    path: TableOption = None,
    label: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="Default: every class, or the row's predicted one.")
    ] = None,
    theta_s: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="X", help="Keep a node's channels until they hold more than this share."),
    ] = 0.8,
    theta_r: Annotated[
        float, typer.Option(min=0, max=1, metavar="X", help="Keep none below this fraction of the node's strongest.")
    ] = 0.1,
    *,
    saving: Saving,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Trace the channels that decide a class, or one row."""
    with Terminal(as_json) as terminal:
        run = terminal.open(folder, VOTING)
        from voten.workflows import paths as workflow

        if path and row is None:
            row = 0
            terminal.notice(f"Tracing the first row of {path}. Choose another with --row.")
        chosen = reading.selection(run, path, None if row is None else [row], None, label)
        result = workflow.paths(run, chosen, theta_s, theta_r, saving.destination(), terminal)
    channels = {(x["layer"], x["from"], x["to"]): x for part in result.by_class.values() for x in part}
    classes = {
        name: {"channels": part, "figure": result.class_figures.get(name)} for name, part in result.by_class.items()
    }
    trees = [path_tree(name, part, result.notes, local=row is not None) for name, part in result.by_class.items()]
    crowded = max(map(len, result.by_class.values())) > THICKET
    advice = "The trees are cut short. For fewer channels, lower --theta-s, prune, or raise model.legibility."
    terminal.show(
        {
            **about(run),
            "row": row,
            "channels": list(channels.values()),
            "classes": classes,
            "notes": result.notes,
            "coverage": result.graph.coverage,
            "unseen_features": result.graph.unseen,
            "figure": result.figure,
            "output": result.output,
        },
        f"{run.title}: decision paths for {'all training rows' if row is None else chosen.describe()}",
        *trees,
        result.graph.caveat,
        advice if crowded else None,
        saved(result.output, result.figure, *result.class_figures.values()),
    )


def path_tree(name: str, channels: list[dict[str, Any]], notes: dict[str, str], *, local: bool) -> Tree:
    """A concept that several nodes keep is unfolded only where it first appears."""
    if not channels:
        return Tree(_text((f"{name}: no channel has any influence.", "bold")))
    top = channels[0]
    tree = Tree(_text((top["to"], "bold"), (f"  {notes.get(top['to'], '')}  ({len(channels)} channels)", "dim")))
    most = THICKET_BRANCHES if len(channels) > THICKET else len(channels)
    unfolded, arrows = set(), PLAIN_ARROWS if console().options.ascii_only else ARROWS

    def unfold(branch: Tree, target: str) -> None:
        incoming = [x for x in channels if x["to"] == target]
        for channel in incoming[:most]:
            layer, voter, sign = channel["layer"], channel["from"], channel["sign"]
            share = f"{channel['score']:+.0%}" if local else f"{channel['score']:.0%} {arrows[sign]}"
            note = "(see above)" if (layer, voter) in unfolded else notes.get(voter, "")
            label = f" {voter} = " if local and not layer else f" {voter} "
            twig = branch.add(_text((share, COLOURS[sign]), (label, "none"), (note, "dim")))
            if layer and (layer, voter) not in unfolded:
                unfolded.add((layer, voter))
                unfold(twig, voter)
        if len(incoming) > most:
            branch.add(Text(f"and {len(incoming) - most} more", "dim"))

    unfold(tree, top["to"])
    return tree


def _text(*parts: tuple[str, str]) -> Text:
    return Text.assemble(*((visible(words), style) for words, style in parts))
