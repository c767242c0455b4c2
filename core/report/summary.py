"""What the report says about any run."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.integrity import reading
from voten.objectives import Classes
from voten.runs.base import BaseRun
from voten.runs.folder import PRUNED

BINS, MOST_CLASSES, CURVE_POINTS = 10, 20, 400


def summary(run: BaseRun, rows: Rows) -> dict[str, Any]:
    """`rows` are held out."""
    objective, classes = run.encoding.objective, run.encoding.classes
    logits, labels = rows.logits_of(run.network), rows.labels
    checks = dict.fromkeys(["confusion", "calibration", "residuals"])
    if isinstance(objective, Classes):
        chances = objective.link(logits)
        checks["calibration"] = _calibration(chances, labels)
        if objective.count <= MOST_CLASSES:
            checks["confusion"] = objective.confusion(chances.argmax(1), labels).tolist()
    else:
        checks["residuals"] = _residuals(
            objective.link(logits)[:, 0], labels.double(), getattr(run.encoding, "target_offset", 0)
        )
    return {
        "name": run.manifest.model,
        "synthetic": run.manifest.synthetic,
        "rows": run.manifest.rows,
        "heldOut": run.held_out,
        "checked": len(labels),
        "scores": {split: run.metrics[split] for split in ("valid", "test") if run.manifest.rows[split]},
        "history": run.history,
        "bestEpoch": run.metrics.get("best_epoch"),
        "classes": classes,
        **checks,
        "pruning": _pruning(run) if (run.path / PRUNED).exists() else None,
    }


def _calibration(chances: Tensor, labels: Tensor) -> Any:
    """Of the second class's probability if there are two classes, and of the predicted class's if there are more."""
    claimed = torch.ones_like(labels) if chances.shape[1] == 2 else chances.argmax(1)
    frame = pd.DataFrame(
        {"claimed": chances.gather(1, claimed[:, None])[:, 0].numpy(), "found": (labels == claimed).numpy()}
    )
    bins = frame.groupby((frame.claimed * BINS).astype(int).clip(upper=BINS - 1))
    return bins.mean().assign(rows=bins.size()).to_dict("records")


def _residuals(predicted: Tensor, true: Tensor, offset: float) -> Any:
    """By tenths of the prediction, so that no single row shows."""
    frame = pd.DataFrame({"predicted": predicted.numpy() + offset, "residual": (true - predicted).numpy()})
    bins = frame.groupby((frame.predicted.rank(method="first") - 1) * min(BINS, len(frame) // 5 or 1) // len(frame))
    return bins.mean().assign(low=bins.residual.quantile(0.1), high=bins.residual.quantile(0.9)).to_dict("records")


def _pruning(run: BaseRun) -> dict[str, Any]:
    with reading(run.path / PRUNED):
        log, before = pd.read_csv(run.path / PRUNED), run.metrics["before"]
        shown = log[
            (log.index % (len(log) // CURVE_POINTS + 1) == 0)
            | (log.event != log.event.shift(-1))
            | (log.event != "prune")
        ]
        metric = run.metrics["pruning"]["metric"]
        points = [[before["channels"], before["valid"][metric]], *shown[["channels", "score"]].to_numpy().tolist()]
    return {"metric": metric, "points": points}
