from dataclasses import replace

import pytest

from builders import QUICK, loans
from voten import VotenClassifier
from voten.config.composer import compose_config
from voten.config.ignored import ignored_settings
from voten.config.sizing import glass_alone, sized


def on_a_table(*words, rows=1000):
    return sized(compose_config(["dataset=table", *words]), rows, 1)


@pytest.mark.parametrize("model", ["voten_auto", "voten_glass", "voten_tuned"])
@pytest.mark.parametrize(
    ("word", "change"),
    [
        ("train.learning_rate=0.004", {"learning_rate": 0.004}),
        ("train.weight_decay=0.3", {"weight_decay": 0.3}),
        ("train.batch_size=32", {"batch_size": 32}),
        ("model.feature_knots=9", {"feature_knots": 9}),
        ("model.legibility=0.01", {"channel_penalty": 0.01}),
    ],
)
def test_a_setting_of_learning_reaches_what_learns_and_leaves_the_kind_of_model(model, word, change):
    plain, config = on_a_table(f"model={model}").model, on_a_table(f"model={model}", word)
    assert config.model.networks == plain.networks != ["layered"]
    assert config.model.distilling.student == replace(plain.distilling.student, **change)
    if "feature_knots" in change:
        assert config.model.glass == replace(plain.glass, knots=9)
    else:
        assert config.model.distilling.bag == replace(plain.distilling.bag, **change)
    assert not ignored_settings(config)


@pytest.mark.parametrize(("rows", "made_up"), [(100, 8000), (1000, 40_000), (7000, 70_000), (10**6, 120_000)])
def test_an_epoch_is_a_pass_over_the_rows_that_each_learns_from(rows, made_up):
    distilling = on_a_table("train.epochs=3", "train.batch_size=100", rows=rows).model.distilling
    assert (100 * distilling.student.steps, 100 * distilling.bag.most_steps) == (3 * made_up, 3 * min(rows, 200_000))


@pytest.mark.parametrize("word", ["train.patience=3", "train.schedule=constant", "train.muon_rate=0.1"])
def test_any_other_setting_of_a_schedule_is_idle_and_leaves_the_kind_of_model(word):
    config = on_a_table(word)
    assert config.model.networks == ["glass", "dense"]
    assert ignored_settings(config) == {"the network is not layered": [word.partition("=")[0]]}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_estimator_with_its_own_rate_is_readable_and_its_teacher_learns_at_that_rate():
    frame = loans(300)
    X, y = frame.drop(columns="status"), frame.status
    settings = QUICK | {"model.distilling.boosters.members": 0}
    slow, fast = (VotenClassifier(learning_rate=x, settings=settings).fit(X, y).run_.metrics for x in (1e-6, 0.02))
    assert (slow["readable"], fast["readable"]) == (True, True)
    assert slow["teacher"]["valid"]["log_loss"] > fast["teacher"]["valid"]["log_loss"] + 0.05


def test_commands_say_when_a_setting_has_chosen_a_layered_network(voten, monkeypatch):
    loans(100).to_csv("loans.csv", index=False)
    words = ["train", "loans.csv", "--target", "status", "--dry-run"]
    assert "Only a layered network has model.hidden" in voten(*words, "model.hidden=[3]").err
    assert "layered" not in voten(*words, "train.epochs=3").err
    assert "layered" not in voten(*words, "model=voten", "model.hidden=[3]").err
    monkeypatch.setattr("voten.experiments.sweep.run_job", lambda *_: "Not run.")
    assert voten("sweep", *words[1:4], "model.hidden=[2],[3]", code=1).err.count("Only a layered network") == 1


@pytest.mark.parametrize(
    ("word", "networks"),
    [("train.epochs=3", ["glass"]), ("model.hidden=[3]", ["layered"]), ("model=voten_tuned", ["dense", "layered"])],
)
def test_a_trial_of_a_glass_network_cannot_fall_back_on_another(word, networks):
    assert sized(glass_alone(compose_config(["dataset=table", word])), 60_000, 1).model.networks == networks
