"""The rows from which a reader starts to ask why."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from voten.data.dataset import Dataset, Rows
from voten.data.encoding import Encoding
from voten.report.page import packed
from voten.runs.voting_run import VotingRun

OFFERED = 4  # rows of each kind


def offered_rows(run: VotingRun, data: Dataset) -> list[dict[str, Any]]:
    """A few held-out rows of each kind that a reader asks about."""
    encoding, rows = run.encoding, data.splits[run.held_out]
    predicted = encoding.objective.link(rows.logits_of(run.network))
    kinds = (_by_class if encoding.classes else _by_error)(encoding, predicted, rows.labels)
    labels = rows.per_unit(encoding.objective).labels  # the page predicts for one unit of exposure
    earlier = len(data.splits["train"]) + (len(data.splits["valid"]) if run.held_out == "test" else 0)
    offered = [(kind, n) for kind, chosen in kinds.items() for n in chosen[:OFFERED].tolist()]
    places = data.locate([earlier + n for _, n in offered]) if data.locate else [None] * len(offered)
    return [
        {
            "kind": kind,
            "number": int(rows.numbers[n]),
            "where": place,
            "label": labels[n].item(),
            "values": packed(rows.values[n]),
        }
        for (kind, n), place in zip(offered, places, strict=True)
    ]


def _by_class(encoding: Encoding, chances: Tensor, labels: Tensor) -> dict[str, Tensor]:
    sureness, predicted = chances.max(1)
    order = sureness.argsort(descending=True, stable=True)
    right, wrong = order[(predicted == labels)[order]], order[(predicted != labels)[order]]
    kinds = {"Confident and right": _in_turns(right, labels), "Doubtful": order.flip(0)}
    if len(encoding.classes) > 2:
        return kinds | {"Wrong": _in_turns(wrong, labels)}
    event = f"{encoding.target} = {encoding.classes[1]}"
    return kinds | {
        f"Wrong, missed {event}": wrong[labels[wrong] == 1],
        f"Wrong, said {event}": wrong[labels[wrong] == 0],
    }


def _in_turns(rows: Tensor, labels: Tensor) -> Tensor:
    """Each class's first row comes before any class's second."""
    classes = pd.Series(labels[rows].numpy())
    return rows[torch.tensor(classes.groupby(classes).cumcount().to_numpy()).argsort(stable=True)]


def _by_error(_: Encoding, predicted: Tensor, labels: Tensor) -> dict[str, Tensor]:
    errors, by_size = predicted[:, 0] - labels, predicted[:, 0].argsort(stable=True)
    order = errors.abs().argsort(descending=True, stable=True)
    return {
        "Close": order.flip(0),
        "Highest and lowest": torch.stack([by_size.flip(0), by_size], 1).flatten(),
        "Far too high": order[errors[order] > 0],
        "Far too low": order[errors[order] < 0],
    }


def typical_row(encoding: Encoding, rows: Rows) -> str:
    """Each feature's commonest level, or its median: the lower one of two, so that a whole number stays whole."""
    values = []
    for feature, column in zip(encoding.features, rows.values.numpy().T, strict=True):
        if feature.kind == "categorical":
            values.append(float(np.argmax(feature.counts)) if feature.counts else np.nan)
        else:
            values.append(pd.Series(feature.on_curve(column)).quantile(0.5, interpolation="lower"))
    return packed(np.array(values))
