"""Predict and evaluate with a saved run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from voten.data.dataset import Rows
from voten.data.files.inputs import InputFile, encoded_chunks, open_for
from voten.data.files.writing import write_table
from voten.data.images.files import find_images, read_images
from voten.errors import VotenError, listed
from voten.metrics import confusion, probabilities, scores
from voten.progress import SILENT, Progress
from voten.runs.image_run import ImageRun
from voten.runs.rows import ModelRun, check_output, file_rows, own_rows


def predict(
    run: ModelRun,
    file: InputFile,
    output: Path,
    progress: Progress = SILENT,
    *,
    keep: Sequence[str] = (),
    verbatim: bool = False,
) -> int:
    """Write one line for each row or image of `file`, in order, and return how many. `keep` names columns to copy."""
    check_output(output, file.path, *run.config.dataset.own_files)
    classes = run.encoding.classes

    def lines(rows: Rows, extra: dict[str, Any]) -> pd.DataFrame:
        logits = run.network.logits(rows.values)
        own = {"prediction": logits[:, 0].numpy()}
        if classes:
            chances = probabilities(logits).numpy()
            own = {"prediction": np.array(classes, object)[chances.argmax(1)]}
            own |= {f"p_{name}": column for name, column in zip(classes, chances.T.astype(np.float32), strict=True)}
        if taken := set(own) & set(extra):
            raise VotenError(f"Cannot keep the column '{taken.pop()}': the predictions use that name.")
        return pd.DataFrame(own | extra)

    if isinstance(run, ImageRun):
        if keep:
            raise VotenError("--keep copies a table's columns. For images, the column `file` names each.")
        files = find_images(file.path, progress)
        images = read_images(files, run.encoding, progress)
        frames = (lines(rows, {"file": [str(files[number]) for number in rows.numbers]}) for rows in images)
    else:
        table = open_for(run.encoding, file, progress)
        places = table.match(list(keep))
        frames = (
            lines(rows, {name: cells[place].astype("str").array for name, place in places.items()})
            for rows, cells in encoded_chunks(table, file.reading, run.encoding, progress)
        )
    return write_table(output, frames, progress, verbatim=verbatim)


@dataclass(frozen=True)
class Evaluation:
    rows: int
    scores: dict[str, float]
    confusion: list[list[int]]  # [true class][predicted class]


def evaluate(run: ModelRun, file: InputFile | None = None, progress: Progress = SILENT) -> Evaluation:
    """Score the run on a labelled file, or on its own test rows."""
    if not (file or run.manifest.rows["test"]):
        raise VotenError(f"{run.path} was fitted in Python and has no test rows. Give labelled rows with --input.")
    chunks: Iterable[Rows] = (
        file_rows(run, file, progress, labelled=True) if file else [own_rows(run, progress)["test"]]
    )
    parts = [(run.network.logits(rows.values), rows.labels) for rows in chunks]
    logits, labels = (torch.cat(part) for part in zip(*parts, strict=True))
    known = labels >= 0 if run.encoding.classes else labels.isfinite()
    if not known.any():
        raise VotenError(
            f"No row has a label in the column '{run.config.dataset.target}'. Use `voten predict` instead."
        )
    if not known.all():
        progress.notice(f"{int((~known).sum()):,} rows have no label and were left out.")
    logits, labels = logits[known], labels[known]
    if absent := [name for number, name in enumerate(run.encoding.classes) if number not in labels]:
        progress.notice(f"AUC and average precision leave out the classes that have no row here: {listed(absent)}.")
    return Evaluation(
        len(labels), scores(logits, labels), confusion(logits, labels).tolist() if run.encoding.classes else []
    )
