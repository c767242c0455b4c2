"""One composer, for words and for Python's values."""

from dataclasses import replace

import hydra
import numpy as np
import pytest
from hydra.core.global_hydra import GlobalHydra
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine

from voten import VotenClassifier, VotenError
from voten.config.composer import compose_config
from voten.config.ignored import ignored_settings
from voten.config.presets import _composed
from voten.config.sizing import sized


def test_a_path_is_taken_as_typed():
    path = "my data, [1] (ü)/it's ${HOME}"
    assert compose_config([f"dataset.path={path}"]).dataset.path == path


@pytest.mark.parametrize(
    ("dataset", "minus", "full", "voter_network"),
    [
        ("CT", [32, 32], [64, 64], [32, 32, 32]),
        ("CI", [], [4, 4], [8, 64, 16]),
        ("HG_small", [8], [64, 64], [64, 96, 64]),
    ],
)
def test_models_take_the_published_structures(dataset, minus, full, voter_network):
    for name, hidden in [("voten", full), ("voten_minus", minus)]:
        model = compose_config([f"dataset={dataset}", f"model={name}"]).model
        assert (model.hidden, model.voter_network, model.legibility) == (hidden, voter_network, 0)


def test_a_name_only_names_a_variant():
    named, plain = (compose_config(["model=nam", *words]).model for words in (["model.name=mlp"], []))
    assert named == replace(plain, name="mlp")
    for values in ({"model.name": "nam"}, {"model": {"name": "nam"}}):
        with pytest.raises(VotenError, match="give model=nam"):
            compose_config(["dataset=CT"], values)


def test_an_estimator_builds_the_model_that_the_command_builds():
    X, y = load_wine(return_X_y=True)
    fitted = VotenClassifier(epochs=1, settings={"model": "nam"}).fit(X, y).run_.config
    command = compose_config(["dataset=table", "model=nam", "train.epochs=1"])
    assert (fitted.model, fitted.train) == (command.model, command.train)
    with pytest.raises(VotenError, match="Did you mean 'voten_tuned'"):
        VotenClassifier(settings={"model": "voten_tunde"}).fit(X, y)
    with pytest.raises(VotenError, match="lightgbm is not"):
        VotenClassifier(settings={"model": "lightgbm"}).fit(X, y)


@pytest.mark.parametrize("words", [["model=voten_tuned"], ["model=forest"], ["dataset=digits", "structure=block"]])
def test_a_variant_with_a_name_of_its_own_behaves_as_its_preset(words):
    group = words[-1].partition("=")[0]
    named, plain = (getattr(sized(compose_config(x), 5000, 1), group) for x in ([*words, f"{group}.name=mine"], words))
    assert named == replace(plain, name="mine")


def test_a_tuned_bag_gives_way_to_the_users_own_shape():
    tuned = ["dataset=CT", "model=voten_tuned"]
    assert compose_config(tuned).model.members == 6
    assert compose_config([*tuned, "model.hidden=[]"]).model.members == 1


def test_each_step_of_the_order_of_precedence():
    def epochs(*words, values=None):
        return sized(compose_config(["dataset=CT", *words], values), rows=20_000, outputs=7).train.epochs

    by_size = "model=voten_tuned", "model.sizes=[layered,accurate]"
    assert epochs() == 40  # the data set's, over config.yaml's 20
    assert epochs("model=nam") == 4  # the data set's for this model
    assert epochs(*by_size) == 15  # the size's, over the data set's 50
    assert epochs("model=nam", "train=paper") == epochs(*by_size, "train=paper") == 400
    assert epochs("train.epochs=3", *by_size, "train=paper") == 3
    assert epochs("train.epochs=3", values={"train.epochs": 2}) == 2
    mosaics = [compose_config(["dataset=mnist_mosaic", *words]) for words in ([], ["train=paper"])]
    assert [config.structure.dropout for config in mosaics] == [0, 0.2]


@given(st.text("${}\\?a.:", max_size=8))
def test_a_value_from_python_is_never_interpolated(name):
    assert compose_config([], {"dataset.ignore": [name], "dataset.target": name}).dataset.ignore == [name]


def test_words_may_refer_to_keys_and_add_or_delete_them():
    config = compose_config(["seed=${train.batch_size}", "+dataset.classes.x=y", "~dataset.test_share"])
    assert (config.seed, config.dataset.classes["x"], config.dataset.test_share) == (64, "y", 0.2)
    assert compose_config([], {"dataset.structures.voten": [np.int64(3)]}).model.hidden == [3]


# The caller's own Hydra gives these under omegaconf 2.4.
@pytest.mark.filterwarnings("ignore:register_new_resolver", "ignore:Implicit conversion from Version")
def test_composing_leaves_a_callers_own_hydra_alone(tmp_path):
    (tmp_path / "theirs.yaml").write_text("answer: 42")
    _composed.cache_clear()
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert compose_config(["model=mlp"]).model.kind == "mlp"
        assert hydra.compose("theirs").answer == 42
    assert not GlobalHydra.instance().is_initialized()


@pytest.mark.parametrize(
    ("words", "idle"),
    [
        ("model=tree train.epochs=3 model.depth=2 seed=1", ["train.epochs"]),
        ("model.smoothness=1 model.feature_knots=5 train.augment=true", ["model.smoothness", "train.augment"]),
        ("model.curves=grids model.smoothness=1 model.voter_network=[4]", ["model.voter_network"]),
        ("model=nam model.noise=0.1 model.voter_network=[4]", ["model.noise"]),
        ("model=mlp train.muon_rate=0.1 train.epochs=2", ["train.muon_rate"]),
        ("model=voten_tuned model.teacher.lightgbm.leaves=9", ["model.teacher.lightgbm.leaves"]),
        ("model=voten_tuned model.teacher.share=0.5 model.teacher.lightgbm.leaves=9", []),
        ("dataset=digits structure=block structure.penalty=2 train.finetune_share=1", ["structure.penalty"]),
        ("dataset=digits_mosaic train.finetune_share=1 train.augment=false", ["train.finetune_share"]),
    ],
)
def test_settings_without_effect_are_found(words, idle):
    assert [key for keys in ignored_settings(compose_config(words.split())).values() for key in keys] == idle


def test_a_setting_without_effect_gets_a_notice_or_a_warning(voten):
    assert (
        "No effect, as trees are not trained in epochs: train.epochs."
        in voten("train", "model=tree", "train.epochs=3").err
    )
    with pytest.warns(UserWarning, match=r"No effect, as the data is a table: train\.augment"):
        VotenClassifier(epochs=1, settings={"train.augment": True}).fit(*load_wine(return_X_y=True))
