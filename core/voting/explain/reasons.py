"""Reason codes: the features that push each row hardest towards one class."""

import torch
import torch.nn.functional as F

from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.errors import VotenError, listed
from voten.voting.explain.explainer import AnyExplainer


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
    explainer: AnyExplainer, encoding: Encoding, rows: Rows, subject: int, count: int
) -> dict[str, list[str | None]]:
    """`reason_1` and on, each as `feature = value`. Where no further feature pushes that way, they are empty."""
    batches = rows.batches(explainer.batch_rows)
    relevance = torch.cat([explainer(x.values, torch.full((len(x),), subject)).values for x in batches])
    ranked = relevance.sort(dim=1, descending=True, stable=True)
    pushes, features = F.pad(ranked.values, (0, count)), F.pad(ranked.indices, (0, count))
    values, columns = F.pad(rows.values, (0, 1)).gather(1, features[:, :count]), {}
    for rank in range(count):
        found = zip(pushes[:, rank].tolist(), features[:, rank].tolist(), values[:, rank].tolist(), strict=True)
        columns[f"reason_{rank + 1}"] = [
            encoding.features[feature].statement(value) if push > 0 else None for push, feature, value in found
        ]
    return columns
