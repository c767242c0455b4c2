import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import typer
from sklearn import metrics as peer

from builders import mixed_frame
from voten.cli.main import app


def test_train_evaluate_and_runs_keep_the_contract(voten):
    trained = voten.json("train")
    assert trained["synthetic"] is False
    assert trained["rows"] == {"train": 364, "valid": 91, "test": 114}
    assert set(trained["test"]) == {"accuracy", "auc", "ap", "log_loss"}
    assert trained["test"]["auc"] > 0.98
    assert trained["parameters"] > 0 < trained["seconds"]["fit"]
    assert voten.json("evaluate")["test"] == trained["test"]
    assert voten.json("runs")["runs"][0]["test"] == trained["test"]
    assert f"{trained['test']['auc']:.4f}" in voten("runs").out


def test_without_a_run_the_newest_finished_one_is_used_and_named(voten):
    assert "voten train" in voten.refuses("evaluate")
    voten("train", "train.epochs=1", "--out", "outputs/z")
    voten("train", "train.epochs=1", "--out", "outputs/a")
    voten.refuses("train", "train.learning_rate=1e30")
    assert "newest run, outputs/a" in voten("evaluate").err
    assert "Did you mean 'outputs/z'" in voten.refuses("evaluate", "output/z")


def test_predict_writes_one_line_per_row_and_evaluate_scores_the_same(voten, mixed_run):
    frame = mixed_frame(200, seed=1)
    frame[frame.columns[::-1]].to_csv("new rows.csv", index=False)
    voten("predict", mixed_run.path, "--input", "new rows.csv", "--output", "out.csv", "--verbatim")
    found = pd.read_csv("out.csv")
    assert list(found) == ["prediction", "p_=low", "p_mid/dle", "p_top"]
    assert (found.prediction == frame.label).mean() > 0.75
    result = voten.json("evaluate", mixed_run.path, "--input", "new rows.csv")
    assert result["test"]["accuracy"] == (found.prediction == frame.label).mean()
    assert result["test"]["auc"] == pytest.approx(peer.roc_auc_score(frame.label, found.iloc[:, 1:], multi_class="ovr"))
    assert result["synthetic"] is True
    assert "(synthetic)" in voten("evaluate", mixed_run.path).out


def test_evaluate_names_unknown_labels_and_counts_absent_ones(voten, mixed_run):
    mixed_frame(4).assign(label=["top", None, "top", "top"]).to_csv("rows.csv")
    assert "1 rows have no label" in voten("evaluate", mixed_run.path, "--input", "rows.csv").err
    assert voten.json("evaluate", mixed_run.path, "--input", "rows.csv")["test"]["auc"] is None
    mixed_frame(4).assign(label="tip").to_csv("rows.csv")
    assert "Did you mean 'top'" in voten.refuses("evaluate", mixed_run.path, "--input", "rows.csv")


def test_nothing_is_overwritten(voten, mixed_run):
    mixed_frame(5).to_csv("rows.csv")
    assert "is the input" in voten.refuses("predict", mixed_run.path, "--input", "rows.csv", "--output", "./rows.csv")
    assert "not an empty folder" in voten.refuses("train", "--out", mixed_run.path)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.epoch=3", "Did you mean 'train.epochs'"),
        ("epochs=3", "Did you mean 'train.epochs'"),
        ("datset=CT", "Did you mean 'dataset'"),
        ("dataset=ct", "Did you mean 'CT'"),
        ("model=voten_minsu", "Did you mean 'voten_minus'"),
        ("model.engine=tabel", "Did you mean 'table'"),
        ("device=cdua", "Did you mean 'cuda'"),
        ("device=cuda:99", "no device"),
        ("train.epochs=many", "'train.epochs'. Input should be a valid integer"),
        ("train.epochs=0", "greater than 0"),
        ("model.hidden=[4,0]", "model.hidden.1"),
        ("+train.extra=1", "Unknown key 'train.extra'"),
        ("~sed", "Did you mean 'seed'"),
        ("seed=1,2", "several values"),
        ("CT", "key=value"),
        ("dataset=CT", "covtype.data.gz at "),
        ("dataset=HG_small", "head -n 51233"),
    ],
)
def test_a_mistake_in_the_settings_is_refused_with_the_remedy(voten, setting, message):
    assert message in voten.refuses("train", setting)
    assert not Path("outputs").exists()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-c", "from voten.cli.main import main; main()", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "train" in result.stdout
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pandas", "hydra", "pydantic"}


def test_the_help_lists_every_command_under_a_purpose_and_names_no_python_type(voten):
    purposes = voten("--help").out.partition("Train a model:")[2]
    commands = re.findall(r"(?m)^  ([a-z-]+)  ", purposes)
    assert sorted(commands) == sorted(typer.main.get_command(app).commands)
    for command in commands:
        assert not re.search(r"<(list|path|str|int|float)", voten(command, "--help").out), command


def test_scores_on_rows_that_a_refit_has_learned_from_get_a_notice(voten):
    voten("train", "train.epochs=2", "--refit", "--out", "published")  # its test rows stay test rows
    assert "flatter" not in voten("evaluate", "published").err
    mixed_frame(100).to_csv("rows.csv", index=False)
    voten("train", "rows.csv", "--target", "label", "model.engine=table", "train.epochs=2", "--refit", "--out", "own")
    assert "flatter" in voten("evaluate", "own").err
    assert "flatter" in voten("evaluate", voten.json("prune", "own")["run"]).err
