"""Deletion curves for every relevance rule and for a random order."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from voten.figures.faithfulness import draw_deletion
from voten.progress import SILENT, Progress
from voten.runs.folder import BaseRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection
from voten.runs.voting_run import Run
from voten.voting.explain.explainer import Explainer, explain_rows
from voten.voting.explain.faithfulness import deletion_falls

MOST_SILENCED = 30


@dataclass(frozen=True)
class Faithfulness:
    samples: int
    falls: dict[str, list[float]]  # by order: the score's mean fall at each step, from none silenced
    figure: Path
    output: Path


def faithfulness(run: Run, selection: Selection, destination: Destination, progress: Progress = SILENT) -> Faithfulness:
    saver = Saver(run, destination, progress, "faithfulness", *selection.name_parts(), input=selection.path)
    others = {rule: Explainer(run.network, rule) for rule in ("stable", "paper")}
    generator = torch.Generator().manual_seed(0)
    parts: dict[str, list[Tensor]] = {}
    for part in explain_rows(run, selection, Explainer(run.network, "shapley"), progress):
        values, classes = part.rows.values, part.classes
        orders = {rule: explainer(values, classes).values for rule, explainer in others.items()}
        orders |= {"shapley": part.relevance.values, "random": torch.rand(values.shape, generator=generator)}
        for rule, order in orders.items():
            parts.setdefault(rule, []).append(deletion_falls(run.network, values, classes, order, MOST_SILENCED))

    return summarise(parts, None, "most relevant features silenced", run, selection, saver)


def summarise(
    parts: dict[str, list[Tensor]], steps: list[int] | None, step: str, run: BaseRun, selection: Selection, saver: Saver
) -> Faithfulness:
    """Draw and save each order's falls, which come in batches `[row, step]`."""
    falls = {rule: pd.DataFrame(torch.cat(part).double().numpy(), columns=steps) for rule, part in parts.items()}
    samples = len(falls["random"])
    curves = pd.concat(
        pd.DataFrame({"rule": rule, "silenced": fall.columns, "fall": fall.mean(), "error": fall.sem()})
        for rule, fall in falls.items()
    )
    draw_deletion(curves, step, f"Faithfulness, {selection.describe(samples)}\n{run.title}", saver.figure)
    return Faithfulness(
        samples, {rule: fall.mean().tolist() for rule, fall in falls.items()}, saver.figure, saver.save(curves)
    )
