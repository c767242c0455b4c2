"""`voten explain`: the heatmap methods, as far as they suit a voting network."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from voten.errors import VotenError
from voten.figures.canvas import draw_note
from voten.figures.relevance import draw_heatmap
from voten.progress import SILENT, Progress
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection
from voten.runs.voting_run import Run
from voten.voting.explain.explainer import Explainer, explain_rows
from voten.workflows.relevance import DRAWN_ROWS, NO_FEATURES


@dataclass(frozen=True)
class Explanation:
    method: str  # the one that ran
    samples: int
    unit: str
    sizes: dict[str, float]  # by feature: the mean size of what the figure shows
    figure: Path
    values: Path
    output: Path


def explain(
    run: Run, selection: Selection, method: str, destination: Destination, progress: Progress = SILENT
) -> Explanation:
    if method == "gb":
        raise VotenError(
            "Guided backprop clips gradients at ReLU units, and a voting network's nodes are sums of curves with "
            "no such unit. Use --method sa or --method dtd."
        )
    if method == "dtd":
        method = "stable"
        progress.notice("dtd: for a voting network the layer-wise decomposition is the `stable` rule, so that runs.")
    saver = Saver(run, destination, progress, "explain", method, *selection.name_parts(), input=selection.path)
    parts = [
        (part.rows.numbers, part.classes, part.relevance.values, part.relevance.score, part.relevance.base)
        for part in explain_rows(run, selection, Explainer(run.network, method), progress)
    ]
    rows, numbers, relevance, score, base = (torch.cat(part).numpy() for part in zip(*parts, strict=True))
    names, classes = run.encoding.names, np.array(run.encoding.subjects)[numbers]

    values = saver.save_arrays(
        None, relevance=relevance, score=score, base=base, rows=rows, classes=classes, features=np.array(names, str)
    )
    own = pd.DataFrame({"_row": rows, "_class": classes, "_score": score})
    output = saver.save(pd.concat([own, pd.DataFrame(relevance, columns=names)], axis=1))

    unit = "relevance"
    if method == "sa":  # gradients per metre and per degree cannot share a colour scale
        sample = pd.DataFrame(run.sample["train"].values.double().nan_to_num(np.nan, np.nan, np.nan).numpy())
        relevance, unit = relevance * sample.var().fillna(0).to_numpy(), "squared gradient × the feature's variance"
    if names:
        title = f"{method}, {selection.describe(min(len(rows), DRAWN_ROWS))}\n{run.title}"
        draw_heatmap(names, relevance[:DRAWN_ROWS], list(classes[:DRAWN_ROWS]), unit, title, saver.figure)
    else:
        draw_note(NO_FEATURES, run.title, saver.figure)
    sizes = dict(zip(names, np.abs(relevance).mean(0).tolist(), strict=True))
    return Explanation(method, len(rows), unit, sizes, saver.figure, values, output)
