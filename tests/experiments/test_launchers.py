"""Slurm, played by shell scripts."""

import os
import pickle
import sys
from pathlib import Path

import pytest
from submitit.core.core import Job

from voten.experiments import launchers

PROGRAMS = {
    "sbatch": "echo Submitted batch job 7",
    "srun": "true",
    "scancel": "touch cancelled",
    # Each call gives the next of the states. Once the job has completed, its result is there.
    "sacct": """state=$(head -n 1 states); tail -n +2 states > later; mv later states
        [ "$state" = COMPLETED ] && cp result jobs/submitit/7_0_result.pkl
        printf 'JobID|State|NodeList\\n7|%s|node1\\n' "$state" """,
}


@pytest.fixture
def run_through(monkeypatch, tmp_path):
    for name, text in PROGRAMS.items():
        Path(name).write_text(f"#!/bin/sh\n{text}\n")
        Path(name).chmod(0o755)
    Path("result").write_bytes(pickle.dumps(("success", 0)))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(launchers, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(Job, "_results_timeout_s", 0)

    def run(*states):
        Path("states").write_text("\n".join(states))
        launcher = launchers.Slurm(tmp_path, {})
        launcher.watcher._delay_s = 0
        return launcher.run(["true"], Path("log")), Path("cancelled").exists()

    return run


def test_a_job_is_waited_for_in_every_state_from_which_it_may_go_on(run_through):
    waiting = ["CONFIGURING", "SUSPENDED", "STOPPED", "PREEMPTED", "REQUEUED", "REQUEUE_HOLD", "RESIZING", "STAGE_OUT"]
    assert run_through(*waiting, "COMPLETED") == (0, False)


@pytest.mark.parametrize("end", ["CANCELLED by 1000", "NODE_FAIL", "OUT_OF_MEMORY"])
def test_a_job_that_dies_after_a_suspension_has_failed_and_is_not_left_in_the_queue(run_through, end):
    assert run_through("SUSPENDED", end) == (1, True)
    assert end in Path("log").read_text()


def test_a_command_outlives_the_signal_with_which_a_preemption_begins():
    launcher = launchers.Slurm(Path(), {}, cluster="local")
    assert launcher.run([sys.executable, "-c", "import signal; signal.raise_signal(signal.SIGTERM)"], Path("log")) == 0
