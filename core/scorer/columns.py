"""The answers, for whole columns at a time."""

import numpy as np

from voten.columns.readers import keys_for
from voten.columns.whole import Columns, read_column
from voten.scorer.answers import LARGEST_LOG, Classes, Quantity
from voten.scorer.network import Array


def answer_columns(answers: Classes | Quantity, logits: Array, columns: Columns) -> dict[str, Array]:
    if isinstance(answers, Classes):
        logits = np.pad(logits, [(0, 0), (len(answers.names) - logits.shape[1], 0)])
        odds = np.exp(logits - logits.max(1, keepdims=True))
        chances = odds / odds.sum(1, keepdims=True)
        chosen = logits.argmax(1) if answers.threshold is None else (chances[:, 1] >= answers.threshold).astype(int)
        by_class = {f"p_{name}": own for name, own in zip(answers.names, chances.T, strict=True)}
        return {"prediction": np.array(answers.names, object)[chosen], **by_class}
    rates = np.exp(np.minimum(logits[:, 0], LARGEST_LOG)) if answers.log_link else logits[:, 0] + answers.offset
    if not (answers.exposure and keys_for(columns, answers.exposure.column)):
        return {"prediction": rates}
    exposures = read_column(answers.exposure, columns)
    if not ((exposures > 0) & np.isfinite(exposures)).all():
        raise answers.refusal()
    return {"prediction": rates * exposures, "rate": rates}
