"""Searching for settings."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from builders import mixed_frame
from voten.config.composer import compose_config
from voten.config.ignored import ignored_settings
from voten.config.presets import options_of, read_conf
from voten.config.sizing import sized
from voten.config.words import Span, split_space
from voten.experiments.study import Study, as_words
from voten.experiments.tuning import way_of_learning
from voten.runs.opening import open_run


def test_hydras_grammar_gives_the_space():
    words = ["a=1", "b=x,[1,2]", "c=range(2,9,3)", "d=tag(log,interval(0.1,10))", "e=int(interval(1,4))"]
    assert split_space(words) == (
        ["a=1"],
        {"b": ["x", "[1,2]"], "c": Span(2, 8, 3, False), "d": Span(0.1, 10, None, True), "e": Span(1, 4, 1, False)},
    )


@pytest.mark.parametrize(
    "words",
    [
        *(["dataset=table", f"model={name}"] for name in options_of("model")),
        ["dataset=CT", "model=voten_tuned"],
        ["dataset=digits"],
        ["dataset=digits_mosaic"],
    ],
    ids=" ".join,
)
def test_each_models_space_holds_only_settings_that_act_on_it(words):
    untuned = sized(compose_config(words), 3000, 1)
    study = Study(Path(), "", split_space(read_conf("spaces.yaml")[way_of_learning(untuned)])[1], "auc")
    tuned = sized(compose_config([*words, *as_words(study.suggest([], 0))]), 3000, 1)
    assert (ignored_settings(tuned), way_of_learning(tuned)) == ({}, way_of_learning(untuned))


@pytest.mark.parametrize(("metric", "sign"), [("log_loss", 1), ("auc", -1)])
def test_later_trials_gather_at_the_optimum(metric, sign):
    study = Study(Path(), "", {"x": Span(0, 10, None, False)}, metric)
    for _ in range(30):
        values = study.suggest([], 0)
        study.add(values, sign * abs(values["x"] - 7), 0)
    assert study.ranked()[0].values["x"] == pytest.approx(7, abs=0.2)
    assert pd.Series([abs(trial.score) for trial in study.trials[-10:]]).median() < 1.2  # at random, 2.5


def test_a_study_resumes_and_ends_with_a_run_and_a_config_that_repeats_it(voten, in_process):
    first = voten.json("tune", "model=tree", "--trials", 3)
    done = voten.json("tune", "model=tree", "--trials", 5)
    assert done["trials"][:3] == first["trials"]
    assert [len(trial["values"]) for trial in done["trials"]] == [0, 2, 2, 2, 2]
    assert done["valid"]["log_loss"] == done["best"]["score"] == min(trial["score"] for trial in done["trials"])
    assert {run["run"] for run in voten.json("runs")["runs"]} == {first["run"], done["run"]}
    assert voten.json("train", "--config", done["config"])["test"] == done["test"]
    assert len(pd.read_csv(done["output"])) == 5
    assert len(voten.json("tune", "model=tree", "--minutes", 0.001, "--out", "timed")["trials"]) < 5
    assert "holds a study of other" in voten.refuses("tune", "model=tree", "--metric", "auc", "--out", "timed")


def test_the_test_rows_change_no_trial_and_a_small_space_is_tried_once(voten, in_process):
    mixed_frame(150).to_csv("rows.csv", index=False)
    studies = []
    for order in (1, -1):
        test = mixed_frame(60)
        test.assign(label=test.label.to_numpy()[::order]).to_csv("test.csv", index=False)
        words = ["rows.csv", "--target", "label", "--test", "test.csv", "model=tree", "model.depth=1,2,3"]
        studies.append(voten.json("tune", *words, "--refit"))
    before, after = ([(x["values"]["model.depth"], x["score"]) for x in study["trials"]] for study in studies)
    assert (before, sorted(dict(before))) == (after, ["1", "2", "3"])
    assert studies[0]["test"] != studies[1]["test"]
    assert open_run(studies[0]["run"]).metrics["refit"]["rows"] == 150


def test_trials_run_side_by_side_and_a_failed_one_stops_no_other(voten):
    done = voten.json("tune", "model=tree", "model.least_leaf_rows=5,0,9", "--jobs", 2)
    assert sorted(trial["values"]["model.least_leaf_rows"] for trial in done["trials"]) == ["5", "9"]
    assert ["Bad value 0" in error for error in done["failed"]] == [True]
    assert json.loads(Path(done["config"]).with_name("study.json").read_text())["trials"] == done["trials"]


def test_mistakes_are_refused_before_any_trial(voten, monkeypatch):
    assert "Did you mean 'train.epochs'" in voten.refuses("tune", "train.epoch=1,2")
    assert "changes the validation rows" in voten.refuses("tune", "dataset.split_seed=1,2")
    assert "must start above 0" in voten.refuses("tune", "model.noise=tag(log,interval(0,1))")
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "pip install 'voten[tune]'" in voten.refuses("tune")
    assert not Path("outputs").exists()
