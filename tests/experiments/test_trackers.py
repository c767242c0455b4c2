"""MLflow and TensorBoard, read back from their own local stores."""

import os
import sys
from pathlib import Path

import pytest

from voten.experiments import trackers
from voten.runs.opening import open_run

BOTH = ["--track", "mlflow", "--track", "tensorboard"]


@pytest.fixture(autouse=True)
def store(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {x: value for x, value in os.environ.items() if not x.startswith("MLFLOW")})
    os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{tmp_path}/mlflow.db"


def test_both_hold_a_runs_epochs_and_scores_across_an_interruption(voten, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("voten.runs.base.BaseRun.finish", interrupt)
        voten("train", "train.epochs=3", "--out", "run", *BOTH, code=130)
    assert "failed" not in voten("train", "--resume", "run", *BOTH).err
    run = open_run("run")
    losses, auc = [epoch["loss"] for epoch in run.history], run.metrics["test"]["auc"]

    from mlflow import MlflowClient
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    client = MlflowClient()
    [kept] = client.search_runs([client.get_experiment_by_name("cancer").experiment_id])
    assert (kept.info.status, kept.data.params["train.epochs"], kept.data.metrics["test/auc"]) == ("FINISHED", "3", auc)
    history = client.get_metric_history(kept.info.run_id, "training/valid_loss")
    assert [(x.step, x.value) for x in history] == list(enumerate(losses, 1))
    board = EventAccumulator("run/tensorboard").Reload()
    assert [x.value for x in board.Scalars("training/valid_loss")] == pytest.approx(losses)
    assert [x.value for x in board.Scalars("test/auc")] == pytest.approx([auc])


def test_tracking_goes_on_beside_a_deleted_experiment(voten):
    from mlflow import MlflowClient

    client, words = MlflowClient(), ["train", "model=tree", "--track", "mlflow"]
    client.delete_experiment(client.create_experiment("cancer"))
    assert "failed" not in voten(*words).err + voten(*words).err
    assert client.get_experiment_by_name("cancer").lifecycle_stage == "deleted"
    runs = client.search_runs([client.get_experiment_by_name("cancer (2)").experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * 2


def test_a_tracker_that_fails_loses_neither_the_run_nor_the_other_tracker(voten, monkeypatch):
    os.environ["MLFLOW_TRACKING_URI"] = "nonsense://"
    done = voten("train", "train.epochs=2", "--out", "first", *BOTH)
    assert done.err.count("The tracker mlflow failed") == 1
    assert list(Path("first/tensorboard").iterdir())
    monkeypatch.setattr(trackers.TensorBoard, "log", lambda *_: 1 / 0)
    done = voten("train", "train.epochs=2", "--out", "second", "--track", "tensorboard")
    assert done.err.count("The tracker tensorboard failed") == 1
    assert open_run("second").metrics["test"] == open_run("first").metrics["test"]


def test_a_sweeps_jobs_are_tracked_and_an_absent_extra_is_named_first(voten, in_process, monkeypatch):
    [job] = voten.json("sweep", "model=tree", "--track", "tensorboard")["jobs"]
    assert list(Path(job["run"], "tensorboard").iterdir())
    monkeypatch.setitem(sys.modules, "mlflow", None)
    for command in ("train", "sweep"):
        assert "pip install 'voten[mlflow]'" in voten.refuses(command, "seed=1", "--track", "mlflow")
