"""Models that each held out a fold of the training rows, and answer with their mean logits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voten.fitting.side_by_side import Job, side_by_side
from voten.fitting.training_set import TrainingSet
from voten.model import Model
from voten.progress import SILENT, Progress
from voten.voting.learn.fused.curves import Array

HELD_OUT_ROWS = 8192  # at most so many of a fold are scored
ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Ensemble:
    members: Sequence[Model]
    held_out: Sequence[Array]  # for each member, the numbers of some training rows that it has not learned from

    def prepared(self, values: Array) -> Array:
        """Rows in the form that the members read."""
        return values

    def logits(self, values: Array, task: str = "", progress: Progress = SILENT) -> Array:
        def answer(rows: Array) -> Job[Array]:
            total = np.zeros(1, np.float32)
            for done, member in enumerate(self.members):
                yield done / len(self.members)
                total = total + member.logits(rows)
            return total / len(self.members)

        parts = np.split(self.prepared(values), range(ROWS_AT_ONCE, len(values), ROWS_AT_ONCE))
        return np.vstack(side_by_side([answer(part) for part in parts], task, progress))

    def held_out_logits(self, training: TrainingSet) -> Array:
        """For each training row, the mean logits of the members that held it out, or NaN."""
        totals, counts = np.zeros_like(training.targets), np.zeros((len(training), 1), np.float32)
        for member, rows in zip(self.members, self.held_out, strict=True):
            totals[rows] += member.logits(self.prepared(training.values[rows]))
            counts[rows] += 1
        return np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0)


def member_rows(folds: Array, number: int) -> tuple[Array, Array]:
    """The numbers of the rows that a member learns from, and of those on which it stops."""
    own = folds == number % (folds.max() + 1)
    return np.flatnonzero(~own), np.flatnonzero(own)[:HELD_OUT_ROWS]
