"""Many trainings, each in a process of its own. What has finished is skipped, and what was cut off goes on."""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from voten.config.schema import Config, flattened
from voten.config.sizing import tell_of_layers
from voten.config.words import expand_sweep
from voten.errors import VotenError
from voten.experiments.launchers import RECORDS, Launcher
from voten.files import write_text
from voten.integrity import MANIFEST
from voten.progress import Progress
from voten.runs.manifest import Manifest, run_name
from voten.runs.stored import StoredRun, run_folders


@dataclass
class Job:
    settings: list[str]
    config: Config | None = None
    status: Literal["waiting", "finished", "skipped", "failed"] = "waiting"
    run: Path | None = None
    error: str = ""


def make_jobs(words: list[str], compose: Callable[[list[str]], Config], config_dir: Path | None = None) -> list[Job]:
    """Settings that do not fit fail their own job. If no job's do, that is a mistake in the command."""
    jobs = [Job(settings) for settings in expand_sweep(words, config_dir)]
    for job in jobs:
        try:
            job.config = compose(job.settings)
        except VotenError as error:
            job.status, job.error = "failed", str(error)
    if not any(job.config for job in jobs):
        raise VotenError(jobs[0].error)
    return jobs


def finished_runs(jobs: Sequence[Job]) -> list[Path]:
    return list(dict.fromkeys(job.run for job in jobs if job.run and job.status != "failed"))


def essentials(config: Config, *, settled: bool = False) -> dict[str, Any]:
    """The settings that decide what a run becomes. With `settled`, those too that the data's size has decided."""
    values = asdict(config)
    if config.sizes and not settled:
        own = tuple(f"{key}." for key in ["model.name", *config.overrides] if key != "model")
        settings = flattened({section: values.pop(section) for section in ("model", "train")})
        values |= {key: x for key, x in settings if f"{key}.".startswith(own)}
    del values["overrides"], values["device"]
    (values["structure"] or {}).pop("start_from", None)  # sharing a pre-training does not change it
    (values.get("model") or {}).pop("sizes", None)  # they do not apply, or have been applied
    if config.dataset.images and config.dataset.images.range == "auto":  # the files decide
        values["dataset"]["images"]["range"] = None
    for key in ("files", "archives", "paper", "structures", "system_path", "verify"):
        del values["dataset"][key]
    for holder, key in [(values["dataset"], "path"), (values["dataset"]["table"] or {}, "test_path")]:
        if holder.get(key):
            holder[key] = str(Path(holder[key]).expanduser().resolve())
    return values


def identity(config: Config) -> str:
    return hashlib.sha256(json.dumps(essentials(config), sort_keys=True).encode()).hexdigest()[:10]


def sweep(
    jobs: Sequence[Job], root: Path, launcher: Launcher, at_once: int, progress: Progress, trackers: Sequence[str] = ()
) -> None:
    """Bring each job to `finished`, `skipped` or `failed`. The runs go under `root`."""
    tell_of_layers([job.config for job in jobs if job.config], progress)
    known = {}
    for folder in run_folders(root):
        with suppress(VotenError):
            stored = StoredRun(folder)
            manifest, config = stored.manifest, stored.config
            if manifest.command == "train" and not _is_stale(manifest, config):
                known[identity(config), bool(manifest.finished)] = folder
    twins: dict[Path, list[Job]] = {}
    for job in jobs:
        if job.config:
            key = identity(job.config)
            dataset = job.config.dataset
            fold = f"-fold{dataset.fold}" if dataset.folds else ""
            name = f"{run_name(dataset, job.config.model_name)}{fold}-seed{job.config.seed}-{key}"
            job.run = known.get((key, True)) or known.get((key, False)) or _unused(root / name)
            if (key, True) in known:
                job.status = "skipped"
            else:
                twins.setdefault(job.run, []).append(job)

    with ThreadPoolExecutor(at_once) as pool:
        running = {
            pool.submit(run_job, same[0].config, folder, root, launcher, trackers): same
            for folder, same in twins.items()
            if same[0].config
        }
        progress.update("Jobs", 0, len(running))
        try:
            for done, future in enumerate(as_completed(running), 1):
                for job in running[future]:
                    job.error = future.result()
                    job.status = "failed" if job.error else "finished"
                progress.notice(f"[{done}/{len(running)}] {job.status}: {_told_apart(job, jobs)}")
                progress.update("Jobs", done, len(running))
        except KeyboardInterrupt:
            pool.shutdown(wait=False, cancel_futures=True)
            launcher.stop()
            raise KeyboardInterrupt("Run the same command again to go on.") from None


def _told_apart(job: Job, jobs: Sequence[Job]) -> str:
    own = [word for word in job.settings if not all(word in other.settings for other in jobs)]
    return " ".join(own or job.settings)


def _is_stale(manifest: Manifest, config: Config) -> bool:
    """Whether the user's own table has changed since the run began."""
    began = datetime.fromisoformat(manifest.started).timestamp()
    return any(path.exists() and path.stat().st_mtime > began for path in map(Path, config.dataset.own_files))


def _unused(folder: Path) -> Path:
    return _unused(folder.with_name(f"{folder.name}+")) if (folder / MANIFEST).exists() else folder


def run_job(config: Config, folder: Path, root: Path, launcher: Launcher, trackers: Sequence[str] = ()) -> str:
    """Train in `folder`, with the job's records under `root`. Returns what went wrong, if anything."""
    with suppress(VotenError):
        if StoredRun(folder).manifest.finished:  # by another sweep, while this job waited
            return ""
    settings, log = (root / RECORDS / f"{folder.name}.{suffix}" for suffix in ("json", "log"))
    write_text(settings, json.dumps(asdict(config)))
    worker = [sys.executable, "-P", "-m", "voten.experiments.worker"]
    code = launcher.run([*worker, str(settings), str(folder), *trackers], log)
    if not code:
        return ""
    lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
    return f"{lines[-1].removeprefix('Error: ') if lines else 'No output.'} (exit code {code}; see {log})"
