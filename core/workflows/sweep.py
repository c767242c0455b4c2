"""Many trainings, each in a process of its own. What has finished is skipped, and what was cut off goes on."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from voten.config import Config
from voten.errors import VotenError
from voten.files import write_text
from voten.progress import Progress
from voten.runs.manifest import MANIFEST, read_config, read_manifest, run_folders

RECORDS = "jobs"  # the subfolder for each job's settings and log


@dataclass
class Job:
    settings: list[str]
    config: Config | None = None
    status: Literal["waiting", "finished", "skipped", "failed"] = "waiting"
    run: Path | None = None
    error: str = ""


Launcher = Callable[
    [list[str], Path], int
]  # runs a command to its end, with its output in a log; returns its exit code


def essentials(config: Config) -> dict[str, Any]:
    """The settings that decide what a run becomes."""
    values = asdict(config)
    if getattr(config.model, "name", None) == "voten_auto":  # the data decides all that the user did not
        for section in ("model", "train"):
            values[section] = {
                x: y for x, y in values[section].items() if x == "name" or f"{section}.{x}" in config.overrides
            }
    del values["overrides"], values["device"]
    (values["structure"] or {}).pop("start_from", None)  # sharing a pre-training does not change it
    for key in ("files", "paper", "structures", "system_path", "verify"):
        del values["dataset"][key]
    for holder, key in [(values["dataset"], "path"), (values["dataset"]["table"] or {}, "test_path")]:
        if holder.get(key):
            holder[key] = str(Path(holder[key]).expanduser().resolve())
    return values


def _identity(config: Config) -> str:
    return hashlib.sha256(json.dumps(essentials(config), sort_keys=True).encode()).hexdigest()[:10]


def sweep(jobs: Sequence[Job], root: Path, launch: Launcher, at_once: int, progress: Progress) -> None:
    """Bring each job to `finished`, `skipped` or `failed`. The runs go under `root`."""
    known = {}
    for folder in run_folders(root):
        with suppress(VotenError):
            if (manifest := read_manifest(folder)).command == "train" and not _is_stale(folder):
                known[_identity(read_config(folder)), bool(manifest.finished)] = folder
    twins: dict[Path, list[Job]] = {}
    for job in jobs:
        if job.config:
            key, dataset = _identity(job.config), job.config.dataset
            model = getattr(job.config.model or job.config.structure, "name", "")
            name = f"{dataset.name}{'-synthetic' * dataset.synthetic}-{model}-seed{job.config.seed}-{key}"
            job.run = known.get((key, True)) or known.get((key, False)) or _unused(root / name)
            if (key, True) in known:
                job.status = "skipped"
            else:
                twins.setdefault(job.run, []).append(job)

    with ThreadPoolExecutor(at_once) as pool:
        running = {pool.submit(_run, same[0], root, launch): same for same in twins.values()}
        progress.update("Jobs", 0, len(running))
        try:
            for done, future in enumerate(as_completed(running), 1):
                for job in running[future]:
                    job.error = future.result()
                    job.status = "failed" if job.error else "finished"
                progress.notice(f"[{done}/{len(running)}] {job.status}: {' '.join(job.settings)}")
                progress.update("Jobs", done, len(running))
        except KeyboardInterrupt:
            pool.shutdown(cancel_futures=True)
            raise KeyboardInterrupt("Run the same command again to go on.") from None


def _is_stale(folder: Path) -> bool:
    """Whether the user's own table has changed since the run began."""
    dataset, began = read_config(folder).dataset, datetime.fromisoformat(read_manifest(folder).started).timestamp()
    return any(path.exists() and path.stat().st_mtime > began for path in map(Path, dataset.own_files))


def _unused(folder: Path) -> Path:
    return _unused(folder.with_name(f"{folder.name}+")) if (folder / MANIFEST).exists() else folder


def _run(job: Job, root: Path, launch: Launcher) -> str:
    """Returns what went wrong, if anything."""
    assert job.config
    assert job.run
    settings, log = (root / RECORDS / f"{job.run.name}.{suffix}" for suffix in ("json", "log"))
    write_text(settings, json.dumps(asdict(job.config)))
    code = launch([sys.executable, "-P", "-m", "voten.cli.job", str(settings), str(job.run)], log)
    if not code:
        return ""
    lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
    return f"{lines[-1].removeprefix('Error: ') if lines else 'No output.'} (exit code {code}; see {log})"


def run_logged(command: list[str], log: Path, threads: int | None = None) -> int:
    limits = dict.fromkeys(["OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "MKL_NUM_THREADS"], str(threads)) if threads else {}
    with log.open("wb") as file:
        return subprocess.call(command, stdout=file, stderr=subprocess.STDOUT, env=os.environ | limits)


def local_launcher(at_once: int) -> Launcher:
    """Jobs that run side by side share out the cores, or the threads that OMP_NUM_THREADS allows."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    threads = max(1, (int(allowed) if allowed.isdigit() else cores) // at_once)
    return lambda command, log: run_logged(command, log, threads)


def slurm_launcher(root: Path, options: dict[str, Any], cluster: str = "slurm") -> Launcher:
    """`options` are submitit's, such as `cpus_per_task` or `slurm_partition`."""
    try:
        import submitit
    except ImportError as error:
        raise VotenError(
            "--launcher slurm needs submitit. Install voten with its extra: pip install '.[slurm]'"
        ) from error
    try:
        executor = submitit.AutoExecutor(root / RECORDS / "submitit", cluster)
        executor.update_parameters(**{"name": "voten", "timeout_min": 24 * 60, **options})
    except (RuntimeError, NameError, AssertionError, ValueError) as error:
        raise VotenError(f"Cannot use Slurm: {' '.join(str(error).split())[:400]}") from error

    def launch(command: list[str], log: Path) -> int:
        try:
            return int(executor.submit(run_logged, command, log, options.get("cpus_per_task")).result())
        except submitit.core.utils.UncompletedJobError as error:
            with log.open("a") as file:
                file.write(f"\nSlurm: {' '.join(str(error).split())[:400]}\n")
            return 1

    return launch
