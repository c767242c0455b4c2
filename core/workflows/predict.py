"""Predict and evaluate with a saved run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from voten.data.dataset import Rows
from voten.data.image_files import find_images
from voten.data.inputs import InputFile
from voten.data.writing import write_table
from voten.errors import VotenError, listed
from voten.progress import SILENT, Progress
from voten.runs.image_run import ImageRun
from voten.runs.voting_run import Run
from voten.training.metrics import confusion, probabilities, scores
from voten.workflows.rows import check_output, file_rows, own_rows


def predict(
    run: Run | ImageRun, file: InputFile, output: Path, progress: Progress = SILENT, *, verbatim: bool = False
) -> int:
    """Write one line for each row of `file`, in order, and return how many."""
    check_output(output, run, file.path)
    classes = run.encoding.classes
    images = find_images(file.path, SILENT) if isinstance(run, ImageRun) else None

    def predictions(rows: Rows) -> pd.DataFrame:
        chances = probabilities(run.network.logits(rows.values)).numpy()
        frame = pd.DataFrame(chances.astype(np.float32), columns=[f"p_{name}" for name in classes])
        frame.insert(0, "prediction", np.array(classes, object)[chances.argmax(1)])
        return frame.assign(file=[str(images[n]) for n in rows.numbers]) if images else frame

    return write_table(output, map(predictions, file_rows(run, file, progress)), progress, verbatim=verbatim)


@dataclass(frozen=True)
class Evaluation:
    rows: int
    scores: dict[str, float]
    confusion: list[list[int]]  # [true class][predicted class]


def evaluate(run: Run | ImageRun, file: InputFile | None = None, progress: Progress = SILENT) -> Evaluation:
    """Score the run on a labelled file, or on its own test rows."""
    chunks: Iterable[Rows] = (
        file_rows(run, file, progress, labelled=True) if file else [own_rows(run, progress)["test"]]
    )
    parts = [(run.network.logits(rows.values), rows.labels) for rows in chunks]
    logits, labels = (torch.cat(part) for part in zip(*parts, strict=True))
    known = labels >= 0
    if not known.any():
        raise VotenError(
            f"No row has a label in the column '{run.config.dataset.target}'. Use `voten predict` instead."
        )
    if not known.all():
        progress.notice(f"{int((~known).sum()):,} rows have no label and were left out.")
    logits, labels = logits[known], labels[known]
    if absent := [name for number, name in enumerate(run.encoding.classes) if number not in labels]:
        progress.notice(f"AUC and average precision leave out the classes that have no row here: {listed(absent)}.")
    return Evaluation(len(labels), scores(logits, labels), confusion(logits, labels).tolist())
