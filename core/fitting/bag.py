"""A bag of small voting networks. Each learns from all folds but one, and stops when that one gains no more."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from voten.additive.model import across_classes
from voten.config.distilling import BagConfig
from voten.fitting.ensemble import Ensemble, member_rows
from voten.fitting.side_by_side import Job, side_by_side
from voten.fitting.training_set import BAG, SHUFFLES, TrainingSet
from voten.progress import Progress
from voten.voting.learn.fused.curves import Array
from voten.voting.learn.fused.forward import padded
from voten.voting.learn.fused.learner import Hyperparameters, Learner, Snapshot
from voten.voting.learn.fused.placing import Placing, rows_per_slot
from voten.voting.learn.links import Examples

PATIENCE, AGE_PATIENCE = 4, 0.15  # a member waits for a gain for so many checks, and for this share of its age
BETWEEN_CHECKS = 100, 400  # steps; within that range, a member is checked once an epoch
BACKGROUND_ROWS, CENTRING_ROWS = 128, 8192  # for the members' effects
LEAST_CONCEPTS = 20
NUDGE = 0.01  # logits, for the slope of the loss


@dataclass(frozen=True)
class Bag(Ensemble):
    members: Sequence[Snapshot]
    basis: Placing

    def prepared(self, values: Array) -> Array:
        return self.basis.place(values)

    def evidence(self, training: TrainingSet) -> Array:
        """`[feature]`: by how many standard errors the held-out loss rises if the feature casts its mean vote."""
        rises = np.zeros((training.values.shape[1], len(training)), np.float32)
        for rows, logits, parts in self._held_out_parts(training):
            own = training.losses(logits, rows)
            for rise, part in zip(rises, parts, strict=True):
                rise[rows] += training.losses(logits - part, rows) - own
        rises = rises[:, held_out := np.unique(np.concatenate(self.held_out))]
        errors = training.standard_error(rises, held_out)
        return np.asarray(np.divide(rises.mean(1), errors, out=np.full(len(rises), -np.inf), where=errors > 0))

    def agreement(self, training: TrainingSet) -> Array:
        """`[feature]`: by how many standard errors its votes point the way of the held-out errors made without them.

        Unlike `evidence`, it ignores their size, which is greater where a member was lucky in the rows it stopped on.
        """
        without, within = np.zeros((2, training.values.shape[1], len(training)))
        for rows, logits, parts in self._held_out_parts(training):
            for feature, part in enumerate(parts):
                step = NUDGE * part / (np.sqrt(np.square(part).mean()) or 1)
                for gains, start in ((without, logits - part), (within, logits)):
                    gains[feature, rows] += training.losses(start - step, rows) - training.losses(start + step, rows)
        errors = training.standard_error(within[:, held_out := np.unique(np.concatenate(self.held_out))], held_out)
        return np.asarray(np.divide(without[:, held_out].mean(1), errors, out=np.zeros(len(errors)), where=errors > 0))

    def _held_out_parts(self, training: TrainingSet) -> Iterator[tuple[Array, Array, Iterator[Array]]]:
        """For each member: the rows that it held out, their logits, and each feature's part in those."""
        for member, rows in zip(self.members, self.held_out, strict=True):
            placed = self.prepared(training.values[rows])
            yield rows, member.logits(placed), _parts(member, placed)

    def effects(self, training: TrainingSet) -> Array:
        """`[member, slot, output]`: each member's partial dependence on each feature, centred on the training rows."""
        placed = self.prepared(
            training.values[training.drawn(min(len(training), CENTRING_ROWS), training.random(SHUFFLES))]
        )
        shares = [rows_per_slot(x, axis.size) / len(placed) for x, axis in zip(placed.T, self.basis.axes, strict=True)]

        def effect(member: Snapshot, feature: int) -> Array:
            table = across_classes(member.dependence(feature, placed[:BACKGROUND_ROWS]))
            return np.asarray(table - shares[feature] @ table, np.float32)

        return np.array([np.vstack([effect(member, x) for x in range(len(shares))]) for member in self.members])


def _parts(member: Snapshot, placed: Array) -> Iterator[Array]:
    """The concepts' curves are taken as straight, so that the work does not grow with the square of the features."""
    _, slopes = member.concept_votes(member.sums(placed)[:, member.concept_nodes])
    for feature in range(placed.shape[1]):
        votes = member.feature_votes(feature, placed)
        yield votes[:, : member.outputs] + np.einsum("orc,rc->ro", slopes, votes[:, member.concept_nodes])


def member_hyperparameters(config: BagConfig, outputs: int) -> Hyperparameters:
    return Hyperparameters(
        concepts=padded(outputs + LEAST_CONCEPTS) - outputs,  # they fill the kernel's vectors
        feature_knots=32,
        concept_knots=17,
        batch_size=config.batch_size,
        learning_rate=config.learning_rate,
        weight_decay=config.weight_decay,
        channel_penalty=config.channel_penalty,
        averaging=0.003,  # the rate never falls, so an average over some 300 steps takes out its noise
        step_penalty=config.step_penalty,
        concept_dropout=config.concept_dropout,
        feature_dropout=0.005,
    )


def fit_bag(training: TrainingSet, folds: Array, config: BagConfig, progress: Progress) -> Bag:
    hyperparameters = member_hyperparameters(config, len(training.prior))
    basis, curves, examples = training.basis(hyperparameters)

    def member(number: int, rows: Array, held_out: Array) -> Job[Snapshot]:
        learner = Learner.fresh(hyperparameters, curves, training.prior, training.random(BAG, number))
        return (yield from _stopped_early(learner, examples, rows, held_out, config.most_steps))

    parts = [member_rows(folds, number) for number in range(config.members)]
    members = side_by_side([member(number, *part) for number, part in enumerate(parts)], "Training the bag", progress)
    return Bag(members, [held_out for _, held_out in parts], basis)


def _stopped_early(
    learner: Learner, examples: Examples, rows: Array, held_out: Array, most_steps: int
) -> Job[Snapshot]:
    batch = min(learner.config.batch_size, len(rows))
    steps = int(np.clip(len(rows) // batch, *BETWEEN_CHECKS))
    checked, queue = examples.select(held_out), rows[:0]
    best, least_loss, best_age = learner.snapshot(), math.inf, 0
    while learner.age < most_steps:
        if (short := steps * batch - len(queue)) > 0:
            epochs = np.tile(rows, (math.ceil(short / len(rows)), 1))
            queue = np.append(queue, learner.random.permuted(epochs, axis=1))
        batches, queue = np.split(queue, [steps * batch])
        learner.train(examples, batches.reshape(steps, batch), np.ones(steps))
        snapshot = learner.snapshot()
        loss = snapshot.loss(checked)
        if loss < least_loss:
            best, least_loss, best_age = snapshot, loss, learner.age
        elif learner.age - best_age >= max(PATIENCE * steps, AGE_PATIENCE * learner.age):
            break
        yield learner.age / most_steps
    return best
