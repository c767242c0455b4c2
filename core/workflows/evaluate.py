"""`voten evaluate`."""

from dataclasses import dataclass

import torch

from voten.data.files.inputs import InputFile
from voten.errors import VotenError, listed
from voten.notices.notice import Notice
from voten.notices.review import repeated_input, saved_data_notices, score_notices, told
from voten.notices.scores import Trial
from voten.objectives import Classes
from voten.progress import SILENT, Progress
from voten.runs.base import BaseRun
from voten.runs.rows import check_held_out, own_rows


@dataclass(frozen=True)
class Evaluation:
    rows: int
    scores: dict[str, float]
    confusion: list[list[int]]  # [true class][predicted class]
    notices: list[Notice]


def evaluate(run: BaseRun, file: InputFile | None = None, progress: Progress = SILENT) -> Evaluation:
    """Score the run on a labelled file, or on its own test rows."""
    if not (file or run.manifest.rows["test"]):
        raise VotenError(f"{run.path} was fitted in Python and has no test rows. Give labelled rows with --input.")
    if not file:
        check_held_out(run, "test", progress)
    chunks = run.read_input(file, progress, labelled=True) if file else [(own_rows(run, progress)["test"], {})]
    notices = [] if file else saved_data_notices(run)
    parts: list[tuple[torch.Tensor, torch.Tensor]] = []
    for rows, _ in chunks:
        if file and not parts:
            notices += repeated_input(run, rows)
        parts.append((run.network.logits(rows.values), rows.labels))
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
    objective = run.encoding.objective
    confusion = objective.confusion(logits, labels).tolist() if isinstance(objective, Classes) else []
    scores = objective.scores(logits, labels)
    notices += score_notices(Trial(run, "row" if file else "test row", labels, logits, scores))
    return Evaluation(len(labels), scores, confusion, told(notices, progress))
