"""Train a voting network and save it as a run."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from voten.config import Config, TrainConfig
from voten.data.dataset import Dataset, Rows, prepare
from voten.data.download import data_folder
from voten.data.encoding import Encoding
from voten.data.published import load_source
from voten.errors import VotenError
from voten.figures.history import draw_history
from voten.progress import SILENT, Progress
from voten.runs.arrays import read_arrays, write_arrays
from voten.runs.folder import (
    CHECKPOINT,
    Run,
    check_free,
    finish_run,
    open_unfinished,
    start_run,
    take_sample,
    working_in,
)
from voten.runs.manifest import Manifest, reading
from voten.training.loop import State, choose_device, fit, seeded
from voten.training.metrics import cross_entropy, scores
from voten.voting.learning import build_network, logits_and_penalty
from voten.voting.network import VotingNetwork, output_names
from voten.voting.statistics import calibrate, centre_outputs, histograms, measure_votes
from voten.workflows.rows import rebuild_data

CALIBRATION_ROWS = 16_384
HISTOGRAM_ROWS = 32_768


def train(config: Config, out: Path | None = None, progress: Progress = SILENT) -> Run:
    check_free(out)
    choose_device(config.device)
    if config.dataset.path:
        config = replace(config, dataset=replace(config.dataset, path=str(data_folder(config.dataset).resolve())))
    return train_on(prepare(load_source(config.dataset, progress), config.dataset), config, out, progress)


def train_on(data: Dataset, config: Config, out: Path | None = None, progress: Progress = SILENT) -> Run:
    manifest = new_manifest(data, config)
    return _train_in(start_run(out, manifest, config), manifest, config, data, progress)


def resume(folder: Path, progress: Progress = SILENT) -> Run:
    """Finish an interrupted run, with the result that it would have had unbroken."""
    manifest, config = open_unfinished(folder, "train")
    return _train_in(
        folder, manifest, config, rebuild_data(config.dataset, manifest.fingerprint, None, progress), progress
    )


def new_manifest(data: Dataset, config: Config) -> Manifest:
    return Manifest(
        command="train" if config.model else "import",
        task=data.encoding.task,
        dataset=config.dataset.name,
        model=config.model.name if config.model else "converted_mlp",
        seed=config.seed,
        synthetic=config.dataset.synthetic,
        fingerprint=data.fingerprint,
        rows={split: len(rows) for split, rows in data.splits.items()},
    )


def _train_in(folder: Path, manifest: Manifest, config: Config, data: Dataset, progress: Progress) -> Run:
    with working_in(folder, "train"):
        state = _read_checkpoint(folder / CHECKPOINT)
        started = time.perf_counter() - state.seconds
        network, parameters = fit_network(
            data, config, state, lambda state: _write_checkpoint(folder / CHECKPOINT, state), progress
        )
        metrics = {
            "parameters": parameters,
            "best_epoch": state.best_epoch,
            "seconds": {"fit": time.perf_counter() - started},
        }
        run = describe_run(folder, manifest, config, data.encoding, data.splits, network, metrics, state.history)
        draw_history(state.history, state.best_epoch, run.title, folder / "figures" / "history.png")
        return finish_run(run)


def fit_network(
    data: Dataset,
    config: Config,
    state: State | None = None,
    save: Callable[[State], None] = lambda state: None,
    progress: Progress = SILENT,
) -> tuple[VotingNetwork, int]:
    """The trained, frozen network with its vote statistics, and how many parameters learned it."""
    model, encoding, rows = config.model, data.encoding, data.splits["train"]
    if model is None:
        raise VotenError("There is no model to train. Choose one with model=.")
    progress.update("Training", 0, None, "starting (the first run compiles its kernels)")
    outputs = output_names(encoding.classes, 1 if encoding.task == "binary" else len(encoding.classes))
    with seeded(config.seed, 0):
        levels = [feature.level_count for feature in encoding.features]
        learner = build_network(model, rows.values, levels, encoding.names, outputs).to(choose_device(config.device))
    sample = rows.spread(CALIBRATION_ROWS).values

    def freeze() -> VotingNetwork:
        network = learner.frozen()
        if model.engine == "table":
            calibrate(network, sample)
        measure_votes(network, sample, depth=1)
        return network

    fit_learner(learner, freeze, data.splits, config.train, model.legibility, config.seed, state, save, progress)
    network = freeze()
    if model.centre_outputs:
        centre_outputs(network)
    measure_votes(network, rows.values)
    return network.cpu(), sum(parameter.numel() for parameter in learner.parameters())


def fit_learner(
    learner: VotingNetwork,
    freeze: Callable[[], VotingNetwork],
    splits: dict[str, Rows],
    config: TrainConfig,
    legibility: float,
    seed: int,
    state: State | None,
    save: Callable[[State], None],
    progress: Progress,
    task: str = "Training",
) -> State:
    """Put a voting network through the training loop. What is validated is `freeze()`: the model as saved."""
    rows, valid = splits["train"], splits["valid"]
    placed = torch.cat([learner.layers[0].basis.place(part) for part in learner.batches(rows.values)])
    labels = rows.labels.to(placed.device)

    def loss(batch: Tensor, done: float) -> Tensor:
        batch = batch.to(placed.device)
        logits, penalty = logits_and_penalty(learner, placed.index_select(0, batch), legibility)
        return cross_entropy(logits, labels.index_select(0, batch)) + penalty

    return fit(
        learner,
        rows=len(rows),
        loss=loss,
        validate=lambda: scores(freeze().logits(valid.values), valid.labels),
        config=config,
        seed=seed,
        state=state,
        save=save,
        progress=progress,
        task=task,
    )


def describe_run(
    folder: Path,
    manifest: Manifest,
    config: Config,
    encoding: Encoding,
    splits: dict[str, Rows],
    network: VotingNetwork,
    metrics: dict[str, Any],
    history: list[dict[str, float]],
) -> Run:
    """Score a frozen network and gather all that its run folder holds."""
    scored = {split: scores(network.logits(splits[split].values), splits[split].labels) for split in ("valid", "test")}
    return Run(
        path=folder,
        manifest=manifest,
        config=config,
        encoding=encoding,
        network=network,
        histograms=histograms(network, splits["train"].spread(HISTOGRAM_ROWS).values),
        sample={split: take_sample(rows) for split, rows in splits.items()},
        metrics={**scored, "channels": network.channels, **metrics},
        history=history,
    )


def _write_checkpoint(path: Path, state: State) -> None:
    arrays = {"weights": state.weights, "best_weights": state.best_weights, "optimiser": state.optimiser}
    write_arrays(path, arrays, {"history": state.history, "best_epoch": state.best_epoch})


def _read_checkpoint(path: Path) -> State:
    if not path.exists():
        return State()
    with reading(path):
        arrays, note = read_arrays(path)
        return State(arrays["weights"], arrays["best_weights"], arrays["optimiser"], **note)
