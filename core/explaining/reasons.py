"""Reason codes: the features that push each row hardest towards one class."""

import numpy as np

from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.errors import VotenError, listed
from voten.explaining.attribution import Explainer


def reason_class(encoding: Encoding, label: str | None) -> int:
    """One class for all rows: the named one, or the second of two. A quantity's reasons are for a higher value."""
    if label is not None:
        return encoding.class_number(label)
    if len(encoding.outputs) > 1:
        raise VotenError(
            f"That is for one class. Name it with --class, or in Python with label=: {listed(encoding.classes)}."
        )
    return 1


def reasons(
    explainer: Explainer, encoding: Encoding, rows: Rows, subject: int, count: int
) -> dict[str, list[str | None]]:
    """`reason_1` and on, each as `feature = value`. Where no further feature pushes that way, they are empty."""
    batches = rows.batches(explainer.batch_rows)
    relevance = np.concatenate([explainer(x.values, np.full(len(x), subject)).values for x in batches])
    ranked = np.argsort(-relevance, axis=1, stable=True)[:, :count]
    pushes, values = (np.take_along_axis(x, ranked, 1) for x in (relevance, rows.values))
    columns: dict[str, list[str | None]] = {f"reason_{rank + 1}": [None] * len(rows) for rank in range(count)}
    for row, rank in np.argwhere(pushes > 0).tolist():
        columns[f"reason_{rank + 1}"][row] = encoding.features[ranked[row, rank]].statement(float(values[row, rank]))
    return columns
