"""`voten faithfulness`: deletion curves for every relevance rule or heatmap method, and for a random order."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from torch import Tensor

from voten.data.dataset import Rows
from voten.figures.faithfulness import draw_deletion
from voten.progress import SILENT, Progress
from voten.runs.base import BaseRun, take_sample
from voten.runs.image_run import ImageRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, attribute_selection, selected_rows, with_rows_if_found
from voten.runs.voting_run import VotingRun
from voten.structured.faithfulness import PERCENTS, check_heatmaps
from voten.structured.network import to_pixels
from voten.voting.explain.explainer import RuleExplainer
from voten.voting.explain.faithfulness import falls_by_rule


@dataclass(frozen=True)
class Faithfulness:
    samples: int
    falls: dict[str, list[float]]  # by order: the score's mean fall at each step, from none silenced
    figure: Path
    output: Path


@dataclass(frozen=True)
class ImageFaithfulness(Faithfulness):
    percents: list[int]  # of the pixels, at each step of `falls`
    randomised: dict[str, dict[str, float]]  # by method, and by what was randomised: the heatmaps' rank correlation


def faithfulness(
    run: VotingRun | ImageRun, selection: Selection, destination: Destination, progress: Progress = SILENT
) -> Faithfulness:
    saver = Saver(run, destination, progress, "faithfulness", *selection.name_parts(), input=selection.path)
    if isinstance(run, VotingRun):
        layered = run.as_layered()
        parts = attribute_selection(
            run, selection, RuleExplainer(layered.network, "shapley", inputs=layered.inputs), progress
        )
        falls = falls_by_rule(layered.network, parts, layered.inputs)
        return _save(falls, None, "most relevant features silenced", run, selection, saver)

    def tell(done: int) -> None:
        progress.update("Flipping pixels", done, selection.count(run), f"{done:,} images")

    run = with_rows_if_found(run, progress)
    chunks = list(selected_rows(run, selection, progress))
    neutral = to_pixels(take_sample(run.sample.get("train") or Rows.joined(*chunks)).values).mean(0)
    falls, randomised = check_heatmaps(run.network, chunks, selection.class_number(run), neutral, tell)
    saver.save(pd.DataFrame(randomised).T.rename_axis("method").reset_index(), "randomised")
    curves = _save(falls, PERCENTS, "% of pixels set to the mean image, most relevant first", run, selection, saver)
    return ImageFaithfulness(**vars(curves), percents=PERCENTS, randomised=randomised)


def _save(
    parts: dict[str, Tensor], steps: list[int] | None, step: str, run: BaseRun, selection: Selection, saver: Saver
) -> Faithfulness:
    """Draw and save each order's falls `[row, step]`."""
    falls = {rule: pd.DataFrame(part.double().numpy(), columns=steps) for rule, part in parts.items()}
    samples = len(falls["random"])
    curves = pd.concat(
        pd.DataFrame({"rule": rule, "silenced": fall.columns, "fall": fall.mean(), "error": fall.sem()})
        for rule, fall in falls.items()
    )
    draw_deletion(curves, step, f"Faithfulness, {selection.describe(samples)}\n{run.title}", saver.figure)
    return Faithfulness(
        samples, {rule: fall.mean().tolist() for rule, fall in falls.items()}, saver.figure, saver.save(curves)
    )
