"""`voten pairs`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from voten.figures.structure import draw_bars
from voten.progress import SILENT, Progress
from voten.runs.base import run_names
from voten.runs.image_run import ImageRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, selected_rows
from voten.structured.estimates import Estimate, estimate_table
from voten.structured.pairs import CHANCE, make_pairs, right_shares


@dataclass(frozen=True)
class Shares:
    names: list[str]
    alone: list[dict[str, Estimate]]  # for each run, by method
    against: list[dict[str, Estimate]]
    figure: Path
    output: Path


def pairs(
    runs: Sequence[ImageRun],
    methods: Sequence[str],
    most: int | None,
    destination: Destination,
    progress: Progress = SILENT,
) -> Shares:
    saver, names = (
        Saver(runs[0], destination, progress, "pairs", "compared" if len(runs) > 1 else None),
        run_names(runs),
    )
    found = []
    for run, name in zip(runs, names, strict=True):
        [images] = selected_rows(run, Selection(), progress)
        found.append(right_shares(run.network, make_pairs(images, most), methods, progress, f"Pairs, {name}"))
    alone, against = map(list, zip(*found, strict=True))
    first, second = estimate_table(names, alone), estimate_table(names, against)
    title = f"Two classes in one picture: {', '.join(dict.fromkeys(run.manifest.dataset for run in runs))}"
    panels = {"Asked for each class alone": first, "Asked for each against the other": second}
    draw_bars(panels, "share of positive relevance\non the right class", ("chance", CHANCE), title, saver.figure)
    output = saver.save(pd.concat([first.assign(against=False), second.assign(against=True)]))
    return Shares(names, alone, against, saver.figure, output)
