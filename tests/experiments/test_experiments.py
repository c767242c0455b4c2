"""Sweeps, comparisons, experiments, and training in several processes."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import pandas as pd
import pytest
import torch

from builders import mixed_frame
from voten.config.composer import compose_config
from voten.config.presets import options_of
from voten.config.schema import flattened
from voten.config.words import expand_sweep
from voten.data.files.markup import latex, markdown
from voten.data.published.cache import built_once
from voten.experiments import launchers
from voten.experiments.reproduce import read_experiment
from voten.experiments.sweep import run_job
from voten.runs.opening import open_run


def test_hydras_sweep_grammar():
    assert expand_sweep(["seed=range(1,5,2)", "model.hidden=[],[4,4]", "dataset.path=a, b"]) == [
        [f"seed={seed}", f"model.hidden={hidden}", "dataset.path=a, b"] for seed in (1, 3) for hidden in ("[]", "[4,4]")
    ]
    assert expand_sweep(["structure=glob(l1*)"]) == [["structure=l1"], ["structure=l1_plus"]]


def test_jobs_run_side_by_side_and_a_failed_one_stops_no_other(voten):
    words = ["sweep", "dataset=CT,cancer,canser", "model=tree", "--jobs", 2]
    done = json.loads(voten(*words, "--json", code=1).out)
    assert [job["status"] for job in done["jobs"]] == ["failed", "finished", "failed"]
    assert "covtype.data.gz" in done["jobs"][0]["error"]
    assert "Did you mean 'cancer'" in done["jobs"][2]["error"]
    assert voten.json("evaluate")["run"] == done["jobs"][1]["run"]
    assert "Did you mean 'seed'" in voten.refuses("sweep", "sed=1,2")


def test_side_by_side_jobs_divide_the_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    launchers.Local(3).run([sys.executable, "-c", "import os; print(os.environ['OMP_NUM_THREADS'])"], Path("log"))
    assert Path("log").read_text().strip() == "2"


def test_a_sweep_skips_what_has_finished_and_redoes_it_for_a_changed_file(voten, in_process):
    mixed_frame(100).to_csv("rows.csv", index=False)
    words = ["sweep", "rows.csv", "--target", "label", "model.engine=table", "train.epochs=1"]
    assert voten.json(*words, "seed=0,0")["finished"] == 2
    assert [job["status"] for job in voten.json(*words, "seed=0,1")["jobs"]] == ["skipped", "finished"]
    mixed_frame(120).to_csv("rows.csv", index=False)
    assert voten.json(*words, "seed=0")["finished"] == 1
    assert len(voten.json("runs")["runs"]) == 3


def test_a_job_that_another_sweep_finishes_first_has_not_failed(voten, in_process, monkeypatch):
    def overtaken(*job):
        assert not run_job(*job)
        return run_job(*job)

    monkeypatch.setattr("voten.experiments.sweep.run_job", overtaken)
    assert voten.json("sweep", "model=tree")["finished"] == 1


def test_a_sweep_goes_on_with_a_job_that_was_cut_off(voten, in_process, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("voten.runs.base.BaseRun.finish", lambda run: sys.exit(9))
        assert "exit code 9" in voten("sweep", "train.epochs=1", code=1).out
    assert voten.json("sweep", "train.epochs=1")["finished"] == 1
    assert [run["status"] for run in voten.json("runs")["runs"]] == ["finished"]


def test_submitit_runs_a_job_and_returns_its_exit_code():
    launcher = launchers.Slurm(Path(), {"cpus_per_task": 1}, cluster="local")
    assert launcher.run([sys.executable, "-c", "print('hello'); exit(3)"], Path("log")) == 3
    assert Path("log").read_text().strip() == "hello"


def test_stopping_cancels_the_jobs_that_were_submitted():
    launcher = launchers.Slurm(Path(), {}, cluster="local")
    launcher.stop()
    assert launcher.run([sys.executable, "-c", "import time; time.sleep(20)"], Path("log")) == 130


def test_a_cache_is_built_once_however_many_ask():
    def build(folder):
        builds.append((folder / "file").write_text("whole"))

    builds = []
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: (built_once(Path("cache/x"), build) / "file").read_text(), range(8)))
    assert (len(builds), set(texts)) == (1, {"whole"})


def test_compare_gives_the_mean_and_spread_over_seeds(voten, in_process):
    jobs = voten.json("sweep", "model=forest", "model.trees=2,3", "seed=0,1,2")["jobs"]
    scores = pd.Series([voten.json("evaluate", job["run"])["test"]["auc"] for job in jobs[:3]])
    done = voten.json("compare", "--output", "t.md", "--output", "t.csv", "--output", "t.tex")
    assert {row["settings"]: row["seeds"] for row in done["rows"]} == {"model.trees=2": 3, "model.trees=3": 3}
    line = pd.read_csv("t.csv", index_col="settings").loc["model.trees=2"]
    assert line[["auc", "auc_spread"]].tolist() == pytest.approx([scores.mean(), scores.std()])
    assert f"{scores.mean():.4f} ± {scores.std():.4f}" in Path("t.md").read_text()
    assert rf"{scores.mean():.4f} $\pm$" in Path("t.tex").read_text()
    assert Path("t.png").is_file()


def test_names_stay_text_in_markdown_and_latex():
    frame = pd.DataFrame({"a_b": ["<b>|50% $x$"]})
    assert markdown(frame).splitlines() == ["| a_b |", "|---|", r"| \<b\>\|50% \$x\$ |"]
    assert r"\textless{}b\textgreater{}\textbar{}50\% \$x\$ \\" in latex(frame)


@pytest.mark.parametrize("name", options_of("experiment"))
def test_every_job_of_an_experiment_gets_the_settings_that_it_names(name):
    jobs = (job for words in read_experiment(name).sweeps for job in expand_sweep(words))
    for job in (job for job in jobs if not {"seed=1", "seed=2"} & set(job)):
        found = dict(flattened(asdict(compose_config(job))))
        for key, _, value in (word.partition("=") for word in job):
            assert str(found.get(key, found.get(f"{key}.name"))) == value, job


def test_an_experiment_skips_absent_data_and_shares_pretraining(voten, in_process):
    done = voten.json("reproduce", "cnn", "--quick", "train.epochs=2", "dataset.max_rows=300")
    assert done["absent"] == ["mnist"]
    assert [row["structure"] for row in done["rows"]] == ["unrestricted", "block", "l1", "l1_plus"]
    assert all(Path(file).is_file() for file in done["files"])
    first, *others = voten.json("runs")["runs"]
    assert {run["parent"] for run in others} == {str(Path(first["run"]).resolve())}
    assert "data is absent" in voten.refuses("reproduce", "rnn", "dataset=mnist_mosaic")


def test_the_pruning_experiment_prunes(voten, in_process):
    done = voten.json("reproduce", "pruning", "--quick")
    assert [row["model"] for row in done["rows"]] == ["voten", "mlp", "voten_pruned"]
    assert str(Path("outputs/pruning-quick/pruning-cancer.png")) in done["files"]


def test_data_lists_what_is_present_and_prepares_it(voten):
    listed = {x["name"]: x["status"] for x in voten.json("data")["datasets"]}
    assert (listed["cancer"], listed["MR"], listed["cifar10"]) == ("built in", "absent", "absent")
    [made] = voten.json("data", "HG", "dataset.synthetic=true", "dataset.synthetic_rows=1100")["datasets"]
    assert (made["status"], made["rows"]) == ("synthetic", {"train": 1000, "valid": 50, "test": 50})
    assert "covtype.data.gz" in voten.refuses("data", "CT")


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface as Linux does")
def test_two_processes_write_one_run_with_the_weights_of_one_process(voten):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    words = ["train", "device=cpu", "train.epochs=2", "train.batch_size=73", "model.hidden=[4,3]", "model.curves=grids"]
    launch = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}", "-m", "voten.cli"]
    done = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch, *words, "--json"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    assert [run["run"] for run in voten.json("runs")["runs"]] == [json.loads(done.stdout)["run"]]
    shared, alone = open_run(json.loads(done.stdout)["run"]), open_run(voten.json(*words)["run"])
    rows = alone.sample["test"].values
    torch.testing.assert_close(shared.model.logits(rows), alone.model.logits(rows), atol=1e-3, rtol=1e-3)
    assert shared.history[-1]["train_loss"] == pytest.approx(alone.history[-1]["train_loss"], rel=1e-4)
