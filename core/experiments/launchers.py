"""Where a sweep's jobs run: on this machine, or through Slurm."""

import logging
import os
import signal
import subprocess
import threading
from pathlib import Path
from typing import Any, Protocol

from voten.errors import VotenError, from_extra

RECORDS = "jobs"  # the subfolder for each job's settings and log
POLL_SECONDS = 1
# In any other state of Slurm's, such as SUSPENDED or PREEMPTED, a job may yet run.
ENDED = (
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "REVOKED",
    "TIMEOUT",
)


class Launcher(Protocol):
    def run(self, command: list[str], log: Path) -> int:
        """Run a command to its end, with its output in `log`, and return its exit code."""

    def stop(self) -> None:
        """End the commands that are running, after Ctrl-C."""


def run_logged(command: list[str], log: Path, threads: int | None = None) -> int:
    limits = dict.fromkeys(["OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "MKL_NUM_THREADS"], str(threads)) if threads else {}
    with log.open("wb") as file:
        return subprocess.call(command, stdout=file, stderr=subprocess.STDOUT, env=os.environ | limits)


class Local:
    """Jobs that run side by side share out the cores, or the threads that OMP_NUM_THREADS allows."""

    def __init__(self, at_once: int) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        allowed = os.environ.get("OMP_NUM_THREADS", "")
        self.threads = max(1, (int(allowed) if allowed.isdigit() else cores) // at_once)

    def run(self, command: list[str], log: Path) -> int:
        return run_logged(command, log, self.threads)

    def stop(self) -> None:
        """The terminal has sent Ctrl-C to the jobs too."""


class Slurm:
    """`options` are submitit's, such as `cpus_per_task` or `slurm_partition`."""

    def __init__(self, root: Path, options: dict[str, Any], cluster: str = "slurm") -> None:
        submitit = from_extra("submitit", "slurm", "To use --launcher slurm")
        logging.getLogger("submitit").setLevel(logging.ERROR)  # its warnings go to standard output
        try:
            self.executor = submitit.AutoExecutor(root / RECORDS / "submitit", cluster)
            self.executor.update_parameters(**{"name": "voten", "timeout_min": 24 * 60, **options})
        except (RuntimeError, NameError, AssertionError, ValueError) as error:
            raise VotenError(f"Cannot use Slurm: {_one_line(error)}") from error
        self.threads, self.stopped = options.get("cpus_per_task"), threading.Event()
        self.watcher = _watcher()

    def run(self, command: list[str], log: Path) -> int:
        from submitit.core.utils import UncompletedJobError

        job = None
        try:
            job = self.executor.submit(_run_on_node, command, log, self.threads)
            job.watcher = self.watcher
            while not job.done():
                if self.stopped.wait(POLL_SECONDS):
                    job.cancel(check=False)
                    return 130
            return int(job.result())
        except UncompletedJobError as error:
            if job:  # Slurm may have queued it again
                job.cancel(check=False)
            with log.open("a") as file:
                file.write(f"\nSlurm: {_one_line(error)}\n")
            return 1

    def stop(self) -> None:
        self.stopped.set()


def _watcher() -> Any:
    """submitit's own takes each state that it does not know for the end."""
    from submitit.slurm.slurm import SlurmInfoWatcher

    class Watcher(SlurmInfoWatcher):
        def is_done(self, job_id: str, mode: str = "standard") -> bool:
            return self.get_state(job_id, mode).upper().startswith(ENDED)

    return Watcher(delay_s=60)


def _run_on_node(command: list[str], log: Path, threads: int | None) -> int:
    """A preemption begins with SIGTERM. If the command died of it, a job that is queued again would count as failed."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    return run_logged(command, log, threads)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:400]
