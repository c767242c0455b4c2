"""Put voting networks through the training loop: new ones, and pruned ones that go on learning."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from voten.config import Config, ModelConfig, TrainConfig
from voten.data.dataset import Dataset, Rows
from voten.progress import SILENT, Progress
from voten.training.loop import State, choose_device, fit, seeded
from voten.training.metrics import row_losses, scores
from voten.voting.adjusting import adjustable
from voten.voting.learning import build_network
from voten.voting.legibility import PHASE_IN, penalised_loss, phased_in
from voten.voting.network import VotingNetwork, output_names
from voten.voting.statistics import calibrate, centre_outputs, measure_votes, rescale_outputs

CALIBRATION_ROWS = 16_384
FITTED_ROWS = 1_000_000  # at most, for the knots and the features' standardisation
PLACED_CELLS = 1 << 24  # up to so many, the training rows are placed among the knots once and kept


@dataclass
class Fitting:
    """Where a fit starts from, and whom it tells how it goes."""

    state: State = field(default_factory=State)
    save: Callable[[State], None] = lambda state: None
    progress: Progress = SILENT
    task: str = "Training"


def fit_network(data: Dataset, config: Config, fitting: Fitting | None = None) -> tuple[VotingNetwork, int]:
    """The trained, frozen network with its vote statistics, and how many parameters learned it."""
    model, encoding, rows, fitting = config.model, data.encoding, data.splits["train"], fitting or Fitting()
    assert isinstance(model, ModelConfig)
    fitting.progress.update(fitting.task, 0, None, "starting (the first run compiles its kernels)")
    outputs = output_names(encoding.classes, len(encoding.outputs))
    with seeded(config.seed, 0):
        levels = [feature.level_count for feature in encoding.features]
        learner = build_network(model, rows.spread(FITTED_ROWS).values, levels, encoding.names, outputs).to(
            choose_device(config.device)
        )
    learner.layers[-1].constant += _prior(rows, len(outputs)).to(learner.layers[-1].constant)
    network = _fit(learner, data.splits, config.train, model.legibility, config.seed, fitting)
    if model.centre_outputs:
        centre_outputs(network)
    measure_votes(network, rows.values)
    return network.cpu(), sum(parameter.numel() for parameter in learner.parameters())


def finetune(network: VotingNetwork, splits: dict[str, Rows], config: Config, fitting: Fitting) -> VotingNetwork:
    """A copy of a compacted network whose live channels have gone on training."""
    target = Target(splits["train"])
    rescale_outputs(network := network.frozen(), 1 / target.scale, -target.centre / target.scale)
    learner = adjustable(network).to(choose_device("cpu" if config.device == "cpu" else "auto"))
    tuned = _fit(learner, splits, config.train, 0.0, config.seed, fitting)
    if getattr(config.model, "centre_outputs", True):
        centre_outputs(tuned)
    measure_votes(tuned, splits["train"].values)
    return tuned.cpu()


def _prior(rows: Rows, outputs: int) -> Tensor:
    """The logits of a model that knows only how common each class is. Votes then start from there."""
    if rows.labels.is_floating_point():
        return torch.zeros(1)
    logits = (rows.labels.bincount(rows.weights, max(2, outputs)) + 1.0).log()
    return logits.diff() if outputs == 1 else logits - logits.mean()


class Target:
    """A quantity is learned standardised, by its training rows. Classes and their logits stay as they are."""

    def __init__(self, rows: Rows) -> None:
        self.quantity, self.centre, self.scale = rows.labels.is_floating_point(), 0.0, 1.0
        if self.quantity:
            self.centre, self.scale = float(rows.labels.double().mean()), float(rows.labels.double().std()) or 1.0

    def standardised(self, values: Tensor) -> Tensor:
        return (values - self.centre) / self.scale if self.quantity else values

    def validation_scores(self, logits: Tensor, rows: Rows) -> dict[str, float]:
        """The usual scores, and `loss`, which is weighted and scaled as in training."""
        losses = row_losses(self.standardised(logits.double()), self.standardised(rows.labels))
        return scores(logits, rows.labels) | {"loss": float(np.average(losses, weights=rows.weights))}


def _fit(
    learner: VotingNetwork, splits: dict[str, Rows], config: TrainConfig, legibility: float, seed: int, fitting: Fitting
) -> VotingNetwork:
    rows, valid, first = splits["train"], splits["valid"], learner.layers[0]
    target, sample, device = Target(rows), rows.spread(CALIBRATION_ROWS).values, first.constant.device
    labels, placed = target.standardised(rows.labels), None
    if rows.values.numel() <= PLACED_CELLS:
        placed = torch.cat([first.basis.place(part) for part in learner.batches(rows.values)])

    def loss(batch: Tensor, done: float) -> Tensor:
        if placed is None:
            own = first.basis.place(rows.values.index_select(0, batch).to(device))
        else:
            own = placed.index_select(0, batch.to(device))
        weights = None if rows.weights is None else rows.weights[batch].to(device)
        return penalised_loss(learner, own, labels[batch].to(device), phased_in(legibility, done), weights)

    def as_saved() -> VotingNetwork:
        network = learner.frozen()
        calibrate(network, sample)
        rescale_outputs(network, target.scale, target.centre)
        return network

    def validate() -> dict[str, float]:
        return target.validation_scores(as_saved().logits(valid.values), valid)

    keep_from = PHASE_IN if legibility else 0.0
    fit(
        learner,
        rows=len(rows),
        loss=loss,
        validate=validate,
        config=config,
        seed=seed,
        keep_from=keep_from,
        **vars(fitting),
    )
    return as_saved()
