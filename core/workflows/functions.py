"""`voten functions`."""

import textwrap

from voten.errors import VotenError
from voten.explaining.curves import joined
from voten.figures.canvas import shorten
from voten.figures.curves import draw_curves
from voten.progress import SILENT, Progress
from voten.runs.results import Destination, Findings, Saver
from voten.runs.rows import with_rows_if_found
from voten.runs.voting_run import VotingRun
from voten.voting.explain.functions import voting_functions


def functions(
    run: VotingRun,
    voters: list[str],
    targets: list[str],
    top: int,
    destination: Destination,
    progress: Progress = SILENT,
) -> Findings:
    saver = Saver(run, destination, progress, "functions", *voters[:2], *targets[:2])
    records, panels, frames = [], [], []
    layered = with_rows_if_found(run, progress).as_layered()
    if named := set(voters).intersection(layered.interactions):
        raise VotenError(f"'{named.pop()}' is an interaction, and no function of one voter. `voten effects` draws it.")
    if layered.interactions:
        progress.notice("Interactions are no functions of one voter, and are left out. `voten effects` draws them.")
    for function in voting_functions(layered, voters, targets, top):
        curve, voter, target = function.curve, function.curve.node, function.curve.series[0]
        records.append({"from": voter, "to": target, "score": function.share, "relevance": function.relevance})
        note = f"\n{textwrap.fill(function.description, 52, max_lines=3)}" if function.description else ""
        panels.append((f"{shorten(voter, 30)} → {shorten(target, 22)} ({function.share:.0%}){note}", curve))
        frames.append(curve.frame("to", "vote").assign(**{"from": voter}))
    title = f"Voting functions, each with its share of its target's variance\n{run.title}"
    draw_curves(panels, "vote", title, saver.figure)
    output = saver.save(joined(frames, ["from", "to", "value", "level", "vote"]))
    return Findings(records, {"functions": saver.figure}, {"functions": output})
