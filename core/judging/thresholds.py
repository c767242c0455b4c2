"""From probabilities to decisions. Of two classes, the second is the event."""

from math import nan

import numpy as np

from voten.additive.links import check_threshold
from voten.metrics import Array, weights_by_value
from voten.objectives import Classes

THRESHOLDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99]
LEAST_CHANGE = 0.02  # of the rows or of the events: a threshold that moves fewer of both is not listed


def decided(logits: Array, classes: list[str], threshold: float | None) -> Array:
    check_threshold(threshold, classes)
    return Classes(len(classes), threshold).decisions(logits)


def rates(selected: Array, events: Array, weights: Array | None) -> dict[str, float]:
    (passed, missed), (false_alarms, hits) = np.bincount(2 * selected + events, weights, 4).reshape(2, 2).tolist()

    def share(part: float, rest: float) -> float:
        return part / (part + rest) if part + rest else nan

    return {
        "precision": share(hits, false_alarms),
        "recall": share(hits, missed),
        "false_positive_rate": share(false_alarms, passed),
        "selection_rate": share(hits + false_alarms, missed + passed),
    }


def by_threshold(chances: Array, events: Array, weights: Array | None, chosen: float) -> list[dict[str, float]]:
    """The rates at the `chosen` threshold, and at round ones as far as they make a difference."""
    lines, last = [], {"selection_rate": 1.0, "recall": 1.0}
    for threshold in sorted({*THRESHOLDS, chosen}):
        found = rates(chances >= threshold, events, weights)
        if threshold == chosen or any(last[key] - found[key] >= LEAST_CHANGE for key in ("selection_rate", "recall")):
            lines.append(last := {"threshold": threshold, **found})
    return lines


def ks(chances: Array, events: Array, weights: Array | None) -> float:
    """Kolmogorov and Smirnov's: the largest gap, at any threshold, between the recall and the false positive rate."""
    if events.all() or not events.any():
        return nan
    own, others = (x.cumsum() / x.sum() for x in weights_by_value(chances, events, weights))
    return float(np.abs(own - others).max())
