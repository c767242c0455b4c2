"""A glass student: first it is thinned to its limits, and then it gives up whatever gains less than its price."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from voten.config.distilling import GlassConfig, StudentConfig
from voten.fitting.side_by_side import Job
from voten.fitting.student import TransferSet, linear_decay, schedule
from voten.voting.learn.fused.curves import Array
from voten.voting.learn.fused.learner import Learner
from voten.voting.learn.fused.thinning import merged, without_channels, without_concepts, without_features

THINNING_SHARE = 0.7  # of the work, for the progress bar
LEAST_LOSS = 0.005  # of guessing's. Beside a teacher that makes no errors, every part would be free
FIRST_CUT, LARGEST_CUT = 1 / 6, 1 / 4  # of the parts that are left


def glass_student(
    transfer: TransferSet, student: StudentConfig, glass: GlassConfig, teacher_loss: float
) -> Job[Learner]:
    concepts = max(student.concepts, glass.concepts) if glass.concepts else 0
    learner = transfer.new_student(replace(student, concepts=concepts))
    learner = yield from _thinned(learner, transfer, student, glass)

    # With few rows, more of what the teacher knows is chance, so a part must gain more.
    loss = max(teacher_loss, LEAST_LOSS * transfer.training.guessing_loss())
    search = Search(transfer, glass, unit=loss * (1 + glass.few_rows / transfer.training.effective_rows))
    learner = yield from search.simplest(learner)
    transfer.train(learner, glass.mending_pace * linear_decay(glass.polishing_steps, 1.0))
    return search.without_twins(learner)


def _thinned(learner: Learner, transfer: TransferSet, student: StudentConfig, glass: GlassConfig) -> Job[Learner]:
    """The fan-in falls geometrically. So does the number of concepts, in the last two thirds of that time."""
    start, end = glass.thinning
    fan_in, concepts = learner.inputs.sum(0).max(initial=1), learner.concepts
    for run in schedule(student):
        way = ((learner.age + len(run)) / student.steps - start) / (end - start)
        if way > 0 and concepts:
            late = np.clip(1.5 * way - 0.5, 0, 1)
            surplus = learner.concepts - round(concepts * (glass.concepts / concepts) ** late)
            learner = _fewer_concepts(learner, transfer, surplus)
            learner = _with_fan_in(learner, transfer, round(fan_in * (glass.fan_in / fan_in) ** min(way, 1)))
        transfer.train(learner, run, glass.thinning_penalty if 0 < way < 1 else None)
        yield THINNING_SHARE * learner.age / student.steps
    return learner


def _with_fan_in(learner: Learner, transfer: TransferSet, most: int) -> Learner:
    """Each concept keeps its channels of largest variance."""
    if learner.inputs.sum(0).max(initial=0) <= most:
        return learner
    snapshot = learner.snapshot()
    variances = np.where(learner.inputs, snapshot.variances[:, snapshot.concept_nodes], -1)
    ranks = np.argsort(np.argsort(-variances, axis=0, kind="stable"), axis=0)
    return without_channels(transfer.activations(learner), learner.inputs & (ranks >= most))


def _fewer_concepts(learner: Learner, transfer: TransferSet, count: int) -> Learner:
    if count <= 0:
        return learner
    activations = transfer.activations(learner)
    return without_concepts(activations, _cheapest(activations.concept_costs(), count))


def _fewer_channels(learner: Learner, transfer: TransferSet, count: int) -> Learner:
    activations = transfer.activations(learner)
    return without_channels(
        activations, _cheapest(np.where(learner.inputs, activations.channel_costs(), np.inf), count)
    )


def _fewer_features(learner: Learner, transfer: TransferSet, count: int) -> Learner:
    variances = learner.snapshot().variances[:, : learner.outputs].sum(1)
    return without_features(learner, _cheapest(np.where(_only_direct(learner), variances, np.inf), count))


def _only_direct(learner: Learner) -> Array:
    return np.asarray(learner.used & ~learner.inputs.any(1))


def _cheapest(costs: Array, count: int) -> Array:
    chosen = np.zeros(costs.size, bool)
    chosen[np.argsort(costs, axis=None, kind="stable")[:count]] = True
    return chosen.reshape(costs.shape)


# Ways to cut, each with how many parts it could take. One feature always stays.
CUTS: list[tuple[Callable[[Learner, TransferSet, int], Learner], Callable[[Learner], int]]] = [
    (_fewer_concepts, lambda learner: learner.concepts),
    (_fewer_channels, lambda learner: learner.inputs.sum()),
    (_fewer_features, lambda learner: min(_only_direct(learner).sum(), learner.used.sum() - 1)),
]


@dataclass(frozen=True)
class Search:
    transfer: TransferSet
    config: GlassConfig
    unit: float  # of the prices

    def simplest(self, learner: Learner) -> Job[Learner]:
        """Cut the cheapest parts and train a little. If that does not pay, go back and cut half as many."""
        learner, least = self._mended(learner)
        for done, (cut, parts) in enumerate(CUTS):
            count = math.ceil(FIRST_CUT * parts(learner))
            while count := min(count, math.ceil(LARGEST_CUT * parts(learner))):
                smaller, cost = self._mended(cut(learner, self.transfer, count))
                if cost <= least:
                    learner, least = smaller, cost
                else:
                    count //= 2
                yield THINNING_SHARE + (1 - THINNING_SHARE) * done / len(CUTS)
        return learner

    def without_twins(self, learner: Learner) -> Learner:
        while twins := (activations := self.transfer.activations(learner)).twins(self.config.twins):
            learner = merged(activations, *twins)
        return learner

    def _mended(self, learner: Learner) -> tuple[Learner, float]:
        """A copy that has trained a little, and its loss plus the prices of its parts."""
        config = self.config
        if (lonely := learner.inputs.sum(0) < 2).any():  # a direct vote can say all that such a concept does
            learner = without_concepts(self.transfer.activations(learner), lonely)
        learner = self.without_twins(learner.copy())
        self.transfer.train(learner, config.mending_pace * linear_decay(config.mending_steps, 1.0))
        price = (
            config.concept_price * learner.concepts
            + config.channel_price * learner.inputs.sum()
            + config.feature_price * learner.used.sum()
        )
        return learner, self.transfer.loss(learner) + self.unit * price
