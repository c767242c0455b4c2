"""The rows that terms are learned from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from voten.additive.axes import Array, Axis, Batch, corners
from voten.additive.terms import Term
from voten.fitting.teacher import TeacherOutputs
from voten.fitting.training_set import TrainingSet

TAUGHT_ROWS = 20_000  # of the made-up rows. More do not help tables as small as these


@dataclass(frozen=True, eq=False)
class Sample:
    """An exposure is part of the weights, and the targets are then rates."""

    columns: dict[str, Array]  # by feature: encoded values, in double precision
    targets: Array  # [row, output]: labels, or what a teacher expects of them
    weights: Array  # [row]: in the loss
    offsets: Array | float = field(default=0.0, kw_only=True)  # [row, output]: the votes of terms that are fixed

    def __len__(self) -> int:
        return len(self.targets)

    def design(self, axes: Sequence[Axis]) -> csr_array:
        """`[row, slot]`: how much each row takes of each slot of a table over these axes, when it is laid flat."""
        slots, shares = corners(axes, Batch(self.columns, len(self)))
        starts, size = np.arange(len(self) + 1, dtype=np.int32) * slots.shape[1], math.prod(x.size for x in axes)
        return csr_array((shares.ravel(), slots.ravel().astype(np.int32), starts), (len(self), size))

    def on_top_of(self, terms: Sequence[Term]) -> Self:
        batch = Batch(self.columns, len(self))
        return replace(self, offsets=sum((term.votes(batch) for term in terms), self.offsets))


@dataclass(frozen=True, eq=False)
class RealRows(Sample):
    own_weights: Array  # [row]: in all that describes the rows, so without the classes' and the exposures'
    folds: Array  # [row]: numbers from 0. A group or a stretch of time lies in one
    clusters: Array | None = None  # [row]: numbers from 0, which rows share if they share their luck


def by_slot(design: csr_array) -> csr_array:
    """Transposed, and without the zeros of rows that lie at a knot. Those of several terms stack at no cost."""
    transposed = design.T.tocsr()
    transposed.eliminate_zeros()
    return transposed


def real_rows(training: TrainingSet, folds: Array) -> RealRows:
    targets = training.targets.astype(float) if training.encoding.classes else training.quantities[:, None]
    own = np.ones(len(training)) if training.own_weights is None else training.own_weights.astype(float)
    clusters = None if training.clusters is None else np.unique(training.clusters, return_inverse=True)[1]
    columns = dict(Batch.of(training.encoding.names, training.values).columns)
    if training.timed is not None:
        return RealRows(
            columns, training.timed[:, None].astype(float), own / own.mean(), own / own.mean(), folds, clusters
        )
    return RealRows(columns, targets, training.weights.astype(float), own / own.mean(), folds, clusters)


def taught_rows(training: TrainingSet, answers: TeacherOutputs) -> Sample:
    """They were drawn by the rows' own weights, which must not count twice."""
    encoding, weights = training.encoding, training.weights.astype(float)
    made_up, sources, logits = (x[:TAUGHT_ROWS] for x in (answers.made_up, answers.sources, answers.logits))
    targets = encoding.objective.link(training.in_units(logits))[:, -len(encoding.outputs) :]
    left = weights if training.own_weights is None else weights / training.own_weights
    columns = dict(Batch.of(encoding.names, made_up).columns)
    return Sample(columns, np.ascontiguousarray(targets), left[sources])
