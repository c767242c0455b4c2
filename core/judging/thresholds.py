"""From probabilities to decisions. Of two classes, the second is the event."""

from math import nan

import numpy as np
import torch
from torch import Tensor

from voten.metrics import Array
from voten.objectives import class_logits
from voten.scorer.answers import check_threshold

THRESHOLDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99]
LEAST_CHANGE = 0.02  # of the rows or of the events: a threshold that moves fewer of both is not listed


def event_chances(logits: Tensor) -> Array:
    return class_logits(logits.double()).diff()[:, 0].sigmoid().numpy()


def decided(logits: Tensor, classes: list[str], threshold: float | None) -> Tensor:
    """Each row's class: the likeliest, or the event wherever its probability reaches the threshold."""
    check_threshold(threshold, classes)
    if threshold is None:
        return class_logits(logits).argmax(1)
    return torch.from_numpy(event_chances(logits) >= threshold).long()


def rates(selected: Array, events: Array) -> dict[str, float]:
    def share(of: Array) -> float:
        return float(of.mean()) if len(of) else nan

    return {
        "precision": share(events[selected]),
        "recall": share(selected[events]),
        "false_positive_rate": share(selected[~events]),
        "selection_rate": share(selected),
    }


def by_threshold(chances: Array, events: Array, chosen: float) -> list[dict[str, float]]:
    """The rates at the `chosen` threshold, and at round ones as far as they make a difference."""
    lines, last = [], {"selection_rate": 1.0, "recall": 1.0}
    for threshold in sorted({*THRESHOLDS, chosen}):
        found = rates(chances >= threshold, events)
        if threshold == chosen or any(last[key] - found[key] >= LEAST_CHANGE for key in ("selection_rate", "recall")):
            lines.append(last := {"threshold": threshold, **found})
    return lines


def ks(chances: Array, events: Array) -> float:
    """Kolmogorov and Smirnov's: the largest gap, at any threshold, between the recall and the false positive rate."""
    if events.all() or not events.any():
        return nan
    sides = np.sort(chances[events]), np.sort(chances[~events])
    steps = np.unique(chances)
    below = [np.searchsorted(side, steps) / len(side) for side in sides]
    return float(np.abs(below[0] - below[1]).max())
