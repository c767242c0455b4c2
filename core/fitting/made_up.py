"""Made-up rows near the training rows, on which a student imitates its teacher."""

import numpy as np

from voten.config.distilling import LessonsConfig
from voten.fitting.course import MADE_UP, Course
from voten.voting.learn.fused.curves import Array

MOST_CELLS = 1 << 24  # so that a wide table's rows fit in memory


def made_up_rows(course: Course, config: LessonsConfig) -> tuple[Array, Array]:
    """Their values `[row, feature]`, and the number of the training row that each is a changed copy of.

    Every value is one that its column has in training.
    """
    random, (rows, features) = course.random(MADE_UP), course.values.shape
    count = min(max(config.per_row * rows, config.least), config.most, MOST_CELLS // features)
    sources = random.permutation(np.resize(random.permutation(rows), count))
    chances = random.uniform(0, config.swap, count)
    values = np.empty((count, features), np.float32)
    for number, feature in enumerate(course.encoding.features):
        column = course.values[:, number]
        donors = np.where(random.random(count) < chances, random.integers(rows, size=count), sources)
        if config.jitter and feature.kind == "numeric":
            donors = _of_nearby_rank(donors, column, config.jitter, random)
        values[:, number] = column[donors]
    return values, sources


def _of_nearby_rank(rows: Array, column: Array, spread: float, random: np.random.Generator) -> Array:
    """For each of `rows`, one whose value is near in rank. A common value has many ranks, so it mostly stays."""
    shuffled = random.permutation(len(column))
    order = shuffled[np.argsort(column[shuffled], kind="stable")]  # missing values come last, and stay missing
    ranks, present = np.argsort(order)[rows], np.count_nonzero(~np.isnan(column))
    moved = np.abs(ranks + 0.5 + random.normal(0, spread * present, len(rows)))
    moved = present - np.abs(present - moved)  # mirrored at both ends
    return np.where(ranks < present, order[moved.astype(np.int64).clip(0, len(order) - 1)], rows)
