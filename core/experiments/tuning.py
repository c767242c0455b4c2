"""`voten tune`. A trial is a sweep's job, of whose run only the validation score is kept."""

import hashlib
import math
import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import filelock
import pandas as pd

from voten.config.presets import read_conf
from voten.config.schema import Config, ModelConfig
from voten.config.sizing import glass_alone
from voten.config.words import Space, split_space
from voten.data.files.writing import write_table
from voten.errors import VotenError
from voten.experiments.launchers import RECORDS, Launcher
from voten.experiments.study import STUDY, Study, Values, as_words, optuna
from voten.experiments.sweep import identity, run_job
from voten.figures.tuning import draw_trials
from voten.files import write_bytes
from voten.fitting.models import settled
from voten.integrity import MANIFEST
from voten.names import METRIC_NAMES, score_text
from voten.notices.review import data_notices, told
from voten.progress import SILENT, Progress
from voten.runs.base import BaseRun
from voten.runs.folder import LOCK, check_free
from voten.runs.manifest import run_name
from voten.runs.opening import open_run
from voten.runs.stored import CONFIG, OUTPUTS, StoredRun
from voten.workflows import train

FIRST_FAILURES = 3  # if so many trials fail before one has finished, the study stops
OF_THE_ROWS = ("split_seed", "max_rows", "valid_share", "test_share", "folds", "fold")


@dataclass(frozen=True)
class Budget:
    trials: float = math.inf  # in the whole study
    minutes: float = math.inf  # from now, after which no trial starts


@dataclass(frozen=True)
class Tuning:
    study: Study
    compose: Callable[[Values], Config]
    tries_default: bool  # whether the first trial has the model's own settings


def plan(
    words: list[str],
    compose: Callable[[list[str]], Config],
    metric: str | None,
    out: Path | None,
    config_dir: Path | None,
    progress: Progress,
) -> Tuning:
    """Words with several values are the space. Without any, it is the model's own, less the keys that words set."""
    optuna()
    (fixed, space), spaces = split_space(words, config_dir), read_conf("spaces.yaml")
    _check_same_rows(space)
    corner = as_words({key: x[0] if isinstance(x, list) else x.low for key, x in space.items()})
    if compose([*fixed, *corner]).dataset.valid_share is None:
        fixed = [*spaces["validation"], *fixed]
    config, data = train.load(compose([*fixed, *corner]), progress)
    told(data_notices(data, config), progress)
    whole, objective, tries_default = settled(config, data, progress), data.encoding.objective, not space
    if not space:
        given = {word.partition("=")[0] for word in fixed}
        space = {key: x for key, x in split_space(spaces[way_of_learning(whole)])[1].items() if key not in given}
    if not space:
        raise VotenError("All that would be tuned is set. Give a key several values, as 'train.epochs=range(5,50)'.")
    metric = metric or ("accuracy" if config.structure else objective.loss_metric)
    objective.check_metric(metric, "--metric")

    facts = identity(replace(config, refit=False)), data.fingerprint, sorted(space.items()), metric
    key = hashlib.sha256(repr(facts).encode()).hexdigest()[:10]
    folder = out or OUTPUTS / "tune" / f"{run_name(config.dataset, config.model_name)}-{key}"
    return Tuning(Study(folder, key, space, metric), lambda x: compose([*fixed, *as_words(x)]), tries_default)


def _check_same_rows(space: Space) -> None:
    for key in {"dataset", *(f"dataset.{name}" for name in OF_THE_ROWS)}.intersection(space):
        raise VotenError(f"{key} changes the validation rows, so its trials cannot be compared. Give it one value.")


def way_of_learning(config: Config) -> str:
    model = config.model
    if not isinstance(model, ModelConfig):
        return model.kind if model else "images"
    if model.networks != ["layered"]:
        return "glass" if model.networks[0] == "glass" else "dense"
    return "direct" if model.engine == "direct" else model.curves


@contextmanager
def opened(study: Study) -> Iterator[None]:
    if not (study.folder / STUDY).exists():
        check_free(study.folder)
    study.folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(study.folder / LOCK, blocking=False):
            study.open()
            yield
    except filelock.Timeout:
        raise VotenError(f"Another process is working on {study.folder}.") from None


def search(tuning: Tuning, budget: Budget, launcher: Launcher, at_once: int, progress: Progress) -> list[str]:
    """Add trials to the study until the budget is spent. Returns what went wrong with those that failed."""
    study, started = tuning.study, time.monotonic()
    running: dict[Future[tuple[float, float]], Values] = {}
    failed: list[Values] = []
    errors: list[str] = []

    def next_values() -> Values | None:
        unscored = [*running.values(), *failed]
        minutes = (time.monotonic() - started) / 60
        if len(study.trials) + len(unscored) >= budget.trials or (minutes >= budget.minutes and study.trials):
            return None
        if len(failed) >= FIRST_FAILURES and not study.trials:
            return None
        if tuning.tries_default and {} not in [*unscored, *(trial.values for trial in study.trials)]:
            return {}
        return study.suggest(unscored, seed)

    seed = tuning.compose({}).seed
    with ThreadPoolExecutor(at_once) as pool:
        try:
            while True:
                while len(running) < at_once and (values := next_values()) is not None:
                    name = f"trial-{len(study.trials) + len(running) + len(failed) + 1}"
                    running[pool.submit(_score, tuning, values, name, launcher)] = values
                if not running:
                    break
                spent = max(len(study.trials) / budget.trials, (time.monotonic() - started) / 60 / budget.minutes)
                progress.update("Trials", min(spent, 1), 1, f"{len(study.trials)} finished")
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    values = running.pop(future)
                    try:
                        study.add(values, *future.result())
                        progress.notice(_news(study))
                    except VotenError as error:
                        failed.append(values)
                        errors.append(f"{' '.join(as_words(values))}: {error}".removeprefix(": "))
                        progress.notice(f"A trial failed. {errors[-1]}")
        except KeyboardInterrupt:
            launcher.stop()
            raise KeyboardInterrupt("Run the same command again to go on.") from None
    if not study.trials:
        raise VotenError(f"No trial finished. {errors[0]}")
    progress.update("Trials", 1, 1, f"{len(study.trials)} finished")
    return errors


def _score(tuning: Tuning, values: Values, name: str, launcher: Launcher) -> tuple[float, float]:
    """The validation score, and the seconds of the fit."""
    study, folder = tuning.study, tuning.study.folder / RECORDS / name
    shutil.rmtree(folder, ignore_errors=True)  # a killed study leaves its trials' runs
    try:
        if error := run_job(replace(glass_alone(tuning.compose(values)), refit=False), folder, study.folder, launcher):
            raise VotenError(error)
        metrics = StoredRun(folder).json("metrics.json")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if metrics["valid"].get(study.metric) is None:
        raise VotenError(f"The validation rows give no {METRIC_NAMES[study.metric]}. Choose another --metric.")
    return metrics["valid"][study.metric], metrics["seconds"]["fit"]


def _news(study: Study) -> str:
    last, best = (score_text(study.metric, x.score) for x in (study.trials[-1], study.ranked()[0]))
    return f"Trial {len(study.trials)}: validation {METRIC_NAMES[study.metric]} {last}; the best is {best}."


def conclude(tuning: Tuning, progress: Progress = SILENT) -> tuple[BaseRun, dict[str, Path]]:
    """Write the trials, and train the best one's settings as a run. Its test rows are the first to be looked at."""
    study, best = tuning.study, tuning.study.ranked()[0]
    files = {"config": study.folder / "best.yaml", "output": study.folder / "trials.csv"}
    files["figure"] = study.folder / "trials.png"
    lines = [{"trial": x.number, study.metric: x.score, "fit_seconds": x.seconds, **x.values} for x in study.trials]
    trials = pd.DataFrame(lines, columns=["trial", study.metric, "fit_seconds", *study.space])
    write_table(files["output"], [trials], progress)

    config = tuning.compose(best.values)
    folder = study.folder / f"trial-{best.number}{'-refit' if config.refit else ''}"
    if not (folder / MANIFEST).exists():
        run = train.train(config, folder, progress)
    else:
        run = open_run(folder) if StoredRun(folder).manifest.finished else train.resume(folder, progress)
    write_bytes(files["config"], (folder / CONFIG).read_bytes())
    draw_trials(trials, study.space, study.metric, run.title, files["figure"])
    return run, files
