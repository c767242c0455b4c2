"""How much each feature adds to a class's score, by any rule, for a stream of rows.

A class's score is its logit less the mean of all logits. With one output, it is the class's log-odds.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.metrics import Array
from voten.model import Model
from voten.objectives import Classes
from voten.progress import SILENT, Progress

PERMUTATIONS = 32


@dataclass(frozen=True)
class Attribution:
    values: Array  # [row, feature]
    base: Array  # [row]: the score when every feature casts its mean votes, or the background's mean score
    score: Array  # [row]
    error: Array | None = None  # [row, feature]: the standard error of sampled values
    near_zero: Array | None = None  # [row]: whether one of the paper's divisors was near zero


class Rule(NamedTuple):
    """How a score is shared out."""

    name: str | None = None  # by default the model's best
    background: Rows | None = None  # for exact and shapley: the rows that each row is compared with
    permutations: int = PERMUTATIONS  # for shapley
    halfway: bool = True  # for stable


class Explainer(Protocol):
    rule: str
    batch_rows: int

    def __call__(self, values: Array, classes: Array) -> Attribution:
        """`values` is `[row, feature]`, and `classes` has the class to explain in each row."""


class Predictor(Protocol):
    """A run on a table, of any kind."""

    @property
    def model(self) -> Model: ...
    @property
    def encoding(self) -> Encoding: ...


@dataclass(frozen=True)
class AttributedRows:
    rows: Rows
    classes: Array  # [row]: whose score is shared out
    relevance: Attribution


def classes_to_explain(run: Predictor, rows: Rows, label: str | None) -> Array:
    """The class that the user named, or else each row's predicted one."""
    if label is not None:
        return np.full(len(rows), run.encoding.class_number(label))
    if isinstance(objective := run.encoding.objective, Classes):
        return objective.decisions(run.model.logits(rows.values))
    return np.ones(len(rows), np.int64)


def attribute(
    run: Predictor,
    explainer: Explainer,
    chunks: Iterable[Rows],
    label: str | None,
    progress: Progress = SILENT,
    total: int | None = None,
) -> Iterator[AttributedRows]:
    """A batch at a time, so that memory does not grow with the rows. `total` counts them, if that is known."""
    done, task = 0, f"Explaining ({explainer.rule})"
    for chunk in chunks:
        for rows in chunk.batches(explainer.batch_rows):
            classes = classes_to_explain(run, rows, label)
            found = explainer(rows.values, classes)
            if offset := run.encoding.target_offset:
                found = replace(found, base=found.base.astype(float) + offset, score=found.score.astype(float) + offset)
            yield AttributedRows(rows, classes, found)
            done += len(rows)
            progress.update(task, done, total, f"{done:,} rows")
    progress.update(task, done, done, f"{done:,} rows")


def gathered(parts: Iterable[AttributedRows]) -> AttributedRows:
    """All batches as one."""
    rows, classes, found = zip(*((part.rows, part.classes, part.relevance) for part in parts), strict=True)
    values, base, score = (np.concatenate([getattr(x, name) for x in found]) for name in ("values", "base", "score"))
    return AttributedRows(Rows.joined(*rows), np.concatenate(classes), Attribution(values, base, score))
