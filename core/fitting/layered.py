"""Put layered voting networks through the training loop: new ones, and pruned ones that go on learning."""

import time
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from voten.config.schema import Config, ModelConfig
from voten.data.dataset import Dataset, Rows
from voten.data.encoding import Encoding
from voten.fitting.batches import Batches, Target
from voten.fitting.teaching import lessons
from voten.fitting.trained import Trained
from voten.training.loop import Fitting, Trainer, choose_device, fit, seeded
from voten.voting.glass import straighten
from voten.voting.learn.adjusting import adjustable
from voten.voting.learn.drawn import drawn_logits
from voten.voting.learn.legibility import PHASE_IN, penalty, phased_in
from voten.voting.learn.tables import build_network, stacks
from voten.voting.monotone import hold
from voten.voting.network import VotingNetwork, output_names
from voten.voting.statistics import calibrate, centre_outputs, measure_votes, rescale_outputs

FITTED_ROWS = 1_000_000  # at most, for the knots and the features' standardisation
LEAST_TUNING_RATE = 0.03  # fine-tuning trains grids, for which the rate of voters' networks is too low
PATHS_ROWS = 512  # of each batch also pass through the drawn paths alone


@dataclass
class VotingTrainer(Trainer):
    model: VotingNetwork
    target: Target
    batches: Batches
    valid: Rows
    legibility: float = 0.0
    teacher_share: float = 0.0  # of the loss, if the batches have lessons
    paths_weight: float = 0.0

    def __post_init__(self) -> None:
        self.row_count, self.stacks = len(self.batches.rows), stacks(self.model)
        self.keep_from = PHASE_IN if self.legibility else 0.0
        self.sample = self.batches.sample()

    def step(self, numbers: Tensor, done: float, share: float) -> Tensor:
        placed, lesson_numbers = self.batches.take(numbers, done)
        tallies = list(self.model.tallies(placed, placed=True))
        logits = tallies[-1].totals

        losses = self.target.losses(logits[: len(numbers)], self.batches.rows, numbers)
        if lessons := self.batches.lessons:
            imitation = self.target.losses(logits[len(numbers) :], lessons, lesson_numbers, taught=True)
            losses = 2 * torch.cat([losses * (1 - self.teacher_share), imitation * self.teacher_share])
        loss = losses.mean()
        if self.legibility:
            loss = loss + phased_in(self.legibility, done) * penalty(tallies, losses)
        if self.paths_weight:
            some = numbers[:PATHS_ROWS]
            alone = self.target.losses(drawn_logits(tallies, len(some)), self.batches.rows, some)
            loss = loss + self.paths_weight * alone.mean()

        loss = loss * share
        loss.backward()
        return loss

    def validate(self) -> dict[str, float]:
        return self.target.validation_scores(self.frozen().logits(self.valid.values), self.valid)

    def frozen(self) -> VotingNetwork:
        """The network as it would be saved now, in the labels' own units."""
        network = self.model.frozen()
        calibrate(network, self.sample)
        rescale_outputs(network, self.target.scale, self.target.centre)
        return network


def fit_layered(data: Dataset, config: Config, fitting: Fitting) -> Trained:
    """The network comes frozen, with its vote statistics."""
    started = time.perf_counter() - fitting.state.seconds
    model, encoding, rows = config.model, data.encoding, data.splits["train"]
    assert isinstance(model, ModelConfig)
    fitting.progress.update(fitting.task, 0, None, "starting (the first run compiles its kernels)")
    outputs = output_names(encoding.classes, len(encoding.outputs))
    with seeded(config.seed, 0):
        values = rows.spread(FITTED_ROWS).values
        learner = build_network(model, values, encoding.level_counts, encoding.names, outputs, encoding.codes)
    rates = rows.per_unit(encoding.objective)
    learner.layers[-1].constant += encoding.objective.prior(rates.labels, rates.weights).float()
    learner.to(choose_device(config.device))

    taught, share = None, 0.0
    if model.teacher and model.teacher.share:
        taught, share = lessons(data, model.teacher, config.seed, fitting.progress), model.teacher.share
    target, batches = Target(encoding.objective, rows), Batches(learner, rows, model.noise, taught)
    paths_weight = model.paths_weight if model.engine == "table" else 0.0
    trainer = VotingTrainer(learner, target, batches, data.splits["valid"], model.legibility, share, paths_weight)
    state = fit(trainer, config.train, config.seed, fitting)

    network = _measured(trainer.frozen(), rows, config)
    parameters = sum(parameter.numel() for parameter in learner.parameters())
    return Trained(network, parameters, time.perf_counter() - started, state.history, state.best_epoch)


def finetune(
    network: VotingNetwork, encoding: Encoding, splits: dict[str, Rows], config: Config, fitting: Fitting
) -> VotingNetwork:
    """A copy of a compacted network whose live channels have gone on training."""
    rows, network = splits["train"], network.frozen()
    target = Target(encoding.objective, rows)
    rescale_outputs(network, 1 / target.scale, -target.centre / target.scale)
    learner = adjustable(network, encoding.directions).to(choose_device("cpu" if config.device == "cpu" else "auto"))
    trainer = VotingTrainer(learner, target, Batches(learner, rows), splits["valid"])
    # Beside Muon, AdamW's rate is meant for the outputs alone.
    rate = config.train.muon_rate or max(config.train.learning_rate, LEAST_TUNING_RATE)
    schedule = replace(config.train, learning_rate=rate)
    fit(trainer, schedule, config.seed, fitting)
    straighten(tuned := trainer.frozen())
    hold(tuned, encoding.directions)
    return _measured(tuned, rows, config)


def _measured(network: VotingNetwork, rows: Rows, config: Config) -> VotingNetwork:
    if getattr(config.model, "centre_outputs", True):
        centre_outputs(network)
    measure_votes(network, rows.values)
    return network.cpu()
