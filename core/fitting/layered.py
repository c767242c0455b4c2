"""Put voting networks through the training loop: new ones, and pruned ones that go on learning."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from voten.config.schema import Config, ModelConfig, TrainConfig
from voten.data.dataset import Dataset, Rows
from voten.fitting.batches import Batches, Target
from voten.fitting.teaching import lessons
from voten.progress import SILENT, Progress
from voten.training.loop import State, choose_device, fit, seeded
from voten.voting.learn.adjusting import adjustable
from voten.voting.learn.legibility import PHASE_IN, penalised_loss, phased_in
from voten.voting.learn.tables import build_network, stacks
from voten.voting.network import VotingNetwork, output_names
from voten.voting.statistics import calibrate, centre_outputs, measure_votes, rescale_outputs

FITTED_ROWS = 1_000_000  # at most, for the knots and the features' standardisation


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
    batches = Batches(learner, rows, model.noise)
    if model.teacher and model.teacher.share:
        batches.add_lessons(lessons(data, model.teacher, config.seed, fitting.progress), model.teacher.share)
    network = _fit(learner, batches, data.splits["valid"], config.train, model.legibility, config.seed, fitting)
    if model.centre_outputs:
        centre_outputs(network)
    measure_votes(network, rows.values)
    return network.cpu(), sum(parameter.numel() for parameter in learner.parameters())


def finetune(network: VotingNetwork, splits: dict[str, Rows], config: Config, fitting: Fitting) -> VotingNetwork:
    """A copy of a compacted network whose live channels have gone on training."""
    target = Target(splits["train"])
    rescale_outputs(network := network.frozen(), 1 / target.scale, -target.centre / target.scale)
    learner = adjustable(network).to(choose_device("cpu" if config.device == "cpu" else "auto"))
    # Beside Muon, AdamW's rate is meant for the outputs alone.
    schedule = replace(config.train, learning_rate=config.train.muon_rate or config.train.learning_rate)
    tuned = _fit(learner, Batches(learner, splits["train"]), splits["valid"], schedule, 0.0, config.seed, fitting)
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


def _fit(
    learner: VotingNetwork,
    batches: Batches,
    valid: Rows,
    config: TrainConfig,
    legibility: float,
    seed: int,
    fitting: Fitting,
) -> VotingNetwork:
    target, sample = batches.target, batches.sample()

    def loss(numbers: Tensor, done: float) -> Tensor:
        return penalised_loss(learner, *batches.take(numbers, done), phased_in(legibility, done))

    def as_saved() -> VotingNetwork:
        network = learner.frozen()
        calibrate(network, sample)
        rescale_outputs(network, target.scale, target.centre)
        return network

    def validate() -> dict[str, float]:
        return target.validation_scores(as_saved().logits(valid.values), valid)

    fit(
        learner,
        rows=len(batches.rows),
        loss=loss,
        validate=validate,
        config=config,
        seed=seed,
        keep_from=PHASE_IN if legibility else 0.0,
        stacks=stacks(learner),
        **vars(fitting),
    )
    return as_saved()
