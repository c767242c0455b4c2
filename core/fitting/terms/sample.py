"""The rows that terms are learned from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from voten.additive.axes import Array, Axis, Batch
from voten.fitting.teacher import TeacherOutputs
from voten.fitting.training_set import TrainingSet


@dataclass(frozen=True, eq=False)
class Sample:
    """An exposure is part of the weights, and the targets are then rates."""

    columns: dict[str, Array]  # by feature: encoded values, in double precision
    targets: Array  # [row, output]: labels, or what a teacher expects of them
    weights: Array  # [row]: in the loss

    def __len__(self) -> int:
        return len(self.targets)

    def design(self, axes: Sequence[Axis]) -> csr_array:
        """`[row, slot]`: how much each row takes of each slot of a table over these axes, when it is laid flat."""
        corners, size = [(np.zeros(len(self), np.intp), np.ones(len(self)))], 1
        for axis in axes:
            slots, fractions = Batch(self.columns, len(self)).places(axis)
            own: list[tuple[Array, Array | float]] = [(slots, 1.0)]
            if fractions is not None and fractions.any():
                own = [(slots, 1 - fractions), (np.minimum(slots + 1, axis.size - 1), fractions)]
            corners = [(line * axis.size + slot, share * part) for line, share in corners for slot, part in own]
            size *= axis.size
        places, shares = (np.column_stack(x).ravel() for x in zip(*corners, strict=True))
        starts = np.arange(len(self) + 1, dtype=np.int32) * len(corners)
        return csr_array((shares, places.astype(np.int32), starts), (len(self), size))


@dataclass(frozen=True, eq=False)
class RealRows(Sample):
    own_weights: Array  # [row]: in all that describes the rows, so without the classes' and the exposures'
    folds: Array  # [row]: numbers from 0. A group or a stretch of time lies in one
    clusters: Array | None = None  # [row]: numbers from 0, which rows share if they share their luck


def real_rows(training: TrainingSet, folds: Array) -> RealRows:
    targets = training.targets.astype(float) if training.encoding.classes else training.quantities[:, None]
    own = np.ones(len(training)) if training.own_weights is None else training.own_weights.astype(float)
    clusters = None if training.clusters is None else np.unique(training.clusters, return_inverse=True)[1]
    columns = dict(Batch.of(training.encoding.names, training.values).columns)
    return RealRows(columns, targets, training.weights.astype(float), own / own.mean(), folds, clusters)


def taught_rows(training: TrainingSet, answers: TeacherOutputs) -> Sample:
    """They were drawn by the rows' own weights, which must not count twice."""
    encoding, weights = training.encoding, training.weights.astype(float)
    targets = encoding.objective.link(training.in_units(answers.logits))[:, -len(encoding.outputs) :]
    left = weights if training.own_weights is None else weights / training.own_weights
    columns = dict(Batch.of(encoding.names, answers.made_up).columns)
    return Sample(columns, np.ascontiguousarray(targets), left[answers.sources])
