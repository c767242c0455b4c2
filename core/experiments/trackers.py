"""MLflow and TensorBoard, which hear of a training through its `Progress`."""

import logging
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import filelock

from voten.config.schema import Config, flattened
from voten.config.yaml_files import dotted
from voten.data.published.cache import cache_path
from voten.errors import from_extra
from voten.files import to_json
from voten.progress import Progress
from voten.runs.base import BaseRun
from voten.runs.manifest import Manifest

# Unless the user says otherwise. With MLflow's own, a server that is down holds a training up for minutes.
MLFLOW_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_DISABLE_TELEMETRY": "true",
}
LONGEST_VALUE = 500  # of a setting


class Tracker(Protocol):
    def __init__(self, folder: Path, manifest: Manifest, settings: dict[str, str]) -> None: ...

    def log(self, scores: dict[str, float], step: int) -> None: ...

    def close(self, *, finished: bool) -> None: ...


class TensorBoard:
    """Writes into the run's own folder."""

    def __init__(self, folder: Path, manifest: Manifest, settings: dict[str, str]) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self.writer = SummaryWriter(folder / "tensorboard")
        lines = (f"    {to_json(key)}: {to_json(value)}" for key, value in settings.items())  # as code, in Markdown
        self.writer.add_text("settings", "\n".join(lines))

    def log(self, scores: dict[str, float], step: int) -> None:
        for name, value in scores.items():
            self.writer.add_scalar(name, value, step)
        self.writer.flush()

    def close(self, *, finished: bool) -> None:
        self.writer.close()


class Mlflow:
    """A training that is resumed goes on in the MLflow run that it began."""

    def __init__(self, folder: Path, manifest: Manifest, settings: dict[str, str]) -> None:
        import mlflow

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or manifest.data_title
        lock = cache_path("mlflow", []).with_suffix(".lock")
        with filelock.FileLock(lock, timeout=120):  # jobs that start together would each set the store up
            self.client = mlflow.MlflowClient(os.environ.get("MLFLOW_TRACKING_URI") or "sqlite:///mlflow.db")
            experiment = self._experiment(name)
        if earlier := self.client.search_runs([experiment], f"tags.`voten.started` = '{manifest.started}'"):
            self.id = earlier[0].info.run_id
            self.client.update_run(self.id, "RUNNING")
            return
        tags = {"voten.run": str(folder.resolve()), "voten.started": manifest.started}
        self.id = self.client.create_run(experiment, tags=tags, run_name=folder.resolve().name).info.run_id
        self.client.log_batch(self.id, params=[mlflow.entities.Param(*pair) for pair in settings.items()])

    def _experiment(self, wanted: str) -> str:
        """A deleted experiment keeps its name and takes no runs. It stays deleted, and `name (2)` follows it."""
        name, number = wanted, 1
        while (known := self.client.get_experiment_by_name(name)) and known.lifecycle_stage != "active":
            name = f"{wanted} ({(number := number + 1)})"
        return str(known.experiment_id if known else self.client.create_experiment(name))

    def log(self, scores: dict[str, float], step: int) -> None:
        from mlflow.entities import Metric

        now = int(1000 * time.time())
        self.client.log_batch(self.id, metrics=[Metric(name, value, now, step) for name, value in scores.items()])

    def close(self, *, finished: bool) -> None:
        self.client.set_terminated(self.id, "FINISHED" if finished else "FAILED")


TRACKERS: dict[str, type[Tracker]] = {"mlflow": Mlflow, "tensorboard": TensorBoard}


def check_installed(names: Sequence[str]) -> None:
    for name in names:
        if name == "mlflow":
            os.environ.update(MLFLOW_DEFAULTS | dict(os.environ))
        from_extra(name, name, f"To use --track {name}")


class Tracked(Progress):
    """Hands everything on to `progress`, and tells the trackers too. One that fails is dropped, with a notice."""

    def __init__(self, progress: Progress, names: Sequence[str]) -> None:
        check_installed(names)
        self.progress, self.names = progress, list(dict.fromkeys(names))
        self.trackers: dict[str, Tracker] = {}

    def update(self, task: str, done: float, total: float | None, detail: str = "") -> None:
        self.progress.update(task, done, total, detail)

    def columns(self, decisions: Sequence[Any]) -> None:
        self.progress.columns(decisions)

    def notice(self, message: str) -> None:
        self.progress.notice(message)

    def warning(self, message: str) -> None:
        self.progress.warning(message)

    def run_started(self, folder: Path, manifest: Manifest, config: Config) -> None:
        settings = {key: str(x)[:LONGEST_VALUE] for key, x in dotted(asdict(config)).items() if x not in (None, [], {})}
        self._for_each(lambda name: self.trackers.update({name: TRACKERS[name](folder, manifest, settings)}))

    def epoch_ended(self, task: str, scores: dict[str, float]) -> None:
        named = {x if x in ("train_loss", "seconds") else f"valid_{x}": scores[x] for x in scores if x != "epoch"}
        self._log({f"{task.lower()}/{name}": value for name, value in named.items()}, int(scores["epoch"]))

    def run_ended(self, run: BaseRun | None) -> None:
        if run:
            is_bag = getattr(run.config.model, "members", 1) > 1  # whose members train out of hearing
            for scores in run.history if is_bag else []:
                self.epoch_ended("Training", scores)
            self._log({key.replace(".", "/"): value for key, value in flattened(run.metrics)}, 0)
        self._for_each(lambda name: self.trackers[name].close(finished=run is not None))

    def _log(self, values: dict[str, Any], step: int) -> None:
        numbers = {name: float(x) for name, x in values.items() if isinstance(x, int | float) and math.isfinite(x)}
        self._for_each(lambda name: self.trackers[name].log(numbers, step))

    def _for_each(self, call: Callable[[str], None]) -> None:
        for name in list(self.names):
            try:
                call(name)
            except Exception as error:  # whatever it is, the run matters more
                self.names.remove(name)
                self.warning(f"The tracker {name} failed, and the run goes on without it: {str(error)[:300]}")
