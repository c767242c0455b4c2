"""A user's own config files and folders."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from builders import mixed_frame
from voten import VotenError
from voten.config.composer import compose_config
from voten.config.own import OwnConfigs
from voten.config.presets import CONF, options_of
from voten.config.sizing import sized
from voten.runs.stored import StoredRun

SAVED = Path(__file__).parents[1] / "saved_runs" / "format1"

LAYERED = ["model.engine=table", "train.epochs=2"]


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding)


def from_file(text, *words, encoding="utf-8"):
    write("my.yaml", text, encoding)
    return compose_config(words, own=OwnConfigs(Path("my.yaml")))


def from_folder(*words):
    return compose_config(words, own=OwnConfigs(folder=Path("lab [1]")))


def plain(config):
    return replace(config, overrides=[])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "dataset: CT\nmodel: nam\ntrain: {learning_rate: 1e-3}\nmodel.voter_network: [4]",
        "defaults: [{dataset: CT}, {override /model: nam}, _self_]\nmodel: {voter_network: [4]}\ntrain.learning_rate: 0.001",  # noqa: E501
    ],
)
def test_a_file_gives_what_the_same_words_give(text, encoding):
    words = ["dataset=CT", "model=nam", "train.learning_rate=0.001", "model.voter_network=[4]"]
    assert plain(from_file(text, encoding=encoding)) == plain(compose_config(words))


def test_words_win_and_another_model_drops_the_files_own():
    text = "model: mlp\nmodel.width: 7\nseed: 3\ntrain.epochs: 2"
    assert (from_file(text, "seed=4").seed, from_file(text, "model=mlp").model.width) == (4, 7)
    assert plain(from_file(text, "model=tree")) == plain(compose_config(["model=tree", "seed=3"]))


def test_a_runs_config_repeats_it_and_can_be_varied(voten):
    mixed_frame(150).to_csv("rows.csv", index=False)
    first = voten.json("train", "rows.csv", "--target", "label", *LAYERED, "--out", "outputs/first")
    saved = Path("outputs/first/config.yaml")
    assert voten.json("train", "--config", saved)["test"] == first["test"]
    voten("train", "--config", saved, "seed=1")
    assert [(x["settings"], x["seeds"]) for x in voten.json("compare")["rows"]] == [("", 2)]

    write("edited.yaml", saved.read_text().replace("batch_size: 64", "batch_size: 32"))
    assert sized(compose_config(own=OwnConfigs(Path("edited.yaml"))), 100, 3).train.batch_size == 32
    mixed_frame(90).to_csv("more.csv", index=False)
    other = StoredRun(Path(voten.json("train", "more.csv", "--config", saved, "model=tree")["run"]))
    assert (other.manifest.title, sum(other.manifest.rows.values())) == ("more, tree", 90)


@pytest.mark.parametrize("folder", sorted(SAVED.glob("*/")), ids=lambda x: x.name)
def test_a_config_of_format_1_is_taken_as_its_run_reads_it(folder):
    saved = StoredRun(folder).config
    expected = replace(saved, model=replace(saved.model, sizes=[])) if saved.sizes else saved
    if table := saved.dataset.table:  # that run named every level, and a new one must not
        expected = replace(expected, dataset=replace(saved.dataset, table=replace(table, rarest=3)))
    assert compose_config(own=OwnConfigs(folder / "config.yaml")) == expected


def test_copies_of_the_packaged_files_give_the_same_configs():
    shutil.copytree(CONF, "lab [1]")
    for words in (["dataset=HG", "model=mlp"], ["dataset=mnist_mosaic", "train=paper"], ["dataset=table"]):
        assert plain(from_folder(*words)) == plain(compose_config(words))


def test_own_data_sets_models_and_experiments(voten, in_process):
    mixed_frame(150).to_csv("rows.csv", index=False)
    dataset = (
        "defaults: [table]\ndataset: {path: rows.csv, target: label}\ntuned: {stump: {model: {feature_share: 0.5}}}"
    )
    write("lab [1]/dataset/ours.yaml", dataset, "utf-16")
    write("lab [1]/dataset/few.yml", "# @package _global_\ndefaults: [CT, _self_]\ndataset: {max_rows: 99}")
    write("lab [1]/model/stump.yaml", "defaults: [tree]\ndepth: 1")
    write("lab [1]/model/wide.yaml", "defaults: [voten_auto]\nmodel: {hidden: [50]}\ntrain: {epochs: 3}")
    write("lab [1]/experiment/both.yaml", 'sweeps: [[dataset=ours, "model=stump,tree"]]')

    write("lab [1]/dataset/stumped.yaml", "defaults: [ours, _self_, {override /model: stump}]")
    chosen = from_folder("dataset=stumped").model
    assert (chosen.name, chosen.depth, chosen.feature_share) == ("stump", 1, 0.5)
    few = from_folder("dataset=few", "model=stump")
    assert (few.dataset.name, few.dataset.folder, few.dataset.max_rows) == ("few", "CT", 99)
    assert (few.model.name, few.model.depth, few.model.least_leaf_rows) == ("stump", 1, 3)  # CT's tuning of `tree`
    assert from_folder("dataset=ours", "model=stump").model.feature_share == 0.5
    wide = sized(from_folder("dataset=ours", "model=wide"), 200_000, 1)
    assert (wide.model.hidden, wide.train.epochs, wide.model.networks) == ([50], 3, ["layered"])
    rows = voten.json("reproduce", "both", "--config-dir", "lab [1]")["rows"]
    assert [(x["dataset"], x["model"]) for x in rows] == [("ours", "stump"), ("ours", "tree")]
    assert "ours" in voten("data", "--config-dir", "lab [1]").out
    assert "stump" not in options_of("model")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: !!python/object/apply:os.mkdir [ran]", "Cannot read"),
        ("model: {_target_: os.mkdir, path: ran}", "Unknown key"),
        ("hydra: {searchpath: ['pkg://this']}\nmodel: {}", "Unknown key|only supported from the primary"),
        ("a: &a [*a]", "too many values"),
        ("- 1", "must hold lines"),
        ("model: {hiden: [3]}", "Unknown key 'model.hiden'"),
        ("defaults: [nowhere]", "must choose a file|Cannot compose"),
        ("defaults: 5", "must choose a file|must be a list"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_runs(text, message):
    with pytest.raises(VotenError, match=message):
        from_file(text)
    write("lab [1]/model/sent.yaml", text if "defaults" in text or text[0] in "-a" else f"defaults: [voten]\n{text}")
    with pytest.raises(VotenError, match=message):
        from_folder("model=sent")
    assert not Path("ran").exists()


def test_a_sent_config_reads_no_environment_and_downloads_into_no_folder_of_its_choice(voten):
    assert from_file("dataset.target: ${oc.env:HOME}").dataset.target == "${oc.env:HOME}"
    write("lab [1]/model/sent.yaml", 'defaults: [voten]\nname: "\\x24{oc.env:HOME}"')
    with pytest.raises(VotenError, match="calls a resolver"):
        from_folder("model=sent")
    text = "dataset: CT\ndataset.path: site-packages\ndataset.files: [{name: x.pth, url: 'http://127.0.0.1:9/x'}]"
    assert [file.url for file in from_file(text).dataset.files] == [None]
    assert "no file absent.yaml" in voten.refuses("train", "--config", "absent.yaml")
    assert "--config-dir needs a folder" in voten.refuses("train", "--config-dir", "absent")
