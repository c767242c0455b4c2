"""Train a voting network and save it as a run."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from voten.config.schema import Config, MlpConfig
from voten.config.sizing import sized
from voten.data.dataset import Dataset, Rows
from voten.data.encoding import Encoding
from voten.data.images.dataset import ImageDataset
from voten.data.loading import load_data, rebuild_data
from voten.data.published.download import data_folder
from voten.errors import VotenError
from voten.figures.history import draw_history
from voten.fitting import images as image_training
from voten.fitting.baselines import fit_mlp, train_trees
from voten.fitting.layered import Fitting, fit_network
from voten.metrics import check_metric, scores
from voten.progress import SILENT, Progress
from voten.runs.checkpoints import load_training, save_training
from voten.runs.folder import CHECKPOINT, BaseRun, check_free, open_unfinished, start_run, take_sample, working_in
from voten.runs.manifest import Manifest, new_manifest, run_kind
from voten.runs.voting_run import Run, finish_run
from voten.training.distributed import launched, rank, together
from voten.training.loop import choose_device
from voten.voting.network import VotingNetwork
from voten.voting.statistics import histograms

HISTOGRAM_ROWS = 32_768
TREE_KINDS = ("trees", "lightgbm")


def train(config: Config, out: Path | None = None, progress: Progress = SILENT) -> BaseRun:
    with _own_place(out, config, resuming=False) as folder:
        check_free(folder)
        config, data = load(config, progress)
        if isinstance(data, ImageDataset):
            return image_training.train(data, config, folder, progress)
        return train_on(data, config, folder, progress)


@contextmanager
def _own_place(folder: Path | None, config: Config, *, resuming: bool) -> Iterator[Path | None]:
    """Under torchrun, all processes but the first work in a scratch folder, so that one run is written."""
    if launched() and run_kind(config) in TREE_KINDS:
        raise VotenError("Trees are grown in one process. Run this without torchrun.")
    with ExitStack() as stack:
        if rank():
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            folder = shutil.copytree(folder, scratch / "run") if resuming and folder else scratch
        stack.enter_context(together(choose_device(config.device)))
        yield folder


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


def train_on(data: Dataset, config: Config, out: Path | None = None, progress: Progress = SILENT) -> BaseRun:
    config, manifest = settled(config, data)
    return _train_in(start_run(out, manifest, config), manifest, config, data, progress)


def settled(config: Config, data: Dataset) -> tuple[Config, Manifest]:
    """The config with all that the data decides, and the manifest of a run with it."""
    config = sized(config, data)
    check_metric(config.train.monitor, data.splits["train"].labels, "train.monitor")
    return config, new_manifest(config, data.encoding.task, data.fingerprint, data.splits)


def resume(folder: Path, progress: Progress = SILENT) -> BaseRun:
    """Finish an interrupted run, with the result that it would have had unbroken."""
    manifest, config = open_unfinished(folder, "train")
    with _own_place(folder, config, resuming=True) as own:
        data = rebuild_data(config.dataset, manifest.fingerprint, None, progress)
        if isinstance(data, ImageDataset):
            return image_training.train_in(own or folder, manifest, config, data, progress)
        return _train_in(own or folder, manifest, config, data, progress)


def _train_in(folder: Path, manifest: Manifest, config: Config, data: Dataset, progress: Progress) -> BaseRun:
    with working_in(folder, "train"):
        if manifest.kind in TREE_KINDS:
            return train_trees(folder, manifest, config, data, progress)
        fitting = Fitting(load_training(folder / CHECKPOINT), partial(save_training, folder / CHECKPOINT), progress)
        run = fitted_run(folder, manifest, config, data, fitting)
        draw_history(run.history, run.metrics["best_epoch"], run.title, folder / "figures" / "history.png")
        return finish_run(run)


def fitted_run(folder: Path, manifest: Manifest, config: Config, data: Dataset, fitting: Fitting) -> Run:
    """Train, without writing anything."""
    state = fitting.state
    started = time.perf_counter() - state.seconds
    network, parameters = (fit_mlp if isinstance(config.model, MlpConfig) else fit_network)(data, config, fitting)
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
