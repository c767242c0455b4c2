"""`voten paths`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voten.figures.paths import draw_paths
from voten.progress import SILENT, Progress
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, selected_rows, with_rows_if_found
from voten.runs.voting_run import VotingRun
from voten.voting.explain.trace import Graph, Trace

MOST_CLASSES = 12  # that are drawn


@dataclass(frozen=True)
class Paths:
    by_class: dict[str, list[dict[str, Any]]]
    notes: dict[str, str]  # by node: what a concept does, or the row's value of a feature
    graph: Graph  # what the main figure shows
    figure: Path
    class_figures: dict[str, Path]
    output: Path


def paths(
    run: VotingRun,
    selection: Selection,
    theta_s: float,
    theta_r: float,
    destination: Destination,
    progress: Progress = SILENT,
) -> Paths:
    """Local paths if `selection` names a row, and global ones if not."""
    saver = Saver(
        run, destination, progress, "paths", *selection.name_parts(), input=selection.path, of_rows=bool(selection.rows)
    )
    run = with_rows_if_found(run, progress)
    row = next(selected_rows(run, selection, progress)).values[0] if selection.rows else None
    trace = Trace(run.as_layered(), row, selection.label, theta_s, theta_r)

    scope, names = "all training rows" if row is None else selection.describe(), list(trace.found)
    drawn = names[:MOST_CLASSES]
    if drawn != names:
        progress.notice(f"Only the first {MOST_CLASSES} classes are drawn. Name another with --class.")

    def draw(chosen: list[str], path: Path) -> Graph:
        graph, aim = trace.graph(chosen), chosen[0] if len(chosen) == 1 else f"{len(chosen)} classes"
        settings = f"{run.title}; θs = {theta_s:g}, θr = {theta_r:g}; {len(graph.edges)} channels"
        draw_paths(graph, f"Decision paths to {aim}, for {scope}\n{settings}", path, local=row is not None)
        return graph

    output, graph = saver.save(trace.frame()), draw(drawn, saver.figure)
    class_figures = dict.fromkeys(drawn, saver.figure)
    if len(drawn) > 1:
        for number, name in enumerate(drawn, 1):
            class_figures[name] = saver.further_figure(f"{number}-{name}")
            draw([name], class_figures[name])
            progress.update("Drawing each class", number, len(drawn))
    return Paths({name: trace.records(name) for name in names}, trace.notes, graph, saver.figure, class_figures, output)
