"""A student imitates the teacher on made-up rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from voten.config.distilling import DistillingConfig, StudentConfig
from voten.fitting.course import STUDENT, Course, place
from voten.fitting.side_by_side import Job
from voten.fitting.teacher import Teaching
from voten.voting.knots import FeatureKnots
from voten.voting.learn.fused.curves import Array, FeatureCurves
from voten.voting.learn.fused.learner import Learner
from voten.voting.learn.fused.thinning import Survey
from voten.voting.learn.links import IDENTITY, PINBALL, Examples, expected

STEPS_AT_ONCE = 100
SURVEYED_ROWS, SCORED_ROWS = 2048, 16_384


@dataclass(frozen=True)
class Lessons:
    course: Course
    basis: FeatureKnots
    curves: FeatureCurves
    examples: Examples  # the made-up rows in random order, and after them the real ones
    made_up: int
    real_share: float  # of each batch

    @classmethod
    def of(cls, course: Course, teaching: Teaching, config: DistillingConfig) -> Self:
        """With the useful features alone."""
        course = course.with_features(teaching.useful)
        basis, curves, real = course.basis(config.student)
        # A teacher's answer is the quantile already, and the pinball loss would take a quantile of those.
        link, real_share = (IDENTITY, 0.0) if course.link == PINBALL else (course.link, config.lessons.real_share)
        # The made-up rows were drawn by the rows' own weights, which must not count twice.
        left = course.weights if course.own_weights is None else course.weights / course.own_weights
        examples = Examples(
            placed=np.vstack([place(basis, teaching.made_up.compress(teaching.useful, axis=1)), real.placed]),
            targets=np.vstack([expected(course.link, teaching.logits), real.targets]),
            weights=np.concatenate([left[teaching.sources], real.weights]),
            link=link,
            shape=course.shape,
        )
        return cls(course, basis, curves, examples, len(teaching.made_up), real_share)

    def new_student(self, config: StudentConfig) -> Learner:
        course = self.course
        return Learner.fresh(config, self.curves, course.prior, course.random(STUDENT), course.device)

    def give(self, learner: Learner, paces: Array, channel_penalty: float | None = None) -> None:
        """Take a step for each of `paces`."""
        shape, random = (len(paces), learner.config.batch_size), learner.random
        real = random.integers(self.made_up, len(self.examples.placed), shape)
        rows = np.where(random.random(shape) < self.real_share, real, random.integers(self.made_up, size=shape))
        learner.train(self.examples, rows, paces, channel_penalty)

    def loss(self, learner: Learner) -> float:
        return learner.snapshot().loss(self.examples.select(slice(min(SCORED_ROWS, self.made_up))))

    def shift(self, learner: Learner) -> float:
        """What its logits lack to suit the real rows."""
        if not self.course.encoding.loss:  # the usual losses need none, which saves a pass over all rows
            return 0.0
        real = self.examples.select(slice(self.made_up, None))
        arrays = learner.snapshot().logits(real.placed), real.targets[:, 0], real.weights
        return self.course.objective.balancing_shift(*(x.astype(float) for x in arrays))

    def survey(self, learner: Learner) -> Survey:
        return Survey.of(learner, self.examples.select(slice(min(SURVEYED_ROWS, self.made_up))))


def paces(steps: int, cooling: float) -> Array:
    """Each step's share of the full rate, which falls to 0 over the last share `cooling` of the steps."""
    return np.minimum(1, (1 - np.arange(steps) / steps) / cooling)


def timetable(config: StudentConfig) -> list[Array]:
    """The paces of all steps, in short runs."""
    return np.array_split(paces(config.steps, config.cooling), math.ceil(config.steps / STEPS_AT_ONCE))


def dense_student(lessons: Lessons, config: StudentConfig) -> Job[Learner]:
    """Every concept hears every feature."""
    learner = lessons.new_student(config)
    for run in timetable(config):
        lessons.give(learner, run)
        yield learner.age / config.steps
    return learner
