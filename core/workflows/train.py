"""Train a voting network and save it as a run."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from voten.config import Config
from voten.data.dataset import Dataset, Rows
from voten.data.download import data_folder
from voten.data.encoding import Encoding
from voten.data.images import ImageDataset
from voten.figures.history import draw_history
from voten.progress import SILENT, Progress
from voten.runs.checkpoints import load_training, save_training
from voten.runs.folder import CHECKPOINT, BaseRun, check_free, open_unfinished, start_run, take_sample, working_in
from voten.runs.manifest import Manifest
from voten.runs.voting_run import Run, finish_run
from voten.training.loop import choose_device
from voten.training.metrics import check_metric, scores
from voten.voting.network import VotingNetwork
from voten.voting.statistics import histograms
from voten.workflows.fitting import Fitting, fit_network
from voten.workflows.images import train as image_training
from voten.workflows.rows import load_data, rebuild_data
from voten.workflows.sizing import sized

HISTOGRAM_ROWS = 32_768


def train(config: Config, out: Path | None = None, progress: Progress = SILENT) -> BaseRun:
    check_free(out)
    choose_device(config.device)
    config, data = load(config, progress)
    if isinstance(data, ImageDataset):
        return image_training.train(data, config, out, progress)
    return train_on(data, config, out, progress)


def load(config: Config, progress: Progress) -> tuple[Config, Dataset | ImageDataset]:
    """The data, and the config with its paths made whole, so that the run finds the data from anywhere."""
    dataset = config.dataset
    data = load_data(dataset, None, progress, download=True)
    if isinstance(data, Dataset) and data.encoding.decisions:
        progress.columns(data.encoding.decisions)
    if dataset.path:
        dataset = replace(dataset, path=str(data_folder(dataset).resolve()))
    if dataset.table and dataset.table.test_path:
        dataset = replace(dataset, table=replace(dataset.table, test_path=str(Path(dataset.table.test_path).resolve())))
    return replace(config, dataset=dataset), data


def train_on(data: Dataset, config: Config, out: Path | None = None, progress: Progress = SILENT) -> Run:
    config = sized(config, data)
    check_metric(config.train.monitor, data.splits["train"].labels, "train.monitor")
    manifest = new_manifest(data, config)
    return _train_in(start_run(out, manifest, config), manifest, config, data, progress)


def resume(folder: Path, progress: Progress = SILENT) -> BaseRun:
    """Finish an interrupted run, with the result that it would have had unbroken."""
    manifest, config = open_unfinished(folder, "train")
    data = rebuild_data(config.dataset, manifest.fingerprint, None, progress)
    if isinstance(data, ImageDataset):
        return image_training.train_in(folder, manifest, config, data, progress)
    return _train_in(folder, manifest, config, data, progress)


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
        fitting = Fitting(load_training(folder / CHECKPOINT), partial(save_training, folder / CHECKPOINT), progress)
        run = fitted_run(folder, manifest, config, data, fitting)
        draw_history(run.history, run.metrics["best_epoch"], run.title, folder / "figures" / "history.png")
        return finish_run(run)


def fitted_run(folder: Path, manifest: Manifest, config: Config, data: Dataset, fitting: Fitting) -> Run:
    """Train, without writing anything."""
    state = fitting.state
    started = time.perf_counter() - state.seconds
    network, parameters = fit_network(data, config, fitting)
    seconds = {"fit": time.perf_counter() - started}
    metrics = {"parameters": parameters, "best_epoch": state.best_epoch, "seconds": seconds}
    return describe_run(folder, manifest, config, data.encoding, data.splits, network, metrics, state.history)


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
