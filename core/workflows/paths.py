"""`voten paths`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voten.figures.paths import draw_paths
from voten.progress import SILENT, Progress
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, selected_rows
from voten.runs.voting_run import VotingRun
from voten.voting.explain.trace import Trace


@dataclass(frozen=True)
class Paths:
    by_class: dict[str, list[dict[str, Any]]]
    notes: dict[str, str]  # by node: what a concept responds to, or the row's value of a feature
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
    saver = Saver(run, destination, progress, "paths", *selection.name_parts(), input=selection.path)
    row = next(selected_rows(run, selection, progress)).values[0] if selection.rows else None
    trace = Trace(run, row, selection.label, theta_s, theta_r)

    def draw(names: list[str], path: Path) -> Path:
        edges, labels = trace.graph(names)
        scope = "all training rows" if row is None else selection.describe()
        title = (
            f"Decision paths to {names[0] if len(names) == 1 else 'every class'}, for {scope}\n"
            f"{run.title}; θs = {theta_s:g}, θr = {theta_r:g}; {len(edges)} channels"
        )
        draw_paths(edges, labels, title, path, local=row is not None)
        return path

    output, figure = saver.save(trace.frame()), draw(list(trace.found), saver.figure)
    class_figures = dict.fromkeys(trace.found, figure)
    if len(trace.found) > 1:
        for number, name in enumerate(trace.found, 1):
            class_figures[name] = draw([name], saver.further_figure(f"{number}-{name}"))
            progress.update("Drawing each class", number, len(trace.found))
    return Paths({name: trace.records(name) for name in trace.found}, trace.notes, figure, class_figures, output)
