"""Made-up rows near the training rows, on which a student imitates its teacher."""

import numpy as np

from voten.config.distilling import LessonsConfig
from voten.fitting.course import MADE_UP, Course
from voten.voting.learn.fused.curves import Array

MOST_CELLS = 1 << 24  # so that a wide table's rows fit in memory


def made_up_rows(course: Course, config: LessonsConfig) -> tuple[Array, Array]:
    """Their values `[row, feature]`, and the number of the training row that each is a changed copy of.

    Every value is one that its column has in training. Rows give cells as often as their own weights ask.
    """
    random, (rows, features) = course.random(MADE_UP), course.values.shape
    count = min(max(config.per_row * rows, config.least), config.most, MOST_CELLS // features)
    sources = random.permutation(course.drawn(count, random))
    givers = np.arange(rows) if course.own_weights is None else sources
    chances = random.uniform(0, config.swap, count)
    values = np.empty((count, features), np.float32)
    for feature, column in enumerate(course.values.T):
        donors = np.where(random.random(count) < chances, givers[random.integers(len(givers), size=count)], sources)
        values[:, feature] = column[donors]
    return values, sources
