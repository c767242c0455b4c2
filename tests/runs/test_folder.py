"""Wherever a run is cut off, and however, the same command or `--resume` finishes the run."""

import errno
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from builders import frame_for, glass_run
from voten import VotenError, load
from voten.runs.folder import CHECKPOINT, LOCK, check_free, new_run
from voten.runs.opening import open_run


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return glass_run(frame_for("binary"), tmp_path_factory.mktemp("parent"))


@pytest.mark.parametrize(
    "words",
    [
        ["train", "train.epochs=1", "dataset.max_rows=100"],
        ["prune", "PARENT", "--theta0", 1],
        ["edit", "PARENT", "--feature", "noise", "--remove", "--why", "x"],
    ],
    ids=lambda words: words[0],
)
def test_a_full_disk_or_a_kill_leaves_a_folder_that_can_be_used(voten, parent, monkeypatch, words):
    words, rename = [parent.path if word == "PARENT" else word for word in words], Path.replace
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda figure, path, **_: path.touch())
    with monkeypatch.context() as patch:
        writes = []
        patch.setattr(Path, "replace", lambda scratch, path: writes.append(path) or rename(scratch, path))
        voten(*words, "--out", "whole")
    whole = sorted(path.name for path in Path("whole").rglob("*"))

    def failing(scratch, path):
        if next(writes_left, None) is not None:
            return rename(scratch, path)
        shutil.copytree("full", "killed")  # as a kill would leave it
        raise OSError(errno.ENOSPC, "No space left on device")

    for failure in (0, 1, 2, len(writes) - 1):  # the config, the manifest, the first work, and with all else written
        writes_left = iter(range(failure))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", failing)
            assert "No space" in voten.refuses(*words, "--out", "full")
        for folder in ("full", "killed"):
            if Path(folder, CHECKPOINT).exists():
                assert f"--resume {folder}" in voten.refuses(*words, "--out", folder)
                voten(words[0], "--resume", folder)
            else:
                voten(*words, "--out", folder)
            assert open_run(folder).metrics["valid"] == open_run("whole").metrics["valid"]
            assert sorted(path.name for path in Path(folder).rglob("*")) == whole
            shutil.rmtree(folder)


def test_a_save_that_failed_can_be_made_again_in_its_folder(parent, monkeypatch):
    model = load(parent.path)
    with monkeypatch.context() as patch:
        patch.setattr("voten.runs.base.write_files", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            model.save("saved")
    assert open_run(model.save("saved")).metrics == open_run(parent.path).metrics


def test_no_other_folder_is_taken(parent):
    Path("own").mkdir()
    Path("own/config.yaml").write_text("seed: 1")
    for folder in (Path("own"), parent.path):
        with pytest.raises(VotenError, match="Nothing is overwritten"):
            check_free(folder)
    manifest = replace(parent.manifest, finished=None)
    with new_run(Path("busy"), manifest, parent.config):
        with pytest.raises(VotenError, match="Another process"), new_run(Path("busy"), manifest, parent.config):
            pass
        assert Path("busy", LOCK).exists()
