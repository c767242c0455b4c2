"""Put voting networks through the training loop: new ones, and pruned ones that go on learning."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from voten.config import Config, TrainConfig
from voten.data.dataset import Dataset, Rows
from voten.errors import VotenError
from voten.progress import SILENT, Progress
from voten.training.loop import State, choose_device, fit, seeded
from voten.training.metrics import scores
from voten.voting.adjusting import adjustable
from voten.voting.learning import build_network
from voten.voting.legibility import PHASE_IN, penalised_loss, phased_in
from voten.voting.network import VotingNetwork, output_names
from voten.voting.statistics import calibrate, centre_outputs, measure_votes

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
    if model is None:
        raise VotenError("There is no model to train. Choose one with model=.")
    fitting.progress.update(fitting.task, 0, None, "starting (the first run compiles its kernels)")
    outputs = output_names(encoding.classes, 1 if encoding.task == "binary" else len(encoding.classes))
    with seeded(config.seed, 0):
        levels = [feature.level_count for feature in encoding.features]
        learner = build_network(model, rows.values, levels, encoding.names, outputs).to(choose_device(config.device))
    network = _fit(learner, data.splits, config.train, model.legibility, config.seed, fitting)
    if model.centre_outputs:
        centre_outputs(network)
    measure_votes(network, rows.values)
    return network.cpu(), sum(parameter.numel() for parameter in learner.parameters())


def finetune(network: VotingNetwork, splits: dict[str, Rows], config: Config, fitting: Fitting) -> VotingNetwork:
    """A copy of a compacted network whose live channels have gone on training."""
    learner = adjustable(network).to(choose_device("cpu" if config.device == "cpu" else "auto"))
    tuned = _fit(learner, splits, config.train, 0.0, config.seed, fitting)
    if config.model is None or config.model.centre_outputs:
        centre_outputs(tuned)
    measure_votes(tuned, splits["train"].values)
    return tuned.cpu()


def _fit(
    learner: VotingNetwork, splits: dict[str, Rows], config: TrainConfig, legibility: float, seed: int, fitting: Fitting
) -> VotingNetwork:
    rows, valid = splits["train"], splits["valid"]
    placed = torch.cat([learner.layers[0].basis.place(part) for part in learner.batches(rows.values)])
    labels, sample = rows.labels.to(placed.device), rows.spread(CALIBRATION_ROWS).values

    def loss(batch: Tensor, done: float) -> Tensor:
        batch = batch.to(placed.device)
        return penalised_loss(learner, placed.index_select(0, batch), labels[batch], phased_in(legibility, done))

    def as_saved() -> VotingNetwork:
        network = learner.frozen()
        calibrate(network, sample)
        return network

    fit(
        learner,
        rows=len(rows),
        loss=loss,
        validate=lambda: scores(as_saved().logits(valid.values), valid.labels),
        config=config,
        seed=seed,
        keep_from=PHASE_IN if legibility else 0.0,
        **vars(fitting),
    )
    return as_saved()
