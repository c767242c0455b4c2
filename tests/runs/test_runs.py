import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import torch
from torch import nn

from builders import KINDS, mixed_frame, random_network, random_rows, start_run, train_frame
from voten import VotenError, import_mlp
from voten.runs.arrays import read_arrays, write_arrays
from voten.runs.base import SAMPLE
from voten.runs.networks import pack_network, unpack_network
from voten.runs.opening import open_run


@pytest.fixture(scope="module")
def mixed_run(tmp_path_factory):
    """Its own, because other modules' analyses add files to the shared one."""
    return train_frame(mixed_frame(), tmp_path_factory.mktemp("runs") / "mixed [1] $x", "model.hidden=[5,4]")


@pytest.fixture
def copied(mixed_run):
    return Path(shutil.copytree(mixed_run.path, "moved"))


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_network_is_the_same_network(kind):
    network, rows = random_network(kind)
    write_arrays(Path("network.safetensors"), *pack_network(network))
    loaded = unpack_network(*read_arrays(Path("network.safetensors")))
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=0, atol=0)
    assert torch.equal(loaded.infer(rows), network.infer(rows))


def test_a_moved_run_opens_whole_and_holds_nothing_pickled(mixed_run, copied):
    run = open_run(copied)
    assert run.manifest.format_version == 3
    for part in ("manifest", "config", "encoding", "metrics", "history"):
        assert getattr(run, part) == getattr(mixed_run, part)
    assert [len(nodes.counts) for nodes in run.histograms] == [4, 5, 4, 3]
    assert run.histograms[1].counts.sum(1).tolist() == [run.manifest.rows["train"]] * 5
    assert {path.suffix for path in copied.rglob("*.*")} == {".json", ".yaml", ".safetensors", ".png"}


def test_a_saved_config_is_never_interpolated_or_instantiated(copied, monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    config = copied / "config.yaml"
    text = config.read_text()
    config.write_text(text.replace("path: null", "path: ${oc.env:SECRET}"))
    assert open_run(copied).config.dataset.path == "${oc.env:SECRET}"
    config.write_text(text.replace("path: null", "path: !!python/object/apply:os.mkdir [ran]"))
    with pytest.raises(VotenError, match="damaged"):
        open_run(copied)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "name",
    [
        "encoding.json",
        "network.json",
        "weights.safetensors",
        "histograms.safetensors",
        SAMPLE,
        "manifest.json",
        "metrics.json",
        "config.yaml",
    ],
)
def test_a_damaged_run_is_refused_by_file(voten, copied, name):
    content = (copied / name).read_bytes()
    (copied / name).write_bytes(content[: len(content) // 2])
    assert f"damaged: cannot read {name}" in voten.refuses("evaluate", copied)


def test_a_newer_format_is_refused(voten, copied):
    (copied / "manifest.json").write_text(json.dumps({"format_version": 99}))
    assert "format version 99" in voten.refuses("evaluate", copied)


def test_runs_that_start_together_get_their_own_folders(mixed_run):
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: start_run(None, mixed_run.manifest, mixed_run.config), range(8)))
    assert len(folders) == 8


def test_a_large_run_carries_a_bounded_sample_and_says_when_it_falls_back_on_it(voten, monkeypatch):
    monkeypatch.setattr("voten.runs.base.SAMPLE_ROWS", 100)
    run = train_frame(mixed_frame(), Path("run"), "train.epochs=1")
    numbers = run.sample["test"].numbers.tolist()
    assert (len(set(numbers)), numbers[:10]) == (100, list(range(10)))
    assert "only the sample" in voten("evaluate", "run").err


def test_a_run_finds_its_data_again(voten, monkeypatch):
    monkeypatch.setattr("voten.runs.base.SAMPLE_ROWS", 100)
    trained = voten.json("train", "train.epochs=1")
    assert voten.json("evaluate")["test"] == trained["test"]
    config = Path(trained["run"], "config.yaml")
    config.write_text(config.read_text().replace("split_seed: 0", "split_seed: 1"))
    assert "data has changed" in voten("evaluate").err


def test_an_imported_mlp_predicts_as_it_did(voten):
    mlp = nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 3))
    frame = pd.DataFrame(random_rows(90, 0, missing=False).float(), columns=list("abcd")).assign(y=[7, 8, 9] * 30)
    import_mlp(mlp, train=frame[:60], test=frame[60:], target="y", classes=[9, 7, 8])
    frame.to_csv("rows.csv")
    voten("predict", "--input", "rows.csv", "--output", "out.csv")
    found = torch.tensor(pd.read_csv("out.csv")[["p_9", "p_7", "p_8"]].to_numpy("float32"))
    torch.testing.assert_close(found, mlp(torch.tensor(frame[list("abcd")].to_numpy())).softmax(1))


def test_an_mlp_with_a_logit_for_each_of_two_classes_is_imported_with_one(voten):
    mlp, rows = nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 2)), random_rows(90, 0, missing=False).float()
    frame = pd.DataFrame(rows, columns=list("abcd")).assign(y=[0, 1] * 45)
    run = open_run(import_mlp(mlp, train=frame[:60], test=frame[60:], target="y"))
    torch.testing.assert_close(run.network.infer(rows), mlp(rows).diff())
    assert voten.json("paths")["channels"][0]["to"] == "O"
