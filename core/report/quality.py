"""How good a run is on its held-out rows: the scores, and the checks behind them."""

from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from voten.data.dataset import Rows
from voten.metrics import Array
from voten.notices.scores import guessed_logits
from voten.runs.base import TableRun
from voten.runs.rows import learned_from

MATRIX_CLASSES, MISTAKES, ROC_CLASSES = 10, 12, 8  # at most
RESIDUAL_BINS, ROC_POINTS = 10, 200

Record = dict[str, Any]


def quality(run: TableRun, rows: Rows, evaluation: Record, least_rows: int) -> Record:
    """`evaluation` is that of the held-out `rows`. Subgroups of fewer than `least_rows` are left out."""
    encoding, learned = run.encoding, learned_from(run, run.held_out)
    predicted = encoding.objective.link(rows.logits_of(run.network))
    found = {name: evaluation[name] for name in ("threshold", "thresholds", "ranges")}
    found |= {
        "split": run.held_out,
        "rows": len(rows),
        "allRows": run.manifest.rows[run.held_out],
        "learned": learned,
        "scores": evaluation["scores"],
        "eventScores": evaluation["event_scores"],
        "guessing": encoding.objective.scores(guessed_logits(run, rows), rows.labels),
        "main": encoding.objective.main_metric,
        "calibration": [x for x in evaluation["calibration"] if x["rows"] >= least_rows],
        "by": [[name, [x for x in groups if x["rows"] >= least_rows]] for name, groups in evaluation["by"].items()],
        # Only the run that was refitted has kept the scores from before that.
        "fairScores": run.metrics[run.held_out] if learned and run.manifest.command == "train" else None,
    }
    if encoding.classes:
        return found | _errors(np.array(evaluation["confusion"])) | {"roc": _roc_curves(predicted, rows.labels)}
    if encoding.loss == "quantile":  # its residuals are not meant to be near 0
        return found
    return found | {"residuals": _residuals(predicted[:, 0], rows.labels, encoding.target_offset, least_rows)}


def _errors(confusion: Array) -> Record:
    """The whole matrix of a few classes, or else the commonest mistakes: true class, predicted class, rows, and all."""
    if len(confusion) <= MATRIX_CLASSES:
        return {"confusion": confusion.tolist()}
    wrong = confusion - np.diag(confusion.diagonal())
    commonest = np.unravel_index(np.argsort(-wrong, axis=None, kind="stable")[:MISTAKES], wrong.shape)
    lines = np.column_stack([*commonest, wrong[commonest], confusion.sum(1)[commonest[0]]])
    return {"mistakes": lines[lines[:, 2] > 0].tolist(), "wrong": int(wrong.sum())}


def _roc_curves(chances: Tensor, labels: Tensor) -> list[Record]:
    """Of the event, or of each of a few classes against the rest."""
    count, curves = chances.shape[1], []
    for label in [1] if count == 2 else range(count if count <= ROC_CLASSES else 0):
        own, members = chances[:, label].numpy(), (labels == label).numpy()
        if members.any() and not members.all():
            sides = np.sort(own[~members]), np.sort(own[members])
            cuts = np.unique([np.quantile(x, np.linspace(0, 1, ROC_POINTS // 2), method="lower") for x in sides])
            reached = np.column_stack([1 - np.searchsorted(x, cuts) / len(x) for x in sides])
            curves.append({"label": label, "points": [*reached.round(5).tolist(), [0, 0]]})
    return curves


def _residuals(predicted: Tensor, true: Tensor, offset: float, least_rows: int) -> Any:
    """By tenths of the prediction, so that no single row shows."""
    frame = pd.DataFrame({"predicted": predicted.numpy() + offset, "residual": (true - predicted).numpy()})
    count = min(RESIDUAL_BINS, len(frame) // max(5, least_rows))
    bins = frame.groupby((frame.predicted.rank(method="first") - 1) * count // len(frame))
    found = bins.mean().assign(low=bins.residual.quantile(0.1), high=bins.residual.quantile(0.9))
    return found.to_dict("records") if count else None
