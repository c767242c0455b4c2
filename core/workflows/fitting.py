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
        learner = build_network(model, rows.values, levels, encoding.names, outputs).to(choose_device(config.device))
    learner.layers[-1].constant += _prior(rows, len(outputs)).to(learner.layers[-1].constant)
    network = _fit(learner, data.splits, config.train, model.legibility, config.seed, fitting)
    if model.centre_outputs:
        centre_outputs(network)
    measure_votes(network, rows.values)
    return network.cpu(), sum(parameter.numel() for parameter in learner.parameters())


def finetune(network: VotingNetwork, splits: dict[str, Rows], config: Config, fitting: Fitting) -> VotingNetwork:
    """A copy of a compacted network whose live channels have gone on training."""
    centre, scale = _units(splits["train"])
    rescale_outputs(network := network.frozen(), 1 / scale, -centre / scale)
    learner = adjustable(network).to(choose_device("cpu" if config.device == "cpu" else "auto"))
    tuned = _fit(learner, splits, config.train, 0.0, config.seed, fitting)
    if config.model is None or config.model.centre_outputs:
        centre_outputs(tuned)
    measure_votes(tuned, splits["train"].values)
    return tuned.cpu()


def _prior(rows: Rows, outputs: int) -> Tensor:
    """The logits of a model that knows only how common each class is. Votes then start from there."""
    if rows.labels.is_floating_point():
        return torch.zeros(1)
    logits = (rows.labels.bincount(rows.weights, max(2, outputs)) + 1.0).log()
    return logits.diff() if outputs == 1 else logits - logits.mean()


def _units(rows: Rows) -> tuple[float, float]:
    """The centre and the spread of a quantity, which is learned standardised. Logits stay as they are."""
    if not rows.labels.is_floating_point():
        return 0.0, 1.0
    return float(rows.labels.double().mean()), float(rows.labels.double().std()) or 1.0


def _fit(
    learner: VotingNetwork, splits: dict[str, Rows], config: TrainConfig, legibility: float, seed: int, fitting: Fitting
) -> VotingNetwork:
    rows, valid = splits["train"], splits["valid"]
    placed = torch.cat([learner.layers[0].basis.place(part) for part in learner.batches(rows.values)])
    (centre, scale), sample = _units(rows), rows.spread(CALIBRATION_ROWS).values

    def standardised(values: Tensor) -> Tensor:
        return (values - centre) / scale if values.is_floating_point() else values

    labels = standardised(rows.labels).to(placed.device)

    def loss(batch: Tensor, done: float) -> Tensor:
        weights = None if rows.weights is None else rows.weights[batch].to(placed.device)
        batch = batch.to(placed.device)
        return penalised_loss(
            learner, placed.index_select(0, batch), labels[batch], phased_in(legibility, done), weights
        )

    def as_saved() -> VotingNetwork:
        network = learner.frozen()
        calibrate(network, sample)
        rescale_outputs(network, scale, centre)
        return network

    def validate() -> dict[str, float]:
        logits = as_saved().logits(valid.values)
        losses = row_losses(standardised(logits.double()), standardised(valid.labels))
        return scores(logits, valid.labels) | {"loss": float(np.average(losses, weights=valid.weights))}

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
